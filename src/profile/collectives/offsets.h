/* Finds where in a sequence a run of turns lies that does not know its own numbers, as after an attach. For
 * this folder's own use. */
#pragma once

#include "profile/collectives/turn.h"

/* Gives each run of one channel its `position` and `basis`, and reorders them. */
void offsets_place(struct turn_run **runs, size_t count);
