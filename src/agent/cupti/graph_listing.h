/* Under --graphs sample, lists a graph's nodes from one replay whose nodes were timed. Those replays are
 * rare, and segments and snapshots that have none take the list over. */
#pragma once

#include "format/schema.h"

/* Takes any kernel, copy or memset, and records it as a node if it is of such a replay. */
void graph_listing_see(enum row_kind kind, const void *row);
