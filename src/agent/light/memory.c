#include "agent/light/memory.h"

#include "agent/light/streams.h"

/* These are kept outside the window too, so that what is held at any time adds up. False in a capture. */
static bool fill(struct call *call, enum memory_action action, uint64_t address, struct memory_row *row)
{
    const struct known_stream *stream =
        call->entry->stream ? streams_find(call->thread, call_own_stream(call)) : NULL;
    if (!address || !call_is_current(call) || (call->entry->stream && !stream))
        return false;
    struct place place =
        stream ? (struct place){stream->context_id, stream->device} : streams_current_place();
    *row = (struct memory_row){.time = quick_clock_read(&call->thread->clock),
                               .correlation = call->row.correlation,
                               .action = action,
                               .memory_kind = call->entry->form,
                               .address = (int64_t)address,
                               .bytes = UNKNOWN,
                               .device = place.device,
                               .context = place.context,
                               .stream = stream ? stream->id : UNKNOWN};
    return true;
}

static bool allocate(struct call *call, struct memory_row *row)
{
    if (!call_make(call) || !fill(call, MEMORY_ALLOCATE, *(const uint64_t *)call_pointer(call, 1), row))
        return false;
    row->bytes = (int64_t)call_argument(call, 2);
    return true;
}

void memory_follow_allocation(struct call *call)
{
    struct memory_row row;
    if (allocate(call, &row))
        record_row(ROW_MEMORY, &row);
}

void memory_follow_pitched(struct call *call)
{
    struct memory_row row;
    if (!allocate(call, &row))
        return;
    row.bytes = (int64_t)(*(const size_t *)call_pointer(call, 2) * call_argument(call, 4));
    record_row(ROW_MEMORY, &row);
}

void memory_follow_physical(struct call *call)
{
    struct memory_row row;
    if (!allocate(call, &row))
        return;
    CUmemLocation location = ((const CUmemAllocationProp *)call_pointer(call, 3))->location;
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        row.device = location.id;
    else
        row.memory_kind = MEMORY_PINNED;
    record_row(ROW_MEMORY, &row);
}

/* Its time is from before the call: afterwards another thread may have been given the address already. */
void memory_follow_release(struct call *call)
{
    struct memory_row row;
    bool filled = fill(call, MEMORY_RELEASE, call_argument(call, 1), &row);
    if (call_make(call) && filled && call_is_current(call))
        record_row(ROW_MEMORY, &row);
}
