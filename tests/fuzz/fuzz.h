/* What the fuzz targets share. Each takes any bytes, and works in the current folder. */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

#define FUZZ_TARGETS(T) \
    T(recording) \
    T(rows) \
    T(nvprof) T(log) T(trace) T(nsys) T(xplane) T(ncu) T(config) T(project) T(metrics) T(names) T(http)

/* `input` is the target's own copy, and is followed by a NUL. */
typedef void fuzz_fn(char *input, size_t size);
#define T(name) fuzz_fn fuzz_##name;
FUZZ_TARGETS(T)
#undef T

/* Exits if there is none of that name. */
fuzz_fn *fuzz_find(const char *name);
void fuzz_run(fuzz_fn *target, const void *bytes, size_t size);

_Noreturn void fuzz_fail(const char *what);
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))

/* Saves the bytes, and returns the file's path. */
const char *fuzz_file(const void *bytes, size_t size);
/* The text up to the next tab, or "" when there is no more. */
const char *fuzz_cell(char **line);

/* Collects what is written to `file`, and at the end checks that it is what it claims to be. */
struct written {
    FILE *file;
    char *text;
    size_t size;
};
enum promise { ANY_BYTES, SOUND_JSON, SAFE_ON_TERMINAL };
FILE *written_begin(struct written *written);
void written_end(struct written *written, enum promise promise);

/* Has one of the views, exports and layouts read the profile, which may be NULL, and frees it. */
void examine(const struct profile *profile, uint8_t choice);
void examine_file(const char *path, uint8_t choice);
/* Makes that all of them, so that a saved input keeps its meaning when views are added. */
extern bool examine_everything;

/* The first rows of a profile, as an input for the `rows` target. */
void rows_print(const struct profile *profile, FILE *out);
