#include "import/assembly/collectives.h"

#include "base/text.h"

#include <ctype.h>

int64_t collectives_add_communicator(struct part *part, struct communicator_row row)
{
    size_t known = part->communicators.count;
    row.number = (int64_t)idmap_number(&part->communicators, row.id) + 1;
    if (part->communicators.count > known || row.rank != UNKNOWN)
        builder_row(part->builder, ROW_COMMUNICATOR, &row);
    return row.number;
}

struct collective_row collectives_call(int64_t time, int64_t batch, int64_t communicator, int64_t operation)
{
    struct collective_row row;
    row_clear(&row);
    row.time = time;
    row.batch = batch;
    row.communicator = communicator;
    row.operation = operation;
    return row;
}

void collectives_add_carrier(struct part *part, int64_t time, int64_t batch, int64_t correlation)
{
    part_add(part, ROW_CARRIER,
             &(struct carrier_row){time, batch, correlation == UNKNOWN ? CARRIER_NONE : CARRIER_KERNEL,
                                   UNKNOWN, correlation, UNKNOWN, UNKNOWN},
             NULL);
}

int64_t collectives_operation(const char *name)
{
    static const char *const starts[COLLECTIVE_OPERATION_COUNT] = {
        "allreduce", "allgather", "reducescatter", "alltoall", "broadcast",
        "reduce",    "gather",    "scatter",       "send",     "recv"};
    char plain[32] = "", *out = plain;
    for (name += text_starts(name, "nccl") ? strlen("nccl") : 0; *name && out < plain + sizeof plain - 1;
         name++)
        if (*name != '_')
            *out++ = (char)tolower((unsigned char)*name);
    for (int64_t operation = 0; operation < COLLECTIVE_OPERATION_COUNT; operation++)
        if (text_starts(plain, starts[operation]))
            return operation;
    return text_equals(plain, "barrier") ? COLLECTIVE_ALL_REDUCE : UNKNOWN;
}
