/* Folders that last no longer than a command. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <sys/types.h>

/* Makes a private folder named after `purpose` in $TMPDIR or /tmp. `path` becomes its absolute path, or "".
 */
bool scratch_make(const char *purpose, char path[static PATH_MAX], struct error *err);
/* Removes what it can of a folder and its contents, following no links. "" is no folder. */
void scratch_remove(const char *path);

/* A folder that also goes if the command is killed: a child process waits to remove it. */
struct scratch {
    char path[PATH_MAX];
    pid_t sweeper;
    int lifeline;
};

bool scratch_open(struct scratch *scratch, const char *purpose, struct error *err);
void scratch_close(struct scratch *scratch);
