/* The runs of `inspect` after its first. */
#pragma once

#include "capture/launch/launch.h"
#include "metrics/scope.h"

#define INSPECT_RUNS 3

/* Picks kernels from the profile that `first` has left in `folder`, and adds to that what each further run
 * measures. `input` is where stdin stood before the first. Returns how the last run ended, with `failed` set
 * if anything is missing. */
struct launch_result reruns_make(const struct launch *first, struct launch_result result, const char *folder,
                                 const struct scopes *wanted, off_t input);
