/* What the parts of the stand-in NCCL share. */
#pragma once

#include "nccl/nccl.h"

/* NCCL's numbers for its NVTX payloads. */
enum schema {
    INIT_RANK,
    DESTROY = 2,
    ALL_GATHER = 4,
    ALL_REDUCE,
    BROADCAST,
    REDUCE_SCATTER,
    REDUCE,
    SEND,
    RECEIVE,
    INIT_RANK_CONFIG,
    ALL_TO_ALL = 16,
    GATHER,
    SCATTER
};

struct communicator {
    uint64_t hash;
    int rank, ranks;
    bool blocking, connected, hung;
    struct meeting *meeting; /* NULL if the other ranks are imagined. */
    _Atomic int state;
    void *plugin_context;
};

struct task {
    enum schema operation;
    size_t bytes;
    int peer;
    comm_t comm;
    CUstream stream;
};

/* What one kernel does. */
struct plan {
    size_t count;
    struct task tasks[];
};

/* Joins the file that the communicator's ranks share, if STANDIN_NCCL_FOLDER is set. */
void meeting_join(comm_t comm);
/* Waits until every rank has come to its first operation. */
void meeting_connect(comm_t comm);
/* When a plan's kernel ends if it starts then. */
int64_t meeting_end(const void *plan, int64_t start);
