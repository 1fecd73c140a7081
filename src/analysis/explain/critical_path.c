#include "analysis/explain/critical_path.h"

#include "analysis/explain/flow.h"
#include "profile/filter.h"
#include "profile/names.h"

#include <stdio.h>

#define SCREEN_ROWS 20

enum segment_kind { SEGMENT_WORK, SEGMENT_API, SEGMENT_HOST, SEGMENT_LATENCY, SEGMENT_UNRECORDED };

/* Host time belongs to the call after it, and latency to the work after it. */
struct segment {
    int64_t start, end;
    uint32_t index;
    enum segment_kind kind;
};

struct path {
    struct flow flow;
    struct packed starts, indices, kinds; /* Of the segments, the last in time first. */
    size_t count;
    int64_t now, end, unrecorded_ns;
    size_t gaps_left;
};

/* Where the walk back has got to. It is over when both are NO_INDEX. */
struct place {
    uint32_t call, work;
};

static void add_segment(struct path *path, enum segment_kind kind, uint32_t index, int64_t to)
{
    if (to >= path->now)
        return;
    packed_set(&path->starts, path->count, path->now = to);
    packed_set(&path->indices, path->count, index);
    packed_set(&path->kinds, path->count++, kind);
}

/* Waits leave out the time that was not recorded. */
static void go_back(struct path *path, enum segment_kind kind, uint32_t index, int64_t to)
{
    for (; path->gaps_left && kind >= SEGMENT_HOST; path->gaps_left--) {
        const struct gap *gap = &path->flow.unrecorded.at[path->gaps_left - 1];
        if (gap->end <= to)
            break;
        add_segment(path, kind, index, gap->end);
        path->unrecorded_ns += max64(path->now - max64(gap->start, to), 0);
        add_segment(path, SEGMENT_UNRECORDED, index, max64(gap->start, to));
        if (gap->start < to)
            break;
    }
    add_segment(path, kind, index, to);
}

static struct segment segment_at(const struct path *path, size_t at)
{
    return (struct segment){
        packed_known(&path->starts, at), at ? packed_known(&path->starts, at - 1) : path->end,
        (uint32_t)packed_known(&path->indices, at), (enum segment_kind)packed_known(&path->kinds, at)};
}

static struct place back_through_host(struct path *path, uint32_t index)
{
    struct call call = flow_call(&path->flow, index);
    go_back(path, SEGMENT_API, index, call.start);
    if (call.after != NO_INDEX)
        go_back(path, SEGMENT_HOST, index, flow_call(&path->flow, call.after).end);
    return (struct place){call.after, NO_INDEX};
}

static struct place back_from_call(struct path *path, uint32_t index)
{
    struct call call = flow_call(&path->flow, index);
    if (call.awaited == NO_INDEX || flow_work(&path->flow, call.awaited).end <= call.start)
        return back_through_host(path, index);
    go_back(path, SEGMENT_API, index, flow_work(&path->flow, call.awaited).end);
    return (struct place){NO_INDEX, call.awaited};
}

static struct place back_from_work(struct path *path, uint32_t index)
{
    const struct flow *flow = &path->flow;
    struct work work = flow_work(flow, index);
    go_back(path, SEGMENT_WORK, index, work.start);
    if (work.issued_late) {
        go_back(path, SEGMENT_LATENCY, index, flow_call(flow, work.call).end);
        return back_through_host(path, work.call);
    }
    uint32_t blocker = work_blocker(work);
    if (blocker != NO_INDEX)
        go_back(path, SEGMENT_LATENCY, index, flow_work(flow, blocker).end);
    return (struct place){NO_INDEX, blocker};
}

static void trace_path(struct path *path)
{
    const struct flow *flow = &path->flow;
    struct place place = {NO_INDEX, flow->last};
    path->end = flow->last == NO_INDEX ? 0 : flow_work(flow, flow->last).end;
    for (uint32_t i = 0; i < flow->calls.count; i++) {
        if (flow_call(flow, i).end > path->end) {
            place = (struct place){i, NO_INDEX};
            path->end = flow_call(flow, i).end;
        }
    }
    path->now = path->end;
    path->gaps_left = flow->unrecorded.count;
    /* The count ends a circle, which only a damaged recording can hold. */
    for (size_t left = flow->calls.count + flow->works.count; left && (place.call & place.work) != NO_INDEX;
         left--)
        place = place.work != NO_INDEX ? back_from_work(path, place.work) : back_from_call(path, place.call);
}

static void each_path(const struct profile *profile, const struct process *only, struct table *table,
                      void (*visit)(const struct path *path, struct table *table))
{
    bool any = false, disturbed = false, sampled = false;
    vec_each (process, &profile->processes) {
        if ((only && only != *process) || (!filter_keeps_process(filter_of(profile), *process)))
            continue;
        sampled |= (*process)->sampled;
        if ((*process)->sampled)
            continue;
        struct path path = {0};
        flow_load(&path.flow, profile, *process, EXCERPT_WHOLE);
        flow_note_loss(&path.flow, table->report);
        trace_path(&path);
        if (path.count)
            visit(&path, table);
        any |= path.count > 0;
        disturbed |= path.flow.disturbed;
        flow_free(&path.flow);
        packed_free(&path.starts);
        packed_free(&path.indices);
        packed_free(&path.kinds);
    }
    if (sampled)
        report_note(
            table->report, NOTE_WARNING,
            "The critical path needs the time of every launch: record without --light and --graphs sample.");
    else if (!any)
        report_note(table->report, NOTE_INFO,
                    "There are no timed calls and no timed GPU work, so there is no path.");
    if (disturbed)
        report_note(table->report, NOTE_WARNING, "Collecting counters changed the times, and so the path.");
}

/* What segments are summed by: a kernel, a kind of copy, a function, or the rest. */
struct function {
    int64_t kind; /* A row_kind; ROW_STRING for the rest. */
    int64_t name; /* A string id, a copy_kind, or for the rest a segment_kind. */
};

static struct function function_of(const struct flow *flow, enum segment_kind kind, uint32_t index)
{
    if (kind == SEGMENT_API)
        return (struct function){ROW_API, flow_site(flow, flow_call(flow, index))->name};
    if (kind != SEGMENT_WORK)
        return (struct function){ROW_STRING, kind};
    const struct shape *shape = flow_shape(flow, flow_work(flow, index));
    return (struct function){shape->kind, shape->kind == ROW_COPY ? shape->copy_kind : shape->name};
}

/* Fills the columns kind, name and short name. */
static void put_function(struct table *table, const struct profile *profile, struct function function)
{
    char copy[40];
    const char *name = "<Other>", *kind = row_schemas[function.kind].name;
    if (function.kind == ROW_COPY) {
        const char *label = schema_label(ROW_COPY, COLUMN_INDEX(copy, kind), function.name);
        snprintf(copy, sizeof copy, "[CUDA memcpy %s]", label ? label : "unknown");
        name = copy;
    } else if (function.kind == ROW_MEMSET) {
        name = "[CUDA memset]";
    } else if (function.kind == ROW_STRING) {
        kind = function.name == SEGMENT_HOST ? "host" : "latency";
    } else {
        name = names_full(profile, function.name);
    }
    table_text(table, kind);
    table_text(table, name);
    table_text(table, function.kind == ROW_KERNEL     ? names_short(profile, function.name)
                      : function.kind != ROW_STRING   ? name
                      : function.name == SEGMENT_HOST ? "[the program's own code]"
                                                      : "[until issued work begins]");
}

struct function_time {
    struct function function;
    int64_t critical_ns, waiting_ns;
};

struct function_times {
    VEC(struct function_time) all;
    struct idmap number_of;
};

static struct function_time *time_of(struct function_times *times, struct function function)
{
    size_t number = idmap_number(&times->number_of, function.name * ROW_KIND_COUNT + function.kind);
    if (number == times->all.count)
        vec_push(&times->all, (struct function_time){function});
    return &times->all.at[number];
}

static int most_critical_first(const void *a, const void *b)
{
    const struct function_time *x = a, *y = b;
    return x->critical_ns != y->critical_ns ? compare64(y->critical_ns, x->critical_ns)
                                            : compare64(y->waiting_ns, x->waiting_ns);
}

static void put_summary(const struct path *path, struct table *table)
{
    const struct flow *flow = &path->flow;
    struct function_times times = {0};
    for (size_t i = 0; i < path->count; i++) {
        struct segment segment = segment_at(path, i);
        if (segment.kind != SEGMENT_UNRECORDED)
            time_of(&times, function_of(flow, segment.kind, segment.index))->critical_ns +=
                segment.end - segment.start;
    }
    for (uint32_t i = 0; i < flow->works.count; i++)
        time_of(&times, function_of(flow, SEGMENT_WORK, i));
    for (uint32_t i = 0; i < flow->calls.count; i++) {
        struct call call = flow_call(flow, i);
        int64_t until = call.awaited == NO_INDEX ? 0 : min64(call.end, flow_work(flow, call.awaited).end);
        time_of(&times, function_of(flow, SEGMENT_API, i))->waiting_ns += max64(0, until - call.start);
    }
    vec_sort(&times.all, most_critical_first);
    vec_each (time, &times.all) {
        table_int(table, flow->process->info.pid);
        table_real(table, (double)time->critical_ns / (double)(path->end - path->now - path->unrecorded_ns));
        table_int(table, time->critical_ns);
        table_int(table, time->waiting_ns);
        put_function(table, flow->profile, time->function);
    }
    vec_free(&times.all);
    idmap_free(&times.number_of);
}

static void put_segments(const struct path *path, struct table *table)
{
    const struct flow *flow = &path->flow;
    for (size_t i = path->count; i-- > 0 && !table->report->stopped;) {
        struct segment segment = segment_at(path, i);
        if (segment.kind == SEGMENT_UNRECORDED)
            continue;
        bool on_gpu = segment.kind == SEGMENT_WORK || segment.kind == SEGMENT_LATENCY;
        const struct shape *shape = on_gpu ? flow_shape(flow, flow_work(flow, segment.index)) : NULL;
        uint32_t call = on_gpu ? flow_work(flow, segment.index).call : segment.index;
        table_int(table, flow->process->info.pid);
        table_int(table, profile_since_start(flow->profile, segment.start));
        table_int(table, profile_since_start(flow->profile, segment.end));
        table_int(table, on_gpu ? UNKNOWN : flow_site(flow, flow_call(flow, call))->thread);
        table_int(table, shape ? shape->device : UNKNOWN);
        table_int(table, shape ? shape->stream : UNKNOWN);
        table_int(table, call == NO_INDEX ? UNKNOWN : flow_call(flow, call).correlation);
        put_function(table, flow->profile, function_of(flow, segment.kind, segment.index));
    }
}

#define PROCESS_COLUMN \
    { \
        "pid", "Process", UNIT_ID, profile->processes.count > 1 ? 0 : COLUMN_DATA_ONLY \
    }
#define FUNCTION_COLUMNS \
    {"kind", "Kind", UNIT_TEXT}, {"name", "Name", UNIT_TEXT, COLUMN_DATA_ONLY}, \
    { \
        "short_name", "Name", UNIT_TEXT, COLUMN_SCREEN_ONLY \
    }

void critical_path_summary(const struct profile *profile, const struct process *only, struct report *report)
{
    const struct column columns[] = {PROCESS_COLUMN,
                                     {"share", "Share", UNIT_SHARE},
                                     {"critical_ns", "On the path", UNIT_NS},
                                     {"waiting_ns", "Waiting", UNIT_NS},
                                     FUNCTION_COLUMNS};
    struct table *table =
        report_add_table(report, "critical_path", "Critical path", columns, COUNT_OF(columns));
    table->screen_rows = profile->processes.count > 1 ? 0 : SCREEN_ROWS;
    each_path(profile, only, table, put_summary);
}

void critical_path_segments(const struct profile *profile, const struct process *only, struct report *report)
{
    const struct column columns[] = {PROCESS_COLUMN,
                                     {"start_ns", "Start", UNIT_TIME},
                                     {"end_ns", "End", UNIT_TIME},
                                     {"thread", "Thread", UNIT_ID},
                                     {"device", "GPU", UNIT_ID},
                                     {"stream", "Stream", UNIT_ID},
                                     {"correlation", "Correlation", UNIT_ID, COLUMN_DATA_ONLY},
                                     FUNCTION_COLUMNS};
    each_path(profile, only,
              report_add_table(report, "critical_segments", "Critical path", columns, COUNT_OF(columns)),
              put_segments);
}
