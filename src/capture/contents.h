/* The recordings in a profile's folder and in the subfolders of its restarts. Other files are never touched.
 */
#pragma once

#include "base/pool.h"

size_t contents_count(const char *folder);
/* Adds the path that stands for each recording in the folder itself: see names_first_segment. */
void contents_list_recordings(const char *folder, struct pool *paths);
/* Whether the file begins as a recording does, or is empty. */
bool contents_is_recording(const char *path);
/* Whether that keeper has been at work there. */
bool contents_are_kept_by(const char *folder, int64_t keeper);
/* Moves them, with their totals, to the same places under `to`, or deletes them if that is NULL. False, with
 * errno, if any stays.
 */
bool contents_move(const char *folder, const char *to);
/* The path of a file that would be read as a recording, though no run left it there; or NULL. To be freed. */
char *contents_stranger(const char *folder);
/* The folder of the last restart that has recordings, or else `folder`. To be freed. */
char *contents_latest(const char *folder);
