/* Whole reads and writes. On failure errno says why. */
#pragma once

#include "base/base.h"

bool file_write_all(int fd, const void *bytes, size_t size);
/* Fewer bytes than asked for only at the end of the file; -1 on failure. */
int64_t file_read_at(int fd, void *bytes, size_t size, int64_t offset);
/* Reads up to size - 1 bytes of a small file, such as one in /proc, and adds a NUL; -1 on failure. */
int64_t file_read_small(const char *path, char *text, size_t size);
/* Moves a descriptor clear of the standard ones, which a program may have closed and still write to. */
int file_above_stderr(int fd);
/* As mkdir -p. */
bool file_make_folders(const char *path);
/* Whether both paths lead to one file that exists, through whatever links. */
bool file_is_same(const char *path, const char *other);
/* What an ordinary user can still write on the file system of `path`; UNKNOWN if it does not say. */
int64_t file_free_bytes(const char *path);
/* False where the file system refuses locks, as Lustre does without its flock option. */
bool file_has_locks(const char *path);
