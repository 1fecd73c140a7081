#include "analysis/operators/modules.h"

#include "base/keymap.h"

struct grouping {
    const struct profile *profile;
    bool folded;
    module_times modules;
    struct keymap groups, members;
};

static size_t group_of(struct grouping *grouping, int64_t frame)
{
    const struct profile *profile = grouping->profile;
    int64_t path = operators_module_path(profile, frame), type = profile->frames.at[frame].type;
    int64_t key[] = {grouping->folded ? operators_folded_path(profile, frame) : path, type};
    size_t number = keymap_number(&grouping->groups, key, COUNT_OF(key)), known = grouping->members.count;
    if (number == grouping->modules.count)
        vec_push(&grouping->modules, (struct module_time){path, type});
    struct module_time *module = &grouping->modules.at[number];
    if (keymap_number(&grouping->members, (int64_t[]){path, type}, 2) == known && module->layers++)
        module->path = key[0];
    return number;
}

static int by_time(const void *a, const void *b)
{
    const struct module_time *first = a, *second = b;
    int order = sums_compare(&first->all, &second->all);
    order = order ? order : sums_compare(&second->own, &first->own);
    return order ? order : compare64(first->path, second->path);
}

module_times modules_sum(const struct sums *sums, bool folded)
{
    struct grouping grouping = {sums->profile, folded};
    struct idmap last_sum = {0}; /* By group. One that is twice on a stack counts once. */
    vec_each (sum, &sums->modules) {
        int64_t frame = sum->frame;
        do {
            size_t number = group_of(&grouping, frame);
            struct module_time *module = &grouping.modules.at[number];
            if (frame == sum->frame)
                sums_merge(&module->own, &sum->spent);
            if (idmap_get(&last_sum, (int64_t)number) != sum - sums->modules.at) {
                idmap_put(&last_sum, (int64_t)number, sum - sums->modules.at);
                sums_merge(&module->all, &sum->spent);
                sums_merge(&module->phases[sum->phase], &sum->spent);
            }
        } while ((frame = operators_outer_module(sums->profile, frame)));
    }
    vec_sort(&grouping.modules, by_time);
    keymap_free(&grouping.groups);
    keymap_free(&grouping.members);
    idmap_free(&last_sum);
    return grouping.modules;
}
