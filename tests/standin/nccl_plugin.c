/* A profiler plugin of the user's own, for the stand-in NCCL and the real one. At the end it prints each
 * communicator's id, its rank and size, and how many collectives it heard of. */
#include "nccl/nccl.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct tally {
    uint64_t id;
    int rank, ranks;
    _Atomic int collectives;
};

static int init(void **context, int *mask, UNUSED const char *name, uint64_t id, UNUSED int hosts, int ranks,
                int rank, UNUSED void *log)
{
    struct tally *tally = *context = malloc(sizeof *tally);
    *tally = (struct tally){id, rank, ranks};
    *mask = NCCL_PLUGIN_COLLECTIVE;
    return 0;
}

static int start_event(void *context, void **event, const void *description)
{
    ((struct tally *)context)->collectives += *(const uint8_t *)description == NCCL_PLUGIN_COLLECTIVE;
    *event = context;
    return 0;
}

static int stop_event(UNUSED void *event)
{
    return 0;
}

static int record_state(UNUSED void *event, UNUSED int state, UNUSED void *details)
{
    return 0;
}

static int finalize(void *context)
{
    struct tally *tally = context;
    printf("plugin %" PRId64 " %d %d %d\n", (int64_t)tally->id, tally->rank, tally->ranks,
           tally->collectives);
    fflush(stdout);
    free(tally);
    return 0;
}

const struct nccl_plugin ncclProfiler_v4 = {"tally", init, start_event, stop_event, record_state, finalize};
