#include "analysis/explain/blames.h"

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
                                one.start,    one.end};
    }
}

void blames_add(struct blames *blames, const struct flow *flow, uint32_t call, int64_t start, int64_t end)
{
    uint32_t site = flow_call(flow, call).site;
    int64_t name = flow->sites.at[site].name;
    vec_reserve(&blames->number_of_site, flow->sites.count);
    uint32_t *number = &blames->number_of_site.at[site];
    if (!*number)
        *number = number_of(blames, flow, frame_of_call(flow, call), name);
    charge(blames, *number, (struct blame){0, name, end - start, 1, call, start, end});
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
    if (worst != NO_INDEX)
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

void blames_free(struct blames *blames)
{
    vec_free(&blames->all);
    vec_free(&blames->number_of_site);
    vec_free(&blames->number_of_shape);
    keymap_free(&blames->places);
}
