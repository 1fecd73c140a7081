/* Rules about GPU memory that grows, and that runs out. */
#include "analysis/explain/rule.h"

#include "analysis/held.h"
#include "analysis/ledger.h"
#include "base/real.h"
#include "table/units.h"

/* A cache that fills grows ever more slowly. A leak grows in each of these parts of the steady steps, by at
 * least this share of its mean. */
#define PARTS 4
#define STEADY_GROWTH 0.4
#define LEAST_STEPS 8
#define LEAST_GROWTH_BYTES (8 << 20)

static const struct rule out_of_memory_rule = {
    "out_of_memory",
    "The GPU ran out of memory",
    "an allocation that failed, after which none succeeded and the program did not end well",
    "Free what is no longer needed, or work on less data at once. nvidia-smi shows whether other processes "
    "hold memory too.",
    {[FRAMEWORK_PYTORCH] = "Drop tensors that are no longer needed, use a smaller batch or activation "
                           "checkpointing, or, if sizes vary, "
                           "set PYTORCH_ALLOC_CONF=expandable_segments:True. nvidia-smi shows whether other "
                           "processes hold memory too."},
    URGENCY_FAILURE};

static const struct rule memory_growth = {
    "memory_growth",
    "GPU memory grows with each step",
    "held memory that rises through all four quarters of the steady steps, by 8 MiB or more",
    "Look for what this line allocates and nothing frees, such as results that are kept in a list.",
    {[FRAMEWORK_PYTORCH] =
         "Look for tensors that outlive their step, such as losses or outputs that are kept in a list or "
         "added to a total. "
         "One that needs gradients keeps all that it was computed from: keep its .item() or .detach()."},
    URGENCY_GROWTH};

static const struct rule cache_growth = {
    "memory_growth", "GPU memory grows with each token",
    "the same growth in steps that concatenate tensors for attention, and train nothing",
    "A cache of keys and values does that until its request ends. A static cache takes its memory once."};

static bool is_on_gpu(int64_t kind)
{
    return kind == MEMORY_DEVICE || kind == MEMORY_TENSORS;
}

struct levels {
    int64_t times[PARTS + 1], bytes[PARTS + 1]; /* Held on all GPUs at each time. */
    struct idmap held;                          /* By device. */
    int64_t total;
};

static bool follow(void *context, const struct account *account, int64_t time)
{
    struct levels *levels = context;
    if (!is_on_gpu(account->kind))
        return true;
    levels->total += account->held_bytes - max64(idmap_get(&levels->held, account->device), 0);
    idmap_put(&levels->held, account->device, max64(account->held_bytes, 0));
    for (size_t i = 0; i <= PARTS; i++)
        levels->bytes[i] = time < levels->times[i] ? levels->total : levels->bytes[i];
    return true;
}

static struct finding *add_at(struct inquiry *inquiry, const struct rule *rule, const struct held_line *line,
                              char *evidence)
{
    struct finding *finding = inquiry_add(inquiry, rule, &(struct blames){0}, evidence);
    finding->frame = line ? line->frame : 0;
    return finding;
}

static bool fills_a_cache(const struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    bool attends = false, concatenates = false, trains = false;
    vec_each (shape, &flow->shapes) {
        const char *name = profile_string(flow->profile, shape->name);
        attends |= flow_class(flow, shape).kind == KERNEL_ATTENTION;
        concatenates |= strstr(name, "CatArray") != NULL;
        trains |= flow_class(flow, shape).kind == KERNEL_OPTIMIZER || strcasestr(name, "backward");
    }
    return attends && concatenates && !trains && !inquiry->use->steps.inner.bounds &&
           flow->process->ending.status <= 0;
}

static void report_growth(struct inquiry *inquiry, const struct levels *levels, int64_t steps)
{
    const struct flow *flow = inquiry->flow;
    held_lines before = held_by_line(flow->profile, flow->process, levels->times[0], HELD_BY_LINE),
               after = held_by_line(flow->profile, flow->process, HELD_AT_WORST, HELD_BY_LINE);
    const struct held_line *worst = NULL;
    int64_t most = 0, each = (levels->bytes[PARTS] - levels->bytes[0]) / steps;
    vec_each (line, &after) {
        int64_t growth = line->bytes - held_bytes_of(flow->profile, &before, line);
        if (is_on_gpu(line->kind) && growth > most) {
            most = growth;
            worst = line;
        }
    }
    char *holder = worst && worst->frame
                       ? must_asprintf(" At the peak, this line held %s.", units_bytes(worst->bytes).text)
                       : must_strdup("");
    struct finding *finding =
        add_at(inquiry, fills_a_cache(inquiry) ? &cache_growth : &memory_growth, worst,
               must_asprintf("It grew by %s a step: from %s to %s in %s steps.%s", units_bytes(each).text,
                             units_bytes(levels->bytes[0]).text, units_bytes(levels->bytes[PARTS]).text,
                             units_count(steps).text, holder));
    finding->start = levels->times[0];
    finding->end = levels->times[PARTS];
    free(holder);
    vec_free(&before);
    vec_free(&after);
}

static void judge_growth(struct inquiry *inquiry)
{
    const struct steps *steps = &inquiry->use->steps;
    size_t count = steps_steady(steps) - 1;
    struct levels levels = {0};
    for (size_t i = 0; i <= PARTS; i++)
        levels.times[i] = steps_host_time(steps, steps->warm_up + count * i / PARTS);
    struct ledger ledger = {follow, &levels, levels.times[PARTS],
                            ledger_has_tensors(inquiry->flow->profile, inquiry->flow->process)};
    ledger_read(&ledger, inquiry->flow->profile, inquiry->flow->process);
    int64_t growth = levels.bytes[PARTS] - levels.bytes[0];
    bool steady = growth >= LEAST_GROWTH_BYTES;
    for (size_t i = 0; i < PARTS; i++)
        steady &= (double)(levels.bytes[i + 1] - levels.bytes[i]) >= STEADY_GROWTH * (double)growth / PARTS;
    if (steady)
        report_growth(inquiry, &levels, real_to_int((double)count * steps_scale(steps)));
    ledger_free(&ledger);
    idmap_free(&levels.held);
}

static char *describe_failure(const struct profile *profile, const struct held_failure *failure, int64_t held)
{
    char *place = stacks_location(profile, stacks_user_frame(profile, failure->stack));
    char *text =
        failure->name
            ? must_asprintf("%s failed%s%s while the process held %s", profile_string(profile, failure->name),
                            place ? " at " : "", place ? place : "", units_bytes(held).text)
            : must_asprintf("PyTorch found no room for %s%s%s. It had reserved %s, and tensors held %s",
                            units_bytes(failure->bytes).text, place ? " at " : "", place ? place : "",
                            units_bytes(failure->reserved).text, units_bytes(failure->allocated).text);
    free(place);
    return text;
}

static void judge_failure(struct inquiry *inquiry)
{
    const struct flow *flow = inquiry->flow;
    const struct ending_row *ending = &flow->process->ending;
    if (ending->how == ENDED_EXIT && !ending->status)
        return;
    struct held_failure failure = held_failure(flow->profile, flow->process);
    /* A program that went on for whole steps has coped. */
    if (failure.start == UNKNOWN ||
        (steps_count(&inquiry->use->steps) > 1 &&
         failure.start < steps_host_time(&inquiry->use->steps, steps_count(&inquiry->use->steps) - 2)))
        return;
    held_lines lines = held_by_line(flow->profile, flow->process, failure.start, HELD_BY_LINE);
    const struct held_line *most = NULL;
    int64_t held = 0;
    vec_each (line, &lines) {
        most = !most && is_on_gpu(line->kind) && !line->unseen ? line : most;
        held += is_on_gpu(line->kind) ? line->bytes : 0;
    }
    char *what = describe_failure(flow->profile, &failure, held);
    char *holder = !most || !most->frame ? must_strdup("")
                   : !failure.name && most->kind != MEMORY_TENSORS
                       ? must_asprintf(". This line made it reserve %s", units_bytes(most->bytes).text)
                       : must_asprintf(", %s of it from this line", units_bytes(most->bytes).text);
    struct finding *finding =
        add_at(inquiry, &out_of_memory_rule, most, must_asprintf("%s%s.", what, holder));
    finding->frame = finding->frame ? finding->frame : stacks_user_frame(flow->profile, failure.stack);
    finding->subject = failure.name;
    finding->start = failure.start;
    finding->end = max64(failure.start, failure.end);
    free(what);
    free(holder);
    vec_free(&lines);
}

void rules_of_memory(struct inquiry *inquiry)
{
    judge_failure(inquiry);
    const int64_t *rows = inquiry->flow->process->rows;
    if ((rows[ROW_MEMORY] || rows[ROW_TENSOR]) && steps_steady(&inquiry->use->steps) > LEAST_STEPS)
        judge_growth(inquiry);
}
