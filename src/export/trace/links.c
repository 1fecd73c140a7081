#include "export/trace/links.h"

#define FIRST_ID (INT64_C(1) << 40) /* Above those that join calls to their work. */

struct link_ends {
    const struct turn *first, *last;
};

static void find_ends(struct trace_links *links, const struct profile *profile)
{
    meetings_find(&links->meetings, profile);
    links->ends = must_calloc(links->meetings.matching.collectives, sizeof *links->ends);
    matching_each (list, &links->meetings.matching) {
        vec_each (turn, &list->all) {
            struct link_ends *ends = &links->ends[turn->collective];
            if (turn->start == UNKNOWN || !waits_are_known(&links->meetings.waits, turn->collective))
                continue;
            ends->first = ends->first && ends->first->start <= turn->start ? ends->first : turn;
            ends->last = ends->last && ends->last->start > turn->start ? ends->last : turn;
        }
    }
}

void links_add(struct trace_links *links, const struct profile *profile, const struct process *process,
               const struct kernel_row *kernel, struct slice *slice)
{
    if (profile->processes.count < 2 || !work_is_timed(AS_WORK(kernel)))
        return;
    if (idmap_get(&links->candidates, kernel->name) == UNKNOWN)
        idmap_put(&links->candidates, kernel->name, meetings_may_include(profile, process, kernel));
    if (!idmap_get(&links->candidates, kernel->name))
        return;
    if (!links->ends)
        find_ends(links, profile);
    const struct turn *turn = meetings_turn_of(&links->meetings, process, kernel),
                      *end = turn ? waits_kernel_end(&links->meetings.matching.lists[process->number], turn)
                                  : NULL;
    for (; turn != end; turn++) {
        const struct link_ends *ends = &links->ends[turn->collective];
        if (ends->first != ends->last)
            vec_push(&slice->links, (struct trace_link){FIRST_ID + turn->collective, ends->first == turn,
                                                        ends->last == turn});
    }
}

void links_free(struct trace_links *links)
{
    meetings_free(&links->meetings);
    free(links->ends);
    idmap_free(&links->candidates);
}
