/* Allocators that cannot fail, and a growing array on top of them. Not for code that the agent links. */
#pragma once

#include "base/base.h"

#include <stdlib.h>

/* Defined by the program. The agent has none, so using these allocators there fails to link. */
_Noreturn void out_of_memory(void);

#define NEVER_NULL __attribute__((returns_nonnull))
void *must_calloc(size_t count, size_t size) NEVER_NULL;
void *must_realloc(void *block, size_t count, size_t size) NEVER_NULL;
char *must_strdup(const char *text) NEVER_NULL;
char *must_strndup(const char *text, size_t length) NEVER_NULL;
char *must_asprintf(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
/* What can be read of a file from `offset` on, and a NUL. */
char *must_read_rest(int fd, int64_t offset, size_t *size) NEVER_NULL;
/* A path of the folder that holds this one. */
char *must_folder_of(const char *path) NEVER_NULL;

/* A growing array. Zero-initialise it; pointers into it last until it next grows. */
#define VEC(type) \
    struct { \
        type *at; \
        size_t count, capacity; \
    }

/* Makes room for `wanted` items; new room is zeroed. Returns the possibly moved items. */
void *vec_reserve_items(void *items, size_t *capacity, size_t wanted, size_t item_size) NEVER_NULL;

#define vec_reserve(vec, wanted) \
    ((vec)->at = \
         (vec)->at && (size_t)(wanted) <= (vec)->capacity \
             ? (vec)->at \
             : vec_reserve_items((vec)->at, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->at))))
/* Adds one item and returns its address. The item is zeroed unless the vector was cut short before. */
#define vec_add(vec) (vec_reserve(vec, (vec)->count + 1), &(vec)->at[(vec)->count++])
#define vec_push(vec, ...) \
    do { \
        __typeof__(*(vec)->at) pushed_ = (__VA_ARGS__); \
        *vec_add(vec) = pushed_; \
    } while (0)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `item` is a declared name. */
#define vec_each(item, vec) \
    for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)
#define vec_sort(vec, compare) \
    ((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof(__typeof__(*(vec)->at)), compare) : (void)0)
#define vec_free(vec) (free((vec)->at), (vec)->at = NULL, (vec)->count = (vec)->capacity = 0)
