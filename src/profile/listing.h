/* What NVIDIA's nvdisasm prints of a kernel. It takes most of a second whatever the kernel's size, so
 * several run side by side, and what they print is cached. */
#pragma once

#include "profile/code.h"

#include <sys/types.h>

struct listing {
    char *program, *cached, *text;
    pid_t child;
    int output;
    struct error err;
};

void listing_begin(struct listing *listing, const struct code_module *module, const char *kernel);
/* Waits for the text, which the caller frees. NULL on failure. */
char *listing_end(struct listing *listing, struct error *err);
