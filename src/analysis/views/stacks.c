/* GPU time as a tree: NVTX ranges, then the calls that issued the work, then the work. A flame graph's data.
 */
#include "profile/stacks.h"
#include "analysis/columns.h"
#include "analysis/health.h"
#include "analysis/view.h"
#include "profile/names.h"
#include "profile/operators.h"
#include "profile/scan.h"

#include <math.h>

#define SCREEN_ROWS 40
#define MOST_INDENT 40

/* What makes a node one of its own. The lines of one function are merged. */
struct node_key {
    int64_t parent;
    int64_t kind; /* Of row: ROW_FRAME, or that of the work. */
    int64_t name, source, address;
};

struct node {
    struct node_key key;
    int64_t id, frame, depth, gpu_ns, calls;
    struct estimate time;
    bool minor, has_layers;
};

struct tree {
    const struct profile *profile;
    struct pool keys;
    VEC(struct node) nodes;   /* Item 0 is the root. */
    struct idmap under_frame; /* By a node and the innermost of a chain of frames below it. */
};

static int64_t node_for(struct tree *tree, struct node_key key, int64_t frame)
{
    size_t id = pool_add(&tree->keys, &key, sizeof key);
    if (id == tree->nodes.count)
        vec_push(&tree->nodes,
                 (struct node){key, (int64_t)id, frame, id ? tree->nodes.at[key.parent].depth + 1 : 0});
    return (int64_t)id;
}

/* NOLINTNEXTLINE(misc-no-recursion): a stack is at most twice FRAME_MAX_DEPTH deep. */
static int64_t descend(struct tree *tree, int64_t from, int64_t frame)
{
    int64_t slot = (int64_t)((uint64_t)from << 32) | frame,
            node = frame ? idmap_get(&tree->under_frame, slot) : from;
    if (node != UNKNOWN)
        return node;
    int64_t shown = stacks_shown(tree->profile, frame);
    const struct frame_row *row = &tree->profile->frames.at[shown];
    node = descend(tree, from, stacks_caller(tree->profile, shown));
    struct node_key key = {node, ROW_FRAME, row->name, row->source, row->name ? 0 : row->address};
    if (row->kind == FRAME_MODULE) /* Repeated layers are one. */
        key = (struct node_key){node, ROW_FRAME, operators_folded_path(tree->profile, shown), 0, row->type};
    if (shown)
        node = node_for(tree, key, shown);
    if (shown && row->name != tree->profile->frames.at[tree->nodes.at[node].frame].name)
        tree->nodes.at[node].has_layers = true;
    idmap_put(&tree->under_frame, slot, node);
    return node;
}

static bool visit(void *context, const struct batch *batch)
{
    struct tree *tree = context;
    for (size_t i = 0; i < batch->count; i++) {
        const struct work_row *work = batch_row(batch, i);
        const struct stratum *stratum = process_stratum(batch->process, batch->kind, work);
        if (stratum ? !isnan(stratum->nodes_ns) : tally_work_ns(work) == UNKNOWN)
            continue;
        int64_t parent =
            descend(tree, descend(tree, descend(tree, 0, work->range), work->capture_range), work->stack);
        int64_t name = batch->kind == ROW_KERNEL ? ((const struct kernel_row *)work)->name
                       : batch->kind == ROW_COPY ? ((const struct copy_row *)work)->kind
                                                 : 0;
        int64_t leaf = node_for(tree, (struct node_key){parent, batch->kind, name}, 0);
        estimate_add(&tree->nodes.at[leaf].time, batch->process, batch->kind, work);
        tree->nodes.at[leaf].calls += estimate_launches(batch->process, batch->kind, work);
    }
    return true;
}

static char *name_of(const struct profile *profile, const struct node *node)
{
    const char *direction = schema_label(ROW_COPY, COLUMN_INDEX(copy, kind), node->key.name);
    if (node->has_layers)
        return must_strdup(profile_string(profile, node->key.name));
    if (node->key.kind == ROW_FRAME)
        return stacks_function(profile, node->frame);
    if (node->key.kind == ROW_COPY)
        return must_asprintf("Memcpy %s", direction ? direction : "unknown");
    if (node->key.kind == ROW_REPLAY)
        return must_strdup("Graph replay, as a whole");
    return must_strdup(node->key.kind == ROW_KERNEL ? names_short(profile, node->key.name) : "Memset");
}

static void add_row(struct table *table, const struct profile *profile, const struct node *node,
                    int64_t whole)
{
    char *name = name_of(profile, node);
    char *indented = must_asprintf("%*s%s", (int)min64(node->depth - 1, MOST_INDENT), "", name);
    int64_t frame_kind = profile->frames.at[node->frame].kind;
    if (node->minor)
        table_next_is_minor(table);
    table_int(table, node->id);
    table_int(table, node->key.parent ? node->key.parent : UNKNOWN);
    struct figure time = estimate_figure(&node->time);
    time.ns = min64(time.ns, node->gpu_ns);
    table_real(table, whole && time.ns != UNKNOWN ? (double)node->gpu_ns / (double)whole : NAN);
    columns_put_figure(table, time);
    table_int(table, node->calls);
    table_text(table, node->frame ? schema_label(ROW_FRAME, COLUMN_INDEX(frame, kind), frame_kind)
                                  : row_schemas[node->key.kind].name);
    table_text(table, indented);
    table_text(table, name);
    table_text(table, profile_text(profile, node->key.source));
    columns_put_estimate(table, time);
    free(indented);
    free(name);
}

/* A node comes before all that are under it. */
static int by_time(const void *a, const void *b)
{
    const struct node *first = a, *second = b;
    int order = compare64(second->gpu_ns, first->gpu_ns);
    return order ? order : compare64(first->id, second->id);
}

static int by_parent_then_time(const void *a, const void *b)
{
    int order = compare64(((const struct node *)a)->key.parent, ((const struct node *)b)->key.parent);
    return order ? order : by_time(a, b);
}

/* Each node, then its children, longest first. */
static void add_rows(struct table *table, struct tree *tree)
{
    struct node *nodes = tree->nodes.at;
    size_t count = tree->nodes.count;
    for (size_t i = count; --i > 0;) {
        estimate_merge(&nodes[nodes[i].key.parent].time, &nodes[i].time, 1);
        nodes[nodes[i].key.parent].calls += nodes[i].calls;
    }
    /* Each estimate stands alone, so a part could come out above its whole. */
    for (size_t i = 0; i < count; i++)
        nodes[i].gpu_ns =
            min64(estimate_ns(&nodes[i].time), i ? nodes[nodes[i].key.parent].gpu_ns : INT64_MAX);
    vec_sort(&tree->nodes, by_time);
    for (size_t i = SCREEN_ROWS + 1; i < count; i++)
        nodes[i].minor = true;
    vec_sort(&tree->nodes, by_parent_then_time);
    size_t *last_child = must_calloc(count, sizeof *last_child);
    for (size_t i = 1; i < count; i++)
        last_child[nodes[i].key.parent] = i;
    VEC(size_t) pending = {0};
    vec_push(&pending, 0);
    while (pending.count && !table->report->stopped) {
        const struct node *node = &nodes[pending.at[--pending.count]];
        if (node->id)
            add_row(table, tree->profile, node, nodes[0].gpu_ns);
        for (size_t i = last_child[node->id]; i && nodes[i].key.parent == node->id; i--)
            vec_push(&pending, i);
    }
    vec_free(&pending);
    free(last_child);
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    const struct column columns[] = {
        {"id", "Node", UNIT_ID, COLUMN_DATA_ONLY},
        {"parent", "Parent", UNIT_ID, COLUMN_DATA_ONLY},
        {"share", "Share", UNIT_SHARE},
        {"gpu_ns", "GPU time", UNIT_NS},
        MARK_COLUMN(profile),
        {"calls", "Operations", UNIT_COUNT},
        {"kind", "Kind", UNIT_TEXT, COLUMN_OPTIONAL},
        {"tree", "Range, function or work", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"name", "Name", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"source", "File or domain", UNIT_TEXT, COLUMN_DATA_ONLY},
        ESTIMATE_COLUMNS,
    };
    (void)err;
    struct tree tree = {profile};
    node_for(&tree, (struct node_key){.parent = UNKNOWN}, 0);
    scan_profile(profile,
                 &(struct scan){.kinds = GPU_TIME_KINDS, .own_time = true, .visit = visit, .context = &tree});
    struct table *table = report_add_table(report, "stacks", "GPU time by stack", columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    add_rows(table, &tree);
    if (tree.nodes.count == 1)
        health_note_empty(profile, report, "GPU work", "none was timed");
    else if (!tree.under_frame.count)
        report_note(report, NOTE_INFO,
                    "No GPU work has a stack or an NVTX range. Record with `warpspy --stacks PROGRAM`.");
    health_note_estimates(profile, report);
    vec_free(&tree.nodes);
    pool_free(&tree.keys);
    idmap_free(&tree.under_frame);
    return true;
}

const struct view view_stacks = {"stacks", "GPU time by NVTX range and call stack, as a tree", build};
