/* The folders where what took long to work out is kept between runs. */
#pragma once

#include "base/base.h"

#define CACHE_TIMELINES "timelines"
#define CACHE_IMPORTS "imports"
#define CACHE_LISTINGS "listings"

/* Made if need be; the caller frees it. NULL if there is none that can be written. */
char *cache_folder(const char *purpose);
/* Removes the files that were used longest ago, down to the stated age and size. */
void cache_prune(const char *folder);
/* Keeps a text in a private file of such a folder, and prunes that. Failing only leaves it out. */
void cache_keep(const char *path, const char *text);
/* To be freed. NULL unless all that was kept is there. */
char *cache_recall(const char *path);
/* Changes with `content` and with this program, whose results may come out otherwise. */
uint64_t cache_key(uint64_t content);
/* Changes when the file does. */
uint64_t cache_hash_file(const char *path, uint64_t hash);
