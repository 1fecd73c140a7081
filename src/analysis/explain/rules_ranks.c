#include "analysis/explain/rules_ranks.h"

#include "analysis/explain/host_samples.h"
#include "analysis/health.h"
#include "analysis/ranks/hang_account.h"
#include "analysis/ranks/straggler_account.h"
#include "profile/names.h"
#include "table/units.h"

#define HOST_LINE_SHARE 0.25 /* Of a straggler's lateness. */
/* A hang shows in the last collectives. */
#define HANG_TURNS (MATCHING_MOST_TURNS / 4)

static const struct rule straggler_rule = {
    "straggler",
    "One rank keeps the others waiting",
    "a rank that waits less than all its peers, by 2% of the time and by half of a rank's usual lateness",
    "Mend what this rank does and the others do not: logging, checkpoints, slower input, or a larger share "
    "of the work. Its own findings follow, and `warpspy report --view ranks` compares the ranks.",
    .urgency = URGENCY_STRAGGLER,
    .blames_process = true};

/* clang-format off */
#define HANG_RULE(title, advice, blames) \
    {"hang", "The job hangs: " title, \
     "a collective that has not finished after 3 s, and after twice as long as any before it", advice, \
     .urgency = URGENCY_HANG, .blames_process = (blames)}

static const struct rule hang_rules[HANG_CAUSE_COUNT] = {
    [HANG_DIFFERENT] = HANG_RULE("ranks issued different collectives",
        "Make all ranks of a group issue the same collectives, with the same sizes. Look for a branch or a shape "
        "that depends on the rank or on its data.", true),
    [HANG_NEVER_ISSUED] = HANG_RULE("a rank never issued a collective",
        "Find out what keeps this rank at that line, or why it took another path. If it is only slow, as with a "
        "first checkpoint, the job will go on.", true),
    [HANG_STUCK_KERNEL] = HANG_RULE("a rank is stuck in a kernel",
        "Look in this kernel for a loop or a wait that never ends. If the same kernel ends on other GPUs, check "
        "this one for Xid errors in dmesg.", true),
    [HANG_DIED] = HANG_RULE("a rank died",
        "Read this rank's own output, and its host's dmesg for the out-of-memory killer. A rank that exits "
        "normally has often run out of data before the others. One that was stopped, and killed later, looks "
        "the same.", true),
    [HANG_ORDER] = HANG_RULE("ranks wait for each other in different collectives",
        "Issue collectives of different groups in one order on all ranks, and put a send and a receive that "
        "belong together into one group.", true),
    [HANG_UNSEEN] = HANG_RULE("it waits for a rank that was not recorded",
        "Record all ranks, on all hosts, and open their recordings together.", false),
    [HANG_ALL_INSIDE] = HANG_RULE("all ranks are inside a collective",
        "Look at what connects these ranks: run with NCCL_DEBUG=INFO, and check the links with nccl-tests.", false),
    [HANG_UNKNOWN] = HANG_RULE("its GPUs have stopped",
        "The summary lists the launches that may be stuck. To learn which, record without --light.", false),
};
/* clang-format on */

static char *blame_kernel(const struct inquiry *inquiry, const struct straggler *straggler,
                          struct finding *finding)
{
    struct blames blames = {0};
    for (uint32_t i = inquiry->window.first_work; straggler->kernel && i < inquiry->window.end_work; i++) {
        struct work work = flow_work(inquiry->flow, i);
        const struct shape *shape = flow_shape(inquiry->flow, work);
        if (shape->kind == ROW_KERNEL && shape->name == straggler->kernel)
            blames_add_work(&blames, inquiry->flow, i, work.end - work.start);
    }
    finding->subject = straggler->kernel;
    finding->frame = blames_worst(&blames) ? blames_worst(&blames)->frame : 0;
    blames_free(&blames);
    return must_asprintf("Its kernels took %s more than the others'%s%s.",
                         units_ns(straggler->more_compute_ns).text, straggler->kernel ? ", above all " : "",
                         straggler->kernel ? names_short(inquiry->flow->profile, straggler->kernel) : "");
}

/* All that it did in its steady steps but wait for its GPU, by line. */
static struct blames blame_host_time(const struct time_use *use)
{
    struct blames blames = {0};
    for (uint32_t i = use->steps.window.first_call + 1; !use->no_timeline && i < use->steps.window.end_call;
         i++) {
        struct call call = flow_call(&use->flow, i);
        blames_add_gap(&blames, &use->flow, i);
        if (flow_site(&use->flow, call)->role != CALL_WAIT)
            blames_add(&blames, &use->flow, i, call.start + flow_blocked_ns(&use->flow, call), call.end);
    }
    return blames;
}

static int64_t ns_at_line(const struct profile *profile, const struct blames *blames,
                          const struct blame *line)
{
    struct stack_place place = stacks_place(profile, line->frame);
    vec_each (blame, &blames->all) {
        struct stack_place other = stacks_place(profile, blame->frame);
        if (memcmp(&place, &other, sizeof place) == 0 && (line->frame || blame->subject == line->subject))
            return blame->ns;
    }
    return 0;
}

/* Every rank has slow lines, so the one is named at which it differs most from a peer. */
static char *blame_host(const struct inquiry *inquiry, const struct straggler *straggler,
                        struct finding *finding)
{
    const struct time_use *use = inquiry->use;
    const struct profile *profile = use->flow.profile;
    struct time_use peer;
    time_use_measure(&peer, profile, straggler->usual->process, EXCERPT_QUICK);
    struct blames own = blame_host_time(use), theirs = blame_host_time(&peer);
    double span = (double)max64(window_span_ns(&use->steps.window), 1),
           scale = span / (double)max64(window_span_ns(&peer.steps.window), 1);
    const struct blame *worst = NULL;
    int64_t most = real_to_int(HOST_LINE_SHARE * finding_share(finding) * span);
    vec_each (blame, &own.all) {
        int64_t more = blame->ns > most
                           ? blame->ns - real_to_int(scale * (double)ns_at_line(profile, &theirs, blame))
                           : 0;
        worst = more > most ? blame : worst;
        most = max64(most, more);
    }
    char *doing = worst && worst->sampled ? host_samples_describe(profile, worst->sampled) : NULL;
    char *text =
        !worst || !worst->frame
            ? must_strdup("Its kernels do not account for that: its GPU waited for its host.")
            : must_asprintf("Its kernels do not account for that: its host spent %s longer than %s's %s.",
                            units_ns(most).text, health_title(peer.flow.process).text,
                            doing ? doing : "at this line, or just before it");
    finding->frame = worst ? worst->frame : 0;
    free(doing);
    blames_free(&own);
    blames_free(&theirs);
    time_use_free(&peer);
    return text;
}

void rules_add_straggler(struct inquiry *inquiry, const struct job *job, const struct straggler *straggler)
{
    const struct time_use *use = inquiry->use;
    struct finding *finding = inquiry_add(inquiry, &straggler_rule, &(struct blames){0}, NULL);
    finding->saving_ns = straggler->excess_ns;
    finding->span_ns = max64(straggler->rank->span_ns, straggler->excess_ns);
    if (steps_count(&use->steps)) {
        size_t middle = use->steps.warm_up + steps_steady(&use->steps) / 2;
        finding->start = steps_at(&use->steps, middle).start;
        finding->end = steps_at(&use->steps, middle + 1).start;
    }
    char *lateness = straggler_describe(job, straggler),
         *cause = (straggler->more_compute_ns ? blame_kernel : blame_host)(inquiry, straggler, finding);
    finding->evidence =
        must_asprintf("The straggler is %s. %s%s%s", health_title(use->flow.process).text, lateness,
                      straggler->by_waits ? " " : "", straggler->by_waits ? cause : "");
    free(lateness);
    free(cause);
}

static void add_hang(const struct hang *hang, struct findings *findings)
{
    struct hang_account account = hang_account_of(hang);
    const struct front *front = hang->culprit ? hang->culprit : hang->waiter;
    int64_t last = hang->fronts.matching->profile->last_time;
    vec_push(&findings->all, (struct finding){&hang_rules[hang->cause], front->list->process, UNKNOWN,
                                              hang->waited_ns, account.evidence, .subject = account.kernel,
                                              .frame = account.frame, .start = hang->turn->issued,
                                              .end = min64(hang->waiter->horizon, last), .steps = UNKNOWN});
}

void rules_look_for_hang(const struct profile *profile, const struct matching *whole,
                         struct findings *findings)
{
    if (!hang_is_possible(profile))
        return;
    struct matching own =
        whole ? (struct matching){0} : matching_of_all(profile, (struct turns_options){HANG_TURNS});
    struct hang hang = hang_find(whole ? whole : &own);
    if (hang.cause)
        add_hang(&hang, findings);
    hang_free(&hang);
    matching_free(&own);
}
