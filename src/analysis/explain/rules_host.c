/* Rules about what the host does while the GPU waits. */
#include "analysis/explain/rule.h"

#include "analysis/explain/tracing_cost.h"
#include "table/units.h"

/* A result that the host reads just to look at it. */
#define SCALAR_BYTES 1024
/* Between two nodes of a graph. */
#define GRAPH_SPACING_NS 500
#define GRAPH_LEAST_LAUNCHES 20
/* Launches bound a program only if one in so many finds the GPU idle, or runs for less than this. */
#define BOUND_PARTS 4
#define TINY_KERNEL_NS 10000

static const struct rule synchronisation = {
    "synchronisation",
    "The host waits for the GPU, which then waits for the host",
    "calls that wait for the GPU, with more work to issue after them" LEAST_SAVING,
    "Keep results on the GPU and read them once in many steps, or read them later through pinned memory and "
    "an event.",
    {[FRAMEWORK_PYTORCH] = "Keep results on the GPU and read them once in many steps. .item(), .cpu(), "
                           "printing or testing a tensor, "
                           "nonzero(), boolean masks and copies without non_blocking=True all wait.",
     [FRAMEWORK_JAX] = "Read results once in many steps. block_until_ready(), float(), printing and "
                       "numpy.asarray all wait.",
     [FRAMEWORK_CUPY] = "Keep results on the GPU and read them once in many steps. .get(), float(), printing "
                        "or testing an array, "
                        "and boolean masks all wait."}};

#define HOST_BOUND_TITLE "The GPU waits for host code"
#define HOST_BOUND_THRESHOLD \
    "a gap between CUDA calls of 30 times the usual one or a quarter of a step, bounded to between 100 us " \
    "and 1 ms" LEAST_SAVING

static const struct rule host_bound = {
    "host_bound",
    HOST_BOUND_TITLE,
    HOST_BOUND_THRESHOLD,
    "Look at the code that runs just before this call, such as loading or preparing data. Do it ahead in "
    "other threads or processes, or move it to the GPU. --cpu-profiling shows what it is.",
    {[FRAMEWORK_PYTORCH] = "Look at the code that runs just before this call, such as loading or preparing "
                           "data. Do it ahead in "
                           "other threads or processes (a DataLoader's num_workers), or move it to the GPU. "
                           "--cpu-profiling shows what it is.",
     [FRAMEWORK_JAX] = "Look at the code that runs just before this call. Prepare batches ahead, in other "
                       "threads or processes. If it "
                       "waits for the last result, as block_until_ready() and float() do, wait once in many "
                       "steps, or put many in one "
                       "jax.lax.scan."}};

/* The same, where samples show what the host did. */
static const struct rule sampled_host_bound = {
    "host_bound",
    HOST_BOUND_TITLE,
    HOST_BOUND_THRESHOLD,
    "Make this line faster, run it ahead in other threads or processes, or move its work to the GPU.",
    {[FRAMEWORK_PYTORCH] = "Make this line faster, run it ahead in other threads or processes (a "
                           "DataLoader's num_workers), or move its work to the GPU."}};

/* The same, where most of the gaps lie between requests. */
static const struct rule between_requests = {
    "host_bound", "The GPU is idle between requests", HOST_BOUND_THRESHOLD,
    "If no request had come, nothing is slow, and the GPU has that much room for more. Otherwise prepare the "
    "next request, and send the last answer, in other threads or processes."};

static const struct rule launch_bound = {
    "launch_bound",
    "Kernels are too short for the cost of launching them",
    "20 or more launches outside graphs, a quarter of which run for less time than it takes to issue "
    "them" LEAST_SAVING,
    "Capture the sequence in a CUDA graph, fuse small kernels, or give each more work.",
    {[FRAMEWORK_PYTORCH] = "Capture the step in a CUDA graph, with torch.compile(mode=\"reduce-overhead\") "
                           "or torch.cuda.graph, or give "
                           "each kernel more work with a larger batch. Graphs need fixed shapes: for "
                           "generate(), use a static cache.",
     [FRAMEWORK_JAX] =
         "Put more of the step inside one jax.jit, and loops inside jax.lax.scan, or use a larger batch.",
     [FRAMEWORK_CUPY] = "Join operations with @cupy.fuse(), capture the step with a stream's "
                        "begin_capture(), or use larger arrays."}};

static bool reads_scalar(const struct flow *flow, struct call call)
{
    const struct shape *shape = flow_issued(flow, call);
    return shape && shape_is_transfer(shape) && !shape_is_upload(shape) && shape->bytes <= SCALAR_BYTES;
}

static bool synchronises(const struct flow *flow, uint32_t index)
{
    struct call call = flow_call(flow, index);
    return flow_role(flow, index) == CALL_WAIT || (call.awaited != NO_INDEX && call.awaited == call.work);
}

/* A request's answer has to be waited for, and the next request may not have come yet. */
HOT_PATH static void without_waits(const void *between, const struct flow *flow, uint32_t call,
                                   struct call_cost *cost)
{
    if (!synchronises(flow, call) || ((const bool *)between)[call])
        return;
    cost->waits = false;
    if (flow_role(flow, call) == CALL_WAIT || reads_scalar(flow, flow_call(flow, call)))
        cost->own = 0;
}

struct waits {
    const bool *between; /* See steps_mark_between_requests. */
    struct change none;
    int64_t saving; /* Of that change, whether or not it is worth reporting. */
};

static void judge_waits(struct inquiry *inquiry, struct waits *waits)
{
    const struct flow *flow = inquiry->flow;
    struct blames blames = {0};
    uint32_t end = inquiry->window.end_call;
    while (end > inquiry->window.first_call && flow_call(flow, end - 1).work == NO_INDEX)
        end--; /* The wait for the final result holds nothing up. */
    for (uint32_t i = inquiry->window.first_call; i < end; i++) {
        if (!synchronises(flow, i) || waits->between[i])
            continue;
        struct call call = flow_call(flow, i);
        bool own_cost_stays = flow_role(flow, i) != CALL_WAIT && !reads_scalar(flow, call);
        blames_add(&blames, flow, i, call.start,
                   own_cost_stays ? call.start + flow_blocked_ns(flow, call) : call.end);
    }
    waits->saving = blames.count ? inquiry_host_saving(inquiry, &waits->none) : 0;
    inquiry_report(inquiry, &synchronisation, waits->saving, &blames,
                   "%s call%s waited for %s. Meanwhile the host could have issued the next work.",
                   units_count(blames.count).text, units_plural(blames.count), units_ns(blames.ns).text);
    blames_free(&blames);
}

/* Host time is mostly a symptom if, without the waits, most of it would hide behind the GPU's work. Then only
 * what is left counts. */
static int64_t saving_of_host(struct inquiry *inquiry, struct change change, const struct waits *waits)
{
    int64_t alone = inquiry_host_saving(inquiry, &change);
    if (!inquiry_matters(inquiry, alone) || !inquiry_matters(inquiry, waits->saving))
        return alone;
    change.also = &waits->none;
    int64_t left = inquiry_host_saving(inquiry, &change) - waits->saving;
    return 2 * left < alone ? left : alone;
}

static void without_gaps(const void *chosen, const struct flow *flow, uint32_t call, struct call_cost *cost)
{
    (void)flow;
    if (((const bool *)chosen)[call])
        cost->gap = 0;
}

/* The long gaps, but for those that make a step one of a few slow ones, or in which code is compiled. */
static bool *choose_gaps(const struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    const struct steps *steps = &inquiry->use->steps;
    bool *chosen = must_calloc(flow->calls.count + 1, sizeof *chosen);
    for (uint32_t i = inquiry->window.first_call + 1; i < inquiry->window.end_call; i++)
        if (idle_gap_cause(flow, flow_call(flow, i)) == IDLE_HOST)
            chosen[i] = true;
    for (size_t step = 0; step < steps_count(steps); step++) {
        bool compiles = inquiry->compiling.count && inquiry->compiling.at[step];
        bool stalls = steps_slow_are_rare(steps) && steps_is_slow(steps, step);
        for (uint32_t i = steps_at(steps, step).call + 1;
             (compiles || stalls) && i <= steps_at(steps, step + 1).call; i++)
            chosen[i] &= !compiles && i < flow->calls.count &&
                         flow_gap_ns(flow, flow_call(flow, i)) < steps->median_ns;
    }
    return chosen;
}

/* The call before a stretch of host time, as "NAME at FILE:LINE"; to be freed. */
static char *call_before(const struct flow *flow, const struct blame *blame)
{
    const struct site *site = flow_site(flow, flow_call(flow, flow_call(flow, blame->call).after));
    char *place = stacks_location(flow->profile, site->has_own_line ? site->frame : 0);
    char *text = must_asprintf("%s%s%s", profile_string(flow->profile, site->name), place ? " at " : "",
                               place ? place : "");
    free(place);
    return text;
}

static void judge_gaps(struct inquiry *inquiry, const struct waits *waits)
{
    const struct flow *flow = inquiry->flow;
    bool *chosen = choose_gaps(inquiry);
    struct blames blames = {0};
    int64_t between_ns = 0;
    for (uint32_t i = inquiry->window.first_call; i < inquiry->window.end_call; i++) {
        if (!chosen[i])
            continue;
        blames_add_gap(&blames, flow, i);
        between_ns += waits->between[i] ? flow_gap_ns(flow, flow_call(flow, i)) : 0;
    }
    const struct blame *worst = blames_worst(&blames);
    if (worst) {
        char *before = call_before(flow, worst);
        const struct rule *rule = worst->sampled ? &sampled_host_bound : &host_bound;
        inquiry_report(inquiry, 2 * between_ns > blames.ns ? &between_requests : rule,
                       saving_of_host(inquiry, (struct change){without_gaps, .context = chosen}, waits),
                       &blames,
                       "the host made no CUDA call for %s, in %s gap%s of more than %s. The longest %s "
                       "took %s, and began after %s.",
                       units_ns(blames.ns).text, units_count(blames.count).text, units_plural(blames.count),
                       units_ns(flow->long_gap_ns).text, worst->sampled ? "at this line" : "before this call",
                       units_ns(worst->end - worst->start).text, before);
        free(before);
    }
    blames_free(&blames);
    free(chosen);
}

/* Work that is issued without waiting, or a call that does no work. */
static bool fits_in_graph(const struct flow *flow, uint32_t index)
{
    struct call call = flow_call(flow, index);
    enum call_role role = flow_site(flow, call)->role;
    if (call.end - call.start > LONG_CALL_NS && call.awaited == NO_INDEX)
        return false; /* It did more than launch. */
    return role == CALL_LAUNCH || role == CALL_OTHER ||
           (role == CALL_COPY && call.work != NO_INDEX && !shape_is_transfer(flow_issued(flow, call)));
}

/* A graph's own launch costs what the first of its calls did. */
static void graph_call(const void *context, const struct flow *flow, uint32_t index, struct call_cost *cost)
{
    const bool *fits = context;
    uint32_t before = flow_call(flow, index).after;
    if (before != NO_INDEX && fits[before] && fits[index] && cost->gap <= flow->long_gap_ns)
        cost->gap = cost->own = 0;
}

static void graph_work(const void *context, const struct flow *flow, uint32_t index, struct work_cost *cost)
{
    const bool *fits = context;
    uint32_t call = flow_work(flow, index).call;
    if (call != NO_INDEX && fits[call] && cost->spacing <= 2 * QUEUE_SPACING_NS)
        cost->spacing = min64(cost->spacing, GRAPH_SPACING_NS);
}

static void judge_launches(struct inquiry *inquiry, const struct waits *waits)
{
    const struct flow *flow = inquiry->flow;
    struct blames blames = {0};
    int64_t gpu_ns = 0, launches = 0;
    bool *fits = must_calloc(flow->calls.count, sizeof *fits);
    for (uint32_t i = 0; i < flow->calls.count; i++)
        fits[i] = fits_in_graph(flow, i);
    for (uint32_t i = inquiry->window.first_call; i < inquiry->window.end_call; i++) {
        struct call call = flow_call(flow, i);
        if (call.work == NO_INDEX || !fits[i])
            continue;
        struct work work = flow_work(flow, call.work);
        int64_t gap = flow_gap_ns(flow, call), start = call.start - (gap <= flow->long_gap_ns ? gap : 0);
        int64_t end = call.end - flow_blocked_ns(flow, call) - tracing_cost_ns(flow, call);
        launches++;
        if (work.issued_late ? work.end - work.start < end - start
                             : work.end - work.start < TINY_KERNEL_NS && call.awaited != NO_INDEX) {
            blames_add(&blames, flow, i, start, max64(start, end));
            gpu_ns += work.end - work.start;
        }
    }
    if (blames.count >= GRAPH_LEAST_LAUNCHES && blames.count * BOUND_PARTS >= launches)
        inquiry_report(
            inquiry, &launch_bound,
            saving_of_host(inquiry, (struct change){graph_call, graph_work, fits}, waits), &blames,
            "%s of %s launches could not keep the GPU busy: each took %s on the host, and ran for %s.",
            units_count(blames.count).text, units_count(launches).text,
            units_ns(blames.ns / blames.count).text, units_ns(gpu_ns / blames.count).text);
    free(fits);
    blames_free(&blames);
}

HOT_PATH void rules_of_host(struct inquiry *inquiry)
{
    bool *between = steps_mark_between_requests(&inquiry->use->steps);
    struct waits waits = {between, {without_waits, .context = between}};
    judge_waits(inquiry, &waits);
    if (inquiry->flow->longest_gap_ns > inquiry->flow->long_gap_ns)
        judge_gaps(inquiry, &waits);
    judge_launches(inquiry, &waits);
    free(between);
}
