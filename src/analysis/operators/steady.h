/* When a profile's processes were in their steady steps, for sums that must leave out start-up. */
#pragma once

#include "profile/gaps.h"

struct steady_times {
    gap_list gpu, host; /* The same steps, as they ran and as they were issued. */
    int64_t steps, ns;
    VEC(int64_t) devices;
};

struct steady {
    VEC(struct steady_times) processes; /* By number. Those beyond the first few have no steps. */
    int64_t steps, ns;                  /* Of all. */
};

struct steady steady_find(const struct profile *profile);
void steady_free(struct steady *steady);

static inline bool steady_has_host_time(const struct steady_times *times, int64_t time)
{
    return gaps_ns(&times->host, time, time + 1);
}

/* Work that was only counted has no time but that of its call. */
static inline bool steady_has_work(const struct steady_times *times, const struct process *process,
                                   enum row_kind kind, const void *row)
{
    int64_t issued =
        process->sampled && AS_WORK(row)->graph == UNKNOWN ? work_sampling(kind, row)->issued : UNKNOWN;
    int64_t moment = work_moment(kind, row);
    return issued != UNKNOWN ? steady_has_host_time(times, issued) : gaps_ns(&times->gpu, moment, moment + 1);
}

/* The mean power of the process's GPUs in those steps, in watts; NaN without readings. */
double steady_watts(const struct steady_times *times, const struct profile *profile,
                    const struct process *process);
