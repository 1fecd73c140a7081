/* Rules about runs of a framework's elementwise kernels, each of which reads and writes whole tensors. */
#include "analysis/explain/rule.h"

#include "analysis/explain/purpose.h"
#include "table/units.h"

/* Fused, a run takes as long as its longest kernel, and one part in this many of the others, whose further
 * inputs must still be read. */
#define KEPT_PARTS 4
#define MOST_FUSED 32
/* A fused optimizer makes about a third of the passes over memory. */
#define OPTIMIZER_KEPT_PARTS 3

static const struct rule unfused_operations = {
    "unfused",
    "Elementwise operations are not fused",
    "two or more of a framework's elementwise kernels in a row" LEAST_SAVING,
    "Join them in one kernel.",
    {[FRAMEWORK_PYTORCH] = "Wrap the model or function in torch.compile, which joins them into few kernels.",
     [FRAMEWORK_CUPY] =
         "Put the expression in a function with @cupy.fuse(), or in a cupy.ElementwiseKernel."}};

static const struct rule unfused_optimizer = {
    "unfused", "The optimizer is not fused",
    "an optimizer that runs several kernels for each update" LEAST_SAVING,
    "Pass fused=True to the optimizer. Adam, AdamW, SGD and Adagrad take it."};

/* A reduction takes in the operations around it, and is no shorter for that. */
enum use { NOT_FUSIBLE, REDUCTION, OPERATION, LIKE_AN_OPTIMIZER, IN_AN_OPTIMIZER };

/* What becomes of a piece of work. Whatever is not the head of its run loses its launch too. */
enum fate { STAYS, JOINS, JOINS_OPTIMIZER, HEADS_OPTIMIZER };

struct fusion {
    const struct flow *flow;
    uint8_t *uses;  /* By shape. */
    uint8_t *fates; /* By work. */
    bool optimizer; /* Which of the two rules is being replayed. */
    struct {
        struct blames blames;
        int64_t launches; /* That would be spared. */
    } found[2];
};

static enum use use_of(const struct flow *flow, const struct shape *shape)
{
    struct kernel_class class = flow_class(flow, shape);
    const char *name = profile_string(flow->profile, shape->name);
    if (class.traits & (TRAIT_FUSED | TRAIT_GENERATED) || framework_of_kernel(name) == FRAMEWORK_NONE)
        return NOT_FUSIBLE;
    if (class.kind == KERNEL_REDUCTION || class.kind == KERNEL_NORMALIZATION)
        return REDUCTION;
    if (class.kind != KERNEL_ELEMENTWISE && class.kind != KERNEL_OPTIMIZER)
        return NOT_FUSIBLE;
    if (shape->stack)
        return purpose_of_stack(flow->profile, shape->stack) & PURPOSE_OPTIMIZER ? IN_AN_OPTIMIZER
                                                                                 : OPERATION;
    return class.kind == KERNEL_OPTIMIZER || purpose_is_update(name) ? LIKE_AN_OPTIMIZER : OPERATION;
}

static int64_t removed_ns(const struct fusion *fusion, uint32_t index)
{
    struct work work = flow_work(fusion->flow, index);
    int64_t ns = work.end - work.start;
    enum fate fate = fusion->fates[index];
    return fate == STAYS ? 0 : ns - ns / (fate == JOINS ? KEPT_PARTS : OPTIMIZER_KEPT_PARTS);
}

static void add_run(struct fusion *fusion, uint32_t first, uint32_t end)
{
    const struct flow *flow = fusion->flow;
    uint32_t longest = first, reductions = 0;
    bool optimizer = false, passes_again = false;
    for (uint32_t i = first; i < end; i++) {
        struct work work = flow_work(flow, i), most = flow_work(flow, longest);
        longest = work.end - work.start > most.end - most.start ? i : longest;
        optimizer |= fusion->uses[work.shape] > OPERATION;
        reductions += fusion->uses[work.shape] == REDUCTION;
        passes_again |= flow_shape(flow, work)->name != flow_shape(flow, most)->name;
    }
    /* One kernel over and over works on other tensors each time, or is a loop of its own. */
    if (!passes_again || reductions == end - first)
        return;
    for (uint32_t i = first; i < end; i++) {
        struct work work = flow_work(flow, i);
        if (fusion->uses[work.shape] == REDUCTION)
            continue;
        fusion->fates[i] = optimizer      ? (i == longest ? HEADS_OPTIMIZER : JOINS_OPTIMIZER)
                           : i == longest ? STAYS
                                          : JOINS;
        fusion->found[optimizer].launches += !flow_shape(flow, work)->in_graph && fusion->fates[i] != STAYS;
        blames_add_work(&fusion->found[optimizer].blames, flow, i, work.end - work.start);
    }
}

static bool continues_run(const struct fusion *fusion, uint32_t index)
{
    const struct flow *flow = fusion->flow;
    struct work work = flow_work(flow, index), before = flow_work(flow, index - 1);
    enum use use = fusion->uses[work.shape], earlier = fusion->uses[before.shape];
    return use != NOT_FUSIBLE && earlier != NOT_FUSIBLE && work.previous == index - 1 &&
           (use == IN_AN_OPTIMIZER) == (earlier == IN_AN_OPTIMIZER);
}

static bool is_replayed(const struct fusion *fusion, uint32_t work)
{
    return fusion->fates[work] != STAYS && (fusion->fates[work] != JOINS) == fusion->optimizer;
}

static void fused_call(const void *context, const struct flow *flow, uint32_t index, struct call_cost *cost)
{
    const struct fusion *fusion = context;
    struct call call = flow_call(flow, index);
    if (call.work != NO_INDEX && flow_site(flow, call)->role == CALL_LAUNCH &&
        is_replayed(fusion, call.work) && fusion->fates[call.work] != HEADS_OPTIMIZER &&
        cost->gap <= flow->long_gap_ns)
        cost->gap = cost->own = 0;
}

static void fused_work(const void *context, const struct flow *flow, uint32_t work, struct work_cost *cost)
{
    (void)flow;
    if (is_replayed(context, work)) {
        cost->duration -= removed_ns(context, work);
        cost->spacing = min64(cost->spacing, 0);
    }
}

static void report(struct inquiry *inquiry, struct fusion *fusion, bool optimizer)
{
    const struct blames *blames = &fusion->found[optimizer].blames;
    fusion->optimizer = optimizer;
    char *launches = fusion->found[optimizer].launches
                         ? must_asprintf(", of which %s need no launch of their own,",
                                         units_count(fusion->found[optimizer].launches).text)
                         : must_strdup("");
    if (blames->count)
        inquiry_report(inquiry, optimizer ? &unfused_optimizer : &unfused_operations,
                       inquiry_saving(inquiry, &(struct change){fused_call, fused_work, fusion}), blames,
                       "%s %s kernels%s each made a pass over memory. They took %s, or %s of the time.",
                       units_count(blames->count).text, optimizer ? "of its" : "adjacent elementwise",
                       launches, units_ns(blames->ns).text,
                       units_share((double)blames->ns / (double)window_span_ns(&inquiry->window)).text);
    free(launches);
    blames_free(&fusion->found[optimizer].blames);
}

void rules_of_fusion(struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    const struct window *window = &inquiry->window;
    if (inquiry->framework != FRAMEWORK_PYTORCH && inquiry->framework != FRAMEWORK_CUPY)
        return;
    struct fusion fusion = {flow, must_calloc(flow->shapes.count, 1), must_calloc(flow->works.count, 1)};
    vec_each (shape, &flow->shapes)
        fusion.uses[shape - flow->shapes.at] = (uint8_t)use_of(flow, shape);
    const struct steps *steps = &inquiry->use->steps;
    size_t step = steps_count(steps) ? steps_find_at(steps, window->from) : 0;
    for (uint32_t first = window->first_work, i = first + 1; i <= window->end_work; i++) {
        bool in_step = step >= steps_count(steps) || i < steps_at(steps, step + 1).work;
        step += !in_step;
        bool has_room = i - first < MOST_FUSED ||
                        (i < window->end_work && fusion.uses[flow_work(flow, i).shape] > OPERATION);
        if (i < window->end_work && in_step && has_room && continues_run(&fusion, i))
            continue;
        if (i - first > 1)
            add_run(&fusion, first, i);
        first = i;
    }
    report(inquiry, &fusion, false);
    report(inquiry, &fusion, true);
    free(fusion.uses);
    free(fusion.fates);
}
