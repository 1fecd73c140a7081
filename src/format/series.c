#include "format/series.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/names.h"
#include "format/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEGMENTS_IN_AGE 8
#define KEEPER_PATIENCE_NS (20 * NS_PER_S)

bool series_begin(struct series *series, int fd, struct ring *ring, int64_t now)
{
    series->head =
        (struct segment_head){.series = hash_bytes(series->first, strlen(series->first), (uint64_t)now),
                              .start = now,
                              .opening_end = SEGMENT_HEAD_BYTES,
                              .position = SEGMENT_HEAD_BYTES,
                              .ring_nonce = ring->nonce};
    if (series->keeper)
        series->head.series =
            series->head.series << 32 | segment_seal(text_basename(series->first), series->keeper);
    ring->magic = RING_MAGIC_SERIES;
    series->live = live_state_new();
    errno = ENOMEM;
    return series->live && segment_write_head(fd, ring->nonce, &series->head);
}

void series_free(struct series *series)
{
    live_state_free(series->live);
    *series = (struct series){0};
}

/* By size, openings never take more than half of a series. By age, only a segment with GPU work is full, so
 * that a process that hangs keeps its last stretch. */
bool series_is_full(const struct series *series, const struct ring *ring, int64_t now)
{
    int64_t body = ring_last_commit(ring)->file_size - series->head.position, age = now - series->head.start;
    if (body >= max64(series->segment_bytes, series->head.opening_end))
        return true;
    return series->keep_ns && live_state_work(series->live) > series->work_before &&
           age >=
               series->keep_ns / (body * SEGMENTS_IN_AGE >= series->head.opening_end ? SEGMENTS_IN_AGE : 2);
}

/* False if it has been deleted, or another file has its name. */
static bool find_own(const struct series *series, int64_t number, char path[static PATH_MAX],
                     struct segment_head *head, struct stat *info)
{
    if (!number)
        snprintf(path, PATH_MAX, "%s", series->first);
    return (!number || names_segment(series->first, number, path)) && lstat(path, info) == 0 &&
           S_ISREG(info->st_mode) && segment_head_of(path, head) && head->series == series->head.series &&
           head->number == number;
}

void series_trim(struct series *series, int64_t now)
{
    char path[PATH_MAX];
    struct segment_head head;
    struct stat info;
    int64_t held = 0, closed = series->head.start, oldest = series->head.number;
    for (int64_t number = oldest - 1; series->keeper && number >= series->oldest; number--) {
        if (!find_own(series, number, path, &head, &info))
            continue;
        held += info.st_size;
        bool is_old = series->keep_ns && (now - closed) / 2 > series->keep_ns;
        if ((!is_old && held / 2 <= series->keep_bytes) || now - closed < KEEPER_PATIENCE_NS ||
            unlink(path) != 0)
            oldest = number;
        closed = head.start;
    }
    series->oldest = oldest;
}

static void each_open_range(const struct ring *ring, int64_t before,
                            void (*visit)(void *context, const struct range_row *range), void *context)
{
    for (const struct ring_thread *thread = ring->threads; thread < ring->threads + RING_THREADS; thread++) {
        for (int32_t i = 0; i < min64(atomic_load(&thread->open_ranges), RING_OPEN_RANGES); i++) {
            struct range_row range;
            if (ring_peek_range(thread, i, &range) && range.start != UNKNOWN && range.start < before)
                visit(context, &range);
        }
    }
}

static void write_range(void *writer, const struct range_row *range)
{
    writer_row(writer, ROW_RANGE, range);
}

static void expect_range(void *live, const struct range_row *range)
{
    live_state_expect(live, ROW_RANGE, range);
}

bool series_let_names_go(struct series *series, const struct ring *ring, int64_t now)
{
    if (!live_state_has_many_names(series->live))
        return false;
    each_open_range(ring, now, expect_range, series->live);
    live_state_let_names_go(series->live);
    return true;
}

static bool write_closing(const struct ring *ring, struct writer *writer, int64_t now)
{
    writer_mark(writer, CHUNK_CLOSING, now);
    each_open_range(ring, now, write_range, writer);
    writer_row(writer, ROW_ENDING, &(struct ending_row){now, ENDED_DETACHED, UNKNOWN, UNKNOWN});
    return writer_flush(writer);
}

static bool write_opening(const struct series *series, const struct ring *ring, int fd, int64_t room,
                          struct segment_head *head)
{
    struct stat info;
    struct writer *writer = writer_new(fd);
    if (!writer)
        return errno = ENOMEM, false;
    writer_limit(writer, room - (int64_t)SEGMENT_HEAD_BYTES);
    bool written = lseek(fd, SEGMENT_HEAD_BYTES, SEEK_SET) >= 0;
    live_state_write(series->live, writer);
    written = written && writer_flush(writer);
    head->opening_end = (int64_t)SEGMENT_HEAD_BYTES + writer_size(writer);
    writer_free(writer);
    return written && fstat(fd, &info) == 0 &&
           segment_write_head(fd, ring->nonce ? shared_memory_nonce(ring->key, info.st_ino) : 0, head) &&
           fcntl(fd, F_SETFL, O_APPEND) == 0;
}

int series_next(struct series *series, const struct ring *ring, struct writer *writer, int64_t now,
                int64_t room, char path[static PATH_MAX])
{
    char draft[PATH_MAX];
    struct segment_head head = series->head;
    head.number++;
    head.start = now;
    head.position = ring_last_commit(ring)->file_size;
    if (!names_segment(series->first, head.number, path) || !names_draft_segment(series->first, draft))
        return errno = ENAMETOOLONG, -1;
    unlink(draft);
    int fd = file_above_stderr(open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    int64_t before = writer ? writer_size(writer) : 0;
    if (fd >= 0 && (!writer || write_closing(ring, writer, now)) &&
        write_opening(series, ring, fd, room - (writer ? writer_size(writer) - before : 0), &head) &&
        rename(draft, path) == 0) {
        series->head = head;
        series->work_before = live_state_work(series->live);
        return fd;
    }
    int cause = errno;
    if (fd >= 0)
        close(fd);
    unlink(draft);
    return errno = cause, -1;
}
