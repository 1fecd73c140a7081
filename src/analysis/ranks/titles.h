/* What groups and sets of ranks are called. All texts are to be freed. */
#pragma once

#include "profile/collectives/matching.h"

typedef VEC(const struct process *) process_list;

/* Such as "0-7, 16, 24 and 9 more": ranks, or else process ids. It sorts the list. */
char *titles_numbers(process_list *processes);
/* The same after "rank", "ranks" or "processes". */
char *titles_ranks(process_list *processes);
char *titles_members(const struct group *group);
/* Its name, or else its id; NULL if neither is known. */
char *titles_communicator(const struct profile *profile, const struct group *group);
/* Such as "the group of ranks 0-7". */
char *titles_group(const struct group *group);
/* Such as "all_reduce"; for one that is known only by name, that name. Borrowed. */
const char *titles_operation(const struct profile *profile, const struct turn_form *form);
