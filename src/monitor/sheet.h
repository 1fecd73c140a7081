/* Writes samples in Prometheus's text format, with the labels of their process and GPU. */
#pragma once

#include "monitor/member.h"

#include <stdio.h>

struct sheet {
    FILE *file;
    const struct family *family;
    bool titled;
    struct member *member;
    const struct gpu_usage *gpu;
};

enum family_scope { OF_MONITOR, OF_PROCESS, OF_GPU };
enum family_measure { COUNT, BYTES, SECONDS, RATIO }; /* The last two are given in billionths. */

/* Its samples stand together, so each family goes through all processes. */
struct family {
    const char *name, *type, *help;
    enum family_scope scope;
    void (*put)(struct sheet *sheet);
    enum family_measure measure;
};

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `more` has labels' names and values in turn, and may be NULL. What is unknown is left out. */
void sheet_put(struct sheet *sheet, const char *const *more, int64_t value);
/* The same for a part of a histogram. */
void sheet_put_part(struct sheet *sheet, const char *suffix, const char *const *more, int64_t value,
                    bool in_billionths);
