#include "analysis/waits.h"

#include "profile/ordered.h"

/* The last call of a thread that may turn out to have waited. Its `end` is 0 once it has been visited. */
struct thread {
    int64_t busy_until;
    struct api_row call;
    bool copies, asynchronous;
};

struct waiting {
    const struct profile *profile;
    void (*visit)(void *context, const struct api_row *call);
    void *context;
    struct idmap numbers;
    VEC(struct thread) threads;
    struct idmap holding_copies; /* By correlation: those that were only counted, and held their callers. */
    int64_t work_end;            /* Of all that has begun. */
    int64_t calls_end;           /* Of the calls in `threads`. */
};

static void confirm(struct waiting *waiting, struct thread *thread)
{
    waiting->visit(waiting->context, &thread->call);
    thread->call.end = 0;
}

static void take_call(struct waiting *waiting, const struct api_row *call)
{
    size_t number = idmap_number(&waiting->numbers, call->thread);
    struct thread *thread =
        number < waiting->threads.count ? &waiting->threads.at[number] : vec_add(&waiting->threads);
    if (call->start == UNKNOWN || call->end < call->start ||
        call->end <= thread->busy_until) /* Inside another call. */
        return;
    thread->busy_until = call->end;
    const char *name = profile_string(waiting->profile, call->name);
    bool copies = strstr(name, "Memcpy"), asynchronous = strstr(name, "Async");
    if (strstr(name, "Synchronize") || idmap_get(&waiting->holding_copies, call->correlation) != UNKNOWN) {
        waiting->visit(waiting->context, call);
        return;
    }
    if (!copies && (asynchronous || !strstr(name, "Free")))
        return;
    *thread = (struct thread){call->end, *call, copies, asynchronous};
    waiting->calls_end = max64(waiting->calls_end, call->end);
    if (!asynchronous && waiting->work_end > call->start && waiting->work_end <= call->end)
        confirm(waiting, thread);
}

/* Whatever its name says, a copy of pageable memory holds its caller while it runs. */
static bool held_by(const struct thread *thread, enum row_kind kind, const struct work_row *work)
{
    const struct copy_row *copy = (const void *)work;
    if (!thread->asynchronous)
        return work->end <= thread->call.end ||
               (thread->copies && work->correlation == thread->call.correlation);
    return kind == ROW_COPY && copy->correlation == thread->call.correlation &&
           (copy->source_kind == MEMORY_PAGEABLE || copy->target_kind == MEMORY_PAGEABLE);
}

static void take_work(struct waiting *waiting, enum row_kind kind, const struct work_row *work)
{
    if (!work_is_timed(work))
        return;
    waiting->work_end = max64(waiting->work_end, work->end);
    if (work->start >= waiting->calls_end)
        return;
    vec_each (thread, &waiting->threads)
        if (work->start < thread->call.end && held_by(thread, kind, work))
            confirm(waiting, thread);
}

static bool take(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->kind == ROW_API)
            take_call(context, batch_row(batch, i));
        else
            take_work(context, batch->kind, batch_row(batch, i));
    }
    return true;
}

static bool take_counted_copies(void *context, const struct batch *batch)
{
    const struct copy_row *copies = batch->rows;
    for (const struct copy_row *copy = copies; copy < copies + batch->count; copy++)
        if (work_has_flag(AS_WORK(copy), WORK_COUNTED) && copy->graph == UNKNOWN &&
            (!work_has_flag(AS_WORK(copy), WORK_ASYNC) || copy->source_kind == MEMORY_PAGEABLE ||
             copy->target_kind == MEMORY_PAGEABLE))
            idmap_put(context, copy->correlation, true);
    return true;
}

void waits_each(const struct profile *profile, void (*visit)(void *context, const struct api_row *call),
                void *context)
{
    vec_each (process, &profile->processes) {
        struct waiting waiting = {profile, visit, context};
        if ((*process)->sampled)
            scan_process(profile, *process,
                         &(struct scan){KIND_BIT(ROW_COPY), .skips_nodes = true, .visit = take_counted_copies,
                                        .context = &waiting.holding_copies});
        struct scan scan = {.kinds = GPU_TIME_KINDS | KIND_BIT(ROW_API),
                            .skips_counted = true,
                            .skips_nodes = true,
                            .visit = take,
                            .context = &waiting};
        scan.columns[ROW_KERNEL] =
            COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, correlation);
        ordered_scan(profile, *process, &scan);
        idmap_free(&waiting.numbers);
        idmap_free(&waiting.holding_copies);
        vec_free(&waiting.threads);
    }
}
