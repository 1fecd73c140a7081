/* A byte that chooses the reader, then XLA's protobuf. Only the seeds are its own. */
#include "fuzz.h"

void fuzz_xplane(char *input, size_t size)
{
    fuzz_log(input, size);
}
