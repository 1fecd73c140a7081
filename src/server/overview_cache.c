/* A file holds the hash of the answer, then the answer. */
#include "server/overview_cache.h"

#include "base/cache.h"
#include "base/hash.h"
#include "base/text.h"
#include "profile/scan.h"
#include "timeline/timeline.h"

#include <inttypes.h>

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
    char *answer = cache_recall(path);
    if (!answer)
        return false;
    fputs(answer, out);
    free(answer);
    return true;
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
    if (was_read_whole(profile))
        cache_keep(path, answer);
}
