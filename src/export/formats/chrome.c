/* Chrome's trace events, laid out as PyTorch's profiler does: a process for the host and one for each GPU. */
#include "export/exporter.h"
#include "export/trace/events.h"
#include "output/json.h"
#include "profile/filter.h"

#include <inttypes.h>

struct writing {
    FILE *out;
    const struct profile *profile;
    const struct process *only; /* NULL if there are several. */
    VEC(char *) places;         /* By track id: its pid and tid, as members. */
    struct idmap gpu_pids, quoted_places;
    VEC(char *) quoted;
    bool begun;
};

static const char *quoted(struct writing *writing, const char *text)
{
    size_t place = idmap_number(&writing->quoted_places, (intptr_t)text);
    if (place == writing->quoted.count)
        vec_push(&writing->quoted, json_quote(text));
    return writing->quoted.at[place];
}

static FILE *next_event(struct writing *writing)
{
    fputs_unlocked(writing->begun ? ",\n" : "\n", writing->out);
    writing->begun = true;
    return writing->out;
}

static void put_name(struct writing *writing, const char *what, const char *place, const char *name)
{
    fprintf(next_event(writing), "{\"ph\":\"M\",\"name\":\"%s_name\",\"ts\":0,%s,\"args\":{\"name\":", what,
            place);
    json_put_text(writing->out, name);
    fputs("}}", writing->out);
}

static char *place_of(int64_t pid, int64_t tid)
{
    return must_asprintf("\"pid\":%" PRId64 ",\"tid\":%" PRId64, pid, tid);
}

/* Where it can be, a GPU's pid is its device id. */
static int64_t gpu_pid(struct writing *writing, const struct trace_track *track)
{
    int64_t key = track->owner->id * TRACE_FIRST_MADE_UP_ID + track->device,
            pid = idmap_get(&writing->gpu_pids, key);
    if (pid != UNKNOWN)
        return pid;
    bool own = writing->only && track->device >= 0 && track->device != track->owner->number;
    pid = own ? track->device : TRACE_FIRST_MADE_UP_ID + track->id;
    idmap_put(&writing->gpu_pids, key, pid);
    char *place = place_of(pid, 0),
         *name = must_asprintf("GPU %" PRId64 " of %s", track->device, track->owner->name);
    put_name(writing, "process", place, name);
    free(place);
    free(name);
    return pid;
}

static void on_track(void *context, const struct trace_track *track)
{
    struct writing *writing = context;
    int64_t pid = track->device == UNKNOWN ? track->owner->number : gpu_pid(writing, track);
    bool has_threads = track->kind != TRACE_PROCESS && track->kind != TRACE_LEVEL;
    int64_t tid =
        track->lane || track->number == UNKNOWN ? TRACE_FIRST_MADE_UP_ID + track->id : track->number;
    char *place = place_of(pid, has_threads ? tid : 0);
    vec_push(&writing->places, place);
    if (track->kind != TRACE_LEVEL)
        put_name(writing, has_threads ? "thread" : "process", place, track->name);
}

static void put_event(struct writing *writing, const char *members, const char *name,
                      const struct trace_track *track, int64_t time)
{
    fprintf(next_event(writing), "{%s,\"name\":%s,%s,\"ts\":%" PRId64 ".%03" PRId64, members,
            quoted(writing, name), writing->places.at[track->id - 1], time / NS_PER_US, time % NS_PER_US);
}

static void put_arg(struct writing *writing, const struct trace_arg *arg, const char *comma)
{
    FILE *out = writing->out;
    fputs_unlocked(comma, out);
    fputs_unlocked(quoted(writing, arg->key), out);
    if (arg->type == ARG_INT)
        fprintf(out, ":%" PRId64, arg->integer);
    else if (arg->type == ARG_REAL)
        fprintf(out, ":%.15g", arg->real);
    else if (arg->type == ARG_TEXT)
        fprintf(out, ":%s", quoted(writing, arg->text));
    else
        fprintf(out, ":[%" PRId64 ",%" PRId64 ",%" PRId64 "]", arg->sizes[0], arg->sizes[1], arg->sizes[2]);
}

static bool on_slice(void *context, const struct slice *slice)
{
    struct writing *writing = context;
    FILE *out = writing->out;
    int64_t duration = slice->end - slice->start;
    put_event(writing, duration ? "\"ph\":\"X\"" : "\"ph\":\"i\",\"s\":\"t\"", slice->name, slice->track,
              slice->start);
    if (duration)
        fprintf(out, ",\"dur\":%" PRId64 ".%03" PRId64, duration / NS_PER_US, duration % NS_PER_US);
    fprintf(out, ",\"cat\":\"%s\",\"args\":{", slice->category);
    for (size_t i = 0; i < slice->args.count; i++)
        put_arg(writing, &slice->args.at[i], i ? "," : "");
    fputs_unlocked("}}", out);
    if (slice->flow) {
        put_event(writing, slice->track->kind == TRACE_THREAD ? "\"ph\":\"s\"" : "\"ph\":\"f\",\"bp\":\"e\"",
                  "ac2g", slice->track, slice->start);
        fprintf(out, ",\"cat\":\"ac2g\",\"id\":%" PRId64 "}", slice->flow);
    }
    vec_each (link, &slice->links) {
        put_event(writing,
                  link->is_first  ? "\"ph\":\"s\""
                  : link->is_last ? "\"ph\":\"f\",\"bp\":\"e\""
                                  : "\"ph\":\"t\"",
                  "collective", slice->track, slice->start);
        fprintf(out, ",\"cat\":\"collective\",\"id\":%" PRId64 "}", link->id);
    }
    return !ferror_unlocked(out);
}

static void on_level(void *context, const struct trace_track *track, int64_t time, double value)
{
    struct writing *writing = context;
    put_event(writing, "\"ph\":\"C\"", track->name, track, time);
    fprintf(writing->out, ",\"args\":{\"value\":%.15g}}", value);
}

static const struct process *only_process(const struct profile *profile)
{
    const struct process *only = NULL;
    size_t kept = 0;
    vec_each (process, &profile->processes) {
        if (filter_keeps_process(filter_of(profile), *process)) {
            only = *process;
            kept++;
        }
    }
    return kept == 1 ? only : NULL;
}

/* Holistic Trace Analysis finds the rank by a pattern that needs the space after the colon. */
static void put_head(const struct writing *writing)
{
    const struct process *only = writing->only;
    FILE *out = writing->out;
    fprintf(out,
            "{\"schemaVersion\": 1, \"displayTimeUnit\": \"ns\", \"baseTimeNanoseconds\": %" PRId64 ",\n",
            max64(writing->profile->first_time, 0));
    if (only) {
        fprintf(out,
                "\"distributedInfo\": {\"rank\": %" PRId64 ", \"world_size\": %" PRId64
                "},\n\"deviceProperties\": [",
                max64(only->info.rank, 0), max64(only->info.ranks, 1));
        vec_each (device, &only->devices) {
            fprintf(out, "%s{\"id\": %" PRId64 ", \"name\": ", device == only->devices.at ? "" : ", ",
                    device->id);
            json_put_text(out, profile_string(writing->profile, device->name));
            fputc('}', out);
        }
        fputs("],\n", out);
    }
    fputs("\"traceEvents\": [", out);
}

static bool write_trace(const struct profile *profile, FILE *out, struct error *err)
{
    (void)err;
    struct writing writing = {out, profile, only_process(profile)};
    put_head(&writing);
    trace_walk(profile, &(struct trace_sink){on_track, on_slice, on_level, &writing});
    fputs("\n]}\n", out);
    vec_each (place, &writing.places)
        free(*place);
    vec_each (text, &writing.quoted)
        free(*text);
    vec_free(&writing.places);
    vec_free(&writing.quoted);
    idmap_free(&writing.gpu_pids);
    idmap_free(&writing.quoted_places);
    return true;
}

const struct exporter exporter_chrome = {
    .name = "chrome",
    .summary = "trace-event JSON as PyTorch writes it, for Holistic Trace Analysis and trace viewers",
    .extensions = ".json",
    .write = write_trace,
};
