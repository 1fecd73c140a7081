#include "format/recovery.h"

#include "base/clock.h"
#include "base/file.h"
#include "format/names.h"
#include "format/ring.h"
#include "format/segment.h"
#include "format/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A ring looks abandoned for an instant after it is made; leave young ones alone unless asked for by name. */
#define SWEEP_AFTER_SECONDS 10
#define COPY_ATTEMPTS 8
/* Version 0.1.0 kept each ring in a file, which its process held locked. */
#define RING_FILE_PREFIX "/dev/shm/warpspy-"

struct recording {
    const char *name;
    char path[PATH_MAX]; /* Of its last segment. */
    struct stat info;
    uint32_t nonce;
    struct segment_head segment; /* For a recording in one file, only the ring's nonce is not 0. */
};

static bool identify(struct recording *recording)
{
    struct file_head head = {0};
    segment_find_last(recording->name, recording->path);
    int fd = open(recording->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool found = fstat(fd, &recording->info) == 0 && file_read_at(fd, &head, sizeof head, 0) == sizeof head;
    if (!segment_read_head(fd, &recording->segment))
        recording->segment = (struct segment_head){.ring_nonce = head.nonce};
    close(fd);
    recording->nonce = head.nonce;
    return found && head.nonce;
}

static bool trusts(const struct recording *recording, uid_t maker)
{
    return maker == recording->info.st_uid || maker == geteuid() || maker == 0;
}

static bool append(int fd, const struct ring *ring, const struct ring_layout *layout,
                   const struct ending_row *ending)
{
    struct writer *writer = writer_new(fd);
    if (writer && ring)
        ring_read_rest(ring, layout, true, writer);
    if (writer && !(ring && ring_has_plight(ring, RING_ENDED)))
        writer_row(writer, ROW_ENDING, ending);
    bool written = writer && writer_flush(writer);
    writer_free(writer);
    return written;
}

/* Folding changes nothing in the ring, so being killed here only means doing it again. */
static enum recovery fold(const struct ring *ring, size_t size, const struct recording *recording)
{
    struct ring_layout layout;
    struct stat info = {0};
    if (!ring_layout_of(ring, size, &layout))
        return errno = EBADMSG, RECOVERY_FAILED;
    if (ring->spent)
        return RECOVERY_FOLDED;
    int fd = open(recording->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return RECOVERY_FAILED;
    int64_t kept = segment_size_at(&recording->segment, ring_last_commit(ring)->file_size);
    bool folded = fstat(fd, &info) == 0 && (kept <= 0 || kept >= info.st_size || ftruncate(fd, kept) == 0) &&
                  append(fd, ring, &layout, &(struct ending_row){UNKNOWN, ENDED_ABRUPT, UNKNOWN, UNKNOWN});
    int cause = errno;
    if (!folded && kept > 0 && kept <= info.st_size &&
        ftruncate(fd, kept) != 0) /* A full disk took a part. */
        cause = errno;
    close(fd);
    errno = cause;
    return folded ? RECOVERY_FOLDED : RECOVERY_FAILED;
}

/* Its process may have begun another segment just before it died, and later ones may have been deleted. */
static bool is_fed_by(struct recording *recording, const struct ring *ring)
{
    if (ring->nonce != recording->segment.ring_nonce || ring->magic != RING_MAGIC_SERIES)
        return ring->nonce == recording->segment.ring_nonce;
    char draft[PATH_MAX];
    if (names_draft_segment(recording->name, draft))
        unlink(draft);
    return identify(recording) &&
           segment_size_at(&recording->segment, ring_last_commit(ring)->file_size) <= recording->info.st_size;
}

static int find_shared(const struct recording *recording, struct shmid_ds *info)
{
    int id = shmget(shared_memory_key(recording->nonce, recording->info.st_ino), 0, 0);
    return id >= 0 && shmctl(id, IPC_STAT, info) == 0 && trusts(recording, info->shm_perm.cuid) &&
                   info->shm_segsz >= offsetof(struct ring, threads)
               ? id
               : -1;
}

static enum recovery fold_shared(struct recording *recording)
{
    struct shmid_ds info;
    int id = find_shared(recording, &info);
    if (id < 0)
        return RECOVERY_NO_RING;
    if (!shared_memory_is_abandoned(&info))
        return RECOVERY_ALIVE;
    const struct ring *ring = shared_memory_seize(id);
    if (!ring)
        return errno == EIDRM ? RECOVERY_FOLDED : RECOVERY_FAILED;
    enum recovery outcome =
        is_fed_by(recording, ring) ? fold(ring, info.shm_segsz, recording) : RECOVERY_NO_RING;
    if (outcome == RECOVERY_FOLDED)
        shared_memory_remove(id);
    shmdt(ring);
    return outcome;
}

static enum recovery fold_locked_file(int fd, const struct recording *recording)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return RECOVERY_FAILED;
    if (!info.st_nlink || !info.st_size)
        return RECOVERY_FOLDED; /* Another reader has just done it, or the process died making the ring. */
    struct ring *ring = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return RECOVERY_FAILED;
    enum recovery outcome = fold(ring, (size_t)info.st_size, recording);
    munmap(ring, (size_t)info.st_size);
    return outcome;
}

static enum recovery fold_file(const struct recording *recording)
{
    char path[64];
    struct stat info;
    snprintf(path, sizeof path, RING_FILE_PREFIX "%08" PRIx32 "-%jx", recording->nonce,
             (uintmax_t)recording->info.st_ino);
    int fd = lstat(path, &info) == 0 && trusts(recording, info.st_uid)
                 ? open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW)
                 : -1;
    if (fd < 0)
        return RECOVERY_NO_RING;
    /* Readers queue on a second kind of lock, so that one of them is never mistaken for the process. */
    fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK});
    enum recovery outcome =
        flock(fd, LOCK_EX | LOCK_NB) == 0 ? fold_locked_file(fd, recording) : RECOVERY_ALIVE;
    if (outcome == RECOVERY_FOLDED)
        unlink(path);
    flock(fd, LOCK_UN);
    close(fd);
    return outcome;
}

enum recovery recovery_fold(const char *path)
{
    char first[PATH_MAX];
    struct segment_head segment;
    names_first_segment(path, first);
    struct recording recording = {segment_head_of(path, &segment) || access(path, F_OK) != 0 ? first : path};
    if (!identify(&recording))
        return RECOVERY_NO_RING;
    enum recovery outcome = fold_shared(&recording);
    return outcome == RECOVERY_NO_RING ? fold_file(&recording) : outcome;
}

bool recovery_await_writer(const char *path, int64_t patience_ns)
{
    struct recording recording = {path};
    if (recovery_fold(path) != RECOVERY_ALIVE || !identify(&recording))
        return true;
    int id = shmget(shared_memory_key(recording.nonce, recording.info.st_ino), 0, 0);
    uint64_t head = 0;
    for (int64_t deadline = clock_steady() + patience_ns; clock_steady() < deadline;
         clock_sleep(5 * NS_PER_MS)) {
        const struct ring *ring = recovery_fold(path) == RECOVERY_ALIVE ? shared_memory_peek(id) : NULL;
        if (!ring)
            return true;
        head = head ? head : ring->head;
        bool written = ring->tail >= head;
        shmdt(ring);
        if (written)
            return true;
    }
    return false;
}

/* A writer that commits during every attempt is quick, so the files then lack next to nothing. */
static int64_t copy_ring(const struct ring *ring, const struct ring_layout *layout, bool dead, int fd)
{
    for (int attempt = 1;; attempt++) {
        struct ring_commit before = *ring_last_commit(ring);
        struct writer *writer = ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 ? writer_new(fd) : NULL;
        if (!writer)
            return UNKNOWN;
        writer_file_head(writer, 0);
        if (attempt < COPY_ATTEMPTS)
            ring_read_rest(ring, layout, dead, writer);
        else
            ring_read_rest_open(ring, layout, writer);
        bool sound = attempt == COPY_ATTEMPTS || memcmp(&before, ring_last_commit(ring), sizeof before) == 0;
        if (!ring_has_plight(ring, RING_ENDED))
            writer_row(writer, ROW_ENDING,
                       &(struct ending_row){dead ? UNKNOWN : clock_wall(),
                                            dead ? ENDED_ABRUPT : ENDED_DETACHED, UNKNOWN, UNKNOWN});
        bool written = writer_flush(writer);
        writer_free(writer);
        if (sound || !written)
            return written ? before.file_size : UNKNOWN;
    }
}

/* NULL unless the recording has a ring that it still needs. */
static const struct ring *peek_ring(const char *path, struct shmid_ds *info, struct ring_layout *layout)
{
    char first[PATH_MAX];
    struct recording recording = {first};
    names_first_segment(path, first);
    int id = identify(&recording) ? find_shared(&recording, info) : -1;
    const struct ring *ring = id >= 0 ? shared_memory_peek(id) : NULL;
    if (ring && ring->nonce == recording.segment.ring_nonce && !ring->spent &&
        ring_layout_of(ring, info->shm_segsz, layout))
        return ring;
    shmdt(ring);
    return NULL;
}

int64_t recovery_copy_ring(const char *path, int fd)
{
    struct ring_layout layout;
    struct shmid_ds info;
    const struct ring *ring = peek_ring(path, &info, &layout);
    int64_t position = ring ? copy_ring(ring, &layout, shared_memory_is_abandoned(&info), fd) : UNKNOWN;
    shmdt(ring);
    return position;
}

int64_t recovery_count_starved(const char *path)
{
    struct ring_layout layout;
    struct shmid_ds info;
    const struct ring *ring = peek_ring(path, &info, &layout);
    uint64_t reported = ring ? ring_last_commit(ring)->dropped : 0;
    int64_t rows = ring && ring_has_plight(ring, RING_STARVED) ? (int64_t)(ring->dropped - reported) : 0;
    shmdt(ring);
    return max64(rows, 0);
}

static bool may_sweep(uid_t owner, time_t changed)
{
    return owner == geteuid() && clock_wall() / NS_PER_S - changed > SWEEP_AFTER_SECONDS;
}

static void sweep_shared(int id, const struct shmid_ds *info)
{
    struct ring_layout layout;
    char recording[PATH_MAX] = "";
    /* Other programs' keys can look like ours, so the content is checked before anything is changed. */
    const struct ring *ring =
        may_sweep(info->shm_perm.uid, info->shm_ctime) && !info->shm_nattch ? shared_memory_peek(id) : NULL;
    if (ring && ring_layout_of(ring, info->shm_segsz, &layout))
        memcpy(recording, ring->recording, sizeof recording - 1);
    shmdt(ring);
    if (*recording && recovery_fold(recording) == RECOVERY_NO_RING)
        shared_memory_remove(id);
}

static void sweep_file(const char *path)
{
    struct stat info;
    char recording[PATH_MAX] = "";
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    bool dead = fstat(fd, &info) == 0 && may_sweep(info.st_uid, info.st_ctime) &&
                fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
                flock(fd, LOCK_EX | LOCK_NB) == 0;
    if (dead)
        file_read_at(fd, recording, sizeof recording - 1, offsetof(struct ring, recording));
    close(fd);
    if (*recording == '/' && recovery_fold(recording) == RECOVERY_NO_RING)
        unlink(path);
}

void recovery_sweep(void)
{
    shared_memory_each(sweep_shared);
    glob_t files;
    if (glob(RING_FILE_PREFIX "*-*", GLOB_NOSORT, NULL, &files) == 0)
        for (size_t i = 0; i < files.gl_pathc; i++)
            sweep_file(files.gl_pathv[i]);
    globfree(&files);
}

bool recovery_add_ending(const char *recording, const struct ending_row *ending)
{
    char last[PATH_MAX];
    segment_find_last(recording, last);
    int fd = open(last, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = append(fd, NULL, NULL, ending);
    close(fd);
    return written;
}
