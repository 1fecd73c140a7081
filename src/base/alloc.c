#include "base/alloc.h"

#include "base/file.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define LARGE_BYTES (1 << 20)

static void *checked(void *block)
{
    if (!block)
        out_of_memory();
    return block;
}

void *must_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *must_realloc(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *must_strdup(const char *text)
{
    return checked(strdup(text));
}

char *must_strndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *must_asprintf(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

void *vec_reserve_items(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    /* Spare room is zeroed, and so takes memory; and a large block moves without being copied. */
    size_t grown = *capacity + *capacity / (*capacity * item_size < LARGE_BYTES ? 2 : 16) + 8;
    if (grown < wanted)
        grown = wanted;
    char *moved = must_realloc(items, grown, item_size);
    memset(moved + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *capacity = grown;
    return moved;
}

char *must_read_rest(int fd, int64_t offset, size_t *size)
{
    struct stat info = {0};
    fstat(fd, &info);
    *size = (size_t)max64(info.st_size - offset, 0);
    char *text = must_calloc(*size + 1, 1);
    *size = (size_t)max64(file_read_at(fd, text, *size, offset), 0);
    return text;
}

char *must_folder_of(const char *path)
{
    return must_asprintf("%.*s.", (int)(text_basename(path) - path), path);
}
