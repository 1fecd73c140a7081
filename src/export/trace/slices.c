/* Categories, names and argument keys are those of PyTorch's profiler, which other tools look for. A kind of
 * row that it lacks is described by its schema. */
#include "analysis/occupancy.h"
#include "export/trace/lanes.h"
#include "export/trace/links.h"
#include "profile/filter.h"
#include "profile/operators.h"
#include "profile/scan.h"
#include "tracks/kinds.h"
#include "tracks/placer.h"
#include "tracks/titles.h"

#include <math.h>

#define LABEL(UPPER, lower, row, column) \
    or_unknown(schema_label(ROW_##UPPER, COLUMN_INDEX(lower, column), (row)->column))

struct walk {
    struct trace trace;
    struct idmap unstarted_flows; /* Correlations that have work, as bits: 32 to a key. */
    struct idmap open_flows;      /* By correlation. */
    int64_t flows;
    struct trace_links links;
    struct idmap event_names[ROW_KIND_COUNT]; /* By a placing's name: the place in `names`. */
    VEC(const char *) names;
    struct slice slice;
};

static const char *or_unknown(const char *label)
{
    return label ? label : "unknown";
}

static void add_int(struct slice *slice, const char *key, int64_t value)
{
    if (value != UNKNOWN)
        vec_push(&slice->args, (struct trace_arg){key, ARG_INT, .integer = value});
}

static void add_real(struct slice *slice, const char *key, double value)
{
    if (isfinite(value))
        vec_push(&slice->args, (struct trace_arg){key, ARG_REAL, .real = value});
}

static void add_sizes(struct slice *slice, const char *key, int64_t x, int64_t y, int64_t z)
{
    if (x != UNKNOWN)
        vec_push(&slice->args, (struct trace_arg){key, ARG_SIZES, .sizes = {x, max64(y, 1), max64(z, 1)}});
}

static void add_text(struct slice *slice, const char *key, const char *text)
{
    if (*text)
        vec_push(&slice->args, (struct trace_arg){key, ARG_TEXT, .text = text});
}

static const char *stored(struct walk *walk, int64_t id)
{
    return utf8_name(&walk->trace.names, id, NAME_AS_STORED);
}

static const char *memory_title(int64_t kind)
{
    static const char *const titles[] = {"Unknown", "Pageable", "Pinned",        "Device",
                                         "Array",   "Managed",  "Device Static", "Managed Static"};
    return titles[(uint64_t)kind < COUNT_OF(titles) ? kind : 0];
}

static void add_doer(struct walk *walk, struct doer doer)
{
    const struct profile *profile = walk->trace.profile;
    add_text(&walk->slice, "shapes", stored(walk, profile->frames.at[doer.op].shapes));
    add_text(&walk->slice, "dtype", stored(walk, profile->frames.at[doer.op].type));
    add_text(&walk->slice, "module", stored(walk, operators_module_path(profile, doer.module)));
    add_text(&walk->slice, "phase", doer.phase ? operators_phase_name(doer.phase) : "");
}

static void describe_kernel(struct walk *walk, const struct kernel_row *kernel)
{
    struct slice *slice = &walk->slice;
    slice->category = "kernel";
    slice->name = utf8_name(&walk->trace.names, kernel->name, NAME_FULL);
    slice->short_name = utf8_name(&walk->trace.names, kernel->name, NAME_SHORT);
    add_sizes(slice, "grid", kernel->grid_x, kernel->grid_y, kernel->grid_z);
    add_sizes(slice, "block", kernel->block_x, kernel->block_y, kernel->block_z);
    add_int(slice, "registers per thread", kernel->registers);
    if (kernel->static_shared != UNKNOWN && kernel->dynamic_shared != UNKNOWN)
        add_int(slice, "shared memory", kernel->static_shared + kernel->dynamic_shared);
    add_real(slice, "theoretical occupancy %",
             100 * occupancy_share(kernel, process_gpu(walk->trace.process, kernel)));
    add_int(slice, "overlap ns", kernel->overlap_ns > 0 ? kernel->overlap_ns : UNKNOWN);
}

static void add_bytes(struct slice *slice, int64_t bytes)
{
    add_int(slice, "bytes", bytes);
    if (bytes != UNKNOWN)
        add_real(slice, "memory bandwidth (GB/s)", (double)bytes / (double)(slice->end - slice->start));
}

static void describe_work(struct walk *walk, enum row_kind kind, const void *row)
{
    struct slice *slice = &walk->slice;
    const struct work_row *work = row;
    const struct copy_row *copy = row;
    const struct memset_row *fill = row;
    add_int(slice, "device", work->device);
    add_int(slice, "context", work->context);
    add_int(slice, "stream", work->stream);
    add_int(slice, "correlation", work->correlation);
    add_int(slice, "graph id", work->graph);
    add_int(slice, "graph node id", work->node);
    if (kind == ROW_KERNEL) {
        describe_kernel(walk, row);
    } else if (kind == ROW_COPY) {
        slice->category = "gpu_memcpy";
        slice->name = lanes_text(&walk->trace, "Memcpy %s (%s -> %s)", LABEL(COPY, copy, copy, kind),
                                 memory_title(copy->source_kind), memory_title(copy->target_kind));
        add_bytes(slice, copy->bytes);
        add_int(slice, "copies", copy->copies > 1 ? copy->copies : UNKNOWN);
    } else if (kind == ROW_REPLAY) {
        slice->category = "graph_replay";
        slice->name = "Graph replay";
    } else {
        slice->category = "gpu_memset";
        slice->name = lanes_text(&walk->trace, "Memset (%s)", memory_title(fill->memory_kind));
        add_bytes(slice, fill->bytes);
    }
    if (operators_exist(walk->trace.profile)) {
        struct doer doer = operators_of_work(walk->trace.profile, work);
        add_text(slice, "operator", stored(walk, walk->trace.profile->frames.at[doer.op].name));
        add_doer(walk, doer);
    }
    add_real(slice, "sample weight", work_sampling(kind, row)->weight);
    add_int(slice, "excess subtracted ns", work_sampling(kind, row)->excess_ns);
    if (!work_is_timed(work))
        slice->category = work_has_flag(work, WORK_UNFINISHED) ? "unfinished"
                          : work_has_flag(work, WORK_COUNTED)  ? "counted"
                                                               : "untimed";
    slice->flow = max64(idmap_remove(&walk->open_flows, work->correlation), 0);
}

static void describe_call(struct walk *walk, const struct api_row *call)
{
    struct slice *slice = &walk->slice;
    slice->category = call->layer == API_DRIVER ? "cuda_driver" : "cuda_runtime";
    slice->name = stored(walk, call->name);
    add_int(slice, "correlation", call->correlation);
    add_int(slice, "result", call->result ? call->result : UNKNOWN);
    int64_t bits = idmap_get(&walk->unstarted_flows, call->correlation >> 5),
            bit = INT64_C(1) << (call->correlation & 31);
    if (bits != UNKNOWN && (bits & bit)) {
        idmap_put(&walk->unstarted_flows, call->correlation >> 5, bits & ~bit);
        idmap_put(&walk->open_flows, call->correlation, slice->flow = ++walk->flows);
    }
}

static void describe_range(struct walk *walk, const struct range_row *range)
{
    struct slice *slice = &walk->slice;
    const struct frame_row *frame = &walk->trace.profile->frames.at[range->frame];
    double real;
    memcpy(&real, &range->payload, sizeof real);
    slice->category = "user_annotation";
    slice->name = stored(walk, frame->name);
    add_text(slice, "domain", stored(walk, frame->source));
    if (range->payload_kind == PAYLOAD_REAL)
        add_real(slice, "payload", real);
    else if (range->payload_kind > PAYLOAD_NONE)
        vec_push(&slice->args, (struct trace_arg){"payload", ARG_INT, .integer = range->payload});
}

static const char *event_name(struct walk *walk, const struct placing *placing)
{
    struct idmap *places = &walk->event_names[placing->kind];
    if (idmap_get(places, placing->name) == UNKNOWN) {
        struct label label = titles_event(placing->profile, placing->kind, placing->name, true);
        idmap_put(places, placing->name, (int64_t)walk->names.count);
        vec_push(&walk->names, lanes_text(&walk->trace, "%s", label_text(&label)));
    }
    return walk->names.at[idmap_get(places, placing->name)];
}

static void describe_by_schema(struct walk *walk, const struct placing *placing)
{
    const struct row_schema *schema = &row_schemas[placing->kind];
    const int64_t *row = placing->row;
    struct slice *slice = &walk->slice;
    slice->category = schema->name;
    slice->name = event_name(walk, placing);
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];
        double real;
        memcpy(&real, &row[i], sizeof real);
        if (!schema_is_property(placing->kind, i))
            continue;
        if (field->type == FIELD_STRING)
            add_text(slice, field->name, stored(walk, row[i]));
        else if (field->type == FIELD_ENUM)
            add_text(slice, field->name, or_unknown(schema_label(placing->kind, i, row[i])));
        else if (field->type == FIELD_REAL)
            add_real(slice, field->name, real);
        else if (field->type == FIELD_TIME || field->type == FIELD_END)
            add_int(slice, field->name, profile_since_start(placing->profile, row[i]));
        else
            add_int(slice, field->name, row[i]);
    }
}

static void describe(struct walk *walk, const struct placing *placing)
{
    struct slice *slice = &walk->slice;
    const struct unified_row *unified = placing->row;
    const struct overhead_row *overhead = placing->row;
    if (KIND_BIT(placing->kind) & GPU_TIME_KINDS) {
        describe_work(walk, placing->kind, placing->row);
    } else if (placing->kind == ROW_API) {
        describe_call(walk, placing->row);
    } else if (placing->kind == ROW_RANGE) {
        describe_range(walk, placing->row);
    } else if (placing->kind == ROW_OPERATOR) {
        slice->category = "cpu_op";
        slice->name = stored(walk, placing->name);
        add_doer(walk, operators_of(placing->profile, ((const struct operator_row *)placing->row)->stack));
    } else if (placing->kind == ROW_UNIFIED) {
        slice->category = "unified_memory";
        slice->name = LABEL(UNIFIED, unified, unified, kind);
        if (unified->kind == UNIFIED_HTOD || unified->kind == UNIFIED_DTOH || unified->kind == UNIFIED_DTOD)
            add_int(slice, "bytes", unified->value);
    } else if (placing->kind == ROW_OVERHEAD) {
        slice->category = "overhead";
        slice->name = LABEL(OVERHEAD, overhead, overhead, kind);
    } else {
        describe_by_schema(walk, placing);
    }
    for (size_t i = 0; i < placing->arg_count; i++) {
        const struct arg_row *arg = &placing->args[i];
        if (arg->text)
            add_text(slice, stored(walk, arg->key), stored(walk, arg->text));
        else
            add_real(slice, stored(walk, arg->key), arg->value);
    }
}

static bool put_slice(struct walk *walk, const struct placing *placing)
{
    const struct trace_sink *sink = walk->trace.sink;
    struct slice *slice = &walk->slice;
    slice->start = placing->start;
    slice->end = placing->end;
    slice->short_name = NULL;
    slice->flow = 0;
    slice->args.count = slice->links.count = 0;
    add_int(slice, "never ended", placing->runs_on ? 1 : UNKNOWN);
    describe(walk, placing);
    if (placing->kind == ROW_KERNEL)
        links_add(&walk->links, walk->trace.profile, placing->process, placing->row, slice);
    for (size_t i = 0; i < placing->track_count; i++, slice->flow = 0, slice->links.count = 0) {
        slice->track = lanes_place(&walk->trace, placing, placing->tracks[i]);
        if (!sink->slice(sink->context, slice))
            return false;
    }
    return true;
}

static bool take(void *context, const struct placing *placing)
{
    struct walk *walk = context;
    const struct trace_sink *sink = walk->trace.sink;
    if (track_kinds[placing->tracks[0].kind].shape != SHAPE_LEVEL)
        return put_slice(walk, placing);
    sink->level(sink->context, lanes_place(&walk->trace, placing, placing->tracks[0]), placing->start,
                placing->value);
    return true;
}

static bool take_correlations(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        int64_t correlation = AS_WORK(batch_row(batch, i))->correlation;
        if (correlation != UNKNOWN)
            idmap_put(context, correlation >> 5,
                      max64(idmap_get(context, correlation >> 5), 0) | INT64_C(1) << (correlation & 31));
    }
    return true;
}

static bool walk_process(struct walk *walk, const struct process *process)
{
    const struct profile *profile = walk->trace.profile;
    struct scan issued = {.kinds = GPU_TIME_KINDS,
                          .skips_nodes = true,
                          .visit = take_correlations,
                          .context = &walk->unstarted_flows};
    scan_set_work_columns(&issued, COLUMN_BIT(work, correlation));
    scan_process(profile, process, &issued);
    lanes_enter(&walk->trace, process);
    struct placer placer = placer_new(profile, FOR_EXPORTS);
    bool going = placer_walk(&placer, process, (struct track_sink){take, walk});
    idmap_free(&walk->unstarted_flows);
    idmap_free(&walk->open_flows);
    return going;
}

void trace_walk(const struct profile *profile, const struct trace_sink *sink)
{
    struct walk walk = {.trace = {profile, sink, {profile}}};
    vec_each (process, &profile->processes)
        if ((filter_keeps_process(filter_of(profile), *process)) && !walk_process(&walk, *process))
            break;
    lanes_free(&walk.trace);
    for (enum row_kind kind = 0; kind < ROW_KIND_COUNT; kind++)
        idmap_free(&walk.event_names[kind]);
    vec_free(&walk.names);
    vec_free(&walk.slice.args);
    vec_free(&walk.slice.links);
    links_free(&walk.links);
}
