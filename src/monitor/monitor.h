/* One thread that follows a command's recordings, takes the snapshots that their triggers ask for, and
 * publishes their figures. Any thread may call these, and each does nothing for a NULL monitor. */
#pragma once

#include "monitor/outlet.h"
#include "monitor/snapshots.h"

struct monitor_options {
    struct snapshot_rules rules;
    struct trigger_limits limits;
    int64_t traces;        /* The most full traces that slow steps ask of one process. */
    bool launched;         /* The processes are of one command, whatever their process groups. */
    struct outlet *outlet; /* Taken over; may be NULL. */
    const char *folder, *shown;
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
};

struct monitor *monitor_new(const struct monitor_options *options);
/* The first monitor_add does this too. */
void monitor_start(struct monitor *monitor);
/* A process that records again goes on with its counters. */
void monitor_add(struct monitor *monitor, pid_t pid, const char *recording);
void monitor_complete(struct monitor *monitor, pid_t pid, const char *recording);
/* For a process that could not be recorded. */
void monitor_miss(struct monitor *monitor);
/* The folder into which a short full trace of the process should go now, to be freed; or NULL. */
char *monitor_wants_trace(struct monitor *monitor, pid_t pid);
/* Reads the rest, takes the snapshots that are waiting, and frees it. False if the figures could not be
 * published. */
bool monitor_finish(struct monitor *monitor);
