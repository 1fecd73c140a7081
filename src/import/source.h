/* Reads a file from its start, gzipped or not, within the limits of bounds.h, and shows how far it is. */
#pragma once

#include "base/error.h"

#include <zlib.h>

struct source_file {
    gzFile file;
    int64_t size, unpacked;
    bool is_cut; /* The packed stream ended early, or was damaged from there on. */
};

/* False if it is too large, for those who read it in their own way. */
bool source_file_fits(const char *path, struct error *err);
bool source_file_open(struct source_file *source, const char *path, struct error *err);
/* Fewer than `size` bytes only at the end; -1 on failure. */
int64_t source_file_read(struct source_file *source, void *bytes, size_t size, struct error *err);
void source_file_close(struct source_file *source);
