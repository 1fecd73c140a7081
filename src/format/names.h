/* The names of the files and folders in a profile. */
#pragma once

#include "base/base.h"

#include <limits.h>

#define NAMES_RESTART "restart-" /* And a number, from 1: the subfolder of a job's later attempt. */
#define NAMES_DRAFT ".next"

/* Creates HOST.PID.wspy in `folder`, to append to. A pid that records again, after an exec or a second
 * attach, adds a number. -1 on failure, with errno. */
int names_create_recording(const char *folder, int64_t pid, char path[static PATH_MAX]);
/* The path of a later segment of that recording: HOST.PID+NUMBER.wspy. False if it is too long. */
bool names_segment(const char *first, int64_t number, char path[static PATH_MAX]);
/* The hidden path at which each is prepared. */
bool names_draft_segment(const char *first, char path[static PATH_MAX]);
/* Visits the files that have such a path, in no order. */
void names_each_later_segment(const char *first,
                              void (*visit)(void *context, const char *path, int64_t number), void *context);
/* The path that stands for the whole recording that a file is part of: that of its first segment. */
void names_first_segment(const char *path, char first[static PATH_MAX]);
/* The pid in the name of a recording or a segment; UNKNOWN for any other name. */
int64_t names_pid(const char *name);
/* The name without the PID-NUMBER. that a copy from another container begins with. */
const char *names_original(const char *name);
/* The pid by which the warpspy that has such a file knows its process. */
int64_t names_our_pid(const char *name);
/* The path of a keeper's totals. To be freed; not for the agent. */
char *names_history(const char *folder, int64_t keeper);
/* Whether it is the name of such a file, or of its draft. */
bool names_is_history(const char *name);
/* Whether it is a recording's name, with this host's. */
bool names_is_local(const char *name);
/* The number of a restart's subfolder; 0 for any other name. */
int64_t names_restart(const char *name);
/* `path` with -NUMBER before its extension. To be freed; not for the agent. */
char *names_numbered(const char *path, int number);
