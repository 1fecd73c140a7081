#include "agent/attach/serve.h"

#include "agent/attach/attached.h"
#include "agent/attach/drain.h"
#include "agent/attach/gate.h"
#include "agent/cupti/loaded.h"
#include "agent/events/supplier.h"
#include "agent/light/engine.h"
#include "agent/session/session_file.h"
#include "agent/session/thread.h"
#include "agent/session/worker.h"
#include "agent/stacks/whereabouts.h"
#include "base/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define USER_CHECK_NS (100 * NS_PER_MS)
#define WATCHER_PATIENCE_NS (5 * NS_PER_S)
#define EXIT_PATIENCE_NS (5 * NS_PER_S)
#define MOST_SETTINGS 256

static struct control *block;
static int block_fd;
static _Atomic pid_t serving; /* The process in which the block was made. */
static bool ours;             /* The session was started from here. */
static _Atomic bool obeying;
static struct settings settings;

/* CUPTI must not start or be finalized beside the exit handlers that take it and the driver apart. */
static void on_exit_begun(void)
{
    if (serving != getpid())
        return;
    block->exiting = true;
    for (int64_t deadline = clock_steady() + EXIT_PATIENCE_NS; obeying && clock_steady() < deadline;)
        clock_sleep(NS_PER_MS);
}

static bool make_block(void)
{
    pid_t self = getpid();
    if (atomic_exchange(&serving, self) == self)
        return false;
    int made = memfd_create(CONTROL_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    block_fd =
        fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); /* Clear of any that the program has closed. */
    close(made);
    void *memory = ftruncate(block_fd, sizeof *block) == 0
                       ? mmap(NULL, sizeof *block, PROT_READ | PROT_WRITE, MAP_SHARED, block_fd, 0)
                       : MAP_FAILED;
    if (memory == MAP_FAILED) {
        close(block_fd);
        serving = 0;
        return false;
    }
    block = memory;
    block->pid = self;
    gate_install(&block->gate);
    block->exiting = atexit(on_exit_begun) != 0;
    atomic_store(&block->magic, CONTROL_MAGIC);
    fcntl(block_fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
    return true;
}

static bool read_settings(struct error *err)
{
    char *entries[MOST_SETTINGS + 1] = {0}, *entry = block->settings;
    memset(block->settings + sizeof block->settings - 2, 0, 2);
    for (size_t i = 0; i < MOST_SETTINGS && *entry; entry += strlen(entry) + 1)
        entries[i++] = entry;
    const char *unknown = settings_find_unknown(entries); /* Only what was asked for is sent. */
    if (unknown)
        return error_set(err, CONTROL_OLDER_AGENT, (int)strcspn(unknown, "="), unknown);
    settings_default(&settings);
    return settings_read(&settings, entries, err);
}

static enum reply prepare(struct error *err)
{
    if (agent_in_session()) {
        error_set(err, "it is being recorded already, by `warpspy run` or CUDA_PROFILE");
        return REPLY_REFUSED;
    }
    bool loaded_before = cupti.handle;
    if (!read_settings(err))
        return REPLY_REFUSED;
    if (settings.light)
        return REPLY_DONE;
    if (!loaded_ensure(settings.cupti, err))
        return REPLY_REFUSED;
    if (!loaded_before) /* Ours must be newer than CUPTI's, to run first. */
        atexit(on_exit_begun);
    drain_prepare();
    bool is_young = !block->in_cuda_start && !driver_count_contexts() && !drain_was_refused();
    return is_young ? REPLY_NOT_YET : REPLY_DONE;
}

static enum reply start(struct error *err)
{
    enum reply reply = attached_start(&settings, block->in_cuda_start, block->all_held, err);
    ours = reply == REPLY_DONE;
    control_open_gate(&block->gate);
    snprintf(block->recording, sizeof block->recording, "%s", session_file_path());
    return reply;
}

static void go_dormant(void)
{
    control_open_gate(&block->gate);
    if (ours)
        attached_sleep();
    ours = false;
}

static enum reply obey(enum command command, struct error *err)
{
    enum reply reply = REPLY_DONE;
    if (block->exiting) {
        error_set(err, "it is exiting");
        reply = REPLY_REFUSED;
    } else if (command == COMMAND_PREPARE) {
        go_dormant(); /* In case the last user died a moment ago. */
        supplier_take_longest_hold();
        reply = prepare(err);
    } else if (command == COMMAND_START) {
        reply = start(err);
    } else if (command == COMMAND_DRAIN) {
        reply = attached_close_window(err) ? REPLY_DONE : REPLY_NOT_YET;
    } else if (command == COMMAND_QUESTION) {
        reply = ours && attached_may_be_stuck() ? REPLY_DONE : REPLY_NOT_YET;
    } else if (command == COMMAND_LOOK) {
        whereabouts_look(&block->found);
    } else if (command == COMMAND_FINALIZE) {
        reply = attached_finalize(err) ? REPLY_DONE : REPLY_NOT_YET;
        ours &= reply != REPLY_DONE;
        control_open_gate(&block->gate);
    } else {
        go_dormant();
        block->gate.longest_ns = max64(block->gate.longest_ns, supplier_take_longest_hold());
        if (!engine_light_is_out()) {
            error_set(err, "a call of the driver does not return");
            reply = REPLY_NOT_YET;
        }
    }
    return reply;
}

static bool has_user(void)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(block_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Waits for one command, for at most `wait_ns`, and answers it. */
static void serve_one(int64_t wait_ns)
{
    uint32_t answered = atomic_load(&block->answered);
    control_wait(&block->asked, answered, wait_ns);
    uint32_t asked = atomic_load(&block->asked);
    if (asked == answered)
        return;
    obeying = true;
    block->reply = obey(block->command, &block->message);
    obeying = false;
    atomic_store(&block->answered, asked);
    control_wake(&block->answered);
}

static bool serve(void)
{
    thread_ignore_calls();
    serve_one(ours ? USER_CHECK_NS : UNKNOWN);
    if (ours && !block->exiting && !has_user())
        go_dormant();
    return true;
}

static void keep_serving(void)
{
    static struct worker server = {.name = "warpspy-control", .work = serve};
    if (worker_start(&server))
        return;
    go_dormant();
    close(block_fd);
    serving = 0;
}

/* Run by an injected thread. */
AGENT_EXPORT void *warpspy_serve(void)
{
#ifndef __SANITIZE_ADDRESS__ /* It aborts here, not having seen the thread start. */
    pthread_detach(pthread_self());
#endif
    if (make_block())
        keep_serving();
    return NULL;
}

static void meet_watcher(int slot)
{
    struct sockaddr_un address;
    socklen_t size = control_watcher_address(&address, slot);
    struct pollfd watcher = {socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), POLLIN};
    if (connect(watcher.fd, &address, size) == 0 && control_peer(watcher.fd) != UNKNOWN) {
        int64_t deadline = clock_steady() + WATCHER_PATIENCE_NS;
        while (!ours && poll(&watcher, 1, 0) <= 0 && clock_steady() < deadline)
            serve_one(NS_PER_MS);
    }
    close(watcher.fd);
}

void serve_from_cuda_start(void)
{
    if (!make_block())
        return;
    block->in_cuda_start = true;
    for (int slot = 0; slot < WATCHER_SLOTS && !ours; slot++)
        meet_watcher(slot);
    block->in_cuda_start = false;
    keep_serving();
}
