#include "tracks/placer.h"

#include "profile/ordered.h"
#include "tracks/kinds.h"

#include <math.h>

struct walking {
    struct track_feed feed; /* First, so that it leads back to the rest. */
    struct placer placer;
    struct track_sink sink;
    bool going;
    VEC(struct arg_row) recent_args, own_args; /* All of the latest time; and those of the current row. */
    struct placing placing;
};

static bool serves(const struct track_kind *kind, enum track_audience audience)
{
    return audience == FOR_PAGE ? !kind->off_page : kind->export != EXPORT_NONE;
}

/* Whether it is fed by the one scan of all slices. */
static bool takes_slices(const struct track_kind *kind)
{
    return kind->place && kind->shape != SHAPE_LEVEL;
}

struct placer placer_new(const struct profile *profile, enum track_audience audience)
{
    struct placer placer = {profile, audience};
    for (const struct track_kind *kind = track_kinds; kind->key; kind++) {
        if (!serves(kind, audience))
            continue;
        *(takes_slices(kind) ? &placer.slice_rows : &placer.other_rows) |= kind->rows;
        for (enum row_kind row = 0; takes_slices(kind) && row < ROW_KIND_COUNT; row++)
            placer.routes[row] |= kind->rows & KIND_BIT(row) ? UINT32_C(1) << (kind - track_kinds) : 0;
    }
    return placer;
}

/* From the recording's clock to the profile's. Only a damaged recording has times outside its own. */
static void settle_times(struct placing *placing)
{
    int64_t first = placing->profile->first_time, last = placing->profile->last_time;
    int64_t ending = max64(placing->process->last_time, first);
    placing->timed &= placing->start != UNKNOWN && placing->start >= first && placing->start <= last;
    placing->runs_on &= !placing->has_end;
    placing->start = max64(placing->start == UNKNOWN ? ending : placing->start, first) - first;
    placing->end = max64(placing->start, min64(placing->runs_on ? ending : placing->end, last) - first);
}

static bool place_by(uint32_t route, enum row_kind kind, const int64_t *row, struct placing *placing)
{
    placing->kind = kind;
    placing->row = row;
    placing->start = row[0];
    placing->end = row[row_schemas[kind].fields[1].type == FIELD_END];
    placing->timed = true;
    placing->has_end = placing->end != UNKNOWN;
    placing->runs_on = placing->crosses = false;
    placing->name = placing->overlap_ns = placing->others_ns = 0;
    placing->depth = placing->arg_count = placing->track_count = 0;
    for (; route; route &= route - 1) {
        struct track_key *key = &placing->tracks[placing->track_count];
        key->kind = __builtin_ctz(route);
        placing->track_count += track_kinds[key->kind].place(placing, key);
    }
    settle_times(placing);
    return placing->track_count;
}

bool placer_place(const struct placer *placer, const struct process *process, enum row_kind kind,
                  const void *row, struct placing *placing)
{
    placing->profile = placer->profile;
    placing->process = process;
    return place_by(placer->routes[kind], kind, row, placing);
}

static void note_args(struct walking *walking, const struct batch *batch)
{
    const struct arg_row *args = batch->rows;
    for (const struct arg_row *arg = args; arg < args + batch->count; arg++) {
        if (walking->recent_args.count && walking->recent_args.at[0].time != arg->time)
            walking->recent_args.count = 0;
        if (arg->time != UNKNOWN)
            vec_push(&walking->recent_args, *arg);
    }
}

static void give_args(struct walking *walking)
{
    struct placing *placing = &walking->placing;
    walking->own_args.count = 0;
    vec_each (arg, &walking->recent_args)
        if (arg_describes(arg, placing->kind, placing->row))
            vec_push(&walking->own_args, *arg);
    placing->args = walking->own_args.at;
    placing->arg_count = walking->own_args.count;
}

HOT_PATH static bool take_slices(void *context, const struct batch *batch)
{
    struct walking *walking = context;
    if (batch->kind == ROW_ARG) {
        note_args(walking, batch);
        return true;
    }
    for (size_t i = 0; i < batch->count; i++) {
        if (!place_by(walking->placer.routes[batch->kind], batch->kind, batch_row(batch, i),
                      &walking->placing))
            continue;
        if (walking->recent_args.count)
            give_args(walking);
        if (!walking->sink.take(walking->sink.context, &walking->placing))
            return false;
    }
    return true;
}

static bool walk_slices(struct walking *walking)
{
    const struct placer *placer = &walking->placer;
    struct scan scan = {placer->slice_rows, .skips_nodes = true, .order = ORDER_COUNTED_BY_ISSUE,
                        .visit = take_slices, .context = walking};
    if (placer->audience == FOR_EXPORTS) {
        scan.kinds |= KIND_BIT(ROW_ARG);
        scan.columns[ROW_KERNEL] = ALL_COLUMNS_AND_OVERLAP;
    }
    for (enum row_kind row = 0; placer->audience == FOR_PAGE && row < ROW_KIND_COUNT; row++)
        for (uint32_t route = placer->routes[row]; route; route &= route - 1) {
            uint64_t columns = track_kinds[__builtin_ctz(route)].columns;
            scan.columns[row] |= columns ? columns : ALL_COLUMNS_AND_OVERLAP;
        }
    for (enum row_kind row = 0; walking->placing.process->sampled && row < ROW_KIND_COUNT; row++)
        if (KIND_BIT(row) & GPU_TIME_KINDS && scan.columns[row])
            scan.columns[row] |= COLUMN_BIT(work, graph) | SAMPLING_BIT(row, issued) |
                                 SAMPLING_BIT(row, weight) | SAMPLING_BIT(row, stratum);
    return ordered_scan(placer->profile, walking->placing.process, &scan);
}

static bool put_other(struct walking *walking)
{
    const struct placing *placing = &walking->placing;
    if (placing->timed && isfinite(placing->value))
        walking->going = walking->sink.take(walking->sink.context, placing);
    return walking->going;
}

static bool put_derived(struct track_feed *feed)
{
    feed->placing->timed = feed->placing->has_end = true;
    settle_times(feed->placing);
    return put_other((struct walking *)feed);
}

static bool take_levels(void *context, const struct batch *batch)
{
    struct walking *walking = context;
    uint32_t route = UINT32_C(1) << walking->placing.tracks[0].kind;
    for (size_t i = 0; walking->going && i < batch->count; i++)
        if (place_by(route, batch->kind, batch_row(batch, i), &walking->placing))
            put_other(walking);
    return walking->going;
}

static int64_t rows_of(const struct process *process, uint64_t kinds)
{
    int64_t rows = 0;
    for (; kinds; kinds &= kinds - 1)
        rows += process->rows[__builtin_ctzll(kinds)];
    return rows;
}

static void walk_kind(struct walking *walking, const struct process *process, const struct track_kind *kind)
{
    const struct profile *profile = walking->placer.profile;
    walking->placing = (struct placing){profile, process, .unit = kind->unit, .track_count = 1,
                                        .tracks = {{kind - track_kinds}}};
    if (kind->derive)
        kind->derive(&walking->feed);
    else if (rows_of(process, kind->rows))
        ordered_scan(profile, process, &(struct scan){kind->rows, .visit = take_levels, .context = walking});
}

bool placer_derive(const struct placer *placer, const struct process *process, int64_t kind,
                   struct track_sink sink)
{
    struct walking walking = {{&walking.placing, put_derived}, *placer, sink, .going = true};
    walk_kind(&walking, process, &track_kinds[kind]);
    return walking.going;
}

bool placer_walk(const struct placer *placer, const struct process *process, struct track_sink sink)
{
    const struct profile *profile = placer->profile;
    struct walking walking = {{&walking.placing, put_derived}, *placer, sink, .placing = {profile, process}};
    walking.going = walk_slices(&walking);
    for (const struct track_kind *kind = track_kinds; walking.going && kind->key; kind++)
        if (!takes_slices(kind) && serves(kind, placer->audience))
            walk_kind(&walking, process, kind);
    vec_free(&walking.recent_args);
    vec_free(&walking.own_args);
    return walking.going;
}

int64_t placer_row_count(const struct placer *placer)
{
    int64_t rows = 0;
    vec_each (process, &placer->profile->processes)
        rows += rows_of(*process, placer->slice_rows | placer->other_rows);
    return rows;
}
