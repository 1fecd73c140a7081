#include "tracks/kinds.h"

#include "analysis/counters.h"
#include "analysis/energy.h"
#include "analysis/ledger.h"
#include "base/real.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/names.h"
#include "profile/samples.h"
#include "profile/stacks.h"
#include "tracks/framework.h"

#include <math.h>

#define TIMES(lower) (COLUMN_BIT(lower, start) | COLUMN_BIT(lower, end))
#define WORK_PLACE (TIMES(work) | COLUMN_BIT(work, device) | COLUMN_BIT(work, flags))
#define TRANSFERS "Copies and memsets"

static bool at(struct track_key *key, int64_t owner, int64_t part)
{
    key->owner = owner;
    key->part = part;
    return true;
}

/* GPU work. */

static bool is_counted(const struct placing *placing)
{
    return placing->process->sampled && work_has_flag(placing->row, WORK_COUNTED);
}

static bool place_work(struct placing *placing, struct track_key *key)
{
    placing->timed = work_is_timed(AS_WORK(placing->row));
    return !is_counted(placing) && at(key, AS_WORK(placing->row)->device, 0);
}

/* It stands at its call, as an instant. A replay's nodes have the replay to show for them. */
static bool place_counted(struct placing *placing, struct track_key *key)
{
    const struct work_row *work = placing->row;
    if (!is_counted(placing) || (work->graph != UNKNOWN && placing->kind != ROW_REPLAY))
        return false;
    placing->start = work_sampling(placing->kind, work)->issued;
    placing->timed = true;
    placing->overlap_ns = 0;
    return at(key, work->device, 0);
}

static struct label busy_label(const struct profile *profile, const struct process *process,
                               int64_t part UNUSED)
{
    return (struct label){process_is_light(profile, process) ? "Timed samples only" : "Busy"};
}

static struct label replay_name(const struct profile *profile UNUSED, int64_t name UNUSED)
{
    return (struct label){"Graph replay"};
}

static bool place_on_stream(struct placing *placing, struct track_key *key)
{
    return place_work(placing, key) && at(key, key->owner, AS_WORK(placing->row)->stream);
}

static bool place_kernel(struct placing *placing, struct track_key *key)
{
    const struct kernel_row *kernel = placing->row;
    placing->name = kernel->name;
    placing->overlap_ns = kernel->overlap_ns;
    const struct stratum *stratum = process_stratum(placing->process, ROW_KERNEL, kernel);
    if (stratum && work_is_timed(AS_WORK(kernel)))
        placing->others_ns = real_to_int(stratum_others(stratum, work_sampling(ROW_KERNEL, kernel)) *
                                         (double)(kernel->end - kernel->start));
    return !is_counted(placing) && at(key, kernel->device, kernel->name);
}

static bool place_copy(struct placing *placing, struct track_key *key)
{
    const struct copy_row *copy = placing->row;
    placing->name = copy->kind;
    return !is_counted(placing) && at(key, copy->device, copy->kind);
}

static struct label stream_label(const struct profile *profile, const struct process *process, int64_t id)
{
    return label_numbered("Stream", id, process_label(profile, process, OBJECT_STREAM, id));
}

static struct label kernel_name(const struct profile *profile, int64_t symbol)
{
    return (struct label){names_short(profile, symbol)};
}

static struct label copy_name(const struct profile *profile UNUSED, int64_t kind)
{
    return label_of_enum("Memcpy ", ROW_COPY, COLUMN_INDEX(copy, kind), kind);
}

static struct label memset_name(const struct profile *profile UNUSED, int64_t name UNUSED)
{
    return (struct label){"Memset"};
}

static bool place_unified(struct placing *placing, struct track_key *key)
{
    placing->name = ((const struct unified_row *)placing->row)->kind;
    return at(key, 0, placing->name);
}

static struct label unified_name(const struct profile *profile UNUSED, int64_t kind)
{
    return label_of_enum("Unified ", ROW_UNIFIED, COLUMN_INDEX(unified, kind), kind);
}

/* What threads do. */

static bool place_range(struct placing *placing, struct track_key *key)
{
    const struct range_row *range = placing->row;
    const struct frame_row *frames = placing->profile->frames.at, *frame = &frames[range->frame];
    for (int64_t id = frame->parent; id && placing->depth < MOST_LANES_OF_TRACK - 1; id = frames[id].parent)
        placing->depth += frames[id].source == frame->source;
    placing->name = frame->name;
    placing->runs_on = true;
    placing->crosses = range->kind == RANGE_START_END;
    return at(key, range->thread, frame->source);
}

static bool place_call(struct placing *placing, struct track_key *key)
{
    const struct api_row *call = placing->row;
    placing->name = call->name;
    placing->runs_on = true;
    return at(key, call->thread, 0);
}

static bool place_overhead(struct placing *placing, struct track_key *key)
{
    const struct overhead_row *overhead = placing->row;
    placing->name = overhead->kind;
    return at(key, overhead->thread, 0);
}

static struct label overhead_name(const struct profile *profile UNUSED, int64_t kind)
{
    return label_of_enum("Overhead: ", ROW_OVERHEAD, COLUMN_INDEX(overhead, kind), kind);
}

static bool place_openacc(struct placing *placing, struct track_key *key)
{
    const struct openacc_row *event = placing->row;
    placing->name = event->subject ? event->subject : event->function;
    return at(key, event->thread, 0);
}

static bool place_openmp(struct placing *placing, struct track_key *key)
{
    const struct openmp_row *event = placing->row;
    placing->name = event->event;
    return at(key, event->thread, 0);
}

static struct label openmp_name(const struct profile *profile UNUSED, int64_t event)
{
    return (struct label){openmp_event_name(event)};
}

static bool place_cpu_sample(struct placing *placing, struct track_key *key)
{
    const struct cpu_sample_row *sample = placing->row;
    placing->name = sample->stack;
    placing->end += min64(max64(sample->weight_ns, 0), placing->profile->last_time - sample->time);
    return at(key, sample->thread, 0);
}

static struct label function_name(const struct profile *profile, int64_t frame)
{
    char *function = stacks_function(profile, frame);
    struct label label = label_print("%s", *function ? function : "unknown");
    free(function);
    return label;
}

/* The general rows, which are a GPU's if they name one. */

static bool place_span(struct placing *placing, struct track_key *key)
{
    const struct span_row *span = placing->row;
    bool on_gpu = span->device != UNKNOWN;
    placing->name = span->name;
    placing->runs_on = true;
    return on_gpu == (track_kinds[key->kind].scope == SCOPE_DEVICE) &&
           at(key, on_gpu ? span->device : span->thread, span->category);
}

static bool place_level(struct placing *placing, struct track_key *key)
{
    const struct level_row *level = placing->row;
    bool on_gpu = level->device != UNKNOWN;
    placing->value = level->value;
    placing->unit = schema_unit(level->unit);
    return on_gpu == (track_kinds[key->kind].scope == SCOPE_DEVICE) &&
           !energy_is_reading(placing->profile, level) && at(key, on_gpu ? level->device : 0, level->name);
}

/* A GPU's levels. */

static bool place_sample(struct placing *placing, struct track_key *key)
{
    const struct sample_row *sample = placing->row;
    const char *name = profile_string(placing->profile, sample->name);
    placing->start = samples_start(placing->profile, placing->process, sample);
    placing->export_title = name;
    placing->value = sample->value;
    placing->unit = text_ends(name, "percent")       ? VALUE_PERCENT
                    : text_ends(name, "bytes_per_s") ? VALUE_BYTES_PER_S
                                                     : VALUE_PLAIN;
    return at(key, sample->device, sample->name);
}

static struct quantity sampled_quantity(const struct profile *profile, int64_t name)
{
    return quantity_named(profile_string(profile, name));
}

/* The host's memory and modules' own variables are left to the memory view. */
static bool is_drawn(int64_t kind)
{
    return kind != MEMORY_PINNED && kind != MEMORY_PAGEABLE && kind != MEMORY_DEVICE_STATIC &&
           kind != MEMORY_MANAGED_STATIC;
}

static bool feed_holding(void *context, const struct account *account, int64_t time)
{
    struct track_feed *feed = context;
    const char *kind = schema_label(ROW_MEMORY, COLUMN_INDEX(memory, memory_kind), account->kind);
    struct label title = account->kind == MEMORY_DEVICE
                             ? (struct label){"allocated_bytes"}
                             : label_print("allocated_%s_bytes", kind ? kind : "unknown");
    feed->placing->export_title = label_text(&title);
    bool going = !is_drawn(account->kind) ||
                 track_feed_level(feed, account->device, account->kind, time, (double)account->held_bytes);
    feed->placing->export_title = NULL;
    return going;
}

static void derive_memory(struct track_feed *feed)
{
    struct ledger ledger = {feed_holding, feed};
    ledger_read(&ledger, feed->placing->profile, feed->placing->process);
    ledger_free(&ledger);
}

static struct label memory_label(const struct profile *profile UNUSED, const struct process *process UNUSED,
                                 int64_t kind)
{
    return kind == MEMORY_DEVICE
               ? (struct label){"Allocated memory"}
               : label_of_enum("Memory · ", ROW_MEMORY, COLUMN_INDEX(memory, memory_kind), kind);
}

struct counter_feed {
    struct track_feed *feed;
    struct metric_list list;
};

static bool feed_launch(void *context, const struct measured_launch *launch)
{
    const struct counter_feed *counters = context;
    const struct kernel_row *kernel = launch->kernel;
    for (size_t i = 0; work_is_timed(AS_WORK(kernel)) && i < counters->list.count; i++) {
        counters->feed->placing->export_title = counters->list.at[i].asked;
        if (isfinite(launch->values[i]) &&
            !(track_feed_level(counters->feed, kernel->device, (int64_t)i, kernel->start,
                               launch->values[i]) &&
              track_feed_level(counters->feed, kernel->device, (int64_t)i, kernel->end, 0)))
            return false;
    }
    return true;
}

static void derive_counters(struct track_feed *feed)
{
    const struct placing *placing = feed->placing;
    if (!placing->process->rows[ROW_COUNTER])
        return;
    struct counter_feed counters = {feed};
    counters_asked(placing->profile, &counters.list);
    counters_scan_process(placing->profile, placing->process, &counters.list, feed_launch, &counters);
    metric_list_free(&counters.list);
}

/* Time that was not recorded. The page shades it across all of a process's rows instead. */

static void derive_gaps(struct track_feed *feed)
{
    struct placing *placing = feed->placing;
    const struct filter *filter = filter_of(placing->profile);
    bool windowed = filter && filter->to, going = true;
    vec_each (gap, &placing->process->gaps) {
        struct window_row row = {gap->start, gap->state};
        placing->kind = ROW_WINDOW;
        placing->row = &row;
        placing->start = windowed ? max64(gap->start, filter->from) : gap->start;
        placing->end = windowed ? min64(gap->end, filter->to) : gap->end;
        going = going && (placing->start >= placing->end || feed->put(feed));
        placing->row = NULL;
    }
}

static struct label gap_name(const struct profile *profile UNUSED, int64_t name UNUSED)
{
    return (struct label){"Not recorded"};
}

/* clang-format off */
const struct track_kind track_kinds[] = {
    [STEPS_TRACK_KIND] = {"steps", "Steps", SCOPE_PROCESS, .repeats = true, .color = "step", .export = EXPORT_NONE},
    {"device", "Busy", SCOPE_DEVICE, SHAPE_BUSY, .rows = GPU_TIME_KINDS, .columns = WORK_PLACE, .place = place_work,
     .label = busy_label, .repeats = true, .lanes = 1, .export = EXPORT_NONE},
    {"samples", NULL, SCOPE_DEVICE, SHAPE_LEVEL, .rows = KIND_BIT(ROW_SAMPLE), .place = place_sample,
     .quantity = sampled_quantity, .part_is_text = true, .lanes = 1, .group = "Metrics", .folded = true,
     .order = ORDER_BY_PART},
    {"memory", NULL, SCOPE_DEVICE, SHAPE_LEVEL, VALUE_BYTES, .rows = KIND_BIT(ROW_MEMORY), .derive = derive_memory,
     .label = memory_label},
    {"tensors", NULL, SCOPE_DEVICE, SHAPE_LEVEL, VALUE_BYTES, .rows = KIND_BIT(ROW_TENSOR),
     .derive = framework_derive_tensors, .label = framework_tensors_label, .order = ORDER_BY_PART},
    {"power", "Power, W", SCOPE_DEVICE, SHAPE_LEVEL, .rows = KIND_BIT(ROW_LEVEL), .derive = framework_derive_power},
    {"model", NULL, SCOPE_DEVICE, .derive = framework_derive_model, .label = framework_model_label, .lanes = 1,
     .group = "Model", .order = ORDER_BY_PART},
    {"copies", NULL, SCOPE_DEVICE, .rows = KIND_BIT(ROW_COPY), .columns = WORK_PLACE | COLUMN_BIT(copy, kind),
     .place = place_copy, .event_label = copy_name, .lanes = 1, .group = TRANSFERS, .folded = true,
     .color = "copy", .export = EXPORT_NONE},
    {"memsets", "Memset", SCOPE_DEVICE, .rows = KIND_BIT(ROW_MEMSET), .columns = WORK_PLACE, .place = place_work,
     .event_label = memset_name, .lanes = 1, .group = TRANSFERS, .folded = true, .color = "memset",
     .export = EXPORT_NONE},
    {"replays", "Graph replays", SCOPE_DEVICE, .rows = KIND_BIT(ROW_REPLAY), .columns = WORK_PLACE, .place = place_work,
     .event_label = replay_name, .lanes = 1, .export = EXPORT_NONE},
    {"stream", NULL, SCOPE_DEVICE, .rows = GPU_TIME_KINDS, .columns = WORK_PLACE | COLUMN_BIT(work, stream),
     .place = place_on_stream, .label = stream_label, .repeats = true, .lanes = 8, .group = "Streams",
     .order = ORDER_BY_PART, .export = EXPORT_AS_STREAM},
    {"kernel", NULL, SCOPE_DEVICE, .rows = KIND_BIT(ROW_KERNEL),
     .columns = WORK_PLACE | COLUMN_BIT(kernel, name) | COLUMN_BIT(kernel, overlap_ns), .place = place_kernel,
     .event_label = kernel_name, .part_is_text = true, .lanes = 1, .group = "Kernels", .color = "named",
     .order = ORDER_BY_TIME, .export = EXPORT_NONE},
    {"counted", "Launched, not timed", SCOPE_DEVICE, .rows = GPU_TIME_KINDS, .columns = WORK_PLACE,
     .place = place_counted, .repeats = true, .lanes = 1},
    {"unified", NULL, SCOPE_PROCESS, .rows = KIND_BIT(ROW_UNIFIED), .place = place_unified,
     .event_label = unified_name, .group = "Unified memory", .color = "copy", .export = EXPORT_MERGED,
     .export_title = "unified memory"},
    {"ranges", "NVTX", SCOPE_THREAD, .rows = KIND_BIT(ROW_RANGE), .place = place_range, .part_is_text = true,
     .export = EXPORT_ON_THREAD},
    {"operators", "Operators", SCOPE_THREAD, .rows = KIND_BIT(ROW_OPERATOR), .place = framework_place_operator,
     .export = EXPORT_ON_THREAD},
    {"openacc", "OpenACC", SCOPE_THREAD, .rows = KIND_BIT(ROW_OPENACC), .place = place_openacc},
    {"openmp", "OpenMP", SCOPE_THREAD, .rows = KIND_BIT(ROW_OPENMP), .place = place_openmp,
     .event_label = openmp_name},
    {"api", "CUDA calls", SCOPE_THREAD, .rows = KIND_BIT(ROW_API),
     .columns = TIMES(api) | COLUMN_BIT(api, thread) | COLUMN_BIT(api, name), .place = place_call,
     .color = "api-dense", .export = EXPORT_ON_THREAD},
    {"overhead", "Driver and profiler", SCOPE_THREAD, .rows = KIND_BIT(ROW_OVERHEAD), .place = place_overhead,
     .event_label = overhead_name, .color = "overhead", .export = EXPORT_MERGED,
     .export_title = "driver and profiler overhead"},
    {"spans", NULL, SCOPE_THREAD, .rows = KIND_BIT(ROW_SPAN), .place = place_span, .part_is_text = true},
    {"cpu_samples", "CPU samples", SCOPE_THREAD, .rows = KIND_BIT(ROW_CPU_SAMPLE), .place = place_cpu_sample,
     .event_label = function_name, .lanes = 1},
    {"levels", NULL, SCOPE_PROCESS, SHAPE_LEVEL, .rows = KIND_BIT(ROW_LEVEL), .place = place_level,
     .part_is_text = true},
    {"gpu_levels", NULL, SCOPE_DEVICE, SHAPE_LEVEL, .rows = KIND_BIT(ROW_LEVEL), .place = place_level,
     .part_is_text = true},
    {"gpu_spans", NULL, SCOPE_DEVICE, .rows = KIND_BIT(ROW_SPAN), .place = place_span, .part_is_text = true},
    {"counters", "Counter", SCOPE_DEVICE, SHAPE_LEVEL, .rows = KIND_BIT(ROW_COUNTER), .derive = derive_counters,
     .off_page = true},
    {"gaps", "not recorded", SCOPE_PROCESS, .rows = KIND_BIT(ROW_WINDOW), .derive = derive_gaps,
     .event_label = gap_name, .off_page = true},
    {NULL},
};
/* clang-format on */
_Static_assert(COUNT_OF(track_kinds) <= MOST_TRACK_KINDS + 1, "a set of kinds has 32 bits");
