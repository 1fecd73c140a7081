/* Walks in the tree of NVTX ranges. */
#pragma once

#include "profile/profile.h"

#define FRAMES_MAX_PATH 1024

/* The range's own text; NULL for frame 0. */
const char *frames_name(const struct profile *profile, int64_t frame);
/* Such as "step/forward/attention", to be freed; NULL for frame 0. Outer ranges that would take it past
 * FRAMES_MAX_PATH bytes become "...". */
char *frames_path(const struct profile *profile, int64_t frame);
/* 1 for a frame with no parent. */
int64_t frames_depth(const struct profile *profile, int64_t frame);
/* The innermost frame that is, or is around, both; 0 if there is none. */
int64_t frames_common(const struct profile *profile, int64_t first, int64_t second);

/* For the loader: the id of a frame, which is added if it is new. */
int64_t frames_add(struct profile *profile, struct frame_row frame);
