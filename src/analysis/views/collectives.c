#include "analysis/health.h"
#include "analysis/ranks/hang_account.h"
#include "analysis/ranks/traffic.h"
#include "analysis/view.h"
#include "base/keymap.h"
#include "table/units.h"

#include <math.h>

#define SHOWN_ROWS 16

static const struct column columns[] = {
    {"total_ns", "Total", UNIT_NS},
    {"moving_ns", "Moving", UNIT_NS, COLUMN_OPTIONAL},
    {"wait_ns", "Waiting", UNIT_NS, COLUMN_OPTIONAL},
    {"hidden_share", "Hidden", UNIT_SHARE, COLUMN_OPTIONAL},
    {"bus_bytes_per_s", "Bus", UNIT_BYTES_PER_S, COLUMN_OPTIONAL},
    {"calls", "Calls", UNIT_COUNT},
    {"bytes", "Size", UNIT_BYTES, COLUMN_OPTIONAL},
    {"operation", "Operation", UNIT_TEXT},
    {"members", "Ranks", UNIT_TEXT},
    {"communicator", "Communicator", UNIT_TEXT, COLUMN_OPTIONAL},
    {"ranks", "Number of ranks", UNIT_COUNT, COLUMN_DATA_ONLY},
    {"datatype", "Type", UNIT_TEXT, COLUMN_DATA_ONLY},
    {"unfinished", "Unfinished", UNIT_COUNT, COLUMN_DATA_ONLY},
    {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY},
};

static void put_traffic(struct table *table, const struct profile *profile, const struct traffic *traffic,
                        const char *members)
{
    int64_t total = traffic_total_ns(traffic), wait = traffic_wait_ns(traffic);
    char *communicator = titles_communicator(profile, traffic->group);
    table_int(table, total);
    table_int(table, wait == UNKNOWN ? UNKNOWN : total - wait);
    table_int(table, wait);
    table_real(table, traffic->covered_ns > 0 ? traffic->hidden_ns / traffic->covered_ns : NAN);
    table_real(table, traffic_bus_bytes_per_s(traffic));
    table_int(table, traffic->calls);
    table_int(table, traffic->form->bytes);
    table_text(table, titles_operation(profile, traffic->form));
    table_text(table, members);
    table_text(table, communicator);
    table_int(table, traffic_ranks(traffic));
    table_text(table, schema_label(ROW_COLLECTIVE, COLUMN_INDEX(collective, datatype), traffic->datatype));
    table_int(table, traffic->unfinished);
    table_int(table, traffic->sampled || traffic->with_wait < traffic->ran);
    free(communicator);
}

static void add_table(const struct matching *matching, const traffic_list *all, struct report *report)
{
    struct table *table = report_add_table(report, "collectives", "Collectives", columns, COUNT_OF(columns));
    char **members = must_calloc(matching->groups.count, sizeof *members);
    table->screen_rows = all->count > SHOWN_ROWS ? SHOWN_ROWS / 2 : 0;
    table->untitled = true;
    vec_each (traffic, all) {
        char **own = &members[traffic->group - matching->groups.at];
        *own = *own ? *own : titles_members(traffic->group);
        put_traffic(table, matching->profile, traffic, *own);
    }
    for (size_t i = 0; i < matching->groups.count; i++)
        free(members[i]);
    free(members);
}

/* One operation in all groups of one size. */
struct kind {
    const struct traffic *first, *slowest; /* Both of the size that takes most time. */
    struct idmap groups;
    int64_t total_ns, wait_ns;
    double weighted_speed, moving_ns;
};

static int most_time_first(const void *a, const void *b)
{
    const struct kind *x = a, *y = b;
    int order = compare64(y->total_ns / (int64_t)y->groups.count, x->total_ns / (int64_t)x->groups.count);
    return order ? order : compare64(x->first - y->first, 0);
}

static void add_to_kind(struct kind *kind, const struct traffic *traffic)
{
    int64_t total = max64(traffic_total_ns(traffic), 0), wait = traffic_wait_ns(traffic);
    double speed = traffic_bus_bytes_per_s(traffic), moving = (double)(total - max64(wait, 0));
    idmap_number(&kind->groups, (intptr_t)traffic->group);
    kind->total_ns += total;
    kind->wait_ns = wait == UNKNOWN ? kind->wait_ns : max64(kind->wait_ns, 0) + wait;
    kind->weighted_speed += isnan(speed) ? 0 : speed * moving;
    kind->moving_ns += isnan(speed) ? 0 : moving;
    if (traffic->form->bytes == kind->first->form->bytes && !isnan(speed) &&
        (!kind->slowest || speed < traffic_bus_bytes_per_s(kind->slowest)))
        kind->slowest = traffic;
}

static void put_kind(struct table *table, const struct profile *profile, const struct kind *kind)
{
    int64_t groups = (int64_t)kind->groups.count;
    char *members = kind->slowest && groups > 1 ? titles_members(kind->slowest->group) : NULL;
    table_int(table, kind->total_ns ? kind->total_ns / groups : UNKNOWN);
    table_int(table, kind->wait_ns == UNKNOWN ? UNKNOWN : kind->wait_ns / groups);
    table_real(table, kind->moving_ns > 0 ? kind->weighted_speed / kind->moving_ns : NAN);
    table_text(table, titles_operation(profile, kind->first->form));
    table_int(table, groups);
    table_int(table, traffic_ranks(kind->first));
    table_real(table, members ? traffic_bus_bytes_per_s(kind->slowest) : NAN);
    table_text(table, members);
    free(members);
}

/* A large job has too many groups to read. */
static void add_operations(const struct profile *profile, const traffic_list *all, struct report *report)
{
    unsigned flags = all->count > SHOWN_ROWS ? 0 : COLUMN_DATA_ONLY;
    const struct column own[] = {
        {"total_ns", "Total", UNIT_NS, flags},
        {"wait_ns", "Waiting", UNIT_NS, flags | COLUMN_OPTIONAL},
        {"bus_bytes_per_s", "Bus", UNIT_BYTES_PER_S, flags | COLUMN_OPTIONAL},
        {"operation", "Operation", UNIT_TEXT, flags},
        {"communicators", "Groups", UNIT_COUNT, flags},
        {"ranks", "Ranks each", UNIT_COUNT, flags},
        {"slowest_bytes_per_s", "Slowest", UNIT_BYTES_PER_S, flags | COLUMN_OPTIONAL},
        {"slowest_members", "Its ranks", UNIT_TEXT, flags | COLUMN_OPTIONAL}};
    struct table *table =
        report_add_table(report, "operations", "By operation, in the mean group", own, COUNT_OF(own));
    struct keymap numbers = {0};
    VEC(struct kind) kinds = {0};
    vec_reserve(&kinds, 1);
    vec_each (traffic, all) {
        size_t number = keymap_number(
            &numbers, (int64_t[]){traffic->form->operation, traffic->form->name, traffic_ranks(traffic)}, 3);
        if (number >= kinds.count)
            vec_push(&kinds, (struct kind){traffic, .wait_ns = UNKNOWN});
        add_to_kind(&kinds.at[number], traffic);
    }
    vec_sort(&kinds, most_time_first);
    table->screen_rows = SHOWN_ROWS / 2;
    vec_each (kind, &kinds) {
        put_kind(table, profile, kind);
        idmap_free(&kind->groups);
    }
    vec_free(&kinds);
    keymap_free(&numbers);
}

static bool shares_a_gpu(const struct matching *matching)
{
    struct idmap users = {0};
    bool shared = false;
    matching_each (list, matching)
        vec_each (form, &list->forms) {
            const struct device_row *gpu =
                process_device(list->process, process_context_device(list->process, form->context));
            if (!gpu || !gpu->uuid || list->process->info.rank == UNKNOWN)
                continue;
            int64_t user = idmap_get(&users, gpu->uuid);
            shared |= user != UNKNOWN && user != list->process->info.rank;
            idmap_put(&users, gpu->uuid, list->process->info.rank);
        }
    idmap_free(&users);
    return shared;
}

static void add_notes(const struct matching *matching, const traffic_list *all, struct report *report)
{
    bool named = false, alone = false, partial = false, sampled = false, guessed = false;
    vec_each (traffic, all) {
        named |= traffic->form->name != 0;
        alone |= traffic->with_time && !traffic->with_wait;
        partial |= traffic->with_wait && traffic->group->ranks > (int64_t)traffic->group->seats.count;
        sampled |= traffic->sampled || traffic->with_time < traffic->ran;
    }
    matching_each (list, matching)
        vec_each (run, &list->runs)
            guessed |= run->guessed;
    if (named)
        report_note(report, NOTE_INFO,
                    "Some collectives are known only by name, so they have no size or communicator.");
    if (alone || partial)
        report_note(report, NOTE_INFO,
                    "Some were not timed on all of their ranks. Waiting for those cannot be told from moving "
                    "data, so "
                    "the true bandwidth may be higher.");
    if (sampled)
        report_note(
            report, NOTE_INFO,
            "Not all were timed. Calls and sizes are exact; times are estimated from the timed ones, and are "
            "unknown without any.");
    if (guessed)
        report_note(
            report, NOTE_INFO,
            "Some ranks were recorded from midway, and only the hosts' clocks say which of their collectives "
            "belong together.");
    if (shares_a_gpu(matching))
        report_note(report, NOTE_WARNING,
                    "Ranks take turns on one GPU, so the bandwidths say nothing of any link.");
    if (matching->left_out)
        report_note(report, NOTE_WARNING,
                    "Each rank's earliest collectives are left out, %s in all. Add --to to see earlier ones.",
                    units_count(matching->left_out).text);
}

static bool build(const struct profile *profile, struct report *report, UNUSED struct error *err)
{
    struct matching matching =
        matching_of_all(profile, (struct turns_options){MATCHING_MOST_TURNS, .with_loose = true});
    struct hang hang = hang_find(&matching);
    struct waits waits = waits_measure(&matching);
    traffic_list all = traffic_measure(&waits);
    report->has_several = true;
    add_table(&matching, &all, report);
    add_operations(profile, &all, report);
    hang_account_report(&hang, report);
    add_notes(&matching, &all, report);
    if (!all.count)
        health_note_empty(profile, report, "collectives",
                          "no call of NCCL was recorded, and no kernel or MPI range has a collective's name");
    vec_free(&all);
    waits_free(&waits);
    hang_free(&hang);
    matching_free(&matching);
    return true;
}

const struct view view_collectives = {
    "collectives", "Collectives by communicator, operation and size: moving, waiting and bandwidth", build,
    .holds_events = true};
