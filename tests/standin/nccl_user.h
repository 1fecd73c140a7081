/* A library that calls NCCL, as a framework does. `scripted` loads it at its first step that needs NCCL. */
#pragma once

#include "nccl/nccl.h"

/* With `by_address`, calls go through pointers from dlsym, as those of ctypes do, and not through imports. */
struct nccl_user {
    bool by_address;
    comm_t (*create)(const char *name, int rank, int ranks, bool blocking);
    void (*destroy)(comm_t comm);
    /* `name` is a `collective` row's operation, or "bcast". */
    int (*issue)(const char *name, size_t count, int type, int peer, comm_t comm, CUstream stream);
    int (*group)(bool start);
    int (*state)(comm_t comm, int *state);
    void (*absent)(comm_t comm);
};
