#include "profile/scan.h"

#include "profile/cursor.h"
#include "profile/filter.h"
#include "profile/folds.h"
#include "profile/meter.h"
#include "profile/overlaps.h"
#include "profile/store.h"

#include <stdatomic.h>

#define CHUNKS_PER_PROGRESS 64

struct scanning {
    const struct profile *profile;
    const struct scan *scan;
    const struct filter *filter;
    size_t done, total;
};

static bool outside(const struct chunk_head *head, int64_t from, int64_t to)
{
    return to && head->first_time != UNKNOWN && (head->last_time < from || head->first_time > to);
}

size_t scan_refine(const struct profile *profile, const struct scan *scan, enum row_kind kind, void *rows,
                   size_t count)
{
    if (filter_of(profile) && !scan->unfiltered)
        count = filter_rows(filter_of(profile), kind, rows, count);
    if (scan->own_time && kind == ROW_KERNEL)
        overlaps_trim(rows, count);
    return count;
}

/* The rows are the scan's own copy. */
static bool deliver(const struct scanning *scanning, struct batch *batch)
{
    batch->count =
        scan_refine(scanning->profile, scanning->scan, batch->kind, (void *)batch->rows, batch->count);
    return !batch->count || scanning->scan->visit(scanning->scan->context, batch);
}

bool scan_wants_chunk(const struct profile *profile, const struct scan *scan, const struct chunk_head *head)
{
    const struct filter *filter = scan->unfiltered ? NULL : filter_of(profile);
    return scan->kinds & KIND_BIT(head->kind) && head->kind != ROW_STRING &&
           !outside(head, scan->from, scan->to) && !(filter && outside(head, filter->from, filter->to));
}

uint64_t scan_estimate_columns(const struct profile *profile, const struct scan *scan, enum row_kind kind)
{
    if (!profile->sampled || !scan->own_time || !(KIND_BIT(kind) & GPU_TIME_KINDS))
        return 0;
    return COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, flags) |
           SAMPLING_BIT(kind, weight) | SAMPLING_BIT(kind, excess_error_ns) | SAMPLING_BIT(kind, stratum);
}

uint64_t scan_columns(const struct profile *profile, const struct scan *scan, enum row_kind kind)
{
    if (!scan->columns[kind])
        return scan->own_time ? ALL_COLUMNS_AND_OVERLAP : ALL_COLUMNS;
    return scan->columns[kind] | (scan->own_time && kind == ROW_KERNEL ? COLUMN_BIT(kernel, overlap_ns) : 0) |
           scan_estimate_columns(profile, scan, kind) |
           (filter_of(profile) && !scan->unfiltered ? filter_columns(filter_of(profile), kind) : 0);
}

static bool scan_chunk(const struct scanning *scanning, struct cursor *cursor, const struct chunk_head *head,
                       size_t number)
{
    if (!scan_wants_chunk(scanning->profile, scanning->scan, head) ||
        !cursor_begin(cursor, number, scan_columns(scanning->profile, scanning->scan, head->kind)))
        return true;
    for (struct batch batch; cursor_next(cursor, &batch);)
        if (!deliver(scanning, &batch))
            return false;
    return true;
}

static bool deliver_held(const struct scanning *scanning, struct batch held)
{
    int64_t copy[ROW_MAX_COLUMNS];
    for (size_t i = 0; scanning->scan->kinds & KIND_BIT(held.kind) && i < held.count; i++) {
        memcpy(copy, batch_row(&held, i), row_schemas[held.kind].field_count * sizeof *copy);
        if (!deliver(scanning, &(struct batch){held.process, held.kind, copy, 1}))
            return false;
    }
    return true;
}

static bool scan_unmatched(const struct scanning *scanning, const struct process *process)
{
    return deliver_held(scanning, (struct batch){process, ROW_KERNEL, process->unmatched.at,
                                                 process->unmatched.count}) &&
           deliver_held(scanning, (struct batch){process, ROW_COPY, process->unmatched_copies.at,
                                                 process->unmatched_copies.count}) &&
           deliver_held(scanning, (struct batch){process, ROW_MEMSET, process->unmatched_memsets.at,
                                                 process->unmatched_memsets.count});
}

bool scan_skips(const struct profile *profile, const struct scan *scan, const struct process *process,
                size_t chunk)
{
    if (chunk >= process->store->counted.count)
        return scan->skips_nodes;
    return process->store->counted.at[chunk] &&
           (scan->skips_counted || (scan->skips_folded && folds_can_stand_in(profile, process)));
}

static bool scan_one(struct scanning *scanning, const struct process *process)
{
    const struct scan *scan = scanning->scan;
    if (!filter_keeps_process(scanning->filter, process))
        return true;
    size_t count = process_chunk_count(process);
    size_t end = scan->end_chunk && scan->end_chunk < count ? scan->end_chunk : count;
    struct cursor *cursor = scan->first_chunk < end ? cursor_open(scanning->profile, process) : NULL;
    bool going = true;
    for (size_t number = scan->first_chunk; going && number < end; number++) {
        if (!scan->quiet &&
            (++scanning->done % CHUNKS_PER_PROGRESS == 0 || scanning->done == scanning->total))
            meter_tell(scanning->done, scanning->total);
        if (!scan_skips(scanning->profile, scan, process, number))
            going = scan_chunk(scanning, cursor, process_chunk(process, number), number);
    }
    cursor_close(cursor);
    return going && (end < count || scan_unmatched(scanning, process));
}

static struct scanning scanning_of(const struct profile *profile, const struct scan *scan)
{
    return (struct scanning){profile, scan, scan->unfiltered ? NULL : filter_of(profile), 0, 0};
}

bool scan_process(const struct profile *profile, const struct process *process, const struct scan *scan)
{
    struct scanning scanning = scanning_of(profile, scan);
    scanning.total = process_chunk_count(process);
    return scan_one(&scanning, process);
}

bool scan_profile(const struct profile *profile, const struct scan *scan)
{
    struct scanning scanning = scanning_of(profile, scan);
    vec_each (process, &profile->processes)
        scanning.total += process_chunk_count(*process);
    vec_each (process, &profile->processes)
        if (!scan_one(&scanning, *process))
            return false;
    return true;
}

struct damage scan_damage(const struct profile *profile, const struct process *process, bool verify)
{
    struct damage damage = {.skipped_bytes = process->store->files.index.skipped_bytes,
                            .trailing_bytes = process->store->files.index.trailing_bytes};
    struct cursor *cursor = verify ? cursor_open(profile, process) : NULL;
    for (size_t number = 0; number < process->store->files.index.chunks.count; number++) {
        if (cursor)
            cursor_body(cursor, number);
        if (atomic_load(&process->store->damaged.at[number])) {
            const struct chunk_head *head = &process->store->files.index.chunks.at[number].head;
            damage.chunks++;
            damage.rows[head->kind] += head->rows;
        }
    }
    cursor_close(cursor);
    return damage;
}
