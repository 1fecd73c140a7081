/* A byte that chooses the reader, then an Nsight Systems database, in either form that nvprof.c takes. Only
 * the seeds are its own. */
#include "fuzz.h"

void fuzz_nsys(char *input, size_t size)
{
    fuzz_nvprof(input, size);
}
