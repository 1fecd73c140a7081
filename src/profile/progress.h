/* How far each stream is known to have got: by work that was timed, and by the program's own waits. */
#pragma once

#include "format/schema.h"

struct progress;

struct progress *progress_new(void);
void progress_free(struct progress *progress);

/* Rows of one kind must come in the order of their recording. */
void progress_see_work(struct progress *progress, const struct work_row *work);
void progress_see_sync(struct progress *progress, const struct sync_row *sync);
void progress_see_mark(struct progress *progress, const struct progress_row *mark);
/* Everything issued to the stream before this call has finished. */
void progress_see_wait(struct progress *progress, int64_t stream, int64_t correlation);
/* Call after the last row: what a finished stream has waited for is finished too. */
void progress_conclude(struct progress *progress);

/* Whether later work on its stream was timed. */
bool progress_overtook(const struct progress *progress, const struct work_row *work);
/* Whether it is known to have finished. `progress` may be NULL. */
bool progress_passed(const struct progress *progress, const struct work_row *work);
/* The correlation id before which all on its stream is. */
int64_t progress_front(const struct progress *progress, const struct work_row *work);
/* Whether any stream was ever seen short of a mark. `progress` may be NULL. */
bool progress_has_stalls(const struct progress *progress);
/* Whether its stream was last seen short of a mark. */
bool progress_is_behind(const struct progress *progress, const struct work_row *work);
/* For unfinished work: false if it is behind a mark that its stream had not reached. `progress` may be NULL.
 */
bool progress_may_be_stuck(const struct progress *progress, const struct work_row *work);
