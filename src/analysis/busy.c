/* Chunks are read in the order of their first times. Whatever ends before the next chunk begins is final, so
 * only the intervals of chunks that overlap are held. */
#include "analysis/busy.h"

#include "analysis/busy_sampled.h"
#include "analysis/tally.h"
#include "base/parallel.h"
#include "profile/cursor.h"
#include "profile/filter.h"
#include "profile/gaps.h"
#include "profile/scan.h"
#include "profile/split.h"

#define MOST_MOVED 32

struct interval {
    int64_t start, end;
};

typedef VEC(struct interval) intervals;

struct gpu {
    struct busy_gpu result;
    /* Runs, one after another, each in order and without overlaps. Between chunks there is at most one. */
    intervals open;
    struct sampled_gpu sampled;
};

struct source {
    const struct process *process;
    size_t chunk;
    int64_t first_time;
};

/* Processes that share GPUs, directly or through others. */
struct group {
    VEC(const struct process *) processes;
    VEC(struct source) sources;
    VEC(struct gpu) gpus;
    struct pool gpu_keys;
    intervals scratch;
};

struct measuring {
    const struct profile *profile;
    struct scan scan;
    VEC(struct group) groups;
};

/* The same for one GPU in all processes, where the recording has its UUID. */
struct gpu_key {
    int64_t uuid, process, device;
};

static struct gpu_key key_of(const struct process *process, int64_t id)
{
    const struct device_row *device = process_device(process, id);
    if (device && device->uuid)
        return (struct gpu_key){device->uuid};
    return (struct gpu_key){0, (int64_t)process->number, id};
}

static struct gpu *gpu_of(struct group *group, const struct process *process, int64_t device)
{
    struct gpu_key key = key_of(process, device);
    size_t number = pool_add(&group->gpu_keys, &key, sizeof key);
    if (number == group->gpus.count)
        vec_push(&group->gpus, (struct gpu){{process, device, 0, UNKNOWN, UNKNOWN}});
    return &group->gpus.at[number];
}

/* Adds to a list that ends at `end`, joining the last interval if the two touch. Returns the new end. */
static inline struct interval *append(const struct interval *list, struct interval *end, struct interval next)
{
    if (end == list || next.start > end[-1].end || next.start < end[-1].start) {
        *end = next;
        return end + 1;
    }
    end[-1].end = max64(end[-1].end, next.end);
    return end;
}

/* The same for work on several streams, which comes nearly in order: it is put in its place if that is near.
 */
static inline struct interval *insert(struct interval *list, struct interval *end, struct interval next)
{
    if (end == list || next.start >= end[-1].start)
        return append(list, end, next);
    struct interval *later = end, *place;
    while (later > list && later[-1].start > next.end && end - later < MOST_MOVED)
        later--;
    if (later > list && later[-1].start > next.end)
        return append(list, end, next);
    for (place = later; place > list && place[-1].end >= next.start && place[-1].start <= next.end; place--)
        next = (struct interval){min64(next.start, place[-1].start), max64(next.end, place[-1].end)};
    if (place + 1 != later)
        memmove(place + 1, later, (size_t)(end - later) * sizeof *end);
    *place = next;
    return place + 1 + (end - later);
}

static const struct interval *run_end(const struct interval *at, const struct interval *end)
{
    while (at < end && ++at < end && at->start > at[-1].end) {
    }
    return at;
}

/* Merges neighbouring runs until one is left. Work on one stream comes as one run, and costs one look. */
static void merge_runs(intervals *list, intervals *scratch)
{
    while (run_end(list->at, list->at + list->count) < list->at + list->count) {
        struct interval *out = vec_reserve(scratch, list->count);
        for (const struct interval *a = list->at, *end = a + list->count; a < end;) {
            const struct interval *a_end = run_end(a, end), *b = a_end, *b_end = run_end(b, end);
            while (a < a_end || b < b_end)
                out =
                    append(scratch->at, out, b == b_end || (a < a_end && a->start <= b->start) ? *a++ : *b++);
            a = b_end;
        }
        scratch->count = (size_t)(out - scratch->at);
        intervals merged = *scratch;
        *scratch = *list;
        *list = merged;
    }
}

/* Counts, and forgets, the intervals that no work from `horizon` on can touch. */
static void settle(struct gpu *gpu, const gap_list *gaps, int64_t horizon)
{
    struct busy_gpu *result = &gpu->result;
    size_t done = 0;
    int64_t idle_from = result->last_time;
    for (; done < gpu->open.count && gpu->open.at[done].end < horizon; done++) {
        result->busy_ns += gpu->open.at[done].end - gpu->open.at[done].start;
        result->last_time = gpu->open.at[done].end;
    }
    if (!done)
        return;
    for (size_t i = 0; gaps->count && i < done; idle_from = gpu->open.at[i++].end)
        if (idle_from != UNKNOWN)
            result->unrecorded_ns += gaps_ns(gaps, idle_from, gpu->open.at[i].start);
    if (result->first_time == UNKNOWN)
        result->first_time = gpu->open.at[0].start;
    gpu->open.count -= done;
    memmove(gpu->open.at, gpu->open.at + done, gpu->open.count * sizeof *gpu->open.at);
}

static void add_batch(struct group *group, const struct batch *batch)
{
    size_t stride = row_schemas[batch->kind].field_count;
    const int64_t *row = batch->rows, *last = row + batch->count * stride;
    while (row < last) {
        int64_t device = AS_WORK(row)->device;
        struct gpu *gpu = gpu_of(group, batch->process, device);
        struct batch run = {batch->process, batch->kind, row};
        intervals *open = &gpu->open;
        struct interval *end = vec_reserve(open, open->count + batch->count) + open->count;
        for (; row < last && AS_WORK(row)->device == device; row += stride)
            if (tally_work_ns(AS_WORK(row)) != UNKNOWN)
                end = insert(open->at, end, (struct interval){AS_WORK(row)->start, AS_WORK(row)->end});
        open->count = (size_t)(end - open->at);
        run.count = (size_t)(row - (const int64_t *)run.rows) / stride;
        if (batch->process->sampled)
            sampled_gpu_add(&gpu->sampled, &run);
    }
}

static void add_chunk(const struct measuring *measuring, struct group *group, struct cursor *cursor,
                      const struct source *source)
{
    const struct profile *profile = measuring->profile;
    enum row_kind kind = process_chunk(source->process, source->chunk)->kind;
    if (!cursor || !cursor_begin(cursor, source->chunk, scan_columns(profile, &measuring->scan, kind)))
        return;
    for (struct batch batch; cursor_next(cursor, &batch);) {
        batch.count = scan_refine(profile, &measuring->scan, kind, (void *)batch.rows, batch.count);
        add_batch(group, &batch);
    }
}

/* Work that was only counted has no times but that of its call. */
static void conclude(struct gpu *gpu, const gap_list *gaps)
{
    struct busy_gpu *result = &gpu->result;
    if (result->first_time != UNKNOWN && gpu->sampled.first_issued) {
        int64_t first = min64(result->first_time, gpu->sampled.first_issued);
        int64_t last = max64(result->last_time, gpu->sampled.last_issued);
        result->unrecorded_ns +=
            gaps_ns(gaps, first, result->first_time) + gaps_ns(gaps, result->last_time, last);
        result->first_time = first;
        result->last_time = last;
    }
    result->figure =
        sampled_gpu_finish(&gpu->sampled, result->busy_ns, max64(busy_span_ns(result), result->busy_ns));
    result->busy_ns = result->figure.ns;
    vec_free(&gpu->open);
}

static void add_folded(void *group, const struct folded *launches)
{
    sampled_gpu_add_folded(&gpu_of(group, launches->process, launches->first->device)->sampled, launches);
}

static int by_first_time(const void *a, const void *b)
{
    return compare64(((const struct source *)a)->first_time, ((const struct source *)b)->first_time);
}

static void measure_group(void *context, size_t worker, size_t number)
{
    (void)worker;
    const struct measuring *measuring = context;
    struct group *group = &measuring->groups.at[number];
    struct cursor *cursor = NULL;
    gap_list gaps = gaps_in_common(group->processes.at, group->processes.count);
    vec_sort(&group->sources, by_first_time);
    vec_each (source, &group->sources) {
        if (source == group->sources.at || source->process != source[-1].process) {
            cursor_close(cursor);
            cursor = cursor_open(measuring->profile, source->process);
        }
        add_chunk(measuring, group, cursor, source);
        bool last = source + 1 == group->sources.at + group->sources.count;
        vec_each (gpu, &group->gpus) {
            merge_runs(&gpu->open, &group->scratch);
            settle(gpu, &gaps, last ? INT64_MAX : source[1].first_time);
        }
    }
    cursor_close(cursor);
    vec_each (process, &group->processes)
        if (folds_can_stand_in(measuring->profile, *process))
            folds_each(measuring->profile, *process, add_folded, group);
    vec_each (gpu, &group->gpus)
        conclude(gpu, &gaps);
    vec_free(&gaps);
    vec_free(&group->processes);
    vec_free(&group->sources);
    vec_free(&group->scratch);
    pool_free(&group->gpu_keys);
}

static size_t leader_of(size_t *leaders, size_t number)
{
    while (leaders[number] != number)
        number = leaders[number] = leaders[leaders[number]];
    return number;
}

/* Links each process, by number, towards the first of its group. */
static size_t *find_leaders(const struct profile *profile)
{
    size_t *leaders = must_calloc(profile->processes.count, sizeof *leaders);
    struct idmap users = {0};
    for (size_t number = 0; number < profile->processes.count; number++) {
        leaders[number] = number;
        vec_each (device, &profile->processes.at[number]->devices) {
            int64_t other = device->uuid ? idmap_get(&users, device->uuid) : UNKNOWN;
            if (other != UNKNOWN)
                leaders[leader_of(leaders, number)] = leader_of(leaders, (size_t)other);
            idmap_put(&users, device->uuid, (int64_t)number);
        }
    }
    idmap_free(&users);
    return leaders;
}

static void list_sources(const struct measuring *measuring, const struct process *process,
                         struct group *group)
{
    vec_push(&group->processes, process);
    for (size_t chunk = 0; chunk < process_chunk_count(process); chunk++) {
        const struct chunk_head *head = process_chunk(process, chunk);
        if (head->first_time != UNKNOWN && scan_wants_chunk(measuring->profile, &measuring->scan, head) &&
            !scan_skips(measuring->profile, &measuring->scan, process, chunk))
            vec_push(&group->sources, (struct source){process, chunk, head->first_time});
    }
}

struct busy busy_measure(const struct profile *profile)
{
    struct measuring measuring = {
        profile,
        {.kinds = GPU_TIME_KINDS, .own_time = profile->sampled, .skips_nodes = true, .skips_folded = true}};
    scan_set_work_columns(&measuring.scan, COLUMN_BIT(work, start) | COLUMN_BIT(work, end) |
                                               COLUMN_BIT(work, device) | COLUMN_BIT(work, flags));
    for (enum row_kind kind = 0; profile->sampled && kind < ROW_KIND_COUNT; kind++)
        if (KIND_BIT(kind) & GPU_TIME_KINDS)
            measuring.scan.columns[kind] |= COLUMN_BIT(work, stream) | SAMPLING_BIT(kind, issued);
    size_t *leaders = find_leaders(profile);
    vec_reserve(&measuring.groups, profile->processes.count);
    measuring.groups.count = profile->processes.count;
    vec_each (process, &profile->processes)
        if (filter_keeps_process(filter_of(profile), *process))
            list_sources(&measuring, *process, &measuring.groups.at[leader_of(leaders, (*process)->number)]);
    free(leaders);
    parallel_for(measuring.groups.count, split_workers(profile), measure_group, &measuring);
    struct busy busy = {0};
    vec_each (group, &measuring.groups) {
        vec_each (gpu, &group->gpus)
            if (gpu->result.first_time != UNKNOWN)
                vec_push(&busy.gpus, gpu->result);
        vec_free(&group->gpus);
    }
    vec_free(&measuring.groups);
    return busy;
}
