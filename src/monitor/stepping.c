#include "monitor/stepping.h"

#include "analysis/explain/flow.h"
#include "profile/gaps.h"

#define RECENT_CALLS (1 << 19)
#define SYMBOL_SLOTS 4096
/* A symbol is usual if it is in this share of the latest steps, of which each counts for this much less. */
#define USUAL_PRESENCE 0.25F
#define PRESENCE_PARTS 16
#define GRAPH_LAUNCHES 64 /* That an unusual graph counts as. */
#define DOUBT_NS NS_PER_S

/* Loops are sought in so many launches, or in more while none is found. */
#define FEW_LAUNCHES 40000
#define LOST_STEPS 8
#define LOST_LAUNCHES 1000
#define CHANGED_PARTS 4
#define TRIED_LEARNINGS 2
#define TRIED_NS NS_PER_S /* Of steps, before a marker is checked less often. */
#define MARKS 64
#define MARK_LAUNCHES (EXCERPT_QUICK / (MARKS - 1))
#define LEARN_LEAST_NS (500 * NS_PER_MS)
#define LEARN_MOST_DOUBLINGS 7
#define LEARN_CREDIT_NS NS_PER_S /* A program goes through several loops as it starts. */
#define LONGEST_LOOK_BACK_NS (600 * NS_PER_S)

struct stepping_tables {
    struct recent_launch {
        uint32_t correlation, symbol;
    } launches[RECENT_CALLS];
    struct presence_slot {
        uint32_t step; /* The last that had it. */
        float share;
        bool usual;
    } presence[SYMBOL_SLOTS];
    int64_t marks[MARKS]; /* The times of every MARK_LAUNCHES-th launch. */
};

static struct known_name known(struct stepping *stepping, const struct profile *profile, int64_t id)
{
    vec_reserve(&stepping->names, (size_t)id + 1);
    struct known_name *name = &stepping->names.at[id];
    if (!name->symbol)
        *name = (struct known_name){marker_symbol(profile_string(profile, id)),
                                    flow_role_of(profile_string(profile, id))};
    return *name;
}

static struct stepping_tables *tables_of(struct stepping *stepping)
{
    return stepping->tables = stepping->tables ? stepping->tables : must_calloc(1, sizeof *stepping->tables);
}

void stepping_see_work(struct stepping *stepping, const struct profile *profile, const struct batch *batch)
{
    struct recent_launch *recent = tables_of(stepping)->launches;
    const struct kernel_row *kernels = batch->rows;
    const struct launch_row *launches = batch->rows;
    for (size_t i = 0; batch->kind == ROW_KERNEL && i < batch->count; i++)
        if (kernels[i].graph == UNKNOWN && work_has_flag(AS_WORK(&kernels[i]), WORK_COUNTED))
            recent[(uint64_t)kernels[i].correlation % RECENT_CALLS] = (struct recent_launch){
                (uint32_t)kernels[i].correlation, known(stepping, profile, kernels[i].name).symbol};
    for (const struct launch_row *launch = launches;
         batch->kind == ROW_LAUNCH && launch < launches + batch->count; launch++)
        if (launch->kind == LAUNCH_KERNEL || launch->kind == LAUNCH_GRAPH)
            recent[(uint64_t)launch->correlation % RECENT_CALLS] = (struct recent_launch){
                (uint32_t)launch->correlation, launch->kind == LAUNCH_GRAPH
                                                   ? (uint32_t)launch->node * 4 + 6
                                                   : known(stepping, profile, launch->name).symbol};
}

static bool is_usual(struct stepping *stepping, uint32_t symbol)
{
    struct presence_slot *slot = &stepping->tables->presence[symbol / 4 % SYMBOL_SLOTS];
    uint32_t step = (uint32_t)stepping->slowness.steps + 1, absent = step - slot->step;
    if (absent) {
        if (absent > 1)
            slot->share *= powf(1 - 1.0F / PRESENCE_PARTS, (float)(absent - 1));
        slot->usual = slot->share >= USUAL_PRESENCE;
        slot->share += (1 - slot->share) / PRESENCE_PARTS;
        slot->step = step;
    }
    return slot->usual;
}

static bool lacks_rows(const struct process *process, int64_t from, int64_t to)
{
    const struct loss_row *losses = process->losses.at;
    for (size_t i = process->losses.count; i-- && losses[i].end >= from;)
        if (losses[i].start <= to && losses[i].cause != LOSS_ORIGIN)
            return true;
    return gaps_ns(&process->gaps, from, to) > 0;
}

static void end_step(struct stepping *stepping, const struct process *process, int64_t time,
                     const struct trigger_limits *limits, triggers *found)
{
    static const double bounds_ms[] = {STEP_BOUNDS_MS};
    struct live_step *step = &stepping->step;
    step->ns = time - step->start;
    if (!stepping->torn && step->ns >= 0 && !lacks_rows(process, step->start, time)) {
        size_t bound = 0;
        while (bound < STEP_BOUND_COUNT && (double)step->ns > bounds_ms[bound] * NS_PER_MS)
            bound++;
        if (bound < STEP_BOUND_COUNT)
            stepping->totals.within[bound]++;
        stepping->totals.count++;
        stepping->totals.ns += step->ns;
        slowness_judge(&stepping->slowness, step, limits, found);
        stepping->judged_at = UNKNOWN;
    }
    *step = (struct live_step){time, .first_unusual = INT64_MAX};
    stepping->torn = false;
    stepping->marked_at = stepping->launches;
}

static void see_launch(struct stepping *stepping, uint32_t symbol, bool is_graph, int64_t time)
{
    struct live_step *step = &stepping->step;
    if (stepping->marker.symbol && !is_usual(stepping, symbol)) {
        step->unusual += is_graph ? GRAPH_LAUNCHES : 1;
        stepping->unusual++;
        step->first_unusual = min64(step->first_unusual, step->launches);
    }
    step->launches++;
    if (stepping->launches++ % MARK_LAUNCHES == 0)
        stepping->tables->marks[stepping->launches / MARK_LAUNCHES % MARKS] = time;
}

void stepping_see_calls(struct stepping *stepping, const struct profile *profile, const struct batch *batch,
                        const struct trigger_limits *limits, triggers *found)
{
    const struct recent_launch *recent = tables_of(stepping)->launches;
    const struct api_row *calls = batch->rows;
    struct live_step *step = &stepping->step;
    for (const struct api_row *call = calls; call < calls + batch->count; call++) {
        struct known_name name = known(stepping, profile, call->name);
        if (name.role == CALL_OTHER || call->start == UNKNOWN || call->end < call->start)
            continue;
        int64_t pause_ns = call->start - stepping->last_end;
        stepping->last_end = max64(stepping->last_end, call->end);
        step->pause_ns = max64(step->pause_ns, pause_ns);
        step->inner_pause_ns = step->unusual ? max64(step->inner_pause_ns, pause_ns) : 0;
        if (name.role > CALL_COPY)
            continue;
        struct recent_launch launch = recent[(uint64_t)call->correlation % RECENT_CALLS];
        int32_t ahead = (int32_t)(launch.correlation - (uint32_t)call->correlation);
        uint32_t symbol = launch.symbol && !ahead ? launch.symbol : name.symbol;
        if ((name.role == CALL_GRAPH ? MARKER_GRAPH : symbol) == stepping->marker.symbol &&
            stepping->sightings++ % stepping->marker.times == 0)
            end_step(stepping, batch->process, call->start, limits, found);
        stepping->torn |= launch.symbol && ahead > 0; /* A later launch has taken its place. */
        see_launch(stepping, symbol, name.role == CALL_GRAPH, call->start);
    }
}

static bool is_lost(const struct stepping *stepping)
{
    return !stepping->marker.symbol || stepping->launches - stepping->marked_at >
                                           LOST_STEPS * stepping->slowness.usual_launches + LOST_LAUNCHES;
}

/* As when an autotuner has finished: the marker may still come, but in another loop. */
static bool has_changed(const struct stepping *stepping)
{
    return stepping->learnings < LEARN_MOST_DOUBLINGS &&
           stepping->unusual * CHANGED_PARTS > stepping->launches - stepping->learnt_at;
}

static struct step_marker learn_from(const struct stepping *stepping, const struct profile *profile,
                                     int64_t launches)
{
    int64_t back = min64(max64(launches, LOST_STEPS * stepping->slowness.usual_launches) / MARK_LAUNCHES,
                         MARKS - 1),
            mark = max64((stepping->launches - 1) / MARK_LAUNCHES - back, 0);
    return marker_learn(
        profile, max64(stepping->tables->marks[mark % MARKS], stepping->last_end - LONGEST_LOOK_BACK_NS),
        stepping->last_end, stepping->marker);
}

/* A marker that has served for long is given up only after a longer look. */
static void learn(struct stepping *stepping, const struct profile *profile, int64_t now)
{
    int64_t began = pace_begin();
    bool widely = is_lost(stepping) && stepping->tries++ % 2;
    struct step_marker marker = learn_from(stepping, profile, widely ? EXCERPT_QUICK : FEW_LAUNCHES);
    if (!widely && !is_lost(stepping) && stepping->learnings > TRIED_LEARNINGS &&
        !marker_equals(marker, stepping->marker))
        marker = learn_from(stepping, profile, EXCERPT_QUICK);
    if (!marker_equals(marker, stepping->marker)) {
        stepping->marker = marker;
        stepping->slowness = (struct slowness){0};
        memset(stepping->tables->presence, 0, sizeof stepping->tables->presence);
        stepping->sightings = stepping->learnings = 0;
        stepping->torn = true;
    }
    stepping->learnings += stepping->slowness.steady_ns >= TRIED_NS;
    stepping->learnt_at = stepping->launches;
    stepping->unusual = 0;
    stepping->learn_at = now + (LEARN_LEAST_NS << min64(stepping->learnings, LEARN_MOST_DOUBLINGS));
    stepping->pace.credit_ns = LEARN_CREDIT_NS;
    pace_end(&stepping->pace, began, now, LEARN_LEAST_NS);
}

void stepping_tend(struct stepping *stepping, const struct profile *profile, int64_t now, bool running,
                   triggers *found)
{
    stepping->judged_at = stepping->judged_at == UNKNOWN ? now : stepping->judged_at;
    if (!running || now - stepping->judged_at >= DOUBT_NS + 2 * stepping->slowness.usual_ns)
        slowness_conclude(&stepping->slowness, found);
    if (running && now >= stepping->pace.due && stepping->launches > stepping->learnt_at &&
        (now >= stepping->learn_at || is_lost(stepping) || has_changed(stepping)))
        learn(stepping, profile, now);
}

void stepping_forget_ids(struct stepping *stepping)
{
    vec_free(&stepping->names);
}

void stepping_reset(struct stepping *stepping)
{
    stepping_forget_ids(stepping);
    free(stepping->tables);
    *stepping = (struct stepping){stepping->totals};
}
