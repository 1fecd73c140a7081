/* The recordings that one file was converted to, and their copy in the cache. */
#pragma once

#include "base/alloc.h"

typedef VEC(int) converted_files; /* Descriptors of files in memory, one for each process. */

/* Adds an empty one and returns it; -1 on failure, with errno. */
int converted_add(converted_files *files);
/* Where this state of the file is cached, to be freed. NULL if it is small, or there is no cache. */
char *converted_cache_path(const char *path);
/* False, leaving `files` empty, unless the cache has them whole. */
bool converted_load(const char *cached, converted_files *files);
/* A failure only costs the next command its time. */
void converted_save(const char *cached, const converted_files *files);
