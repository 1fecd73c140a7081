/* Trace-event JSON: torch.profiler's, XLA's and our own. Events of other writers become spans. */
#include "base/text.h"
#include "import/trace/kineto.h"
#include "import/trace/stream.h"
#include "import/trace/xla.h"
#include "table/units.h"

#include <math.h>

#define MICROSECOND_DIGITS 3

struct reading {
    struct trace trace;
    int64_t epoch;
    bool is_kineto;
    /* An event without a category means what its group's name says, and names can come late. From the first
     * such event that has none, they wait for a second reading. */
    int64_t events, first_waiting;
    bool is_second;
};

static bool recognises(const char *start, size_t size)
{
    static const char *const keys[] = {"\"traceEvents\"", "\"deviceProperties\"", "\"distributedInfo\"",
                                       "\"baseTimeNanoseconds\"", "\"highres-ticks\""};
    size_t at = 0;
    while (at < size && start[at] && strchr(" \t\r\n\xef\xbb\xbf", start[at]))
        at++;
    for (size_t i = 0; at < size && start[at] == '{' && i < COUNT_OF(keys); i++)
        if (memmem(start, size, keys[i], strlen(keys[i])))
            return true;
    return at < size && start[at] == '[' && memmem(start, size, "\"ph\"", 4);
}

static void take_name(struct trace *trace, const struct trace_event *event)
{
    const char *name = object_arg(event->object, "name");
    if (name && text_equals(event->name, "process_name"))
        trace_name_group(trace, event->group, name);
    else if (name && text_equals(event->name, "thread_name"))
        trace_name_lane(event->lane, name);
}

static void take_levels(struct trace *trace, const struct trace_event *event)
{
    const struct trace_object *object = event->object;
    struct part *part = trace_owner(trace, event->group);
    vec_each (member, &object->args) {
        const char *key = object->bytes.at + member->key;
        struct level_row level = {event->start, event->group->device,
                                  .value = number_real(object->bytes.at + member->text)};
        if (!part || !isfinite(level.value))
            continue;
        char *name =
            object->args.count == 1 ? must_strdup(event->name) : must_asprintf("%.200s %s", event->name, key);
        level.name = builder_string(part->builder, name);
        level.unit = text_ends(name, "bytes") ? VALUE_BYTES : VALUE_PLAIN;
        part_add(part, ROW_LEVEL, &level, NULL);
        free(name);
    }
}

static bool is_due(struct reading *reading, const struct trace_event *event)
{
    if (event->group->kind == GROUP_UNNAMED && !reading->first_waiting)
        reading->first_waiting = reading->events;
    return reading->is_second ? reading->events >= reading->first_waiting : !reading->first_waiting;
}

static void take_uncategorised(struct trace *trace, const struct trace_event *event)
{
    if (event->group->kind >= GROUP_XLA_HOST)
        xla_take(trace, event);
    else
        trace_add_span(trace, event, event->group->name ? event->group->name : "Events", UNKNOWN, NULL);
}

/* The times of all work cannot be worked out again from such an export. */
static bool is_sample(const struct trace_event *event, const char *category)
{
    return text_equals(category, "counted") || number_real(object_arg(event->object, "sample weight")) > 1;
}

static bool take_slice(struct reading *reading, struct trace_event *event, bool instant)
{
    struct trace *trace = &reading->trace;
    const char *category = object_text(event->object, "cat");
    if (!category) {
        if (instant ? !kineto_take_host(trace, event, "", true) : is_due(reading, event))
            take_uncategorised(trace, event);
        return true;
    }
    if (trace->origin == ORIGIN_CHROME && is_sample(event, category))
        return error_set(trace->assembly.err,
                         "it is warpspy's export of a profile in which only a sample was "
                         "timed, and lacks what estimates need; name that profile");
    if (kineto_take_gpu(trace, event, category) || kineto_take_host(trace, event, category, instant)) {
        reading->is_kineto = true;
    } else {
        const char *ours = text_equals(category, "span") ? object_arg(event->object, "category") : NULL;
        trace_add_span(trace, event, ours ? ours : category, event->group->device, NULL);
    }
    return true;
}

static bool read_times(struct trace_event *event, bool has_length)
{
    int64_t length = 0;
    bool known =
        number_scaled(object_text(event->object, "ts"), MICROSECOND_DIGITS, &event->start) &&
        (!has_length || number_scaled(object_text(event->object, "dur"), MICROSECOND_DIGITS, &length));
    event->start += ASSEMBLY_BIAS_NS;
    event->end = event->start + length;
    return known && length >= 0 && event->start >= 0 && event->end >= 0;
}

static bool take_event(struct reading *reading, const struct trace_object *object)
{
    struct trace *trace = &reading->trace;
    const char *phase = object_text(object, "ph"), *name = object_text(object, "name");
    reading->events++;
    /* Flows repeat what correlations and sequence numbers say. */
    if (!phase || strchr("stf", *phase))
        return true;
    bool is_slice = strchr("XiI", *phase);
    if (reading->is_second && (*phase != 'X' || object_text(object, "cat")))
        return true;
    struct trace_event event = {object, name ? name : ""};
    trace_place(trace, &event, trace_id(trace, object_text(object, "pid")),
                trace_id(trace, object_text(object, "tid")));
    if (*phase == 'M')
        take_name(trace, &event);
    else if (!is_slice && *phase != 'C')
        assembly_leave_out(&trace->assembly, "events of phases other than X, i and C", 1);
    else if (!read_times(&event, *phase == 'X'))
        trace->assembly.unreadable += !reading->is_second;
    else if (*phase == 'C')
        take_levels(trace, &event);
    else if (!take_slice(reading, &event, *phase != 'X'))
        return false;
    return trace_goes_on(trace);
}

/* Only these few members are read: others hold the author's environment. */
static void take_heading(struct reading *reading, enum trace_section section,
                         const struct trace_object *object)
{
    const char *version = object_text(object, "cupti_version"), *host = object_text(object, "host_name");
    number_scaled(object_text(object, "baseTimeNanoseconds"), 0, &reading->epoch);
    struct part *part = trace_owner(&reading->trace, NULL);
    if (part && number_of(version) > 0)
        builder_fact(part->builder, "cupti_version", version);
    if (part && host)
        part->process.host = builder_string(part->builder, host);
    int64_t ranks = number_of(object_text(object, "world_size"));
    if (part && section == SECTION_RANKS && ranks != 1) {
        part->process.rank = max64(number_of(object_text(object, "rank")), UNKNOWN);
        part->process.ranks = max64(ranks, UNKNOWN);
    }
}

static bool take(void *context, enum trace_section section, const struct trace_object *object)
{
    struct reading *reading = context;
    if (section == SECTION_EVENT)
        return take_event(reading, object);
    if (reading->is_second)
        return true;
    if (section == SECTION_DEVICE)
        kineto_take_device(&reading->trace, object);
    else
        take_heading(reading, section, object);
    return trace_goes_on(&reading->trace);
}

static void say_damage(struct reading *reading, const struct stream_damage *damage)
{
    struct assembly *assembly = &reading->trace.assembly;
    assembly->unreadable += damage->lost;
    if (damage->is_cut)
        assembly_notice(
            assembly, SEVERITY_WARNING,
            "The trace is cut short or damaged. Its first %s events are shown, and the rest are missing.",
            units_count(reading->events).text);
    if (damage->mended)
        assembly_notice(assembly, SEVERITY_INFO,
                        "The trace is not valid JSON. Broken strings were mended: %s.",
                        units_count(damage->mended).text);
    if (assembly->parts.count > 1 && reading->trace.origin == ORIGIN_TORCH)
        assembly_notice(
            assembly, SEVERITY_WARNING,
            "The trace holds several processes and does not say whose the GPU work is. All of it is "
            "shown under the first.");
}

static bool convert(const char *path, struct conversion *conversion, struct error *err)
{
    struct reading reading = {{assembly_new(conversion, err), ORIGIN_TORCH}};
    struct stream_damage damage;
    bool sound = stream_trace(path, take, &reading, &damage, err);
    if (sound && reading.first_waiting) {
        reading.is_second = true;
        reading.events = 0;
        sound = stream_trace(path, take, &reading, &damage, err);
    }
    if (reading.trace.origin == ORIGIN_TORCH && !reading.is_kineto)
        reading.trace.origin = ORIGIN_CHROME;
    if ((sound = sound && trace_owner(&reading.trace, NULL)))
        say_damage(&reading, &damage);
    return trace_finish(&reading.trace, sound, path, reading.epoch - ASSEMBLY_BIAS_NS);
}

const struct importer importer_trace = {"a trace in JSON", .recognises = recognises, .convert = convert,
                                        .unpacks = true};
