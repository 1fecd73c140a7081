/* Follows YAJL through a trace, and hands on the objects that matter, one at a time. All else is passed over
 * unseen, the author's environment included. */
#pragma once

#include "base/error.h"
#include "import/trace/object.h"

#include <yajl/yajl_parse.h>

enum trace_section {
    SECTION_OTHER,
    SECTION_EVENT,  /* An item of traceEvents, or of a bare array. */
    SECTION_DEVICE, /* An item of deviceProperties. */
    SECTION_RANKS,  /* distributedInfo. */
    SECTION_TOP,    /* A number or a string at the top, as an object's only member. */
};

/* False, with the error set, ends the walk. */
typedef bool trace_visit_fn(void *context, enum trace_section section, const struct trace_object *object);

struct walker {
    trace_visit_fn *visit;
    void *context;
    struct error *err;
    bool failed;
    int64_t skipped; /* This many objects are not handed on, since they have been. */
    int64_t objects, tokens;
    bool saw_events;

    yajl_handle parser;
    enum trace_section section;
    int depth;
    int object_depth; /* At which this section's objects have their members. */
    int deaf_depth;   /* Nothing is kept until the depth is below this again; 0 if it is. */
    int lists;        /* That are open in the present value. */
    bool in_object, in_args, is_bare, list_is_empty;
    struct trace_member member;
    struct trace_object object;
};

/* Begins a document; with `in_events`, one that goes on inside traceEvents as the last one was. */
void walker_begin(struct walker *walker, bool in_events);
void walker_free(struct walker *walker);
