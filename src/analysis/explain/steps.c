#include "analysis/explain/steps.h"

#include "analysis/explain/loops/cut.h"
#include "analysis/explain/loops/nest.h"
#include "base/histogram.h"

/* A step is slow when it exceeds the median by all of these. */
#define SLOW_MEDIAN_PARTS 2 /* Half the median, */
#define SLOW_DEVIATIONS 6   /* this many median deviations, */
#define SLOW_LEAST_NS (200 * NS_PER_US)
/* Warm-up ends where this many steps in a row are not slow. After so many, only loading code prolongs it. */
#define SETTLED_STEPS 3
#define EARLY_STEPS 5
#define EARLY_PARTS 10 /* Of the work of a recording that is read in parts. */
#define STALL_PARTS 20 /* Of the time that is read of it. */
/* What follows the loop is a phase of its own if it holds one part in this many of the work. */
#define SEQUEL_PARTS 5

static void add_bound(struct step_list *list, struct step step, unsigned flags)
{
    packed_set(&list->starts, list->bounds, step.start);
    packed_set(&list->calls, list->bounds, step.call);
    packed_set(&list->works, list->bounds, step.work);
    packed_set(&list->flags, list->bounds++, flags);
}

static void free_list(struct step_list *list)
{
    packed_free(&list->starts);
    packed_free(&list->calls);
    packed_free(&list->works);
    packed_free(&list->flags);
    list->bounds = 0;
}

/* Code that is compiled between two steps is for the later one, which so begins when the earlier has ended.
 */
static struct step with_compiling(const struct sequence *sequence, size_t from, struct step step)
{
    const struct flow *flow = sequence->flow;
    uint32_t first = sequence_call(sequence, from - 1) + 1;
    bool loads = false;
    for (uint32_t call = first; call < step.call; call++)
        loads |= flow_role(flow, call) == CALL_LOAD;
    while (loads && step.work > 1 && flow_work(flow, step.work - 1).call >= first)
        step.work--;
    return loads ? (struct step){min64(step.start, flow_work(flow, step.work - 1).end), first, step.work}
                 : step;
}

/* Adds the step in [from, to) of the sequence, unless its work began before that of the step before. */
static void add_step(struct step_list *list, const struct sequence *sequence, size_t from, size_t to,
                     unsigned flags)
{
    size_t at = from;
    while (at < to && sequence_work(sequence, at) == NO_INDEX)
        at++;
    if (at == to)
        return;
    uint32_t work = sequence_work(sequence, at);
    struct step step = {flow_work(sequence->flow, work).start,
                        sequence->has_calls ? sequence_call(sequence, at) : 0, work};
    if (list->bounds && work && sequence->has_calls && flags & STEP_LOADS)
        step = with_compiling(sequence, from, step);
    if (!list->bounds || (step.work > step_list_at(list, list->bounds - 1).work &&
                          step.start >= step_list_at(list, list->bounds - 1).start))
        add_bound(list, step, flags);
}

/* The last step ends with the last work of its calls, whatever comes next. */
static struct step closing_of(const struct sequence *sequence, struct step last, size_t end)
{
    const struct flow *flow = sequence->flow;
    uint32_t call = sequence_call(sequence, end - 1), own = sequence_work(sequence, end - 1);
    struct step closing = {last.start, call + 1, last.work};
    for (uint32_t i = last.work; i < flow->works.count; i++) {
        struct work work = flow_work(flow, i);
        if (sequence->has_calls ? work.call <= call : i <= own) {
            closing.start = max64(closing.start, work.end);
            closing.work = i + 1;
        }
    }
    return closing;
}

static void mark_torn(struct step_list *list, const struct excerpt *excerpt)
{
    for (size_t step = 0; !excerpt_is_whole(excerpt) && step + 1 < list->bounds; step++)
        for (size_t part = 1; part < excerpt->count; part++)
            if (step_list_at(list, step).start < excerpt->parts[part].start &&
                step_list_at(list, step + 1).start >= excerpt->parts[part - 1].end)
                packed_set(&list->flags, step, STEP_TORN);
}

static void list_steps(struct steps *steps, const struct sequence *sequence, const struct pattern *main,
                       const struct pattern *inner)
{
    cuts outer = cut_main(sequence, main), starts = {0};
    for (size_t i = 0; i + 1 < outer.count; i++) {
        size_t from = outer.at[i], to = outer.at[i + 1], before = steps->main.bounds;
        unsigned flags = (sequence_loads(sequence, from, to) ? STEP_LOADS : 0) |
                         (cut_is_mixed(sequence, main, from, to) ? STEP_MIXED : 0);
        add_step(&steps->main, sequence, from, to, flags);
        if (!inner || steps->main.bounds == before)
            continue;
        starts.count = 0;
        cut_inner(&starts, sequence, inner, from, to);
        add_bound(&steps->inner, steps_at(steps, before), 0);
        for (size_t j = 1; j < starts.count; j++)
            add_step(&steps->inner, sequence, starts.at[j], to, 0);
    }
    if (steps->main.bounds > RHYTHM_LEAST_ROUNDS) {
        struct step closing =
            closing_of(sequence, steps_at(steps, steps->main.bounds - 1), outer.at[outer.count - 1]);
        add_bound(&steps->main, closing, 0);
        if (inner)
            add_bound(&steps->inner, closing, 0);
        mark_torn(&steps->main, &sequence->flow->excerpt);
    } else {
        free_list(&steps->main);
        free_list(&steps->inner);
    }
    vec_free(&outer);
    vec_free(&starts);
}

static bool are_requests(const struct steps *steps, int64_t range)
{
    const struct profile *profile = steps->flow->profile;
    const char *name = profile_string(profile, profile->frames.at[range].name);
    return strcasestr(name, "request") || (!range && steps->has_prefill);
}

/* A program that numbers its steps, and was recorded for only one or two, has no steps inside those. */
static bool lies_in_a_step(const struct sample *sample, const struct rhythm *loop)
{
    const struct profile *profile = sample->sequence->flow->profile;
    for (size_t at = 0; !(loop->traits & SYMBOL_STEP_RANGE) && at <= loop->first; at++) {
        const struct symbol *symbol = &sample->sequence->symbols.at[sample->singles[at]];
        const char *name = profile_string(profile, profile->frames.at[symbol->range].name);
        size_t length = symbol->traits & SYMBOL_STEP_RANGE ? strlen(name) : 0;
        if (length && strcasestr(name, "step") && strchr("0123456789", name[length - 1]))
            return true;
    }
    return false;
}

static void find_loops(struct steps *steps)
{
    struct sequence sequence;
    struct sample sample;
    sequence_spell(&sequence, steps->flow);
    sample_take(&sample, &sequence);
    rhythms all = rhythms_find(&sample);
    struct nest nest = nest_find(&sample, &all);
    if (nest.main && !lies_in_a_step(&sample, nest.main)) {
        struct pattern main = pattern_learn(&sample, nest.main),
                       inner = nest.inner ? pattern_learn(&sample, nest.inner) : (struct pattern){0};
        list_steps(steps, &sequence, &main, nest.inner ? &inner : NULL);
        steps->has_prefill = nest.has_prefill;
        steps->epoch_steps = nest.epoch_steps;
        steps->are_requests = are_requests(steps, main.range);
        free(main.presence);
        free(inner.presence);
    }
    vec_free(&all);
    sample_free(&sample);
    sequence_free(&sequence);
}

static int64_t median_distance(const struct steps *steps, int64_t from)
{
    struct histogram distances = {0};
    for (size_t i = steps->warm_up; i < steps_count(steps); i++)
        histogram_add(&distances, llabs(steps_duration(steps, i) - from));
    int64_t median = histogram_quantile(&distances, 0.5);
    histogram_free(&distances);
    return median;
}

static void find_usual(struct steps *steps)
{
    steps->median_ns = median_distance(steps, 0);
    int64_t noise = SLOW_DEVIATIONS * median_distance(steps, steps->median_ns);
    steps->slow_ns =
        steps->median_ns + max64(max64(steps->median_ns / SLOW_MEDIAN_PARTS, noise), SLOW_LEAST_NS);
}

/* A program that has warmed up may wait for its input, for longer than all its later steps take. */
static size_t after_early_pause(const struct steps *steps, size_t warm_up)
{
    int64_t end = steps_at(steps, steps_count(steps)).start;
    for (size_t i = warm_up; i < steps_count(steps) / 4; i++)
        if (!steps_flags(steps, i) && steps_duration(steps, i) > end - steps_at(steps, i + 1).start)
            warm_up = i + 1;
    return warm_up;
}

/* A torn step holds pieces of two, and the first part may end within warm-up. */
static bool stalls(const struct steps *steps, size_t step, int64_t span_ns)
{
    int64_t usual_ns = steps->slow_ns + (steps_flags(steps, step) & STEP_TORN ? steps->median_ns : 0);
    return flow_recorded_ns(steps->flow, steps_at(steps, step).start, steps_own_end(steps, step)) - usual_ns >
           span_ns / STALL_PARTS;
}

static bool is_early(const struct steps *steps, size_t step)
{
    const struct excerpt *excerpt = &steps->flow->excerpt;
    return steps_at(steps, step).start < excerpt->parts[0].end &&
           (int64_t)steps_at(steps, step).work * EARLY_PARTS < excerpt->all_work;
}

/* Loading or a stall that comes only at the start of an excerpt would be taken to stand for a third of the
 * run. */
static size_t after_early_trouble(const struct steps *steps, size_t warm_up)
{
    size_t count = steps_count(steps), loaded = count, stalled = count;
    if (excerpt_is_whole(&steps->flow->excerpt))
        return warm_up;
    while (loaded > warm_up && (steps_flags(steps, loaded - 1) & (STEP_LOADS | STEP_TORN)) != STEP_LOADS)
        loaded--;
    if (loaded < count && is_early(steps, loaded))
        warm_up = loaded;
    int64_t span_ns =
        flow_recorded_ns(steps->flow, steps_at(steps, warm_up).start, steps_at(steps, count).start);
    while (stalled > warm_up && !stalls(steps, stalled - 1, span_ns))
        stalled--;
    return stalled > warm_up && stalled <= count / 2 && is_early(steps, stalled - 1) ? stalled : warm_up;
}

static void set_apart(struct steps *steps)
{
    find_usual(steps);
    /* A loop that never settles for long has only its first slow steps for warm-up. */
    size_t limit = steps_count(steps) / 2, leading = 0, settled = 0;
    while (leading < limit && steps_is_slow(steps, leading))
        leading++;
    for (size_t i = 0; i < settled + SETTLED_STEPS && i < steps_count(steps); i++)
        if (steps_is_slow(steps, i) && (i < EARLY_STEPS || i < leading || steps_flags(steps, i) & STEP_LOADS))
            settled = i + 1;
    steps->warm_up =
        after_early_trouble(steps, after_early_pause(steps, settled <= limit ? settled : leading));
    find_usual(steps);
    for (size_t i = steps->warm_up; i < steps_count(steps); i++)
        steps->slow += steps_is_slow(steps, i);
}

static double busy_ns(const struct flow *flow, size_t first, size_t end)
{
    double total = 0;
    for (size_t i = first; i < end; i++)
        total += (double)(flow_work(flow, i).end - flow_work(flow, i).start);
    return total;
}

/* Then the work that an excerpt leaves out is taken to be the loop's. */
static bool runs_into_last_gap(const struct steps *steps)
{
    const struct excerpt *excerpt = &steps->flow->excerpt;
    return !excerpt_is_whole(excerpt) && steps_at(steps, steps_count(steps)).start + steps->slow_ns >
                                             excerpt->parts[excerpt->count - 2].end;
}

static void narrow_window(struct steps *steps, const struct flow *flow)
{
    struct step first = steps_at(steps, steps->warm_up), end = steps_at(steps, steps_count(steps));
    struct window *window = &steps->window;
    window->first_call = first.call;
    window->first_work = first.work;
    window->from = first.start;
    int64_t all_work = runs_into_last_gap(steps) ? flow->excerpt.all_work : flow->works.count;
    if ((int64_t)(flow->works.count - end.work) * SEQUEL_PARTS < all_work - first.work ||
        busy_ns(flow, end.work, flow->works.count) * SEQUEL_PARTS <
            busy_ns(flow, first.work, flow->works.count)) {
        window->end_call = end.call;
        window->end_work = end.work;
        window->to = end.start;
    }
}

void steps_find(struct steps *steps, const struct flow *flow)
{
    *steps = (struct steps){flow};
    if (!flow->works.count)
        return;
    struct work first = flow_work(flow, 0);
    steps->window = (struct window){
        first.call == NO_INDEX ? 0 : first.call, flow->calls.count, 0, flow->works.count, first.start,
        flow_work(flow, flow->last).end};
    find_loops(steps);
    if (steps_count(steps)) {
        set_apart(steps);
        narrow_window(steps, flow);
    }
}

void steps_free(struct steps *steps)
{
    free_list(&steps->main);
    free_list(&steps->inner);
}

size_t steps_find_at(const struct steps *steps, int64_t time)
{
    size_t low = 0, high = steps->main.bounds;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (steps_at(steps, middle).start <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? low - 1 : steps_count(steps);
}

bool *steps_mark_between_requests(const struct steps *steps)
{
    const struct flow *flow = steps->flow;
    bool *between = must_calloc(flow->calls.count + 1, sizeof *between);
    for (size_t step = 1; steps->are_requests && step <= steps_count(steps); step++) {
        uint32_t first = steps_at(steps, step - 1).call;
        for (uint32_t i = min64(steps_at(steps, step).call, flow->calls.count); i > first; i--) {
            between[i] = true;
            if (flow_role(flow, i - 1) == CALL_LAUNCH || flow_role(flow, i - 1) == CALL_GRAPH)
                break;
        }
    }
    return between;
}

double steps_scale(const struct steps *steps)
{
    const struct flow *flow = steps->flow;
    double seen = steps_at(steps, steps_count(steps)).work - steps_at(steps, steps->warm_up).work;
    return excerpt_is_whole(&flow->excerpt) ? 1
                                            : 1 + (double)(flow->excerpt.all_work - flow->works.count) / seen;
}

static struct step_view view_of(const struct steps *steps, const struct step_list *list, size_t step)
{
    struct step own = step_list_at(list, step), next = step_list_at(list, step + 1);
    return (struct step_view){own.start, next.start, flow_recorded_ns(steps->flow, own.start, next.start),
                              .work = next.work - own.work};
}

void steps_each(const struct steps *steps, void (*visit)(void *context, const struct step_view *step),
                void *context)
{
    bool numbered = true;
    for (size_t step = 0, inner = 0; step < steps_count(steps); step++) {
        bool torn = steps_flags(steps, step) & STEP_TORN;
        struct step_view view = view_of(steps, &steps->main, step);
        view.number = (numbered &= !torn) ? (int64_t)step + 1 : UNKNOWN;
        view.kind = steps->are_requests ? "request" : "step";
        view.mixed = steps_flags(steps, step) & STEP_MIXED;
        view.state = step < steps->warm_up        ? STEP_WARM_UP
                     : steps_is_slow(steps, step) ? STEP_SLOW
                                                  : STEP_STEADY;
        if (!torn)
            visit(context, &view);
        for (int64_t count = 1;
             inner + 1 < steps->inner.bounds && step_list_at(&steps->inner, inner).start < view.end;
             inner++, count++) {
            struct step_view part = view_of(steps, &steps->inner, inner);
            part.number = steps->has_prefill && count > 1 ? count - 1 : count;
            part.depth = 1;
            part.kind = !steps->has_prefill ? "inner step" : count == 1 ? "prefill" : "token";
            part.state = step < steps->warm_up ? STEP_WARM_UP : STEP_STEADY;
            if (!torn && part.ns > 0)
                visit(context, &part);
        }
    }
}
