/* Finishes the recordings of processes that died with records still in their ring. The path of any
 * segment stands for its whole recording, and that of the first does even after it has been deleted. */
#pragma once

#include "format/schema.h"

enum recovery {
    RECOVERY_NO_RING, /* Nothing to do here: the recording is finished, or was made on another host. */
    RECOVERY_ALIVE,   /* Its process is still writing. */
    RECOVERY_FOLDED,
    RECOVERY_FAILED, /* The ring stays for a later try. errno says why: EBADMSG if it makes no sense. */
};

/* If this recording's process has died, moves what its ring holds into it and frees the ring. */
enum recovery recovery_fold(const char *path);
/* Waits until a recording has all that its ring holds now. False if that takes too long. */
bool recovery_await_writer(const char *path, int64_t patience_ns);
/* Writes to the empty file in `fd`, as a recording of its own, what a ring holds, with what is open and an
 * ending; its process may be alive. Returns the size that the ring had committed, after which that follows,
 * or UNKNOWN if the ring cannot be had. */
int64_t recovery_copy_ring(const char *path, int fd);
/* How many rows its process has dropped for a disk that is still full; the recording does not say so yet. */
int64_t recovery_count_starved(const char *path);
/* Folds every dead ring of this user, and frees those whose recording is gone. */
void recovery_sweep(void);
/* Adds what a parent learnt from wait() to a finished recording. */
bool recovery_add_ending(const char *recording, const struct ending_row *ending);
