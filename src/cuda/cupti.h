/* CUPTI's tracing interface, behind one function table. */
#pragma once

#include "cuda/library.h"

#include <cupti.h>

/* clang-format off */
#define CUPTI_FUNCTIONS(F, O) \
    F(cuptiGetVersion) \
    F(cuptiGetResultString) \
    F(cuptiGetTimestamp) \
    F(cuptiSubscribe) \
    O(cuptiSubscribe_v2) \
    F(cuptiUnsubscribe) \
    F(cuptiFinalize) \
    F(cuptiEnableCallback) \
    F(cuptiEnableDomain) \
    F(cuptiGetCallbackName) \
    F(cuptiGetContextId) \
    F(cuptiGetStreamIdEx) \
    O(cuptiGetDeviceId) \
    O(cuptiGetGraphId) \
    O(cuptiGetGraphExecId) \
    O(cuptiGetGraphNodeId) \
    O(cuptiSetThreadIdType) \
    O(cuptiDeviceSupported) \
    F(cuptiActivityRegisterCallbacks) \
    F(cuptiActivitySetAttribute) \
    F(cuptiActivityEnable) \
    O(cuptiActivityEnableAndDump) \
    F(cuptiActivityDisable) \
    F(cuptiActivityFlushAll) \
    F(cuptiActivityFlushPeriod) \
    F(cuptiActivityGetNextRecord) \
    F(cuptiActivityGetNumDroppedRecords) \
    O(cuptiActivityEnableLatencyTimestamps) \
    O(cuptiActivityConfigureUnifiedMemoryCounter)
/* clang-format on */

/* What differs between the versions that we run with. */
struct cupti_abilities {
    bool names_holder; /* Subscribing can say who has it. From 13.3 that call asks to share CUPTI instead. */
    bool counts_batches, names_processors; /* Earlier copy and unified-memory records end before these. */
    bool allocates_ports;                  /* NVLink records point to their ports. */
    bool takes_append_mode;                /* In PM sampling's parameters. */
    bool bears_refusal;                    /* Of a buffer. Earlier versions crash. */
    bool switches_kernels_off;             /* Earlier versions can deadlock. */
    bool wipes_graphs;                     /* Undocumented: see activity_pause_work. */
    bool measures_outside_ranges;          /* Earlier versions count nothing outside a pushed range. */
    bool completes_in_place;               /* Undocumented: see agent/cupti/buffers.c. */
};

struct cupti {
    CUPTI_FUNCTIONS(LIBRARY_MEMBER, LIBRARY_MEMBER)
    void *handle; /* For binding further tables with library_bind. */
    uint32_t version;
    struct cupti_abilities can;
    char path[PATH_MAX];
};

#define CUPTI_DOES_NOT_START \
    "it does not start. From 13.2, CUPTI needs a working NVIDIA driver even to list counters; where " \
    "there is none, use an earlier one: `pip install 'nvidia-cuda-cupti<13.2'`"

/* The value of the CUPTI setting that forbids a search. */
#define CUPTI_NO_SEARCH "none"

/* Loads this copy, which must be 12.6 or later. It stays loaded. */
bool cupti_load(struct cupti *cupti, const char *path, struct error *err);
/* Loads the copy that this process has mapped; else `preferred`; else, if that is "", the first one found
 * that a driver of this version can run (any, for version 0). */
bool cupti_load_best(struct cupti *cupti, const char *preferred, int driver_version, struct error *err);
/* Whether a driver of this version can run it. Within one major version, any can. */
bool cupti_suits_driver(const struct cupti *cupti, int driver_version, struct error *err);

const char *cupti_error(const struct cupti *cupti, CUptiResult result);
/* Such as "12.8" or "13.0.1". */
void cupti_version_text(uint32_t version, char text[static 32]);
