#include "analysis/ranks/hang_account.h"

#include "analysis/health.h"
#include "analysis/ranks/whereabouts.h"
#include "profile/names.h"
#include "profile/stacks.h"
#include "table/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct telling {
    const struct hang *hang;
    const struct profile *profile;
    struct hang_account account;
    VEC(char *) parts; /* Freed at the end. */
};

static const char *keep(struct telling *telling, char *part)
{
    vec_push(&telling->parts, part);
    return part ? part : "";
}

static void PRINTF_LIKE(2) say(struct telling *telling, const char *format, ...)
{
    char *sentence, *before = telling->account.evidence;
    va_list values;
    va_start(values, format);
    if (vasprintf(&sentence, format, values) < 0)
        out_of_memory();
    va_end(values);
    *sentence = (char)toupper((unsigned char)*sentence);
    telling->account.evidence =
        must_asprintf("%s%s%s", before ? before : "", before && *sentence ? " " : "", sentence);
    free(before);
    free(sentence);
}

static const char *ranks_of(struct telling *telling, const process_list *processes)
{
    process_list copy = {0};
    vec_each (process, processes)
        vec_push(&copy, *process);
    const char *text = keep(telling, titles_ranks(&copy));
    vec_free(&copy);
    return text;
}

static const struct group *group_of(const struct hang *hang, const struct turn *turn)
{
    const struct matching *matching = hang->fronts.matching;
    return &matching->groups.at[matching_channel_of(matching, turn->collective)->group];
}

static const char *at_line(struct telling *telling, int64_t stack)
{
    const char *line =
        keep(telling, stacks_location(telling->profile, stacks_user_frame(telling->profile, stack)));
    return *line ? keep(telling, must_asprintf(" at %s", line)) : "";
}

/* Such as "all_reduce of 4.00 MiB at train.py:12". */
static const char *call_of(struct telling *telling, const struct front *front, const struct turn *turn,
                           bool in_full)
{
    const struct turn_form *form = turn_form(front->list, turn);
    const char *type = schema_label(ROW_COLLECTIVE, COLUMN_INDEX(collective, datatype), form->datatype),
               *reduction =
                   schema_label(ROW_COLLECTIVE, COLUMN_INDEX(collective, reduction), form->reduction),
               *details = "";
    if (in_full && reduction)
        details = keep(telling, must_asprintf(" (%s%s%s)", reduction, type ? " of " : "", type ? type : ""));
    else if (in_full && form->peer != UNKNOWN && !operation_is_message(form->operation))
        details = keep(telling, must_asprintf(" (root %" PRId64 ")", form->peer));
    const char *size = form->bytes == UNKNOWN ? ""
                       : in_full ? keep(telling, must_asprintf(" of %s bytes", units_count(form->bytes).text))
                                 : keep(telling, must_asprintf(" of %s", units_bytes(form->bytes).text));
    return keep(telling, must_asprintf("%s%s%s%s", titles_operation(telling->profile, form), size, details,
                                       at_line(telling, form->stack)));
}

static int64_t sequence_of(const struct hang *hang)
{
    vec_each (run, &hang->waiter->list->runs)
        if (run_find(run, hang->turn->collective) == hang->turn && !run->basis)
            return run->position + (hang->turn->collective - run_turn(run, 0)->collective);
    return UNKNOWN;
}

static bool is_running(const struct front *front)
{
    return front->list->process->ending.how == ENDED_RUNNING;
}

static void tell_waiters(struct telling *telling)
{
    const struct hang *hang = telling->hang;
    const char *verb = !is_running(hang->waiter) ? "had" : hang->waiters.count > 1 ? "have" : "has";
    say(telling, "%s %s waited for %s in %s, in %s.", ranks_of(telling, &hang->waiters), verb,
        units_ns(hang->waited_ns).text, call_of(telling, hang->waiter, hang->turn, false),
        keep(telling, titles_group(group_of(hang, hang->turn))));
}

static void tell_whereabouts(struct telling *telling, const struct front *front, bool is_the_point)
{
    const struct turns *list = front->list;
    const struct turn *last = list->all.count ? &list->all.at[list->all.count - 1] : NULL;
    struct whereabouts where =
        whereabouts_find(telling->profile, list->process, last ? turn_form(list, last)->thread : UNKNOWN,
                         last ? last->issued : 0);
    say(telling, "%s", keep(telling, whereabouts_describe(telling->profile, &where, is_running(front))));
    if (!where.stack && last)
        say(telling, "Its last collective was %s.", call_of(telling, front, last, false));
    if (is_the_point)
        telling->account.frame = where.stack ? where.stack : last ? turn_form(list, last)->stack : 0;
}

static void tell_stuck(struct telling *telling, const char *who, bool issued)
{
    const struct kernel_row *kernel = telling->hang->culprit->stuck;
    const char *what = kernel->name
                           ? names_short(telling->profile, kernel->name)
                           : "work that the light engine cannot name; the summary lists the suspects";
    say(telling, "%s %s %s%s%s.", who,
        issued ? "issued it behind a kernel that has not finished:"
               : "did not get to it, and its GPU is stuck in",
        what, kernel->stack ? ", launched" : "", at_line(telling, kernel->stack));
    telling->account.kernel = kernel->name;
    telling->account.frame = kernel->stack;
}

static bool has_issued(const struct hang *hang)
{
    vec_each (run, &hang->culprit->list->runs)
        if (run_find(run, hang->turn->collective))
            return true;
    return false;
}

static void tell_culprit(struct telling *telling)
{
    const struct hang *hang = telling->hang;
    const struct process *process = hang->culprit->list->process;
    const char *who = keep(telling, must_strdup(health_title(process).text)),
               *all = ranks_of(telling, &hang->culprits);
    if (hang->cause == HANG_NEVER_ISSUED) {
        say(telling, "%s never issued it.", who);
        tell_whereabouts(telling, hang->culprit, true);
    } else if (hang->cause == HANG_STUCK_KERNEL) {
        tell_stuck(telling, who, has_issued(hang));
    } else if (hang->cause == HANG_DIED) {
        say(telling, "%s %s%s.", who,
            process->ending.how == ENDED_UNKNOWN
                ? "stopped recording without a word, as when a host goes down"
                : keep(telling, health_describe_ending(process, false)),
            hang->culprit->doubtful ? " before the others stopped"
            : has_issued(hang)      ? ", after it had issued it"
                                    : ", before it had issued it");
        tell_whereabouts(telling, hang->culprit, true);
    } else if (hang->cause == HANG_ORDER) {
        say(telling, "%s waits instead in %s, in %s, which cannot finish until the first has.", who,
            call_of(telling, hang->culprit, hang->its_turn, false),
            keep(telling, titles_group(group_of(hang, hang->its_turn))));
        telling->account.frame = turn_form(hang->culprit->list, hang->its_turn)->stack;
    } else {
        say(telling, "The recording of %s does not show whether it issued it.", who);
    }
    if (hang->culprits.count > 1 && hang->cause != HANG_ORDER)
        say(telling, "That holds for %s.", all);
}

static void tell_difference(struct telling *telling)
{
    const struct hang *hang = telling->hang;
    say(telling, "In %s, %s issued %s, where %s issued %s. The job has waited for %s.",
        keep(telling, titles_group(group_of(hang, hang->turn))), ranks_of(telling, &hang->culprits),
        call_of(telling, hang->culprit, hang->its_turn, true), ranks_of(telling, &hang->waiters),
        call_of(telling, hang->waiter, hang->turn, true), units_ns(hang->waited_ns).text);
    telling->account.frame = turn_form(hang->culprit->list, hang->its_turn)->stack;
}

static void tell_inside(struct telling *telling)
{
    const struct hang *hang = telling->hang;
    if (hang->cause == HANG_UNSEEN)
        say(telling, "Not all of its members were recorded, so the cause may be among the others.");
    else if (hang->turn->state == TURN_UNLAUNCHED)
        say(telling, "All have made the call, and it has not returned: NCCL may be unable to connect them.");
    else
        say(telling, "All have issued it alike, and nothing is ahead of it.");
}

static void tell_unknown(struct telling *telling)
{
    const struct hang *hang = telling->hang;
    say(telling,
        "No work has been seen to finish for %s, and no rank is missing from a collective. This recording "
        "cannot "
        "tell whether a collective or a kernel is stuck. One that may not have finished is %s, on %s.",
        units_ns(hang->waited_ns).text, call_of(telling, hang->waiter, hang->turn, false),
        health_title(hang->waiter->list->process).text);
}

struct hang_account hang_account_of(const struct hang *hang)
{
    struct telling telling = {hang, hang->fronts.matching->profile,
                              .account.frame = turn_form(hang->waiter->list, hang->turn)->stack};
    if (hang->cause == HANG_DIFFERENT) {
        tell_difference(&telling);
    } else if (hang->cause == HANG_DIED && hang->culprit && hang->culprit->doubtful) {
        say(&telling, "No work has been seen to finish for %s.", units_ns(hang->waited_ns).text);
        tell_culprit(&telling);
    } else if (hang->cause == HANG_UNKNOWN) {
        tell_unknown(&telling);
    } else {
        tell_waiters(&telling);
        (hang->culprit ? tell_culprit : tell_inside)(&telling);
    }
    if (hang->waiting && hang->follower)
        say(&telling, "%s more rank%s held up through them, such as %s in %s.",
            units_count(hang->waiting).text, hang->waiting == 1 ? " is" : "s are",
            health_title(hang->follower->list->process).text,
            call_of(&telling, hang->follower, front_turn(hang->follower, hang->follower->head), false));
    else if (hang->waiting)
        say(&telling, "%s more rank%s in other collectives.", units_count(hang->waiting).text,
            hang->waiting == 1 ? " waits" : "s wait");
    if (hang->guessed)
        say(&telling,
            "The ranks' collectives were matched by the hosts' clocks alone, and may be off by some.");
    vec_each (part, &telling.parts)
        free(*part);
    vec_free(&telling.parts);
    telling.account.frame = stacks_user_frame(telling.profile, telling.account.frame);
    return telling.account;
}

void hang_account_report(const struct hang *hang, struct report *report)
{
    static const char *const causes[HANG_CAUSE_COUNT] = {NULL,           "different", "never_issued",
                                                         "stuck_kernel", "died",      "order",
                                                         "all_inside",   "unseen",    "unknown"};
    static const struct column columns[] = {
        {"cause", "Cause", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"rank", "Rank", UNIT_ID, COLUMN_DATA_ONLY},
        {"pid", "PID", UNIT_ID, COLUMN_DATA_ONLY},
        {"host", "Host", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"communicator", "Communicator", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"operation", "Operation", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"sequence", "Sequence", UNIT_ID, COLUMN_DATA_ONLY},
        {"waiting_ranks", "Ranks that wait", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"waited_ns", "Waited", UNIT_NS, COLUMN_DATA_ONLY},
        {"evidence", "Evidence", UNIT_TEXT, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "hang", "Hang", columns, COUNT_OF(columns));
    if (!hang->cause)
        return;
    const struct profile *profile = hang->fronts.matching->profile;
    const struct process_row nobody = {.pid = UNKNOWN, .rank = UNKNOWN},
                             *culprit = hang->culprit ? &hang->culprit->list->process->info : &nobody;
    struct hang_account account = hang_account_of(hang);
    char *communicator = titles_communicator(profile, group_of(hang, hang->turn));
    table_text(table, causes[hang->cause]);
    table_int(table, culprit->rank);
    table_int(table, culprit->pid);
    table_text(table, profile_text(profile, culprit->host));
    table_text(table, communicator);
    table_text(table, titles_operation(profile, turn_form(hang->waiter->list, hang->turn)));
    table_int(table, sequence_of(hang));
    table_int(table, (int64_t)hang->waiters.count + hang->waiting);
    table_int(table, hang->waited_ns);
    table_text(table, account.evidence);
    vec_push(&report->headlines, must_asprintf("The job hangs. %s", account.evidence));
    free(account.evidence);
    free(communicator);
}
