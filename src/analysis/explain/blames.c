#include "analysis/explain/blames.h"

#include "analysis/explain/host_samples.h"
#include "profile/operators.h"
#include "profile/stacks.h"

/* A library's own threads have no line of the user's; so many later calls are searched for one. */
#define MOST_CALLS_AHEAD 20000

static int64_t frame_of_call(const struct flow *flow, uint32_t call)
{
    const struct site *first = flow_site(flow, flow_call(flow, call));
    for (uint32_t i = call;
         flow->has_own_lines && !first->is_python && i < flow->calls.count && i - call < MOST_CALLS_AHEAD;
         i++)
        if (flow_site(flow, flow_call(flow, i))->has_own_line)
            return flow_site(flow, flow_call(flow, i))->frame;
    return first->frame;
}

static uint32_t number_of(struct blames *blames, const struct flow *flow, int64_t frame, int64_t name)
{
    struct stack_place place = stacks_place(flow->profile, frame);
    int64_t key[] = {place.name, place.source, place.line, frame ? place.address : name};
    size_t number = keymap_number(&blames->places, key, COUNT_OF(key));
    if (number == blames->all.count)
        vec_push(&blames->all, (struct blame){frame, .start = 0, .end = UNKNOWN});
    return (uint32_t)number + 1;
}

static void charge(struct blames *blames, uint32_t number, struct blame one)
{
    struct blame *blame = &blames->all.at[number - 1];
    blames->ns += one.ns;
    blames->count++;
    if (blame->count && one.end - one.start <= blame->end - blame->start) {
        blame->ns += one.ns;
        blame->count++;
    } else {
        *blame = (struct blame){blame->frame, one.subject, blame->ns + one.ns, blame->count + 1, one.call,
                                one.start,    one.end,     one.sampled};
    }
}

static void note_stack(struct blames *blames, const struct flow *flow, uint32_t number, int64_t stack,
                       int64_t ns)
{
    int64_t key = (int64_t)number << 32 | stack;
    if (ns > 0 && operators_exist(flow->profile))
        idmap_put(&blames->ns_by_stack, key, max64(idmap_get(&blames->ns_by_stack, key), 0) + ns);
}

static uint32_t charge_call(struct blames *blames, const struct flow *flow, uint32_t call, int64_t start,
                            int64_t end)
{
    uint32_t site = flow_call(flow, call).site;
    int64_t name = flow->sites.at[site].name;
    vec_reserve(&blames->number_of_site, flow->sites.count);
    uint32_t *number = &blames->number_of_site.at[site];
    if (!*number)
        *number = number_of(blames, flow, frame_of_call(flow, call), name);
    charge(blames, *number, (struct blame){0, name, end - start, 1, call, start, end});
    return *number;
}

void blames_add(struct blames *blames, const struct flow *flow, uint32_t call, int64_t start, int64_t end)
{
    uint32_t number = charge_call(blames, flow, call, start, end);
    note_stack(blames, flow, number, flow_site(flow, flow_call(flow, call))->stack, end - start);
}

static void charge_gap(struct blames *blames, const struct flow *flow, uint32_t call, int64_t start,
                       int64_t end)
{
    int64_t stack = host_samples_before(flow, flow_call(flow, call));
    if (!stack) {
        charge_call(blames, flow, call, start, end);
        return;
    }
    uint32_t number = number_of(blames, flow, stacks_user_frame(flow->profile, stack), 0);
    charge(blames, number, (struct blame){0, 0, end - start, 1, call, start, end, stack});
    note_stack(blames, flow, number, stack, end - start);
}

void blames_add_gap(struct blames *blames, const struct flow *flow, uint32_t call)
{
    struct call after = flow_call(flow, call);
    charge_gap(blames, flow, call, after.start - flow_gap_ns(flow, after), after.start);
}

void blames_add_work(struct blames *blames, const struct flow *flow, uint32_t index, int64_t ns)
{
    struct work work = flow_work(flow, index);
    const struct shape *shape = flow_shape(flow, work);
    vec_reserve(&blames->number_of_shape, flow->shapes.count);
    uint32_t *number = &blames->number_of_shape.at[work.shape];
    if (!*number)
        *number = number_of(blames, flow, stacks_user_frame(flow->profile, shape->stack), shape->name);
    charge(blames, *number, (struct blame){0, shape->name, ns, 1, work.call, work.start, work.end});
    note_stack(blames, flow, *number, shape->stack, ns);
}

void blames_add_step(struct blames *blames, const struct steps *steps, size_t step)
{
    const struct flow *flow = steps->flow;
    struct step own = steps_at(steps, step), next = steps_at(steps, step + 1);
    uint32_t worst = NO_INDEX;
    int64_t most = 0;
    for (uint32_t i = own.call + 1; i <= next.call && i < flow->calls.count; i++) {
        struct call call = flow_call(flow, i);
        int64_t ns = flow_gap_ns(flow, call) + call.end - call.start - flow_blocked_ns(flow, call);
        if (ns > most) {
            most = ns;
            worst = i;
        }
    }
    if (worst != NO_INDEX && 2 * flow_gap_ns(flow, flow_call(flow, worst)) > most)
        charge_gap(blames, flow, worst, own.start, next.start);
    else if (worst != NO_INDEX)
        blames_add(blames, flow, worst, own.start, next.start);
}

const struct blame *blames_worst(const struct blames *blames)
{
    const struct blame *worst = NULL;
    vec_each (blame, &blames->all)
        if (!worst || blame->ns > worst->ns)
            worst = blame;
    return worst;
}

static void vote(struct idmap *votes, int64_t *winner, int64_t name, int64_t ns, int64_t all_ns)
{
    int64_t sum = max64(idmap_get(votes, name), 0) + ns;
    idmap_put(votes, name, sum);
    *winner = sum > all_ns / 2 ? name : *winner;
}

struct culprits blames_culprits(const struct blames *blames, const struct profile *profile,
                                const struct blame *blame)
{
    struct idmap ops = {0}, modules = {0}, layers = {0};
    int64_t op = 0, module = 0, folded = 0;
    for (size_t i = 0; i < blames->ns_by_stack.capacity; i++) {
        struct idmap_slot slot = blames->ns_by_stack.slots[i];
        if (slot.value == UNKNOWN || slot.key >> 32 != blame - blames->all.at + 1)
            continue;
        struct doer doer = operators_of(profile, (uint32_t)slot.key);
        vote(&ops, &op, profile->frames.at[doer.op].name, slot.value, blame->ns);
        vote(&modules, &module, operators_module_path(profile, doer.module), slot.value, blame->ns);
        vote(&layers, &folded, operators_folded_path(profile, doer.module), slot.value, blame->ns);
    }
    idmap_free(&ops);
    idmap_free(&modules);
    idmap_free(&layers);
    return (struct culprits){op, module ? module : folded};
}

void blames_free(struct blames *blames)
{
    vec_free(&blames->all);
    vec_free(&blames->number_of_site);
    vec_free(&blames->number_of_shape);
    keymap_free(&blames->places);
    idmap_free(&blames->ns_by_stack);
}
