/* Merges chunks through a heap. A chunk is decoded only when its time has come, and where very many overlap,
 * each keeps only a window of its rows and is decoded again for the next. */
#include "profile/ordered.h"

#include "profile/cursor.h"
#include "profile/filter.h"
#include "profile/meter.h"
#include "profile/scan.h"

#define MEMORY_BYTES (96 << 20)
#define LEAST_WINDOW_ROWS 16
#define NO_TIME UINT64_MAX /* Times are compared without sign, which puts UNKNOWN last. */

#define DIGIT_BITS 10
#define DIGIT_MASK ((1 << DIGIT_BITS) - 1)
#define BATCH_ROWS 64

struct place {
    uint64_t time;
    size_t row;
};

/* Rows as they were stored, with only the columns that the scan asks for, and their order in time. */
struct window {
    int64_t *rows;
    struct place *order;
    size_t count;
};

struct run {
    uint64_t time; /* Of its next row; while it has no window, a bound on that. */
    const struct process *process;
    size_t chunk;
    enum row_kind kind;
    bool last_window;
    uint32_t taken; /* Rows, in time order, that have been put in windows. */
    uint32_t next;  /* Within the window. */
    struct window window;
};

/* Where the columns that a window keeps stand in a whole row. */
struct kept {
    size_t count;
    uint8_t columns[ROW_MAX_COLUMNS];
};

struct merge {
    const struct profile *profile;
    const struct scan *scan;
    const struct filter *filter;
    VEC(struct run) heap;
    struct kept kept[ROW_KIND_COUNT];
    size_t window_rows, total;
    const struct process *cursor_process;
    struct cursor *cursor;
    VEC(struct place) spare; /* Room for sorting. */
    VEC(int64_t) batch;
};

static bool goes_by_issue(const struct merge *merge, enum row_kind kind)
{
    return merge->scan->order != ORDER_BY_START && merge->profile->sampled && KIND_BIT(kind) & GPU_TIME_KINDS;
}

static uint64_t time_of(enum row_kind kind, const int64_t *row, enum scan_order order)
{
    if (order != ORDER_BY_START && work_sampling(kind, row)->issued != UNKNOWN &&
        (order == ORDER_ALL_BY_ISSUE || row[0] == UNKNOWN))
        return (uint64_t)work_sampling(kind, row)->issued;
    return row_schemas[kind].fields[0].type == FIELD_TIME ? (uint64_t)row[0] : NO_TIME;
}

static int by_turn(const void *a, const void *b)
{
    const struct run *first = a, *second = b;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    int order = compare64((int64_t)first->process->number, (int64_t)second->process->number);
    order = order ? order : (second->kind == ROW_ARG) - (first->kind == ROW_ARG);
    return order ? order : compare64((int64_t)first->chunk, (int64_t)second->chunk);
}

static int by_time(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    if (first->time != second->time)
        return first->time < second->time ? -1 : 1;
    return compare64((int64_t)first->row, (int64_t)second->row);
}

/* The earlier of a heap item's children; 0 if it has none. */
static size_t first_child(const struct merge *merge, size_t at)
{
    size_t child = 2 * at + 1;
    if (child >= merge->heap.count)
        return 0;
    return child +
           (child + 1 < merge->heap.count && by_turn(&merge->heap.at[child + 1], &merge->heap.at[child]) < 0);
}

static void sink_top(struct merge *merge)
{
    struct run *runs = merge->heap.at, top = runs[0];
    size_t at = 0;
    for (size_t child; (child = first_child(merge, at)) && by_turn(&runs[child], &top) < 0; at = child)
        runs[at] = runs[child];
    runs[at] = top;
}

static void list_runs(struct merge *merge, const struct process *process)
{
    if (!filter_keeps_process(merge->filter, process))
        return;
    for (size_t chunk = 0; chunk < process_chunk_count(process); chunk++) {
        const struct chunk_head *head = process_chunk(process, chunk);
        if (scan_wants_chunk(merge->profile, merge->scan, head) &&
            !scan_skips(merge->profile, merge->scan, process, chunk))
            vec_push(&merge->heap, (struct run){(uint64_t)head->first_time, process, chunk, head->kind});
    }
}

static size_t held_bytes(enum row_kind kind)
{
    return row_schemas[kind].field_count * sizeof(int64_t) + sizeof(struct place);
}

/* Sizes windows for the moment when the most bytes of chunks are under way. The heap must be sorted. */
static size_t choose_window(const struct merge *merge)
{
    VEC(struct place) ends = {0};
    vec_each (run, &merge->heap)
        vec_push(&ends, (struct place){(uint64_t)process_chunk(run->process, run->chunk)->last_time,
                                       held_bytes(run->kind)});
    vec_sort(&ends, by_time);
    int64_t row_bytes = 0, most = 1;
    size_t ended = 0;
    vec_each (run, &merge->heap) {
        for (; ended < ends.count && ends.at[ended].time < run->time; ended++)
            row_bytes -= (int64_t)ends.at[ended].row;
        row_bytes += (int64_t)held_bytes(run->kind);
        most = run->time == NO_TIME ? most : max64(most, row_bytes);
    }
    vec_free(&ends);
    return (size_t)max64(MEMORY_BYTES / most, LEAST_WINDOW_ROWS);
}

static bool begin_chunk(struct merge *merge, const struct run *run)
{
    if (merge->cursor_process != run->process) {
        cursor_close(merge->cursor);
        merge->cursor = cursor_open(merge->profile, run->process);
        merge->cursor_process = run->process;
    }
    uint64_t order = goes_by_issue(merge, run->kind) ? SAMPLING_BIT(run->kind, issued) | 1 : 1;
    return cursor_begin(merge->cursor, run->chunk,
                        scan_columns(merge->profile, merge->scan, run->kind) | order);
}

static struct kept kept_of(const struct profile *profile, const struct scan *scan, enum row_kind kind)
{
    struct kept kept = {0};
    uint64_t columns = scan->columns[kind] | scan_estimate_columns(profile, scan, kind);
    for (size_t i = 0; i < row_schemas[kind].field_count; i++)
        if (!i || !scan->columns[kind] || columns >> i & 1)
            kept.columns[kept.count++] = (uint8_t)i;
    return kept;
}

static struct window window_new(size_t rows, size_t columns)
{
    return (struct window){must_realloc(NULL, rows, columns * sizeof(int64_t)),
                           must_realloc(NULL, rows, sizeof(struct place))};
}

static void window_free(struct window *window)
{
    free(window->rows);
    free(window->order);
    *window = (struct window){0};
}

static size_t digit_of(uint64_t time, uint64_t first, unsigned shift)
{
    return time == NO_TIME ? DIGIT_MASK + 1 : (time - first) >> shift & DIGIT_MASK;
}

/* A radix sort, since any chunk of several streams needs it. Rows of one time keep their order. */
static void sort_window(struct merge *merge, struct window *window)
{
    uint64_t first = NO_TIME, last = 0;
    for (const struct place *place = window->order; place < window->order + window->count; place++) {
        first = place->time < first ? place->time : first;
        last = place->time > last && place->time != NO_TIME ? place->time : last;
    }
    struct place *from = window->order, *to = vec_reserve(&merge->spare, window->count);
    for (unsigned shift = 0; shift < 64 && (!shift || (last - first) >> shift); shift += DIGIT_BITS) {
        uint32_t next[DIGIT_MASK + 3] = {0};
        for (size_t i = 0; i < window->count; i++)
            next[digit_of(from[i].time, first, shift) + 1]++;
        for (size_t digit = 1; digit < COUNT_OF(next); digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < window->count; i++)
            to[next[digit_of(from[i].time, first, shift)]++] = from[i];
        struct place *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != window->order)
        memcpy(window->order, from, window->count * sizeof *from);
}

static struct window decode_chunk(struct merge *merge, const struct run *run)
{
    size_t stride = row_schemas[run->kind].field_count;
    const struct kept kept = merge->kept[run->kind];
    struct window whole = window_new(process_chunk(run->process, run->chunk)->rows, kept.count);
    bool sorted = true, begun = begin_chunk(merge, run);
    enum scan_order order = goes_by_issue(merge, run->kind) ? merge->scan->order : ORDER_BY_START;
    uint64_t before = 0;
    for (struct batch batch; begun && cursor_next(merge->cursor, &batch);) {
        size_t count = scan_refine(merge->profile, merge->scan, run->kind, (void *)batch.rows, batch.count);
        for (const int64_t *row = batch.rows; count--; row += stride, whole.count++) {
            uint64_t time = time_of(run->kind, row, order);
            int64_t *held = whole.rows + whole.count * kept.count;
#pragma GCC unroll 4
            for (size_t i = 0; i < kept.count; i++)
                held[i] = row[kept.columns[i]];
            whole.order[whole.count] = (struct place){time, whole.count};
            sorted &= before <= time;
            before = time;
        }
    }
    if (!sorted)
        sort_window(merge, &whole);
    return whole;
}

static struct window window_part(const struct window *whole, size_t first, size_t count, size_t columns)
{
    struct window part = window_new(count, columns);
    for (const struct place *place = whole->order + first; part.count < count; place++, part.count++) {
        memcpy(part.rows + part.count * columns, whole->rows + place->row * columns,
               columns * sizeof(int64_t));
        part.order[part.count] = (struct place){place->time, part.count};
    }
    return part;
}

/* A window stops before the rows that have no time, which would keep it in memory to the end. */
static void fill_window(struct merge *merge, struct run *run)
{
    struct window whole = decode_chunk(merge, run);
    size_t count = 0, left = (size_t)max64((int64_t)whole.count - run->taken, 0);
    const struct place *order = whole.order + run->taken;
    while (count < left && count < merge->window_rows &&
           (order[count].time != NO_TIME || run->time == NO_TIME))
        count++;
    run->time = left ? order[0].time : NO_TIME;
    run->window = whole;
    if (count < process_chunk(run->process, run->chunk)->rows) {
        run->window = window_part(&whole, run->taken, count, merge->kept[run->kind].count);
        window_free(&whole);
    }
    run->next = 0;
    run->taken += (uint32_t)count;
    run->last_window = count == left;
}

/* Delivers the top run's rows for as long as they are ahead of every other run. */
static bool deliver(struct merge *merge, struct run *run)
{
    size_t stride = row_schemas[run->kind].field_count;
    const struct kept kept = merge->kept[run->kind];
    size_t rival = first_child(merge, 0);
    const struct window *window = &run->window;
    struct batch batch = {run->process, run->kind, merge->batch.at};
    do {
        int64_t *row = merge->batch.at + batch.count++ * stride;
        const int64_t *held = window->rows + window->order[run->next].row * kept.count;
#pragma GCC unroll 4
        for (size_t i = 0; i < kept.count; i++)
            row[kept.columns[i]] = held[i];
        if (++run->next < window->count)
            run->time = window->order[run->next].time;
    } while (run->next < window->count && batch.count < BATCH_ROWS &&
             (!rival || by_turn(run, &merge->heap.at[rival]) < 0));
    return merge->scan->visit(merge->scan->context, &batch);
}

static bool advance(struct merge *merge)
{
    struct run *run = &merge->heap.at[0];
    bool going = true;
    if (run->window.rows)
        going = deliver(merge, run);
    else
        fill_window(merge, run);
    if (run->next == run->window.count) {
        window_free(&run->window);
        if (run->last_window) {
            *run = merge->heap.at[--merge->heap.count];
            meter_tell(merge->total - merge->heap.count, merge->total);
        }
    }
    sink_top(merge);
    return going;
}

bool ordered_scan(const struct profile *profile, const struct process *process, const struct scan *scan)
{
    struct merge merge = {profile, scan, scan->unfiltered ? NULL : filter_of(profile)};
    vec_each (each, &profile->processes)
        if (!process || *each == process)
            list_runs(&merge, *each);
    vec_sort(&merge.heap, by_turn);
    merge.window_rows = choose_window(&merge);
    for (size_t kind = 0; kind < ROW_KIND_COUNT; kind++)
        merge.kept[kind] = kept_of(profile, scan, kind);
    merge.total = merge.heap.count;
    vec_reserve(&merge.batch, BATCH_ROWS * ROW_MAX_COLUMNS);
    bool going = true;
    while (going && merge.heap.count)
        going = advance(&merge);
    vec_each (run, &merge.heap)
        window_free(&run->window);
    cursor_close(merge.cursor);
    vec_free(&merge.heap);
    vec_free(&merge.spare);
    vec_free(&merge.batch);
    /* With no chunks to read, a scan delivers the launches that have no kernel row. */
    struct scan unmatched = *scan;
    unmatched.first_chunk = unmatched.end_chunk = SIZE_MAX;
    return going &&
           (process ? scan_process(profile, process, &unmatched) : scan_profile(profile, &unmatched));
}
