/* What the files of the stand-in CUPTI share. */
#pragma once

#include "standin.h"

#include <cupti_pcsampling.h>

/* Begins a function that STANDIN_REFUSE can make fail. */
#define REFUSABLE(error) \
    if (standin_refuses(__func__)) \
    return error

/* The first use of CUPTI hooks it into the driver. */
void cupti_attach(void);
uint32_t cupti_version(void);
/* What to add to a time on the wall clock, to have it on CUPTI's. */
int64_t cupti_clock_lead(void);
/* As CUPTI 12 does once it is refused PC samples. */
extern _Atomic bool cupti_forgot_contexts;
/* True on a thread that is in a resource or buffer callback, where flushing is not allowed. */
extern _Thread_local bool cupti_must_not_flush;

/* Copies a record into the current buffer. With `work`, it stays unfinished until that has run, and its start
 * and end are then written at `times_offset`. */
void buffers_add(const void *record, const struct work *work, size_t times_offset);
/* As on hardware, the node writes its end into its last record, unless a launch has wiped that. */
void buffers_replay_untraced(const struct work *work, bool wiping);
void buffers_drop(size_t records);
void buffers_finalize(void);

/* Zero for a kind that the stand-in does not make. */
size_t records_size(CUpti_ActivityKind kind);
void records_call(const struct call *call);
void records_resource(CUpti_CallbackIdResource event, const CUpti_ResourceData *data);
void records_work(const struct work *work);
void records_memory(CUpti_ActivityMemoryOperationType action, uint64_t address, uint64_t bytes);
void records_migration(uint64_t bytes);
void records_finalize(void);

/* The result of a function that cannot fail, after these expressions. */
#define SUCCEEDS(...) ((void)(__VA_ARGS__), CUPTI_SUCCESS)

/* A counter data image, of ranges or of PM samples. */
struct image {
    size_t count;
    struct image_range {
        double values[2];
        int64_t time;
    } ranges[];
};
#define IMAGE_SIZE(ranges) (sizeof(struct image) + (ranges) * sizeof(struct image_range))

/* A replayed kernel has no times. After one that is measured, CUPTI runs a kernel of its own. */
enum measuring { UNMEASURED, MEASURED, REPLAYED };
enum measuring counters_kernel(const struct work *work, bool instrumented);
void sampling_kernel(const struct work *work);
void instructions_kernel(const struct work *work, bool traced);
/* False if nothing says what instructions do. */
bool instructions_deliver_samples(CUpti_PCSamplingData *data, uint32_t reason);
