/* What the generators share. */
#pragma once

#include "base/text.h"

#include <stdio.h>

#define EPOCH (INT64_C(1750000000) * NS_PER_S)

struct number_option {
    const char *name, *meaning;
    int64_t *value, fallback;
};

/* For a list of X(name, fallback, meaning), and a struct `options` with those members. */
#define OPTION_MEMBER(name, fallback, meaning) int64_t name;
#define OPTION_ENTRY(name, fallback, meaning) {"--" #name, meaning, &options.name, fallback},

/* Reads "FOLDER [--OPTION NUMBER]...". */
static inline bool read_options(int argc, char **argv, const struct number_option *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *all[i].value = all[i].fallback;
    bool good = argc > 1 && argv[1][0] != '-';
    for (int word = 2; good && word < argc; word += 2) {
        size_t i = 0;
        while (i < count && !text_equals(argv[word], all[i].name))
            i++;
        good = i < count && argv[word + 1] && text_to_int(argv[word + 1], all[i].value);
    }
    return good;
}

static inline int show_usage(const char *program, const struct number_option *all, size_t count)
{
    fprintf(stderr, "Usage: %s FOLDER [--OPTION NUMBER]...\n", program);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "  %-14s %s (default %lld)\n", all[i].name, all[i].meaning,
                (long long)all[i].fallback);
    return 2;
}

static inline double uniform(uint64_t *random)
{
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*random >> 11) * 0x1p-53;
}

/* Within 3% as a rule, and now and then half as long again. */
static inline int64_t jittered(uint64_t *random, int64_t ns)
{
    double a = uniform(random), b = uniform(random);
    return (int64_t)((double)ns * (0.97 + 0.03 * (a + b) + (a > 0.995 ? b / 2 : 0)));
}
