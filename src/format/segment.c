#include "format/segment.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "format/names.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct beginning {
    struct file_head file;
    struct chunk_head chunk;
    struct segment_head segment;
};
_Static_assert(sizeof(struct beginning) == SEGMENT_HEAD_BYTES, "on-disk layout changed");

bool segment_write_head(int fd, uint32_t nonce, const struct segment_head *segment)
{
    struct beginning all = {
        {.version = FORMAT_VERSION_SEGMENT, .nonce = nonce},
        {.kind = CHUNK_SEGMENT, .size = sizeof *segment, .first_time = UNKNOWN, .last_time = UNKNOWN},
        *segment};
    memcpy(all.file.magic, FORMAT_MAGIC, sizeof all.file.magic);
    chunk_seal(&all.chunk, segment);
    return lseek(fd, 0, SEEK_SET) == 0 && file_write_all(fd, &all, sizeof all);
}

bool segment_read_head(int fd, struct segment_head *segment)
{
    struct beginning all;
    if (file_read_at(fd, &all, sizeof all, 0) != sizeof all || !chunk_head_intact(&all.chunk) ||
        all.chunk.kind != CHUNK_SEGMENT || all.chunk.size != sizeof *segment ||
        !chunk_body_intact(&all.chunk, &all.segment))
        return false;
    *segment = all.segment;
    return (uint64_t)(segment->number | segment->start | segment->opening_end | segment->position) <
           UINT64_C(1) << 62;
}

bool segment_head_of(const char *path, struct segment_head *segment)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool found = segment_read_head(fd, segment);
    close(fd);
    return found;
}

uint32_t segment_seal(const char *first_name, int64_t keeper)
{
    return (uint32_t)hash_bytes(first_name, strlen(first_name), (uint64_t)keeper);
}

bool segment_is_kept_by(const struct segment_head *segment, const char *name, int64_t keeper)
{
    char first[PATH_MAX], proper[PATH_MAX];
    names_first_segment(name, first);
    return names_segment(first, segment->number, proper) &&
           text_equals(name, segment->number ? proper : first) &&
           (uint32_t)segment->series == segment_seal(names_original(first), keeper);
}

void segment_each(const char *first, void (*visit)(void *context, const char *path, int64_t number),
                  void *context)
{
    struct segment_head head;
    if (segment_head_of(first, &head))
        visit(context, first, head.number);
    else if (access(first, F_OK) == 0)
        return;
    names_each_later_segment(first, visit, context);
}

struct newest {
    char *path;
    int64_t number;
};

static void keep_newest(void *context, const char *path, int64_t number)
{
    struct newest *newest = context;
    if (number > newest->number) {
        newest->number = number;
        snprintf(newest->path, PATH_MAX, "%s", path);
    }
}

void segment_find_last(const char *recording, char last[static PATH_MAX])
{
    snprintf(last, PATH_MAX, "%s", recording);
    segment_each(recording, keep_newest, &(struct newest){last, UNKNOWN});
}

static void remove_one(void *context, const char *path, int64_t number)
{
    (void)context;
    (void)number;
    unlink(path);
}

void segment_remove_all(const char *recording)
{
    segment_each(recording, remove_one, NULL);
    unlink(recording);
}
