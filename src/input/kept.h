/* Joins what --keep has kept with the totals of what it has deleted, so that nothing counts twice. */
#pragma once

#include "base/pool.h"
#include "profile/load.h"

/* Zero-initialise it. */
struct kept {
    struct pool folders; /* Those that were named, and not only a recording in them. */
    struct pool read;
    struct history history;
    bool found;
    struct error trouble;
};

void kept_note_folder(struct kept *kept, const char *folder);
/* Call once all recordings' segments are held, since the totals are written before segments go. Takes those
 * that the totals have out of `files`. */
void kept_reconcile(struct kept *kept, struct recorded_files *files);
/* Gives the profile its history, if it has one. */
void kept_finish(struct kept *kept, struct profile *profile);
