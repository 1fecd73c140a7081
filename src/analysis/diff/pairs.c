#include "analysis/diff/pairs.h"

#include "base/real.h"
#include "base/text.h"

#define CALLS_TO_REPEAT 10

struct candidates {
    struct pair *old, *fresh;
    int count;
};

/* Compilers number what they generate, and any edit renumbers it. NULL for other names; else to be freed. */
static char *without_numbers(const char *name)
{
    if (!text_starts(name, "triton_") && !strstr(name, "fusion") && !strstr(name, "{lambda"))
        return NULL;
    char *plain = must_strdup(name), *out = plain;
    for (const char *at = name; *at; at++) {
        size_t digits = *at == '#' || *at == '_' ? strspn(at + 1, "0123456789") : 0;
        if (digits && (*at == '#' || !at[digits + 1]))
            at += digits;
        else
            *out++ = *at;
    }
    *out = '\0';
    return plain;
}

/* Joins a vanished and a new kernel that alone have a name that differs only in its numbers. */
static void join_renamed(pair_list *pairs)
{
    struct pool names = {0};
    VEC(struct candidates) all = {0};
    vec_each (pair, pairs) {
        char *plain = pair->before && pair->after ? NULL : without_numbers(pairs_cost(pair)->name);
        if (!plain)
            continue;
        size_t number = pool_add(&names, plain, strlen(plain));
        vec_reserve(&all, names.items.count);
        all.count = names.items.count;
        *(pair->before ? &all.at[number].old : &all.at[number].fresh) = pair;
        all.at[number].count++;
        free(plain);
    }
    vec_each (candidates, &all) {
        if (candidates->count == 2 && candidates->old && candidates->fresh) {
            candidates->old->after = candidates->fresh->after;
            candidates->fresh->after = NULL;
        }
    }
    size_t kept = 0;
    vec_each (pair, pairs)
        if (pairs_cost(pair))
            pairs->at[kept++] = *pair;
    pairs->count = kept;
    vec_free(&all);
    pool_free(&names);
}

static const struct cost *find_cost(const struct costs *costs, const char *name)
{
    int64_t number = pool_find(&costs->names, name, strlen(name));
    return number == UNKNOWN ? NULL : &costs->items.at[number];
}

pair_list pairs_find(const struct costs *before, const struct costs *after)
{
    pair_list pairs = {0};
    vec_each (cost, &before->items)
        vec_push(&pairs, (struct pair){cost, find_cost(after, cost->name)});
    vec_each (cost, &after->items)
        if (!find_cost(before, cost->name))
            vec_push(&pairs, (struct pair){NULL, cost});
    join_renamed(&pairs);
    return pairs;
}

double pairs_step_ratio(const pair_list *pairs)
{
    VEC(double) ratios = {0};
    vec_each (pair, pairs)
        if (pair->before && pair->after && pair->after->is_kernel &&
            min64(pair->before->amount.calls, pair->after->amount.calls) >= CALLS_TO_REPEAT)
            vec_push(&ratios, (double)pair->after->amount.calls / (double)pair->before->amount.calls);
    vec_sort(&ratios, real_compare);
    double ratio = ratios.count ? ratios.at[(ratios.count - 1) / 2] : NAN;
    vec_free(&ratios);
    return ratio;
}

void pairs_find_scatter(pair_list *pairs, const struct costs *before, const struct costs *after, double scale,
                        struct scatter *idle)
{
    struct idmap of_old = {0}, of_fresh = {0};
    vec_each (pair, pairs) {
        if (pair->before)
            idmap_put(&of_old, pair->before - before->items.at, pair - pairs->at);
        if (pair->after)
            idmap_put(&of_fresh, pair->after - after->items.at, pair - pairs->at);
    }
    vec_each (old, &before->groups) {
        struct pair *pair = &pairs->at[idmap_get(&of_old, (int64_t)old->cost)];
        const struct group *fresh = costs_find_group(after, pair->after, old->shape);
        scatter_add_series(&pair->scatter, &old->own, fresh ? &fresh->own : NULL, scale);
        scatter_add_series(idle, &old->idle, fresh ? &fresh->idle : NULL, scale);
    }
    vec_each (fresh, &after->groups) {
        struct pair *pair = &pairs->at[idmap_get(&of_fresh, (int64_t)fresh->cost)];
        if (costs_find_group(before, pair->before, fresh->shape))
            continue;
        scatter_add_series(&pair->scatter, NULL, &fresh->own, scale);
        scatter_add_series(idle, NULL, &fresh->idle, scale);
    }
    idmap_free(&of_old);
    idmap_free(&of_fresh);
}

/* The series of a long recording hold only some of its steps. */
struct scatter pairs_step_scatter(const struct costs sides[2], const struct series *before,
                                  const struct series *after)
{
    const struct loop *old = &sides[0].loop, *fresh = &sides[1].loop;
    struct scatter scatter = {0};
    scatter_add_series(&scatter, before, after, (double)fresh->times.count / (double)old->times.count);
    scatter_scale(&scatter, fresh->steps / (double)fresh->times.count);
    return scatter;
}

static const struct series *steps_of(const struct costs *costs, const struct cost *cost)
{
    return cost && cost->steady.calls > 0 ? &costs->by_step.at[cost - costs->items.at] : NULL;
}

void pairs_find_step_scatter(pair_list *pairs, const struct costs sides[2])
{
    vec_each (pair, pairs)
        pair->scatter =
            pairs_step_scatter(sides, steps_of(&sides[0], pair->before), steps_of(&sides[1], pair->after));
}
