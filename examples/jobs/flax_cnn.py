"""A Flax network with Optax, whose batches NumPy makes on the host."""

from typing import Any

import clock
import jax
import numpy
import optax
from flax import linen


class Net(linen.Module):
    @linen.compact
    def __call__(self, x: Any) -> Any:
        for features in (64, 128):
            x = linen.avg_pool(linen.relu(linen.Conv(features, (3, 3))(x)), (2, 2), (2, 2))
        return linen.Dense(10)(linen.relu(linen.Dense(256)(x.reshape(len(x), -1))))


@jax.jit
def train(weights: Any, state: Any, images: Any, labels: Any) -> Any:
    def loss_of(weights: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(Net().apply(weights, images), labels).mean()

    loss, gradients = jax.value_and_grad(loss_of)(weights)
    updates, state = optimizer.update(gradients, state)
    return optax.apply_updates(weights, updates), state, loss


def make_batch() -> Any:
    return random.standard_normal((256, 32, 32, 3), numpy.float32), random.integers(10, size=256)


random, optimizer = numpy.random.default_rng(0), optax.adam(1e-3)
weights = Net().init(jax.random.key(0), make_batch()[0])
state = optimizer.init(weights)
prepared = [make_batch() for _ in range(80 if clock.wants("prepared") else 0)]

for step in clock.steps(80):
    batch = prepared[step] if prepared else make_batch()
    weights, state, loss = train(weights, state, *batch)
    float(loss)
