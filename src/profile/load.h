/* Reads a recording's index, names and small rows into the profile. To open what a user names, use
 * input/open.h. No scan may be under way. */
#pragma once

#include "format/files.h"
#include "profile/lifetime.h"

/* Adds the recording at `path`, with all its segments, or, if `fd` is not -1, the one in `fd`, which the
 * profile takes over and knows by that path. `running` says that its process is alive. */
struct process *profile_add(struct profile *profile, const char *path, int fd, bool running,
                            struct error *err);
/* The same for files that are listed and not yet indexed, which the profile takes over. */
struct process *profile_add_files(struct profile *profile, const struct recorded_files *files, bool running,
                                  struct error *err);
/* Gives a process's graph replays the nodes that only `later`, a later segment of its recording, lists. */
void profile_borrow_nodes(struct profile *profile, struct process *process, const char *later);
bool profile_has_series(const struct profile *profile, uint64_t series);
/* Takes in what a growing recording has gained. */
bool profile_update(struct profile *profile, struct process *process, bool running, struct error *err);

/* Moves all of a process's times, now and in later scans, and widens the profile's times to hold them. */
void profile_shift(struct profile *profile, struct process *process, int64_t ns);
