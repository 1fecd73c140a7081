#include "capture/contents.h"

#include "base/file.h"
#include "base/text.h"
#include "format/names.h"
#include "format/reader.h"
#include "format/recovery.h"
#include "format/segment.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct listing {
    VEC(char *) recordings, restarts; /* Paths below the folder, from a slash. Restarts are in their order. */
    VEC(char *) histories;
};

static void list_below(const char *folder, const char *below, struct listing *listing)
{
    struct dirent **entries = NULL;
    char *path = must_asprintf("%s%s", folder, below);
    int count = scandir(path, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        struct stat info;
        const char *name = entries[i]->d_name;
        char *whole = must_asprintf("%s/%s", path, name);
        if (*name != '.' && text_ends(name, FORMAT_EXTENSION))
            vec_push(&listing->recordings, must_strdup(whole + strlen(folder)));
        else if (names_is_history(name))
            vec_push(&listing->histories, must_strdup(whole + strlen(folder)));
        else if (names_restart(name) && lstat(whole, &info) == 0 && S_ISDIR(info.st_mode))
            vec_push(&listing->restarts, must_strdup(whole + strlen(folder)));
        free(whole);
        free(entries[i]);
    }
    free(entries);
    free(path);
}

static struct listing list(const char *folder)
{
    struct listing listing = {0};
    list_below(folder, "", &listing);
    for (size_t i = 0; i < listing.restarts.count; i++)
        list_below(folder, listing.restarts.at[i], &listing);
    return listing;
}

static void listing_free(struct listing *listing)
{
    vec_each (path, &listing->recordings)
        free(*path);
    vec_each (path, &listing->restarts)
        free(*path);
    vec_each (path, &listing->histories)
        free(*path);
    vec_free(&listing->histories);
    vec_free(&listing->recordings);
    vec_free(&listing->restarts);
}

size_t contents_count(const char *folder)
{
    struct listing listing = list(folder);
    size_t count = listing.recordings.count;
    listing_free(&listing);
    return count;
}

static bool move_one(const char *path, const char *to, const char *below)
{
    char *target = must_asprintf("%s%s", to, below),
         *parent = must_strndup(target, text_basename(target) - target);
    bool moved = file_make_folders(parent) && rename(path, target) == 0;
    free(target);
    free(parent);
    return moved;
}

bool contents_move(const char *folder, const char *to)
{
    struct listing listing = list(folder);
    int cause = 0;
    vec_each (below, &listing.histories)
        vec_push(&listing.recordings, must_strdup(*below));
    vec_each (below, &listing.recordings) {
        char *path = must_asprintf("%s%s", folder, *below);
        recovery_fold(path);
        if (to ? !move_one(path, to, *below) : unlink(path) != 0)
            cause = errno;
        free(path);
    }
    for (size_t i = listing.restarts.count; i--;) {
        char *path = must_asprintf("%s%s", folder, listing.restarts.at[i]);
        rmdir(path);
        free(path);
    }
    listing_free(&listing);
    errno = cause;
    return !cause;
}

bool contents_is_recording(const char *path)
{
    struct stat info;
    char start[sizeof(struct file_head) + sizeof(struct chunk_head) + 1];
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return false;
    int64_t size = file_read_small(path, start, sizeof start);
    return size <= 0 || reader_recognises(start, (size_t)size);
}

void contents_list_recordings(const char *folder, struct pool *paths)
{
    struct listing listing = {0};
    char first[PATH_MAX];
    list_below(folder, "", &listing);
    vec_each (below, &listing.recordings) {
        char *path = must_asprintf("%s%s", folder, *below);
        names_first_segment(path, first);
        if (pool_find(paths, first, strlen(first)) == UNKNOWN && contents_is_recording(path))
            pool_add(paths, first, strlen(first));
        free(path);
    }
    listing_free(&listing);
}

bool contents_are_kept_by(const char *folder, int64_t keeper)
{
    struct listing listing = {0};
    struct segment_head head;
    char *history = names_history(folder, keeper);
    bool kept = access(history, F_OK) == 0;
    list_below(folder, "", &listing);
    for (size_t i = 0; i < listing.recordings.count && !kept; i++) {
        char *path = must_asprintf("%s%s", folder, listing.recordings.at[i]);
        kept = segment_head_of(path, &head) && segment_is_kept_by(&head, text_basename(path), keeper);
        free(path);
    }
    listing_free(&listing);
    free(history);
    return kept;
}

static bool is_ours(const char *path)
{
    struct stat info;
    return names_pid(text_basename(path)) != UNKNOWN && (lstat(path, &info) != 0 || S_ISREG(info.st_mode)) &&
           contents_is_recording(path);
}

char *contents_stranger(const char *folder)
{
    struct listing listing = list(folder);
    char *stranger = NULL;
    for (size_t i = 0; i < listing.recordings.count && !stranger; i++) {
        char *path = must_asprintf("%s%s", folder, listing.recordings.at[i]);
        stranger = is_ours(path) ? NULL : must_strdup(path);
        free(path);
    }
    listing_free(&listing);
    return stranger;
}

char *contents_latest(const char *folder)
{
    struct listing listing = list(folder);
    const char *latest = "/";
    vec_each (below, &listing.recordings)
        if (text_starts(*below, "/" NAMES_RESTART) && strchr(*below + 1, '/') &&
            strverscmp(*below, latest) > 0)
            latest = *below;
    char *path = must_asprintf("%s%.*s", folder, (int)(text_basename(latest) - latest - 1), latest);
    listing_free(&listing);
    return path;
}
