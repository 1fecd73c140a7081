/* What tracing itself added to a call. It lies inside the driver's call, so it is read from the call's
 * duration, given what docs/figures.md has measured of untraced ones. */
#pragma once

#include "analysis/explain/replay.h"

/* What CUPTI adds to an ordinary launch, which is at most a third of the call. */
#define TRACED_LAUNCH_NS 1800
/* Untraced, a graph's launch takes this long whatever its size. All the rest is CUPTI's, up to so much a
 * node. */
#define BARE_GRAPH_LAUNCH_NS 5000
#define TRACED_NODE_MOST_NS 2500

static ALWAYS_INLINE int64_t tracing_cost_ns(const struct flow *flow, struct call call)
{
    if (!flow->traced || call.work == NO_INDEX)
        return 0;
    int64_t ns = call.end - call.start;
    if (flow_site(flow, call)->role != CALL_GRAPH)
        return min64(TRACED_LAUNCH_NS, ns / 3);
    return max64(0, min64(ns - BARE_GRAPH_LAUNCH_NS,
                          TRACED_NODE_MOST_NS * (int64_t)(flow_issued_end(flow, call.work) - call.work)));
}

static inline void tracing_cost_remove(const void *unused, const struct flow *flow, uint32_t call,
                                       struct call_cost *cost)
{
    (void)unused;
    cost->own = max64(0, cost->own - tracing_cost_ns(flow, flow_call(flow, call)));
}
