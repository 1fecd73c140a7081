#include "input/open.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/contents.h"
#include "capture/folder.h"
#include "format/names.h"
#include "format/reader.h"
#include "format/recovery.h"
#include "import/importer.h"
#include "input/kept.h"
#include "input/kinds.h"
#include "input/twins.h"
#include "profile/clocks.h"
#include "profile/symbols.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pool's bytes and size for what a stat describes. */
#define FILE_KEY(info) (uint64_t[]){(info).st_dev, (info).st_ino}, 2 * sizeof(uint64_t)

struct named_segment {
    char *path;
    struct segment_head head;
    size_t group;  /* Series are numbered as they are met. */
    bool with_all; /* It came as part of its whole recording, and not by its own name. */
};

struct opening {
    struct profile *profile;
    struct pool paths, files; /* Those that are in the profile already. */
    struct idmap groups;
    VEC(struct named_segment) segments; /* Those are joined once all are known. */
    struct kept *kept; /* NULL for a profile that is followed, which holds no file and has no totals. */
    struct error *err;
};

/* Takes note of a file, which may have many names. */
static bool is_new(struct opening *opening, const char *path)
{
    size_t paths = opening->paths.items.count, files = opening->files.items.count;
    struct stat info;
    if (pool_add(&opening->paths, path, strlen(path)) < paths)
        return false;
    return stat(path, &info) != 0 || pool_add(&opening->files, FILE_KEY(info)) == files;
}

static bool is_running(const char *recording)
{
    return recovery_fold(recording) == RECOVERY_ALIVE;
}

/* Takes over the files. */
static bool add_files(struct opening *opening, struct recorded_files *files)
{
    const char *path = files->files.at[0].path;
    struct profile *profile = opening->profile;
    enum recovery recovery = recovery_fold(path);
    struct error why;
    error_set(&why, "the last records of %s are still in shared memory, and are not shown: %s", path,
              errno == EBADMSG ? "they are damaged, or need the warpspy that made them" : strerror(errno));
    struct process *process = profile_add_files(profile, files, recovery == RECOVERY_ALIVE, opening->err);
    if (process && recovery == RECOVERY_FAILED)
        vec_push(&process->notices,
                 (struct notice_row){UNKNOWN, SEVERITY_FAILURE, profile_intern(profile, why.text)});
    int64_t starved = process && process->segments && opening->kept && recovery != RECOVERY_NO_RING
                          ? recovery_count_starved(process->path)
                          : 0;
    if (starved) {
        vec_push(&process->losses, (struct loss_row){UNKNOWN, UNKNOWN, LOSS_DISK_FULL, starved});
        process->dropped += starved;
    }
    return process;
}

static bool note_segment(struct opening *opening, const char *path, bool with_all)
{
    struct segment_head head;
    if (!segment_head_of(path, &head))
        return false;
    if (!profile_has_series(opening->profile, head.series))
        vec_push(&opening->segments,
                 (struct named_segment){must_strdup(path), head,
                                        idmap_number(&opening->groups, (int64_t)head.series), with_all});
    return true;
}

static void note_one_of_all(void *opening, const char *path, int64_t number)
{
    (void)number;
    note_segment(opening, path, true);
}

/* Old segments can go at any time, and those that follow them may have come after the folder was listed. */
static void note_successors(struct opening *opening, const char *path)
{
    char first[PATH_MAX];
    names_first_segment(path, first);
    segment_each(first, note_one_of_all, opening);
}

/* The name of a first segment stands for its whole recording. */
static bool add_recording(struct opening *opening, const char *path, bool in_folder)
{
    char first[PATH_MAX];
    names_first_segment(path, first);
    if (note_segment(opening, path, in_folder)) {
        if (!in_folder && text_equals(first, path))
            segment_each(path, note_one_of_all, opening);
        return true;
    }
    if (in_folder && access(path, F_OK) != 0) {
        note_successors(opening, path);
        return true;
    }
    struct recorded_files files = {.follows = true};
    files_add(&files, path);
    return add_files(opening, &files);
}

static int in_series_order(const void *a, const void *b)
{
    const struct named_segment *x = a, *y = b;
    return x->group != y->group ? compare64((int64_t)x->group, (int64_t)y->group)
                                : compare64(x->head.number, y->head.number);
}

/* All are taken hold of before the first is read, which takes time in which the oldest may be deleted. */
static bool join_segments(struct opening *opening)
{
    VEC(struct recorded_files) all = {0};
    vec_sort(&opening->segments, in_series_order);
    vec_each (segment, &opening->segments) {
        if (segment == opening->segments.at || segment[-1].group != segment->group)
            vec_push(&all, (struct recorded_files){.holds = opening->kept});
        struct recorded_files *files = &all.at[all.count - 1];
        files_add_segment(files, segment->path);
        files->follows |= segment->with_all;
        if (segment->with_all && (segment + 1 == opening->segments.at + opening->segments.count ||
                                  segment[1].group != segment->group))
            files_add_later(files, segment->path);
    }
    bool joined = true;
    vec_each (files, &all) {
        if (opening->kept)
            kept_reconcile(opening->kept, files);
        if (joined && files->files.count)
            joined = add_files(opening, files);
        else
            files_free(files);
    }
    vec_free(&all);
    vec_each (segment, &opening->segments)
        free(segment->path);
    opening->segments.count = 0;
    return joined;
}

static bool refuse(const char *path, struct error *err)
{
    error_set(err, "%s is not a profile: expected a warpspy recording or folder", path);
    for (const struct importer *const *importer = all_importers; *importer; importer++)
        if (*importer != &importer_gzip)
            error_set(err, "%s, %s%s", err->text, importer[1] ? "" : "or ", (*importer)->description);
    return false;
}

/* In a folder, files that are not profiles are passed over. */
static bool add_file(struct opening *opening, const char *path, bool in_folder)
{
    if (!is_new(opening, path))
        return true;
    char start[sizeof(struct file_head) + 1];
    int64_t size = file_read_small(path, start, sizeof start);
    if (size < 0 && in_folder && errno == ENOENT) {
        note_successors(opening, path);
        return true;
    }
    if (size < 0)
        return error_errno(opening->err, "cannot read %s", path);
    if (reader_recognises(start, (size_t)size) || (size == 0 && text_ends(path, FORMAT_EXTENSION)))
        return add_recording(opening, path, in_folder);
    if (size == 0)
        return in_folder || error_set(opening->err, "%s is empty", path);
    struct error trouble = {0};
    struct file_kind kind = kinds_identify(path, &trouble);
    if (*trouble.text)
        return error_set(opening->err, "%s: %s", path, trouble.text);
    if (kind.advice)
        return (in_folder && !text_ends(path, FORMAT_EXTENSION)) ||
               error_set(opening->err, "%s is %s; %s", path, kind.name, kind.advice);
    if (in_folder && kind.importer &&
        ((kind.importer == &importer_trace && kind.is_export) || twins_has_better(path)))
        return true;
    if (kind.importer)
        return conversion_run(kind.importer, path, opening->profile, opening->err);
    return (in_folder && !text_ends(path, FORMAT_EXTENSION)) || refuse(path, opening->err);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static void note_restart(struct profile *profile, const char *latest)
{
    char *text =
        must_asprintf("The job was restarted. This is an earlier attempt, and the last is in %s.", latest);
    struct notice_row notice = {UNKNOWN, SEVERITY_INFO, profile_intern(profile, text)};
    vec_each (process, &profile->processes)
        vec_push(&(*process)->notices, notice);
    free(text);
}

/* A folder of recordings is those alone: exports saved beside them would count everything twice. */
static bool add_folder(struct opening *opening, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_errno(opening->err, "cannot list %s", folder);
    if (opening->kept)
        kept_note_folder(opening->kept, folder);
    bool has_recordings = false, added = true;
    for (int i = 0; i < count; i++)
        has_recordings |= text_ends(entries[i]->d_name, FORMAT_EXTENSION);
    for (int i = 0; i < count; i++) {
        struct stat info;
        char *path = must_asprintf("%s%s%s", folder, text_ends(folder, "/") ? "" : "/", entries[i]->d_name);
        bool wanted = added && (!has_recordings || text_ends(path, FORMAT_EXTENSION));
        if (wanted && lstat(path, &info) != 0)
            note_successors(opening, path);
        else if (wanted && (S_ISREG(info.st_mode) ||
                            (has_recordings && stat(path, &info) == 0 && S_ISREG(info.st_mode))))
            added = add_file(opening, path, true);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return added;
}

/* Each later attempt of a restarted job is a profile of its own, in a subfolder. */
static bool add_attempt(struct opening *opening, const char *folder)
{
    struct profile *profile = opening->profile;
    bool first = !profile->processes.count && !opening->segments.count, added = add_folder(opening, folder);
    char *latest = contents_latest(folder);
    if (added && first && !text_equals(latest, folder)) {
        added = join_segments(opening);
        if (profile->processes.count)
            note_restart(profile, latest);
        else if (added)
            added = add_folder(opening, latest);
    }
    free(latest);
    return added;
}

static bool add_path(struct opening *opening, const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0) {
        char last[PATH_MAX];
        error_errno(opening->err, "cannot open %s", path);
        segment_each(path, note_one_of_all, opening);
        segment_find_last(path, last);
        return !text_equals(last, path);
    }
    if (S_ISDIR(info.st_mode)) {
        char *aside = folder_left_aside(path);
        bool added = add_attempt(opening, aside ? aside : path);
        free(aside);
        return added;
    }
    if (!S_ISREG(info.st_mode))
        return error_set(opening->err, "%s is not a regular file; save the profile to a file first", path);
    return add_file(opening, path, false);
}

static bool take_in(struct profile *profile, const char *const *paths, size_t count, struct kept *kept,
                    struct error *err)
{
    struct opening opening = {.profile = profile, .kept = kept, .err = err};
    bool opened = true;
    vec_each (entry, &profile->processes) {
        struct process *process = *entry;
        is_new(&opening, process->path);
        if (opened && process_may_grow(process))
            opened = profile_update(profile, process, is_running(process->path), err);
    }
    for (size_t i = 0; opened && i < count; i++)
        opened = add_path(&opening, paths[i]);
    opened = opened && join_segments(&opening);
    vec_each (segment, &opening.segments)
        free(segment->path);
    vec_free(&opening.segments);
    idmap_free(&opening.groups);
    pool_free(&opening.paths);
    pool_free(&opening.files);
    symbols_resolve(profile);
    return opened;
}

bool open_refresh(struct profile *profile, const char *const *paths, size_t count, struct error *err)
{
    return take_in(profile, paths, count, NULL, err);
}

/* A process can die without touching its file. */
bool open_is_outdated(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if (process_is_outgrown(*process) ||
            ((*process)->ending.how == ENDED_RUNNING && !is_running((*process)->path)))
            return true;
    return false;
}

bool open_reads_from(const struct profile *profile, const char *path)
{
    vec_each (process, &profile->processes)
        for (size_t file = 0; process_file(*process, file); file++)
            if (file_is_same(process_file(*process, file), path))
                return true;
    return false;
}

/* Its files may all have been deleted since they were read. */
static bool lies_in(const struct process *process, const char *folder)
{
    const char *path = process_file(process, 0);
    char *parent = path ? must_folder_of(path) : NULL;
    bool inside = parent && file_is_same(parent, folder);
    free(parent);
    return inside;
}

bool open_check_folder(const struct profile *profile, const char *path, struct error *err)
{
    DIR *folder = opendir(path);
    if (!folder)
        return true;
    struct pool files = {0};
    struct stat info;
    bool gave = false;
    vec_each (process, &profile->processes) {
        gave = gave || ((*process)->segments && lies_in(*process, path));
        for (size_t file = 0; process_file(*process, file); file++)
            if (stat(process_file(*process, file), &info) == 0)
                pool_add(&files, FILE_KEY(info));
    }
    for (const struct dirent *entry; !gave && (entry = readdir(folder));)
        gave = fstatat(dirfd(folder), entry->d_name, &info, 0) == 0 &&
               pool_find(&files, FILE_KEY(info)) != UNKNOWN;
    closedir(folder);
    pool_free(&files);
    return gave || kinds_check_folder(path, err);
}

char *open_newest(struct error *err)
{
    char *newest = NULL;
    int64_t newest_time = UNKNOWN;
    DIR *root = opendir(DEFAULT_OUTPUT_ROOT);
    for (const struct dirent *entry; root && (entry = readdir(root));) {
        struct stat info;
        if (!is_visible(entry) || fstatat(dirfd(root), entry->d_name, &info, 0) != 0 ||
            !S_ISDIR(info.st_mode))
            continue;
        int64_t time = info.st_mtim.tv_sec * NS_PER_S + info.st_mtim.tv_nsec;
        if (time > newest_time) {
            free(newest);
            newest = must_asprintf(DEFAULT_OUTPUT_ROOT "/%s", entry->d_name);
            newest_time = time;
        }
    }
    if (root)
        closedir(root);
    if (!newest)
        error_set(err, "no profile was named and there is none in " DEFAULT_OUTPUT_ROOT
                       "/; name one, or record one with `warpspy ./app`");
    return newest;
}

struct profile *open_profile(const char *const *paths, size_t count, struct error *err)
{
    char *newest = count ? NULL : open_newest(err);
    if (!count && !newest)
        return NULL;
    struct profile *profile = profile_new();
    struct kept kept = {0};
    bool opened =
        take_in(profile, count ? paths : (const char *const *)&newest, count ? count : 1, &kept, err);
    kept_finish(&kept, profile);
    if (!opened) {
        profile_free(profile);
        profile = NULL;
    } else {
        clocks_align(profile);
    }
    free(newest);
    return profile;
}
