/* Decides which replays of each graph have their nodes timed. Graphs are known by CUPTI's id.
 *
 * Readers give a replay that is timed as a whole the nodes of the others with its id. So the first two with
 * each id have their nodes timed, and a graph that the program changes gets a new id. */
#pragma once

#include "base/base.h"

enum launching {
    LAUNCH_TRACED,
    LAUNCH_WIPING, /* Timed as a whole, and the first since a traced one: see activity_pause_work. */
    LAUNCH_PAUSED,
};

struct choice {
    int64_t id; /* For the rows. */
    enum launching how;
    int64_t weight; /* If it is traced: one over the probability of that. */
    bool lists_nodes;
};

/* For a launch that is about to be made. */
struct choice graph_choice_make(uint32_t graph, bool may_be_whole);
/* It has been made so, and its call took so long. `untraced` if none of its nodes can have been traced. */
void graph_choice_note(uint32_t graph, enum launching how, bool untraced, int64_t call_ns);
void graph_choice_on_unseen_launch(uint32_t graph);
void graph_choice_on_change(uint32_t graph);
void graph_choice_on_destroy(uint32_t graph);
void graph_choice_reset(void);
