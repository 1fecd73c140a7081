#include "monitor/follower.h"

struct pass {
    struct follower *follower;
    struct following following;
    triggers *found;
};

static bool visit(void *context, const struct batch *batch)
{
    const struct pass *pass = context;
    struct follower *follower = pass->follower;
    const struct profile *profile = follower->tail.profile;
    const struct loss_row *losses = batch->rows;
    if (KIND_BIT(batch->kind) & GPU_TIME_KINDS)
        usage_take(&follower->usage, profile, batch);
    if (batch->kind == ROW_KERNEL || batch->kind == ROW_LAUNCH)
        stepping_see_work(&follower->stepping, profile, batch);
    if (batch->kind == ROW_API)
        stepping_see_calls(&follower->stepping, profile, batch, &pass->following.limits, pass->found);
    failures_see(&follower->failures, profile, batch, pass->following.now, pass->found);
    follower->usage.memory_changed |= (KIND_BIT(batch->kind) & FAILURES_KINDS) != 0;
    for (size_t i = 0; batch->kind == ROW_LOSS && i < batch->count; i++)
        follower->dropped += losses[i].cause == LOSS_ORIGIN ? 0 : max64(losses[i].records, 0);
    return true;
}

static struct scan scan_of_work(struct pass *pass)
{
    struct scan scan = {GPU_TIME_KINDS | FAILURES_KINDS | KIND_BIT(ROW_LAUNCH) | KIND_BIT(ROW_LOSS),
                        .own_time = true, .quiet = true, .visit = visit, .context = pass};
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++)
        scan.columns[kind] = KIND_BIT(kind) & GPU_TIME_KINDS ? usage_columns(kind) : 0;
    scan.columns[ROW_KERNEL] |= COLUMN_BIT(kernel, correlation) | COLUMN_BIT(kernel, graph);
    scan.columns[ROW_LAUNCH] = COLUMN_BIT(launch, correlation) | COLUMN_BIT(launch, kind) |
                               COLUMN_BIT(launch, name) | COLUMN_BIT(launch, node);
    scan.columns[ROW_TENSOR] =
        COLUMN_BIT(tensor, time) | COLUMN_BIT(tensor, action) | COLUMN_BIT(tensor, bytes);
    return scan;
}

/* Calls are read one turn behind, when their kernels' names are known. */
static void read_news(struct pass *pass)
{
    struct follower *follower = pass->follower;
    struct tail *tail = &follower->tail;
    struct scan work = scan_of_work(pass), calls = {KIND_BIT(ROW_API), .visit = visit, .context = pass};
    calls.columns[ROW_API] = STEPPING_CALL_COLUMNS | COLUMN_BIT(api, layer) | COLUMN_BIT(api, result);
    while (tail_next(tail, pass->following.until)) {
        follower->unread += tail_scan(tail, tail->news, &work) + tail_scan(tail, tail->before, &calls);
        if (pass->following.running && tail_is_drained(tail, pass->following.until))
            break;
    }
    if (!pass->following.running) { /* Launches that never got a row. */
        work.first_chunk = work.end_chunk = SIZE_MAX;
        scan_process(tail->profile, tail->process, &work);
    }
}

bool follower_update(struct follower *follower, struct following following, triggers *found,
                     struct error *err)
{
    enum tail_change change = tail_update(&follower->tail, following.running, err);
    if (change == TAIL_UNREADABLE)
        return false;
    if (change == TAIL_RENEWED) {
        usage_forget_ids(&follower->usage);
        stepping_forget_ids(&follower->stepping);
    }
    const struct profile *profile = follower->tail.profile;
    read_news(&(struct pass){follower, following, found});
    usage_settle(&follower->usage, profile, follower->tail.process, following.now);
    stepping_tend(&follower->stepping, profile, following.now, following.running, found);
    failures_tend(&follower->failures, profile, following.now, following.running, following.limits.stall_ns,
                  found);
    return true;
}

void follower_rest(struct follower *follower)
{
    follower->earlier_bytes += follower->tail.bytes;
    tail_free(&follower->tail);
    stepping_reset(&follower->stepping);
    failures_reset(&follower->failures);
}

void follower_free(struct follower *follower)
{
    follower_rest(follower);
    usage_free(&follower->usage);
}
