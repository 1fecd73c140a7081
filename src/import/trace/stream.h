/* Streams a trace's JSON, gzipped or not, and gets out of it what is intact. */
#pragma once

#include "import/trace/walker.h"

struct stream_damage {
    bool is_cut;          /* It ends early, or cannot be read past some point. */
    int64_t mended, lost; /* Strings, and events. */
};

bool stream_trace(const char *path, trace_visit_fn *visit, void *context, struct stream_damage *damage,
                  struct error *err);
