#include "agent/session/session_file.h"

#include "agent/feature.h"
#include "agent/session/record.h"
#include "agent/session/timebase.h"
#include "agent/session/worker.h"
#include "base/clock.h"
#include "base/file.h"
#include "format/names.h"
#include "format/series.h"
#include "protocol/announce.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTES_PER_PASS (RING_BYTES / 4)  /* Room comes back to producers in steps of this size. */
#define LAST_WORDS_BYTES 1024            /* Kept free under a size limit, to say why the recording stops. */
#define PACK_PERIOD_NS (100 * NS_PER_MS) /* Shorter chunks repeat more of their launch shapes. */
#define CLOCK_PERIOD_NS NS_PER_S
#define RETRY_NS (500 * NS_PER_MS) /* Between tries to make a segment. */
/* While the disk is full, so much waits in the ring. More, and the program's threads would keep waking us. */
#define WAITING_BYTES (RING_BYTES / 16)
#define CLOSE_PATIENCE_NS (10 * NS_PER_S)

static bool pack(void);

static struct worker packer = {.name = "warpspy-write", .period_ns = PACK_PERIOD_NS, .work = pack};
static struct ring *ring, *early_ring;
static _Atomic bool stopped;

static struct {
    const struct settings *settings;
    char path[PATH_MAX], current[PATH_MAX]; /* Of the first segment, and of the one being written. */
    int fd, shared_id;
    struct series series; /* All zeros for a recording in one file. */
    bool stays_in_segment, said_incomplete, said_stuck;
    int64_t framing_bytes; /* Of openings and closings, which commits do not count. */
    struct stat identity;
    struct writer *writer;
    int64_t limit, last_pass, last_clock, next_try;
} file = {.fd = -1};

void session_file_complain(const struct settings *settings, const char *text)
{
    if (announce_send(settings->announce, ANNOUNCE_FAILURE, text))
        return;
    sigset_t pipe_signal, previous; /* A closed stderr must not end the program. */
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &previous);
    if (dprintf(STDERR_FILENO, "warpspy: process %d: %s\n", getpid(), text) < 0 && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static bool is_our_file(int fd, struct stat *info)
{
    return fstat(fd, info) == 0 && info->st_dev == file.identity.st_dev &&
           info->st_ino == file.identity.st_ino;
}

static bool new_writer(int64_t room)
{
    writer_free(file.writer);
    file.writer = writer_new(file.fd);
    if (file.writer)
        writer_limit(file.writer, room);
    if (file.writer && file.series.live)
        live_state_watch(file.series.live, file.writer);
    return file.writer;
}

static int64_t room_left(void)
{
    return file.limit - file.framing_bytes - ring_last_commit(ring)->file_size;
}

static bool cut_to_commit(void)
{
    struct stat info;
    return is_our_file(file.fd, &info) &&
           ftruncate(file.fd, segment_size_at(&file.series.head, ring_last_commit(ring)->file_size)) == 0;
}

/* Programs close descriptors that they do not own, and reuse the numbers: never write to one unchecked. */
static bool check_file(void)
{
    struct stat info;
    if (!is_our_file(file.fd, &info)) {
        file.fd = file_above_stderr(open(file.current, O_WRONLY | O_APPEND | O_CLOEXEC));
        if (file.fd < 0 || !new_writer(room_left() - LAST_WORDS_BYTES))
            return false;
    }
    errno = ENOENT;
    return is_our_file(file.fd, &info) && info.st_nlink > 0;
}

static bool drain(struct ring *source, uint64_t most)
{
    int64_t now = timebase_now(), before = writer_size(file.writer);
    struct ring_commit commit = {.tail = ring_read(source, file.writer, most)};
    commit.dropped = ring_read_drops(source, file.writer, file.last_pass, now);
    if (!writer_flush(file.writer))
        return false;
    file.last_pass = now;
    struct ring_commit own = source == ring ? commit : *ring_last_commit(ring);
    own.file_size = ring_last_commit(ring)->file_size + writer_size(file.writer) - before;
    ring_commit(ring, &own);
    if (source != ring)
        ring_commit(source, &commit);
    return true;
}

static bool drain_all(void)
{
    if (!check_file() || (early_ring && !drain(early_ring, RING_BYTES)))
        return false;
    for (uint64_t passes = ring_used(ring) / BYTES_PER_PASS + 1; passes--;)
        if (!drain(ring, BYTES_PER_PASS))
            return false;
    return true;
}

static void unshare_ring(void)
{
    ring_unshare(ring, file.shared_id);
    file.shared_id = -1;
}

/* The file is cut back to whole chunks, which also leaves a little room to say what happened. */
static void give_up(int cause)
{
    struct error why;
    bool as_asked = cause == EFBIG && file.limit == file.settings->max_bytes;
    if (as_asked)
        error_set(&why, "recording stopped at the --max-size limit; later work is missing");
    else if (cause == ENOENT)
        error_set(&why, "recording stopped because %s was deleted; the program goes on", file.current);
    else
        error_set(
            &why,
            "recording stopped: cannot write %s: %s; the program goes on. Choose another folder with -o",
            file.current, strerror(cause));
    atomic_store(&record_ring, NULL);
    atomic_store(&stopped, true);
    unshare_ring();
    if (cut_to_commit() && new_writer(room_left())) {
        uint32_t id = record_next_string_id();
        writer_string(file.writer, id, why.text, strlen(why.text));
        writer_row(file.writer, ROW_NOTICE,
                   &(struct notice_row){timebase_now(), as_asked ? SEVERITY_WARNING : SEVERITY_FAILURE, id});
        writer_row(file.writer, ROW_ENDING,
                   &(struct ending_row){timebase_now(), ENDED_DETACHED, UNKNOWN, UNKNOWN});
        writer_flush(file.writer);
    }
    if (!as_asked)
        session_file_complain(file.settings, why.text);
}

static bool back_to_commit(void)
{
    return cut_to_commit() && new_writer(room_left() - LAST_WORDS_BYTES);
}

/* False, with errno, if the current segment stays, to be cut back. `writer` is NULL after rows were lost. */
static bool next_segment(struct writer *writer, int64_t now, char path[static PATH_MAX])
{
    int64_t before = writer_size(file.writer);
    int64_t room = file.series.keeper ? file.limit : room_left(); /* Its limit is that of one file. */
    int fd = series_next(&file.series, ring, writer, now, room - LAST_WORDS_BYTES, path);
    file.next_try = fd < 0 ? now + RETRY_NS : 0;
    if (fd < 0)
        return false;
    file.framing_bytes += writer_size(file.writer) - before + file.series.head.opening_end;
    if (file.series.keeper)
        file.framing_bytes = file.series.head.opening_end - file.series.head.position;
    close(file.fd);
    file.fd = fd;
    memcpy(file.current, path, PATH_MAX);
    fstat(fd, &file.identity);
    series_trim(&file.series, now);
    return true;
}

static bool is_want_of_room(int cause)
{
    return file.series.keeper && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG);
}

static void set_starved(bool starved)
{
    atomic_store(&ring->plight, starved ? RING_STARVED : 0);
}

/* If the next segment cannot be made, as by a process that has dropped root, this one grows on. Under --keep
 * it does so only up to the bound, and the next is tried again. */
static bool turn_segment(int64_t now)
{
    char path[PATH_MAX];
    if (next_segment(file.writer, now, path))
        return new_writer(room_left() - LAST_WORDS_BYTES);
    if (errno != EFBIG && !is_want_of_room(errno) && !file.said_stuck) {
        file.said_stuck = true;
        record_notice(SEVERITY_WARNING, "cannot create %s: %s. The segment before it has %s", path,
                      strerror(errno), file.series.keeper ? "what fits within --keep-size" : "all the rest");
    }
    file.stays_in_segment = !file.series.keeper;
    set_starved(file.series.keeper &&
                ring_last_commit(ring)->file_size - file.series.head.position > file.series.keep_bytes / 2);
    return back_to_commit();
}

/* All that the ring held at `now` has been written. */
static bool tend_series(int64_t now)
{
    if (series_let_names_go(&file.series, ring, now))
        record_forget_names();
    if (!file.said_incomplete && (file.said_incomplete = live_state_is_incomplete(file.series.live)))
        record_notice(SEVERITY_WARNING, "there are too many names or blocks of memory for each segment to "
                                        "repeat, so some are missing unless all segments are read together");
    return file.stays_in_segment || now < file.next_try || !series_is_full(&file.series, ring, now) ||
           turn_segment(now);
}

/* Rows still pass through the writer, so that the next segment can open with their names and objects. */
static bool discard_rows(void)
{
    int64_t before = writer_rows(file.writer);
    struct ring_commit commit = *ring_last_commit(ring);
    writer_discard(file.writer);
    commit.tail = ring_read(ring, file.writer, RING_BYTES);
    if (!writer_flush(file.writer))
        return false;
    atomic_fetch_add(&ring->dropped, (uint64_t)(writer_rows(file.writer) - before));
    ring_commit(ring, &commit);
    return true;
}

/* Recording goes on in a new segment, whose first row says what was lost. */
static bool starve(int64_t now)
{
    char path[PATH_MAX];
    if (!check_file() || !discard_rows())
        return false;
    if (series_let_names_go(&file.series, ring, now))
        record_forget_names();
    if (now < file.next_try || !next_segment(NULL, now, path))
        return true;
    if (new_writer(room_left() - LAST_WORDS_BYTES) && drain(ring, 0)) {
        set_starved(false);
        return true;
    }
    file.next_try = now + RETRY_NS;
    return back_to_commit();
}

static bool write_rows(int64_t now)
{
    if (ring_has_plight(ring, RING_STARVED))
        return starve(now);
    if (drain_all())
        return !file.series.live || tend_series(now);
    if (!is_want_of_room(errno))
        return false;
    set_starved(ring_used(ring) > WAITING_BYTES || errno == EFBIG);
    return back_to_commit();
}

static bool pack(void)
{
    int64_t steady = clock_steady(), now = timebase_now();
    if (ring_used(ring) && steady - file.last_clock >= CLOCK_PERIOD_NS) {
        struct clock_row clocks = {now, steady};
        record_row(ROW_CLOCK, &clocks);
        file.last_clock = steady;
    }
    if (!write_rows(now))
        give_up(errno);
    return !session_file_stopped();
}

/* warpspy places the file of a worker that can be restarted, and makes one that this user may not. */
static bool create_file(const struct settings *settings, struct error *err)
{
    int fd = job_from_environment().elastic ? announce_ask_for_file(settings->announce, file.path) : -1;
    if (fd < 0)
        fd = names_create_recording(settings->output, getpid(), file.path);
    if (fd < 0) {
        bool forbidden = errno == EACCES || errno == EPERM;
        error_errno(err, "cannot record: cannot create %s", file.path);
        fd = forbidden ? announce_ask_for_file(settings->announce, file.path) : -1;
    }
    file.fd = file_above_stderr(fd);
    return fd >= 0 && (fstat(file.fd, &file.identity) == 0 || error_errno(err, "cannot record"));
}

/* Passing the process's own file size limit would raise SIGXFSZ. */
static int64_t size_limit(const struct settings *settings)
{
    struct rlimit own;
    int64_t limit = settings->max_bytes ? settings->max_bytes : INT64_MAX;
    return getrlimit(RLIMIT_FSIZE, &own) == 0 && own.rlim_cur < (rlim_t)limit ? (int64_t)own.rlim_cur : limit;
}

static bool write_head(void)
{
    int64_t size = SEGMENT_HEAD_BYTES;
    if (file.settings->segment_bytes) {
        file.series = (struct series){file.path, file.settings->segment_bytes, file.settings->keeper,
                                      file.settings->keep_ns, file.settings->keep_bytes};
        if (file.series.keeper)
            file.series.segment_bytes = min64(file.series.segment_bytes, file.limit / 4);
        errno = EFBIG;
        if (file.limit < LAST_WORDS_BYTES + size ||
            !series_begin(&file.series, file.fd, ring, timebase_now()))
            return false;
        writer_limit(file.writer, file.limit - LAST_WORDS_BYTES - size);
        live_state_watch(file.series.live, file.writer);
    } else {
        writer_file_head(file.writer, ring->nonce);
        if (!writer_flush(file.writer))
            return false;
        size = writer_size(file.writer);
    }
    ring_commit(ring, &(struct ring_commit){.file_size = size});
    return true;
}

static bool begin_file(struct error *err)
{
    struct ring *created = ring_create(ring);
    if (!created || !new_writer(file.limit - LAST_WORDS_BYTES))
        return error_set(err, "cannot record: out of memory");
    ring = created;
    file.shared_id = ring_share(ring, file.path, file.identity.st_ino);
    int refusal = errno;
    memcpy(file.current, file.path, sizeof file.path);
    if (!write_head())
        return error_errno(err, "cannot record: cannot write %s", file.path);
    atomic_store(&record_ring, ring);
    if (early_ring && !drain(early_ring, RING_BYTES)) /* Its names must be safe before rows rely on them. */
        return error_errno(err, "cannot record: cannot write %s", file.path);
    if (file.shared_id < 0)
        record_notice(SEVERITY_WARNING,
                      "System V shared memory was refused (%s), so a kill would lose the last 100 ms",
                      strerror(refusal));
    record_writer = &packer;
    return worker_start(&packer) || error_set(err, "cannot record: cannot start a thread");
}

static void release(void)
{
    struct stat info;
    record_reset();
    ring_retire(ring);
    ring_retire(early_ring);
    early_ring = NULL;
    writer_free(file.writer);
    file.writer = NULL;
    series_free(&file.series);
    if (is_our_file(file.fd, &info))
        close(file.fd);
    file.fd = -1;
}

bool session_file_open(const struct settings *settings, struct error *err)
{
    file.settings = settings;
    file.limit = size_limit(settings);
    file.last_pass = timebase_now();
    file.last_clock = file.framing_bytes = file.next_try = 0;
    file.stays_in_segment = file.said_incomplete = file.said_stuck = false;
    file.shared_id = -1;
    atomic_store(&stopped, false);
    bool created = create_file(settings, err);
    if (!created || !begin_file(err)) {
        if (created)
            unlink(file.path);
        unshare_ring();
        release();
        return false;
    }
    announce_send(settings->announce, ANNOUNCE_RECORDING, file.path);
    return true;
}

static bool write_end(const struct ending_row *ending)
{
    file.next_try = 0;
    if (ring_has_plight(ring, RING_STARVED) && !starve(timebase_now()))
        return false;
    errno = ENOSPC;
    if (ring_has_plight(ring, RING_STARVED) || !drain_all())
        return false;
    ring_read_open(ring, file.writer);
    writer_row(file.writer, ROW_ENDING, ending);
    return writer_flush(file.writer);
}

/* Whoever next finds room folds the ring in. */
static void leave_ring(struct ending_row ending)
{
    if (ring_has_plight(ring, RING_STARVED)) /* What is missing before it must not pass for idle time. */
        ending.time = UNKNOWN;
    cut_to_commit();
    if (ring_put_row(ring, ROW_ENDING, &ending, sizeof ending))
        atomic_fetch_or(&ring->plight, RING_ENDED);
    file.shared_id = -1;
}

void session_file_close(const struct ending_row *ending)
{
    atomic_store(&record_ring, NULL);
    if (!worker_stop(&packer, CLOSE_PATIENCE_NS))
        return; /* The file system hangs. The ring stays, for a reader to fold in. */
    bool ended = session_file_stopped() || write_end(ending);
    if (!ended && is_want_of_room(errno))
        leave_ring(*ending);
    else if (!ended)
        give_up(errno);
    unshare_ring();
    release();
}

void session_file_forget(void)
{
    worker_forget(&packer);
    file.writer = NULL; /* The parent's thread may have been in the middle of changing it. */
    release();
}

void session_file_keep_early_rows(void)
{
    if (!atomic_load(&record_ring) && (early_ring = ring_create(NULL)))
        atomic_store(&record_ring, early_ring);
}

bool session_file_stopped(void)
{
    return atomic_load(&stopped);
}

const char *session_file_path(void)
{
    return file.path;
}
