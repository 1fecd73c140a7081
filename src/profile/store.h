/* The private half of a profile. Only this folder may include it. */
#pragma once

#include "base/pool.h"
#include "format/files.h"
#include "profile/doer.h"
#include "profile/fold_table.h"
#include "profile/graphs.h"
#include "profile/ids.h"

/* A chunk that is not stored: the nodes of one kind, of the replays in one that is. */
struct node_chunk {
    struct chunk_head head;
    size_t stored;
    uint32_t replay, node; /* Where it begins. */
};

struct process_store {
    int fd; /* Of an import in memory; a recording on disk is opened by path when it is read. */
    struct recorded_files files;
    VEC(struct window_row) windows;
    struct matching *matching;
    int64_t held_bytes;        /* Of its strings and small rows. */
    VEC(_Atomic bool) damaged; /* By chunk. */
    VEC(bool) counted;         /* By chunk: its head says kernels, and it stores `counted` rows. */
    VEC(struct node_chunk) node_chunks;
    struct graphs graphs;
    size_t sampled_chunks; /* That sampled_update has seen. */
    struct fold_table folds;
    bool has_too_many_folds; /* There are then none. */
    struct ids string_ids, frame_ids;
};

struct profile_store {
    struct profile *whole;
    _Atomic size_t users; /* The profile itself, and each of its selections. */
    struct pool strings, frame_keys;
    VEC(uint32_t) keyed_frames, first_ranges; /* Frame ids: by the key's number, and by the name's id. */
    VEC(uint16_t) frame_depths;
    uint32_t lost_string;
    int64_t only_backward; /* A frame of backward(); 0 if there is none, UNKNOWN if several lines call it. */
    struct names *names;
    struct history *history;
    VEC(struct doer) doers;    /* By frame; empty if none is an operator or a module. */
    size_t frames_seen;        /* By operators_find. */
    struct idmap folded_paths; /* By a module's frame. */
    struct idmap xla_doers;    /* By a range's frame: the place in `parsed_doers`. */
    VEC(struct doer) parsed_doers;
};

/* What one reader keeps beside the profile that it shares. */
struct selection {
    struct filter *filter;
};
