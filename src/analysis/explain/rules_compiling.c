/* Rules about code that is compiled, tuned or planned while the GPU waits. */
#include "analysis/explain/rule.h"

#include "base/histogram.h"
#include "table/units.h"

/* Each step is looked at by itself only in a loop of no more than so many. */
#define MOST_STEPS 100000
#define LEAST_STEPS 3
/* Steps with new shapes plan for them if the GPU is idle this much longer in them, for each launch. */
#define PLANNING_FACTOR 1.5

static const struct rule loading = {"loading", "Code is compiled or loaded while the GPU waits",
                                    "loading of modules and kernels, and building of graphs" LEAST_SAVING,
                                    "Compile and instantiate once, before the work that is timed, and keep "
                                    "the compiler's cache between runs. "
                                    "Build for this GPU's architecture, so that no PTX is compiled."};

static const struct rule recompilation = {
    "recompilation",
    "Steps stop to compile or plan again",
    "steps after warm-up that compile, tune or load code, or are slower when their shapes are "
    "new" LEAST_SAVING,
    "Keep modules, plans and graphs, and use them again. If sizes vary, round them up to a few.",
    {[FRAMEWORK_PYTORCH] = "Pad inputs to a few fixed shapes. With torch.compile, pass dynamic=True; "
                           "TORCH_LOGS=recompiles tells what "
                           "changed. cuDNN plans for each new shape too: leave "
                           "torch.backends.cudnn.benchmark off, and for attention "
                           "try torch.backends.cuda.enable_cudnn_sdp(False).",
     [FRAMEWORK_JAX] =
         "Pad inputs to a few fixed shapes, and pass numbers that change as arrays, not as static "
         "arguments. JAX_EXPLAIN_CACHE_MISSES=1 tells what changed.",
     [FRAMEWORK_CUPY] =
         "Make kernels and FFT plans once, outside the loop, and pad arrays to a few fixed shapes."}};

/* The time that compiling took ends with a call that loads the result, or with a kernel's first launch. */
static void blame_loads(struct blames *blames, const struct flow *flow, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        struct call call = flow_call(flow, i);
        if (flow_role(flow, i) == CALL_LOAD ||
            (flow_role(flow, i) == CALL_LAUNCH && call.awaited == NO_INDEX &&
             call.end - call.start > LOADING_LAUNCH_NS))
            blames_add(blames, flow, i,
                       call.start - (flow_role(flow, i) == CALL_LOAD ? flow_gap_ns(flow, call) : 0),
                       call.end);
    }
}

static void judge_loading(struct inquiry *inquiry)
{
    int64_t idle_ns = time_use_idle(inquiry->use, 0, IN_WINDOW)->ns[IDLE_LOADING];
    struct blames blames = {0};
    if (!inquiry_matters(inquiry, idle_ns))
        return;
    blame_loads(&blames, inquiry->flow, inquiry->window.first_call, inquiry->window.end_call);
    inquiry_report(inquiry, steps_count(&inquiry->use->steps) ? &recompilation : &loading, idle_ns, &blames,
                   "the GPU was idle for %s while code was compiled or loaded.", units_ns(idle_ns).text);
    blames_free(&blames);
}

struct novelty {
    const struct flow *flow;
    struct idmap matrix; /* The names of such kernels. */
    struct keymap shapes;
    VEC(int64_t) first_times;
};

static bool take_shapes(void *context, const struct batch *batch)
{
    struct novelty *novelty = context;
    const struct kernel_row *rows = batch->rows;
    for (const struct kernel_row *row = rows; row < rows + batch->count; row++) {
        if (row->start == UNKNOWN || idmap_get(&novelty->matrix, row->name) == UNKNOWN)
            continue;
        size_t number =
            keymap_number(&novelty->shapes, (int64_t[]){row->name, row->grid_x, row->grid_y, row->grid_z}, 4);
        if (number == novelty->first_times.count)
            vec_push(&novelty->first_times, row->start);
        novelty->first_times.at[number] = min64(novelty->first_times.at[number], row->start);
    }
    return true;
}

/* Marks the steps in which a product, a convolution or attention first ran with some grid. */
static void find_new_shapes(const struct steps *steps, bool *is_new)
{
    const struct flow *flow = steps->flow;
    struct novelty novelty = {flow};
    vec_each (shape, &flow->shapes)
        if (kinds_is_matrix(flow_class(flow, shape).kind))
            idmap_put(&novelty.matrix, shape->name, 1);
    struct scan scan = {
        .kinds = KIND_BIT(ROW_KERNEL), .quiet = true, .visit = take_shapes, .context = &novelty};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(kernel, start) | COLUMN_BIT(kernel, name) |
                               COLUMN_BIT(kernel, grid_x) | COLUMN_BIT(kernel, grid_y) |
                               COLUMN_BIT(kernel, grid_z);
    if (novelty.matrix.count)
        excerpt_scan(&flow->excerpt, flow->profile, flow->process, &scan, scan_process);
    vec_each (time, &novelty.first_times)
        is_new[steps_find_at(steps, *time)] = true;
    idmap_free(&novelty.matrix);
    keymap_free(&novelty.shapes);
    vec_free(&novelty.first_times);
}

static int64_t work_in(const struct steps *steps, size_t step)
{
    return max64(1, steps_at(steps, step + 1).work - steps_at(steps, step).work);
}

static int64_t idle_in(const struct idle_split *split)
{
    return idle_span_ns(split) - split->ns[NOT_IDLE];
}

/* The usual idle time for each launch in steps without new shapes; UNKNOWN unless new ones have much more. */
static int64_t usual_idle_ns(const struct steps *steps, const struct idle_split *splits, const bool *is_new)
{
    struct histogram idle[2] = {0};
    for (size_t step = steps->warm_up; step < steps_count(steps); step++)
        if (!steps_flags(steps, step))
            histogram_add(&idle[is_new[step]], idle_in(&splits[step]) / work_in(steps, step));
    int64_t usual = histogram_quantile(&idle[false], 0.5), novel = histogram_quantile(&idle[true], 0.5);
    bool plans = idle[false].count >= LEAST_STEPS && idle[true].count >= LEAST_STEPS &&
                 (double)novel > PLANNING_FACTOR * (double)usual;
    histogram_free(&idle[false]);
    histogram_free(&idle[true]);
    return plans ? usual : UNKNOWN;
}

struct losses {
    struct blames blames;
    int64_t least_ns; /* That a step must lose to be counted. */
    int64_t ns, steps, worst_ns;
    size_t worst;
};

static void add_loss(struct losses *losses, struct inquiry *inquiry, size_t step, int64_t ns)
{
    const struct steps *steps = &inquiry->use->steps;
    const struct flow *flow = inquiry->flow;
    if (ns < losses->least_ns)
        return;
    inquiry->compiling.at[step] = true;
    losses->ns += ns;
    losses->steps++;
    losses->worst = ns > losses->worst_ns ? step : losses->worst;
    losses->worst_ns = max64(losses->worst_ns, ns);
    int64_t before = losses->blames.count;
    blame_loads(&losses->blames, flow, steps_at(steps, step).call, steps_at(steps, step + 1).call);
    if (losses->blames.count == before)
        blames_add_step(&losses->blames, steps, step);
}

static struct losses find_losses(struct inquiry *inquiry)
{
    const struct steps *steps = &inquiry->use->steps;
    const struct flow *flow = inquiry->flow;
    size_t count = steps_count(steps);
    struct idle_split *splits = must_calloc(count, sizeof *splits);
    bool *is_new = must_calloc(count + 1, sizeof *is_new);
    for (size_t step = 0; step < count; step++)
        splits[step] = (struct idle_split){steps_at(steps, step).start, steps_own_end(steps, step)};
    idle_measure(flow, flow_shape(flow, flow_work(flow, steps->window.first_work))->device, splits, count);
    find_new_shapes(steps, is_new);
    int64_t usual = usual_idle_ns(steps, splits, is_new);
    int64_t mean_ns = window_span_ns(&steps->window) / (int64_t)steps_steady(steps);
    struct losses losses = {.least_ns = max64(1, mean_ns / 10)};
    inquiry->compiling.count = count;
    vec_reserve(&inquiry->compiling, count);
    for (size_t step = steps->warm_up; step < count; step++) {
        int64_t loading_ns = splits[step].ns[IDLE_LOADING],
                excess = steps_duration(steps, step) - steps->median_ns;
        if (steps_flags(steps, step) & STEP_LOADS && steps_is_slow(steps, step) && loading_ns * 4 > excess)
            add_loss(&losses, inquiry, step, max64(excess, loading_ns));
        else if (is_new[step] && usual != UNKNOWN && !(steps_flags(steps, step) & (STEP_MIXED | STEP_TORN)))
            add_loss(&losses, inquiry, step,
                     max64(loading_ns, idle_in(&splits[step]) - usual * work_in(steps, step)));
        else
            add_loss(&losses, inquiry, step, loading_ns);
    }
    free(splits);
    free(is_new);
    return losses;
}

/* A compiler's own work would be taken for the program's, so the other rules get the longest stretch without
 * it. */
static void narrow_window(struct inquiry *inquiry, int64_t compiling_steps)
{
    const struct steps *steps = &inquiry->use->steps;
    size_t first = 0, end = 0;
    for (size_t from = steps->warm_up, step = from; step < steps_count(steps); step++) {
        from = inquiry->compiling.at[step] ? step + 1 : from;
        if (step + 1 - from > end - first) {
            first = from;
            end = step + 1;
        }
    }
    inquiry->holds_trials = end - first < LEAST_STEPS || 2 * compiling_steps > (int64_t)steps_steady(steps);
    if (inquiry->holds_trials)
        return;
    struct step from = steps_at(steps, first), to = steps_at(steps, end);
    inquiry->window = (struct window){from.call,
                                      to.call,
                                      from.work,
                                      to.work,
                                      from.start,
                                      to.start,
                                      gaps_ns(&inquiry->flow->unrecorded, from.start, to.start)};
    inquiry->first_step = first;
    inquiry->end_step = end;
    inquiry->scale = (double)((int64_t)steps_steady(steps) - compiling_steps) / (double)(end - first);
}

static bool is_uneven(const struct steps *steps)
{
    for (size_t step = steps->warm_up; step < steps_count(steps); step++)
        if (steps_flags(steps, step) & STEP_LOADS ||
            steps_duration(steps, step) > steps->median_ns + steps->median_ns / 4)
            return true;
    return false;
}

void rules_of_compiling(struct inquiry *inquiry)
{
    const struct steps *steps = &inquiry->use->steps;
    if (!steps_count(steps) || steps_count(steps) > MOST_STEPS) {
        judge_loading(inquiry);
        return;
    }
    struct losses losses = is_uneven(steps) ? find_losses(inquiry) : (struct losses){0};
    if (inquiry_matters(inquiry, losses.ns)) {
        char *worst = excerpt_is_whole(&inquiry->flow->excerpt)
                          ? must_asprintf("step %s", units_count((int64_t)losses.worst + 1).text)
                          : must_strdup("one");
        struct finding *finding = inquiry_add(
            inquiry, &recompilation, &losses.blames,
            losses.steps == 1
                ? must_asprintf("It happened once, in %s, and took %s. A usual step takes %s.", worst,
                                units_ns(losses.ns).text, units_ns(steps->median_ns).text)
                : must_asprintf("It happened in %s of %s steps, and took %s in all; most in %s, with %s.",
                                units_count(losses.steps).text,
                                units_count((int64_t)steps_steady(steps)).text, units_ns(losses.ns).text,
                                worst, units_ns(losses.worst_ns).text));
        inquiry_credit(inquiry, finding, losses.ns);
        finding->steps = 2 * losses.steps > (int64_t)steps_steady(steps) ? finding->steps : UNKNOWN;
        finding->start = steps_at(steps, losses.worst).start;
        finding->end = steps_at(steps, losses.worst + 1).start;
        narrow_window(inquiry, losses.steps);
        free(worst);
    } else {
        vec_free(&inquiry->compiling);
    }
    blames_free(&losses.blames);
}
