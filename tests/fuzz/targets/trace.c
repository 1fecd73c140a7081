/* A byte that chooses the reader, then trace-event JSON, which may be gzipped. Only the seeds are its own. */
#include "fuzz.h"

void fuzz_trace(char *input, size_t size)
{
    fuzz_log(input, size);
}
