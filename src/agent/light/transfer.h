/* What a copy or a memset does, from any of the ways in which the driver takes that. */
#pragma once

#include "format/schema.h"

#include <cuda.h>

/* One end of a copy. */
struct side {
    enum memory_kind kind;
    int64_t device; /* UNKNOWN for the host, or an array. */
};

struct transfer {
    struct side source, target;
    int64_t bytes;
};

/* `type` is what the call says of it. */
struct side transfer_side(CUmemorytype type, uintptr_t address);
enum copy_kind transfer_kind(const struct transfer *transfer);
struct transfer transfer_of_2d(const CUDA_MEMCPY2D *copy);
/* A CUDA_MEMCPY3D_PEER is laid out alike. */
struct transfer transfer_of_3d(const CUDA_MEMCPY3D *copy);
struct transfer transfer_of_operation(const CUDA_MEMCPY3D_BATCH_OP *copy);
