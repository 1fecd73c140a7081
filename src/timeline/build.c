#include "timeline/build.h"

#include "base/parallel.h"
#include "profile/cursor.h"
#include "profile/scan.h"
#include "timeline/lane_writer.h"
#include "timeline/step_track.h"
#include "tracks/placer.h"
#include "tracks/titles.h"

#include <math.h>

#define ROWS_PER_PROGRESS (1 << 18)
#define CORRELATED_KINDS (GPU_TIME_KINDS | KIND_BIT(ROW_API))
_Static_assert(COLUMN_INDEX(api, correlation) == COLUMN_INDEX(work, correlation), "read as one column");

struct open_track {
    struct track track;
    VEC(struct lane_writer) lanes;
    struct idmap use_numbers; /* By tag. */
    size_t last_lane;
};

struct building {
    const struct profile *profile;
    struct build_watcher watcher;
    FILE *file;
    int64_t rows_done, rows;
    /* Of the process being read. */
    VEC(struct open_track) open;
    struct idmap open_numbers;
    struct open_track *recent[MOST_TRACK_KINDS]; /* Most rows go where the last of their kind did. */
    /* Of all so far. */
    VEC(struct lane) lanes;
    VEC(struct track) tracks;
    VEC(struct use) uses;
    VEC(struct chunk_span) spans;
    VEC(struct loop) loops;
};

static bool same_key(const struct track_key *a, const struct track_key *b)
{
    return a->kind == b->kind && a->owner == b->owner && a->part == b->part;
}

static struct open_track *find_track(struct building *building, const struct process *process,
                                     const struct track_key *key)
{
    int64_t slot = key->kind + key->owner * MOST_TRACK_KINDS + (key->part << 36);
    for (int64_t number; (number = idmap_get(&building->open_numbers, slot)) != UNKNOWN;
         slot += MOST_TRACK_KINDS)
        if (same_key(&building->open.at[number].track.key, key))
            return &building->open.at[number];
    idmap_put(&building->open_numbers, slot, (int64_t)building->open.count);
    struct track track = {titles_track_id(building->profile, process, key), (int64_t)process->number, *key,
                          .peak = 0};
    size_t lanes = track_kinds[key->kind].lanes;
    vec_push(&building->open,
             (struct open_track){track, .last_lane = (lanes ? lanes : MOST_LANES_OF_TRACK) - 1});
    memset(building->recent, 0, sizeof building->recent);
    return &building->open.at[building->open.count - 1];
}

static struct open_track *track_for(struct building *building, const struct process *process,
                                    const struct track_key *key)
{
    struct open_track *open = building->recent[key->kind];
    if (!open || open->track.key.owner != key->owner || open->track.key.part != key->part) {
        open = find_track(building, process, key);
        building->recent[key->kind] = open;
    }
    return open;
}

static struct lane_writer *free_lane(struct open_track *open, const struct placing *placing)
{
    for (size_t lane = placing->depth;; lane++) {
        while (open->lanes.count <= lane)
            vec_push(&open->lanes, LANE_WRITER_EMPTY);
        if (lane >= open->last_lane || open->lanes.at[lane].past.leader.end <= placing->start)
            return &open->lanes.at[lane];
    }
}

static void count_use(struct building *building, struct open_track *open, const struct lane_event *event)
{
    int64_t number = idmap_get(&open->use_numbers, event->tag);
    if (number == UNKNOWN) {
        int64_t track = (int64_t)building->tracks.count + (open - building->open.at);
        number = (int64_t)building->uses.count;
        idmap_put(&open->use_numbers, event->tag, number);
        vec_push(&building->uses,
                 (struct use){event->tag, track, .first_start = event->start, .shortest = INT64_MAX});
    }
    struct use *use = &building->uses.at[number];
    use->events++;
    use->shortest = min64(use->shortest, event->end - event->start);
    use->longest = max64(use->longest, event->end - event->start);
    use->last_start = event->start;
}

static void add_event(struct building *building, struct open_track *open, const struct placing *placing,
                      struct lane_event event)
{
    const struct track_kind *kind = track_kind_of(&open->track);
    if (kind->shape == SHAPE_LEVEL) {
        event.tag = (union real_tag){.real = placing->value}.tag;
        open->track.peak = fmax(open->track.peak, placing->value);
        open->track.unit = placing->unit;
    } else if (kind->shape == SHAPE_BUSY) {
        event.tag = 0;
    } else if (!kind->repeats) {
        count_use(building, open, &event);
    }
    open->track.events++;
    open->track.total_ns += event.end - event.start - placing->overlap_ns + placing->others_ns;
    lane_writer_add(free_lane(open, placing), &event, building->file);
}

HOT_PATH static bool take(void *context, const struct placing *placing)
{
    struct building *building = context;
    const struct build_watcher *watcher = &building->watcher;
    struct lane_event event = lane_event_of(placing);
    const struct track_key *end = placing->tracks + (placing->timed ? placing->track_count : 0);
    for (const struct track_key *key = placing->tracks; key < end; key++)
        add_event(building, track_for(building, placing->process, key), placing, event);
    if (++building->rows_done % ROWS_PER_PROGRESS)
        return true;
    double share = fmin((double)building->rows_done / (double)building->rows, 1);
    return !ferror(building->file) && (!watcher->progress || watcher->progress(watcher->context, share));
}

static void close_tracks(struct building *building)
{
    vec_each (open, &building->open) {
        open->track.first_lane = (int64_t)building->lanes.count;
        open->track.lane_count = (int64_t)open->lanes.count;
        vec_each (writer, &open->lanes)
            vec_push(&building->lanes, lane_writer_finish(writer, building->file));
        vec_push(&building->tracks, open->track);
        vec_free(&open->lanes);
        idmap_free(&open->use_numbers);
    }
    vec_free(&building->open);
    idmap_free(&building->open_numbers);
    memset(building->recent, 0, sizeof building->recent);
}

static void add_spans(struct building *building, const struct process *process)
{
    struct cursor *cursor = cursor_open(building->profile, process);
    for (size_t chunk = 0; chunk < process_chunk_count(process); chunk++) {
        struct chunk_span span = {INT64_MAX, INT64_MIN};
        if (cursor && KIND_BIT(process_chunk(process, chunk)->kind) & CORRELATED_KINDS &&
            cursor_begin(cursor, chunk, COLUMN_BIT(work, correlation)))
            for (struct batch batch; cursor_next(cursor, &batch);)
                for (size_t i = 0; i < batch.count; i++) {
                    int64_t correlation = AS_WORK(batch_row(&batch, i))->correlation;
                    span = (struct chunk_span){min64(span.low, correlation), max64(span.high, correlation)};
                }
        vec_push(&building->spans, span);
    }
    cursor_close(cursor);
}

struct reading {
    struct building *building;
    const struct placer *placer;
    const struct process *process;
    bool going;
    struct time_use use;
};

/* Finding the steps can take as long as all the rest, so the two run side by side. */
static void read_process(void *context, size_t worker UNUSED, size_t job)
{
    struct reading *reading = context;
    if (job)
        step_track_find(&reading->use, reading->placer->profile, reading->process);
    else if ((reading->going = placer_walk(reading->placer, reading->process,
                                           (struct track_sink){take, reading->building})))
        add_spans(reading->building, reading->process);
}

static void take_step(void *context, const struct placing *step)
{
    add_event(context, track_for(context, step->process, step->tracks), step, lane_event_of(step));
}

static bool add_process(struct building *building, const struct placer *placer, const struct process *process)
{
    struct reading reading = {building, placer, process};
    parallel_for(2, 2, read_process, &reading);
    vec_push(&building->loops, step_track_place(&reading.use, take_step, building));
    time_use_free(&reading.use);
    close_tracks(building);
    return reading.going;
}

int64_t build_row_count(const struct profile *profile)
{
    struct placer placer = placer_new(profile, FOR_PAGE);
    return placer_row_count(&placer);
}

#define WRITE_SECTION(file, vec) \
    (struct section) \
    { \
        lane_writer_array(file, (vec).at, (vec).count, sizeof *(vec).at), (int64_t)(vec).count \
    }

bool build_index(const struct profile *profile, uint64_t identity, struct build_watcher watcher, FILE *file)
{
    struct building building = {profile, watcher, file, .rows = build_row_count(profile)};
    struct placer placer = placer_new(profile, FOR_PAGE);
    bool going = true;
    for (size_t i = 0; going && i < profile->processes.count; i++)
        going = add_process(&building, &placer, profile->processes.at[i]);
    struct trailer trailer = {.identity = identity};
    trailer.lanes = WRITE_SECTION(file, building.lanes);
    trailer.tracks = WRITE_SECTION(file, building.tracks);
    trailer.uses = WRITE_SECTION(file, building.uses);
    trailer.spans = WRITE_SECTION(file, building.spans);
    trailer.loops = WRITE_SECTION(file, building.loops);
    lane_writer_array(file, &trailer, 1, sizeof trailer);
    vec_free(&building.lanes);
    vec_free(&building.tracks);
    vec_free(&building.uses);
    vec_free(&building.spans);
    vec_free(&building.loops);
    return fflush(file) == 0 && !ferror(file) && going;
}
