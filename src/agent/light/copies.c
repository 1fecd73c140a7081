#include "agent/light/copies.h"

#include "agent/light/functions.h"
#include "agent/light/issue.h"
#include "agent/light/stalls.h"
#include "agent/light/syncs.h"
#include "agent/light/transfer.h"

#define COPY_FAMILY (UINT64_C(1) << 63) /* No function lies there. */

static bool is_asynchronous(const struct call *call)
{
    return call->entry->stream != NO_ARGUMENT;
}

/* NULL if the call has been made, and is none of the recording's work. */
static struct known_stream *stream_of(struct call *call, bool readable)
{
    CUstream handle = call_own_stream(call);
    struct known_stream *stream = call->in_window && readable ? streams_find(call->thread, handle) : NULL;
    if (!stream)
        issue_captured(call, handle);
    else
        queues_note_work(call, stream);
    call->thread->work_issued += stream != NULL;
    return stream;
}

static struct pick pick_for(struct call *call, uint64_t sort, int64_t bytes, bool blocks)
{
    uint64_t family = COPY_FAMILY | sort << 8 | (uint64_t)__builtin_clzll((uint64_t)bytes | 1);
    struct pick pick = {.key = sampler_key(family, (uint64_t)bytes << 8), .blocks = blocks};
    if (!(pick.stratum = sampler_find(pick.key, &(int64_t){0})))
        pick.stratum = sampler_add(pick.key, 0, functions_count_stratum(family));
    pick.chance = sampler_pick(pick.stratum, &call->thread->random);
    return pick;
}

static void record_counted(enum row_kind kind, void *row)
{
    ((struct work_row *)row)->flags |= WORK_COUNTED;
    record_put(kind, row, row_schemas[kind].field_count * sizeof(int64_t));
}

static void issue(struct call *call, struct known_stream *stream, struct pick pick, enum row_kind kind,
                  void *row, int64_t stand_in)
{
    struct launch_row launch = issue_launch_row(call, stream, kind == ROW_COPY ? LAUNCH_COPY : LAUNCH_MEMSET);
    launch.node = stand_in;
    if (pick.chance > 0 && issue_timed(call, stream, pick, kind, row, launch))
        return;
    if (call_make(call) && call->in_window) {
        record_counted(kind, row);
        issue_count(call, stream);
    }
}

static void fill_copy(const struct call *call, const struct known_stream *stream,
                      const struct transfer *transfer, struct copy_row *row)
{
    issue_fill(call, stream, ROW_COPY, row);
    row->flags = is_asynchronous(call) ? WORK_ASYNC : 0;
    row->bytes = transfer->bytes;
    row->kind = transfer_kind(transfer);
    row->source_kind = transfer->source.kind;
    row->target_kind = transfer->target.kind;
    if (row->kind == COPY_PTOP) {
        row->source_device = transfer->source.device;
        row->target_device = transfer->target.device;
    }
}

static void copy_row(struct call *call, struct known_stream *stream, struct copy_row *row)
{
    if (!row->bytes) {
        call_make(call);
        return;
    }
    bool to_host = row->kind == COPY_DTOH || row->kind == COPY_ATOH;
    bool pageable = row->source_kind == MEMORY_PAGEABLE || row->target_kind == MEMORY_PAGEABLE;
    bool blocks = pageable || (!is_asynchronous(call) && (to_host || row->source_kind == MEMORY_PINNED));
    struct pick pick = pick_for(call, (uint64_t)row->kind << 1 | pageable, row->bytes, blocks);
    struct stall *stall = blocks ? stalls_begin(call, stream) : NULL;
    issue(call, stream, pick, ROW_COPY, row, max64(row->bytes, 0) << 4 | row->kind);
    stalls_end(call, stall);
    if (to_host && blocks && call->result == CUDA_SUCCESS && call->in_window) {
        struct launch_row awaited = issue_launch_row(call, stream, LAUNCH_AWAITED);
        record_row(ROW_LAUNCH, &awaited);
        syncs_note_over(call->thread, stream);
    }
}

static void copy(struct call *call, struct known_stream *stream, struct transfer transfer)
{
    struct copy_row row;
    fill_copy(call, stream, &transfer, &row);
    copy_row(call, stream, &row);
}

static void copy_between(struct call *call, CUmemorytype source, int source_at, CUmemorytype target)
{
    struct known_stream *stream = stream_of(call, true);
    if (stream)
        copy(call, stream,
             (struct transfer){transfer_side(source, call_argument(call, source_at)),
                               transfer_side(target, call_argument(call, 1)),
                               (int64_t)call_argument(call, call->entry->size)});
}

void copies_follow(struct call *call)
{
    CUmemorytype target = call->entry->form & 0xf;
    copy_between(call, call->entry->form >> 4, target == CU_MEMORYTYPE_ARRAY ? 3 : 2, target);
}

void copies_follow_peers(struct call *call)
{
    copy_between(call, CU_MEMORYTYPE_DEVICE, 3, CU_MEMORYTYPE_DEVICE);
}

void copies_follow_2d(struct call *call)
{
    struct known_stream *stream = stream_of(call, call_pointer(call, 1));
    if (stream)
        copy(call, stream, transfer_of_2d(call_pointer(call, 1)));
}

void copies_follow_3d(struct call *call)
{
    struct known_stream *stream = stream_of(call, call_pointer(call, 1));
    if (stream)
        copy(call, stream, transfer_of_3d(call_pointer(call, 1)));
}

static struct transfer part_of_batch(const struct call *call, size_t index)
{
    const CUdeviceptr *targets = call_pointer(call, 1), *sources = call_pointer(call, 2);
    const size_t *sizes = call_pointer(call, 3);
    return (struct transfer){transfer_side(CU_MEMORYTYPE_UNIFIED, sources[index]),
                             transfer_side(CU_MEMORYTYPE_UNIFIED, targets[index]), (int64_t)sizes[index]};
}

static struct transfer part_of_operations(const struct call *call, size_t index)
{
    const CUDA_MEMCPY3D_BATCH_OP *operations = call_pointer(call, 1 + call->entry->form);
    return transfer_of_operation(&operations[index]);
}

/* Takes as many parts from `*next` on as go the same way. */
static void fill_run(const struct call *call, const struct known_stream *stream,
                     struct transfer (*part)(const struct call *call, size_t index), size_t *next,
                     size_t count, struct copy_row *row)
{
    size_t first = *next;
    struct transfer run = part(call, first);
    while (++*next < count && run.bytes != UNKNOWN) {
        struct transfer more = part(call, *next);
        if (more.source.device != run.source.device || more.target.device != run.target.device ||
            more.source.kind != run.source.kind || more.target.kind != run.target.kind ||
            more.bytes == UNKNOWN)
            break;
        run.bytes += more.bytes;
    }
    fill_copy(call, stream, &run, row);
    row->copies = *next - first > 1 ? (int64_t)(*next - first) : UNKNOWN;
}

/* Only a batch that all goes one way has a time of its own. */
static void copy_batch(struct call *call, struct transfer (*part)(const struct call *call, size_t index),
                       size_t count)
{
    struct known_stream *stream = stream_of(call, count);
    struct copy_row row;
    size_t next = 0;
    if (!stream)
        return;
    fill_run(call, stream, part, &next, count, &row);
    if (next == count) {
        copy_row(call, stream, &row);
    } else if (call_make(call) && call->in_window) {
        for (record_counted(ROW_COPY, &row); next < count; record_counted(ROW_COPY, &row))
            fill_run(call, stream, part, &next, count, &row);
        issue_count(call, stream);
    }
}

void copies_follow_batch(struct call *call)
{
    bool readable = call_pointer(call, 1) && call_pointer(call, 2) && call_pointer(call, 3);
    copy_batch(call, part_of_batch, readable ? call_argument(call, 4) : 0);
}

void copies_follow_operations(struct call *call)
{
    size_t count = call->entry->form ? call_argument(call, 1) : 1;
    copy_batch(call, part_of_operations, call_pointer(call, 1 + call->entry->form) ? count : 0);
}

static void set(struct call *call, int value_at, uint64_t values)
{
    struct known_stream *stream = stream_of(call, true);
    struct memset_row row;
    if (!stream)
        return;
    if (!values) {
        call_make(call);
        return;
    }
    issue_fill(call, stream, ROW_MEMSET, &row);
    row.flags = is_asynchronous(call) ? WORK_ASYNC : 0;
    row.bytes = (int64_t)(values * call->entry->form);
    row.value = (int64_t)(call_argument(call, value_at) & ((UINT64_C(1) << 8 * call->entry->form) - 1));
    row.memory_kind = transfer_side(CU_MEMORYTYPE_DEVICE, call_argument(call, 1)).kind;
    bool blocks = !is_asynchronous(call) && row.memory_kind != MEMORY_DEVICE;
    issue(call, stream, pick_for(call, 2 * COPY_KIND_COUNT, row.bytes, blocks), ROW_MEMSET, &row,
          row.bytes << 4);
}

void copies_follow_set(struct call *call)
{
    set(call, 2, call_argument(call, 3));
}

void copies_follow_set_2d(struct call *call)
{
    set(call, 3, call_argument(call, 4) * call_argument(call, 5));
}
