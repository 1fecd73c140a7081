/* From each rank that has waited too long, the search goes on to those that it waits for, until it comes to a
 * rank that waits for nobody. Of several causes, the earliest is taken to have brought about the rest. */
#include "analysis/ranks/hang.h"

#include "analysis/ranks/difference.h"
#include "analysis/ranks/waits.h"
#include "profile/progress.h"

struct search {
    struct hang hang;
    int64_t time; /* Of its cause. */
    const struct fronts *fronts;
    struct waits waits;
    VEC(const struct front *) reached;
    struct visit {
        bool reached;
        const struct front *awaited; /* One that it waits for, and that waits itself. */
        const struct turn *turn;     /* In which. */
    } * visits;                      /* By process number. */
    struct idmap examined;           /* Collectives: for each, the awaited process's number plus 1, or 0. */
    attendances members;
    bool has_one_clock;
    const struct front *last_seen; /* Of those that have waited too long, the one with the latest horizon. */
};

static int64_t last_row_time(const struct process *process, enum row_kind kind)
{
    int64_t last = 0;
    for (size_t chunk = 0; chunk < process_chunk_count(process); chunk++)
        if (process_chunk(process, chunk)->kind == kind)
            last = max64(last, process_chunk(process, chunk)->last_time);
    return last;
}

bool hang_is_possible(const struct profile *profile)
{
    vec_each (each, &profile->processes) {
        const struct process *process = *each;
        bool has_rows = process->rows[ROW_COLLECTIVE] || process->rows[ROW_COLLECTIVE_NODE],
             ended_well = process_is_imported(process) ||
                          (process->ending.how == ENDED_EXIT && process->ending.status <= 0);
        if ((process->unmatched.count || (has_rows && !ended_well)) &&
            fronts_horizon(process) - last_row_time(process, has_rows ? ROW_COLLECTIVE : ROW_KERNEL) >=
                HANG_LEAST_NS)
            return true;
    }
    return false;
}

static struct visit *visit_of(const struct search *search, const struct front *front)
{
    return &search->visits[front - search->fronts->all];
}

static void reach(struct search *search, const struct front *front)
{
    if (!visit_of(search, front)->reached)
        vec_push(&search->reached, front);
    visit_of(search, front)->reached = true;
}

/* The lower, the more. Without one clock, nothing says that a death came first. A message may only seem stuck
 * because it shares its kernel with another. */
static int certainty_of(const struct search *search, const struct hang *hang)
{
    if (hang->cause == HANG_NONE)
        return HANG_CAUSE_COUNT + 1;
    if (hang->cause == HANG_UNSEEN && hang->culprit && hang->culprit->head != hang->culprit->end)
        return HANG_CAUSE_COUNT;
    if (hang->cause == HANG_ALL_INSIDE &&
        (hang->waiter->doubtful ||
         operation_is_message(turn_form(hang->waiter->list, hang->turn)->operation)))
        return HANG_UNKNOWN;
    return hang->cause < HANG_DIED || (hang->cause == HANG_DIED && search->has_one_clock) ? HANG_DIFFERENT
                                                                                          : (int)hang->cause;
}

static void offer(struct search *search, int64_t time, struct hang hang)
{
    int order = compare64(certainty_of(search, &hang), certainty_of(search, &search->hang));
    if (order < 0 || (!order && time < search->time)) {
        search->hang = hang;
        search->time = time;
    }
}

/* Without one clock, the first to die is the one that had waited least. */
static int64_t time_of_death(const struct search *search, const struct front *front)
{
    return search->has_one_clock ? front->horizon : front->horizon - front->since;
}

/* Not one that was killed with the rest, or after it had waited too long itself. */
static bool has_died(const struct search *search, const struct front *front)
{
    const struct process *process = front->list->process;
    const struct front *last = search->last_seen;
    if (process->ending.how == ENDED_RUNNING || process->ending.how == ENDED_DETACHED ||
        front_is_stalled(search->fronts, front))
        return false;
    return !clock_is_shared(process, last->list->process) ||
           last->horizon - front->horizon >= search->fronts->patience_ns / 2;
}

/* Under the light engine, a rank whose streams have stopped may be inside a collective that it has issued. */
static bool is_held_by_gpu(const struct front *front)
{
    if (!front->doubtful)
        return false;
    vec_each (open, &front->list->open) {
        const struct turn *turn = front_turn(front, open);
        struct work_row work = {.correlation = open->correlation,
                                .context = turn_form(front->list, turn)->context,
                                .stream = turn_form(front->list, turn)->stream};
        const struct progress *progress = front->list->process->progress;
        if (turn->state == TURN_UNFINISHED || (progress && progress_is_behind(progress, &work)))
            return true;
    }
    return false;
}

/* HANG_NONE if it is inside the collective, or waits elsewhere. */
static enum hang_cause cause_of(const struct search *search, const struct attendance *member)
{
    const struct front *front = member->front;
    if (member->turn && !turn_is_open(member->turn))
        return HANG_NONE;
    if (has_died(search, front))
        return HANG_DIED;
    if (front->stuck && front_is_stalled(search->fronts, front))
        return HANG_STUCK_KERNEL;
    if (member->turn || front->head != front->end)
        return member->unknown ? HANG_UNSEEN : HANG_NONE;
    if (is_held_by_gpu(front))
        return HANG_ALL_INSIDE;
    bool left_early = front->list->process->ending.how == ENDED_DETACHED &&
                      !front_is_stalled(search->fronts, front) &&
                      search->last_seen->horizon - front->horizon >= search->fronts->patience_ns / 2;
    return member->unknown || left_early ? HANG_UNSEEN : HANG_NEVER_ISSUED;
}

/* Returns a member that waits elsewhere, or NULL. */
static const struct front *examine(struct search *search, const struct front *front,
                                   const struct open_turn *open)
{
    const struct turn *turn = front_turn(front, open);
    const struct front *awaited = NULL;
    struct difference both = difference_find(search->fronts, front, open);
    if (both.odd.front) {
        offer(search, min64(both.usual.turn->issued, both.odd.turn->issued),
              (struct hang){HANG_DIFFERENT, .waiter = both.usual.front, both.usual.turn, both.odd.front,
                            both.odd.turn});
        return NULL;
    }
    bool explained = fronts_attend(search->fronts, turn, &search->members);
    if (explained)
        offer(search, front->since, (struct hang){HANG_UNSEEN, .waiter = front, turn});
    vec_each (member, &search->members) {
        enum hang_cause cause = cause_of(search, member);
        const struct front *other = member->front;
        const struct turns *list = other->list;
        int64_t time = cause == HANG_DIED ? time_of_death(search, other)
                       : cause == HANG_NEVER_ISSUED && list->all.count
                           ? list->all.at[list->all.count - 1].issued
                           : other->since;
        if (cause)
            offer(search, time,
                  (struct hang){cause, .waiter = front, turn, cause == HANG_ALL_INSIDE ? NULL : other});
        if (other->head != other->end && (!member->turn || turn_is_open(member->turn)))
            reach(search, other);
        if (other->head != other->end && (member->turn ? member->queued : !member->unknown) && other != front)
            awaited = other;
        /* One that seems to have given up may only have been slow, and have failed just afterwards. */
        explained |=
            cause || (front->list->given_up != UNKNOWN && member->turn && !turn_is_open(member->turn));
    }
    if (!explained && !awaited)
        offer(search, front->since, (struct hang){HANG_ALL_INSIDE, .waiter = front, turn});
    return awaited;
}

/* Those known by name alone must have been seen to match. */
static bool is_matched(const struct search *search, const struct turn *turn)
{
    const struct matching *matching = search->fronts->matching;
    const struct channel *channel = matching_channel_of(matching, turn->collective);
    return channel->group != NAMED_GROUP ||
           search->waits.channels[channel - matching->channels.at].members > 1;
}

static void follow(struct search *search, const struct front *front)
{
    for (const struct open_turn *open = front->head; open < front->end; open++) {
        const struct turn *turn = front_turn(front, open);
        int64_t awaited = idmap_get(&search->examined, turn->collective);
        if (awaited == UNKNOWN) {
            const struct front *found = is_matched(search, turn) ? examine(search, front, open) : NULL;
            idmap_put(&search->examined, turn->collective,
                      awaited = found ? found - search->fronts->all + 1 : 0);
        }
        if (awaited)
            *visit_of(search, front) = (struct visit){true, &search->fronts->all[awaited - 1], turn};
    }
}

static bool is_guessed(const struct search *search, const struct turn *turn)
{
    vec_each (run, &matching_channel_of(search->fronts->matching, turn->collective)->runs)
        if ((*run)->guessed)
            return true;
    return false;
}

/* A wrong guess makes circles. After as many steps as there are ranks, a walk that has not ended is on a
 * circle. */
static void find_circle(struct search *search)
{
    vec_each (start, &search->reached) {
        const struct front *front = *start;
        for (size_t step = 0; front && step < search->reached.count; step++)
            front = visit_of(search, front)->awaited;
        if (!front || (front->doubtful && is_guessed(search, visit_of(search, front)->turn)))
            continue;
        const struct visit *visit = visit_of(search, front);
        offer(search, front->since,
              (struct hang){HANG_ORDER, .waiter = front, visit->turn, visit->awaited,
                            visit_of(search, visit->awaited)->turn});
        return;
    }
}

static bool is_listed(const process_list *processes, const struct front *front)
{
    vec_each (process, processes)
        if (*process == front->list->process)
            return true;
    return false;
}

static void list_ranks(struct search *search)
{
    struct hang *hang = &search->hang;
    bool doubtful = false;
    const struct attendance waiter = {hang->waiter, hang->turn}, culprit = {hang->culprit, hang->its_turn};
    fronts_attend(search->fronts, hang->turn, &search->members);
    vec_each (member, &search->members) {
        bool differs = hang->cause == HANG_DIFFERENT;
        if (differs ? member->turn && difference_is_none(&culprit, member)
                    : hang->culprit &&
                          (member->front == hang->culprit || cause_of(search, member) == hang->cause))
            vec_push(&hang->culprits, member->front->list->process);
        else if (member->turn && (differs ? difference_is_none(&waiter, member) : turn_is_open(member->turn)))
            vec_push(&hang->waiters, member->front->list->process);
        doubtful |= member->front->doubtful;
    }
    if (hang->culprit && !hang->culprits.count)
        vec_push(&hang->culprits, hang->culprit->list->process);
    vec_each (front, &search->reached) {
        const struct front *awaited = visit_of(search, *front)->awaited;
        bool is_party = is_listed(&hang->waiters, *front) || is_listed(&hang->culprits, *front);
        hang->waiting += !is_party;
        if (!is_party && !hang->follower && awaited && is_listed(&hang->waiters, awaited))
            hang->follower = *front;
        hang->waited_ns = max64(hang->waited_ns, (*front)->horizon - (*front)->since);
    }
    hang->guessed = is_guessed(search, hang->turn);
    if (hang->cause == HANG_ALL_INSIDE && doubtful && hang->turn->state != TURN_UNLAUNCHED)
        hang->cause = HANG_UNKNOWN;
}

/* With nothing known to hold them back, only their streams' having stopped shows that they hang. */
static void offer_stopped_streams(struct search *search)
{
    matching_each (list, search->fronts->matching) {
        const struct front *front = fronts_of(search->fronts, list);
        if (!front_is_stalled(search->fronts, front) || !is_held_by_gpu(front))
            continue;
        reach(search, front);
        const struct turn *turn = front_turn(front, list->open.at);
        if (is_matched(search, turn))
            offer(search, turn->issued, (struct hang){HANG_ALL_INSIDE, .waiter = front, turn});
    }
}

/* A rank may have issued all that the others need, and died before its GPU got there. */
static void offer_deaths(struct search *search)
{
    struct hang found = search->hang;
    matching_each (list, search->fronts->matching) {
        const struct front *front = fronts_of(search->fronts, list);
        if (front->doubtful && list->open.count && has_died(search, front))
            offer(search, time_of_death(search, front),
                  (struct hang){HANG_DIED, .waiter = found.waiter, found.turn, front});
    }
}

struct hang hang_find(const struct matching *matching)
{
    struct fronts fronts = fronts_find(matching);
    struct search search = {.fronts = &fronts, .has_one_clock = true};
    search.visits = must_calloc(matching->profile->processes.count, sizeof *search.visits);
    matching_each (list, matching) {
        const struct front *front = fronts_of(&fronts, list);
        search.has_one_clock &= clock_is_shared(list->process, matching->lists->process);
        if (!list->open.count || !front_is_stalled(&fronts, front))
            continue;
        if (front->head != front->end)
            reach(&search, front);
        if (!search.last_seen || front->horizon > search.last_seen->horizon)
            search.last_seen = front;
    }
    if (search.last_seen) {
        search.waits = waits_measure(matching);
        for (size_t i = 0; i < search.reached.count; i++)
            follow(&search, search.reached.at[i]);
        if (certainty_of(&search, &search.hang) > HANG_ORDER)
            find_circle(&search);
        if (!search.hang.cause)
            offer_stopped_streams(&search);
        if (search.hang.cause && search.hang.waiter->doubtful)
            offer_deaths(&search);
        if (search.hang.cause)
            list_ranks(&search);
    }
    search.hang.fronts = fronts;
    waits_free(&search.waits);
    vec_free(&search.reached);
    vec_free(&search.members);
    idmap_free(&search.examined);
    free(search.visits);
    return search.hang;
}

void hang_free(struct hang *hang)
{
    free(hang->fronts.all);
    vec_free(&hang->culprits);
    vec_free(&hang->waiters);
}
