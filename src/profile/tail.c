#include "profile/tail.h"

#include "profile/cursor.h"
#include "profile/load.h"
#include "profile/store.h"

#include <unistd.h>

#define CHUNKS_AT_ONCE 32
/* The profile keeps at least so many rows, in which steps can be found, and lets go of the segments before
 * them once those have twice as many. A small chunk counts as several rows. */
#define KEPT_ROWS 750000
#define LEAST_CHUNK_ROWS 32

static int64_t rows_between(const struct chunk_index *index, size_t first, size_t end)
{
    int64_t rows = 0;
    for (size_t i = first; i < end; i++)
        rows += max64(index->chunks.at[i].head.rows, LEAST_CHUNK_ROWS);
    return rows;
}

/* The file with which a new profile should begin; 0 if none is due. */
static size_t first_to_keep(const struct tail *tail)
{
    const struct recorded_files *files = &tail->process->store->files;
    size_t file = files->files.count - 1, end = tail->before.first;
    int64_t kept = 0;
    for (; file; file--) {
        size_t first = files->files.at[file].first_chunk;
        kept += rows_between(&files->index, first, end);
        end = first < end ? first : end;
        if (kept >= KEPT_ROWS)
            break;
    }
    return file && rows_between(&files->index, 0, end) >= 2 * kept ? file : 0;
}

/* The number that a chunk has in another index of the same files; SIZE_MAX if it has none. */
static size_t find_again(const struct recorded_files *old, size_t chunk, const struct recorded_files *files)
{
    int64_t segment = files_of_chunk(old, chunk)->head.number;
    for (size_t i = files->index.chunks.count; i--;)
        if (files->index.chunks.at[i].offset == old->index.chunks.at[chunk].offset &&
            files_of_chunk(files, i)->head.number == segment)
            return i;
    return SIZE_MAX;
}

static struct process *add_from(const struct tail *tail, size_t first_file, struct profile *profile,
                                bool running)
{
    const struct recorded_files *old = &tail->process->store->files;
    struct recorded_files files = {.follows = true};
    struct error unused;
    for (size_t i = first_file; i < old->files.count; i++)
        if (access(old->files.at[i].path, R_OK) == 0)
            files_add(&files, old->files.at[i].path);
    return files.files.count ? profile_add_files(profile, &files, running, &unused) : NULL;
}

struct process *tail_add_latest(const struct tail *tail, struct profile *profile)
{
    size_t count = tail->process->store->files.files.count;
    return add_from(tail, count > 2 ? count - 2 : 0, profile, true);
}

static bool renew(struct tail *tail, size_t first_file, bool running)
{
    const struct recorded_files *old = &tail->process->store->files;
    struct profile *profile = profile_new();
    struct process *process = add_from(tail, first_file, profile, running);
    size_t last = process ? find_again(old, tail->news.end - 1, &process->store->files) : SIZE_MAX,
           unread = tail->news.end - tail->news.first;
    if (last == SIZE_MAX || last + 1 < unread) {
        profile_free(profile);
        return false;
    }
    profile_free(tail->profile);
    tail->profile = profile;
    tail->process = process;
    tail->news = (struct chunk_run){last + 1 - unread, last + 1};
    tail->before = (struct chunk_run){tail->news.first, tail->news.first};
    return true;
}

enum tail_change tail_update(struct tail *tail, bool running, struct error *err)
{
    if (!tail->profile) {
        tail->profile = profile_new();
        if ((tail->process = profile_add(tail->profile, tail->recording, -1, running, err)))
            return TAIL_RENEWED;
        tail_free(tail);
        return TAIL_UNREADABLE;
    }
    size_t first_file = first_to_keep(tail);
    if (first_file && renew(tail, first_file, running))
        return TAIL_RENEWED;
    return profile_update(tail->profile, tail->process, running, err) ? TAIL_GREW : TAIL_UNREADABLE;
}

bool tail_is_drained(const struct tail *tail, int64_t until)
{
    const struct chunk_index *index = &tail->process->store->files.index;
    return tail->news.end == index->chunks.count || index->chunks.at[tail->news.end].head.first_time > until;
}

bool tail_next(struct tail *tail, int64_t until)
{
    struct chunk_run *news = &tail->news;
    tail->before = *news;
    for (news->first = news->end; news->end - news->first < CHUNKS_AT_ONCE && !tail_is_drained(tail, until);)
        tail->bytes += (int64_t)sizeof(struct chunk_head) + process_chunk(tail->process, news->end++)->size;
    return tail->before.first < news->end;
}

static int64_t scan_chunk(const struct tail *tail, struct cursor **cursor, size_t chunk,
                          const struct scan *scan)
{
    const struct chunk_head *head = process_chunk(tail->process, chunk);
    if (!(scan->kinds & KIND_BIT(head->kind)))
        return 0;
    *cursor = *cursor ? *cursor : cursor_open(tail->profile, tail->process);
    if (!cursor_begin(*cursor, chunk, scan_columns(tail->profile, scan, head->kind)))
        return head->rows;
    for (struct batch batch; cursor_next(*cursor, &batch);) {
        batch.count = scan_refine(tail->profile, scan, batch.kind, (void *)batch.rows, batch.count);
        scan->visit(scan->context, &batch);
    }
    return 0;
}

int64_t tail_scan(const struct tail *tail, struct chunk_run span, const struct scan *scan)
{
    const struct process_store *store = tail->process->store;
    struct cursor *cursor = NULL;
    int64_t unread = 0;
    for (size_t chunk = span.first; chunk < span.end; chunk++)
        unread += scan_chunk(tail, &cursor, chunk, scan);
    size_t nodes = store->node_chunks.count;
    while (nodes && store->node_chunks.at[nodes - 1].stored >= span.first)
        nodes--;
    for (; nodes < store->node_chunks.count && store->node_chunks.at[nodes].stored < span.end; nodes++)
        scan_chunk(tail, &cursor, store->files.index.chunks.count + nodes, scan);
    cursor_close(cursor);
    return unread;
}

void tail_free(struct tail *tail)
{
    profile_free(tail->profile);
    *tail = (struct tail){tail->recording};
}
