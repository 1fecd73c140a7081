/* A script is a list of words. Each is a step, NAME or NAME=ARGUMENT,..., which may be followed by a block of
 * steps between the words { and }. `scripted` with no arguments lists the steps. */
#pragma once

#include "standin.h"

struct script {
    char **words;
    int count;
};

struct step {
    const char *word, *arguments[4]; /* NULL where none is given. */
    struct script block;
};

struct step_kind {
    const char *name, *help;
    void (*run)(const struct step *step);
    struct step_kind *next;
};

void script_register(struct step_kind *kind);
void script_run(struct script script);

/* Defines a step, in any file of this folder. The function body that follows sees `step`. */
#define STEP(name, help) \
    static void step_##name(const struct step *step); \
    __attribute__((constructor)) static void register_##name(void) \
    { \
        static struct step_kind kind = {#name, help, step_##name}; \
        script_register(&kind); \
    } \
    static void step_##name(__attribute__((unused)) const struct step *step)

/* An argument, or the fallback where it is left out. A bad one ends the program. */
int64_t step_number(const struct step *step, int index, int64_t fallback);
int64_t step_duration(const struct step *step, int index, int64_t fallback);
int64_t step_size(const struct step *step, int index, int64_t fallback);

/* Starts CUDA if need be, and returns the calling thread's chosen stream. */
CUstream script_stream(void);
/* The calling thread's NVTX domain. */
void *script_domain(void);
