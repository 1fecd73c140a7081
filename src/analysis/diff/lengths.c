#include "analysis/diff/lengths.h"

#include "base/real.h"

#define LONGER_SHARE 0.02
#define SAME_COUNT_SHARE 0.01
#define OTHER_SIZE 1.33   /* A step with this many times the launches may be several steps, */
#define SAME_MIXTURE 0.85 /* if it has the same kernels in the same proportions, to this share. */
#define WINDOW_COVERED 0.8

static double calls_a_step(const struct cost *cost, const struct costs *costs)
{
    return cost && cost->is_kernel ? cost->steady.calls / costs->loop.steps : 0;
}

/* How many of A's steps one of B's is. A wait that comes or goes can cut a step into many that are alike, a
 * graph can join them, and a short window may show only the inner loop. Otherwise a step with more launches
 * is just that. */
static double size_of_step(const pair_list *pairs, const struct costs sides[2], bool is_window)
{
    double before = 0, after = 0, common = 0;
    vec_each (pair, pairs) {
        before += calls_a_step(pair->before, &sides[0]);
        after += calls_a_step(pair->after, &sides[1]);
    }
    double size = after / before;
    vec_each (pair, pairs)
        common += fmin(size * calls_a_step(pair->before, &sides[0]), calls_a_step(pair->after, &sides[1]));
    bool is_outer = is_window && sides[1].loop.has_inner && !sides[0].loop.has_inner;
    double length = size * sides[1].loop.all_steps / sides[0].loop.all_steps;
    bool as_long = !is_window && length < OTHER_SIZE && length * OTHER_SIZE > 1;
    bool is_several = size * OTHER_SIZE < 1 || (size > OTHER_SIZE && (is_outer || as_long));
    return is_several && after > 0 && common >= SAME_MIXTURE * after ? size : 1;
}

/* The kernels' calls tell this better than the loops' ends, which are not always found to the step. */
static double extra_steps(const pair_list *pairs, const struct costs sides[2], const struct lengths *lengths)
{
    VEC(double) extras = {0};
    vec_each (pair, pairs) {
        double calls = calls_a_step(pair->before, &sides[0]);
        if (pair->after && calls > 1 - SAME_COUNT_SHARE &&
            fabs(pair->after->steady.calls / lengths->steady[1] - calls) <= SAME_COUNT_SHARE * calls)
            vec_push(&extras,
                     (double)(pair->after->amount.timed_calls - pair->before->amount.timed_calls) / calls);
    }
    vec_sort(&extras, real_compare);
    double extra = extras.count ? extras.at[(extras.count - 1) / 2] : lengths->all[1] - lengths->all[0];
    vec_free(&extras);
    return round(extra);
}

static bool has_steps(const struct costs *costs)
{
    double work = 0;
    vec_each (cost, &costs->items)
        work += (double)cost->amount.timed_calls;
    return costs->loop.laps.count &&
           (!costs->is_window ||
            (costs->loop.all_steps + WINDOW_EDGES) * costs->loop.work >= WINDOW_COVERED * work);
}

/* A window that runs to the program's end is longer if B does more, and that is a slowdown. */
static double ratio_of_calls(const pair_list *pairs, const struct costs sides[2])
{
    double ratio = pairs_step_ratio(pairs);
    bool lasts_longer = sides[1].elapsed_ns > (1 + LONGER_SHARE) * sides[0].elapsed_ns;
    return ratio > 1 && lasts_longer && !sides[1].is_attached ? 1 : ratio;
}

struct lengths lengths_fit(const pair_list *pairs, const struct costs sides[2])
{
    const struct loop *old = &sides[0].loop, *fresh = &sides[1].loop;
    bool is_window = sides[0].is_window || sides[1].is_window;
    if (!has_steps(&sides[0]) || !has_steps(&sides[1]))
        return is_window ? (struct lengths){FIT_CALLS, .ratio = ratio_of_calls(pairs, sides)}
                         : (struct lengths){FIT_AS_THEY_ARE, .ratio = 1};
    bool as_many = !is_window && fabs(fresh->all_steps - old->all_steps) < 1;
    double size = as_many ? 1 : size_of_step(pairs, sides, is_window);
    struct lengths lengths = {FIT_STEPS,
                              true,
                              size * fresh->steps / old->steps,
                              0,
                              {old->steps, size * fresh->steps},
                              {old->all_steps, size * fresh->all_steps},
                              size};
    if (is_window)
        return lengths;
    lengths.extra = as_many ? 0 : extra_steps(pairs, sides, &lengths);
    lengths.extra = fabs(lengths.extra) < size - 0.5 ? 0 : lengths.extra;
    lengths.fitting = lengths.extra != 0 ? FIT_EXTENDED : FIT_AS_THEY_ARE;
    lengths.ratio = fmax(1 + lengths.extra / old->all_steps, 0);
    return lengths;
}

struct share lengths_share(const struct lengths *lengths, size_t side, const struct cost *cost)
{
    if (!cost)
        return (struct share){0};
    struct share share = lengths->fitting == FIT_STEPS
                             ? cost->steady
                             : (struct share){(double)cost->amount.timed_calls,
                                              (double)(cost->amount.total_ns - cost->amount.warm_up_ns)};
    if (side || isnan(lengths->ratio))
        return share;
    if (lengths->fitting != FIT_EXTENDED)
        return (struct share){lengths->ratio * share.calls, lengths->ratio * share.ns};
    double more = lengths->extra / lengths->steady[0];
    return (struct share){fmax(share.calls + more * cost->steady.calls, 0),
                          fmax(share.ns + more * cost->steady.ns, 0)};
}
