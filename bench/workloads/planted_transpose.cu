/* A transpose through a shared tile. With rows of 32 words, a warp reads a column from one bank. */
// nvcc: -g
#include "../../examples/faults/harness.cuh"

const int SIDE = 8192, ROWS = 8;

template <int PITCH> __global__ void transpose(const float *from, float *to)
{
    __shared__ float tile[32][PITCH];
    from += (blockIdx.y * 32 + threadIdx.y) * SIDE + blockIdx.x * 32 + threadIdx.x;
    to += (blockIdx.x * 32 + threadIdx.y) * SIDE + blockIdx.y * 32 + threadIdx.x;
    for (int row = 0; row < 32; row += ROWS)
        tile[threadIdx.y + row][threadIdx.x] = from[row * SIDE];
    __syncthreads();
    for (int row = 0; row < 32; row += ROWS)
        to[row * SIDE] = tile[threadIdx.x][threadIdx.y + row]; // PLANTED
}

int main(int argc, char **argv)
{
    float *from = device_array<float>(SIDE * SIDE), *to = device_array<float>(SIDE * SIDE);
    dim3 grid(SIDE / 32, SIDE / 32), block(32, ROWS);
    return measure(argc, argv, [=](bool fixed) {
        if (fixed)
            transpose<33><<<grid, block>>>(from, to);
        else
            transpose<32><<<grid, block>>>(from, to);
    });
}
