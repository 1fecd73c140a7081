#include "agent/cupti/graph_choice.h"

#include "base/clock.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#define RAREST 200
#define TRIAL_REPLAYS 8     /* Timed as a whole, before it is judged whether that saves anything. */
#define SETTLING_REPLAYS 32 /* Without a change, before a graph that was changed is sampled again. */
#define FIRST_OWN_ID 1000000001

struct graph {
    uint32_t key;
    int64_t id;
    bool unsettled;          /* Replays with this id may differ, so none is timed as a whole. */
    int64_t replays, wholes; /* With this id, since the last change. */
    bool wiped;
    int64_t trials, shortest_ns[LAUNCH_PAUSED + 1]; /* Of its calls. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *graphs;
static int64_t next_id = FIRST_OWN_ID;
static unsigned seed;

static int by_key(const void *a, const void *b)
{
    return compare64(((const struct graph *)a)->key, ((const struct graph *)b)->key);
}

static struct graph *find(uint32_t key)
{
    struct graph **found = tfind(&(struct graph){key}, &graphs, by_key);
    return found ? *found : NULL;
}

static struct graph *add(uint32_t key)
{
    struct graph *graph = malloc(sizeof *graph);
    if (!graph)
        return NULL;
    *graph = (struct graph){key, key, .shortest_ns = {INT64_MAX, INT64_MAX, INT64_MAX}};
    if (tsearch(graph, &graphs, by_key))
        return graph;
    free(graph);
    return NULL;
}

/* Switching CUPTI off and on costs as much as timing some tens of nodes. */
static bool is_too_small(const struct graph *graph)
{
    return graph->trials >= TRIAL_REPLAYS &&
           graph->shortest_ns[LAUNCH_PAUSED] >= graph->shortest_ns[LAUNCH_TRACED];
}

static struct choice choose(struct graph *graph, bool may_be_whole)
{
    if (graph->unsettled && graph->replays >= SETTLING_REPLAYS) {
        graph->id = next_id++;
        graph->unsettled = false;
        graph->replays = 0;
    }
    if (graph->replays == 1 && !graph->unsettled) /* Not the first: many graphs are launched only once. */
        return (struct choice){graph->id, LAUNCH_TRACED, 1, .lists_nodes = true};
    if (!may_be_whole || graph->unsettled || is_too_small(graph))
        return (struct choice){graph->id, LAUNCH_TRACED, 1};
    int64_t one_in = min64(1 + graph->replays / 2, RAREST);
    if (rand_r(&seed) % one_in == 0)
        return (struct choice){graph->id, LAUNCH_TRACED, one_in};
    return (struct choice){graph->id, graph->wiped ? LAUNCH_PAUSED : LAUNCH_WIPING, 1};
}

struct choice graph_choice_make(uint32_t key, bool may_be_whole)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = find(key);
    graph = graph ? graph : add(key);
    struct choice choice = graph ? choose(graph, may_be_whole) : (struct choice){key, LAUNCH_TRACED, 1};
    if (graph)
        graph->wiped = false; /* Until it is known how the launch went. */
    pthread_mutex_unlock(&lock);
    return choice;
}

void graph_choice_note(uint32_t key, enum launching how, bool untraced, int64_t call_ns)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = find(key);
    if (graph) {
        graph->replays++;
        graph->wholes += how != LAUNCH_TRACED;
        graph->trials += how == LAUNCH_PAUSED;
        graph->wiped = untraced;
        graph->shortest_ns[how] = min64(graph->shortest_ns[how], call_ns);
    }
    pthread_mutex_unlock(&lock);
}

void graph_choice_on_unseen_launch(uint32_t key)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = find(key);
    if (graph)
        graph->wiped = false;
    pthread_mutex_unlock(&lock);
}

void graph_choice_on_change(uint32_t key)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = find(key);
    if (graph && graph->replays) {
        if (graph->wholes)
            graph->id = next_id++;
        graph->unsettled = true;
        graph->replays = graph->wholes = 0;
    }
    pthread_mutex_unlock(&lock);
}

void graph_choice_on_destroy(uint32_t key)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = find(key);
    if (graph)
        tdelete(graph, &graphs, by_key);
    free(graph);
    pthread_mutex_unlock(&lock);
}

void graph_choice_reset(void)
{
    pthread_mutex_lock(&lock);
    tdestroy(graphs, free);
    graphs = NULL;
    next_id = FIRST_OWN_ID;
    seed = (unsigned)clock_steady();
    pthread_mutex_unlock(&lock);
}
