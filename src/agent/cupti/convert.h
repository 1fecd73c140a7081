/* Turns CUPTI's activity records into rows. */
#pragma once

#include "agent/cupti/loaded.h"

/* Only members that have kept their place from CUPTI 12.6 on are read. */
void convert_record(const CUpti_Activity *record);
/* Whether this is a kernel, copy or memset, and has its times. */
bool convert_is_timed_work(const CUpti_Activity *record);
/* For a record that is not complete: if it is a kernel of a graph, notes that it was launched. */
void convert_pending(const CUpti_Activity *record, CUpti_ActivityKind kind);

struct convert_counts {
    int64_t single_kernels; /* Rows of finished kernels outside graphs. */
    int64_t work_records;   /* Of kernels, copies and memsets, kept or not. */
    int64_t contexts;
    int64_t last_timed; /* The correlation of the last of those records that had times. */
};
struct convert_counts convert_counts(void);
void convert_reset(void);
