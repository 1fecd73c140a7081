/* A program's main loop, with its warm-up and its slow steps set apart, and the loops around and inside it.
 * loops/ finds them; docs/explain.md has the method. */
#pragma once

#include "analysis/explain/replay.h"

struct step {
    int64_t start; /* Of its first GPU work, or of the compiling before that. It lasts until the next's. */
    uint32_t call, work; /* The first of each. */
};

enum step_flag {
    STEP_LOADS = 1, /* Code was compiled, tuned or loaded in it. */
    STEP_MIXED = 2, /* It has much other work too, such as validation. */
    STEP_TORN = 4,  /* Part of it lies outside the excerpt. */
};

struct step_list {
    struct packed starts, calls, works, flags; /* See step_list_at. */
    size_t bounds;                             /* The steps, and one more, which closes the last; or 0. */
};

struct steps {
    const struct flow *flow;
    struct step_list main;
    struct step_list inner; /* Fills the main loop's steps, and begins anew with each. May be empty. */
    int64_t epoch_steps;    /* If not 0, something more is done once in so many steps. */
    bool has_prefill;       /* The first inner step of each is a model's pass over a prompt. */
    bool are_requests;      /* Of a server, or of a loop that generates text. */
    size_t warm_up;         /* The first steady step. */
    size_t slow;            /* Steady steps that take longer than `slow_ns`. */
    int64_t median_ns, slow_ns;
    /* What findings are about: the steady steps, with whatever follows if that is much; or else all. */
    struct window window;
};

void steps_find(struct steps *steps, const struct flow *flow);
void steps_free(struct steps *steps);

/* The step that a time lies in; steps_count for one before the first or after the last. */
size_t steps_find_at(const struct steps *steps, int64_t time);
/* For each of the flow's calls, whether it lies between two requests: after the last launch of one, and up to
 * the first call of the next. To be freed. */
bool *steps_mark_between_requests(const struct steps *steps);
/* How many steady steps there are for each that was seen, which is more than 1 in an excerpt. */
double steps_scale(const struct steps *steps);

/* The step after the last is where that one ends. */
static inline struct step step_list_at(const struct step_list *list, size_t step)
{
    return (struct step){packed_known(&list->starts, step), (uint32_t)packed_known(&list->calls, step),
                         (uint32_t)packed_known(&list->works, step)};
}

static inline struct step steps_at(const struct steps *steps, size_t step)
{
    return step_list_at(&steps->main, step);
}

static inline size_t steps_count(const struct steps *steps)
{
    return steps->main.bounds ? steps->main.bounds - 1 : 0;
}

static inline size_t steps_steady(const struct steps *steps)
{
    return steps_count(steps) - steps->warm_up;
}

static inline unsigned steps_flags(const struct steps *steps, size_t step)
{
    return (unsigned)packed_known(&steps->main.flags, step);
}

static inline int64_t steps_duration(const struct steps *steps, size_t step)
{
    return flow_recorded_ns(steps->flow, steps_at(steps, step).start, steps_at(steps, step + 1).start);
}

/* Where the time that a step has to answer for ends. After a request, there may have been nothing to do. */
static inline int64_t steps_own_end(const struct steps *steps, size_t step)
{
    struct step own = steps_at(steps, step), next = steps_at(steps, step + 1);
    return steps->are_requests && next.work > own.work
               ? min64(next.start, flow_work(steps->flow, next.work - 1).end)
               : next.start;
}

static inline bool steps_is_slow(const struct steps *steps, size_t step)
{
    return step >= steps->warm_up && steps_duration(steps, step) > steps->slow_ns &&
           flow_recorded_ns(steps->flow, steps_at(steps, step).start, steps_own_end(steps, step)) >
               steps->slow_ns &&
           !(steps_flags(steps, step) & STEP_TORN);
}

/* Whether it is steady, was seen whole, and did not compile. */
static inline bool steps_is_typical(const struct steps *steps, size_t step)
{
    unsigned flags = steps_flags(steps, step);
    return !(step < steps->warm_up || flags & STEP_TORN ||
             (flags & STEP_LOADS && steps_is_slow(steps, step)));
}

/* When the host began to issue a step. It may run steps ahead of the GPU. */
static inline int64_t steps_host_time(const struct steps *steps, size_t step)
{
    uint32_t call = steps_at(steps, step).call;
    return (call || !step) && call < steps->flow->calls.count ? flow_call(steps->flow, call).start
                                                              : steps_at(steps, step).start;
}

/* Frequent slow steps are part of the program's rhythm, not exceptions to it. */
static inline bool steps_slow_are_rare(const struct steps *steps)
{
    return steps->slow == 1 || (steps->slow && steps->slow * 8 <= steps_steady(steps));
}

enum step_state { STEP_WARM_UP, STEP_STEADY, STEP_SLOW };

/* One step of the main loop or of the one inside it, as people are shown it. */
struct step_view {
    int64_t start, end;
    int64_t ns;     /* Without the time that was not recorded. */
    int64_t number; /* From 1; an inner step's, within its own step. UNKNOWN after a part that was skipped. */
    int64_t work;   /* Kernels, copies and memsets. */
    int depth;      /* 0 for the main loop, and 1 inside it. */
    const char *kind;      /* Such as "step", "request", "prefill" or "token". */
    bool mixed;            /* See STEP_MIXED. */
    enum step_state state; /* An inner step's is never STEP_SLOW. */
};

/* In time order, each step before those inside it. Torn ones are left out. */
void steps_each(const struct steps *steps, void (*visit)(void *context, const struct step_view *step),
                void *context);
