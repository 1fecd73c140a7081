#include "timeline/peers.h"

#include "analysis/ranks/titles.h"

#include <pthread.h>

#define MOST_CALLS 64

struct peers_cache {
    pthread_mutex_t lock;
    struct meetings meetings;
};

struct peers_cache *peers_cache_new(void)
{
    struct peers_cache *cache = must_calloc(1, sizeof *cache);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void peers_cache_free(struct peers_cache *cache)
{
    meetings_free(&cache->meetings);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static void put_call(struct table *table, const struct meetings *meetings, const struct turns *list,
                     const struct turn *turn)
{
    const struct profile *profile = meetings->matching.profile;
    const struct turn_form *form = turn_form(list, turn);
    const struct group *group = &meetings->matching.groups.at[list->members.at[form->member].group];
    char *members = titles_members(group), *communicator = titles_communicator(profile, group);
    table_text(table, titles_operation(profile, form));
    table_int(table, form->bytes);
    table_text(table, members);
    table_text(table, communicator);
    table_int(table, waits_of_turn(&meetings->waits, list, turn));
    free(members);
    free(communicator);
}

static int by_start(const void *a, const void *b)
{
    const struct visitor *x = a, *y = b;
    int order = compare64(x->turn->start, y->turn->start);
    return order ? order : compare64(x->list - y->list, 0);
}

visitor_list peers_describe(struct peers_cache *cache, const struct profile *profile,
                            const struct process *process, const struct kernel_row *kernel,
                            struct report *report)
{
    static const struct column columns[] = {{"operation", "Operation", UNIT_TEXT},
                                            {"bytes", "Size", UNIT_BYTES},
                                            {"members", "Ranks", UNIT_TEXT},
                                            {"communicator", "Communicator", UNIT_TEXT},
                                            {"wait_ns", "Waiting", UNIT_NS}};
    visitor_list visitors = {0};
    if (!meetings_may_include(profile, process, kernel))
        return visitors;
    pthread_mutex_lock(&cache->lock);
    if (!cache->meetings.matching.lists)
        meetings_find(&cache->meetings, profile);
    pthread_mutex_unlock(&cache->lock);
    const struct turns *list = &cache->meetings.matching.lists[process->number];
    const struct turn *first = meetings_turn_of(&cache->meetings, process, kernel);
    if (!first)
        return visitors;
    struct table *table = report_add_table(report, "collectives", "Collectives", columns, COUNT_OF(columns));
    for (const struct turn *turn = first, *end = waits_kernel_end(list, first);
         turn < end && turn < first + MOST_CALLS; turn++) {
        put_call(table, &cache->meetings, list, turn);
        meetings_list(&cache->meetings, turn, &visitors);
    }
    vec_sort(&visitors, by_start);
    size_t kept = 0;
    vec_each (visitor, &visitors)
        if (!kept || by_start(visitor, &visitors.at[kept - 1]))
            visitors.at[kept++] = *visitor;
    visitors.count = kept;
    return visitors;
}
