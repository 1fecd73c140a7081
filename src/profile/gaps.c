#include "profile/gaps.h"

#include "profile/cursor.h"
#include "profile/store.h"

int64_t gaps_search_ns(const gap_list *gaps, int64_t from, int64_t to)
{
    size_t low = 0;
    for (size_t high = gaps->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (gaps->at[middle].end <= from)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t ns = 0;
    for (const struct gap *gap = gaps->at + low; gap < gaps->at + gaps->count && gap->start < to; gap++)
        ns += min64(gap->end, to) - max64(gap->start, from);
    return ns;
}

int64_t gaps_recorded_ns(const struct process *process)
{
    int64_t from = process->first_time, to = process->last_time;
    return from == UNKNOWN || to < from ? UNKNOWN : to - from - gaps_ns(&process->gaps, from, to);
}

const char *gaps_reason(const struct gap *gap)
{
    static const char *const reasons[] = {[WINDOW_DELAY] = "during --delay",
                                          [WINDOW_DURATION] = "after --duration",
                                          [WINDOW_PROGRAM] = "outside cudaProfilerStart and cudaProfilerStop",
                                          [WINDOW_DETACHED] = "while attaching and leaving",
                                          [WINDOW_MISSING] = "in missing segments",
                                          [WINDOW_DISK_FULL] = "while the disk was full"};
    return gap->state > 0 && gap->state < (int64_t)COUNT_OF(reasons) ? reasons[gap->state] : "in a pause";
}

static int by_start(const void *a, const void *b)
{
    return compare64(((const struct gap *)a)->start, ((const struct gap *)b)->start);
}

void gaps_tidy(gap_list *gaps, int64_t from, int64_t to)
{
    size_t kept = 0;
    vec_sort(gaps, by_start);
    vec_each (gap, gaps) {
        struct gap clipped = {max64(gap->start, from), min64(gap->end, to), gap->state};
        if (clipped.start < clipped.end) {
            gaps->at[kept++] = clipped;
            from = clipped.end;
        }
    }
    gaps->count = kept;
}

/* The times of a file's GPU work; UNKNOWN if it has none. */
static struct gap work_of_file(const struct process *process, size_t file)
{
    const struct recorded_files *files = &process->store->files;
    size_t end = file + 1 < files->files.count ? files->files.at[file + 1].first_chunk : SIZE_MAX;
    struct gap work = {UNKNOWN, UNKNOWN};
    for (size_t chunk = files->files.at[file].first_chunk; chunk < end && chunk < files->index.chunks.count;
         chunk++) {
        const struct chunk_head *head = process_chunk(process, chunk);
        if (!(KIND_BIT(head->kind) & GPU_TIME_KINDS) || head->first_time < 0)
            continue;
        work.start = work.start == UNKNOWN ? head->first_time : min64(work.start, head->first_time);
        work.end = max64(work.end, head->last_time);
    }
    return work;
}

static int64_t shifted(const struct process *process, int64_t time)
{
    cursor_shift(&time, process->clock_shift);
    return time;
}

/* GPU work is written some time after it has run, so its part of a segment begins and ends earlier. */
int64_t gaps_segment_start(const struct process *process, size_t file)
{
    int64_t start = process->store->files.files.at[file].head.start;
    int64_t work = work_of_file(process, file).start;
    return shifted(process, work == UNKNOWN ? start : min64(start, work));
}

static int64_t segment_end(const struct process *process, size_t file)
{
    const struct recorded_file *segment = &process->store->files.files.at[file];
    int64_t work = work_of_file(process, file).end;
    return work != UNKNOWN ? work : shifted(process, max64(segment->closed_at, segment->head.start));
}

static bool follows_full_disk(const struct process *process, size_t file)
{
    int64_t start = shifted(process, process->store->files.files.at[file].head.start);
    vec_each (loss, &process->losses)
        if (file && loss->cause == LOSS_DISK_FULL && loss->start <= start && start <= loss->end)
            return true;
    return false;
}

void gaps_find(struct process *process)
{
    struct process_store *store = process->store;
    gap_list *gaps = &process->gaps;
    gaps->count = 0;
    vec_each (window, &store->windows) {
        bool is_last = window + 1 == store->windows.at + store->windows.count;
        bool from_start = window == store->windows.at && window->state != WINDOW_DURATION;
        if (window->state != WINDOW_RECORDING && window->time != UNKNOWN)
            vec_push(gaps, (struct gap){from_start ? 0 : window->time, is_last ? INT64_MAX : window[1].time,
                                        window->state});
    }
    for (size_t file = 0; file < store->files.files.count; file++)
        if (store->files.files.at[file].after_gap)
            vec_push(gaps, (struct gap){
                               file ? segment_end(process, file - 1) : 0, store->files.files.at[file].floor,
                               follows_full_disk(process, file) ? WINDOW_DISK_FULL : WINDOW_MISSING});
    gaps_tidy(gaps, max64(process->first_time, 0), process->last_time);
}

/* The parts of `gaps` that `other` does not cover. Both are tidy. */
static gap_list without(const gap_list *gaps, const gap_list *other)
{
    gap_list left = {0};
    size_t next = 0;
    vec_each (gap, gaps) {
        int64_t from = gap->start;
        while (next < other->count && other->at[next].end <= from)
            next++;
        for (size_t i = next; i < other->count && other->at[i].start < gap->end; from = other->at[i++].end)
            vec_push(&left, (struct gap){from, other->at[i].start, gap->state});
        vec_push(&left, (struct gap){from, gap->end, gap->state});
    }
    gaps_tidy(&left, 0, INT64_MAX);
    return left;
}

gap_list gaps_in_common(const struct process *const *processes, size_t count)
{
    gap_list unseen = {0}, seen = {0};
    for (size_t i = 0; i < count; i++) {
        const struct process *process = processes[i];
        int64_t from = process->first_time;
        if (from == UNKNOWN)
            continue;
        if (process_was_joined_late(process))
            vec_push(&unseen, (struct gap){0, from, process->lacks_start ? WINDOW_MISSING : WINDOW_DETACHED});
        if (process->ending.how == ENDED_DETACHED)
            vec_push(&unseen, (struct gap){process->last_time, INT64_MAX, WINDOW_DETACHED});
        vec_each (gap, &process->gaps) {
            vec_push(&unseen, *gap);
            vec_push(&seen, (struct gap){from, gap->start});
            from = gap->end;
        }
        vec_push(&seen, (struct gap){from, process->last_time});
    }
    gaps_tidy(&unseen, 0, INT64_MAX);
    gaps_tidy(&seen, 0, INT64_MAX);
    gap_list common = without(&unseen, &seen);
    vec_free(&unseen);
    vec_free(&seen);
    return common;
}
