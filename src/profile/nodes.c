#include "profile/nodes.h"

#include "profile/expand.h"
#include "profile/graphs.h"

void nodes_each(const struct process *process, const struct replay_row *replay,
                void (*visit)(void *context, enum row_kind kind, const void *row), void *context)
{
    for (size_t list = 0; list < NODE_KIND_COUNT; list++) {
        enum row_kind kind = graphs_row_kinds[list];
        struct replay_row only = *replay;
        struct node_source source = {.replays = {&only, 1}, .left = SIZE_MAX};
        int64_t row[ROW_MAX_COLUMNS];
        while (expand_nodes(process, &source, kind, row, 1)) {
            strata_find(&process->strata, kind, row, 1);
            visit(context, kind, row);
        }
    }
}
