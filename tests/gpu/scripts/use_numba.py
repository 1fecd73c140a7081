import numpy
from numba import cuda


@cuda.jit(lineinfo=True)
def bump(x):
    x[cuda.grid(1)] += 1


x = cuda.to_device(numpy.zeros(1 << 20, numpy.float32))
for _ in range(100):
    bump[1024, 1024](x)
print(x.copy_to_host()[0] == 100)
