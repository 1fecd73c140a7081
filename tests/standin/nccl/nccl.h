/* The stand-in NCCL: as much of the real one's interface as the tests use. */
#pragma once

#include "standin.h"

#define NCCL_MOST_RANKS 16

enum { NCCL_SUCCESS, NCCL_INVALID_ARGUMENT = 4, NCCL_INVALID_USAGE, NCCL_IN_PROGRESS = 7 };

typedef struct communicator *comm_t;
typedef struct {
    char text[128];
} unique_id;
struct nccl_config {
    size_t size;
    unsigned magic, version;
    int blocking;
};

int ncclGetVersion(int *version);
int ncclGetUniqueId(unique_id *id);
int ncclCommInitRank(comm_t *comm, int ranks, unique_id id, int rank);
int ncclCommInitRankConfig(comm_t *comm, int ranks, unique_id id, int rank, struct nccl_config *config);
int ncclCommDestroy(comm_t comm);
int ncclCommCount(comm_t comm, int *ranks);
int ncclCommUserRank(comm_t comm, int *rank);
int ncclCommGetAsyncError(comm_t comm, int *state);
int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclAllReduce(const void *in, void *out, size_t count, int type, int reduction, comm_t, CUstream);
int ncclReduceScatter(const void *in, void *out, size_t count, int type, int reduction, comm_t, CUstream);
int ncclReduce(const void *in, void *out, size_t count, int type, int reduction, int root, comm_t, CUstream);
int ncclAllGather(const void *in, void *out, size_t count, int type, comm_t, CUstream);
int ncclAlltoAll(const void *in, void *out, size_t count, int type, comm_t, CUstream);
int ncclBroadcast(const void *in, void *out, size_t count, int type, int root, comm_t, CUstream);
int ncclGather(const void *in, void *out, size_t count, int type, int root, comm_t, CUstream);
int ncclScatter(const void *in, void *out, size_t count, int type, int root, comm_t, CUstream);
int ncclBcast(void *buffer, size_t count, int type, int root, comm_t, CUstream);
int ncclSend(const void *in, size_t count, int type, int peer, comm_t, CUstream);
int ncclRecv(void *out, size_t count, int type, int peer, comm_t, CUstream);

/* Tells the other ranks that this one will issue nothing more, so that their kernels hang. */
void standin_nccl_absent(comm_t comm);

/* Version 4 of the profiler plugin's table. */
struct nccl_plugin {
    const char *name;
    int (*init)(void **context, int *mask, const char *name, uint64_t id, int hosts, int ranks, int rank,
                void *log);
    int (*start_event)(void *context, void **event, const void *description);
    int (*stop_event)(void *event);
    int (*record_state)(void *event, int state, void *details);
    int (*finalize)(void *context);
};
#define NCCL_PLUGIN_COLLECTIVE 2 /* A bit of the mask, and the first byte of such an event's description. */
