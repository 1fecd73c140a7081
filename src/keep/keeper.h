/* Holds a folder within --keep and --keep-size: a thread adds old segments to the totals, and then deletes
 * them. All that it knows is in the folder, so it may be killed at any instant and started again. */
#pragma once

#include "protocol/settings.h"

struct keeper;

/* Takes the folder, the bounds and the keeper's number from the settings. `trouble` is called on its thread,
 * once for each spell in which the disk is full, or old segments cannot go. */
struct keeper *keeper_start(const struct settings *settings, void (*trouble)(const char *text));
/* Trims once more, and frees it. */
void keeper_stop(struct keeper *keeper);
