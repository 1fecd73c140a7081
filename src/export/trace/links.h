/* The flows that join one collective's kernels across ranks. */
#pragma once

#include "analysis/ranks/meetings.h"
#include "export/trace/events.h"

/* Zero-initialise it. */
struct trace_links {
    struct meetings meetings; /* Found at the first kernel that needs them. */
    struct link_ends *ends;   /* By collective. */
    struct idmap candidates;  /* By a kernel's name: whether it may have any. */
};

/* Sets the slice's `links`. */
void links_add(struct trace_links *links, const struct profile *profile, const struct process *process,
               const struct kernel_row *kernel, struct slice *slice);
void links_free(struct trace_links *links);
