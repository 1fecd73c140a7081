#include "analysis/ranks/fronts.h"

#include "base/clock.h"
#include "profile/progress.h"
#include "profile/unmatched.h"

#define LONGER_BY 2
#define START_UP_PART 10 /* One in so many of a rank's turns. */
#define MOST_PASSES 4096

/* From its call to its end. */
static int64_t longest_turn(const struct turns *list)
{
    int64_t longest = 0;
    for (size_t i = list->all.count / START_UP_PART + 1; i < list->all.count; i++)
        if (list->all.at[i].state == TURN_TIMED)
            longest = max64(longest, list->all.at[i].end - list->all.at[i].issued);
    return longest;
}

int64_t fronts_horizon(const struct process *process)
{
    return max64(process->last_time,
                 process->ending.how == ENDED_RUNNING ? clock_wall() + process->clock_shift : 0);
}

static void move_to(struct front *front, const struct open_turn *head)
{
    const struct open_turn *last = front->list->open.at + front->list->open.count;
    front->head = front->end = head;
    while (front->end < last && (front->end == head || front_turn(front, front->end)->joined))
        front->end++;
}

static bool is_needed(const struct channel *channel, struct seat seat)
{
    return !channel->is_messages || seat_rank(seat) == channel->sender ||
           seat_rank(seat) == channel->receiver;
}

/* Whether a turn in this collective would be among its rows, had it been issued. */
static bool would_show(const struct front *front, const struct turn_run *last, const struct turn_run *ours)
{
    const struct process *process = front->list->process;
    if (!last)
        return !process_was_joined_late(process) && !front->list->left_out && !process_is_imported(process) &&
               !turns_may_be_missing(process, process->first_time, front->horizon);
    int64_t from = run_turn(last, last->turns.count - 1)->issued;
    return ours && last->basis == ours->basis && !process->lacks_end &&
           !turns_may_be_missing(process, from,
                                 process->ending.how == ENDED_DETACHED
                                     ? min64(front->horizon, from + HANG_LEAST_NS)
                                     : front->horizon);
}

int64_t fronts_attend(const struct fronts *fronts, const struct turn *turn, attendances *members)
{
    const struct channel *channel = matching_channel_of(fronts->matching, turn->collective);
    const struct group *group = &fronts->matching->groups.at[channel->group];
    const struct turn_run *ours = NULL;
    vec_each (run, &channel->runs)
        ours = run_find(*run, turn->collective) == turn ? *run : ours;
    members->count = 0;
    vec_each (seat, &group->seats) {
        if (!is_needed(channel, *seat))
            continue;
        struct attendance member = {fronts_of(fronts, seat->list)};
        const struct turn_run *last = NULL;
        vec_each (run, &seat->list->runs) {
            if (run->member != seat->member || &fronts->matching->channels.at[run->channel] != channel)
                continue;
            member.turn = member.turn ? member.turn : run_find(run, turn->collective);
            last = run;
        }
        const struct front *front = member.front;
        member.unknown = !member.turn && ((last && run_turn(last, 0)->collective > turn->collective) ||
                                          !would_show(front, last, ours));
        member.queued = member.turn && turn_is_open(member.turn) && front->head != front->end &&
                        member.turn > front_turn(front, front->end - 1);
        vec_push(members, member);
    }
    int64_t needed = !channel->is_messages ? group->ranks : channel->sender == channel->receiver ? 1 : 2;
    return max64(needed - (int64_t)members->count, 0);
}

static bool could_finish(const struct fronts *fronts, const struct front *front, attendances *members)
{
    for (const struct open_turn *open = front->head; open < front->end; open++) {
        const struct turn *turn = front_turn(front, open);
        if (turn->state == TURN_UNLAUNCHED)
            return false;
        fronts_attend(fronts, turn, members);
        vec_each (member, members)
            if (member->turn ? member->queued || !forms_agree(turn_form(front->list, turn),
                                                              turn_form(member->front->list, member->turn))
                             : !member->unknown)
                return false;
    }
    return true;
}

/* Where a recording cannot tell what has finished, all is taken to have that nothing held back. */
static void settle_doubts(const struct fronts *fronts)
{
    attendances members = {0};
    bool moved = true;
    for (int pass = 0; moved && pass < MOST_PASSES; pass++) {
        moved = false;
        matching_each (list, fronts->matching) {
            struct front *front = fronts_of(fronts, list);
            for (; front->doubtful && !front->stuck && front->head != front->end &&
                   could_finish(fronts, front, &members);
                 moved = true)
                move_to(front, front->end);
        }
    }
    vec_free(&members);
}

/* The light engine knows only that a stream has not reached a mark which is older than all open turns. */
static bool has_older_mark(const struct front *front)
{
    const struct process *process = front->list->process;
    vec_each (stream, &process->streams) {
        struct work_row work = {
            .correlation = front->head->correlation, .context = stream->context, .stream = stream->id};
        if (!progress_may_be_stuck(process->progress, &work))
            return true;
    }
    return false;
}

/* One that a finished collective has overtaken runs beside them, and holds nothing up. */
static const struct kernel_row *find_stuck(const struct front *front)
{
    const struct process *process = front->list->process;
    bool has_head = front->head != front->end;
    int64_t after = has_head && front->head->after != UNKNOWN ? front->head->after
                                                              : front->list->last_correlation,
            before = has_head && front->head->correlation != UNKNOWN ? front->head->correlation : INT64_MAX;
    static const struct kernel_row unnamed = {0};
    if (front->doubtful)
        return has_head && has_older_mark(front) ? &unnamed : NULL;
    vec_each (kernel, &process->unmatched) {
        /* A graph's nodes are numbered in the order of their capture. */
        bool is_node = kernel->node != UNKNOWN,
             is_older =
                 kernel->correlation < before ||
                 (has_head && is_node && kernel->correlation == before && kernel->node < front->head->node);
        if (work_has_flag(AS_WORK(kernel), WORK_UNFINISHED) && is_older &&
            (is_node ? kernel->correlation >= after : kernel->correlation > after))
            return kernel;
    }
    return NULL;
}

struct fronts fronts_find(const struct matching *matching)
{
    const struct profile *profile = matching->profile;
    struct fronts fronts = {matching, must_calloc(profile->processes.count, sizeof *fronts.all),
                            HANG_LEAST_NS};
    matching_each (list, matching) {
        struct front *front = fronts_of(&fronts, list);
        *front = (struct front){
            list, .horizon = list->given_up == UNKNOWN ? fronts_horizon(list->process) : list->given_up,
            process_is_light(profile, list->process) || !unmatched_are_exact(profile, list->process)};
        move_to(front, list->open.at);
        front->stuck = find_stuck(front);
        fronts.patience_ns =
            max64(fronts.patience_ns, min64(longest_turn(list), INT64_MAX / LONGER_BY) * LONGER_BY);
    }
    settle_doubts(&fronts);
    matching_each (list, matching) {
        struct front *front = fronts_of(&fronts, list);
        int64_t issued = front->head != front->end ? front_turn(front, front->head)->issued
                         : list->all.count         ? list->all.at[list->all.count - 1].issued
                                                   : list->process->first_time;
        front->since = max64(list->last_work, issued);
    }
    return fronts;
}
