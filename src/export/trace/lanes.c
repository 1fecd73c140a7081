#include "export/trace/lanes.h"

#include "analysis/health.h"
#include "base/safe_text.h"
#include "tracks/kinds.h"
#include "tracks/titles.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { KEY_OF_PROCESS = -1, KEY_OF_THREAD = -2 }; /* In place of a kind of track. */

const char *lanes_text(struct trace *trace, const char *format, ...)
{
    char text[1024];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    char *safe = safe_text_utf8(text);
    size_t number = pool_add(&trace->texts, safe, strlen(safe));
    free(safe);
    return trace->texts.items.at[number].bytes;
}

static const char *titled(struct trace *trace, const char *noun, enum object_kind object, int64_t id)
{
    const char *label = object == OBJECT_THREAD ? process_thread_name(trace->profile, trace->process, id)
                                                : process_label(trace->profile, trace->process, object, id);
    if (id == UNKNOWN)
        return noun;
    return lanes_text(trace, "%s %" PRId64 "%s%s", noun, id, label ? " " : "", label ? label : "");
}

static const char *name_of(struct trace *trace, const struct placing *placing, const struct track_key *key)
{
    const struct track_kind *kind = &track_kinds[key->kind];
    const char *given = placing->export_title ? placing->export_title : kind->export_title;
    if (given)
        return lanes_text(trace, "%s", given);
    struct label label = titles_track(trace->profile, trace->process, key);
    if (kind->scope != SCOPE_THREAD)
        return lanes_text(trace, "%s", label_text(&label));
    return lanes_text(trace, "%s: %s", titled(trace, "thread", OBJECT_THREAD, key->owner),
                      label_text(&label));
}

static struct trace_track describe(struct trace *trace, const struct placing *placing,
                                   const struct track_key *key)
{
    const struct track_kind *kind = &track_kinds[key->kind];
    int64_t device = kind->scope == SCOPE_DEVICE ? key->owner : UNKNOWN;
    if (kind->export == EXPORT_ON_THREAD)
        return (struct trace_track){.kind = TRACE_THREAD,
                                    .device = UNKNOWN,
                                    .number = key->owner,
                                    .name = titled(trace, "thread", OBJECT_THREAD, key->owner)};
    if (kind->export == EXPORT_AS_STREAM)
        return (struct trace_track){.kind = TRACE_SLICES,
                                    .device = device,
                                    .number = key->part,
                                    .name = titled(trace, "stream", OBJECT_STREAM, key->part)};
    return (struct trace_track){.kind = kind->shape == SHAPE_LEVEL ? TRACE_LEVEL : TRACE_SLICES,
                                .device = device,
                                .number = UNKNOWN,
                                .name = name_of(trace, placing, key)};
}

static struct lanes *lanes_of(struct trace *trace, int64_t kind, int64_t owner, int64_t part)
{
    int64_t key[] = {(int64_t)trace->process->number, kind, owner, part};
    size_t number = pool_add(&trace->keys, key, sizeof key);
    if (number == trace->by_key.count)
        vec_push(&trace->by_key, (struct lanes){0});
    return &trace->by_key.at[number];
}

static const struct trace_track *lane(struct trace *trace, struct lanes *lanes, size_t index)
{
    while (lanes->tracks.count <= index) {
        struct trace_track *track = must_calloc(1, sizeof *track);
        *track = lanes->first;
        track->id = ++trace->count;
        track->owner = track->kind == TRACE_PROCESS ? track : trace->owner;
        track->lane = (int64_t)lanes->tracks.count;
        vec_push(&lanes->tracks, track);
        trace->sink->track(trace->sink->context, track);
    }
    return lanes->tracks.at[index];
}

/* Processes of different hosts can have the same id. */
void lanes_enter(struct trace *trace, const struct process *process)
{
    int64_t pid = process->info.pid;
    if (pid <= 0 || pid >= TRACE_FIRST_MADE_UP_ID || idmap_get(&trace->pids, pid) != UNKNOWN)
        pid = TRACE_FIRST_MADE_UP_ID + trace->count + 1;
    idmap_put(&trace->pids, pid, true);
    trace->process = process;
    struct lanes *lanes = lanes_of(trace, KEY_OF_PROCESS, 0, 0);
    const char *name = lanes_text(trace, "%s (%s)", profile_string(trace->profile, process->info.command),
                                  health_title(process).text);
    lanes->first =
        (struct trace_track){.kind = TRACE_PROCESS, .device = UNKNOWN, .number = pid, .name = name};
    trace->owner = lane(trace, lanes, 0);
}

static bool take_first_lane(struct lanes *lanes, const struct placing *placing, bool nests)
{
    while (lanes->open_ends.count && lanes->open_ends.at[lanes->open_ends.count - 1] <= placing->start)
        lanes->open_ends.count--;
    size_t depth = lanes->open_ends.count;
    if (placing->crosses || (depth && (!nests || lanes->open_ends.at[depth - 1] < placing->end)))
        return false;
    vec_push(&lanes->open_ends, placing->end);
    return true;
}

const struct trace_track *lanes_place(struct trace *trace, const struct placing *placing,
                                      struct track_key key)
{
    enum track_export export = track_kinds[key.kind].export;
    key.owner = export == EXPORT_AS_STREAM ? max64(key.owner, 0)
                : export == EXPORT_MERGED  ? UNKNOWN
                                           : key.owner;
    key.part = export == EXPORT_ON_THREAD || export == EXPORT_MERGED ? 0 : key.part;
    struct lanes *lanes =
        lanes_of(trace, export == EXPORT_ON_THREAD ? KEY_OF_THREAD : key.kind, key.owner, key.part);
    if (!lanes->tracks.count)
        lanes->first = describe(trace, placing, &key);
    if (lanes->first.kind == TRACE_LEVEL ||
        take_first_lane(lanes, placing, export == EXPORT_OWN || export == EXPORT_ON_THREAD))
        return lane(trace, lanes, 0);
    bool reuse = lanes->later.count && heap_least(&lanes->later).key <= placing->start;
    int64_t index = reuse ? heap_pop(&lanes->later).value : (int64_t)lanes->later.count + 1;
    heap_push(&lanes->later, placing->end, index);
    return lane(trace, lanes, (size_t)index);
}

void lanes_free(struct trace *trace)
{
    vec_each (lanes, &trace->by_key) {
        vec_each (track, &lanes->tracks)
            free(*track);
        vec_free(&lanes->tracks);
        vec_free(&lanes->open_ends);
        vec_free(&lanes->later);
    }
    vec_free(&trace->by_key);
    pool_free(&trace->keys);
    pool_free(&trace->texts);
    idmap_free(&trace->pids);
    utf8_names_free(&trace->names);
}
