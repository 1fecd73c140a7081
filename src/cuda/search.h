/* Where copies of CUPTI and nvdisasm are installed: the search paths, toolkits, wheels and conda
 * environments. */
#pragma once

#include "base/base.h"

#define SEARCH_ADVICE \
    "Install one with `pip install nvidia-cuda-cupti` (nvidia-cuda-cupti-cu12 for a CUDA 12 driver), " \
    "or name one with --cupti PATH"

/* Offers each copy, likeliest first and perhaps twice, until `accept` returns true. `program` is an
 * executable whose own environment is searched too, or NULL for this process's. */
bool search_cupti(const char *program, bool (*accept)(void *context, const char *path), void *context);
/* The same for what a user named: the library, its folder, a toolkit or an environment. */
bool search_cupti_at(const char *given, bool (*accept)(void *context, const char *path), void *context);
/* The same for NVIDIA's disassembler, or only the one that WARPSPY_NVDISASM names. */
bool search_nvdisasm(bool (*accept)(void *context, const char *path), void *context);
