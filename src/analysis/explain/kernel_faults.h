/* What can be wrong with a kernel, judged from its launch and, if there are any, its counters. */
#pragma once

#include "analysis/explain/kernels.h"
#include "analysis/explain/rule.h"
#include "analysis/inspection/activity.h"

struct suspect {
    const struct kernel_group *group;
    const char *name; /* Demangled: the lengths in a symbol can pass for a library's tile sizes. */
    double company;   /* Other kernels that run beside it, on average. */
};

struct kernel_fault {
    struct rule rule;
    /* The share of the kernel's time that the fix would remove; 0 or NaN if the fault is not there. */
    double (*removable)(const struct suspect *suspect);
    /* The figures behind that, as a sentence to be freed. */
    char *(*describe)(const struct suspect *suspect);
    enum trouble trouble; /* By which a line inside the kernel is blamed. */
};

/* Ends with one that has no functions. */
extern const struct kernel_fault kernel_faults[];
/* What remains to be said of a kernel that none of those explains. */
extern const struct kernel_fault kernel_latency_fault;

/* How busy its units are, as a sentence to be freed. */
char *kernel_describe_units(const struct suspect *suspect);
