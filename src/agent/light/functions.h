/* What is known of each kernel function, so that the driver is asked only once. */
#pragma once

#include "format/schema.h"

#include <cuda.h>

/* A launch takes a CUkernel in a function's place, and so do these. The name is a string id, or 0. */
int64_t functions_name(CUfunction function);
/* Asks the driver each time. NULL if it does not tell. */
const char *functions_symbol(CUfunction function);
/* Sets the registers and the static shared and local memory. That loads the function, as its launch would. */
void functions_describe(CUfunction function, struct kernel_row *row);
/* Counts one more stratum of a function, or of any other family of work, and returns how many came before. */
int64_t functions_count_stratum(uint64_t family);
/* The same for the times that it could not be timed. These are for queues.c. */
int64_t functions_count_refusal(CUfunction function);
enum trust {
    TRUST_NONE,
    TRUST_ENDS,  /* It does not run for good. */
    TRUST_ALONE, /* Nor does it wait for a later launch. */
};
/* Trust only grows. */
void functions_trust(CUfunction function, enum trust trust);
enum trust functions_trust_of(CUfunction function);
