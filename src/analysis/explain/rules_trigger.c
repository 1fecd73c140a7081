/* How the slow step that a snapshot was taken for differed from the steps before it. */
#include "analysis/explain/rule.h"

#include "analysis/explain/host_samples.h"
#include "analysis/health.h"
#include "format/rows/trigger.h"
#include "profile/cursor.h"
#include "profile/lifetime.h"
#include "profile/names.h"
#include "table/units.h"

#include <stdio.h>

#define USUAL_STEPS 8 /* It is compared with so many, or with those of a second. */
#define MAIN_PARTS 3  /* One thing is the cause if it has one part in so many of the extra time. */
#define SHOWN_PARTS 10
#define MOST_SHOWN 3

#define TRIGGERED "the step that --snapshot-on slow-step took this snapshot for"

enum cause {
    CAUSE_KERNEL,
    CAUSE_COPY,
    CAUSE_REPLAY,
    CAUSE_PAUSE,
    CAUSE_CALL,
    CAUSE_LAUNCH,
    CAUSE_WAIT,
    CAUSE_PEERS,
    CAUSE_MANY
};

static const struct rule rules[] = {
    [CAUSE_KERNEL] = {"slow_step_kernel", "A kernel made the step slow", TRIGGERED,
                      "If its input was no larger than usual, check with nvidia-smi whether another process "
                      "shares this GPU, and whether its clocks were throttled.",
                      .urgency = URGENCY_TRIGGER, .before_subject = ", namely "},
    [CAUSE_COPY] = {"slow_step_copy", "A copy made the step slow", TRIGGERED,
                    "Copy less at once, use pinned memory, or move the copy to a stream of its own.",
                    .urgency = URGENCY_TRIGGER},
    [CAUSE_REPLAY] = {"slow_step_replay", "A graph's replay made the step slow", TRIGGERED,
                      "Check with nvidia-smi whether another process shares this GPU. Without --light, each "
                      "of the graph's nodes is timed.",
                      .urgency = URGENCY_TRIGGER},
    [CAUSE_PAUSE] =
        {"slow_step_host", "A pause on the host made the step slow", TRIGGERED,
         "Look at what ran before this call: input, logging, garbage collection, a lock, or a CPU "
         "quota. --ops samples Python's stacks in such pauses.",
         .urgency = URGENCY_TRIGGER, .before_subject = ", before "},
    [CAUSE_CALL] = {"slow_step_call", "A CUDA call made the step slow", TRIGGERED,
                    "Allocate memory and load code before the loop.", .urgency = URGENCY_TRIGGER,
                    .before_subject = ", namely "},
    [CAUSE_LAUNCH] =
        {"slow_step_launch", "A launch made the step slow", TRIGGERED,
         "A launch is slow while its kernel loads, which a warm-up avoids; or while the GPU's queue "
         "is full, as behind a collective that waits for another rank.",
         .urgency = URGENCY_HELD_UP, .before_subject = ", in "},
    [CAUSE_WAIT] =
        {"slow_step_wait", "A wait for the GPU made the step slow", TRIGGERED,
         "Check with nvidia-smi whether another process shares this GPU. With --light, the work at "
         "fault may not have been timed: --snapshot-traces times all of it for a while.",
         .urgency = URGENCY_HELD_UP, .before_subject = ", in "},
    [CAUSE_PEERS] =
        {"slow_step_collective", "A collective made the step slow", TRIGGERED,
         "It lasts until the last rank has joined. Look at that rank's step, or else at the network.",
         .urgency = URGENCY_HELD_UP, .before_subject = ", namely "},
    [CAUSE_MANY] = {"slow_step_spread", "The step was slow throughout", TRIGGERED,
                    "Look for what slows everything: other processes on these CPUs or this GPU, a CPU quota, "
                    "throttled clocks, or a larger input.",
                    .urgency = URGENCY_HELD_UP}};

enum period { BEFORE, WITHIN, PERIODS };

/* One kernel, copy, graph, call or pause, from one place. */
struct part {
    enum cause cause;
    int64_t name, detail, stack;
    int64_t ns[PERIODS], timed[PERIODS], untimed[PERIODS];
    int64_t start, end, sampled; /* Its longest instance in the step, and the host's stack in that. */
    int64_t own_ns, usual_ns;
};

struct comparison {
    const struct profile *profile;
    int64_t bounds[PERIODS + 1], usual_ns;
    struct keymap numbers;
    VEC(struct part) parts;
};

static struct part *part_for(struct comparison *comparison, enum cause cause, int64_t name, int64_t detail,
                             int64_t stack)
{
    size_t number = keymap_number(&comparison->numbers, (int64_t[]){cause, name, detail, stack}, 4);
    if (number == comparison->parts.count)
        vec_push(&comparison->parts, (struct part){cause, name, detail, stack});
    return &comparison->parts.at[number];
}

/* True if it is now the part's longest instance. */
static bool add_span(const struct comparison *comparison, struct part *part, int64_t start, int64_t end)
{
    int64_t ns = 0;
    for (enum period period = BEFORE; period < PERIODS; period++) {
        ns = min64(end, comparison->bounds[period + 1]) - max64(start, comparison->bounds[period]);
        if (period == BEFORE && ns * SHOWN_PARTS < end - start && end > comparison->bounds[WITHIN])
            continue; /* The GPU may have begun the step's work just before the host began the step. */
        part->ns[period] += max64(ns, 0);
        part->timed[period] += ns > 0;
    }
    if (ns <= 0 || end - start <= part->end - part->start)
        return false;
    part->start = start;
    part->end = end;
    return true;
}

static bool add_work(void *context, const struct batch *batch)
{
    struct comparison *comparison = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        struct part *part =
            batch->kind == ROW_KERNEL
                ? part_for(comparison, CAUSE_KERNEL, ((const struct kernel_row *)work)->name, 0, work->stack)
            : batch->kind == ROW_REPLAY
                ? part_for(comparison, CAUSE_REPLAY, 0, work->graph, work->stack)
                : part_for(comparison, CAUSE_COPY, 0,
                           batch->kind == ROW_COPY ? ((const struct copy_row *)work)->kind : COPY_KIND_COUNT,
                           work->stack);
        int64_t issued = work_sampling(batch->kind, work)->issued;
        if (work_is_timed(work))
            add_span(comparison, part, work->start, work->end);
        else if (issued >= comparison->bounds[BEFORE] && issued < comparison->bounds[PERIODS])
            part->untimed[issued >= comparison->bounds[WITHIN]]++;
    }
    return true;
}

static enum cause cause_of(const struct site *site)
{
    if (site->role == CALL_LAUNCH || site->role == CALL_GRAPH)
        return CAUSE_LAUNCH;
    return site->may_wait && site->role != CALL_ALLOCATE ? CAUSE_WAIT : CAUSE_CALL;
}

static void add_calls(struct comparison *comparison, const struct flow *flow)
{
    for (uint32_t i = 0; i < flow->calls.count; i++) {
        struct call call = flow_call(flow, i);
        const struct site *site = flow_site(flow, call);
        add_span(comparison, part_for(comparison, cause_of(site), site->name, 0, site->stack), call.start,
                 call.end);
        struct part *pause = part_for(comparison, CAUSE_PAUSE, site->name, 0, site->stack);
        if (add_span(comparison, pause, call.start - flow_gap_ns(flow, call), call.start))
            pause->sampled = host_samples_before(flow, call);
    }
}

static int64_t extra_ns(const struct part *part)
{
    return part->own_ns - part->usual_ns;
}

static int most_extra_first(const void *a, const void *b)
{
    return compare64(extra_ns(b), extra_ns(a));
}

/* A launch that was only counted is taken to have been as long as usual. */
static void weigh(struct comparison *comparison, const struct process *process)
{
    int64_t from = comparison->bounds[BEFORE], to = comparison->bounds[WITHIN];
    double steps =
        (double)max64(to - from - gaps_ns(&process->gaps, from, to), 1) / (double)comparison->usual_ns;
    vec_each (part, &comparison->parts) {
        double mean = (double)part->ns[BEFORE] / (double)max64(part->timed[BEFORE], 1);
        part->own_ns = part->ns[WITHIN] + real_to_int(mean * (double)part->untimed[WITHIN]);
        part->usual_ns = real_to_int(mean * (double)(part->timed[BEFORE] + part->untimed[BEFORE]) / steps);
    }
    vec_sort(&comparison->parts, most_extra_first);
}

/* The host also waits while the GPU's work is long, so that work comes first. NULL if nothing stands out. */
static const struct part *main_part(const struct comparison *comparison, int64_t least_ns)
{
    const struct part *best = NULL;
    vec_each (part, &comparison->parts)
        if (extra_ns(part) >= least_ns &&
            (!best || (part->cause < CAUSE_PAUSE && best->cause >= CAUSE_PAUSE)))
            best = part;
    return best;
}

static void describe(FILE *text, const struct profile *profile, const struct part *part)
{
    const char *name = names_short(profile, part->name),
               *direction = schema_label(ROW_COPY, COLUMN_INDEX(copy, kind), part->detail);
    if (part->cause == CAUSE_KERNEL)
        fprintf(text, " The kernel %s", name);
    else if (part->cause == CAUSE_COPY)
        fprintf(text, direction ? " Copying %s" : " Setting memory", direction);
    else if (part->cause == CAUSE_REPLAY)
        fprintf(text, " Replaying graph %lld", (long long)part->detail);
    else
        fprintf(text, part->cause == CAUSE_PAUSE ? " The host's time before %s" : " The call %s", name);
    char *place = stacks_location(profile, stacks_user_frame(profile, part->stack));
    fprintf(text, "%s%s took %s%s", place ? " at " : "", place ? place : "",
            part->untimed[WITHIN] ? "about " : "", units_ns(part->own_ns).text);
    free(place);
    if (part->timed[BEFORE] || part->untimed[BEFORE])
        fprintf(text, ", against %s%s.", part->untimed[BEFORE] ? "about " : "",
                units_ns(part->usual_ns).text);
    else
        fputs(", and is not in the steps before.", text);
    char *doing = part->sampled ? host_samples_describe(profile, part->sampled) : NULL;
    if (doing)
        fprintf(text, " Samples show the host %s.", doing);
    free(doing);
}

static char *tell(const struct comparison *comparison, const struct process *process, const struct part *main)
{
    int64_t ns = comparison->bounds[PERIODS] - comparison->bounds[WITHIN];
    char *evidence;
    size_t size, shown = 0;
    FILE *text = open_memstream(&evidence, &size);
    if (!text)
        out_of_memory();
    fprintf(text, "The step%s%s took %s, against the usual %s.",
            comparison->profile->processes.count > 1 ? " in " : "",
            comparison->profile->processes.count > 1 ? health_title(process).text : "", units_ns(ns).text,
            units_ns(comparison->usual_ns).text);
    if (main)
        describe(text, comparison->profile, main);
    vec_each (part, &comparison->parts)
        if (part != main && (!main || extra_ns(part) * SHOWN_PARTS >= ns - comparison->usual_ns) &&
            extra_ns(part) > 0 && ++shown < MOST_SHOWN)
            describe(text, comparison->profile, part);
    if (fclose(text) != 0)
        out_of_memory();
    return evidence;
}

static struct finding conclude(const struct comparison *comparison, const struct process *process)
{
    const struct profile *profile = comparison->profile;
    int64_t from = comparison->bounds[WITHIN], to = comparison->bounds[PERIODS];
    const struct part *main = main_part(comparison, (to - from - comparison->usual_ns) / MAIN_PARTS);
    enum cause cause = main ? main->cause : CAUSE_MANY;
    if (cause == CAUSE_KERNEL && kinds_classify(names_full(profile, main->name)).kind == KERNEL_COMMUNICATION)
        cause = CAUSE_PEERS;
    return (struct finding){
        &rules[cause],
        process,
        UNKNOWN,
        to - from,
        tell(comparison, process, main),
        .subject = main ? main->name : 0,
        .frame = main ? stacks_user_frame(profile, main->sampled ? main->sampled : main->stack) : 0,
        .start = from,
        .end = to,
        .steps = UNKNOWN};
}

static bool read_fact(const char *text, int64_t values[static 3])
{
    for (size_t i = 0; text && i < 3; i++) {
        char *rest;
        values[i] = strtoll(text, &rest, 10);
        text = values[i] > 0 && values[i] < END_OF_TIME / 2 ? rest : NULL;
    }
    return text && values[2] < values[1] - values[0] && values[2] < END_OF_TIME / 2 / USUAL_STEPS;
}

void rules_of_trigger(const struct profile *whole, const struct process *process, struct findings *findings)
{
    int64_t fact[3];
    const struct filter *asked = filter_of(whole);
    if (!filter_keeps_process(asked, process) ||
        !read_fact(process_fact(whole, process, SLOW_STEP_FACT), fact))
        return;
    int64_t from = fact[0] + process->clock_shift, to = fact[1] + process->clock_shift,
            before = max64(from - max64(NS_PER_S, USUAL_STEPS * fact[2]), process->first_time);
    if (before >= from || (asked && asked->to && (asked->from > from || asked->to < to)))
        return;
    struct comparison comparison = {whole, {before, from, to}, fact[2]};
    scan_process(whole, process,
                 &(struct scan){GPU_TIME_KINDS, .from = before, .to = to, .unfiltered = true,
                                .own_time = true, .skips_nodes = true, .quiet = true, .visit = add_work,
                                .context = &comparison});
    struct filter *filter = must_calloc(1, sizeof *filter);
    *filter = (struct filter){before, to + 1};
    const struct profile *part = profile_select(whole, filter);
    struct flow flow;
    flow_load(&flow, part, process, EXCERPT_WHOLE);
    host_samples_load(&flow);
    add_calls(&comparison, &flow);
    flow_free(&flow);
    profile_free(part);
    weigh(&comparison, process);
    vec_push(&findings->all, conclude(&comparison, process));
    keymap_free(&comparison.numbers);
    vec_free(&comparison.parts);
}
