/* What the rules share. A rule looks at one process, and replays it with a fix to learn what that saves. */
#pragma once

#include "analysis/explain/blames.h"
#include "analysis/explain/framework.h"
#include "analysis/explain/time_use.h"
#include "profile/stacks.h"

#include <math.h>

/* A fix that saves less of the time than this is not worth reporting. */
#define LEAST_SHARE 0.05
#define LEAST_SAVING "; the fix saves 5% or more"

/* Findings are ranked by this, and then by their savings. */
enum urgency {
    URGENCY_HINT = -1,
    URGENCY_SAVING,
    URGENCY_STRAGGLER,
    URGENCY_GROWTH,
    URGENCY_HELD_UP,
    URGENCY_TRIGGER,
    URGENCY_HANG,
    URGENCY_FAILURE
};

struct rule {
    const char *key, *title, *threshold, *advice;
    const char *advice_in[FRAMEWORK_COUNT]; /* NULL where `advice` serves. */
    enum urgency urgency;
    bool blames_process;        /* Its finding is about one rank of several. */
    const char *before_subject; /* If set, the summary names the subject, after these words. */
};

struct finding {
    const struct rule *rule;
    const struct process *process;
    int64_t saving_ns,
        span_ns;              /* The saving is UNKNOWN for a hint, and for a fault that is not about time. */
    char *evidence, *command; /* Owned; the command may be NULL. */
    int64_t subject;          /* The string id of a kernel or a function; or 0. */
    int64_t frame;            /* The user's source line; or 0. */
    int64_t start, end;       /* An instance. */
    int64_t processes;        /* In which it was found. */
    int64_t steps;            /* That the saving is spread evenly over; or UNKNOWN. */
    enum framework framework;
    struct culprits culprits;
    char
        *inner_file; /* Owned. If not NULL, the line inside the kernel; `frame` is then that of its launch. */
    int64_t inner_line;
};

struct findings {
    VEC(struct finding) all;
};

static inline void finding_free(struct finding *finding)
{
    free(finding->evidence);
    free(finding->command);
    free(finding->inner_file);
}

static inline bool finding_is_ranked(const struct finding *finding)
{
    return finding->saving_ns != UNKNOWN || finding->rule->urgency > URGENCY_SAVING;
}

/* NaN without a saving. */
static inline double finding_share(const struct finding *finding)
{
    return finding->saving_ns == UNKNOWN ? NAN
                                         : fmin(1, (double)finding->saving_ns / (double)finding->span_ns);
}

/* What the rule of recompilation claims of each step. */
typedef VEC(bool) step_marks;

struct inquiry {
    const struct time_use *use;
    const struct flow *flow;
    struct findings *findings;
    enum framework framework;
    /* The steady steps; but where a few of them compile, the longest stretch without those. */
    struct window window;
    size_t first_step, end_step; /* Of the window; equal unless it holds steps alone. */
    double scale;                /* From a saving in the window to one in all the steps that it stands for. */
    step_marks compiling;        /* Empty if none does. */
    bool holds_trials;           /* Most steps compile, so the window's kernels may be a tuner's trials. */
    struct replay replay;
    int64_t real_end; /* Of the window's last work; found with `untraced_end`. */
    int64_t
        untraced_end; /* Of the window, in a replay without the cost of tracing; UNKNOWN until asked for. */
};

/* First, since it sets the window. */
void rules_of_compiling(struct inquiry *inquiry);
void rules_of_host(struct inquiry *inquiry);
void rules_of_stalls(struct inquiry *inquiry);
void rules_of_copies(struct inquiry *inquiry);
void rules_of_libraries(struct inquiry *inquiry);
void rules_of_fusion(struct inquiry *inquiry);
void rules_of_memory(struct inquiry *inquiry);
void rules_of_tracing(struct inquiry *inquiry);
/* For a snapshot. It reads the time around the slow step by itself, which an excerpt might lack. */
void rules_of_trigger(const struct profile *whole, const struct process *process, struct findings *findings);
/* False if there are kernels, and nothing says how long they took. */
bool rules_of_kernels(struct inquiry *inquiry);

void inquiry_begin(struct inquiry *inquiry, const struct time_use *use, struct findings *findings);
void inquiry_free(struct inquiry *inquiry);
/* The time that a change takes off the window, had it not been traced. */
int64_t inquiry_saving(struct inquiry *inquiry, const struct change *change);
/* The same for a change on the host, which can only fill the time in which a GPU is idle. A replay may find
 * more, by running streams side by side that would have to share the GPU. */
int64_t inquiry_host_saving(struct inquiry *inquiry, const struct change *change);
/* What tracing added to the window. */
int64_t inquiry_tracing_ns(struct inquiry *inquiry);
bool inquiry_matters(const struct inquiry *inquiry, int64_t ns);

/* Adds a finding at the worst line, and returns it. It takes over the evidence. */
struct finding *inquiry_add(struct inquiry *inquiry, const struct rule *rule, const struct blames *blames,
                            char *evidence);
/* Gives a finding a saving that was found in the window. Its share is of the time without tracing. */
void inquiry_credit(struct inquiry *inquiry, struct finding *finding, int64_t saving_ns);
/* Both, if the saving matters; otherwise returns NULL. The evidence is about the window, and goes on from "In
 * 20 steps, " or "In all, ". */
struct finding *inquiry_report(struct inquiry *inquiry, const struct rule *rule, int64_t saving_ns,
                               const struct blames *blames, const char *evidence, ...) PRINTF_LIKE(5);
