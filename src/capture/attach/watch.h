/* Attaches to every CUDA process that a choice covers, now and as they start, and leaves them at the end. */
#pragma once

#include "capture/attach/attachment.h"
#include "capture/folder.h"

#define WATCH_TRACE_BYTES (32 << 20) /* The most that a short trace of one process takes. */

struct watch {
    struct attach_options options;
    const struct folder *folder; /* If set, it is begun and committed in time. */
    pid_t under;                 /* If set, only this process and its descendants. */
    const char *match;           /* If set, only processes whose command line this extended regex matches. */
    /* As `warpspy attach`: fail unless something under `under`, whoever owns it, uses CUDA now, and end when
     * none of them is left. Otherwise only this user's processes count, and none is needed. */
    bool present;
    int64_t duration_ns; /* If set, end this long after the start; with `present`, after recording starts. */
    bool is_frugal;      /* It looks for new processes less often, as suits a watch that stays on. */

    /* Each may be NULL. They are called one at a time, though not on one thread. */
    void (*on_ready)(void *context, const char *limit); /* `limit` is NULL, or why ptrace will not work. */
    void (*on_recording)(void *context, pid_t pid, const char *command, const char *recording);
    void (*on_other_engine)(void *context, pid_t pid, const char *why);
    void (*on_skipped)(void *context, pid_t pid, const char *command, const char *reason);
    /* The recording is finished. `parting->text` says in a sentence how the process was left. */
    void (*on_complete)(void *context, pid_t pid, const char *recording, const struct parting *parting);
    /* A folder, to be freed, for a short trace with CUPTI now; or NULL. It is asked on the
     * process's own thread. The recording ends for that, and unless the process does too, another begins
     * without an on_complete between. `problem` is NULL if the trace was made. */
    char *(*wants_trace)(void *context, pid_t pid);
    void (*on_traced)(void *context, pid_t pid, const char *folder, const char *problem);
    bool (*carry_on)(void *context); /* Called many times a second. False ends the watch. */
    void *context;
};

/* Returns after SIGINT, SIGTERM or SIGHUP too, with every process left and every recording complete. False
 * only if it could not begin. */
bool watch_run(const struct watch *watch, struct error *err);
