/* What a launch is asked to do, and what came of it. */
#pragma once

#include "capture/cupti_check.h"
#include "capture/folder.h"
#include "protocol/settings.h"

#include <sys/types.h>

struct launch {
    char *const *command;
    struct settings
        settings; /* `output` is an absolute folder; `cupti` is what the user named, if anything. */
    const struct folder *folder; /* If `output` was claimed: it is begun and committed in time. */
    bool no_children;            /* Record only the program's own process. */
    bool annotate_mpi;           /* Preload the library that makes MPI calls NVTX ranges. */
    int64_t timeout_ns;          /* If set, the program is ended this long after CUDA first starts. */

    /* Each may be NULL. They are called one at a time, though not on one thread. `pid` is that of the process
     * concerned. */
    void (*on_recording)(void *context, pid_t pid, const char *recording);
    void (*on_complete)(void *context, pid_t pid, const char *recording); /* It has ended, and can be read. */
    void (*on_failure)(void *context, pid_t pid, const char *text);
    void *context;
};

enum launch_outcome { LAUNCH_RAN, LAUNCH_NOT_FOUND, LAUNCH_NOT_RUNNABLE, LAUNCH_NOT_PROFILED };

struct launch_result {
    enum launch_outcome outcome;
    struct error problem; /* Why it did not run. */
    pid_t pid;
    int exit_status; /* As a shell gives it: 128 + N for signal N. */
    int signal;      /* That ended it, or 0. */
    bool timed_out;
    bool interrupted; /* Someone asked it to end, by a signal. */
    bool failed;      /* on_failure was called. */
    /* A missing driver or CUPTI does not stop the run: the program may bring its own. */
    struct cupti_check check;
    bool is_checked; /* The light engine starts without that. */
};
