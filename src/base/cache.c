#include "base/cache.h"

#include "base/alloc.h"
#include "base/file.h"
#include "base/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define KEEP_BYTES (INT64_C(8) << 30)
#define KEEP_SECONDS (INT64_C(30) * 24 * 3600)

struct entry {
    char *name;
    int64_t used, bytes;
};

/* Any write moves a file's change time, and no call sets that back. */
uint64_t cache_hash_file(const char *path, uint64_t hash)
{
    struct stat info = {0};
    stat(path, &info);
    int64_t state[] = {(int64_t)info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
    return hash_bytes(state, sizeof state, hash);
}

uint64_t cache_key(uint64_t content)
{
    return cache_hash_file("/proc/self/exe", content);
}

char *cache_folder(const char *purpose)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *folder = base && *base   ? must_asprintf("%s/warpspy/%s", base, purpose)
                   : home && *home ? must_asprintf("%s/.cache/warpspy/%s", home, purpose)
                                   : NULL;
    if (folder && file_make_folders(folder) && access(folder, W_OK) == 0)
        return folder;
    free(folder);
    return NULL;
}

static int newest_first(const void *a, const void *b)
{
    return compare64(((const struct entry *)b)->used, ((const struct entry *)a)->used);
}

void cache_prune(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    VEC(struct entry) entries = {0};
    struct stat info;
    for (const struct dirent *file; (file = readdir(listing));)
        if (fstatat(dirfd(listing), file->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(info.st_mode))
            vec_push(&entries, (struct entry){must_strdup(file->d_name), info.st_mtime, info.st_size});
    vec_sort(&entries, newest_first);
    int64_t bytes = 0;
    vec_each (entry, &entries) {
        bytes += entry->bytes;
        if (entry != entries.at && (bytes > KEEP_BYTES || entry->used < time(NULL) - KEEP_SECONDS))
            unlinkat(dirfd(listing), entry->name, 0);
        free(entry->name);
    }
    vec_free(&entries);
    closedir(listing);
}

void cache_keep(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    size_t size = strlen(text);
    uint64_t check = hash_bytes(text, size, 0);
    if (!file_write_all(fd, &check, sizeof check) || !file_write_all(fd, text, size))
        unlink(path);
    close(fd);
    char *folder = must_folder_of(path);
    cache_prune(folder);
    free(folder);
}

char *cache_recall(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    uint64_t check;
    size_t size;
    char *text = must_read_rest(fd, sizeof check, &size);
    if (file_read_at(fd, &check, sizeof check, 0) == sizeof check && check == hash_bytes(text, size, 0)) {
        futimens(fd, NULL);
    } else {
        free(text);
        text = NULL;
    }
    close(fd);
    return text;
}
