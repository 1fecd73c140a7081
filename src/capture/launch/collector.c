#include "capture/launch/collector.h"

#include "base/clock.h"
#include "base/pool.h"
#include "capture/proc.h"
#include "format/names.h"
#include "format/recovery.h"
#include "profile/amend.h"
#include "profile/symbols.h"

#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#define TICK_NS (200 * NS_PER_MS)
#define SEARCH_NS NS_PER_S
#define KILL_AFTER_NS (5 * NS_PER_S) /* For a program that ignores the SIGTERM of a timeout. */
#define RING_RELEASE_NS NS_PER_S

struct recorded {
    pid_t pid;
    char *path;     /* NULL once complete. */
    bool announced; /* Otherwise the pid may be that of another namespace. */
};

struct collector {
    const struct launch *launch;
    struct listener *listener;
    struct launch_result *result;
    pthread_t thread;
    _Atomic bool stopping;
    int64_t deadline;
    VEC(struct recorded) recordings;
    struct pool known, noticed; /* Paths. */
    VEC(char *) missed;         /* What was said of processes that have no recording. */
};

static bool is_new(struct pool *paths, const char *path)
{
    size_t count = paths->items.count;
    return pool_add(paths, path, strlen(path)) == count;
}

static void add(struct collector *collector, pid_t pid, const char *path, bool announced)
{
    const struct launch *launch = collector->launch;
    if (!is_new(&collector->known, path))
        return;
    vec_push(&collector->recordings, (struct recorded){pid, must_strdup(path), announced});
    if (collector->recordings.count == 1 && launch->timeout_ns)
        collector->deadline = clock_steady() + launch->timeout_ns;
    if (collector->recordings.count == 1 && launch->folder)
        folder_commit(launch->folder);
    if (launch->on_recording)
        launch->on_recording(launch->context, pid, path);
}

static void take_news(struct collector *collector)
{
    const struct launch *launch = collector->launch;
    for (struct news news; listener_next(collector->listener, &news); free(news.text)) {
        if (news.kind == ANNOUNCE_RECORDING) {
            add(collector, news.pid, news.text, true);
            continue;
        }
        collector->result->failed = true;
        bool recorded = false;
        vec_each (each, &collector->recordings)
            recorded |= each->pid == news.pid && each->path;
        if (!recorded)
            vec_push(&collector->missed, must_asprintf("process %d: %s", news.pid, news.text));
        if (launch->on_failure)
            launch->on_failure(launch->context, news.pid, news.text);
    }
}

/* An agent in another network namespace cannot announce itself. Until the end, a file gets until the next
 * search for its announcement to come. Other ranks' files are theirs to complete. */
static void search_folder(struct collector *collector, bool at_end)
{
    const struct launch *launch = collector->launch;
    DIR *listing =
        launch->folder && folder_is_shared(launch->folder) ? NULL : opendir(launch->settings.output);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *path = must_asprintf("%s/%s", launch->settings.output, entry->d_name);
        char first[PATH_MAX];
        names_first_segment(path, first);
        int64_t pid = names_pid(entry->d_name);
        if (pid != UNKNOWN && (at_end || !is_new(&collector->noticed, first)))
            add(collector, (pid_t)pid, first, false);
        free(path);
    }
    if (listing)
        closedir(listing);
}

/* Only the program's own status is ever seen, and it belongs to its last recording: an exec begins another.
 */
static const struct recorded *last_of_program(const struct collector *collector)
{
    for (size_t i = collector->recordings.count; i-- > 0;)
        if (collector->recordings.at[i].pid == collector->result->pid)
            return &collector->recordings.at[i];
    return NULL;
}

static void add_status(const struct launch_result *result, const char *recording)
{
    /* A fork that has not yet let go of the ring keeps it for a moment. */
    int64_t deadline = clock_steady() + RING_RELEASE_NS;
    enum recovery state;
    while ((state = recovery_fold(recording)) == RECOVERY_ALIVE && clock_steady() < deadline)
        clock_sleep(5 * NS_PER_MS);
    if (state == RECOVERY_NO_RING || state == RECOVERY_FOLDED)
        recovery_add_ending(
            recording, &(struct ending_row){UNKNOWN, result->signal ? ENDED_SIGNAL : ENDED_EXIT,
                                            result->signal ? result->signal : result->exit_status, UNKNOWN});
}

/* Folding at every tick frees the ring of an image that has been replaced. At the end, a recording whose
 * process lives on is handed over as it is. */
static void complete_recordings(struct collector *collector, bool at_end)
{
    const struct launch *launch = collector->launch;
    const struct recorded *awaits_status = at_end ? NULL : last_of_program(collector);
    vec_each (recorded, &collector->recordings) {
        if (!recorded->path)
            continue;
        bool gone =
            recorded->announced && (recorded->pid == collector->result->pid || !proc_alive(recorded->pid));
        enum recovery state = recovery_fold(recorded->path);
        bool ended = state == RECOVERY_FOLDED || (gone && state != RECOVERY_ALIVE);
        if (!at_end && (!ended || recorded == awaits_status))
            continue;
        if (state != RECOVERY_ALIVE && (launch->settings.stacks || launch->settings.cpu_sample_hz))
            symbols_store(recorded->path);
        if (launch->on_complete)
            launch->on_complete(launch->context, recorded->pid, recorded->path);
        free(recorded->path);
        recorded->path = NULL;
    }
}

static void *keep_collecting(void *context)
{
    struct collector *collector = context;
    struct launch_result *result = collector->result;
    for (int64_t next_search = 0; !collector->stopping;) {
        take_news(collector);
        if (clock_steady() >= next_search) {
            search_folder(collector, false);
            next_search = clock_steady() + SEARCH_NS;
        }
        complete_recordings(collector, false);
        if (collector->deadline && clock_steady() >= collector->deadline && !collector->stopping) {
            kill(result->pid, result->timed_out ? SIGKILL : SIGTERM);
            collector->deadline = clock_steady() + KILL_AFTER_NS;
            result->timed_out = true;
        }
        int64_t wait = collector->deadline ? min64(collector->deadline - clock_steady(), TICK_NS) : TICK_NS;
        if (!collector->stopping)
            poll(&(struct pollfd){listener_bell(collector->listener), POLLIN}, 1,
                 (int)(max64(wait, 0) / NS_PER_MS) + 1);
    }
    return NULL;
}

struct collector *collector_start(const struct launch *launch, struct listener *listener,
                                  struct launch_result *result)
{
    struct collector *collector = must_calloc(1, sizeof *collector);
    *collector = (struct collector){launch, listener, result};
    if (pthread_create(&collector->thread, NULL, keep_collecting, collector) != 0)
        out_of_memory();
    return collector;
}

void collector_stop(struct collector *collector)
{
    collector->stopping = true;
    eventfd_write(listener_bell(collector->listener), 1);
    pthread_join(collector->thread, NULL);
}

/* So that later reports, and `diff`, know that the profile is not whole. */
static void store_missed(const struct collector *collector)
{
    for (size_t i = collector->known.items.count; collector->missed.count && i--;)
        if (amend_add_failures(collector->known.items.at[i].bytes, collector->missed.at,
                               collector->missed.count))
            return;
}

void collector_finish(struct collector *collector)
{
    take_news(collector);
    search_folder(collector, true);
    const struct recorded *last = last_of_program(collector);
    if (last && last->path)
        add_status(collector->result, last->path);
    complete_recordings(collector, true);
    if (collector->launch->folder)
        store_missed(collector);
    vec_each (text, &collector->missed)
        free(*text);
    vec_free(&collector->missed);
    vec_free(&collector->recordings);
    pool_free(&collector->known);
    pool_free(&collector->noticed);
    free(collector);
}
