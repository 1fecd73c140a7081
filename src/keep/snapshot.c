#include "keep/snapshot.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/scratch.h"
#include "base/text.h"
#include "format/schema.h"
#include "profile/symbols.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The hidden folder in which it is written. Its writer holds it locked, which only its own host can see. */
struct partial {
    char *parent, *prefix, *path;
    int fd;
};

/* Returns how many entries it has, and adds up their sizes. */
static int64_t measure(const char *folder, int64_t *bytes)
{
    int64_t count = 0;
    struct stat info;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (text_equals(entry->d_name, ".") || text_equals(entry->d_name, ".."))
            continue;
        count++;
        *bytes += fstatat(dirfd(listing), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 ? info.st_size : 0;
    }
    if (listing)
        closedir(listing);
    return count;
}

/* An empty one may be about to be locked, and takes no room. */
static void sweep_abandoned(const struct partial *partial)
{
    DIR *listing = opendir(partial->parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_starts(entry->d_name, partial->prefix))
            continue;
        char *path = must_asprintf("%s/%s", partial->parent, entry->d_name);
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd >= 0 && measure(path, &(int64_t){0}) && flock(fd, LOCK_EX | LOCK_NB) == 0)
            scratch_remove(path);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    if (listing)
        closedir(listing);
}

static bool partial_open(struct partial *partial, const char *output)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    partial->parent = must_folder_of(output);
    partial->prefix = must_asprintf(".warpspy-partial.%s.", host);
    partial->path =
        must_asprintf("%s/%s%d-%" PRId64, partial->parent, partial->prefix, gettid(), clock_steady());
    if (!file_make_folders(partial->parent))
        return false;
    sweep_abandoned(partial);
    if (mkdir(partial->path, 0777) != 0)
        return false;
    partial->fd = open(partial->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(partial->fd, LOCK_EX);
    return partial->fd >= 0;
}

static void partial_close(struct partial *partial)
{
    if (partial->path)
        scratch_remove(partial->path);
    if (partial->fd >= 0)
        close(partial->fd);
    free(partial->parent);
    free(partial->prefix);
    free(partial->path);
}

static bool write_one(const struct snapshot *snapshot, size_t number, const struct extract *extract,
                      int64_t from, const char *folder)
{
    char time[24];
    VEC(struct extra_fact) facts = {0};
    snprintf(time, sizeof time, "%" PRId64, snapshot->at);
    vec_push(&facts, (struct extra_fact){SNAPSHOT_REASON_FACT, snapshot->reason});
    vec_push(&facts, (struct extra_fact){SNAPSHOT_WHY_FACT, snapshot->why ? snapshot->why : ""});
    vec_push(&facts, (struct extra_fact){SNAPSHOT_TIME_FACT, time});
    for (const struct extra_fact *fact = snapshot->sources[number].facts; fact && fact->key; fact++)
        vec_push(&facts, *fact);
    vec_push(&facts, (struct extra_fact){0});
    char *copy = extract_write(extract, from, facts.at, folder);
    bool written = copy;
    if (written && extract_reach(extract).has_frames)
        symbols_store(copy);
    free(copy);
    vec_free(&facts);
    return written;
}

/* A running process that has long issued nothing may hang, so it gives the stretch before it fell quiet. */
static bool write_all(struct snapshot *snapshot, struct extract *const *extracts, const char *folder)
{
    int64_t end = UNKNOWN;
    for (size_t i = 0; i < snapshot->source_count; i++)
        end = max64(end, extracts[i] ? extract_reach(extracts[i]).last_time : UNKNOWN);
    int64_t from = snapshot->last_ns ? max64(min64(end, snapshot->at) - snapshot->last_ns, 0) : 0;
    for (size_t i = 0; i < snapshot->source_count; i++) {
        struct extract_reach reach =
            extracts[i] ? extract_reach(extracts[i]) : (struct extract_reach){UNKNOWN};
        if (!reach.running && reach.last_time < from)
            continue;
        bool quiet = reach.running && reach.last_work < from;
        if (!write_one(snapshot, i, extracts[i], quiet ? max64(reach.last_work - snapshot->last_ns, 0) : from,
                       folder))
            return false;
        snapshot->recordings++;
    }
    return true;
}

static bool refuse_taken(const char *output, struct error *err)
{
    return error_set(err, "%s is there already, and a snapshot replaces nothing; choose another name",
                     output);
}

/* A rename puts a folder in the place of an empty one, and of nothing else. */
static bool place(struct snapshot *snapshot, struct extract *const *extracts, const char *output,
                  struct error *err)
{
    struct partial partial = {.fd = -1};
    bool placed = (partial_open(&partial, output) && write_all(snapshot, extracts, partial.path)) ||
                  error_errno(err, "cannot write %s", output);
    placed = placed && (snapshot->recordings || error_set(err, "nothing has been recorded yet"));
    if (placed && measure(partial.path, &snapshot->bytes) && rename(partial.path, output) != 0)
        placed = errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR
                     ? refuse_taken(output, err)
                     : error_errno(err, "cannot write %s", output);
    partial_close(&partial);
    return placed;
}

bool snapshot_take(struct snapshot *snapshot, struct error *err)
{
    struct stat info;
    char *output = must_strdup(snapshot->output);
    for (size_t length = strlen(output); length > 1 && output[length - 1] == '/';)
        output[--length] = '\0';
    snapshot->recordings = snapshot->bytes = 0;
    snapshot->at = snapshot->at ? snapshot->at : clock_wall();
    bool going = lstat(output, &info) != 0 || (S_ISDIR(info.st_mode) && !measure(output, &(int64_t){0})) ||
                 refuse_taken(output, err);
    struct extract **extracts = must_calloc(snapshot->source_count + 1, sizeof *extracts);
    for (size_t i = 0; going && i < snapshot->source_count; i++)
        going = (extracts[i] = extract_open(snapshot->sources[i].path, err)) || errno == ENOENT;
    going = going && place(snapshot, extracts, output, err);
    for (size_t i = 0; i < snapshot->source_count; i++)
        extract_close(extracts[i]);
    free(extracts);
    free(output);
    return going;
}
