#include "analysis/explain/explanation.h"

#include "analysis/explain/rules_ranks.h"
#include "profile/filter.h"
#include "table/units.h"

/* Comparing ranks costs about this many times less for each launch than the rules do. */
#define RANKS_CHEAPER 50

struct making {
    struct explanation made;
    struct report *report;
    struct job job;
    struct straggler straggler;
    bool warned_of_set_up;
};

/* Warm-up is left out of the findings, which would mislead if most of the work were done there. */
static void note_heavy_set_up(struct making *making, const struct time_use *use)
{
    int64_t before = time_use_idle(use, 0, BEFORE_WINDOW)->ns[NOT_IDLE];
    /* A tuner runs kernels between its loads. */
    if (making->warned_of_set_up || time_use_idle(use, 0, BEFORE_WINDOW)->ns[IDLE_LOADING] > before ||
        before <= window_span_ns(&use->steps.window))
        return;
    making->warned_of_set_up = true;
    report_note(making->report, NOTE_INFO,
                "Kernels ran for %s before the steady steps, which is longer than those took. To explain "
                "that part, add --to %lldus.",
                units_ns(before).text,
                (long long)(profile_since_start(use->flow.profile, use->steps.window.from) / NS_PER_US));
}

static void examine(void *context, const struct time_use *use)
{
    struct making *making = context;
    struct inquiry inquiry;
    inquiry_begin(&inquiry, use, &making->made.findings);
    const struct rank *late = making->straggler.rank;
    if (late && late->process == use->flow.process)
        rules_add_straggler(&inquiry, &making->job, &making->straggler);
    rules_of_memory(&inquiry);
    /* What another rank saved, it would only spend waiting for the straggler. */
    if (!late || late->process == use->flow.process) {
        if (!use->no_timeline) {
            rules_of_compiling(&inquiry);
            rules_of_copies(&inquiry);
            rules_of_host(&inquiry);
            rules_of_stalls(&inquiry);
            rules_of_libraries(&inquiry);
            rules_of_fusion(&inquiry);
            rules_of_tracing(&inquiry);
            note_heavy_set_up(making, use);
        }
        making->made.untimed |= !rules_of_kernels(&inquiry) && !use->flow.process->sampled;
    }
    inquiry_free(&inquiry);
    tables_gather(&making->made.tables, use);
    making->made.examined = true;
    making->made.partial |= !excerpt_is_whole(&use->flow.excerpt);
}

static int most_urgent_first(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    if (finding_is_ranked(x) != finding_is_ranked(y))
        return finding_is_ranked(x) ? -1 : 1;
    if (x->rule->urgency != y->rule->urgency)
        return compare64(y->rule->urgency, x->rule->urgency);
    if (x->saving_ns != y->saving_ns)
        return compare64(y->saving_ns, x->saving_ns);
    return x->rule != y->rule ? strcmp(x->rule->title, y->rule->title) : compare64(x->start, y->start);
}

/* Processes run side by side, so savings do not add up: of those that share a finding, the worst stands for
 * all. */
static void merge_processes(struct findings *findings)
{
    struct pool seen = {0};
    size_t kept = 0;
    vec_each (finding, &findings->all) {
        int64_t key[] = {(int64_t)(intptr_t)finding->rule, finding->frame, finding->subject};
        size_t number = pool_add(&seen, key, sizeof key);
        if (number == kept) {
            findings->all.at[kept++] = *finding;
        } else {
            finding_free(finding);
        }
        findings->all.at[number].processes++;
    }
    findings->all.count = kept;
    pool_free(&seen);
}

static bool can_compare_ranks(const struct profile *profile, int64_t most_work)
{
    int64_t kernels = 0;
    vec_each (process, &profile->processes)
        kernels += (*process)->rows[ROW_KERNEL];
    return kernels / RANKS_CHEAPER <= most_work;
}

static bool may_have_ranks(const struct profile *profile)
{
    size_t working = 0, ranks = 0;
    vec_each (process, &profile->processes) {
        working += time_use_applies(profile, *process);
        ranks += (*process)->info.rank != UNKNOWN;
    }
    if (working < 2 || ranks > 1)
        return working > 1;
    struct collective_finder finder = named_finder(profile);
    bool named = named_finds_any(&finder);
    named_free_finder(&finder);
    return named;
}

struct explanation explanation_make(const struct profile *profile, int64_t most_work, struct report *report)
{
    struct making making = {.made.tables.with_kernels = most_work != EXCERPT_WHOLE, .report = report};
    if (can_compare_ranks(profile, most_work) && may_have_ranks(profile))
        making.job = job_measure(profile);
    if (making.job.has_waits)
        making.straggler = straggler_find(&making.job);
    bool has_all = making.job.ranks.count && !filter_of(profile) && job_has_all_turns(&making.job);
    rules_look_for_hang(profile, has_all ? &making.job.matching : NULL, &making.made.findings);
    const struct process *first = making.straggler.rank ? making.straggler.rank->process : NULL;
    bool all = time_use_some(profile, most_work, first, report, examine, &making);
    making.made.partial |= !all;
    job_free(&making.job);
    vec_each (process, &profile->processes)
        rules_of_trigger(profile, *process, &making.made.findings);
    vec_sort(&making.made.findings.all, most_urgent_first);
    merge_processes(&making.made.findings);
    return making.made;
}

void explanation_free(struct explanation *explanation)
{
    vec_each (finding, &explanation->findings.all) {
        finding_free(finding);
    }
    vec_free(&explanation->findings.all);
    tables_free(&explanation->tables);
}
