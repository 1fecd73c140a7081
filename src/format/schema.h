/* Every kind of row in a recording, listed once.
 *
 * A row is a struct of 64-bit columns, named KIND_row. In the lists under rows/, C(name, TYPE, meaning) is a
 * plain column, which may go on with its `.unit` and `.role`, and E(name, ENUM, meaning) one whose values
 * have labels. Files identify kinds by number and columns by position, so both lists only ever grow at the
 * end. */
#pragma once

#include "base/base.h"
#include "format/rows/collectives.h"
#include "format/rows/counters.h"
#include "format/rows/framework.h"
#include "format/rows/general.h"
#include "format/rows/gpu.h"
#include "format/rows/host.h"
#include "format/rows/meta.h"
#include "format/rows/openacc.h"
#include "format/rows/sampled.h"

#include <string.h>

/* clang-format off */
#define ROW_KINDS(K) \
    K(FRAME, frame, "NVTX range paths and stack frames, as a tree") \
    K(PROCESS, process, "the recorded process") \
    K(ENDING, ending, "how the process or its recording ended") \
    K(FACT, fact, "settings and versions") \
    K(NOTICE, notice, "messages from the agent") \
    K(LOSS, loss, "records that were dropped") \
    K(LABEL, label, "names given to threads, streams and the like") \
    K(DEVICE, device, "GPUs") \
    K(CONTEXT, context, "CUDA contexts") \
    K(STREAM, stream, "CUDA streams") \
    K(CLOCK, clock, "readings of both host clocks") \
    K(API, api, "CUDA calls") \
    K(LAUNCH, launch, "kernel and graph launches, as issued") \
    K(SYNC, sync, "synchronisation") \
    K(RANGE, range, "NVTX ranges and marks") \
    K(KERNEL, kernel, "kernel runs") \
    K(COPY, copy, "memory copies") \
    K(MEMSET, memset, "memsets") \
    K(MEMORY, memory, "allocations and releases") \
    K(UNIFIED, unified, "unified-memory migrations and faults") \
    K(OVERHEAD, overhead, "time taken by the driver and by CUPTI") \
    K(COUNTER, counter, "hardware counter values, by launch") \
    K(SAMPLE, sample, "device-wide quantities over time") \
    K(PC_SAMPLE, pc_sample, "stall samples, by instruction") \
    K(CPU_SAMPLE, cpu_sample, "host stack samples") \
    K(OPENACC, openacc, "OpenACC runtime events") \
    K(OPENMP, openmp, "OpenMP runtime events") \
    K(GRID, grid, "which kernel launched which, under dynamic parallelism") \
    K(NVLINK, nvlink, "NVLink connections") \
    K(PCIE, pcie, "GPUs and the PCI bridges above them") \
    K(SYMBOL, symbol, "names of native frames, added after the run") \
    K(SPAN, span, "stretches of time that have no kind of their own") \
    K(ARG, arg, "arguments of spans, calls and GPU work") \
    K(LEVEL, level, "quantities of a process that change in steps") \
    K(WINDOW, window, "when recording paused and went on") \
    K(COUNTED, counted, "kernel launches that were counted and not timed") \
    K(REPLAY, replay, "graph replays that were timed as a whole") \
    K(NODE, node, "what the graphs of those replays hold") \
    K(PROGRESS, progress, "how far streams had got") \
    K(OPERATOR, operator, "calls of a framework's operators under which GPU work was issued") \
    K(TENSOR, tensor, "blocks inside a framework's caching allocator") \
    K(COMMUNICATOR, communicator, "groups of ranks that communicate, once for each member in the process") \
    K(COLLECTIVE, collective, "collectives, sends and receives, as issued") \
    K(CARRIER, carrier, "the kernels that were launched for those") \
    K(COLLECTIVE_NODE, collective_node, "the collectives that graphs' kernels carry out") \
    K(WHEREABOUTS, whereabouts, "where threads were when an attach began, or collectives had stopped") \
    K(INSTRUCTION, instruction, "what each instruction did in one launch of its kernel") \
    K(CODE, code, "the modules that hold inspected kernels") \
    K(LISTING, listing, "the source lines of those kernels")

enum row_kind {
    ROW_STRING, /* Not rows: text, with the ids that STRING columns hold. */
#define K(UPPER, lower, meaning) ROW_##UPPER,
    ROW_KINDS(K)
#undef K
    ROW_KIND_COUNT
};

enum field_type {
    FIELD_INT,
    FIELD_SERIAL,  /* An integer that is usually near the previous row's. */
    FIELD_ADDRESS,
    FIELD_TIME,    /* Nanoseconds since the Unix epoch. */
    FIELD_END,     /* A time that is usually soon after the previous column's. */
    FIELD_REAL,    /* A double; NaN when unknown. */
    FIELD_STRING,  /* A string id; 0 for none. */
    FIELD_FRAME,   /* A frame id; 0 for none. */
    FIELD_ENUM,
};

#define FIELD_C_INT int64_t
#define FIELD_C_SERIAL int64_t
#define FIELD_C_ADDRESS int64_t
#define FIELD_C_TIME int64_t
#define FIELD_C_END int64_t
#define FIELD_C_REAL double
#define FIELD_C_STRING int64_t
#define FIELD_C_FRAME int64_t
#define ROW_MEMBER(name, type, ...) FIELD_C_##type name;
#define ROW_ENUM_MEMBER(name, labels, meaning) int64_t name;
/* may_alias: generic code reads and writes rows as arrays of int64_t. */
#define K(UPPER, lower, meaning) \
    struct __attribute__((may_alias)) lower##_row { UPPER##_COLUMNS(ROW_MEMBER, ROW_ENUM_MEMBER) };
ROW_KINDS(K)
/* The start of a kernel_row, copy_row or memset_row. */
K(WORK, work, "")
/* Their end. */
K(SAMPLING, sampling, "")
#undef K
/* clang-format on */

#define ROW_MAX_COLUMNS 40

/* What a column is to code that serves every kind of row. */
enum field_role {
    HOLDS_OTHER,
    HOLDS_NAME,   /* What the event is called. */
    HOLDS_KERNEL, /* A kernel's symbol. */
    HOLDS_CORRELATION,
    HOLDS_DEVICE,
    HOLDS_STREAM,
    HOLDS_RANGE,
    HOLDS_CAPTURE_RANGE,
    HOLDS_DETAIL, /* Shown in another form, or of no use to a reader. Any number of columns may have it. */
};

struct field {
    const char *name;
    enum field_type type;
    const char *meaning;
    enum value_unit unit;
    enum field_role role;
    const char *const *labels; /* For FIELD_ENUM. */
    size_t label_count;
};

struct row_schema {
    const char *name, *meaning;
    const struct field *fields;
    size_t field_count;
};

extern const struct row_schema row_schemas[ROW_KIND_COUNT];

/* Whether readers show it. `counted` rows they show as kernels, and code as instructions. */
static inline bool schema_is_shown(enum row_kind kind)
{
    return kind != ROW_STRING && kind != ROW_COUNTED && kind != ROW_CODE;
}

/* Sets of kinds, and of one kind's columns. */
#define KIND_BIT(kind) (UINT64_C(1) << (kind))
#define WORK_KINDS (KIND_BIT(ROW_KERNEL) | KIND_BIT(ROW_COPY) | KIND_BIT(ROW_MEMSET))
/* With these, sums of GPU time are whole: see analysis/estimate.h. */
#define GPU_TIME_KINDS (WORK_KINDS | KIND_BIT(ROW_REPLAY))
#define COLUMN_INDEX(lower, column) (offsetof(struct lower##_row, column) / sizeof(int64_t))
#define COLUMN_BIT(lower, column) (UINT64_C(1) << COLUMN_INDEX(lower, column))
#define ALL_COLUMNS UINT64_MAX
/* For one of GPU_TIME_KINDS. */
#define SAMPLING_START(kind) (row_schemas[kind].field_count - sizeof(struct sampling_row) / sizeof(int64_t))
#define SAMPLING_BIT(kind, column) (COLUMN_BIT(sampling, column) << SAMPLING_START(kind))

/* Makes every column unknown. Start each new row with it: a zero would claim to be a measurement. */
#define row_clear(row) memset((row), 0xff, sizeof *(row))

/* The label of an enum column's value, such as "HtoD"; NULL for a value without one. */
const char *schema_label(enum row_kind kind, size_t column, int64_t value);
/* The first column that has this role; UNKNOWN if there is none. */
int schema_column(enum row_kind kind, enum field_role role);
/* Whether a column is worth listing beside an event's name, times and stack. */
bool schema_is_property(enum row_kind kind, size_t column);
/* A `unit` column's value; plain if this build does not know it. */
enum value_unit schema_unit(int64_t stored);
/* Whether the argument is this row's. */
bool arg_describes(const struct arg_row *arg, enum row_kind kind, const void *row);

static inline bool work_is_timed(const struct work_row *work)
{
    return work->start != UNKNOWN && work->end >= work->start;
}

static inline bool work_has_flag(const struct work_row *work, enum work_flag flag)
{
    return work->flags != UNKNOWN && (work->flags & flag);
}

/* How many operations a kernel, copy or memset row stands for: more than one for a batch of copies. */
static inline int64_t work_count(enum row_kind kind, const void *row)
{
    return kind == ROW_COPY ? min64(max64(((const struct copy_row *)row)->copies, 1), INT32_MAX) : 1;
}

static inline const struct sampling_row *work_sampling(enum row_kind kind, const void *row)
{
    size_t start = kind == ROW_KERNEL ? COLUMN_INDEX(kernel, issued) : SAMPLING_START(kind); /* For speed. */
    return (const struct sampling_row *)((const int64_t *)row + start);
}

/* When it began or, if it has no times, when it was issued. */
static inline int64_t work_moment(enum row_kind kind, const void *row)
{
    int64_t start = ((const struct work_row *)row)->start;
    return start == UNKNOWN ? work_sampling(kind, row)->issued : start;
}

/* From what counted_grid and counted_block made. */
static inline void kernel_set_shape(struct kernel_row *kernel, int64_t grid, int64_t block)
{
    bool known = grid != UNKNOWN && block != UNKNOWN;
    kernel->grid_x = known ? grid & 0x7fffffff : UNKNOWN;
    kernel->grid_y = known ? grid >> 31 & 0xffff : UNKNOWN;
    kernel->grid_z = known ? grid >> 47 & 0xffff : UNKNOWN;
    kernel->block_x = known ? block & 0xfff : UNKNOWN;
    kernel->block_y = known ? block >> 12 & 0xfff : UNKNOWN;
    kernel->block_z = known ? block >> 24 & 0xfff : UNKNOWN;
    kernel->dynamic_shared = known ? block >> 36 & 0x7ffffff : UNKNOWN;
}

#define AS_WORK(row) ((const struct work_row *)(const void *)(row))
