/* Turns triggers into snapshots of whole jobs, within bounds of rate and room. */
#pragma once

#include "monitor/member.h"

#define SNAPSHOTS_FOLDER "snapshots"

struct snapshot_rules {
    unsigned kinds;  /* A bit for each trigger_kind that is wanted. */
    int64_t gap_ns;  /* Between two of a job for one kind. */
    int64_t last_ns; /* Before the trigger. */
    int64_t most_bytes;
};

#define DEFAULT_SNAPSHOT_RULES ((struct snapshot_rules){0, 10 * NS_PER_S, 30 * NS_PER_S, INT64_C(1) << 30})

struct due_snapshot {
    struct member *member;
    struct trigger trigger;
    int64_t due;
};

/* Zero-initialise the rest. */
struct snapshots {
    struct snapshot_rules rules;
    const char *folder, *shown; /* The profile's. */
    void (*say)(const char *format, ...) PRINTF_LIKE(1);
    /* May be NULL. */
    void (*on_taken)(void *context, struct member *member, enum trigger_kind kind, const char *path);
    void *context;

    VEC(struct due_snapshot) pending;
    int64_t allowed_from[TRIGGER_KIND_COUNT]; /* For the limit of each hour. */
    int64_t bytes;                            /* In the folder, when it was last measured. */
    int64_t taken, skipped[SKIP_CAUSE_COUNT];
};

/* Times are on the steady clock. */
void snapshots_ask(struct snapshots *snapshots, struct member *member, const struct trigger *trigger,
                   int64_t now);
/* Takes those that are due, or with `at_once` all. */
void snapshots_tend(struct snapshots *snapshots, const member_list *members, int64_t now, bool at_once);
/* What is left for that kind, as last measured; below 0 if there is too much. */
int64_t snapshots_room(const struct snapshots *snapshots, enum trigger_kind kind);
void snapshots_measure(struct snapshots *snapshots);
/* Says how many were taken and skipped, and frees it. */
void snapshots_finish(struct snapshots *snapshots);
