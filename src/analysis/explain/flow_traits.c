/* What is worked out once for a flow's devices, shapes, sites and gaps. */
#include "analysis/explain/flow.h"

#include "analysis/explain/purpose.h"
#include "profile/names.h"
#include "profile/stacks.h"

/* A long gap between calls is this many times the mean short one, within these bounds. */
#define LONG_GAP_TIMES 30
#define LONG_GAP_MOST_NS NS_PER_MS

struct tuning {
    struct flow *flow;
    const struct idmap *driving;
    struct idmap ranges;
};

static bool take_ranges(void *context, const struct batch *batch)
{
    struct tuning *tuning = context;
    const struct range_row *rows = batch->rows;
    for (const struct range_row *row = rows; row < rows + batch->count; row++)
        if (row->start != UNKNOWN && row->end > row->start &&
            idmap_get(&tuning->ranges, row->frame) != UNKNOWN &&
            idmap_get(tuning->driving, row->thread) != UNKNOWN)
            vec_push(&tuning->flow->stalls, (struct stall){row->start, row->end, true, true});
    return true;
}

static int earliest_first(const void *a, const void *b)
{
    return compare64(((const struct stall *)a)->start, ((const struct stall *)b)->start);
}

void flow_find_tuning(struct flow *flow, const struct idmap *driving)
{
    struct tuning tuning = {flow, driving};
    vec_each (frame, &flow->profile->frames)
        if (frame->kind == FRAME_RANGE &&
            purpose_of_range(profile_string(flow->profile, frame->name)) & PURPOSE_TUNING)
            idmap_put(&tuning.ranges, frame - flow->profile->frames.at, 1);
    struct scan scan = {
        .kinds = KIND_BIT(ROW_RANGE), .quiet = true, .visit = take_ranges, .context = &tuning};
    scan.columns[ROW_RANGE] = COLUMN_BIT(range, start) | COLUMN_BIT(range, end) | COLUMN_BIT(range, thread) |
                              COLUMN_BIT(range, frame);
    if (tuning.ranges.count)
        excerpt_scan(&flow->excerpt, flow->profile, flow->process, &scan, scan_process);
    vec_sort(&flow->stalls, earliest_first);
    idmap_free(&tuning.ranges);
}

static void list_devices(struct flow *flow)
{
    struct idmap seen = {0};
    vec_each (shape, &flow->shapes)
        if (flow->devices.count < FLOW_MOST_DEVICES &&
            idmap_number(&seen, shape->device) == flow->devices.count)
            vec_push(&flow->devices, shape->device);
    idmap_free(&seen);
}

static void classify_shapes(struct flow *flow)
{
    struct idmap first_of_name = {0};
    vec_each (shape, &flow->shapes) {
        int64_t first = idmap_get(&first_of_name, shape->name);
        if (first == UNKNOWN)
            idmap_put(&first_of_name, shape->name, (int64_t)flow->classes.count);
        vec_push(&flow->classes, first != UNKNOWN ? flow->classes.at[first]
                                 : shape->name    ? kinds_classify(names_full(flow->profile, shape->name))
                                                  : (struct kernel_class){0});
    }
    idmap_free(&first_of_name);
}

static void locate_sites(struct flow *flow)
{
    vec_each (site, &flow->sites) {
        site->frame = stacks_user_frame(flow->profile, site->stack);
        const struct frame_row *frame = &flow->profile->frames.at[site->frame];
        site->has_own_line =
            frame->line > 0 && !stacks_is_library_file(profile_string(flow->profile, frame->source));
        site->is_python = frame->kind == FRAME_PYTHON;
        flow->has_own_lines |= site->has_own_line;
    }
}

/* A framework spends far longer on each call than C does, and on a slow host longer still. */
static void measure_gaps(struct flow *flow)
{
    int64_t total = 0, count = 0;
    for (uint32_t i = 0; i < flow->calls.count; i++) {
        struct call call = flow_call(flow, i);
        int64_t gap = flow_gap_ns(flow, call);
        flow->sites.at[call.site].a_call = i;
        total += gap < LONG_GAP_LEAST_NS ? gap : 0;
        flow->longest_gap_ns = max64(flow->longest_gap_ns, gap);
        count += gap < LONG_GAP_LEAST_NS;
    }
    flow->long_gap_ns =
        min64(max64(LONG_GAP_TIMES * total / max64(count, 1), LONG_GAP_LEAST_NS), LONG_GAP_MOST_NS);
}

void flow_describe(struct flow *flow)
{
    list_devices(flow);
    classify_shapes(flow);
    locate_sites(flow);
    measure_gaps(flow);
}
