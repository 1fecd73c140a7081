/* One recording of one running process: getting the agent in and started, and out again. */
#pragma once

#include "capture/attach/channel.h"
#include "capture/attach/stage.h"

#define DEFAULT_HOLD_LIMIT_NS (100 * NS_PER_MS)

struct attach_options {
    struct settings
        settings;          /* `output` is an absolute folder; `cupti` is what the user named, if anything. */
    int64_t hold_limit_ns; /* For any one wait of any thread; 0 for the default. */
    bool either_engine;    /* If the one in the settings cannot start, the other may. */
};

enum parting_kind {
    PARTING_DETACHED, /* The engine is out of the process. */
    PARTING_DORMANT,  /* Recording has stopped, and CUPTI is still in. */
    PARTING_ENDED,    /* The process went first. */
};

struct parting {
    enum parting_kind kind;
    char text[1024];
};

struct attachment {
    pid_t pid;
    int64_t hold_limit_ns;
    int64_t gather_ns; /* How long a start waits for all threads to be held. */
    struct channel channel;
    struct stage *stage; /* NULL for a process that can use our own files. */
    char *recording;
    bool has_stacks, light;
    struct error other_engine; /* Why that runs; empty if it does not. */
    int64_t borrowed_ns;       /* The longest that the injection or a survey kept a thread. */
    int64_t survey_at;         /* On the steady clock; 0 once that is done. */
};

/* On failure there is nothing to free, and `err` gives the reason as a clause about "it". */
bool attachment_begin(struct attachment *attachment, pid_t pid, const struct attach_options *options,
                      struct error *err);
/* Call several times a second. False once the process has ended. */
bool attachment_tend(struct attachment *attachment);
/* Completes the recording, and frees all but its path, which becomes the caller's. */
struct parting attachment_end(struct attachment *attachment);
