/* A trace of events on named lanes, as torch.profiler, XLA and our own export write them. */
#pragma once

#include "base/keymap.h"
#include "import/assembly/assembly.h"
#include "import/trace/object.h"

enum group_kind { GROUP_UNNAMED, GROUP_NAMED, GROUP_XLA_HOST, GROUP_XLA_GPU };

/* What the file calls a process: one of the host's, or a GPU. */
struct trace_group {
    int64_t pid;
    enum group_kind kind;
    char *name;
    int64_t device;    /* UNKNOWN unless its name says that it is a GPU. */
    struct part *part; /* NULL until it is known whose it is. */
    bool is_host;
};

struct trace_lane {
    size_t group;
    int64_t tid, thread; /* They differ on a spare lane of our own export. */
    char *name;
};

struct trace_event {
    const struct trace_object *object;
    const char *name;
    int64_t start, end;
    struct trace_group *group;
    struct trace_lane *lane;
};

struct trace {
    struct assembly assembly;
    enum origin origin;
    struct pool words; /* Ids that are text. */
    struct idmap group_numbers;
    struct keymap lane_numbers;
    VEC(struct trace_group) groups;
    VEC(struct trace_lane) lanes;
    int64_t spans, events;
};

/* An id that is a number, a number in quotes, or other text. */
int64_t trace_id(struct trace *trace, const char *text);
/* Sets the event's group and lane, which last until the next call. */
void trace_place(struct trace *trace, struct trace_event *event, int64_t pid, int64_t tid);
void trace_name_group(struct trace *trace, struct trace_group *group, const char *name);
void trace_name_lane(struct trace_lane *lane, const char *name);

/* Each returns NULL on failure. The process that this group of the host is: */
struct part *trace_host(struct trace *trace, struct trace_group *group);
/* The process that it belongs to, which is the first one unless the file says otherwise. */
struct part *trace_owner(struct trace *trace, const struct trace_group *group);

/* `device` is UNKNOWN for one on the host. */
void trace_add_span(struct trace *trace, const struct trace_event *event, const char *category,
                    int64_t device, const struct arguments *arguments);
/* A range on the event's thread; a mark if it is an `instant`. */
void trace_add_range(struct part *part, const struct trace_event *event, const char *domain, bool instant);
/* Counts an event. False, with the error set, if the conversion must end. */
bool trace_goes_on(struct trace *trace);
/* As assembly_finish. */
bool trace_finish(struct trace *trace, bool sound, const char *path, int64_t epoch);
