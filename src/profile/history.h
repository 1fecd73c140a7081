/* Totals of the segments that --keep has deleted, in bounded room. Each keeper has a file of them in its
 * folder, which it replaces before it deletes. docs/format.md describes it. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

#define HISTORY_SPARE_BYTES (16 << 10) /* By which its file can grow on a full disk. */

enum total_kind { TOTAL_KERNEL, TOTAL_COPY, TOTAL_MEMSET, TOTAL_REPLAY, TOTAL_KIND_COUNT };
extern const char *const total_kinds[TOTAL_KIND_COUNT];

/* The work of one name on one device. */
struct total {
    int64_t kind, device;
    char *name; /* A symbol, or a copy's direction; "" for none. NULL for all kernels that had no room. */
    int64_t calls, bytes;
    int64_t ns, error_ns, samples;
    int64_t covered;   /* The calls that `ns` is of. */
    int64_t unsampled; /* Calls that were only counted, in segments that timed none of their like. */
    int64_t in_graphs; /* Calls whose time is part of a whole replay's. */
    int64_t late;      /* Not 0 if some of its calls may be among those that had no room. */
};

/* One process, or, with an unknown pid, any number of them. */
struct account {
    char *host;
    int64_t pid, rank, processes;
    int64_t first_time, last_time; /* 0 until known. */
    int64_t goes_on;               /* Not 0 if the process outlived what has been added. */
    int64_t away_ns;               /* Between two of its recordings. */
    int64_t dropped;
    VEC(struct total) totals;
};

/* The segments of a series before `next` have been added, or are in `uncounted`. */
struct mark {
    int64_t series, next;
};

/* Zero-initialise it. */
struct history {
    VEC(struct account) accounts;
    VEC(struct mark) marks;
    int64_t segments, uncounted; /* Deleted after they were added, and without. */
};

/* Adds a file's content. A file that is not there adds nothing. */
bool history_read(struct history *history, const char *path, struct error *err);
/* Adds the files of all keepers of a folder, and says in `found` whether there is any. */
bool history_read_folder(struct history *history, const char *folder, bool *found, struct error *err);
/* Replaces the file in one step, and keeps room for the next time. False, with errno, on failure. */
bool history_write(const struct history *history, const char *path);
void history_free(struct history *history);

/* 0 for a series that it does not know. */
int64_t history_next(const struct history *history, uint64_t series);
/* Adds one if there is none. `host` may be NULL. */
struct account *history_account(struct history *history, const char *host, int64_t pid);

/* Adds the totals of `from`. With `bounded`, only the kernels with the most time keep their names. */
void account_add_totals(struct account *into, const struct account *from, bool bounded);
/* Adds all of another process. */
void account_join(struct account *into, const struct account *from, bool bounded);
void account_free(struct account *account);
