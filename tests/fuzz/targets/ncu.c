/* A byte that chooses the reader, then an Nsight Compute report. Only the seeds are its own. */
#include "fuzz.h"

void fuzz_ncu(char *input, size_t size)
{
    fuzz_log(input, size);
}
