/* What the files of this folder share. Importers use import/assembly/assembly.h.
 *
 * An event waits in a sorter as the few columns that differ from one to the next, and the number of a pattern
 * that holds the rest. */
#pragma once

#include "base/idmap.h"
#include "base/pool.h"
#include "format/builder.h"
#include "import/sorter.h"

#define MOST_ARGS 32
#define NEVER_ENDED (INT64_C(1) << 62) /* No time is as late. */

/* One process of the file. */
struct part {
    struct assembly *assembly;
    struct builder *builder;
    size_t number;
    struct process_row process; /* Written at the end. Its time is filled in. */
    struct idmap contexts, communicators;
    int64_t earliest;
};

struct left_out {
    const char *what;
    int64_t count;
};

struct assembly {
    struct conversion *conversion;
    struct error *err;
    bool failed;
    VEC(struct part *) parts;
    struct pool patterns;
    int64_t pattern_bytes, unreadable;
    int64_t shift; /* Added to all times on their way out. */
    struct sorter by_time, by_correlation;
    VEC(struct left_out) left_out;
};

/* For ROW_FRAME the row is a scope's frame. */
struct pattern {
    int64_t part, kind, arg_count;
    int64_t thread;     /* Of a scope or a tensor. */
    int64_t name, more; /* A range's name and domain; in `more`, the stack that an operator states. */
    int64_t words[];    /* The row, then the arguments. */
};

/* Kinds of scope, and then of other events, in the order in which they nest when their times are equal. */
enum nesting { NESTING_PYTHON, NESTING_RANGE, NESTING_OPERATOR, NESTING_EVENT };

/* In `by_correlation`, a call has this in place of a start, and its range, stack and role as values. */
#define CALL_KEY INT64_MIN

static inline const struct pattern *pattern_of(const struct assembly *assembly,
                                               const struct sorted_item *item)
{
    return (const struct pattern *)assembly->patterns.items.at[item->values[0]].bytes;
}

/* Sets the item's values. `row` has room for ROW_MAX_COLUMNS. */
void pattern_pack(struct assembly *assembly, const struct pattern *head, const void *row,
                  const struct arg_row *args, struct sorted_item *item);
void pattern_unpack(const struct assembly *assembly, const struct sorted_item *item, int64_t start,
                    int64_t *row);
/* Writes an unpacked row, and its arguments. */
void pattern_write(const struct assembly *assembly, const struct pattern *pattern, int64_t *row);
/* False, with the error set, once the assembly has failed or outgrown its limits. */
bool pattern_has_room(struct assembly *assembly);
