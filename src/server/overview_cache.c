/* A file holds the hash of the answer, then the answer. */
#include "server/overview_cache.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/scan.h"
#include "timeline/timeline.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

char *overview_cache_path(const struct profile *profile, const char *view, int64_t rows)
{
    bool shown = text_equals(view, "summary") || text_equals(view, "findings") ||
                 text_equals(view, "kinds") || text_equals(view, "memory");
    char *folder = shown && timeline_is_worth_keeping(profile) ? cache_folder(CACHE_TIMELINES) : NULL;
    if (!folder)
        return NULL;
    uint64_t key = cache_key(profile_identity(profile, hash_bytes(view, strlen(view), (uint64_t)rows)));
    vec_each (process, &profile->processes) /* The answer shows each path. */
        key = cache_hash_file((*process)->path, hash_bytes((*process)->path, strlen((*process)->path), key));
    char *path = must_asprintf("%s/%016" PRIx64 ".overview", folder, key);
    free(folder);
    return path;
}

bool overview_cache_copy(const char *path, FILE *out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat info = {0};
    uint64_t check;
    fstat(fd, &info);
    size_t size = (size_t)max64(info.st_size - (int64_t)sizeof check, 0);
    char *answer = must_calloc(size + 1, 1);
    bool whole = file_read_at(fd, &check, sizeof check, 0) == sizeof check &&
                 file_read_at(fd, answer, size, sizeof check) == (int64_t)size &&
                 check == hash_bytes(answer, size, 0);
    if (whole) {
        fwrite(answer, 1, size, out);
        futimens(fd, NULL);
    }
    free(answer);
    close(fd);
    return whole;
}

/* A chunk that could not be read this time may be readable the next. */
static bool was_read_whole(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if (scan_damage(profile, *process, false).chunks)
            return false;
    return true;
}

void overview_cache_keep(const char *path, const struct profile *profile, const char *answer)
{
    int fd = was_read_whole(profile) ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (fd < 0)
        return;
    size_t size = strlen(answer);
    uint64_t check = hash_bytes(answer, size, 0);
    if (!file_write_all(fd, &check, sizeof check) || !file_write_all(fd, answer, size))
        unlink(path);
    close(fd);
    char *folder = must_strndup(path, (size_t)(strrchr(path, '/') - path));
    cache_prune(folder);
    free(folder);
}
