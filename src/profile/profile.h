/* The one model: the recordings of one or more processes, with their strings and frames merged.
 *
 * Small rows (devices, labels, notices...) are in memory; events are read with scan.h. In both, STRING and
 * FRAME columns hold profile-wide ids that are always valid indexes, with 0 for none. Any other column can
 * hold anything in a damaged or foreign file: use it as a key, never as an index.
 *
 * Once loaded (load.h) it is constant: readers take it const, and any number of threads may share it. How it
 * is stored is opaque outside this folder. */
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "format/chunk.h"
#include "format/schema.h"
#include "profile/strata.h"

#define FRAME_MAX_DEPTH 1024

/* The part of a GPU that a green context has. */
struct partition {
    int64_t context;
    struct device_row device;
};

/* Time in which a process was not recorded. See gaps.h. */
struct gap {
    int64_t start, end;
    int64_t state; /* A window_state. */
};

typedef VEC(struct gap) gap_list; /* In order, and apart. */

struct process {
    size_t number; /* Its place in profile->processes. */
    char *path;    /* Of its first file. */
    struct process_row info;
    struct ending_row ending;
    int64_t first_time, last_time;             /* Of all its rows; UNKNOWN if none has a time. */
    gap_list gaps;                             /* Between those two. */
    bool lacks_start, lacks_middle, lacks_end; /* Segments are missing there. */
    int64_t segments;                          /* 0 for a recording in one file. */
    int64_t rows[ROW_KIND_COUNT];              /* Of each kind, as scans deliver them. */
    int64_t dropped;                           /* The sum of its losses. */
    /* What has been added to its times to put them on the first rank's clock, and how far off they may still
     * be. The error is UNKNOWN unless there are several hosts and this one could be aligned: see clocks.h. */
    int64_t clock_shift, clock_error;
    int64_t sample_period; /* Of its PM sampling; 0 if that is not known. See samples.h. */
    VEC(struct device_row) devices;
    VEC(struct context_row) contexts;
    VEC(struct partition) partitions;
    VEC(struct stream_row) streams;
    VEC(struct label_row) labels;
    VEC(struct fact_row) facts;
    VEC(struct notice_row) notices;
    VEC(struct loss_row) losses;
    VEC(struct clock_row) clocks;
    /* Launches that have no kernel row, by correlation. Scans deliver them after the stored kernels. */
    VEC(struct kernel_row) unmatched;
    VEC(struct copy_row) unmatched_copies; /* The same, of samples. */
    VEC(struct memset_row) unmatched_memsets;
    struct progress *progress; /* NULL if no work is in doubt. See progress.h. */
    bool sampled;              /* Some work was counted and not timed, on purpose. */
    int64_t uneven_graphs;     /* Those whose sampled replays ran different nodes. */
    struct strata strata;
    struct process_store *store;
};

struct profile {
    VEC(struct process *) processes;
    VEC(struct frame_row) frames;  /* A frame's parent has a smaller id. Item 0 stands for none. */
    int64_t first_time, last_time; /* UNIT_TIME values count from first_time. */
    bool sampled;                  /* A process is. */
    struct profile_store *store;
    struct selection *selection; /* NULL unless this is a handle from profile_select. */
};

/* "" for id 0. Raw bytes: escape them for wherever they go. */
const char *profile_string(const struct profile *profile, int64_t id);

/* The same, but NULL for id 0, which a table shows as unknown. */
static inline const char *profile_text(const struct profile *profile, int64_t id)
{
    return id ? profile_string(profile, id) : NULL;
}

size_t profile_string_count(const struct profile *profile);
/* The id of a text; UNKNOWN if the profile does not have it. */
int64_t profile_find_string(const struct profile *profile, const char *text);

/* The id of a text, which is added if it is new. */
int64_t profile_intern(struct profile *profile, const char *text);

/* Gives a native frame its function and line. */
void profile_name_frame(struct profile *profile, const struct symbol_row *symbol);

/* A time as a UNIT_TIME value. */
static inline int64_t profile_since_start(const struct profile *profile, int64_t time)
{
    return time == UNKNOWN ? UNKNOWN : time - profile->first_time;
}

static inline bool process_is_imported(const struct process *process)
{
    return process->info.origin >= ORIGIN_NVPROF && process->info.origin <= ORIGIN_NCU;
}

/* Whether it was at work before what is known of it: after an attach, or without its first segments. */
static inline bool process_was_joined_late(const struct process *process)
{
    return process->info.origin == ORIGIN_ATTACH || process->lacks_start;
}

/* "cupti", "light", or the tool that wrote an imported file. */
const char *process_engine(const struct profile *profile, const struct process *process);
bool process_is_light(const struct profile *profile, const struct process *process);

/* NULL unless the row belongs to a sample or is estimated from one. The scan must ask for `own_time`. */
static inline const struct stratum *process_stratum(const struct process *process, enum row_kind kind,
                                                    const void *row)
{
    if (!process->sampled)
        return NULL;
    uint64_t number = (uint64_t)work_sampling(kind, row)->stratum;
    return number < process->strata.all.count ? &process->strata.all.at[number] : NULL;
}

/* Whether its recording can still gain rows. */
bool process_may_grow(const struct process *process);
/* Whether its file is no longer as long as when it was read. */
bool process_is_outgrown(const struct process *process);

/* The paths of its files, by number; NULL after the last. */
const char *process_file(const struct process *process, size_t number);

/* A process's rows lie in numbered chunks of one kind each, which scans and cursors can be pointed at.
 * Counted launches come as kernels, and the nodes of whole replays in chunks of their own, after the rest. */
size_t process_chunk_count(const struct process *process);
const struct chunk_head *process_chunk(const struct process *process, size_t number);

/* A hash of the names, of every chunk and of how each process ended. */
uint64_t profile_identity(const struct profile *profile, uint64_t seed);

/* Each returns NULL when the recording does not say. */
const char *process_fact(const struct profile *profile, const struct process *process, const char *key);
/* What the program called it through NVTX, or else "main", or else what the system calls it. */
const char *process_thread_name(const struct profile *profile, const struct process *process, int64_t id);
const char *process_label(const struct profile *profile, const struct process *process,
                          enum object_kind object, int64_t id);
const struct device_row *process_device(const struct process *process, int64_t id);
/* The kernel's device, with only the SMs that its context may use. */
const struct device_row *process_gpu(const struct process *process, const struct kernel_row *kernel);
const struct context_row *process_context(const struct process *process, int64_t id);

static inline int64_t process_context_device(const struct process *process, int64_t id)
{
    const struct context_row *context = process_context(process, id);
    return context ? context->device : UNKNOWN;
}
