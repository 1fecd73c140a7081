/* What CUDA calls returned. */
#pragma once

#include "format/schema.h"

/* "Not ready" is a query's answer, not a failure. Both APIs have this number for it. */
#define ERRORS_NOT_READY 600

/* These too are the same in both. */
#define ERRORS_OUT_OF_MEMORY 2
#define ERRORS_PEER_ALREADY_ENABLED 704
#define ERRORS_NOT_PERMITTED 800
#define ERRORS_NOT_SUPPORTED 801

static inline bool errors_is_failure(int64_t result)
{
    return result > 0 && result != ERRORS_NOT_READY;
}

/* Whether it reports that work has faulted on the GPU, which the context does not survive. */
static inline bool errors_is_fault(int64_t result)
{
    return result == 214 || result == 700 || result == 702 || result == 710 ||
           (result >= 714 && result <= 719);
}

/* Such as "cudaErrorIllegalAddress"; NULL for success, and for a code that this build does not know. */
const char *errors_name(int64_t layer, int64_t result);
