#include "monitor/marker.h"

#include "analysis/explain/steps.h"
#include "base/hash.h"
#include "profile/lifetime.h"

#define LEAST_STEPS 4
#define LEAST_AGREEMENT 0.8

struct candidate {
    uint32_t symbol;
    size_t step;   /* The last that had it, */
    int64_t times; /* and how often. */
    int64_t usual_times, votes;
    size_t agreeing; /* Steps that have it `usual_times`. */
    uint32_t place;  /* Of its first call, from the start of that step. */
};

struct census {
    struct idmap numbers;
    VEC(struct candidate) all;
    size_t steps;
};

uint32_t marker_symbol(const char *name)
{
    return (uint32_t)hash_bytes(name, strlen(name), 0) | 2;
}

static uint32_t symbol_of(const struct flow *flow, uint32_t index, uint32_t *by_shape)
{
    struct call call = flow_call(flow, index);
    const struct shape *shape = flow_issued(flow, call);
    if (flow_site(flow, call)->role == CALL_GRAPH)
        return MARKER_GRAPH;
    if (!shape || shape->kind != ROW_KERNEL)
        return 0;
    uint32_t *symbol = &by_shape[shape - flow->shapes.at];
    return *symbol = *symbol ? *symbol : marker_symbol(profile_string(flow->profile, shape->name));
}

/* The first round elects each symbol's usual number by majority, and the second counts who agrees. */
static void close_step(struct candidate *candidate, bool electing)
{
    if (candidate->times && electing && !candidate->votes)
        candidate->usual_times = candidate->times;
    if (candidate->times && electing)
        candidate->votes += candidate->times == candidate->usual_times ? 1 : -1;
    candidate->agreeing += !electing && candidate->times && candidate->times == candidate->usual_times;
    candidate->times = 0;
}

static struct census count_symbols(const struct flow *flow, const struct step_list *list)
{
    struct census census = {.steps = list->bounds ? list->bounds - 1 : 0};
    uint32_t *by_shape = must_calloc(flow->shapes.count + 1, sizeof *by_shape);
    for (int round = 0; round < 2; round++) {
        for (size_t step = 0; step < census.steps; step++) {
            uint32_t first = step_list_at(list, step).call, end = step_list_at(list, step + 1).call;
            for (uint32_t call = first; call < end && call < flow->calls.count; call++) {
                uint32_t symbol = symbol_of(flow, call, by_shape);
                size_t number = idmap_number(&census.numbers, symbol);
                if (number == census.all.count)
                    vec_push(&census.all, (struct candidate){symbol});
                struct candidate *candidate = &census.all.at[number];
                if (candidate->step != step)
                    close_step(candidate, !round);
                candidate->step = step;
                candidate->place = candidate->times++ ? candidate->place : call - first;
            }
        }
        vec_each (candidate, &census.all)
            close_step(candidate, !round);
    }
    free(by_shape);
    return census;
}

static bool is_better(const struct candidate *one, const struct candidate *other)
{
    if (one->usual_times != other->usual_times)
        return one->usual_times < other->usual_times;
    if ((one->symbol == MARKER_GRAPH) != (other->symbol == MARKER_GRAPH))
        return one->symbol == MARKER_GRAPH;
    return one->agreeing != other->agreeing ? one->agreeing > other->agreeing : one->place < other->place;
}

static struct step_marker choose(const struct flow *flow, const struct step_list *list,
                                 struct step_marker known)
{
    struct census census = count_symbols(flow, list);
    const struct candidate *best = NULL;
    vec_each (candidate, &census.all) {
        if (!candidate->symbol || candidate->agreeing < LEAST_STEPS ||
            (double)candidate->agreeing < LEAST_AGREEMENT * (double)census.steps)
            continue;
        bool is_known = marker_equals((struct step_marker){candidate->symbol, candidate->usual_times}, known);
        best = !best || is_known || is_better(candidate, best) ? candidate : best;
        if (is_known)
            break;
    }
    struct step_marker marker = {best ? best->symbol : 0, best ? best->usual_times : 0};
    vec_free(&census.all);
    idmap_free(&census.numbers);
    return marker;
}

/* Whether the main loop's steps have inner ones in numbers that vary. */
static bool is_uneven(const struct steps *steps)
{
    return steps_count(steps) && (steps->inner.bounds - 1) % steps_count(steps);
}

/* A server's requests are as long as their answers, so its steps are the tokens. */
static struct step_marker marker_of(const struct steps *steps, struct step_marker known)
{
    struct step_marker inner = choose(steps->flow, &steps->inner, known);
    if (inner.symbol && (steps->has_prefill || inner.symbol == MARKER_GRAPH ||
                         (marker_equals(inner, known) && is_uneven(steps))))
        return inner;
    struct step_marker main = choose(steps->flow, &steps->main, known);
    return main.symbol ? main : inner.symbol ? inner : known;
}

struct step_marker marker_learn(const struct profile *profile, int64_t from, int64_t to,
                                struct step_marker known)
{
    struct filter *filter = must_calloc(1, sizeof *filter);
    *filter = (struct filter){from, to};
    const struct profile *part = profile_select(profile, filter);
    struct flow flow;
    struct steps steps;
    flow_load_for_loops(&flow, part, part->processes.at[0]);
    steps_find(&steps, &flow);
    struct step_marker marker = marker_of(&steps, known);
    steps_free(&steps);
    flow_free(&flow);
    profile_free(part);
    return marker;
}
