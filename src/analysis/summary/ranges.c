/* The table of NVTX ranges, with the GPU work that was launched inside them. */
#include "analysis/summary/parts.h"

#include "profile/frames.h"

#define MAX_INDENT 20
#define TREE_ROWS 40

struct ranked {
    int64_t frame, gpu_ns, host_ns;
};

typedef VEC(struct ranked) ranking;

static int by_weight(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    int order = compare64(second->gpu_ns, first->gpu_ns);
    order = order ? order : compare64(second->host_ns, first->host_ns);
    return order ? order : compare64(first->frame, second->frame);
}

/* A range that never closed has no row of its own in a live profile, but may have work or ranges inside. */
static ranking rank_ranges(const struct totals *totals, bool with_parents)
{
    const struct profile *profile = totals->profile;
    bool *needed = must_calloc(profile->frames.count, sizeof *needed);
    ranking ranges = {0};
    for (int64_t frame = (int64_t)profile->frames.count - 1; frame > 0; frame--) {
        const struct tally *tally = &totals->ranges[frame];
        if (!tally->calls && !totals->range_work.at[frame].count && !needed[frame])
            continue;
        needed[profile->frames.at[frame].parent] |= with_parents;
        vec_push(&ranges, (struct ranked){frame, totals_range_time(totals, frame).ns, tally->times.total});
    }
    free(needed);
    vec_sort(&ranges, by_weight);
    return ranges;
}

static void put_range(struct table *table, const struct totals *totals, int64_t frame, bool as_tree)
{
    const struct profile *profile = totals->profile;
    int64_t domain = profile->frames.at[frame].source, depth = frames_depth(profile, frame) - 1;
    char *path = frames_path(profile, frame);
    char *label = must_asprintf("%*s%s%s%s%s", as_tree ? 2 * (int)min64(depth, MAX_INDENT) : 0, "",
                                as_tree ? frames_name(profile, frame) : path, domain ? " [" : "",
                                profile_string(profile, domain), domain ? "]" : "");
    table_text(table, frames_name(profile, frame));
    table_text(table, domain ? profile_string(profile, domain) : NULL);
    table_text(table, path);
    table_int(table, depth);
    columns_put_figure(table, totals_range_time(totals, frame));
    table_signed(table, totals->range_work.at[frame].count);
    columns_put_times(table, &totals->ranges[frame]);
    table_text(table, label);
    columns_put_estimate(table, totals_range_time(totals, frame));
    free(label);
    free(path);
}

static void put_tree(struct table *table, const struct totals *totals, const ranking *ranges)
{
    const struct frame_row *frames = totals->profile->frames.at;
    struct {
        int64_t child, sibling;
        bool major;
    } *links = must_calloc(totals->profile->frames.count, sizeof *links);
    for (size_t i = ranges->count; i-- > 0;) {
        int64_t frame = ranges->at[i].frame;
        links[frame].sibling = links[frames[frame].parent].child;
        links[frames[frame].parent].child = frame;
    }
    for (size_t i = 0, shown = 0; i < ranges->count && shown < TREE_ROWS; i++)
        for (int64_t frame = ranges->at[i].frame; frame && !links[frame].major;
             frame = frames[frame].parent) {
            links[frame].major = true;
            shown++;
        }
    for (int64_t frame = links[0].child; frame;) {
        if (!links[frame].major)
            table_next_is_minor(table);
        put_range(table, totals, frame, true);
        int64_t next = links[frame].child;
        for (; !next && frame; frame = frames[frame].parent)
            next = links[frame].sibling;
        frame = next;
    }
    free(links);
}

bool parts_ranges(const struct totals *totals, struct report *report, size_t rows)
{
    bool as_tree = !rows;
    unsigned detail = as_tree ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY;
    const struct column columns[] = {{"name", "Name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"domain", "Domain", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"path", "Path", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"depth", "Depth", UNIT_COUNT, COLUMN_DATA_ONLY},
                                     {"gpu_ns", "GPU time", UNIT_NS},
                                     MARK_COLUMN(totals->profile),
                                     {"launches", "Launches", UNIT_COUNT, COLUMN_OPTIONAL},
                                     TIME_COLUMNS(0, detail, detail),
                                     {"label", "NVTX range", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                     ESTIMATE_COLUMNS};
    struct table *table = report_add_table(report, "ranges", "NVTX ranges", columns, COUNT_OF(columns));
    table->untitled = true;
    table->screen_rows = rows;
    ranking ranges =
        as_tree || report_wants(report, table->key) ? rank_ranges(totals, as_tree) : (ranking){0};
    if (as_tree)
        put_tree(table, totals, &ranges);
    for (size_t i = 0; !as_tree && i < ranges.count; i++)
        put_range(table, totals, ranges.at[i].frame, false);
    bool any = ranges.count;
    vec_free(&ranges);
    return any;
}
