"""Equinox scores texts of many lengths, and JAX compiles again for each new one."""

import random
from typing import Any

import clock
import equinox
import jax
import numpy

attention = equinox.nn.MultiheadAttention(4, 256, key=jax.random.key(0))


@equinox.filter_jit
def score(attention: Any, text: Any) -> Any:
    return jax.nn.softmax(attention(text, text, text)).max()


random.seed(0)
for step in clock.steps(60):
    length = 256 if clock.wants("padded") else 16 * random.randint(9, 9 + step // 10)
    float(score(attention, numpy.ones((length, 256), numpy.float32)))
