#include "timeline/event.h"

#include "profile/cursor.h"
#include "profile/scan.h"
#include "profile/stacks.h"
#include "timeline/peers.h"
#include "timeline/properties.h"
#include "timeline/search.h"
#include "tracks/placer.h"
#include "tracks/titles.h"

#define MOST_LINKS 1000

struct finding {
    const struct timeline *timeline;
    const struct event_query *query;
    const struct process *process; /* NULL until one is found. */
    enum row_kind kind;
    int64_t row[ROW_MAX_COLUMNS];
    struct placer placer;
    struct placing placing;
    VEC(struct arg_row) args;
};

static const struct column place_columns[] = {
    {"process", "Process", UNIT_ID},  {"track", "Track", UNIT_ID},  {"lane", "Lane", UNIT_ID},
    {"start_ns", "Start", UNIT_TIME}, {"end_ns", "End", UNIT_TIME}, {"name", "Name", UNIT_TEXT},
};

static bool fits(const struct finding *finding, const struct process *process, const struct placing *placing)
{
    const struct event_query *query = finding->query;
    if (!placing->timed || placing->start != query->start ||
        (query->end != UNKNOWN && placing->end != query->end))
        return false;
    for (size_t i = 0; i < placing->track_count; i++)
        if (titles_track_id(finding->timeline->profile, process, &placing->tracks[i]) == query->track)
            return true;
    return query->track == UNKNOWN;
}

static void keep(struct finding *finding, const struct process *process, const void *row)
{
    finding->process = process;
    finding->kind = finding->placing.kind;
    memcpy(finding->row, row, row_schemas[finding->kind].field_count * sizeof(int64_t));
    finding->placing.row = finding->row;
}

static bool look_at_derived(void *context, const struct placing *placing)
{
    struct finding *finding = context;
    if (!fits(finding, placing->process, placing))
        return true;
    finding->placing = *placing;
    keep(finding, placing->process, placing->row);
    return false;
}

static bool look_at(void *context, const struct batch *batch)
{
    struct finding *finding = context;
    for (size_t i = 0; i < batch->count; i++) {
        const void *row = batch_row(batch, i);
        if (!placer_place(&finding->placer, batch->process, batch->kind, row, &finding->placing) ||
            !fits(finding, batch->process, &finding->placing))
            continue;
        keep(finding, batch->process, row);
        return false;
    }
    return true;
}

static bool find(struct finding *finding)
{
    const struct profile *profile = finding->timeline->profile;
    const struct event_query *query = finding->query;
    const struct track *track = timeline_track(finding->timeline, query->track);
    if (track && track_kind_of(track)->derive && track_kind_of(track)->shape == SHAPE_SLICES)
        return !placer_derive(&finding->placer, profile->processes.at[track->process], track->key.kind,
                              (struct track_sink){look_at_derived, finding});
    uint64_t calls = KIND_BIT(ROW_API);
    const uint64_t turns[] = {GPU_TIME_KINDS, calls, finding->placer.slice_rows & ~(GPU_TIME_KINDS | calls)};
    int64_t time = profile->first_time + query->start;
    for (size_t turn = 0; turn < COUNT_OF(turns); turn++) {
        struct scan scan = {turns[turn], .from = time, .to = time + 1, .visit = look_at, .context = finding};
        scan.columns[ROW_KERNEL] = ALL_COLUMNS_AND_OVERLAP;
        vec_each (process, &profile->processes)
            if ((!track || track->process == (int64_t)(*process)->number) &&
                (query->pid == UNKNOWN || query->pid == (*process)->info.pid) &&
                !scan_process(profile, *process, &scan))
                return true;
    }
    return false;
}

static bool take_args(void *context, const struct batch *batch)
{
    struct finding *finding = context;
    const struct arg_row *args = batch->rows;
    for (const struct arg_row *arg = args; arg < args + batch->count; arg++)
        if (arg_describes(arg, finding->kind, finding->row))
            vec_push(&finding->args, *arg);
    return true;
}

static void find_args(struct finding *finding)
{
    int64_t time = finding->row[0];
    scan_process(finding->timeline->profile, finding->process,
                 &(struct scan){KIND_BIT(ROW_ARG), .from = time, .to = time + 1, .visit = take_args,
                                .context = finding});
    finding->placing.args = finding->args.at;
    finding->placing.arg_count = finding->args.count;
}

static void add_place(struct table *table, const struct finding *finding, const struct placing *placing,
                      size_t place)
{
    const struct timeline *timeline = finding->timeline;
    int64_t id = titles_track_id(timeline->profile, finding->process, &placing->tracks[place]);
    const struct track *track = timeline_track(timeline, id);
    if (!track || track_kind_of(track)->shape != SHAPE_SLICES)
        return;
    struct label label = titles_event(timeline->profile, placing->kind, placing->name, false);
    struct lane_event event = lane_event_of(placing);
    table_int(table, track->process);
    table_int(table, id);
    table_int(table, search_lane(timeline, track, &event));
    table_int(table, placing->start);
    table_int(table, placing->end);
    table_text(table, label_text(&label));
}

/* Its home comes first. */
static void add_places(struct table *table, const struct finding *finding)
{
    const struct placing *placing = &finding->placing;
    for (int repeats = 0; repeats <= 1; repeats++)
        for (size_t i = 0; i < placing->track_count; i++)
            if (track_kinds[placing->tracks[i].kind].repeats == repeats)
                add_place(table, finding, placing, i);
}

/* An arrow ends where an export's flow does. */
static void add_link(struct table *table, const struct finding *finding, const struct placing *placing)
{
    for (size_t i = 0; i < placing->track_count; i++)
        if (track_kinds[placing->tracks[i].kind].export != EXPORT_NONE) {
            add_place(table, finding, placing, i);
            return;
        }
}

static void add_links_in(struct table *table, const struct finding *finding, struct cursor *cursor)
{
    for (struct batch batch; cursor_next(cursor, &batch);)
        for (size_t i = 0; i < batch.count && table_rows(table) < MOST_LINKS; i++) {
            struct placing placing;
            const struct work_row *row = batch_row(&batch, i);
            if (row->correlation == AS_WORK(finding->row)->correlation &&
                placer_place(&finding->placer, batch.process, batch.kind, row, &placing) && placing.timed)
                add_link(table, finding, &placing);
        }
}

static void add_links(struct table *table, const struct finding *finding)
{
    const struct profile *profile = finding->timeline->profile;
    const struct process *process = finding->process;
    uint64_t kinds = finding->kind == ROW_API                   ? GPU_TIME_KINDS
                     : KIND_BIT(finding->kind) & GPU_TIME_KINDS ? KIND_BIT(ROW_API)
                                                                : 0;
    int64_t correlation = AS_WORK(finding->row)->correlation;
    const struct chunk_span *spans = finding->timeline->spans.at;
    for (size_t i = 0; i < process->number; i++)
        spans += process_chunk_count(profile->processes.at[i]);
    struct cursor *cursor = correlation > 0 ? cursor_open(profile, process) : NULL;
    for (size_t chunk = 0; cursor && chunk < process_chunk_count(process); chunk++)
        if (KIND_BIT(process_chunk(process, chunk)->kind) & kinds && spans[chunk].low <= correlation &&
            correlation <= spans[chunk].high && cursor_begin(cursor, chunk, ALL_COLUMNS))
            add_links_in(table, finding, cursor);
    cursor_close(cursor);
}

static void add_peer(struct table *table, const struct finding *finding, const struct visitor *peer)
{
    const struct profile *profile = finding->timeline->profile;
    const struct turn *turn = peer->turn;
    struct event_query query = {profile_since_start(profile, turn->start),
                                profile_since_start(profile, turn->end), UNKNOWN, UNKNOWN};
    struct finding theirs = {finding->timeline, &query, .placer = finding->placer};
    size_t rows = table_rows(table);
    scan_process(profile, peer->list->process,
                 &(struct scan){KIND_BIT(ROW_KERNEL), .from = turn->start, .to = turn->start + 1,
                                .visit = look_at, .context = &theirs});
    if (theirs.process)
        add_link(table, &theirs, &theirs.placing);
    if (table->cells.count > rows * table->column_count) {
        table_int(table, peer->list->process->info.pid);
        table_int(table, peer->list->process->info.rank);
    }
}

static void add_peers(struct report *report, const struct finding *finding)
{
    struct column columns[COUNT_OF(place_columns) + 2] = {[COUNT_OF(place_columns)] = {"pid", "PID", UNIT_ID},
                                                          {"rank", "Rank", UNIT_ID}};
    memcpy(columns, place_columns, sizeof place_columns);
    visitor_list peers = peers_describe(finding->timeline->peers, finding->timeline->profile,
                                        finding->process, (const struct kernel_row *)finding->row, report);
    struct table *table =
        peers.count ? report_add_table(report, "peers", "Peers", columns, COUNT_OF(columns)) : NULL;
    /* Of too many, the last to begin matter. */
    for (size_t i = peers.count > MOST_LINKS ? peers.count - MOST_LINKS : 0; i < peers.count; i++)
        add_peer(table, finding, &peers.at[i]);
    vec_free(&peers);
}

/* Each chain of frames that the row names, innermost first. */
static void add_stack(struct report *report, const struct finding *finding)
{
    static const struct column columns[] = {{"kind", "Kind", UNIT_TEXT},
                                            {"name", "Name", UNIT_TEXT},
                                            {"file", "File", UNIT_TEXT},
                                            {"line", "Line", UNIT_ID}};
    const struct profile *profile = finding->timeline->profile;
    const struct row_schema *schema = &row_schemas[finding->kind];
    struct table *table = report_add_table(report, "stack", "Stack", columns, COUNT_OF(columns));
    for (size_t column = schema->field_count; column-- > 0;) {
        int64_t id = schema->fields[column].type == FIELD_FRAME ? finding->row[column] : 0;
        for (id = stacks_shown(profile, id); id; id = stacks_caller(profile, id)) {
            const struct frame_row *frame = &profile->frames.at[id];
            char *function = stacks_function(profile, id);
            table_text(table, schema_label(ROW_FRAME, COLUMN_INDEX(frame, kind), frame->kind));
            table_text(table, function);
            table_text(table, profile_text(profile, frame->source));
            table_int(table, frame->line);
            free(function);
        }
    }
}

void event_describe(const struct timeline *timeline, const struct event_query *query, struct report *report)
{
    struct finding finding = {timeline, query, .placer = placer_new(timeline->profile, FOR_PAGE)};
    if (!find(&finding))
        return;
    find_args(&finding);
    properties_add(report, &finding.placing);
    vec_free(&finding.args);
    add_stack(report, &finding);
    add_places(report_add_table(report, "places", "Places", place_columns, COUNT_OF(place_columns)),
               &finding);
    add_links(report_add_table(report, "links", "Links", place_columns, COUNT_OF(place_columns)), &finding);
    if (finding.kind == ROW_KERNEL)
        add_peers(report, &finding);
}
