/* Each shift of a run against one that is placed is tried on a few dozen turns. Operations and sizes must
 * agree. At the right shift the ranks end each collective together, so the distance between their ends holds
 * steady, whatever their clocks say. Where that shows nothing, the nearest in time is taken. */
#include "profile/collectives/offsets.h"

#include <math.h>

#define PROBE_TURNS 32
#define LEAST_STEADY 8
#define STEADIER_BY 2
/* To each side of the nearest in time, so that the cost follows the run's length. */
#define SHIFTS_PER_TURN 256
#define MOST_TRIED 4
#define MOST_BASES 1024
#define MEETING_SHARE 0.8

struct fit {
    int64_t shift;           /* From an index of the run to one of the base. */
    double wobble, distance; /* Means; the first is INFINITY if too few turns have times. */
    bool apart;              /* They have times, and do not overlap. */
};

struct probe {
    const struct turn_run *run, *base;
    int64_t first, count, slack;
    struct fit steadiest, nearest;
    double second_wobble;
};

enum placing { NOT_PLACED, GUESSED, SHOWN };

static void try_shift(struct probe *probe, int64_t shift)
{
    const struct turn_run *run = probe->run, *base = probe->base;
    int64_t from = max64(probe->first, -shift),
            to = min64(probe->first + probe->count, (int64_t)base->turns.count - shift), pairs = 0, timed = 0,
            apart = 0;
    double wobble = 0, distance = 0, before = 0, most = (double)(to - from);
    for (int64_t i = from; i < to; i++) {
        const struct turn *ours = run_turn(run, (size_t)i), *theirs = run_turn(base, (size_t)(i + shift));
        if (!turn_ran(ours) || !turn_ran(theirs))
            continue;
        if (!forms_agree(turn_form(run->list, ours), turn_form(base->list, theirs)))
            return;
        bool both = ours->state == TURN_TIMED && theirs->state == TURN_TIMED;
        double gap = (double)(both ? ours->end - theirs->end : ours->issued - theirs->issued);
        pairs++;
        distance += fabs(gap);
        if (both) {
            wobble += timed++ ? fabs(gap - before) : 0;
            before = gap;
            apart += max64(ours->start, theirs->start) - probe->slack > min64(ours->end, theirs->end);
        }
        if (distance > probe->nearest.distance * most && wobble > probe->second_wobble * most)
            return;
    }
    if (!pairs || 2 * (to - from) < min64(probe->count, (int64_t)base->turns.count))
        return;
    struct fit fit = {shift,
                      timed >= max64(LEAST_STEADY, pairs * 3 / 4) ? wobble / (double)(timed - 1) : INFINITY,
                      distance / (double)pairs, (double)apart > (1 - MEETING_SHARE) * (double)timed};
    probe->second_wobble = fmin(probe->second_wobble, fmax(fit.wobble, probe->steadiest.wobble));
    if (fit.wobble < probe->steadiest.wobble)
        probe->steadiest = fit;
    if (fit.distance < probe->nearest.distance)
        probe->nearest = fit;
}

static int64_t index_at(const struct turn_run *run, int64_t time)
{
    size_t low = 0;
    for (size_t high = run->turns.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (run_turn(run, middle)->issued < time)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

static int64_t first_time(const struct turn_run *run)
{
    return run_turn(run, 0)->issued;
}

static int64_t last_time(const struct turn_run *run)
{
    return turn_moment(run_turn(run, run->turns.count - 1));
}

static enum placing judge(const struct probe *probe, int64_t *shift)
{
    const struct process *ours = probe->run->list->process, *theirs = probe->base->list->process;
    const struct turn *first = run_turn(probe->run, (size_t)probe->first),
                      *last = run_turn(probe->run, (size_t)(probe->first + probe->count - 1));
    bool steady =
        isfinite(probe->second_wobble) && STEADIER_BY * probe->steadiest.wobble < probe->second_wobble;
    *shift = probe->steadiest.shift;
    if (steady && (!clock_is_shared(ours, theirs) || !probe->steadiest.apart))
        return SHOWN;
    *shift = probe->nearest.shift;
    bool must_meet = operation_ends_together(turn_form(probe->run->list, first)->operation);
    if (probe->nearest.distance > (double)max64(turn_moment(last) - first->issued, NS_PER_S) ||
        (must_meet && probe->nearest.apart))
        return NOT_PLACED;
    return clock_is_shared(ours, theirs) && !ours->sampled && !theirs->sampled && !probe->nearest.apart
               ? SHOWN
               : GUESSED;
}

static enum placing try_probe(const struct turn_run *run, const struct turn_run *base, int64_t first,
                              int64_t count, int64_t *shift)
{
    const struct process *ours = run->list->process, *theirs = base->list->process;
    const struct fit none = {0, INFINITY, INFINITY};
    struct probe probe = {run, base, first, count, 0, none, none, INFINITY};
    if (ours->info.host != theirs->info.host)
        probe.slack = max64(ours->clock_error, 0) + max64(theirs->clock_error, 0);
    int64_t middle = index_at(base, run_turn(run, (size_t)first)->issued),
            reach = min64(SHIFTS_PER_TURN * (int64_t)run->turns.count, (int64_t)base->turns.count + count);
    for (int64_t step = 0; step <= reach; step++) {
        try_shift(&probe, middle - first + step);
        if (step)
            try_shift(&probe, middle - first - step);
    }
    return judge(&probe, shift);
}

/* The two may overlap only at one end. */
static enum placing try_base(struct turn_run *run, const struct turn_run *base)
{
    int64_t count = min64((int64_t)run->turns.count, PROBE_TURNS), spare = (int64_t)run->turns.count - count;
    int64_t common = index_at(run, max64(first_time(run), first_time(base)) / 2 +
                                       min64(last_time(run), last_time(base)) / 2);
    const int64_t firsts[] = {max64(min64(common - count / 2, spare), 0), spare / 2, 0, spare};
    enum placing best = NOT_PLACED;
    for (size_t i = 0; i < (spare ? COUNT_OF(firsts) : 1) && best != SHOWN; i++) {
        int64_t shift;
        enum placing placing = try_probe(run, base, firsts[i], count, &shift);
        if (placing <= best)
            continue;
        best = placing;
        run->position = base->position + shift;
        run->basis = base->basis;
        run->guessed = placing == GUESSED;
    }
    return best;
}

static int64_t overlap_of(const struct turn_run *a, const struct turn_run *b)
{
    return min64(last_time(a), last_time(b)) - max64(first_time(a), first_time(b));
}

static bool is_same_end(const struct turn_run *a, const struct turn_run *b)
{
    return a->list == b->list && a->member == b->member && a->direction == b->direction;
}

typedef VEC(const struct turn_run *) run_list;

/* Tries those that overlap it most in time. */
static bool place(struct turn_run *run, const run_list *bases)
{
    int64_t ceiling = INT64_MAX;
    for (int tried = 0; tried < MOST_TRIED; tried++) {
        const struct turn_run *best = NULL;
        vec_each (base, bases)
            if (!is_same_end(run, *base) && overlap_of(run, *base) < ceiling &&
                (!best || overlap_of(run, *base) > overlap_of(run, best)))
                best = *base;
        if (!best || try_base(run, best))
            return best;
        ceiling = overlap_of(run, best);
    }
    return false;
}

static int numbered_and_long_first(const void *a, const void *b)
{
    const struct turn_run *x = *(struct turn_run *const *)a, *y = *(struct turn_run *const *)b;
    if ((x->first == UNKNOWN) != (y->first == UNKNOWN))
        return x->first == UNKNOWN ? 1 : -1;
    int order = compare64((int64_t)y->turns.count, (int64_t)x->turns.count);
    order = order ? order : compare64(x->list - y->list, 0);
    return order ? order : compare64(x - y, 0);
}

void offsets_place(struct turn_run **runs, size_t count)
{
    run_list bases = {0};
    qsort(runs, count, sizeof(struct turn_run *), numbered_and_long_first);
    for (size_t i = 0; i < count; i++) {
        struct turn_run *run = runs[i];
        if (run->first == UNKNOWN && place(run, &bases))
            continue;
        run->position = max64(run->first, 0);
        run->basis = run->first == UNKNOWN ? i + 1 : 0;
        if (bases.count < MOST_BASES && (run->basis || is_same_end(run, runs[0])))
            vec_push(&bases, run);
    }
    vec_free(&bases);
}
