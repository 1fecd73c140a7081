/* Copies the end of a recording, with what its ring still holds, as segments of a series of their own. Chunks
 * are copied whole and not unpacked, so a stretch can begin a little early. */
#pragma once

#include "base/error.h"

struct extra_fact {
    const char *key, *value;
};

/* Times are UNKNOWN if it has none. */
struct extract_reach {
    int64_t last_time, last_work;
    bool running, has_frames;
};

struct extract;

/* Takes hold of all that the recording has now, whatever is deleted later. NULL with errno ENOENT if nothing
 * is left of it. */
struct extract *extract_open(const char *path, struct error *err);
void extract_close(struct extract *extract);

struct extract_reach extract_reach(const struct extract *extract);
/* Writes what it has from that time on into `folder`, with more facts, which end with one that has no key.
 * Returns the path of the copy, to be freed; NULL, with errno, on failure. */
char *extract_write(const struct extract *extract, int64_t from, const struct extra_fact *facts,
                    const char *folder);
