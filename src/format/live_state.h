/* Watches what a writer writes, and keeps, in bounded memory, all that the next segment must open with. */
#pragma once

#include "format/writer.h"

struct live_state;

/* NULL when out of memory. */
struct live_state *live_state_new(void);
void live_state_free(struct live_state *live);

/* Sees all that `writer` writes from now on. */
void live_state_watch(struct live_state *live, struct writer *writer);
/* For rows that come from elsewhere: whether it keeps any of that kind, and one of them. It may be changed.
 */
bool live_state_carries(enum row_kind kind);
void live_state_add(struct live_state *live, enum row_kind kind, int64_t *row);
/* Keeps the names in a row that is yet to be written. */
void live_state_expect(struct live_state *live, enum row_kind kind, const void *row);
/* True if it is time for live_state_let_names_go. */
bool live_state_has_many_names(const struct live_state *live);
/* Drops the names that have long been unused. Whoever makes rows must then forget the ids that it only
 * remembers in case they are needed again, and the rows made by now must be written before the next call. */
void live_state_let_names_go(struct live_state *live);
/* How many rows of launches and of GPU work it has seen. */
int64_t live_state_work(const struct live_state *live);
/* Whether something that a later segment needs could not be kept. */
bool live_state_is_incomplete(const struct live_state *live);

/* For a writer that it does not watch. */
void live_state_write(const struct live_state *live, struct writer *writer);
