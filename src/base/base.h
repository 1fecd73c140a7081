/* Small definitions that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A value that was not measured. Read as a double, the same bits are a NaN. */
#define UNKNOWN INT64_C(-1)

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE __attribute__((always_inline)) inline
#define HOT_PATH __attribute__((flatten)) /* All that it calls is inlined, but for what is cold. */
#define HOT_DATA \
    __attribute__((section(".data.hot"))) /* Read at every launch, so kept in few cache lines. \
                                           */
#define COLD_PATH __attribute__((noinline, cold))

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Three-way comparison for qsort callbacks. */
static inline int compare64(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* The qsort callback for an array of int64_t. */
static inline int compare_int64s(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}
