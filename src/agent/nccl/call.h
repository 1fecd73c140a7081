/* What is known of a call of NCCL, and of the thread that makes it.
 *
 * Two sources tell of a call. A wrapper round the program's import has its arguments, but misses callers that
 * use dlsym. NCCL's own NVTX payload comes for every caller and has the communicator's id, but no datatype.
 */
#pragma once

#include "format/schema.h"

#include <cuda.h>

/* A member is UNKNOWN, or NULL or 0 where so marked, unless a source has told it. */
struct nccl_call {
    int64_t operation, bytes, datatype, reduction, peer;
    const void *handle; /* The ncclComm_t, or NULL. */
    CUstream stream;    /* Or NULL. */
    uint64_t id;        /* NCCL's for the communicator, or 0. */
};

/* All zeros at the start of a session. */
struct nccl_thread {
    bool indifferent;    /* Its launches have nothing to do with collectives for now. */
    bool ordinary;       /* It is not one that NCCL has started to launch for another. */
    bool asking;         /* It calls NCCL on our behalf. */
    bool deferred;       /* `call` awaits its payload. */
    int groups;          /* That it has open, as far as wrappers have seen. */
    const char *wrapped; /* The function whose wrapper it is in. */
    int64_t batch;       /* Its own, or the one that it launches for; or 0. */
    int64_t carried;     /* The batch of the launch in progress, or 0. */
    struct nccl_call call;
};
