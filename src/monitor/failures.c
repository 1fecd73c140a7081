#include "monitor/failures.h"

#include "analysis/live.h"
#include "profile/errors.h"
#include "profile/progress.h"
#include "table/units.h"

#define RETRY_NS NS_PER_S             /* An allocator that is refused frees its cache, and asks again. */
#define FATAL_STALL_NS (2 * NS_PER_S) /* That is enough, if the process then dies. */

static struct trigger trigger_of_call(enum trigger_kind kind, const struct profile *profile,
                                      const struct api_row *call)
{
    struct trigger trigger = {kind, call->start, max64(call->start, call->end)};
    const char *error = errors_name(call->layer, call->result);
    error_set(&trigger.why, "%s: %s returned %s",
              kind == TRIGGER_FAULT ? "work faulted on the GPU" : "the GPU ran out of memory",
              profile_string(profile, call->name), error ? error : "an error");
    return trigger;
}

static void see_call(struct failures *failures, const struct profile *profile, const struct api_row *call,
                     int64_t now, triggers *found)
{
    if (errors_is_fault(call->result) && !failures->faulted) {
        failures->faulted = true;
        vec_push(found, trigger_of_call(TRIGGER_FAULT, profile, call));
    } else if (call->result == ERRORS_OUT_OF_MEMORY && call->start > failures->last_allocation) {
        failures->refusal = trigger_of_call(TRIGGER_OOM, profile, call);
        failures->refused_at = failures->refused_at ? failures->refused_at : now;
    }
}

/* It answers for the refused calls that came before it. */
static void see_tensor_failure(struct failures *failures, const struct tensor_row *row, triggers *found)
{
    struct trigger trigger = {TRIGGER_OOM, row->time, row->time};
    error_set(&trigger.why, "the GPU ran out of memory: PyTorch found no room for %s",
              units_bytes(row->bytes).text);
    vec_push(found, trigger);
    failures->last_allocation = max64(failures->last_allocation, row->time);
}

void failures_see(struct failures *failures, const struct profile *profile, const struct batch *batch,
                  int64_t now, triggers *found)
{
    const struct api_row *calls = batch->rows;
    const struct memory_row *blocks = batch->rows;
    const struct tensor_row *tensors = batch->rows;
    for (size_t i = 0; batch->kind == ROW_API && i < batch->count; i++)
        if (calls[i].result > 0)
            see_call(failures, profile, &calls[i], now, found);
    for (size_t i = 0; batch->kind == ROW_MEMORY && i < batch->count; i++)
        if (blocks[i].action == MEMORY_ALLOCATE && blocks[i].memory_kind != MEMORY_DEVICE_STATIC)
            failures->last_allocation = max64(failures->last_allocation, blocks[i].time);
    for (size_t i = 0; batch->kind == ROW_TENSOR && i < batch->count; i++)
        if (tensors[i].action == TENSOR_FAILURE)
            see_tensor_failure(failures, &tensors[i], found);
}

static void note_front(struct failures *fresh, struct idmap *places, const struct process *process,
                       const struct work_row *work, int64_t now)
{
    if (idmap_number(places, work->stream) == fresh->fronts.count)
        vec_push(&fresh->fronts, (struct stream_front){work->stream, progress_front(process->progress, work),
                                                       now, process->last_time});
}

/* A stream has work to do if a launch lacks its row, or if it was last seen short of a mark. */
static void find_fronts(struct failures *failures, const struct process *process, int64_t now)
{
    struct failures fresh = {0};
    struct idmap places = {0};
    vec_each (kernel, &process->unmatched)
        if (work_has_flag(AS_WORK(kernel), WORK_UNFINISHED))
            note_front(&fresh, &places, process, AS_WORK(kernel), now);
    vec_each (stream, &process->streams) {
        struct work_row work = {.context = stream->context, .stream = stream->id};
        if (progress_has_stalls(process->progress) && progress_is_behind(process->progress, &work))
            note_front(&fresh, &places, process, &work, now);
    }
    vec_each (old, &failures->fronts) {
        size_t place = (size_t)idmap_get(&places, old->stream);
        if (place < fresh.fronts.count && fresh.fronts.at[place].correlation <= old->correlation)
            fresh.fronts.at[place] = *old;
    }
    idmap_free(&places);
    vec_free(&failures->fronts);
    failures->fronts = fresh.fronts;
}

static void look_for_stalls(struct failures *failures, const struct profile *profile, int64_t now,
                            int64_t stall_ns, triggers *found)
{
    bool told = false;
    failures->unfinished_ns = 0;
    vec_each (front, &failures->fronts) {
        int64_t ns = now - front->since;
        failures->unfinished_ns = max64(failures->unfinished_ns, ns);
        if (front->told || ns < stall_ns || failures->faulted)
            continue;
        front->told = true;
        char *text = told ? NULL : live_describe_stuck(profile, front->stream, ns);
        if (!text)
            continue;
        struct trigger trigger = {TRIGGER_STALL, front->recorded_since, profile->last_time};
        error_set(&trigger.why, "work is stuck. %s", text);
        vec_push(found, trigger);
        told = true;
        free(text);
    }
}

void failures_tend(struct failures *failures, const struct profile *profile, int64_t now, bool running,
                   int64_t stall_ns, triggers *found)
{
    const struct process *process = profile->processes.at[0];
    if (failures->refused_at && (!running || now - failures->refused_at >= RETRY_NS)) {
        if (failures->refusal.from > failures->last_allocation)
            vec_push(found, failures->refusal);
        failures->refused_at = 0;
    }
    /* Once the recording has stopped, nothing more would be heard of the work. */
    if (process->ending.how == ENDED_DETACHED)
        vec_free(&failures->fronts);
    else
        find_fronts(failures, process, now);
    look_for_stalls(failures, profile, now, running ? stall_ns : min64(stall_ns, FATAL_STALL_NS), found);
}

void failures_reset(struct failures *failures)
{
    vec_free(&failures->fronts);
    *failures = (struct failures){0};
}
