#include "analysis/ranks/difference.h"

#define MOST_LOOKED_BACK 64

bool difference_is_none(const struct attendance *a, const struct attendance *b)
{
    return forms_agree(turn_form(a->front->list, a->turn), turn_form(b->front->list, b->turn));
}

static size_t count_alike(const attendances *members, const struct attendance *one)
{
    size_t count = 0;
    vec_each (member, members)
        count += member->turn && difference_is_none(one, member);
    return count;
}

static size_t times_issued_before(const struct attendance *member)
{
    size_t count = 0;
    for (const struct turn *turn = member->front->list->all.at; turn < member->turn; turn++)
        count += turn->form == member->turn->form;
    return count;
}

/* Of ranks that differ, the fewer are blamed; or else those that left their habit. */
static struct difference find_odd(const attendances *members)
{
    const struct attendance *usual = NULL, *odd = NULL;
    size_t lead = 0;
    vec_each (member, members) {
        if (!member->turn)
            continue;
        usual = lead ? usual : member;
        lead += difference_is_none(usual, member) ? 1 : (size_t)-1;
    }
    vec_each (member, members)
        odd = !odd && member->turn && usual && !difference_is_none(usual, member) ? member : odd;
    if (!odd || !usual)
        return (struct difference){0};
    bool swapped = count_alike(members, odd) == count_alike(members, usual) &&
                   times_issued_before(usual) < times_issued_before(odd);
    return swapped ? (struct difference){*odd, *usual} : (struct difference){*usual, *odd};
}

/* Ranks can get through a few that differ before they stop. */
struct difference difference_find(const struct fronts *fronts, const struct front *front,
                                  const struct open_turn *open)
{
    const struct turn_run *run = &front->list->runs.at[open->run];
    size_t last = front_turn(front, open)->collective - run_turn(run, 0)->collective;
    struct difference found = {0};
    attendances members = {0};
    for (size_t i = last > MOST_LOOKED_BACK ? last - MOST_LOOKED_BACK : 0; i <= last && !found.odd.front;
         i++) {
        fronts_attend(fronts, run_turn(run, i), &members);
        found = find_odd(&members);
    }
    vec_free(&members);
    return found;
}
