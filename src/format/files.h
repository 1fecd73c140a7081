/* The files of one recording, read as one: a single file, or segments, of which any may be missing. */
#pragma once

#include "format/reader.h"
#include "format/segment.h"

struct recorded_file {
    char *path;
    struct segment_head head; /* All zeros unless it is a segment. */
    size_t first_chunk;
    int64_t closed_at; /* When the next segment took over; 0 if that is not known. */
    int64_t floor;     /* For the reader's use. */
    int held;          /* A descriptor that keeps it readable even if it is deleted; or 0. */
    bool after_gap;    /* It does not go on from the file before it in the list, or from the very start. */
};

/* Zero-initialise it. */
struct recorded_files {
    VEC(struct recorded_file) files; /* In their order. */
    bool follows;                    /* Segments that appear beside them are added. */
    bool holds;                      /* Segments are held open as they are added, while descriptors abound. */
    size_t current;                  /* The file that `index` has reached. */
    struct chunk_index index;
};

/* Adds a file, if it is the first or a later segment of the same series. */
void files_add(struct recorded_files *files, const char *path);
/* The same, but false if it is no segment, or has been deleted. */
bool files_add_segment(struct recorded_files *files, const char *path);
/* Takes out the segments before that number. Call before files_index. */
void files_drop_before(struct recorded_files *files, int64_t number);
/* Adds all that there is of the recording whose first segment is or was at `first`, and sets `follows`. */
void files_add_all(struct recorded_files *files, const char *first);
/* Adds the segments beside the one that is or was at `path`, from after the last that has been added. */
void files_add_later(struct recorded_files *files, const char *path);
void files_free(struct recorded_files *files);

/* Indexes what they have gained. What a segment repeats is left out, but for its names; after a gap, only
 * what cannot have changed is. `running` says that the process is alive. */
bool files_index(struct recorded_files *files, bool running, struct error *err);
/* The file that holds a chunk of the index. */
const struct recorded_file *files_of_chunk(const struct recorded_files *files, size_t chunk);

/* Where bodies are read from: it keeps one of the files open at a time. */
struct files_reader {
    int fd; /* To begin with -1, or, with no files listed, the one that was indexed. */
    const struct recorded_file *file; /* The one that it has opened. */
    bool owns;
};

/* As reader_body, for a chunk of the index. */
bool files_read_body(const struct recorded_files *files, struct files_reader *reader, size_t chunk,
                     uint8_t *body);
void files_close_reader(struct files_reader *reader);

static inline bool files_are_segments(const struct recorded_files *files)
{
    return files->files.count && files->files.at[0].head.opening_end;
}
