/* What an instruction, a line or a kernel did, and what is wrong with that. */
#pragma once

#include "analysis/stalls.h"

#define WARP_LANES 32

/* In the order of an instruction_row's columns. */
enum activity_count {
    COUNT_EXECUTED,
    COUNT_THREADS,
    COUNT_ENABLED_THREADS,
    COUNT_SECTORS,
    COUNT_IDEAL_SECTORS,
    COUNT_WAVEFRONTS,
    COUNT_IDEAL_WAVEFRONTS,
    COUNT_DIVERGENT,
    COUNT_LOCAL_SECTORS,
    ACTIVITY_COUNTS
};

struct activity {
    int64_t counts[ACTIVITY_COUNTS]; /* Of one launch. */
    unsigned known;       /* A bit for each count. In a kernel's total, it stands for all its parts. */
    struct stalls stalls; /* Of all launches. */
};

enum trouble {
    TROUBLE_NONE,
    TROUBLE_SECTORS,
    TROUBLE_CONFLICTS,
    TROUBLE_LOCAL,
    TROUBLE_DIVERGENCE,
    TROUBLE_STALLS
};

void activity_add_row(struct activity *activity, const struct instruction_row *row);
void activity_merge(struct activity *into, const struct activity *from);

/* UNKNOWN if the kernel, whose total is `whole`, lacks that count. */
static inline int64_t activity_count(const struct activity *part, const struct activity *whole,
                                     enum activity_count count)
{
    return whole->known >> count & 1 ? part->counts[count] : UNKNOWN;
}

/* The share of the lanes that had a thread, by COUNT_THREADS or COUNT_ENABLED_THREADS; or NaN. */
double activity_lanes(const struct activity *part, const struct activity *whole, enum activity_count threads);
/* How much of a trouble it has, in that trouble's own unit; 0 if that is not known. */
int64_t activity_waste(const struct activity *part, const struct activity *whole, enum trouble trouble);
/* The first that is worth a change. Stalls alone are not. */
enum trouble activity_trouble(const struct activity *part, const struct activity *whole);
/* Such as "8.0x the sectors needed", to be freed; NULL for TROUBLE_NONE. */
char *activity_describe(const struct activity *part, const struct activity *whole, enum trouble trouble);
/* The key of the rule of `explain` that finds it; or NULL. */
const char *activity_trouble_key(enum trouble trouble);
