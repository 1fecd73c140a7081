/* Ranks are measured and compared one at a time, so memory does not grow with their kernels. */
#include "analysis/diff/changes.h"

#include "base/parallel.h"
#include "profile/filter.h"

#include <math.h>

/* What differs between runs and cannot be seen within one, such as clocks and the placing of memory. */
#define KERNEL_FLOOR_SHARE 0.02
#define COPY_FLOOR_SHARE 0.10
#define FLOOR_NS 100
/* Fewer calls than this show nothing of their scatter, so some is assumed for each. */
#define FEW_CALLS 5
#define ASSUMED_SHARE 0.01
#define ASSUMED_NS 500
#define ERRORS_TO_TELL 3
#define SAMPLING_ERRORS_TO_TELL 1.5 /* Each is two standard errors. */
#define SAME_CALLS_SHARE 0.01       /* Counts that are fitted to one length are not exact. */
#define STALL_SHARE 0.02 /* Rare stalls of up to this much of all kernel time are taken for noise. */

struct members {
    int64_t rank;
    process_list sides[2];
};

typedef VEC(struct members) member_lists;

static void add_cost(struct cost *into, const struct cost *from, struct share compared)
{
    if (!from)
        return;
    struct amount known = into->amount;
    compared = (struct share){into->compared.calls + compared.calls, into->compared.ns + compared.ns};
    *into = *from;
    into->compared = compared;
    into->amount.calls += known.calls;
    into->amount.timed_calls += known.timed_calls;
    into->amount.total_ns += known.total_ns;
    into->amount.warm_up_ns += known.warm_up_ns;
}

void changes_add_shift(struct shift *into, const struct shift *from)
{
    into->before_ns += from->before_ns;
    into->after_ns += from->after_ns;
    scatter_add(&into->scatter, &from->scatter);
    into->assumed_variance += from->assumed_variance;
    into->sampling_squares += from->sampling_squares;
}

double changes_call_ns(const struct cost *cost)
{
    return cost->compared.calls > 0 ? cost->compared.ns / cost->compared.calls : NAN;
}

static double assumed_variance(const struct cost *cost, struct share share)
{
    return cost && share.calls > 0 && cost->amount.timed_calls < FEW_CALLS
               ? share.calls * pow(ASSUMED_SHARE * share.ns / share.calls + ASSUMED_NS, 2)
               : 0;
}

static double sampling_squares(const struct cost *cost, struct share share)
{
    return cost ? pow(cost->sampling_share * share.ns, 2) : 0;
}

static void add_pair(struct changes *changes, struct pool *names, struct part *part, const struct pair *pair)
{
    const struct cost *cost = pairs_cost(pair);
    struct share old = lengths_share(&part->lengths, 0, pair->before),
                 fresh = lengths_share(&part->lengths, 1, pair->after);
    bool only_steps = part->lengths.fitting == FIT_STEPS;
    if (only_steps && old.calls + fresh.calls == 0)
        return;
    size_t number = pool_add(names, cost->name, strlen(cost->name));
    struct change *change =
        number < changes->items.count ? &changes->items.at[number] : vec_add(&changes->items);
    struct shift shift = {old.ns, fresh.ns, pair->scatter,
                          fmax(assumed_variance(pair->before, old), assumed_variance(pair->after, fresh)),
                          sampling_squares(pair->before, old) + sampling_squares(pair->after, fresh)};
    add_cost(&change->before, only_steps && old.calls == 0 ? NULL : pair->before, old);
    add_cost(&change->after, only_steps && fresh.calls == 0 ? NULL : pair->after, fresh);
    changes_add_shift(&change->shift, &shift);
    scatter_add(&part->shifts[MEASURE_ELAPSED].scatter, &shift.scatter);
    if (cost->waits_for_peers && changes->has_elapsed)
        return;
    changes_add_shift(&part->shifts[MEASURE_WORK], &shift);
    if (cost->is_kernel)
        changes_add_shift(&part->shifts[MEASURE_KERNELS], &shift);
}

/* What share of A's GPU time counts, once it is fitted to B. */
static double share_of_work(const struct part *part, const struct costs *old)
{
    double fitted_ns = 0, ns = 0;
    vec_each (cost, &old->items) {
        fitted_ns += lengths_share(&part->lengths, 0, cost).ns;
        ns += (double)(cost->amount.total_ns - cost->amount.warm_up_ns);
    }
    return ns > 0 ? fitted_ns / ns : 1;
}

static void add_times(struct part *part, const struct costs *old, const struct costs *fresh, double scale)
{
    struct shift *elapsed = &part->shifts[MEASURE_ELAPSED];
    elapsed->before_ns = scale * old->elapsed_ns;
    elapsed->after_ns = fresh->elapsed_ns;
    part->has_several = old->longest_ns < old->elapsed_ns || fresh->longest_ns < fresh->elapsed_ns;
    part->shifts[MEASURE_LONGEST] = (struct shift){scale * old->longest_ns, fresh->longest_ns};
    part->shifts[MEASURE_WARM_UP] = (struct shift){old->warm_up_ns, fresh->warm_up_ns};
    part->shifts[MEASURE_OUTSIDE] = (struct shift){old->outside_ns, fresh->outside_ns};
    part->whole_ns = old->whole_ns;
    part->creation_ns = old->creation_ns;
}

/* A delay that recurs in either run is the program's own. */
static void excuse_hiccups(struct costs sides[2])
{
    int64_t recurring =
        max64(sides[0].loop.longest[LOOP_LONGEST - 1].ns, sides[1].loop.longest[LOOP_LONGEST - 1].ns);
    for (size_t side = 0; side < 2; side++) {
        struct loop *loop = &sides[side].loop;
        for (int64_t i = 0, excused = 0; i < LOOP_LONGEST; i++) {
            int64_t ns = max64(min64(loop->longest[i].ns - recurring, HICCUP_NS - excused), 0);
            series_reduce(&loop->times, loop->longest[i].place, ns);
            loop->ns -= (double)ns;
            excused += ns;
        }
    }
}

/* Where the runs differ in length, the steps stand for all elapsed time, and the rest of it happens once. */
static void add_steps(struct part *part, struct costs sides[2])
{
    excuse_hiccups(sides);
    const struct lengths *lengths = &part->lengths;
    struct shift *step = &part->shifts[MEASURE_STEP];
    *step = (struct shift){sides[0].loop.ns * lengths->steady[1] / lengths->steady[0], sides[1].loop.ns,
                           pairs_step_scatter(sides, &sides[0].loop.times, &sides[1].loop.times)};
    if (!lengths_are_by_step(lengths))
        return;
    double rest_ns[2];
    for (size_t side = 0; side < 2; side++) {
        const struct loop *loop = &sides[side].loop;
        double steps = loop->all_steps + (sides[side].is_window ? WINDOW_EDGES : 0);
        rest_ns[side] = fmax(sides[side].working_ns - steps * loop->ns / loop->steps, 0);
    }
    part->shifts[MEASURE_ELAPSED] = *step;
    part->shifts[MEASURE_WARM_UP] = (struct shift){rest_ns[0], rest_ns[1]};
    part->whole_ns += step->before_ns - sides[0].loop.ns;
}

static void add_part(struct changes *changes, struct pool *names, int64_t rank, struct costs sides[2])
{
    for (size_t side = 0; side < 2; side++) {
        changes->untimed[side] += sides[side].untimed;
        changes->unsampled[side] += sides[side].unsampled;
        changes->is_window[side] |= sides[side].is_window;
    }
    pair_list pairs = pairs_find(&sides[0], &sides[1]);
    if (!pairs.count)
        return;
    struct part part = {rank, .lengths = lengths_fit(&pairs, sides)};
    double scale = share_of_work(&part, &sides[0]);
    if (lengths_are_by_step(&part.lengths))
        pairs_find_step_scatter(&pairs, sides);
    else
        pairs_find_scatter(&pairs, &sides[0], &sides[1], scale, &part.shifts[MEASURE_ELAPSED].scatter);
    vec_each (pair, &pairs)
        add_pair(changes, names, &part, pair);
    add_times(&part, &sides[0], &sides[1], scale);
    if (part.lengths.has_steps && changes->has_elapsed && !changes->has_ranges)
        add_steps(&part, sides);
    vec_push(&changes->parts, part);
    vec_free(&pairs);
}

static bool has_several_ranks(const struct profile *profile)
{
    int64_t seen = UNKNOWN;
    vec_each (process, &profile->processes) {
        int64_t rank = (*process)->info.rank;
        if (rank != UNKNOWN && seen != UNKNOWN && rank != seen)
            return true;
        seen = rank == UNKNOWN ? seen : rank;
    }
    return false;
}

static member_lists list_members(const struct profile *const profiles[2])
{
    member_lists lists = {0};
    struct idmap numbers = {0};
    bool by_rank = has_several_ranks(profiles[0]) && has_several_ranks(profiles[1]);
    for (size_t side = 0; side < 2; side++) {
        vec_each (process, &profiles[side]->processes) {
            if (!filter_keeps_process(filter_of(profiles[side]), *process))
                continue;
            int64_t rank = by_rank ? (*process)->info.rank : UNKNOWN;
            size_t number = idmap_number(&numbers, rank);
            struct members *members = number < lists.count ? &lists.at[number] : vec_add(&lists);
            members->rank = rank;
            vec_push(&members->sides[side], *process);
        }
    }
    idmap_free(&numbers);
    return lists;
}

enum verdict changes_verdict(double share, double noise)
{
    return share > noise ? VERDICT_SLOWER : share < -noise ? VERDICT_FASTER : VERDICT_SAME;
}

static double noise_ns_of(const struct shift *shift, double all_ns)
{
    double usual = hypot(scatter_usual_error(&shift->scatter), sqrt(shift->assumed_variance));
    double stalls = fmin(ERRORS_TO_TELL * scatter_full_error(&shift->scatter), STALL_SHARE * all_ns);
    return fmax(ERRORS_TO_TELL * usual, stalls) + SAMPLING_ERRORS_TO_TELL * sqrt(shift->sampling_squares);
}

/* Calls are more or fewer if they differ by over `calls_share`. */
static void judge(struct change *change, double all_ns, double calls_share)
{
    const struct amount *before = &change->before.amount, *after = &change->after.amount;
    change->share = change->noise = NAN;
    if (!before->timed_calls || !after->timed_calls) {
        change->verdict = !before->calls ? VERDICT_NEW : !after->calls ? VERDICT_VANISHED : VERDICT_UNTIMED;
        return;
    }
    double base = fmax(changes_call_ns(&change->before), 1);
    change->share = (changes_call_ns(&change->after) - changes_call_ns(&change->before)) / base;
    double common_ns = fmax(fmin(change->shift.before_ns, base * change->after.compared.calls), 1);
    change->noise = noise_ns_of(&change->shift, all_ns) / common_ns + FLOOR_NS / base +
                    (change->before.is_kernel ? KERNEL_FLOOR_SHARE : COPY_FLOOR_SHARE);
    change->verdict = changes_verdict(change->share, change->noise);
    double old_calls = change->before.compared.calls + (double)(before->calls - before->timed_calls),
           more = change->after.compared.calls + (double)(after->calls - after->timed_calls) - old_calls;
    if (change->verdict == VERDICT_SAME && fabs(more) >= fmax(calls_share * old_calls, 1))
        change->verdict = more > 0 ? VERDICT_MORE_CALLS : VERDICT_FEWER_CALLS;
}

static struct change sum_kernels(const struct changes *changes)
{
    struct change total = {0};
    vec_each (change, &changes->items)
        if (changes_cost(change)->is_kernel && (change->before.amount.timed_calls || !change->before.name) &&
            (change->after.amount.timed_calls || !change->after.name))
            changes_add_shift(&total.shift, &change->shift);
    total.share = total.shift.after_ns / total.shift.before_ns - 1;
    total.noise =
        noise_ns_of(&total.shift, total.shift.before_ns) / total.shift.before_ns + KERNEL_FLOOR_SHARE;
    total.verdict = changes_verdict(total.share, total.noise);
    return total;
}

static double weight_of(const struct change *change)
{
    const struct shift *shift = &change->shift;
    return change->verdict == VERDICT_SAME ? shift->after_ns : fabs(shift->after_ns - shift->before_ns);
}

static int by_weight(const void *a, const void *b)
{
    const struct change *first = a, *second = b;
    int order = (first->verdict == VERDICT_SAME) - (second->verdict == VERDICT_SAME);
    double more = weight_of(second) - weight_of(first);
    order = order ? order : (more > 0) - (more < 0);
    return order ? order : strcmp(changes_cost(first)->name, changes_cost(second)->name);
}

struct measuring {
    const struct profile *profiles[2];
    const struct members *members;
    struct costs *sides;
};

static void measure_side(void *context, size_t worker, size_t side)
{
    (void)worker;
    const struct measuring *measuring = context;
    measuring->sides[side] = costs_measure(measuring->profiles[side], &measuring->members->sides[side]);
}

struct changes changes_find(const struct profile *before, const struct profile *after)
{
    const struct filter *filter = filter_of(before);
    struct changes changes = {.has_elapsed =
                                  !filter || !(filter->kernel_names.count || filter->streams.count),
                              .has_ranges = filter && filter->ranges.count};
    struct pool names = {0};
    member_lists lists = list_members((const struct profile *[]){before, after});
    vec_each (members, &lists) {
        struct costs sides[2];
        parallel_for(2, parallel_cores(), measure_side, &(struct measuring){{before, after}, members, sides});
        add_part(&changes, &names, members->rank, sides);
        for (size_t side = 0; side < 2; side++) {
            costs_free(&sides[side]);
            vec_free(&members->sides[side]);
        }
    }
    changes.total = sum_kernels(&changes);
    double calls_share = 0;
    vec_each (part, &changes.parts)
        calls_share = fmax(calls_share, part->lengths.fitting == FIT_CALLS    ? INFINITY
                                        : lengths_are_by_step(&part->lengths) ? SAME_CALLS_SHARE
                                                                              : 0);
    vec_each (change, &changes.items)
        judge(change, changes.total.shift.before_ns, calls_share);
    vec_sort(&changes.items, by_weight);
    vec_free(&lists);
    pool_free(&names);
    return changes;
}

void changes_free(struct changes *changes)
{
    vec_free(&changes->items);
    vec_free(&changes->parts);
}
