/* The walk of src/tracks, in the terms that timeline formats have in common. All texts are valid UTF-8
 * and stay in place for the whole walk, so a format may know them by their address. */
#pragma once

#include "profile/profile.h"

/* Above any real process or thread id. */
#define TRACE_FIRST_MADE_UP_ID (1 << 23)

enum trace_track_kind { TRACE_PROCESS, TRACE_THREAD, TRACE_SLICES, TRACE_LEVEL };

/* Slices on one track never overlap in part. Those that would go on further lanes of it. */
struct trace_track {
    int64_t id; /* From 1. */
    enum trace_track_kind kind;
    const struct trace_track *owner; /* The process's track. */
    int64_t device;                  /* UNKNOWN on the host. */
    int64_t number;                  /* The process, thread or stream id; no two processes share one. */
    int64_t lane;
    const char *name;
};

struct trace_arg {
    const char *key;
    enum { ARG_INT, ARG_REAL, ARG_TEXT, ARG_SIZES } type;
    union {
        int64_t integer, sizes[3];
        double real;
        const char *text;
    };
};

/* A slice's place in a flow that joins the kernels of one collective, in the order of their starts. */
struct trace_link {
    int64_t id;
    bool is_first, is_last;
};

struct slice {
    const struct trace_track *track;
    const char *category, *name, *short_name;
    int64_t start, end; /* Since the profile began; equal for an instant. */
    int64_t flow;       /* If not 0, joins a call to the first work that it issued. */
    VEC(struct trace_link) links;
    VEC(struct trace_arg) args;
};

struct trace_sink {
    void (*track)(void *context, const struct trace_track *track); /* Before its first use. */
    bool (*slice)(void *context, const struct slice *slice); /* By start, on each track; false ends it. */
    void (*level)(void *context, const struct trace_track *track, int64_t time, double value);
    void *context;
};

void trace_walk(const struct profile *profile, const struct trace_sink *sink);
