/* Where host threads spent their CPU time, from samples of their stacks. */
#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/view.h"
#include "base/text.h"
#include "profile/scan.h"

#include <math.h>

#define FUNCTION_ROWS 25
#define THREAD_ROWS 10
#define LONGEST_SAMPLE_NS (60 * NS_PER_S) /* Keeps the sums of a damaged recording from overflowing. */

struct weight {
    int64_t samples, ns;
};

struct stack_time {
    int64_t frame;
    struct weight weight;
};

struct thread_time {
    const struct process *process;
    int64_t id;
    struct weight weight;
};

/* The frames of a module that have no symbol count as one function. */
struct function_time {
    int64_t name, module;
    struct weight own;
    int64_t total_ns;
    const struct stack_time *counted; /* The last stack in `total_ns`, so that recursion counts once. */
};

struct sums {
    const struct profile *profile;
    struct weight whole;
    struct idmap stack_numbers;
    struct pool thread_keys, function_keys;
    VEC(struct stack_time) stacks;
    VEC(struct thread_time) threads;
    VEC(struct function_time) functions;
};

static void add_weight(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->ns += more.ns;
}

static bool visit(void *context, const struct batch *batch)
{
    struct sums *sums = context;
    const struct cpu_sample_row *rows = batch->rows;
    for (const struct cpu_sample_row *row = rows; row < rows + batch->count; row++) {
        if (row->idle > 0) /* Its thread may have been asleep. */
            continue;
        int64_t key[] = {(int64_t)batch->process->number, row->thread};
        size_t stack = idmap_number(&sums->stack_numbers, row->stack),
               thread = pool_add(&sums->thread_keys, key, sizeof key);
        if (stack == sums->stacks.count)
            vec_push(&sums->stacks, (struct stack_time){row->stack});
        if (thread == sums->threads.count)
            vec_push(&sums->threads, (struct thread_time){batch->process, row->thread});
        struct weight weight = {1, min64(max64(row->weight_ns, 0), LONGEST_SAMPLE_NS)};
        add_weight(&sums->stacks.at[stack].weight, weight);
        add_weight(&sums->threads.at[thread].weight, weight);
        add_weight(&sums->whole, weight);
    }
    return true;
}

static struct function_time *function_of(struct sums *sums, const struct frame_row *frame)
{
    int64_t key[] = {frame->name, frame->module};
    size_t number = pool_add(&sums->function_keys, key, sizeof key);
    if (number == sums->functions.count)
        vec_push(&sums->functions, (struct function_time){frame->name, frame->module});
    return &sums->functions.at[number];
}

static void add_stack(struct sums *sums, const struct stack_time *stack)
{
    const struct frame_row *frames = sums->profile->frames.at;
    add_weight(&function_of(sums, &frames[stack->frame])->own, stack->weight);
    int64_t id = stack->frame;
    do {
        struct function_time *function = function_of(sums, &frames[id]);
        function->total_ns += function->counted == stack ? 0 : stack->weight.ns;
        function->counted = stack;
        id = frames[id].parent;
    } while (id);
}

static int by_own_time(const void *a, const void *b)
{
    const struct function_time *first = a, *second = b;
    int order = compare64(second->own.ns, first->own.ns);
    order = order ? order : compare64(second->total_ns, first->total_ns);
    return order ? order : compare64(first->name, second->name);
}

static int by_thread_time(const void *a, const void *b)
{
    const struct thread_time *first = a, *second = b;
    int order = compare64(second->weight.ns, first->weight.ns);
    return order ? order : compare64(first->id, second->id);
}

static void put_share(struct table *table, const struct sums *sums, int64_t ns)
{
    table_real(table, sums->whole.ns ? (double)ns / (double)sums->whole.ns : NAN);
    table_int(table, ns);
}

static void add_functions(struct sums *sums, struct report *report)
{
    static const struct column columns[] = {{"share", "Share", UNIT_SHARE},
                                            {"own_ns", "Own time", UNIT_NS},
                                            {"total_ns", "With callees", UNIT_NS},
                                            {"samples", "Samples", UNIT_COUNT},
                                            {"module", "Module", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"short_module", "Module", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                            {"name", "Function", UNIT_TEXT}};
    struct table *table =
        report_add_table(report, "functions", "CPU time by function", columns, COUNT_OF(columns));
    table->screen_rows = FUNCTION_ROWS;
    vec_sort(&sums->functions, by_own_time);
    vec_each (function, &sums->functions) {
        const char *module = profile_text(sums->profile, function->module);
        put_share(table, sums, function->own.ns);
        table_int(table, function->total_ns);
        table_int(table, function->own.samples);
        table_text(table, module);
        table_text(table, module ? text_basename(module) : NULL);
        table_text(table, profile_text(sums->profile, function->name));
    }
}

static void add_threads(struct sums *sums, struct report *report)
{
    const struct column columns[] = {
        WHOSE_COLUMNS(sums->profile),       {"thread", "Thread", UNIT_ID},
        {"share", "Share", UNIT_SHARE},     {"cpu_ns", "CPU time", UNIT_NS},
        {"samples", "Samples", UNIT_COUNT}, {"name", "Name", UNIT_TEXT, COLUMN_OPTIONAL}};
    struct table *table =
        report_add_table(report, "threads", "CPU time by thread", columns, COUNT_OF(columns));
    table->screen_rows = THREAD_ROWS;
    vec_sort(&sums->threads, by_thread_time);
    vec_each (thread, &sums->threads) {
        columns_put_whose(table, thread->process);
        table_int(table, thread->id);
        put_share(table, sums, thread->weight.ns);
        table_int(table, thread->weight.samples);
        table_text(table, process_thread_name(sums->profile, thread->process, thread->id));
    }
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct sums sums = {profile};
    scan_profile(profile,
                 &(struct scan){.kinds = KIND_BIT(ROW_CPU_SAMPLE), .visit = visit, .context = &sums});
    vec_each (stack, &sums.stacks)
        add_stack(&sums, stack);
    report->has_several = true;
    add_functions(&sums, report);
    add_threads(&sums, report);
    if (sums.whole.samples)
        report_note(report, NOTE_INFO,
                    "These times are estimates from samples. A function without a name stands for all of its "
                    "module's code that has no symbols.");
    else
        health_note_empty(profile, report, "CPU samples", "record with `warpspy --cpu-profiling PROGRAM`");
    idmap_free(&sums.stack_numbers);
    pool_free(&sums.thread_keys);
    pool_free(&sums.function_keys);
    vec_free(&sums.stacks);
    vec_free(&sums.threads);
    vec_free(&sums.functions);
    return true;
}

const struct view view_cpu = {"cpu", "Sampled CPU time of the host, by function and by thread", build};
