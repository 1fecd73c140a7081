/* Makes recordings of events that come in any order and say nothing of each other, in bounded memory.
 *
 * Calls get the ranges, Python frames and operators that were open on their thread, and GPU work gets those
 * of its call. Times are the file's own, from 0 up; an event with others is counted as unreadable. */
#pragma once

#include "import/assembly/parts.h"
#include "import/importer.h"

/* Times that may be negative are given with this added. */
#define ASSEMBLY_BIAS_NS (INT64_C(1) << 44)

struct arguments {
    size_t count;
    struct arg_row at[MOST_ARGS];
};

/* A time during which a Python function, a module or an operator was open. */
struct scope {
    int64_t start, end, thread;
    int64_t order;          /* Of two with the same times, the lower is the outer. */
    struct frame_row frame; /* Its parent is filled in. */
    int64_t sequence;       /* Autograd's number, or UNKNOWN. */
    int64_t stack;          /* The Python stack that an operator states, or 0. */
};

static inline struct assembly assembly_new(struct conversion *conversion, struct error *err)
{
    return (struct assembly){conversion, err};
}

/* NULL on failure. */
struct part *assembly_add_part(struct assembly *assembly, int64_t pid);
/* Any row that begins with a time, but for a range. `arguments` may be NULL. */
void part_add(struct part *part, enum row_kind kind, const void *row, const struct arguments *arguments);
void part_add_range(struct part *part, const struct range_row *range, const char *name, const char *domain);
void part_add_scope(struct part *part, const struct scope *scope);
void part_add_tensor(struct part *part, const struct tensor_row *tensor, int64_t thread);
void part_label(struct part *part, enum object_kind object, int64_t id, const char *name);

/* A frame of this kind that says nothing else yet. */
struct frame_row part_frame(struct part *part, enum frame_kind kind, const char *name);

/* Each does nothing for NULL, "" or NaN, or when the list is full. */
void arguments_add_text(struct arguments *list, struct part *part, const char *key, const char *text);
void arguments_add_number(struct arguments *list, struct part *part, const char *key, double value,
                          enum value_unit unit);

/* Counts events that are not imported, for a notice. `what` is a constant, in the plural. */
void assembly_leave_out(struct assembly *assembly, const char *what, int64_t count);
/* A notice about the whole file. There must be a part. */
void assembly_notice(struct assembly *assembly, enum severity severity, const char *format, ...)
    PRINTF_LIKE(3);
/* To be asked now and then. False, with the error set, if the conversion must end. */
static inline bool assembly_is_sound(struct assembly *assembly)
{
    return pattern_has_room(assembly);
}

/* Writes all, if `sound`, and frees the assembly. `epoch` is the time that the file's 0 stands for. A process
 * without a command is called after `path`. */
bool assembly_finish(struct assembly *assembly, bool sound, enum origin origin, const char *path,
                     int64_t epoch);
