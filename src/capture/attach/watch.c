#include "capture/attach/watch.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/attach/permission.h"
#include "capture/attach/precheck.h"
#include "capture/cupti_check.h"
#include "capture/discovery.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define LOOK_MS 10
/* Among very many processes, look less often: for at most one part of the time in this. */
#define LOOK_SHARE 10
#define ROOM_TO_BEGIN (64 << 10)
#define FRUGAL_LOOK_SHARE 200
#define TRACE_NS (2 * NS_PER_S)
#define TEND_NS (20 * NS_PER_MS)
#define CUDA_START_WAIT_NS (2 * NS_PER_S)

enum phase { BEGINNING, RECORDING, SKIPPED, FINISHED };

/* Each has a thread, so that a slow one delays no other, and the workers of a job are left together. */
struct target {
    struct watcher *watcher;
    pid_t pid;
    char *command;
    pthread_t thread;
    _Atomic enum phase phase;
    bool lacked_room; /* It was skipped while the disk was full, and is tried again. */
    int greeting;     /* The connection on which its agent waits for us to be done with starting it; or -1. */
};

struct watcher {
    const struct watch *watch;
    struct discovery *discovery;
    VEC(struct target *) targets;
    int signals, listener;
    _Atomic uint32_t ending;
    pthread_mutex_t telling;
};

#define TELL(watcher, hook, ...) \
    do { \
        pthread_mutex_lock(&(watcher)->telling); \
        if ((watcher)->watch->hook) \
            (watcher)->watch->hook((watcher)->watch->context, __VA_ARGS__); \
        pthread_mutex_unlock(&(watcher)->telling); \
    } while (0)

/* Tends it for at most so long. False once the process or the watch has ended. */
static bool tend(struct watcher *watcher, struct attachment *attachment, int64_t ns)
{
    for (int64_t began = clock_steady(); attachment_tend(attachment) && !atomic_load(&watcher->ending);) {
        if (clock_steady() - began >= ns)
            return true;
        control_wait(&watcher->ending, false, TEND_NS);
    }
    return false;
}

static void trace(struct target *target, const char *folder)
{
    struct watcher *watcher = target->watcher;
    struct attach_options options = watcher->watch->options;
    struct attachment full;
    struct error err;
    options.either_engine = false;
    options.settings.light = false;
    options.settings.segment_bytes = options.settings.keep_ns = options.settings.keep_bytes = 0;
    options.settings.keeper = 0;
    options.settings.max_bytes = WATCH_TRACE_BYTES;
    snprintf(options.settings.output, sizeof options.settings.output, "%s", folder);
    bool fine = (file_make_folders(folder) || error_errno(&err, "cannot make its folder")) &&
                attachment_begin(&full, target->pid, &options, &err);
    if (fine) {
        tend(watcher, &full, TRACE_NS);
        struct parting parting = attachment_end(&full);
        fine = parting.kind != PARTING_DORMANT || error_set(&err, "it was %s", parting.text);
        free(full.recording);
    }
    TELL(watcher, on_traced, target->pid, folder, fine ? NULL : err.text);
}

static void record(struct target *target, struct attachment *attachment)
{
    struct watcher *watcher = target->watcher;
    const struct watch *watch = watcher->watch;
    for (;;) {
        char *folder = NULL;
        while (!folder && tend(watcher, attachment, TEND_NS))
            folder = watch->wants_trace ? watch->wants_trace(watch->context, target->pid) : NULL;
        struct parting parting = attachment_end(attachment);
        char *recording = attachment->recording;
        struct error err;
        bool goes_on = folder && parting.kind == PARTING_DETACHED;
        if (goes_on)
            trace(target, folder);
        goes_on = goes_on && !atomic_load(&watcher->ending) && proc_alive(target->pid);
        if (goes_on && !(goes_on = attachment_begin(attachment, target->pid, &watch->options, &err)))
            TELL(watcher, on_skipped, target->pid, target->command, err.text);
        if (goes_on)
            TELL(watcher, on_recording, target->pid, target->command, attachment->recording);
        else
            TELL(watcher, on_complete, target->pid, recording, &parting);
        free(recording);
        free(folder);
        if (!goes_on)
            break;
    }
    target->phase = FINISHED;
}

static bool lacks_room(const struct watch *watch)
{
    const struct settings *settings = &watch->options.settings;
    return settings->keeper && (uint64_t)file_free_bytes(settings->output) < ROOM_TO_BEGIN;
}

static void *follow(void *context)
{
    struct target *target = context;
    struct attachment attachment;
    struct error err;
    const char *command = target->command;
    const struct watch *watch = target->watcher->watch;
    if ((!watch->folder || folder_begin(watch->folder, &err)) &&
        attachment_begin(&attachment, target->pid, &watch->options, &err)) {
        if (watch->folder)
            folder_commit(watch->folder);
        target->phase = RECORDING;
        TELL(target->watcher, on_recording, target->pid, command, attachment.recording);
        if (*attachment.other_engine.text)
            TELL(target->watcher, on_other_engine, target->pid, attachment.other_engine.text);
        record(target, &attachment);
    } else {
        if ((target->lacked_room = !watch->present && lacks_room(watch)))
            error_set(&err, "%s; it is tried again when the disk has room", err.text);
        TELL(target->watcher, on_skipped, target->pid, command, err.text);
        target->phase = SKIPPED;
    }
    return NULL;
}

static struct target *take(struct watcher *watcher, pid_t pid)
{
    vec_each (known, &watcher->targets)
        if ((*known)->pid == pid)
            return *known;
    struct target *target = must_calloc(1, sizeof *target);
    *target = (struct target){.watcher = watcher,
                              .pid = pid,
                              .command = discovery_command(watcher->discovery, pid),
                              .greeting = -1};
    if (pthread_create(&target->thread, NULL, follow, target) != 0)
        out_of_memory();
    vec_push(&watcher->targets, target);
    return target;
}

static void hang_up(struct target *target)
{
    if (target->greeting >= 0)
        close(target->greeting);
    target->greeting = -1;
}

static void drop(struct watcher *watcher, size_t index)
{
    struct target *target = watcher->targets.at[index];
    pthread_join(target->thread, NULL);
    hang_up(target);
    discovery_forget(watcher->discovery, target->pid);
    free(target->command);
    free(target);
    watcher->targets.at[index] = watcher->targets.at[--watcher->targets.count];
}

static void greet_agents(struct watcher *watcher)
{
    for (int connection; (connection = accept4(watcher->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        int64_t pid = control_peer(connection);
        if (pid <= 0 || !discovery_covers(watcher->discovery, (pid_t)pid)) {
            close(connection);
            continue;
        }
        struct target *target = take(watcher, (pid_t)pid);
        hang_up(target);
        target->greeting = connection;
    }
}

/* Takes on new processes and lets go of old ones. Counts those in each phase. */
static void look(struct watcher *watcher, size_t counts[static FINISHED + 1])
{
    for (size_t i = watcher->targets.count; i--;) {
        struct target *target = watcher->targets.at[i];
        enum phase phase = target->phase;
        if (phase != BEGINNING)
            hang_up(target);
        if (phase == FINISHED || (phase == SKIPPED && (!proc_alive(target->pid) ||
                                                       (target->lacked_room && !lacks_room(watcher->watch)))))
            drop(watcher, i);
    }
    greet_agents(watcher);
    pids found = {0};
    discovery_look(watcher->discovery, &found);
    vec_each (pid, &found)
        take(watcher, *pid);
    vec_free(&found);
    vec_each (target, &watcher->targets) {
        enum phase phase = (*target)->phase; /* Within the subscript, GCC would not read it atomically. */
        counts[phase]++;
    }
}

static bool carry_on(struct watcher *watcher)
{
    const struct watch *watch = watcher->watch;
    if (!watch->carry_on || pthread_mutex_trylock(&watcher->telling) != 0)
        return true;
    bool wanted = watch->carry_on(watch->context);
    pthread_mutex_unlock(&watcher->telling);
    return wanted;
}

static bool explain_absence(pid_t pid, struct error *err)
{
    struct precheck precheck;
    if (!precheck_process(pid, &precheck, err))
        return false;
    if (cuda_use_of(pid) == CUDA_LOADED)
        return error_set(err,
                         "it has loaded the driver, but CUDA is not running in it or its descendants; "
                         "`warpspy watch --under %d` waits for that",
                         pid);
    return error_set(err,
                     "neither it nor any of its descendants uses CUDA; `warpspy top` lists those that do");
}

static bool keep_watch(struct watcher *watcher, struct error *err)
{
    const struct watch *watch = watcher->watch;
    int64_t began = clock_steady(), since = watch->present ? UNKNOWN : began;
    for (bool any = false; carry_on(watcher);) {
        size_t counts[FINISHED + 1] = {0};
        int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
        look(watcher, counts);
        int64_t now = clock_steady(), cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
        any |= watcher->targets.count > 0;
        if (since == UNKNOWN && any && !counts[BEGINNING])
            since = now;
        if (watch->present && !any &&
            (now - began > CUDA_START_WAIT_NS || cuda_use_of(watch->under) == CUDA_ABSENT))
            return explain_absence(watch->under, err);
        if ((watch->present && any && !counts[BEGINNING] && !counts[RECORDING]) ||
            (watch->duration_ns && since != UNKNOWN && now - since >= watch->duration_ns))
            break;
        if (watch->under && !counts[BEGINNING] && !counts[RECORDING] && !proc_alive(watch->under))
            break;
        struct pollfd events[] = {{watcher->signals, POLLIN}, {watcher->listener, POLLIN}};
        int64_t pause =
            max64(LOOK_MS * NS_PER_MS, cost_ns * (watch->is_frugal ? FRUGAL_LOOK_SHARE : LOOK_SHARE));
        if (watch->duration_ns && since != UNKNOWN)
            pause = min64(pause, since + watch->duration_ns - now);
        struct timespec span = clock_timespec(pause);
        ppoll(events, COUNT_OF(events), &span, NULL);
        if (events[0].revents)
            break;
    }
    return true;
}

static int listen_for_agents(void)
{
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    for (int slot = 0; slot < WATCHER_SLOTS; slot++) {
        struct sockaddr_un address;
        socklen_t size = control_watcher_address(&address, slot);
        if (bind(listener, &address, size) == 0 && listen(listener, SOMAXCONN) == 0)
            return listener;
    }
    close(listener);
    return -1;
}

/* Ctrl-Z is held back too: it could stop us with another process's thread in our hands. */
static int catch_signals(sigset_t *previous)
{
    struct sigaction hangup;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* Unless under nohup. */
        sigaddset(&set, SIGHUP);
    int signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    sigaddset(&set, SIGTSTP);
    sigaddset(&set, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &set, previous);
    signal(SIGPIPE, SIG_IGN);
    return signals;
}

/* CUPTI is tried now, because that takes too long to do while a new process is starting. */
static void get_ready(struct watcher *watcher)
{
    const char *given = watcher->watch->options.settings.cupti;
    char path[PATH_MAX];
    struct error limit;
    watcher->listener = listen_for_agents();
    if (!watcher->watch->options.settings.light)
        cupti_check_choose(*given ? given : NULL, NULL, path);
    TELL(watcher, on_ready, permission_explain(permission_here(), &limit) ? NULL : limit.text);
}

bool watch_run(const struct watch *watch, struct error *err)
{
    struct watcher watcher = {watch, .listener = -1, .telling = PTHREAD_MUTEX_INITIALIZER};
    if (watch->under && !proc_alive(watch->under))
        return error_set(err, "there is no process %d", watch->under);
    watcher.discovery = discovery_new(watch->under, watch->present, watch->match, err);
    if (!watcher.discovery)
        return false;
    sigset_t previous;
    watcher.signals = catch_signals(&previous);
    if (!watch->present)
        get_ready(&watcher);
    bool began = keep_watch(&watcher, err);
    if (watcher.listener >= 0)
        close(watcher.listener);
    atomic_store(&watcher.ending, true);
    control_wake(&watcher.ending);
    while (watcher.targets.count)
        drop(&watcher, 0);
    for (struct signalfd_siginfo info; read(watcher.signals, &info, sizeof info) > 0;) {
    }
    close(watcher.signals);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    vec_free(&watcher.targets);
    discovery_free(watcher.discovery);
    return began;
}
