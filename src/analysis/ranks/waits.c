#include "analysis/ranks/waits.h"

#define LEAST_NAMED 4

static int64_t slack_of(const struct turns *list)
{
    return max64(list->process->clock_error, 0);
}

static void see_run(struct waits *waits, const struct turn_run *run, int64_t slack)
{
    for (size_t i = 0; i < run->turns.count; i++) {
        const struct turn *turn = run_turn(run, i);
        struct meeting *meeting = &waits->meetings[turn->collective];
        const struct turn_form *form = turn_form(run->list, turn);
        int64_t ns = turn_ns(run->list, turn);
        meeting->channel = (uint32_t)run->channel;
        if (ns == UNKNOWN)
            continue;
        meeting->least_ns = meeting->count ? min64(meeting->least_ns, ns) : ns;
        meeting->first_end =
            min64(meeting->count ? meeting->first_end : INT64_MAX, turn_moment(turn) + slack);
        meeting->most_ns = max64(meeting->most_ns, ns);
        meeting->last_start = max64(meeting->last_start, turn->start - slack);
        meeting->uneven |=
            operation_is_message(form->operation) ? turn->grouped : !operation_ends_together(form->operation);
        meeting->estimated |= form->mean_ns != UNKNOWN;
        meeting->count++;
    }
}

static bool is_apart(const struct meeting *meeting)
{
    return meeting->last_start > meeting->first_end;
}

/* Nothing but their times says that each rank's n-th is the same one. */
static uint32_t check_named(const struct waits *waits, const struct channel *channel)
{
    size_t members = waits->matching->groups.at[NAMED_GROUP].seats.count, whole = 0, together = 0;
    for (uint32_t number = channel->first; number < channel->end; number++)
        if (waits->meetings[number].count == members && whole++)
            together += !is_apart(&waits->meetings[number]);
    return whole >= LEAST_NAMED && (double)together >= MATCHING_SHARE * (double)(whole - 1)
               ? (uint32_t)members
               : 0;
}

struct waits waits_measure(const struct matching *matching)
{
    struct waits waits = {matching, must_calloc(matching->collectives, sizeof *waits.meetings),
                          must_calloc(matching->channels.count, sizeof *waits.channels)};
    vec_each (channel, &matching->channels) {
        struct channel_waits *own = &waits.channels[channel - matching->channels.at];
        own->shares_clock = true;
        vec_each (run, &channel->runs) {
            see_run(&waits, *run, channel->group == NAMED_GROUP ? slack_of((*run)->list) : 0);
            own->shares_clock &= clock_is_shared((*run)->list->process, channel->runs.at[0]->list->process);
        }
        for (uint32_t number = channel->first; number < channel->end; number++)
            own->members = (uint32_t)max64(own->members, waits.meetings[number].count);
        if (channel->group == NAMED_GROUP)
            own->members = check_named(&waits, channel);
    }
    return waits;
}

void waits_free(struct waits *waits)
{
    free(waits->meetings);
    free(waits->channels);
    *waits = (struct waits){0};
}

bool waits_are_known(const struct waits *waits, uint32_t collective)
{
    const struct meeting *meeting = &waits->meetings[collective];
    return meeting->count > 1 && waits->channels[meeting->channel].members &&
           (waits->matching->channels.at[meeting->channel].group != NAMED_GROUP || !is_apart(meeting));
}

bool waits_are_whole(const struct waits *waits, uint32_t collective)
{
    const struct meeting *meeting = &waits->meetings[collective];
    return meeting->count == waits->channels[meeting->channel].members && waits_are_known(waits, collective);
}

int64_t waits_of_turn(const struct waits *waits, const struct turns *list, const struct turn *turn)
{
    const struct meeting *meeting = &waits->meetings[turn->collective];
    int64_t ns = turn_ns(list, turn);
    if (ns == UNKNOWN || !waits_are_known(waits, turn->collective))
        return UNKNOWN;
    if (!meeting->uneven || meeting->estimated || !waits->channels[meeting->channel].shares_clock)
        return ns - meeting->least_ns;
    return meeting->last_start > turn->end + slack_of(list) ? 0
                                                            : min64(meeting->last_start - turn->start, ns);
}
