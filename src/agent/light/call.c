#include "agent/light/call.h"

_Atomic int64_t call_last_correlation;

COLD_PATH void call_follow(struct call *call)
{
    call_make(call);
}
