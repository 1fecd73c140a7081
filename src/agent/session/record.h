/* How any part of the agent records: from any thread, without locks. Outside a session nothing happens. */
#pragma once

#include "agent/session/worker.h"
#include "format/ring.h"

/* Never blocks: with the ring full, the row is dropped and counted. For the program's threads. */
void record_put(enum row_kind kind, const void *row, size_t size);
/* Waits a while for room, and leaves half the ring to the program's threads. For bulk from our own. */
void record_put_patiently(enum row_kind kind, const void *row, size_t size);
/* A launch that is only counted, with its call. */
void record_counted_call(const struct counted_row *counted, const struct api_row *call);
#define record_row(kind, row) record_put(kind, row, sizeof *(row))
#define record_row_patiently(kind, row) record_put_patiently(kind, row, sizeof *(row))

/* Ids for STRING and FRAME columns; 0 if there is none or it was dropped. `frame->id` is ignored. */
int64_t record_text(const char *text, size_t size);
int64_t record_string(const char *text);
int64_t record_frame(const struct frame_row *frame);
int64_t record_range_frame(int64_t parent, int64_t name, int64_t domain_name);
/* The tables behind those remember a bounded number of keys, and can hold a caller's own: an id under a
 * well-mixed key. Recalling gives 0 if the key is not there. Ids last while record_epoch stays the same. */
int64_t record_recall(uint64_t key);
void record_remember(uint64_t key, int64_t id);

void record_fact(const char *key, const char *value);
void record_notice(enum severity severity, const char *format, ...) PRINTF_LIKE(2);
void record_loss(enum loss_cause cause, int64_t start, int64_t end, int64_t records);

/* For this folder's own use: where rows go, and a number that changes whenever ids start again from 1. */
extern struct ring *_Atomic record_ring;
extern struct worker *_Atomic record_writer; /* Woken when the ring fills. */
extern _Atomic uint32_t record_epoch;
uint32_t record_next_string_id(void);
/* Makes all threads define their names anew. The ids that they hold stay valid. */
void record_forget_names(void);
extern _Atomic uint32_t record_names_version; /* Rises each time. */
/* Sends rows nowhere, and forgets all ids. */
void record_reset(void);
