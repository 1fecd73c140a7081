#include "page/outline.h"

#include "analysis/health.h"
#include "analysis/view.h"
#include "base/text.h"
#include "output/json.h"
#include "page/focus.h"
#include "page/thread_job.h"
#include "profile/gaps.h"
#include "tracks/titles.h"

#include <ctype.h>
#include <inttypes.h>

#define MOST_GUESSED_THREADS 16 /* Each guess reads a chunk. */

static int64_t duration_of(const struct profile *profile)
{
    return max64(profile->last_time - profile->first_time, 0);
}

/* Without the program's folder. */
static const char *command_of(const struct profile *profile, const struct process *process)
{
    const char *command = profile_text(profile, process->info.command);
    const char *slash = command ? memrchr(command, '/', strcspn(command, " '\"")) : NULL;
    return slash ? slash + 1 : command ? command : text_basename(process->path);
}

void outline_profile(FILE *file, const struct profile *profile)
{
    size_t processes = profile ? profile->processes.count : 0;
    bool running = false, counters = false;
    for (size_t i = 0; i < processes; i++) {
        running |= profile->processes.at[i]->ending.how == ENDED_RUNNING;
        counters |= profile->processes.at[i]->rows[ROW_COUNTER] > 0;
    }
    fprintf(file, "\"processes\":%zu,\"duration_ns\":%" PRId64 ",\"events\":%" PRId64, processes,
            profile ? duration_of(profile) : 0, profile ? build_row_count(profile) : 0);
    fprintf(file, ",\"running\":%s,\"has_counters\":%s", running ? "true" : "false",
            counters ? "true" : "false");
    fprintf(file, ",\"sampled\":%s", profile && profile->sampled ? "true" : "false");
    json_put_member(file, "title", processes ? command_of(profile, profile->processes.at[0]) : "");
    fputs(",\"views\":[", file);
    for (const struct view *const *view = all_views; *view; view++) {
        fprintf(file, "%s{\"name\":\"%s\"", view == all_views ? "" : ",", (*view)->name);
        json_put_member(file, "summary", (*view)->summary);
        fputc('}', file);
    }
    fputc(']', file);
}

/* All that the page knows of a kind of track. */
static void put_kind(FILE *file, const struct track *track)
{
    static const char *const scopes[] = {
        [SCOPE_THREAD] = "thread", [SCOPE_PROCESS] = "process", [SCOPE_DEVICE] = "device"};
    static const char *const shapes[] = {
        [SHAPE_SLICES] = "slices", [SHAPE_BUSY] = "busy", [SHAPE_LEVEL] = "level"};
    static const char *const orders[] = {
        [ORDER_AS_SEEN] = "seen", [ORDER_BY_PART] = "part", [ORDER_BY_TIME] = "time"};
    const struct track_kind *kind = track_kind_of(track), *first = kind;
    while (first->group && first > track_kinds && first[-1].group &&
           text_equals(first[-1].group, kind->group))
        first--;
    fprintf(file, ",\"position\":%" PRId64 ",\"repeats\":%s,\"folded\":%s", (int64_t)(first - track_kinds),
            kind->repeats ? "true" : "false", kind->folded ? "true" : "false");
    json_put_member(file, "kind", kind->key);
    json_put_member(file, "scope", scopes[kind->scope]);
    json_put_member(file, "shape", shapes[kind->shape]);
    json_put_member(file, "order", orders[kind->order]);
    json_put_member(file, "group", kind->group);
    json_put_member(file, "color", kind->color);
    json_put_member(file, "unit", schema_label(ROW_LEVEL, COLUMN_INDEX(level, unit), track->unit));
}

/* The tracks of one process. */
struct listing {
    const struct timeline *timeline;
    const struct process *process;
    size_t first, end;
    struct guess {
        int64_t thread;
        const char *job;
    } guesses[MOST_GUESSED_THREADS];
    size_t guess_count;
};

/* They are at or after `from`. */
static struct listing list_tracks(const struct timeline *timeline, const struct process *process, size_t from)
{
    const struct track *tracks = timeline->tracks.at;
    struct listing listing = {timeline, process, from};
    while (listing.first < timeline->tracks.count && (size_t)tracks[listing.first].process < process->number)
        listing.first++;
    listing.end = listing.first;
    while (listing.end < timeline->tracks.count && (size_t)tracks[listing.end].process == process->number)
        listing.end++;
    return listing;
}

static void guess_threads(struct listing *listing)
{
    const struct profile *profile = listing->timeline->profile;
    for (size_t i = listing->first;
         profile->frames.count > 1 && i < listing->end && listing->guess_count < MOST_GUESSED_THREADS; i++) {
        const struct track *track = &listing->timeline->tracks.at[i];
        if (track_kind_of(track)->rows == KIND_BIT(ROW_API) &&
            !process_thread_name(profile, listing->process, track->key.owner))
            listing->guesses[listing->guess_count++] =
                (struct guess){track->key.owner, thread_job(listing->timeline, track)};
    }
}

static struct label owner_of(const struct listing *listing, const struct track *track)
{
    for (size_t i = 0; track_kind_of(track)->scope == SCOPE_THREAD && i < listing->guess_count; i++)
        if (listing->guesses[i].thread == track->key.owner)
            return label_numbered("Thread", track->key.owner, listing->guesses[i].job);
    return titles_owner(listing->timeline->profile, listing->process, &track->key);
}

static void put_track(FILE *file, const struct listing *listing, const struct track *track)
{
    const struct profile *profile = listing->timeline->profile;
    struct label label = titles_track(profile, listing->process, &track->key),
                 owner = owner_of(listing, track);
    const struct track_kind *kind = track_kind_of(track);
    struct quantity quantity = kind->quantity ? kind->quantity(profile, track->key.part)
                                              : (struct quantity){.order = track->key.part};
    fprintf(file,
            "{\"id\":%" PRId64 ",\"process\":%" PRId64 ",\"owner\":%" PRId64 ",\"part\":%" PRId64
            ",\"lanes\":%" PRId64 ",\"total_ns\":%" PRId64 ",\"peak\":%.15g",
            track->id, track->process, track->key.owner, quantity.order, track->lane_count, track->total_ns,
            track->peak);
    fprintf(file, ",\"events\":%" PRId64, focus_weight(listing->timeline, track));
    if (quantity.symbol) {
        fprintf(file, ",\"factor\":%g", quantity.factor);
        json_put_member(file, "symbol", quantity.symbol);
    }
    put_kind(file, track);
    json_put_member(file, "label", label_text(&label));
    json_put_member(file, "owner_label", label_text(&owner));
    fputc('}', file);
}

static void put_tracks(FILE *file, const struct listing *listing, bool only_devices)
{
    int written = 0;
    fputc('[', file);
    for (size_t i = listing->first; i < listing->end; i++) {
        const struct track *track = &listing->timeline->tracks.at[i];
        if (!only_devices || track_kind_of(track)->shape == SHAPE_BUSY) {
            fputs(written++ ? "," : "", file);
            put_track(file, listing, track);
        }
    }
    fputc(']', file);
}

static void put_losses(FILE *file, const struct profile *profile, const struct process *process)
{
    fputs(",\"losses\":[", file);
    const char *comma = "";
    vec_each (loss, &process->losses) {
        if (loss->cause == LOSS_ORIGIN) /* The timeline lacks nothing. */
            continue;
        int64_t start = loss->start == UNKNOWN ? process->first_time : loss->start;
        int64_t end = loss->end == UNKNOWN ? process->last_time : loss->end;
        fprintf(file, "%s{\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"records\":%" PRId64, comma,
                start - profile->first_time, end - profile->first_time, loss->records);
        json_put_member(file, "cause", schema_label(ROW_LOSS, COLUMN_INDEX(loss, cause), loss->cause));
        fputc('}', file);
        comma = ",";
    }
    fputc(']', file);
}

static void put_gaps(FILE *file, const struct profile *profile, const struct process *process)
{
    vec_each (gap, &process->gaps) {
        fprintf(file, "%s{\"start\":%" PRId64 ",\"end\":%" PRId64,
                gap == process->gaps.at ? ",\"gaps\":[" : ",", gap->start - profile->first_time,
                gap->end - profile->first_time);
        json_put_member(file, "reason", gaps_reason(gap));
        fputc('}', file);
    }
    fputs(process->gaps.count ? "]" : "", file);
}

static void put_loop(FILE *file, const struct loop *loop)
{
    if (!loop->steady.to)
        return;
    fprintf(file, ",\"loop\":{\"in_parts\":%s,\"kinds\":[", loop->in_parts ? "true" : "false");
    for (size_t i = 0; i < LOOP_KINDS && *loop->kinds[i]; i++) {
        fputs(i ? "," : "", file);
        json_put_text(file, label_print("%.*s", LOOP_KIND_BYTES, loop->kinds[i]).room);
    }
    fputs("]}", file);
}

void outline_processes(FILE *file, const struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    size_t next_track = 0;
    struct stretch opening = focus_opening(timeline);
    fprintf(file, "{\"duration_ns\":%" PRId64 ",\"opening\":[%" PRId64 ",%" PRId64 "],\"processes\":[",
            duration_of(profile), opening.from, opening.to);
    vec_each (entry, &profile->processes) {
        const struct process *process = *entry;
        struct process_title title = health_title(process);
        title.text[0] = (char)toupper((unsigned char)title.text[0]);
        fprintf(file, "%s{\"number\":%zu,\"pid\":%" PRId64, process->number ? "," : "", process->number,
                process->info.pid);
        json_put_member(file, "label", title.text);
        json_put_member(file, "detail",
                        process->info.rank == UNKNOWN ? command_of(profile, process)
                                                      : profile_string(profile, process->info.host));
        fprintf(file, ",\"sampled\":%s", process->sampled ? "true" : "false");
        put_losses(file, profile, process);
        put_gaps(file, profile, process);
        put_loop(file, &timeline->loops.at[process->number]);
        fputs(",\"devices\":", file);
        struct listing listing = list_tracks(timeline, process, next_track);
        put_tracks(file, &listing, true);
        next_track = listing.end;
        fputc('}', file);
    }
    fputs("]}", file);
}

void outline_tracks(FILE *file, const struct timeline *timeline, int64_t process)
{
    struct listing listing = {timeline};
    if ((size_t)process < timeline->profile->processes.count) {
        listing = list_tracks(timeline, timeline->profile->processes.at[process], 0);
        guess_threads(&listing);
    }
    fputs("{\"tracks\":", file);
    put_tracks(file, &listing, false);
    fputc('}', file);
}
