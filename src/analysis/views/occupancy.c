#include "analysis/occupancy.h"
#include "analysis/columns.h"
#include "analysis/explain/kernels.h"
#include "analysis/health.h"
#include "analysis/view.h"
#include "profile/names.h"

#include <math.h>

#define SCREEN_ROWS 25

/* Returns whether the occupancy is known. Blocks and waves are those of the longest launch. */
static bool put_group(struct table *table, const struct profile *profile, const struct kernel_group *group)
{
    const struct kernel_row *row = &group->longest;
    struct occupancy found;
    bool known = occupancy_find(row, group->device, &found);
    double share = occupancy_share(row, group->device);
    int64_t blocks = kernels_blocks(row), room = known ? found.all_blocks : 0;
    struct figure time = estimate_figure(&group->time);
    time.ns = group->total_ns ? group->total_ns : UNKNOWN;
    columns_put_figure(table, time);
    table_int(table, group->launches);
    table_int(table, row->device);
    table_real(table, share);
    table_real(table, group->counters[COUNTED_OCCUPANCY]);
    table_text(table, known ? occupancy_limit_name(found.limiter) : NULL);
    table_int(table, known ? found.blocks : UNKNOWN);
    table_real(table, room > 0 && blocks > 0 ? ceil(100.0 * (double)blocks / (double)room) / 100 : NAN);
    table_int(table, blocks);
    table_int(table, kernels_block_threads(row));
    table_int(table, row->registers);
    table_int(table, row->static_shared < 0 || row->dynamic_shared < 0
                         ? UNKNOWN
                         : row->static_shared + row->dynamic_shared);
    table_int(table, row->local_memory);
    table_text(table, names_full(profile, row->name));
    table_text(table, names_short(profile, row->name));
    columns_put_estimate(table, time);
    return !isnan(share);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    const struct column columns[] = {
        {"total_ns", "Time", UNIT_NS},
        MARK_COLUMN(profile),
        {"calls", "Calls", UNIT_COUNT},
        {"device", "GPU", UNIT_ID, COLUMN_DATA_ONLY},
        {"occupancy", "Occupancy", UNIT_SHARE},
        {"achieved_occupancy", "Achieved", UNIT_SHARE, COLUMN_OPTIONAL},
        {"limiter", "Limited by", UNIT_TEXT},
        {"blocks_per_sm", "Blocks/SM", UNIT_COUNT, COLUMN_OPTIONAL},
        {"waves", "Waves", UNIT_REAL, COLUMN_OPTIONAL},
        {"blocks", "Blocks", UNIT_COUNT, COLUMN_DATA_ONLY},
        {"block_threads", "Threads", UNIT_COUNT},
        {"registers", "Registers", UNIT_COUNT},
        {"shared_bytes", "Shared", UNIT_BYTES},
        {"local_bytes", "Local", UNIT_BYTES, COLUMN_OPTIONAL},
        {"name", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"short_name", "Kernel", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        ESTIMATE_COLUMNS,
    };
    (void)err;
    struct kernel_groups groups = {0};
    kernels_gather(&groups, profile, NULL);
    struct table *table = report_add_table(report, "occupancy", "Occupancy", columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    bool all_known = true;
    vec_each (group, &groups.all)
        all_known &= put_group(table, profile, group);
    if (!groups.all.count)
        report_note(report, NOTE_INFO, "There are no kernels.");
    if (!all_known)
        report_note(report, NOTE_INFO,
                    "Occupancy is unknown where the profile lacks a launch's resources or its GPU's limits.");
    health_note_estimates(profile, report);
    kernels_free(&groups);
    return true;
}

const struct view view_occupancy = {"occupancy", "Each kernel's occupancy, and what limits it", build};
