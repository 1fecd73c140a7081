/* Perfetto's track events, with every text interned. */
#include "export/exporter.h"
#include "export/trace/events.h"

#include <inttypes.h>
#include <perfetto.pb-c.h>

/* An event holds only numbers, of at most 12 bytes with their tags, so it need not be measured first. */
#define MOST_EVENT_BYTES 256
#define MOST_ANNOTATION_BYTES 64

enum { SEQUENCE_STARTS = 1, SEQUENCE_NEEDS_STATE = 2 };
enum text_role { CATEGORY, NAME, ANNOTATION_NAME, ANNOTATION_TEXT, ROLE_COUNT };

struct writing {
    FILE *out;
    VEC(uint8_t) bytes;
    struct idmap ids[ROLE_COUNT];          /* By the text's address. */
    struct pool sizes;                     /* Texts such as "4, 2, 1". */
    VEC(Perfetto__Annotation) annotations; /* Of the current slice. */
    VEC(Perfetto__Annotation *) list;
    VEC(uint64_t) flows;
};

static void put(struct writing *writing, Perfetto__Packet *packet)
{
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.packet = packet;
    packet->sequence = 1;
    packet->sequence_flags = packet->sequence_flags ? packet->sequence_flags : SEQUENCE_NEEDS_STATE;
    vec_reserve(&writing->bytes, packet->event
                                     ? MOST_EVENT_BYTES + packet->event->n_annotations * MOST_ANNOTATION_BYTES
                                     : perfetto__trace__get_packed_size(&trace));
    fwrite_unlocked(writing->bytes.at, 1, perfetto__trace__pack(&trace, writing->bytes.at), writing->out);
}

static void put_event(struct writing *writing, Perfetto__Event *event, const struct trace_track *track,
                      int64_t time)
{
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    packet.has_timestamp = true;
    packet.timestamp = (uint64_t)time;
    packet.event = event;
    event->track = (uint64_t)track->id;
    put(writing, &packet);
}

static uint64_t intern(struct writing *writing, enum text_role role, const char *text)
{
    size_t known = writing->ids[role].count, id = idmap_number(&writing->ids[role], (intptr_t)text) + 1;
    if (id <= known)
        return id;
    Perfetto__Text entry = PERFETTO__TEXT__INIT, *entries[] = {&entry};
    Perfetto__Interned interned = PERFETTO__INTERNED__INIT;
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    entry.id = id;
    entry.text = (char *)text;
    interned.categories = interned.names = interned.annotation_names = interned.annotation_texts = entries;
    interned.n_categories = role == CATEGORY;
    interned.n_names = role == NAME;
    interned.n_annotation_names = role == ANNOTATION_NAME;
    interned.n_annotation_texts = role == ANNOTATION_TEXT;
    packet.interned = &interned;
    put(writing, &packet);
    return id;
}

/* Perfetto shows tracks of one name and parent as one, which suits lanes. */
static void on_track(void *context, const struct trace_track *track)
{
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    Perfetto__Track described = PERFETTO__TRACK__INIT;
    Perfetto__Process process = PERFETTO__PROCESS__INIT;
    Perfetto__Thread thread = PERFETTO__THREAD__INIT;
    Perfetto__Counter counter = PERFETTO__COUNTER__INIT;
    char *name = track->device == UNKNOWN ? must_strdup(track->name)
                                          : must_asprintf("GPU %" PRId64 " %s", track->device, track->name);
    process.pid = thread.pid = (int32_t)track->owner->number;
    thread.tid = track->number;
    process.name = thread.name = name;
    described.uuid = (uint64_t)track->id;
    if (track->kind == TRACE_PROCESS) {
        described.process = &process;
    } else if (track->kind == TRACE_THREAD && !track->lane && track->number > 0) {
        described.thread = &thread;
    } else {
        described.name = name;
        described.has_parent = true;
        described.parent = (uint64_t)track->owner->id;
        described.counter = track->kind == TRACE_LEVEL ? &counter : NULL;
    }
    packet.track = &described;
    put(context, &packet);
    free(name);
}

static const char *text_of(struct writing *writing, const struct trace_arg *arg)
{
    if (arg->type == ARG_TEXT)
        return arg->text;
    char text[72];
    int size = snprintf(text, sizeof text, "%" PRId64 ", %" PRId64 ", %" PRId64, arg->sizes[0], arg->sizes[1],
                        arg->sizes[2]);
    size_t number = pool_add(&writing->sizes, text, (size_t)size);
    return writing->sizes.items.at[number].bytes;
}

static Perfetto__Annotation annotate(struct writing *writing, const struct trace_arg *arg)
{
    Perfetto__Annotation annotation = PERFETTO__ANNOTATION__INIT;
    annotation.name = intern(writing, ANNOTATION_NAME, arg->key);
    annotation.has_integer = arg->type == ARG_INT;
    annotation.has_real = arg->type == ARG_REAL;
    annotation.has_text = arg->type == ARG_TEXT || arg->type == ARG_SIZES;
    annotation.integer = arg->integer;
    annotation.real = arg->real;
    annotation.text = annotation.has_text ? intern(writing, ANNOTATION_TEXT, text_of(writing, arg)) : 0;
    return annotation;
}

/* An end follows its beginning in the file; the reader sorts them by time. */
static bool on_slice(void *context, const struct slice *slice)
{
    struct writing *writing = context;
    Perfetto__Annotation *annotations = vec_reserve(&writing->annotations, slice->args.count + 1),
                         **list = vec_reserve(&writing->list, slice->args.count + 1);
    Perfetto__Event begin = PERFETTO__EVENT__INIT, end = PERFETTO__EVENT__INIT;
    size_t count = 0;
    if (slice->short_name)
        annotations[count++] =
            annotate(writing, &(struct trace_arg){"full name", ARG_TEXT, .text = slice->name});
    for (size_t i = 0; i < slice->args.count; i++)
        annotations[count++] = annotate(writing, &slice->args.at[i]);
    for (size_t i = 0; i < count; i++)
        list[i] = &annotations[i];
    begin.type = slice->end > slice->start ? PERFETTO__EVENT__TYPE__BEGIN : PERFETTO__EVENT__TYPE__INSTANT;
    begin.has_category = begin.has_name = true;
    begin.category = intern(writing, CATEGORY, slice->category);
    begin.name = intern(writing, NAME, slice->short_name ? slice->short_name : slice->name);
    begin.annotations = list;
    begin.n_annotations = count;
    begin.flow_start = vec_reserve(&writing->flows, slice->links.count + 1);
    if (slice->flow && slice->track->kind == TRACE_THREAD)
        begin.flow_start[begin.n_flow_start++] = (uint64_t)slice->flow;
    vec_each (link, &slice->links)
        begin.flow_start[begin.n_flow_start++] = (uint64_t)link->id;
    begin.has_flow_end = slice->flow && slice->track->kind != TRACE_THREAD;
    begin.flow_end = (uint64_t)slice->flow;
    put_event(writing, &begin, slice->track, slice->start);
    end.type = PERFETTO__EVENT__TYPE__END;
    if (slice->end > slice->start)
        put_event(writing, &end, slice->track, slice->end);
    return !ferror_unlocked(writing->out);
}

static void on_level(void *context, const struct trace_track *track, int64_t time, double value)
{
    Perfetto__Event event = PERFETTO__EVENT__INIT;
    event.type = PERFETTO__EVENT__TYPE__COUNTER;
    event.has_value = true;
    event.value = value;
    put_event(context, &event, track, time);
}

static bool write_trace(const struct profile *profile, FILE *out, struct error *err)
{
    (void)err;
    struct writing writing = {.out = out};
    Perfetto__Packet first = PERFETTO__PACKET__INIT;
    first.sequence_flags = SEQUENCE_STARTS;
    put(&writing, &first);
    trace_walk(profile, &(struct trace_sink){on_track, on_slice, on_level, &writing});
    for (enum text_role role = 0; role < ROLE_COUNT; role++)
        idmap_free(&writing.ids[role]);
    vec_free(&writing.bytes);
    vec_free(&writing.annotations);
    vec_free(&writing.list);
    vec_free(&writing.flows);
    pool_free(&writing.sizes);
    return true;
}

const struct exporter exporter_perfetto = {
    .name = "perfetto",
    .summary = "a timeline for Perfetto, with flows and counter tracks",
    .extensions = ".pftrace .perfetto-trace",
    .write = write_trace,
};
