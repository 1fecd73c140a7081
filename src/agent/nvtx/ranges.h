/* The NVTX ranges that are open, and the rows that they become. */
#pragma once

#include "agent/session/thread.h"

#define RANGES_MAX_DEPTH 1024
#define RANGES_MAX_STARTED 16384

/* What a program says about a range or mark. */
struct range_start {
    const void *domain;
    int64_t name, domain_name;
    int64_t category, color, payload_kind, payload;
};

/* These return the range's depth within its domain, as NVTX asks; negative for a pop without a push. */
int ranges_push(struct thread *thread, const struct range_start *start);
int ranges_pop(struct thread *thread, const void *domain);
/* Returns a token for ranges_end, which any thread may call. */
uint64_t ranges_start(struct thread *thread, const struct range_start *start);
void ranges_end(struct thread *thread, uint64_t token);
void ranges_mark(struct thread *thread, const struct range_start *start);

/* Records the start/end ranges that are still open. */
void ranges_finish(void);
