#include "analysis/operators/sums.h"

#include "analysis/health.h"
#include "analysis/kinds.h"
#include "analysis/operators/flops.h"
#include "analysis/peaks.h"
#include "base/keymap.h"
#include "profile/filter.h"
#include "profile/names.h"
#include "profile/scan.h"

/* What an operator's calls are worked out from. */
struct counts {
    int64_t calls[PERIODS], captured_calls;
    int64_t node_runs[PERIODS], nodes, launches; /* All but the steady runs ignore the filter. */
    bool wraps_arithmetic;                       /* It calls another operator that has the same FLOPs. */
    const struct device_row *device;
    struct idmap ns_by_kernel;
};

struct summing {
    struct sums sums;
    struct keymap operator_keys, nodes;
    struct idmap by_doer, module_numbers;
    VEC(struct counts) counts; /* By operator. */
    bool filtered;
};

static size_t number_of(struct summing *summing, struct doer doer)
{
    const struct profile *profile = summing->sums.profile;
    const struct frame_row *op = &profile->frames.at[doer.op];
    int64_t key[] = {op->name, op->shapes, op->type, op->arguments, doer.phase};
    size_t number = keymap_number(&summing->operator_keys, key, COUNT_OF(key));
    if (number == summing->counts.count) {
        double flops = flops_of_call(profile_string(profile, op->name), profile_string(profile, op->shapes),
                                     profile_string(profile, op->arguments));
        vec_push(&summing->sums.operators, (struct operator_sum){op->name, op->shapes, op->type,
                                                                 op->arguments, doer.phase, .flops = flops});
        vec_push(&summing->counts, (struct counts){0});
    }
    return number;
}

static struct doer outer_of(const struct profile *profile, struct doer doer)
{
    return operators_of(profile, profile->frames.at[doer.op].parent);
}

static bool is_passed_on(const struct profile *profile, struct doer doer)
{
    return doer.op && profile->frames.at[outer_of(profile, doer).op].name == profile->frames.at[doer.op].name;
}

static size_t operator_of(struct summing *summing, struct doer doer)
{
    const struct profile *profile = summing->sums.profile;
    int64_t slot = (int64_t)doer.op * PHASE_COUNT + doer.phase, number = idmap_get(&summing->by_doer, slot);
    if (number != UNKNOWN)
        return (size_t)number;
    number = (int64_t)number_of(summing, doer);
    idmap_put(&summing->by_doer, slot, number);
    if (!isnan(summing->sums.operators.at[number].flops) && !is_passed_on(profile, doer)) {
        size_t outer = number_of(summing, outer_of(profile, doer));
        summing->counts.at[outer].wraps_arithmetic = true;
    }
    return (size_t)number;
}

static struct spent *module_of(struct summing *summing, struct doer doer)
{
    size_t number = idmap_number(&summing->module_numbers, (int64_t)doer.module * PHASE_COUNT + doer.phase);
    if (number == summing->sums.modules.count)
        vec_push(&summing->sums.modules, (struct module_sum){doer.module, doer.phase});
    return &summing->sums.modules.at[number].spent;
}

static void count_work(struct summing *summing, const struct batch *batch, const struct work_row *work,
                       struct counts *counts)
{
    counts->launches += estimate_launches(batch->process, batch->kind, work);
    if (work->graph == UNKNOWN || batch->kind == ROW_REPLAY)
        return;
    int64_t key[] = {(int64_t)batch->process->number, work->graph, work->node};
    size_t known = summing->nodes.count;
    counts->nodes += keymap_number(&summing->nodes, key, COUNT_OF(key)) == known;
    counts->node_runs[WHOLE_RUN]++;
}

static void add_work(struct summing *summing, const struct batch *batch, const struct work_row *work)
{
    struct sums *sums = &summing->sums;
    const struct process *process = batch->process;
    struct doer doer = operators_of_work(sums->profile, work);
    size_t number = operator_of(summing, doer);
    struct counts *counts = &summing->counts.at[number];
    bool steady = steady_has_work(&sums->steady.processes.at[process->number], process, batch->kind, work);
    struct spent *both[] = {&sums->operators.at[number].spent, module_of(summing, doer)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->launches += estimate_launches(process, batch->kind, work);
        for (enum period period = 0; period <= steady; period++)
            estimate_add(&both[i]->time[period], process, batch->kind, work);
    }
    if (!summing->filtered)
        count_work(summing, batch, work, counts);
    counts->node_runs[STEADY_STEPS] += steady && work->graph != UNKNOWN;
    counts->device = counts->device ? counts->device : process_device(process, work->device);
    if (batch->kind != ROW_KERNEL)
        return;
    /* The steady steps have the last word, since a tuner's trials come before them. */
    int64_t kernel = ((const struct kernel_row *)work)->name * PERIODS + steady;
    int64_t ns = max64(estimate_row_ns(process, ROW_KERNEL, work), 0);
    idmap_put(&counts->ns_by_kernel, kernel,
              max64(max64(idmap_get(&counts->ns_by_kernel, kernel), 0) + ns, 0));
}

static bool visit_work(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        add_work(context, batch, batch_row(batch, i));
    return true;
}

/* A call that begins before its step's first launch ends after it. */
static void add_call(struct summing *summing, const struct process *process, const struct operator_row *call,
                     struct doer doer, int times)
{
    size_t number = operator_of(summing, doer);
    struct counts *counts = &summing->counts.at[number];
    if (call->captured > 0) {
        counts->captured_calls += times;
        return;
    }
    counts->calls[WHOLE_RUN] += times;
    if (steady_has_host_time(&summing->sums.steady.processes.at[process->number], call->end - 1))
        counts->calls[STEADY_STEPS] += times;
}

/* An operator that passes the call on to itself, as under autocast, was called once. */
static void count_call(struct summing *summing, const struct process *process,
                       const struct operator_row *call)
{
    const struct profile *profile = summing->sums.profile;
    struct doer doer = operators_of(profile, call->stack);
    add_call(summing, process, call, doer, 1);
    if (is_passed_on(profile, doer))
        add_call(summing, process, call, outer_of(profile, doer), -1);
}

static bool visit_unfiltered(void *context, const struct batch *batch)
{
    struct summing *summing = context;
    for (size_t i = 0; i < batch->count; i++) {
        const void *row = batch_row(batch, i);
        if (batch->kind == ROW_OPERATOR) {
            count_call(summing, batch->process, row);
        } else {
            size_t number = operator_of(summing, operators_of_work(summing->sums.profile, row));
            count_work(summing, batch, row, &summing->counts.at[number]);
        }
    }
    return true;
}

static int64_t top_kernel(const struct idmap *ns_by_kernel)
{
    struct idmap_slot top = {0, UNKNOWN};
    for (size_t i = 0; i < ns_by_kernel->capacity; i++) {
        struct idmap_slot slot = ns_by_kernel->slots[i];
        int order = compare64(slot.key % PERIODS, top.key % PERIODS);
        top = slot.value != UNKNOWN && (order ? order > 0 : slot.value > top.value) ? slot : top;
    }
    return top.key / PERIODS;
}

/* A graph's replay repeats the calls that were captured. A filter keeps calls as it keeps their launches. */
static void finish(const struct profile *profile, struct operator_sum *sum, const struct counts *counts)
{
    double calls_per_node = !counts->nodes ? 0
                            : counts->captured_calls
                                ? fmin((double)counts->captured_calls / (double)counts->nodes, 1)
                                : NAN;
    bool known = sum->name && (counts->calls[WHOLE_RUN] > 0 || counts->captured_calls > 0);
    for (enum period period = 0; period < PERIODS; period++)
        sum->calls[period] =
            known ? round((double)counts->calls[period] + calls_per_node * (double)counts->node_runs[period])
                  : NAN;
    sum->calls[WHOLE_RUN] =
        round(sum->calls[WHOLE_RUN] * (double)sum->spent.launches / (double)counts->launches);
    sum->flops = counts->wraps_arithmetic ? NAN : sum->flops;
    sum->top_kernel = top_kernel(&counts->ns_by_kernel);
    sum->peak = NAN;
    if (isnan(sum->flops))
        return;
    const char *dtype = profile_string(profile, sum->dtype);
    sum->is_plain = strcmp(dtype, "float32") == 0 && sum->top_kernel &&
                    kinds_classify(names_full(profile, sum->top_kernel)).traits & TRAIT_PLAIN_FP32;
    sum->peak =
        sum->is_plain ? peaks_plain(counts->device, SINGLE) : peaks_tensor(profile, counts->device, dtype);
}

static int by_time(const void *a, const void *b)
{
    const struct operator_sum *first = a, *second = b;
    int order = sums_compare(&first->spent, &second->spent);
    order = order ? order : compare64(first->name, second->name);
    return order ? order : compare64(first->shapes, second->shapes);
}

static void finish_all(struct summing *summing)
{
    struct sums *sums = &summing->sums;
    size_t kept = 0;
    for (size_t i = 0; i < summing->counts.count; i++) {
        struct operator_sum sum = sums->operators.at[i];
        sums_merge(&sums->all, &sum.spent);
        sums_merge(&sums->phases[sum.phase], &sum.spent);
        if (sum.spent.launches) {
            finish(sums->profile, &sum, &summing->counts.at[i]);
            sums->operators.at[kept++] = sum;
        }
        idmap_free(&summing->counts.at[i].ns_by_kernel);
    }
    sums->operators.count = kept;
    vec_sort(&sums->operators, by_time);
}

struct sums sums_make(const struct profile *profile)
{
    if (!operators_exist(profile))
        return (struct sums){profile};
    struct summing summing = {{profile, steady_find(profile)}, .filtered = filter_of(profile)};
    struct scan work = {GPU_TIME_KINDS, .own_time = true, .visit = visit_work, .context = &summing},
                rest = {KIND_BIT(ROW_OPERATOR) | (summing.filtered ? GPU_TIME_KINDS : 0), .unfiltered = true,
                        .quiet = true, .visit = visit_unfiltered, .context = &summing};
    scan_profile(profile, &work);
    vec_each (process, &profile->processes)
        if (filter_keeps_process(filter_of(profile), *process))
            scan_process(profile, *process, &rest);
    finish_all(&summing);
    keymap_free(&summing.operator_keys);
    keymap_free(&summing.nodes);
    idmap_free(&summing.by_doer);
    idmap_free(&summing.module_numbers);
    vec_free(&summing.counts);
    return summing.sums;
}

void sums_free(struct sums *sums)
{
    steady_free(&sums->steady);
    vec_free(&sums->operators);
    vec_free(&sums->modules);
}

void sums_merge(struct spent *into, const struct spent *from)
{
    into->launches += from->launches;
    for (enum period period = 0; period < PERIODS; period++)
        estimate_merge(&into->time[period], &from->time[period], 1);
}

double sums_share(const struct sums *sums, const struct spent *spent, enum period period)
{
    int64_t ns = estimate_figure(&spent->time[period]).ns;
    return ns == UNKNOWN ? NAN : (double)ns / (double)estimate_ns(&sums->all.time[period]);
}

int sums_compare(const struct spent *first, const struct spent *second)
{
    int order = compare64(estimate_ns(&second->time[STEADY_STEPS]), estimate_ns(&first->time[STEADY_STEPS]));
    order = order ? order
                  : compare64(estimate_ns(&second->time[WHOLE_RUN]), estimate_ns(&first->time[WHOLE_RUN]));
    return order ? order : compare64(second->launches, first->launches);
}

struct figure sums_of_step(const struct sums *sums, const struct spent *spent)
{
    struct figure figure = estimate_figure(&spent->time[STEADY_STEPS]);
    int64_t steps = sums->steady.steps;
    figure.ns = steps && figure.ns != UNKNOWN ? figure.ns / steps : UNKNOWN;
    figure.error_ns = steps && figure.error_ns != UNKNOWN ? figure.error_ns / steps : UNKNOWN;
    return figure;
}

void sums_begin_row(const struct sums *sums, const struct spent *spent, struct table *table)
{
    if (sums_of_step(sums, spent).ns == 0 && sums_of_step(sums, &sums->all).ns)
        table_next_is_minor(table);
}

void sums_note(const struct sums *sums, struct report *report)
{
    if (!operators_exist(sums->profile))
        report_note(report, NOTE_INFO,
                    "No GPU work has an operator or a module. Record PyTorch with `warpspy --ops PROGRAM`; "
                    "JAX needs no flag.");
    else if (!sums->all.launches)
        health_note_empty(sums->profile, report, "GPU work", "none was recorded");
    else
        health_note_estimates(sums->profile, report);
    if (sums->all.time[WHOLE_RUN].in_replays)
        report_note(report, NOTE_INFO,
                    "Graphs were timed as a whole, so the operators in them have calls and no time.");
}
