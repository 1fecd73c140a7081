#include "nccl_user.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

extern struct nccl_user nccl_user;

#define CALL(name, ...) \
    ({ \
        static __typeof__(name) *_Atomic address; \
        if (nccl_user.by_address && !address) \
            address = dlsym(dlopen("libnccl.so.2", RTLD_LAZY | RTLD_NOLOAD), #name); \
        nccl_user.by_address ? address(__VA_ARGS__) : name(__VA_ARGS__); \
    })

static comm_t create(const char *name, int rank, int ranks, bool blocking)
{
    comm_t comm;
    unique_id id = {{0}};
    snprintf(id.text, sizeof id.text, "%s", name);
    if (blocking)
        CALL(ncclCommInitRank, &comm, ranks, id, rank);
    else
        CALL(ncclCommInitRankConfig, &comm, ranks, id, rank, &(struct nccl_config){0});
    return comm;
}

static void destroy(comm_t comm)
{
    CALL(ncclCommDestroy, comm);
}

static int issue(const char *name, size_t count, int type, int peer, comm_t comm, CUstream stream)
{
    const int sum = 0, max = 2;
#define IF(word, function, ...) \
    if (strcmp(name, word) == 0) \
    return CALL(function, __VA_ARGS__, comm, stream)
    IF("all_reduce", ncclAllReduce, NULL, NULL, count, type, sum);
    IF("all_gather", ncclAllGather, NULL, NULL, count, type);
    IF("reduce_scatter", ncclReduceScatter, NULL, NULL, count, type, sum);
    IF("all_to_all", ncclAlltoAll, NULL, NULL, count, type);
    IF("broadcast", ncclBroadcast, NULL, NULL, count, type, peer);
    IF("bcast", ncclBcast, NULL, count, type, peer);
    IF("reduce", ncclReduce, NULL, NULL, count, type, max, peer);
    IF("gather", ncclGather, NULL, NULL, count, type, peer);
    IF("scatter", ncclScatter, NULL, NULL, count, type, peer);
    IF("send", ncclSend, NULL, count, type, peer);
    IF("receive", ncclRecv, NULL, count, type, peer);
    return NCCL_INVALID_USAGE;
}

static int group(bool start)
{
    return start ? CALL(ncclGroupStart) : CALL(ncclGroupEnd);
}

struct nccl_user nccl_user = {
    false, create, destroy, issue, group, ncclCommGetAsyncError, standin_nccl_absent};
