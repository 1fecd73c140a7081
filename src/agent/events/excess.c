#include "agent/events/excess.h"

#define IDLE_SLACK_NS 3000
#define USUAL_CALL_NS 4000
#define FRAME_NS 3000
#define SHORTEST_NS 800

void excess_remove(const struct reading *reading, enum row_kind kind, struct work_row *work,
                   struct sampling_row *sampling)
{
    int64_t measured = reading->second - reading->first, call = reading->returned - reading->started;
    if (reading->slow_call)
        call /= 2;
    else if (reading->blocks || kind == ROW_REPLAY)
        call = min64(call, USUAL_CALL_NS);
    int64_t lag = max64(reading->first - reading->before - IDLE_SLACK_NS, 0), wait = max64(call - lag, 0);
    int64_t ns = min64(max64(measured - wait - FRAME_NS, SHORTEST_NS), measured);
    work->end = reading->second;
    work->start = work->end - ns;
    sampling->excess_ns = measured - ns;
    sampling->excess_error_ns = 1500 + (reading->slow_call ? wait : 0);
}
