/* Carries what a call knew (its range, stack and time, whether it was in the window) to its GPU records. */
#pragma once

#include "format/schema.h"

struct origin_of_work {
    int64_t range, stack;
    bool excluded;     /* Issued outside the window. */
    int64_t time;      /* When the call began, or UNKNOWN. */
    bool lacks_ranges; /* `range` is not all that was open. */
};

/* CUPTI's correlation ids wrap after 2^32 calls; these do not. */
int64_t origins_widen(uint32_t correlation);

/* The table of calls has a fixed size. Work that outlives its entry is kept, without a range or a stack. */
void origins_note_call(uint32_t correlation, struct origin_of_work origin);
void origins_note_node(uint64_t node, struct origin_of_work origin);
void origins_clone_node(uint64_t original, uint64_t clone);
/* Under --graphs sample, each node of this launch gets this graph id and weight. With 0 it is left out. */
void origins_note_replay(uint32_t correlation, int64_t graph, int64_t weight, bool lists_nodes);
/* 0 and false if none was noted. */
int64_t origins_weight(const struct work_row *work);
bool origins_lists_nodes(const struct work_row *work);
/* Fills the range and stack columns from `correlation` and `node`. False if the work is to be left out.
 * `final` unless its record will come again. */
bool origins_apply(struct work_row *work, bool final);
/* When the call that issued this work began; UNKNOWN unless it is a recent one. */
int64_t origins_time(const struct work_row *work);
/* Records how much work has lacked some of its origin since the last call. */
void origins_record_losses(int64_t since, int64_t now);
void origins_reset(void);
