#include "timeline/timeline.h"

#include "base/cache.h"
#include "profile/filter.h"
#include "timeline/peers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_FROM_ROWS 100000 /* Fewer are indexed faster than a page loads. */
#define WRITE_BUFFER_BYTES (1 << 20)

bool timeline_is_worth_keeping(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if ((*process)->ending.how == ENDED_RUNNING)
            return false;
    return !filter_of(profile) && build_row_count(profile) >= CACHE_FROM_ROWS;
}

static bool within(const struct timeline *timeline, int64_t offset, int64_t count, size_t item_size)
{
    return (uint64_t)offset <= timeline->size && offset % 8 == 0 &&
           (uint64_t)count <= (timeline->size - (size_t)offset) / item_size;
}

#define MAP_SECTION(timeline, trailer, name) \
    (within(timeline, (trailer).name.offset, (trailer).name.count, sizeof *(timeline)->name.at) && \
     ((timeline)->name.at = (const void *)((timeline)->bytes + (trailer).name.offset), \
      (timeline)->name.count = (size_t)(trailer).name.count, true))

static bool read_trailer(struct timeline *timeline, uint64_t identity)
{
    struct trailer trailer;
    memcpy(&trailer, timeline->bytes + timeline->size - sizeof trailer, sizeof trailer);
    if (trailer.identity != identity || !MAP_SECTION(timeline, trailer, lanes) ||
        !MAP_SECTION(timeline, trailer, tracks) || !MAP_SECTION(timeline, trailer, uses) ||
        !MAP_SECTION(timeline, trailer, spans) || !MAP_SECTION(timeline, trailer, loops) ||
        timeline->loops.count != timeline->profile->processes.count)
        return false;
    for (size_t i = 0; i < timeline->tracks.count; i++)
        idmap_put(&timeline->track_numbers, timeline->tracks.at[i].id, (int64_t)i);
    return true;
}

static struct timeline *map_index(const struct profile *profile, int fd, uint64_t identity)
{
    struct stat info;
    if (fstat(fd, &info) != 0 || (size_t)info.st_size < sizeof(struct trailer))
        return NULL;
    void *bytes = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    struct timeline *timeline = must_calloc(1, sizeof *timeline);
    *timeline = (struct timeline){profile, bytes, (size_t)info.st_size, .peers = peers_cache_new()};
    if (read_trailer(timeline, identity))
        return timeline;
    timeline_close(timeline);
    return NULL;
}

static struct timeline *open_cached(const struct profile *profile, const char *path, uint64_t identity)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct timeline *timeline = map_index(profile, fd, identity);
    if (timeline) {
        timeline->from_cache = true;
        futimens(fd, NULL);
    }
    close(fd);
    return timeline;
}

/* Builds under a name of its own in `folder`, and gives it `keep_as` only when it is whole and on disk. */
static struct timeline *build_in(const struct profile *profile, const char *folder, const char *keep_as,
                                 uint64_t identity, struct build_watcher watcher, struct error *err)
{
    char *draft = must_asprintf("%s/warpspy-index-XXXXXX", folder),
         *buffer = must_calloc(1, WRITE_BUFFER_BYTES);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && !keep_as)
        unlink(draft);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w+");
    struct timeline *timeline = NULL;
    if (file && setvbuf(file, buffer, _IOFBF, WRITE_BUFFER_BYTES) == 0 && fseeko(file, 0, SEEK_SET) == 0 &&
        build_index(profile, identity, watcher, file))
        timeline = map_index(profile, fd, identity);
    if (!timeline)
        error_errno(err, "cannot write the timeline's index in %s (XDG_CACHE_HOME moves it)", folder);
    if (fd >= 0 && keep_as && !(timeline && fdatasync(fd) == 0 && rename(draft, keep_as) == 0))
        unlink(draft);
    if (file)
        fclose(file);
    free(buffer);
    free(draft);
    return timeline;
}

struct timeline *timeline_open(const struct profile *profile, struct build_watcher watcher, struct error *err)
{
    uint64_t identity = cache_key(profile_identity(profile, 0));
    char *folder = cache_folder(CACHE_TIMELINES);
    char *path = folder && timeline_is_worth_keeping(profile)
                     ? must_asprintf("%s/%016" PRIx64, folder, identity)
                     : NULL;
    struct timeline *timeline = path ? open_cached(profile, path, identity) : NULL;
    if (!timeline) {
        timeline = build_in(profile, folder ? folder : P_tmpdir, path, identity, watcher, err);
        if (path)
            cache_prune(folder);
    }
    free(path);
    free(folder);
    return timeline;
}

void timeline_close(struct timeline *timeline)
{
    if (!timeline)
        return;
    munmap((void *)timeline->bytes, timeline->size);
    idmap_free(&timeline->track_numbers);
    peers_cache_free(timeline->peers);
    free(timeline);
}

const struct track *timeline_track(const struct timeline *timeline, int64_t id)
{
    int64_t number = idmap_get(&timeline->track_numbers, id);
    return number == UNKNOWN ? NULL : &timeline->tracks.at[number];
}
