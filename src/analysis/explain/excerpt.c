#include "analysis/explain/excerpt.h"

struct dated {
    int64_t time, rows;
};

static int earliest_first(const void *a, const void *b)
{
    return compare64(((const struct dated *)a)->time, ((const struct dated *)b)->time);
}

/* By when so many rows had begun, to the nearest chunk. */
static int64_t time_after(const struct dated *chunks, size_t count, int64_t rows)
{
    size_t at = 0;
    for (; at + 1 < count && rows > 0; at++)
        rows -= chunks[at].rows;
    return chunks[at].time;
}

struct excerpt excerpt_choose(const struct profile *profile, const struct process *process, int64_t most_work)
{
    struct excerpt whole = {{{0, INT64_MAX}}, 1};
    VEC(struct dated) chunks = {0};
    for (size_t i = 0; i < process_chunk_count(process); i++) {
        const struct chunk_head *head = process_chunk(process, i);
        if (head->first_time > 0 && scan_wants_chunk(profile, &(struct scan){WORK_KINDS}, head)) {
            vec_push(&chunks, (struct dated){head->first_time, head->rows});
            whole.all_work += head->rows;
        }
    }
    struct excerpt excerpt = whole;
    if (whole.all_work > most_work && chunks.count) {
        int64_t part = most_work / EXCERPT_MOST_PARTS,
                between = (whole.all_work - part) / (EXCERPT_MOST_PARTS - 1);
        vec_sort(&chunks, earliest_first);
        for (int64_t i = 1; i < EXCERPT_MOST_PARTS; i++) {
            int64_t until = time_after(chunks.at, chunks.count, (i - 1) * between + part),
                    from = time_after(chunks.at, chunks.count, i * between);
            if (excerpt.parts[excerpt.count - 1].start < until && until < from) {
                excerpt.parts[excerpt.count - 1].end = until;
                excerpt.parts[excerpt.count++] = (struct gap){from, INT64_MAX};
            }
        }
    }
    vec_free(&chunks);
    return excerpt;
}

/* Hands on each run of rows that begin within the part. */
static bool trim(void *context, const struct batch *batch)
{
    const struct scan *scan = context;
    for (size_t at = 0, first = 0; at <= batch->count; at++) {
        int64_t time = at < batch->count ? *(const int64_t *)batch_row(batch, at) : UNKNOWN;
        if (at < batch->count && scan->order != ORDER_BY_START && KIND_BIT(batch->kind) & GPU_TIME_KINDS &&
            work_sampling(batch->kind, batch_row(batch, at))->issued != UNKNOWN)
            time = work_sampling(batch->kind, batch_row(batch, at))->issued;
        if (time >= scan->from && time < scan->to)
            continue;
        struct batch run = *batch;
        run.rows = batch_row(batch, first);
        run.count = at - first;
        if (run.count && !scan->visit(scan->context, &run))
            return false;
        first = at + 1;
    }
    return true;
}

void excerpt_scan(const struct excerpt *excerpt, const struct profile *profile, const struct process *process,
                  const struct scan *scan,
                  bool (*scanner)(const struct profile *, const struct process *, const struct scan *))
{
    if (excerpt_is_whole(excerpt)) {
        scanner(profile, process, scan);
        return;
    }
    for (size_t i = 0; i < excerpt->count; i++) {
        struct scan part = *scan;
        part.from = excerpt->parts[i].start;
        part.to = excerpt->parts[i].end;
        struct scan trimmed = part;
        trimmed.quiet = true;
        trimmed.visit = trim;
        trimmed.context = &part;
        scanner(profile, process, &trimmed);
    }
}

static int by_start(const void *a, const void *b)
{
    return compare64(((const struct gap *)a)->start, ((const struct gap *)b)->start);
}

gap_list excerpt_gaps(const struct excerpt *excerpt, const struct process *process)
{
    gap_list gaps = {0};
    vec_each (gap, &process->gaps)
        vec_push(&gaps, *gap);
    for (size_t i = 1; i < excerpt->count; i++)
        vec_push(&gaps, (struct gap){excerpt->parts[i - 1].end, excerpt->parts[i].start, WINDOW_MISSING});
    vec_sort(&gaps, by_start);
    size_t kept = 0;
    vec_each (gap, &gaps)
        if (kept && gap->start <= gaps.at[kept - 1].end)
            gaps.at[kept - 1].end = max64(gaps.at[kept - 1].end, gap->end);
        else
            gaps.at[kept++] = *gap;
    gaps.count = kept;
    return gaps;
}
