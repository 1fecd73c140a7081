#include "monitor/slowness.h"

#include "base/histogram.h"
#include "table/units.h"

#define WARM_UP_STEPS 16
#define MEDIAN_STEPS 16 /* So many make do with one median. */
/* A long step is the program's rhythm if so many recent ones were at least a third as late. */
#define RHYTHM_STEPS 3
#define RHYTHM_PARTS 3
#define RHYTHM_NS (10 * NS_PER_S)
#define LEAST_MIXED_STEPS 8
#define MORE_LAUNCHES 4
#define CLOCKWORK_PARTS 100

static int64_t median_of(const int64_t *values, int64_t steps)
{
    struct histogram all = {0};
    for (int64_t i = 0; i < min64(steps, SLOWNESS_STEPS); i++)
        histogram_add(&all, values[i]);
    int64_t median = histogram_quantile(&all, 0.5);
    histogram_free(&all);
    return median;
}

int64_t slowness_usual_ns(struct slowness *slowness)
{
    if (slowness->steps >= slowness->usual_at + MEDIAN_STEPS) {
        slowness->usual_ns = median_of(slowness->ns, slowness->steps);
        slowness->usual_launches = median_of(slowness->launches, slowness->steps);
        slowness->usual_at = slowness->steps;
    }
    return slowness->usual_at ? slowness->usual_ns : UNKNOWN;
}

static void remember(struct long_steps *list, struct long_step step)
{
    list->at[list->count++ % SLOWNESS_STEPS] = step;
}

/* 0 for the latest; NULL beyond what is kept. */
static const struct long_step *recall(const struct long_steps *list, size_t age)
{
    return age < list->count && age < SLOWNESS_STEPS ? &list->at[(list->count - 1 - age) % SLOWNESS_STEPS]
                                                     : NULL;
}

/* Whether it has other work too, such as a prefill, an evaluation or a checkpoint. */
static bool is_mixed(const struct slowness *slowness, const struct live_step *step)
{
    int64_t usual = slowness->usual_launches;
    return step->unusual > usual / 16 + MORE_LAUNCHES || step->launches > usual + usual / 4 + MORE_LAUNCHES;
}

static bool is_rhythm(const struct slowness *slowness, const struct long_step *step)
{
    int alike = 0;
    const struct long_step *old;
    for (size_t age = 0; (old = recall(&slowness->plain, age)); age++)
        alike += old->ns * RHYTHM_PARTS >= step->ns &&
                 (step->number - old->number <= SLOWNESS_STEPS || step->start - old->start <= RHYTHM_NS);
    return alike >= RHYTHM_STEPS;
}

struct extremes {
    int64_t least, most;
};

static void see(struct extremes *extremes, int64_t value)
{
    *extremes = (struct extremes){min64(extremes->least, value), max64(extremes->most, value)};
}

static bool stands_out(struct extremes extremes, int64_t value, int64_t least_ns)
{
    return value - extremes.most >= max64(least_ns, RHYTHM_PARTS * (extremes.most - extremes.least));
}

/* What such a step takes at most, if this one is slow; otherwise UNKNOWN. One earlier slow step is no habit.
 */
static int64_t judge_mixed(const struct slowness *slowness, const struct long_step *step, int64_t least_ns)
{
    struct extremes lengths = {INT64_MAX}, pauses = {INT64_MAX};
    const struct long_step *old;
    if (slowness->mixed.count < LEAST_MIXED_STEPS)
        return UNKNOWN;
    for (size_t age = 0, slow = 0; (old = recall(&slowness->mixed, age)); age++) {
        if (old->was_slow && !slow++)
            continue;
        see(&lengths, old->ns);
        see(&pauses, old->pause_ns);
    }
    if (stands_out(lengths, step->ns, max64(least_ns, lengths.most / 2)))
        return lengths.most;
    return stands_out(pauses, step->pause_ns, max64(least_ns, step->ns / 4)) ? step->ns - step->pause_ns
                                                                             : UNKNOWN;
}

/* Whether `step` follows `last` as that followed `first`: after as many steps, or as much time. */
static bool keeps_time(const struct long_step *first, const struct long_step *last,
                       const struct long_step *step, bool by_steps)
{
    if (by_steps)
        return llabs(step->number - 2 * last->number + first->number) <= 1;
    return llabs(step->start - 2 * last->start + first->start) * CLOCKWORK_PARTS <= step->start - last->start;
}

static bool is_clockwork(const struct slowness *slowness, const struct long_step *step)
{
    const struct long_step *alike[3], *old;
    size_t count = 0;
    for (size_t age = 0; count < COUNT_OF(alike) && (old = recall(&slowness->slow, age)); age++)
        if (old->ns * RHYTHM_PARTS >= step->ns && step->ns * RHYTHM_PARTS >= old->ns)
            alike[count++] = old;
    return (count >= 2 && keeps_time(alike[1], alike[0], step, true)) ||
           (count >= 3 && keeps_time(alike[1], alike[0], step, false) &&
            keeps_time(alike[2], alike[1], alike[0], false));
}

static struct trigger trigger_for(struct slowness *slowness, const struct live_step *step, int64_t usual_ns,
                                  bool mixed)
{
    struct long_step slow = {slowness->steps, step->start, step->ns - usual_ns};
    struct trigger trigger = {TRIGGER_SLOW_STEP, step->start, step->start + step->ns, usual_ns,
                              is_clockwork(slowness, &slow)};
    remember(&slowness->slow, slow);
    error_set(&trigger.why, "a step took %s, where %s takes %s", units_ns(step->ns).text,
              mixed ? "one with such other work" : "the usual one", units_ns(usual_ns).text);
    return trigger;
}

void slowness_conclude(struct slowness *slowness, triggers *found)
{
    if (slowness->in_doubt)
        vec_push(found, slowness->doubted);
    slowness->in_doubt = slowness->paused = false;
}

static void judge(struct slowness *slowness, const struct live_step *step,
                  const struct trigger_limits *limits, triggers *found)
{
    bool mixed = is_mixed(slowness, step), warm = slowness->steady_ns >= limits->warm_up_ns;
    int64_t least_ns = max64(limits->slow_ns, slowness->usual_ns);
    /* A pause before other work is a wait for that work to be asked for. */
    if (slowness->paused && mixed && step->first_unusual < slowness->usual_launches) {
        slowness->plain.count--;
        slowness->slow.count -= slowness->in_doubt;
        slowness->in_doubt = false;
    }
    slowness_conclude(slowness, found);
    struct long_step own = {slowness->steps, step->start, step->ns - slowness->usual_ns};
    if (mixed) {
        own.pause_ns = step->inner_pause_ns;
        own.ns = step->ns - (step->pause_ns > step->inner_pause_ns ? step->pause_ns : 0);
        int64_t usual_ns = judge_mixed(slowness, &own, least_ns);
        if ((own.was_slow = warm && usual_ns > 0))
            vec_push(found, trigger_for(slowness, step, usual_ns, true));
        remember(&slowness->mixed, own);
    } else if (own.ns * RHYTHM_PARTS >= least_ns) {
        if ((slowness->in_doubt = warm && own.ns >= least_ns && !is_rhythm(slowness, &own)))
            slowness->doubted = trigger_for(slowness, step, slowness->usual_ns, false);
        remember(&slowness->plain, own);
        if (!(slowness->paused = 2 * step->pause_ns >= own.ns))
            slowness_conclude(slowness, found);
    }
}

void slowness_judge(struct slowness *slowness, const struct live_step *step,
                    const struct trigger_limits *limits, triggers *found)
{
    if (slowness->steady_ns < max64(limits->warm_up_ns, NS_PER_S) && slowness_usual_ns(slowness) != UNKNOWN)
        slowness->steady_ns +=
            min64(step->ns, slowness->usual_ns) * (slowness->steady_ns ? 1 : slowness->steps);
    if (slowness->steps >= WARM_UP_STEPS &&
        (slowness->paused || step->ns * RHYTHM_PARTS >= limits->slow_ns)) {
        slowness_usual_ns(slowness);
        judge(slowness, step, limits, found);
    }
    slowness->ns[slowness->steps % SLOWNESS_STEPS] = step->ns;
    slowness->launches[slowness->steps++ % SLOWNESS_STEPS] = step->launches;
}
