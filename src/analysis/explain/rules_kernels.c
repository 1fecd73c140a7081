/* Applies kernel_faults.h to the kernels that take most of the time. */
#include "analysis/explain/kernel_faults.h"

#include "analysis/explain/commands.h"
#include "analysis/inspection/inspection.h"
#include "base/real.h"
#include "base/text.h"
#include "cuda/peers.h"
#include "profile/names.h"
#include "profile/operators.h"
#include "table/units.h"

/* What bounds a kernel is told for this many of those that take this share of the time. */
#define MOST_HINTS 3
#define HINT_LEAST_SHARE 0.1

static const struct rule memory_bound = {"memory_bound", "A kernel is bound by memory",
                                         "a memory unit is the busiest, at 60% or more of its peak",
                                         "Only moving fewer bytes will speed it up: fuse it with its "
                                         "neighbours, use narrower types, or reuse data "
                                         "through shared memory and registers."};

static const struct rule compute_bound = {"compute_bound", "A kernel is bound by compute",
                                          "a compute unit is the busiest, at 60% or more of its peak",
                                          "Only fewer or cheaper instructions will speed it up: tensor "
                                          "cores, lower precision, fast math, or a better "
                                          "algorithm."};

static const struct rule needs_counters = {
    "needs_counters", "Counters would tell what bounds the longest kernel",
    "the kernel with the most time lacks the counters that tell, and takes 10% or more",
    "Record those counters and explain that profile, to see whether memory, compute or latency bounds it, "
    "and to check for uncoalesced access, bank conflicts, divergence and local memory."};

/* All launches of one kernel. */
struct kernel {
    int64_t name, total_ns;
    double company_ns;
    VEC(const struct kernel_group *) groups; /* The longest first. */
};

struct kernel_inquiry {
    struct inquiry *inquiry;
    VEC(struct kernel) kernels;
    /* What shares are of: the window, and that on every GPU. Without a timeline, both are the kernels' time.
     */
    int64_t span_ns, gpu_ns;
};

struct shortening {
    int64_t name;
    double share;
};

static void shorter_work(const void *context, const struct flow *flow, uint32_t work, struct work_cost *cost)
{
    const struct shortening *shortening = context;
    const struct shape *shape = flow_shape(flow, flow_work(flow, work));
    if (shape->kind == ROW_KERNEL && shape->name == shortening->name)
        cost->duration -= real_to_int(shortening->share * (double)cost->duration);
}

static bool matters(const struct kernel_inquiry *each, double ns)
{
    return ns > 0 && ns >= LEAST_SHARE * (double)each->gpu_ns;
}

static struct suspect suspect_of(const struct kernel_inquiry *each, const struct kernel *kernel,
                                 const struct kernel_group *group)
{
    return (struct suspect){group, names_full(each->inquiry->flow->profile, kernel->name),
                            kernel->company_ns / (double)kernel->total_ns};
}

/* Takes over `figures`, which may be NULL. */
static struct finding *add_finding(const struct kernel_inquiry *each, const struct rule *rule,
                                   int64_t saving_ns, const struct kernel *kernel,
                                   const struct kernel_group *group, char *figures)
{
    const struct flow *flow = each->inquiry->flow;
    int64_t launches = 0;
    vec_each (member, &kernel->groups)
        launches += (*member)->launches;
    char *evidence =
        must_asprintf("%s launch%s took %s, which is %s of the time.%s%s", units_count(launches).text,
                      launches == 1 ? "" : "es", units_ns(kernel->total_ns).text,
                      units_share((double)kernel->total_ns / (double)each->gpu_ns).text, figures ? " " : "",
                      figures ? figures : "");
    free(figures);
    struct finding *finding = inquiry_add(each->inquiry, rule, &(struct blames){0}, evidence);
    finding->span_ns = each->span_ns;
    finding->subject = kernel->name;
    finding->frame = stacks_user_frame(flow->profile, group->longest.stack);
    struct doer doer = operators_of_work(flow->profile, AS_WORK(&group->longest));
    finding->culprits = (struct culprits){flow->profile->frames.at[doer.op].name,
                                          operators_folded_path(flow->profile, doer.module)};
    finding->start = group->longest.start;
    finding->end = group->longest.end;
    if (saving_ns != UNKNOWN)
        inquiry_credit(each->inquiry, finding, saving_ns);
    return finding;
}

/* Names the line inside the kernel, or else the command that finds it. */
static void look_inside(const struct flow *flow, const struct kernel_row *kernel, enum trouble trouble,
                        struct finding *finding)
{
    if (!trouble)
        return;
    struct inspection inspection = inspection_make(flow->profile, kernel->name, true);
    const struct inspected_line *line =
        inspection.kernels.count ? inspection_worst_line(inspection.kernels.at, trouble) : NULL;
    if (line) {
        char *described = activity_describe(&line->activity, &inspection.kernels.at->whole, trouble),
             *evidence = must_asprintf("%s This line has %s.", finding->evidence, described);
        free(described);
        free(finding->evidence);
        finding->evidence = evidence;
        finding->inner_file = must_strdup(line->file);
        finding->inner_line = line->line;
    } else {
        finding->command = commands_for_inspect(flow->profile, flow->process, kernel);
    }
    inspection_free(&inspection);
}

static bool judge_fault(const struct kernel_inquiry *each, const struct kernel *kernel,
                        const struct kernel_fault *fault)
{
    struct suspect worst = {0};
    double removable = 0, most = 0;
    vec_each (group, &kernel->groups) {
        struct suspect suspect = suspect_of(each, kernel, *group);
        double ns = fault->removable(&suspect) * (double)(*group)->total_ns;
        removable += ns > 0 ? ns : 0;
        if (ns > most) {
            most = ns;
            worst = suspect;
        }
    }
    if (!worst.group || !matters(each, removable) || removable > (double)kernel->total_ns)
        return false;
    struct shortening shortening = {kernel->name, removable / (double)kernel->total_ns};
    int64_t saving =
        each->inquiry->use->no_timeline
            ? (int64_t)removable
            : inquiry_saving(each->inquiry, &(struct change){.work = shorter_work, .context = &shortening});
    if (!inquiry_matters(each->inquiry, saving))
        return false;
    struct finding *finding =
        add_finding(each, &fault->rule, saving, kernel, worst.group, fault->describe(&worst));
    look_inside(each->inquiry->flow, &worst.group->longest, fault->trouble, finding);
    return true;
}

static char *describe_measured(const struct kernel *kernel)
{
    int64_t measured = 0;
    vec_each (group, &kernel->groups)
        measured += (*group)->measured;
    return measured
               ? must_asprintf(
                     "It has counters on %s of them, but not for the use of its compute and memory units.",
                     units_count(measured).text)
               : must_strdup("It has no counters.");
}

static void add_hint(const struct kernel_inquiry *each, const struct kernel *kernel)
{
    const struct flow *flow = each->inquiry->flow;
    const struct kernel_group *group = kernel->groups.at[0];
    vec_each (member, &kernel->groups)
        group = !kernels_bound(group) && kernels_bound(*member) ? *member : group;
    struct suspect suspect = suspect_of(each, kernel, group);
    const char *bound = kernels_bound(group);
    if (bound) {
        const struct rule *rule = text_equals(bound, "memory")    ? &memory_bound
                                  : text_equals(bound, "compute") ? &compute_bound
                                                                  : &kernel_latency_fault.rule;
        add_finding(each, rule, UNKNOWN, kernel, group, kernel_describe_units(&suspect))->command =
            commands_for_inspect(flow->profile, flow->process, &group->longest);
    } else if (kernel == each->kernels.at) {
        add_finding(each, &needs_counters, UNKNOWN, kernel, group, describe_measured(kernel))->command =
            commands_for_counters(flow->profile, flow->process, "explain", &group->longest);
    }
}

static void judge_kernel(const struct kernel_inquiry *each, const struct kernel *kernel)
{
    bool explained = false;
    for (const struct kernel_fault *fault = kernel_faults; fault->removable; fault++)
        explained |= judge_fault(each, kernel, fault);
    if (!explained && judge_fault(each, kernel, &kernel_latency_fault))
        return;
    if (kernel < each->kernels.at + MOST_HINTS &&
        (double)kernel->total_ns >= HINT_LEAST_SHARE * (double)each->gpu_ns)
        add_hint(each, kernel);
}

static int longest_first(const void *a, const void *b)
{
    return compare64(((const struct kernel *)b)->total_ns, ((const struct kernel *)a)->total_ns);
}

static void join_groups(struct kernel_inquiry *each, const struct kernel_groups *groups)
{
    const struct flow *flow = each->inquiry->flow;
    struct idmap numbers = {0};
    vec_reserve(&each->kernels, 1);
    vec_each (group, &groups->all) {
        size_t number = idmap_number(&numbers, group->longest.name);
        if (number == each->kernels.count)
            vec_push(&each->kernels, (struct kernel){group->longest.name});
        vec_push(&each->kernels.at[number].groups, group);
        each->kernels.at[number].total_ns += group->total_ns;
    }
    for (size_t i = 0; i < flow->shapes.count; i++) {
        int64_t number =
            flow->shapes.at[i].kind == ROW_KERNEL ? idmap_get(&numbers, flow->shapes.at[i].name) : UNKNOWN;
        if (number != UNKNOWN)
            each->kernels.at[number].company_ns += flow->company_ns.at[i];
    }
    idmap_free(&numbers);
    vec_sort(&each->kernels, longest_first);
}

bool rules_of_kernels(struct inquiry *inquiry)
{
    const struct window *window = &inquiry->window;
    struct kernel_groups groups = {true, window->from, window->to, &inquiry->flow->excerpt};
    kernels_gather(&groups, inquiry->flow->profile, inquiry->flow->process);
    struct kernel_inquiry each = {inquiry, .span_ns = window_span_ns(window)};
    join_groups(&each, &groups);
    vec_each (kernel, &each.kernels)
        each.span_ns += inquiry->use->no_timeline ? kernel->total_ns : 0;
    each.gpu_ns = each.span_ns * (inquiry->use->no_timeline ? 1 : (int64_t)inquiry->flow->devices.count);
    vec_each (kernel, &each.kernels) {
        if (matters(&each, (double)kernel->total_ns) &&
            !peers_of(profile_string(inquiry->flow->profile, kernel->name)))
            judge_kernel(&each, kernel);
        vec_free(&kernel->groups);
    }
    bool judged = !each.kernels.count || each.kernels.at[0].total_ns > 0;
    vec_free(&each.kernels);
    kernels_free(&groups);
    return judged;
}
