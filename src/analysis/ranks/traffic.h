/* Sums of collectives, by communicator, operation and size. */
#pragma once

#include "analysis/ranks/waits.h"

struct traffic {
    const struct group *group;
    const struct turn_form *form; /* Of one of them. */
    int64_t datatype;             /* UNKNOWN unless all have the same. */
    int64_t calls;                /* Each collective once, however many ranks it has. */
    int64_t unfinished;           /* Turns. */
    /* Over the turns of all ranks: those that ran; of these, those with a time; and those with a wait too. */
    int64_t ran, with_time, with_wait;
    double ns, compared_ns, wait_ns;
    double link_ns, compared_link_ns; /* As `ns`, and `compared_ns` less the wait; but see add_kernel. */
    double covered_ns, hidden_ns; /* Time whose neighbours are known, and that in which other kernels ran. */
    bool sampled;
    size_t counted_for; /* For the next two: a process's number, from 1. */
    int64_t member, own_calls;
};

typedef VEC(struct traffic) traffic_list;

/* Of the turns that the filter keeps. Most time first. */
traffic_list traffic_measure(const struct waits *waits);
/* What a rank spent in them; UNKNOWN if none was timed. */
int64_t traffic_total_ns(const struct traffic *traffic);
/* The part of that in which it waited for others; or UNKNOWN. */
int64_t traffic_wait_ns(const struct traffic *traffic);
int64_t traffic_ranks(const struct traffic *traffic);
/* NaN if it is unknown. Where the waits are, it is a least value. */
double traffic_bus_bytes_per_s(const struct traffic *traffic);
