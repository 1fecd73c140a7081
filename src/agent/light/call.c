#include "agent/light/call.h"

#include "agent/events/api.h"

/* All threads write to it, so it has a cache line to itself; but on the same page as the rest. */
__attribute__((section(".data.hot.written"))) _Alignas(64) _Atomic int64_t call_last_correlation;
HOT_DATA _Atomic bool call_has_stacks;

COLD_PATH void call_follow(struct call *call)
{
    call_make(call);
}

bool call_met_fault(const struct call *call)
{
    return api_is_fault(call->result) && call->in_window && !call->thread->light.faulted;
}

__attribute__((noinline)) void call_end(struct call *call)
{
    call->thread->light.faulted = api_is_fault(call->result);
    if (call_close(call))
        record_row(ROW_API, &call->row);
}
