#include "profile/progress.h"

#include "base/alloc.h"
#include "base/idmap.h"

#include <stdlib.h>

#define RECENT_JOINS 4096 /* Only the last work of a process is ever in doubt. */

struct place {
    int64_t stream, correlation;
};

struct join {
    struct place waiter, awaited;
};

struct progress {
    struct idmap timed, streams, contexts; /* To the correlation before which all has finished. */
    struct idmap pending; /* By stream: a call whose work had not finished when that was last looked at. */
    struct idmap event_streams, event_calls; /* Where each event was last recorded. */
    VEC(struct join) joins;                  /* A ring. */
    size_t join_count;
};

struct progress *progress_new(void)
{
    return must_calloc(1, sizeof(struct progress));
}

void progress_free(struct progress *progress)
{
    if (!progress)
        return;
    idmap_free(&progress->timed);
    idmap_free(&progress->streams);
    idmap_free(&progress->contexts);
    idmap_free(&progress->pending);
    idmap_free(&progress->event_streams);
    idmap_free(&progress->event_calls);
    vec_free(&progress->joins);
    free(progress);
}

static void advance(struct idmap *marks, int64_t key, int64_t correlation)
{
    if (key != UNKNOWN && correlation > idmap_get(marks, key))
        idmap_put(marks, key, correlation);
}

static bool is_beyond(const struct idmap *marks, int64_t key, int64_t correlation)
{
    return key != UNKNOWN && idmap_get(marks, key) > correlation;
}

void progress_see_work(struct progress *progress, const struct work_row *work)
{
    if (work->start != UNKNOWN)
        advance(&progress->timed, work->stream, work->correlation);
}

void progress_see_wait(struct progress *progress, int64_t stream, int64_t correlation)
{
    advance(&progress->streams, stream, correlation);
}

void progress_see_mark(struct progress *progress, const struct progress_row *mark)
{
    if (mark->correlation < 0 || mark->correlation == INT64_MAX)
        return;
    if (mark->reached == 1)
        progress_see_wait(progress, mark->stream, mark->correlation + 1);
    else if (mark->reached == 0)
        idmap_put(&progress->pending, mark->stream, mark->correlation);
}

static struct place place_of(const struct progress *progress, int64_t event)
{
    return (struct place){idmap_get(&progress->event_streams, event),
                          idmap_get(&progress->event_calls, event)};
}

void progress_see_sync(struct progress *progress, const struct sync_row *sync)
{
    struct place own = {sync->stream, sync->correlation};
    if (sync->kind == SYNC_CONTEXT) {
        advance(&progress->contexts, sync->context, sync->correlation);
    } else if (sync->kind == SYNC_STREAM) {
        progress_see_wait(progress, own.stream, own.correlation);
    } else if (sync->event == UNKNOWN) {
        return;
    } else if (sync->kind == SYNC_EVENT_RECORD) {
        idmap_put(&progress->event_streams, sync->event, own.stream);
        idmap_put(&progress->event_calls, sync->event, own.correlation);
    } else if (sync->kind == SYNC_EVENT) {
        struct place event = place_of(progress, sync->event);
        progress_see_wait(progress, event.stream, event.correlation);
    } else if (sync->kind == SYNC_STREAM_WAIT) {
        vec_reserve(&progress->joins, progress->join_count % RECENT_JOINS + 1);
        progress->joins.at[progress->join_count++ % RECENT_JOINS] =
            (struct join){own, place_of(progress, sync->event)};
    }
}

static bool stream_passed(const struct progress *progress, struct place place)
{
    return is_beyond(&progress->timed, place.stream, place.correlation) ||
           is_beyond(&progress->streams, place.stream, place.correlation);
}

/* A wait depends only on earlier ones, so the newest come first. */
void progress_conclude(struct progress *progress)
{
    for (size_t age = 1; age <= progress->join_count && age <= RECENT_JOINS; age++) {
        const struct join *join = &progress->joins.at[(progress->join_count - age) % RECENT_JOINS];
        if (stream_passed(progress, join->waiter))
            progress_see_wait(progress, join->awaited.stream, join->awaited.correlation);
    }
}

bool progress_overtook(const struct progress *progress, const struct work_row *work)
{
    return is_beyond(&progress->timed, work->stream, work->correlation);
}

static int64_t mark_of(const struct idmap *marks, int64_t key)
{
    return key == UNKNOWN ? UNKNOWN : idmap_get(marks, key);
}

int64_t progress_front(const struct progress *progress, const struct work_row *work)
{
    return max64(max64(mark_of(&progress->timed, work->stream), mark_of(&progress->streams, work->stream)),
                 mark_of(&progress->contexts, work->context));
}

bool progress_passed(const struct progress *progress, const struct work_row *work)
{
    return progress && work->correlation < progress_front(progress, work);
}

bool progress_has_stalls(const struct progress *progress)
{
    return progress && progress->pending.count;
}

bool progress_is_behind(const struct progress *progress, const struct work_row *work)
{
    return mark_of(&progress->pending, work->stream) >= max64(progress_front(progress, work), 0);
}

bool progress_may_be_stuck(const struct progress *progress, const struct work_row *work)
{
    return !progress || !progress_is_behind(progress, work) ||
           work->correlation <= mark_of(&progress->pending, work->stream);
}
