/* XLA's XSpace, which JAX and TensorFlow write as HOST.xplane.pb: a plane for the host and for each GPU. The
 * names of a plane's events follow them, so it is read as a whole. */
#include "base/text.h"
#include "import/messages.h"
#include "import/trace/xla.h"
#include "xplane.pb-c.h"

#include <inttypes.h>
#include <stdio.h>

#define PS_PER_NS 1000
#define NAME_WITHIN 32
#define MOST_COMPLAINTS 8
#define MOST_STATS 256

/* XSpace's fields, each of which has a length. */
enum tag { TAG_PLANE = 0x0a, TAG_ERROR = 0x12, TAG_WARNING = 0x1a, WIRE_TYPE = 7, HAS_LENGTH = 2 };

struct space {
    struct trace trace;
    struct messages messages;
    struct trace_object object;
    int64_t planes, epoch, complaints;
    /* The present plane, and the places of its kinds by their keys. */
    const Xplane__Plane *plane;
    struct idmap event_kinds, stat_kinds;
};

static bool recognises(const char *start, size_t size)
{
    static const char *const names[] = {"/host:", "/device:", "Task Environment"};
    for (size_t i = 0; size && start[0] == TAG_PLANE && i < COUNT_OF(names); i++) {
        const char *name =
            memmem(start, (size_t)min64((int64_t)size, NAME_WITHIN), names[i], strlen(names[i]));
        if (name && name > start + 2 && name[-2] == 0x12)
            return true;
    }
    return false;
}

static const char *stat_name(const struct space *space, int64_t key)
{
    int64_t place = idmap_get(&space->stat_kinds, key);
    return place == UNKNOWN ? "" : messages_text(space->plane->stat_kinds[place]->value->name);
}

static void add_stats(struct space *space, Xplane__Stat *const *stats, size_t count)
{
    for (size_t i = 0; i < count && i < MOST_STATS; i++) {
        const Xplane__Stat *stat = stats[i];
        const char *name = stat_name(space, stat->kind);
        const char *text = stat->has_reference ? stat_name(space, (int64_t)stat->reference) : stat->text;
        char number[24];
        if (stat->has_natural || stat->has_whole)
            snprintf(number, sizeof number, "%" PRId64,
                     stat->has_whole ? stat->whole : (int64_t)stat->natural);
        text = stat->has_natural || stat->has_whole ? number : text;
        if (text && strnlen(name, STRING_MAX_BYTES) + strnlen(text, STRING_MAX_BYTES) < STRING_MAX_BYTES)
            object_add_arg(&space->object, name, text);
    }
}

static int64_t rounded_ns(int64_t ps)
{
    return (ps + PS_PER_NS / 2) / PS_PER_NS;
}

static void take_event(struct space *space, struct trace_event *event, int64_t line_start,
                       const Xplane__Event *read)
{
    int64_t place = idmap_get(&space->event_kinds, read->kind);
    const Xplane__EventKind *kind = place == UNKNOWN ? NULL : space->plane->event_kinds[place]->value;
    object_clear(&space->object);
    add_stats(space, read->stats, read->n_stats);
    if (kind)
        add_stats(space, kind->stats, kind->n_stats);
    event->name = messages_text(kind ? kind->name : NULL);
    event->start = ASSEMBLY_BIAS_NS + line_start + rounded_ns(read->offset_ps);
    event->end = event->start + rounded_ns(read->duration_ps);
    if (read->has_occurrences)
        assembly_leave_out(&space->trace.assembly, "sums of events", 1);
    else if (event->group->kind >= GROUP_XLA_HOST)
        xla_take(&space->trace, event);
    else
        trace_add_span(&space->trace, event, event->group->name, UNKNOWN, NULL);
}

static bool goes_on(struct space *space)
{
    return !(space->messages.failed = space->messages.failed || !trace_goes_on(&space->trace));
}

static void take_line(struct space *space, const Xplane__Line *line)
{
    struct trace_event event = {&space->object};
    trace_place(&space->trace, &event, space->planes, line->id);
    trace_name_lane(event.lane, messages_text(line->name));
    for (size_t i = 0; i < line->n_events && goes_on(space); i++) {
        Xplane__Event *read = messages_unpack(&space->messages, &xplane__event__descriptor,
                                              line->events[i].data, line->events[i].len);
        if (read)
            take_event(space, &event, line->start_ns, read);
        space->trace.assembly.unreadable += !read;
        messages_free(read);
    }
}

static void take_device(struct space *space, int64_t id)
{
    const struct trace_object *stats = &space->object;
    struct part *part = trace_owner(&space->trace, NULL);
    struct device_row device;
    row_clear(&device);
    device.id = id;
    device.major = number_of(object_arg(stats, "compute_cap_major"));
    device.minor = number_of(object_arg(stats, "compute_cap_minor"));
    device.sms = number_of(object_arg(stats, "core_count"));
    device.clock_khz = number_of(object_arg(stats, "clock_rate"));
    device.memory_bytes = number_of(object_arg(stats, "memory_size"));
    device.memory_bytes_per_s = number_of(object_arg(stats, "memory_bandwidth"));
    if (part) {
        device.name = builder_string(part->builder, object_arg(stats, "gpu_device_name"));
        builder_row(part->builder, ROW_DEVICE, &device);
    }
}

static void take_plane(struct space *space, const Xplane__Plane *plane)
{
    space->plane = plane;
    for (size_t i = 0; i < plane->n_event_kinds; i++)
        if (plane->event_kinds[i]->value)
            idmap_put(&space->event_kinds, plane->event_kinds[i]->key, (int64_t)i);
    for (size_t i = 0; i < plane->n_stat_kinds; i++)
        if (plane->stat_kinds[i]->value)
            idmap_put(&space->stat_kinds, plane->stat_kinds[i]->key, (int64_t)i);
    struct trace_event place;
    trace_place(&space->trace, &place, ++space->planes, 0);
    trace_name_group(&space->trace, place.group, messages_text(plane->name));
    object_clear(&space->object);
    add_stats(space, plane->stats, plane->n_stats);
    number_scaled(object_arg(&space->object, "profile_start_time"), 0, &space->epoch);
    if (place.group->kind == GROUP_XLA_GPU)
        take_device(space, place.group->device);
    for (size_t i = 0; i < plane->n_lines && goes_on(space); i++) {
        Xplane__Line *line = messages_unpack(&space->messages, &xplane__line__descriptor,
                                             plane->lines[i].data, plane->lines[i].len);
        if (line)
            take_line(space, line);
        space->trace.assembly.unreadable += !line;
        messages_free(line);
    }
    idmap_free(&space->event_kinds);
    idmap_free(&space->stat_kinds);
}

static bool read_length(struct messages *messages, uint64_t *length)
{
    *length = 0;
    for (int shift = 0; shift < 64 && messages_read(messages, 1); shift += 7) {
        *length |= (uint64_t)(messages->bytes.at[0] & 0x7f) << shift;
        if (!(messages->bytes.at[0] & 0x80))
            return true;
    }
    return false;
}

/* False if the field is not all there, or makes no sense. */
static bool take_field(struct space *space, int tag)
{
    struct messages *messages = &space->messages;
    uint64_t length;
    if ((tag & WIRE_TYPE) != HAS_LENGTH || !read_length(messages, &length) ||
        !messages_read(messages, length))
        return false;
    if ((tag == TAG_ERROR || tag == TAG_WARNING) && length && space->complaints++ < MOST_COMPLAINTS)
        assembly_notice(&space->trace.assembly, SEVERITY_WARNING, "XLA's profiler said: %.*s",
                        (int)min64((int64_t)length, 500), (const char *)messages->bytes.at);
    if (tag != TAG_PLANE)
        return true;
    Xplane__Plane *plane = messages_unpack(messages, &xplane__plane__descriptor, messages->bytes.at, length);
    vec_free(&messages->bytes);
    if (!plane)
        return false;
    take_plane(space, plane);
    messages_free(plane);
    return true;
}

static bool convert(const char *path, struct conversion *conversion, struct error *err)
{
    struct space space = {{assembly_new(conversion, err), ORIGIN_XLA}, {.err = err}};
    struct messages *messages = &space.messages;
    messages->failed = !source_file_open(&messages->source, path, err) || !trace_owner(&space.trace, NULL);
    bool whole = true;
    while (whole && goes_on(&space) && messages_read(messages, 1))
        whole = take_field(&space, messages->bytes.at[0]);
    if (!messages->failed && !space.planes)
        messages->failed =
            !error_set(err, "it is damaged or cut short within its first plane; copy it again");
    if (!messages->failed && (!whole || messages->source.is_cut))
        assembly_notice(&space.trace.assembly, SEVERITY_WARNING,
                        "The profile is cut short or damaged. Its first %" PRId64
                        " planes, each a GPU or the host, are shown, and the rest are missing.",
                        space.planes);
    messages_close(messages);
    object_free(&space.object);
    space.trace.origin = ORIGIN_XLA;
    return trace_finish(&space.trace, !messages->failed, path, space.epoch - ASSEMBLY_BIAS_NS);
}

const struct importer importer_xplane = {"an XLA profile", .recognises = recognises, .convert = convert,
                                         .unpacks = true};
