"""Filters frames from the host with CuPy's FFT, and brings each back."""

import clock
import cupy
import cupyx
import numpy

empty = cupyx.empty_pinned if clock.wants("pinned") else numpy.empty
frame, result = empty((4096, 2048), numpy.float32), empty((4096, 2048), numpy.float32)
frame[:] = result[:] = 1
mask = cupy.random.rand(4096, 1025, dtype=cupy.float32)
on_gpu = cupy.empty(frame.shape, cupy.float32)

for _ in clock.steps(80):
    on_gpu.set(frame)
    cupy.fft.irfft2(cupy.fft.rfft2(on_gpu) * mask).get(out=result)
