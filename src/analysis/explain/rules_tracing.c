/* What the profiler itself cost the program. */
#include "analysis/explain/rule.h"

#include "analysis/explain/tracing_cost.h"
#include "table/units.h"

#define TITLE "Tracing slowed the program"
#define THRESHOLD "CUPTI's share of each launch, which is left out of all savings, adds 5% or more"

static const struct rule tracing_launches = {"tracing_cost", TITLE, THRESHOLD,
                                             "--light avoids nearly all of that.", .urgency = URGENCY_HINT};

static const struct rule tracing_graphs = {
    "tracing_cost", TITLE, THRESHOLD,
    "--graphs sample avoids about two thirds of that, and --light nearly all.", .urgency = URGENCY_HINT};

void rules_of_tracing(struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    int64_t ns = inquiry_tracing_ns(inquiry), in_graphs = 0,
            steps = (int64_t)(inquiry->end_step - inquiry->first_step);
    if (!inquiry_matters(inquiry, ns))
        return;
    struct blames blames = {0};
    for (uint32_t i = inquiry->window.first_call; i < inquiry->window.end_call; i++) {
        struct call call = flow_call(flow, i);
        int64_t cost = tracing_cost_ns(flow, call);
        in_graphs += flow_site(flow, call)->role == CALL_GRAPH ? cost : -cost;
        if (cost && flow_site(flow, call)->role == CALL_GRAPH)
            blames_add(&blames, flow, i, call.start, call.end);
    }
    bool can_sample = !flow->process->sampled && flow->process->info.origin != ORIGIN_ATTACH;
    inquiry_add(
        inquiry, in_graphs > 0 && can_sample ? &tracing_graphs : &tracing_launches,
        in_graphs > 0 ? &blames : &(struct blames){0},
        must_asprintf("Tracing added an estimated %s%s (%s), which savings and their shares leave out.",
                      units_ns(ns / max64(steps, 1)).text, steps ? " to each step" : "",
                      units_share((double)ns / (double)window_span_ns(&inquiry->window)).text));
    blames_free(&blames);
}
