/* The last second of a profile that is still being recorded. */
#pragma once

#include "profile/profile.h"
#include "table/table.h"

enum live_order { LIVE_BY_TIME, LIVE_BY_LAUNCHES, LIVE_BY_MEDIAN, LIVE_BY_NAME };

struct live_head {
    size_t process;
    int64_t stream, correlation, node;
    int64_t since;
    int64_t device, name; /* The name is 0 if those that it may be have several. */
    int64_t among;        /* How many launches it may be. */
};

/* Zero-initialise it. */
struct live {
    enum live_order order;
    VEC(struct live_head) heads; /* The oldest unfinished launch on each stream, and when it became that. */
    int64_t doubt_from;          /* No launch that was only counted is unfinished before this. */
};

/* `now` is on the wall clock. Fills headlines and one table, "kernels". */
void live_report(struct live *live, const struct profile *profile, int64_t now, struct report *report);
/* Names what a stream has not finished for so long, in a sentence to be freed; NULL if nothing is. */
char *live_describe_stuck(const struct profile *profile, int64_t stream, int64_t ns);
void live_free(struct live *live);
