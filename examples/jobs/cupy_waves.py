"""A reaction-diffusion equation in CuPy's array expressions, which reports every twentieth step."""

from typing import Any

import clock
import cupy


def react(u: Any, north: Any, south: Any, east: Any, west: Any) -> Any:
    return u + 0.1 * (north + south + east + west - 4 * u) + 0.01 * u * (1 - u * u)


advance = cupy.fuse(react) if clock.wants("fused") else react
field = cupy.random.rand(4096, 4096, dtype=cupy.float32)

for step in clock.steps(200, cupy.cuda.runtime.deviceSynchronize):
    field[1:-1, 1:-1] = advance(
        field[1:-1, 1:-1], field[:-2, 1:-1], field[2:, 1:-1], field[1:-1, 2:], field[1:-1, :-2]
    )
    if step % 20 == 0:
        float(field.max())
