#include "analysis/ranks/titles.h"

#include "profile/names.h"
#include "table/units.h"

#include <inttypes.h>

#define MOST_PARTS 4

static int64_t number_of(const struct process *process)
{
    return process->info.rank != UNKNOWN ? process->info.rank : process->info.pid;
}

static int by_number(const void *a, const void *b)
{
    return compare64(number_of(*(const struct process *const *)a),
                     number_of(*(const struct process *const *)b));
}

char *titles_numbers(process_list *processes)
{
    char *text = must_strdup("");
    vec_sort(processes, by_number);
    for (size_t first = 0, last, parts = 0; first < processes->count; first = last + 1) {
        for (last = first;
             last + 1 < processes->count &&
             (uint64_t)number_of(processes->at[last + 1]) - (uint64_t)number_of(processes->at[last]) <= 1;)
            last++;
        int64_t from = number_of(processes->at[first]), to = number_of(processes->at[last]);
        const char *comma = first ? ", " : "";
        char *longer;
        if (parts++ == MOST_PARTS && last + 1 < processes->count) {
            longer =
                must_asprintf("%s and %s more", text, units_count((int64_t)(processes->count - first)).text);
            last = processes->count;
        } else {
            longer = from == to ? must_asprintf("%s%s%" PRId64, text, comma, from)
                                : must_asprintf("%s%s%" PRId64 "-%" PRId64, text, comma, from, to);
        }
        free(text);
        text = longer;
    }
    return text;
}

char *titles_ranks(process_list *processes)
{
    char *numbers = titles_numbers(processes);
    bool several = processes->count && processes->at[0] != processes->at[processes->count - 1];
    char *text = must_asprintf("%s %s",
                               processes->count && processes->at[0]->info.rank == UNKNOWN
                                   ? (several ? "processes" : "process")
                                   : (several ? "ranks" : "rank"),
                               numbers);
    free(numbers);
    return text;
}

static char *of_members(const struct group *group, char *(*title)(process_list *))
{
    process_list members = {0};
    vec_each (seat, &group->seats)
        vec_push(&members, seat->list->process);
    char *recorded = title(&members);
    vec_free(&members);
    if (group->ranks <= (int64_t)group->seats.count)
        return recorded;
    char *text = must_asprintf("%s (of %s)", recorded, units_count(group->ranks).text);
    free(recorded);
    return text;
}

char *titles_members(const struct group *group)
{
    return of_members(group, titles_numbers);
}

char *titles_communicator(const struct profile *profile, const struct group *group)
{
    return group->name            ? must_strdup(profile_string(profile, group->name))
           : group->id == UNKNOWN ? NULL
                                  : must_asprintf("0x%016" PRIx64, (uint64_t)group->id);
}

char *titles_group(const struct group *group)
{
    char *members = of_members(group, titles_ranks), *text = must_asprintf("the group of %s", members);
    free(members);
    return text;
}

const char *titles_operation(const struct profile *profile, const struct turn_form *form)
{
    const char *label = schema_label(ROW_COLLECTIVE, COLUMN_INDEX(collective, operation), form->operation);
    return label ? label : form->name ? names_short(profile, form->name) : "collective";
}
