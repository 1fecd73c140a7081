/* A cached file holds the number of recordings, each one's size and bytes, and a hash of those bytes. */
#include "import/converted.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAST_CACHED_BYTES (256 << 10)
#define BLOCK_BYTES (256 << 10)

int converted_add(converted_files *files)
{
    int fd = memfd_create("warpspy-import", MFD_CLOEXEC);
    if (fd >= 0)
        vec_push(files, fd);
    return fd;
}

char *converted_cache_path(const char *path)
{
    struct stat info;
    char *folder =
        stat(path, &info) == 0 && info.st_size >= LEAST_CACHED_BYTES ? cache_folder(CACHE_IMPORTS) : NULL;
    if (!folder)
        return NULL;
    char *log = must_asprintf("%s-wal", path); /* A database can change there alone. */
    bool has_log = access(log, F_OK) == 0;
    char *cached =
        has_log ? NULL
                : must_asprintf("%s/%016" PRIx64, folder, cache_key(cache_hash_file(path, info.st_dev)));
    free(log);
    free(folder);
    return cached;
}

static bool append(int to, int from, int64_t offset, int64_t size, uint64_t *hash)
{
    char *block = must_calloc(BLOCK_BYTES, 1);
    while (size > 0) {
        int64_t part = min64(size, BLOCK_BYTES);
        if (file_read_at(from, block, (size_t)part, offset) != part ||
            !file_write_all(to, block, (size_t)part))
            break;
        *hash = hash_bytes(block, (size_t)part, *hash);
        offset += part;
        size -= part;
    }
    free(block);
    return size == 0;
}

static bool read_word(int fd, int64_t *offset, void *word)
{
    *offset += (int64_t)sizeof(int64_t);
    return file_read_at(fd, word, sizeof(int64_t), *offset - (int64_t)sizeof(int64_t)) == sizeof(int64_t);
}

bool converted_load(const char *cached, converted_files *files)
{
    int from = open(cached, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return false;
    int64_t offset = 0, count = 0, size = 0;
    uint64_t hash = 0, expected = 0;
    bool whole = read_word(from, &offset, &count) && count > 0;
    for (int64_t i = 0; whole && i < count; i++, offset += size) {
        int to = converted_add(files);
        whole = to >= 0 && read_word(from, &offset, &size) && append(to, from, offset, size, &hash);
    }
    whole = whole && read_word(from, &offset, &expected) && hash == expected;
    futimens(from, NULL); /* What was used last is pruned last. */
    close(from);
    while (!whole && files->count)
        close(files->at[--files->count]);
    return whole;
}

void converted_save(const char *cached, const converted_files *files)
{
    char *draft = must_asprintf("%s.XXXXXX", cached);
    int to = mkostemp(draft, O_CLOEXEC);
    if (to >= 0) {
        uint64_t hash = 0, count = files->count;
        bool whole = file_write_all(to, &count, sizeof count);
        vec_each (from, files) {
            int64_t size = lseek(*from, 0, SEEK_END);
            whole = whole && file_write_all(to, &size, sizeof size) && append(to, *from, 0, size, &hash);
        }
        whole = whole && file_write_all(to, &hash, sizeof hash);
        if (close(to) != 0 || !whole || rename(draft, cached) != 0)
            unlink(draft);
        draft[text_basename(draft) - draft] = '\0';
        cache_prune(draft);
    }
    free(draft);
}
