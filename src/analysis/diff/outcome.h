/* How a comparison ends. */
#pragma once

enum diff_outcome {
    DIFF_PASSED,
    DIFF_FAILED,    /* B is not shown to be within the limit; notes say why. */
    DIFF_UNDECIDED, /* Samples cannot tell whether it is; a note says why. */
    DIFF_NO_KERNELS /* The two have no timed kernels to compare; a note says so. */
};
