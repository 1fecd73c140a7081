/* What CUDA calls returned. */
#pragma once

#include "format/schema.h"

/* "Not ready" is a query's answer, not a failure. Both APIs have this number for it. */
#define ERRORS_NOT_READY 600

#define ERRORS_OUT_OF_MEMORY 2

static inline bool errors_is_failure(int64_t result)
{
    return result > 0 && result != ERRORS_NOT_READY;
}

/* Such as "cudaErrorIllegalAddress"; NULL for success, and for a code that this build does not know. */
const char *errors_name(int64_t layer, int64_t result);
