/* The folder where indexes are kept between runs. */
#pragma once

#include "profile/profile.h"

#include "base/base.h"

/* Made if need be; the caller frees it. NULL if there is none that can be written. */
char *cache_folder(void);
/* Removes the indexes that were used longest ago, down to the stated age and size. */
void cache_prune(const char *folder);
/* Changes with the profile's content and with this program, whose analyses may come out otherwise. */
uint64_t cache_key(const struct profile *profile, uint64_t seed);
/* Changes when the file does. */
uint64_t cache_hash_file(const char *path, uint64_t hash);
