#include "capture/attach/stage.h"

#include "base/text.h"
#include "capture/proc.h"
#include "format/names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define COPY_STEP (64 << 20)
/* The process owns this part of the file system, so no link in it is followed. */
#define CAUTIOUS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

struct stage {
    pid_t pid;
    int root, parent, folder, original, copy, ipc;
    char name[32], path[64];
    char *first_original, *first_copy; /* A name and a path. */
    int64_t segment;                   /* The one being copied. */
};

static int open_place(int root, const char *outer, const char *inner)
{
    int first = openat(root, outer, O_DIRECTORY | CAUTIOUS),
        place = openat(first, inner, O_DIRECTORY | CAUTIOUS);
    struct statvfs mount;
    if (first >= 0)
        close(first);
    if (place < 0 || (fstatvfs(place, &mount) == 0 && !(mount.f_flag & (ST_NOEXEC | ST_RDONLY))))
        return place;
    close(place);
    return -1;
}

static bool make_folder(struct stage *stage, const struct proc_status *owner)
{
    static const char *const places[][2] = {{".", "tmp"}, {"var", "tmp"}, {"dev", "shm"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        stage->parent = open_place(stage->root, places[i][0], places[i][1]);
        if (stage->parent < 0)
            continue;
        snprintf(stage->path, sizeof stage->path, "/%s/%s/%s", places[i][0], places[i][1], stage->name);
        if (mkdirat(stage->parent, stage->name, 0700) == 0) {
            stage->folder = openat(stage->parent, stage->name, O_DIRECTORY | CAUTIOUS);
            return owner->uid == geteuid() || fchown(stage->folder, owner->uid, owner->gid) == 0;
        }
        close(stage->parent);
    }
    stage->parent = -1;
    return false;
}

struct stage *stage_open(pid_t pid, char path[static PATH_MAX], struct error *err)
{
    struct stage *stage = must_calloc(1, sizeof *stage);
    struct proc_status owner;
    uint64_t random;
    char root[64], ipc[64];
    snprintf(ipc, sizeof ipc, "/proc/%d/ns/ipc", pid);
    snprintf(root, sizeof root, "/proc/%d/root", pid);
    *stage =
        (struct stage){pid, open(root, O_PATH | O_CLOEXEC), -1, -1, -1, -1, open(ipc, O_RDONLY | O_CLOEXEC)};
    if (proc_status(pid, &owner) && getrandom(&random, sizeof random, 0) == sizeof random) {
        snprintf(stage->name, sizeof stage->name, "warpspy.%016" PRIx64, random);
        if (make_folder(stage, &owner))
            return snprintf(path, PATH_MAX, "%s", stage->path), stage;
    }
    error_set(err,
              "it cannot see warpspy's files, and none of its /tmp, /var/tmp and /dev/shm is both writable "
              "and executable; run warpspy inside its container, as its user");
    stage_close(stage);
    return NULL;
}

static bool copy_rest(int from, int to)
{
    ssize_t copied;
    while ((copied = sendfile(to, from, NULL, COPY_STEP)) > 0) {
    }
    return copied == 0;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

bool stage_library(struct stage *stage, char path[static PATH_MAX], struct error *err)
{
    char *name = must_strdup(text_basename(path));
    int from = open(path, O_RDONLY | O_CLOEXEC);
    int to = openat(stage->folder, name, O_WRONLY | O_CREAT | O_EXCL | CAUTIOUS, 0);
    bool copied = (from >= 0 && to >= 0 && fchmod(to, 0555) == 0 && copy_rest(from, to)) ||
                  error_errno(err, "%s cannot be copied into its %s", path, stage->path);
    close_if_open(from);
    close_if_open(to);
    snprintf(path, PATH_MAX, "%s/%s", stage->path, name);
    free(name);
    return copied;
}

static int open_original(const struct stage *stage, const char *name)
{
    struct stat file, owner;
    int fd = openat(stage->folder, name, O_RDONLY | CAUTIOUS);
    if (fstat(fd, &file) == 0 && fstat(stage->folder, &owner) == 0 && S_ISREG(file.st_mode) &&
        file.st_uid == owner.st_uid)
        return fd;
    close_if_open(fd);
    return -1;
}

/* Its name holds the pid that the process knows, which another container may have too: ours goes in front. */
char *stage_follow(struct stage *stage, const char *name, const char *folder, struct error *err)
{
    char *path = NULL;
    stage->original = open_original(stage, name);
    if (stage->original < 0) {
        error_set(err, "its recording is not in its %s", stage->path);
        return NULL;
    }
    for (int attempt = 1; attempt == 1 || (stage->copy < 0 && errno == EEXIST); attempt++) {
        free(path);
        path = must_asprintf("%s/%d-%d.%s", folder, stage->pid, attempt, name);
        stage->copy = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    }
    stage->first_original = must_strdup(name);
    stage->first_copy = must_strdup(path);
    if (stage->copy >= 0 && copy_rest(stage->original, stage->copy))
        return path;
    error_errno(err, "cannot write %s", path);
    free(path);
    return NULL;
}

static void note_next(void *context, const char *path, int64_t number)
{
    int64_t *after_and_next = context;
    (void)path;
    if (number > after_and_next[0])
        after_and_next[1] = min64(after_and_next[1], number);
}

/* Under --keep, the agent deletes segments that have long not been taken. */
static int64_t next_number(const struct stage *stage)
{
    struct stat info;
    char first[PATH_MAX];
    int64_t after_and_next[] = {stage->segment, INT64_MAX};
    snprintf(first, sizeof first, "/proc/self/fd/%d/%s", stage->folder, stage->first_original);
    if (fstat(stage->original, &info) == 0 && !info.st_nlink)
        names_each_later_segment(first, note_next, after_and_next);
    return after_and_next[1] == INT64_MAX ? stage->segment + 1 : after_and_next[1];
}

/* A segment is complete once the next is there. It is deleted as soon as it has been copied. */
static bool copy_all(struct stage *stage)
{
    for (char name[PATH_MAX], path[PATH_MAX];;) {
        int64_t number = next_number(stage);
        int next = names_segment(stage->first_original, number, name) ? open_original(stage, name) : -1;
        bool copied = copy_rest(stage->original, stage->copy);
        if (next < 0)
            return copied;
        int copy = copied && names_segment(stage->first_copy, number, path)
                       ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                       : -1;
        if (copy < 0) {
            close(next);
            return false;
        }
        names_segment(stage->first_original, stage->segment, name);
        unlinkat(stage->folder, stage->segment ? name : stage->first_original, 0);
        close(stage->original);
        close(stage->copy);
        stage->original = next;
        stage->copy = copy;
        stage->segment = number;
    }
}

void stage_copy_news(struct stage *stage)
{
    if (stage->copy >= 0)
        copy_all(stage);
}

void stage_rewrite(struct stage *stage, void (*change)(const char *recording))
{
    char original[64];
    stage_copy_news(stage);
    snprintf(original, sizeof original, "/proc/self/fd/%d", stage->original);
    int home = open("/proc/self/ns/ipc", O_RDONLY | O_CLOEXEC);
    bool entered = setns(stage->ipc, CLONE_NEWIPC) == 0; /* Without the right to, it may still share ours. */
    change(original);
    if (entered)
        setns(home, CLONE_NEWIPC);
    close_if_open(home);
    if (ftruncate(stage->copy, 0) == 0 && lseek(stage->copy, 0, SEEK_SET) == 0)
        lseek(stage->original, 0, SEEK_SET);
}

void stage_close(struct stage *stage)
{
    if (!stage)
        return;
    /* If the copy cannot be completed, the original stays. */
    bool expendable = stage->copy < 0 || copy_all(stage);
    DIR *folder = stage->folder >= 0 ? fdopendir(stage->folder) : NULL;
    for (struct dirent *entry; folder && expendable && (entry = readdir(folder));)
        unlinkat(stage->folder, entry->d_name, 0);
    if (folder) {
        closedir(folder);
        unlinkat(stage->parent, stage->name, AT_REMOVEDIR);
    }
    close_if_open(stage->root);
    close_if_open(stage->parent);
    close_if_open(stage->original);
    close_if_open(stage->copy);
    close_if_open(stage->ipc);
    free(stage->first_original);
    free(stage->first_copy);
    free(stage);
}
