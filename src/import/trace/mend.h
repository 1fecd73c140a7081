/* Mends the strings that PyTorch's profiler writes without escapes: raw quotes, Windows' backslashes and
 * control bytes. Sound JSON passes unchanged. */
#pragma once

#include "base/base.h"

#define MEND_LOOKAHEAD 256
#define MEND_GROWTH 6

/* Zero-initialise it. */
struct mending {
    bool in_string;
    bool is_raw;     /* This string's backslashes escape nothing. */
    bool is_broken;  /* This string has been counted. */
    int64_t strings; /* That were mended. */
    uint64_t lists;  /* A bit for each enclosing array or object, the innermost lowest: 1 for an array. */
};

/* Writes up to MEND_GROWTH bytes for each that it takes, and sets `size` to how many it took. Unless
 * `is_last`, it leaves some MEND_LOOKAHEAD for the next call. Returns the bytes written. */
size_t mend_text(struct mending *mending, const char *text, size_t *size, bool is_last, char *out);
