/* Whether a process can be attached to, found out without touching it. Each refusal is a clause about "it",
 * with the smallest fix. */
#pragma once

#include "base/error.h"
#include "capture/cuda_use.h"

#include <limits.h>

struct precheck {
    bool shares_our_files;                 /* It sees our file system, with our rights. */
    bool has_block;                        /* An agent in it is listening, so attaching needs no ptrace. */
    bool agent_is_due;                     /* It is loading the agent by itself, or has. */
    char agent[PATH_MAX], cupti[PATH_MAX]; /* The copies that it has mapped, or "". */
    char rival[PATH_MAX];                  /* Another tool that the driver has loaded, or "". */
};

/* What any attach needs. */
bool precheck_process(pid_t pid, struct precheck *precheck, struct error *err);
/* What CUPTI needs besides. */
bool precheck_no_rival(const struct precheck *precheck, struct error *err);
/* What injecting and holding need besides. */
bool precheck_ptrace(pid_t pid, struct error *err);
/* `path` holds what the user named, if anything. It gets a copy that works, or "" if the process has one. */
bool precheck_choose_cupti(pid_t pid, const struct precheck *precheck, char path[static PATH_MAX],
                           struct error *err);
