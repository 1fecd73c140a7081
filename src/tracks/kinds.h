/* The one table of the kinds of track. docs/extending.md says how to add one. */
#pragma once

#include "tracks/kind.h"

/* In the order in which the page shows an owner's tracks. Ends with a NULL key. */
extern const struct track_kind track_kinds[];
/* No row is on it: the timeline's index fills it. */
#define STEPS_TRACK_KIND 0
