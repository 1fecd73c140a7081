"""Keeps a CuPy array of 2 GiB from every step, until CUDA itself has no memory left."""

import cupy

state, history = cupy.zeros(1 << 29, cupy.float32), []
while True:
    state += 1
    history.append(state.copy())
    float(state[0])
