#include "profile/collectives/turns.h"

#include "base/keymap.h"
#include "base/real.h"
#include "base/text.h"
#include "profile/collectives/drafts.h"
#include "profile/filter.h"
#include "profile/gaps.h"

#define MOST_SEQUENCE (INT64_C(1) << 40)
#define MOST_LOSSES_ASKED 64
#define ERRORS_IN_MARGIN 2

/* The turns of one member; for messages, with one peer and in one direction. */
struct lane {
    int64_t run;           /* The latest; or UNKNOWN. */
    int64_t next;          /* The next turn's number, if it is known. */
    int64_t ordinal, time; /* Of the last turn. */
};

struct listing {
    struct turns *list;
    bool has_graphs, has_holes, from_start;
    struct keymap lane_numbers;
    VEC(struct lane) lanes;
    struct idmap finished; /* By stream: the correlation of the last turn that is. */
};

bool turns_may_be_missing(const struct process *process, int64_t from, int64_t to)
{
    for (size_t i = 0; i < process->losses.count && i <= MOST_LOSSES_ASKED; i++) {
        const struct loss_row *loss = &process->losses.at[i];
        int64_t end = i < MOST_LOSSES_ASKED && loss->end != UNKNOWN ? loss->end : INT64_MAX;
        if (loss->cause != LOSS_ORIGIN && loss->start <= to && end >= from)
            return true;
    }
    return gaps_ns(&process->gaps, from, to) > 0;
}

/* A watchdog that gives up ends the kernels, and then the process. */
static void find_given_up(struct turns *list, struct drafts *drafts)
{
    const struct ending_row *ending = &list->process->ending;
    if (ending->how != ENDED_SIGNAL && ending->how != ENDED_ABRUPT &&
        !(ending->how == ENDED_EXIT && ending->status > 0))
        return;
    int64_t last_issue = UNKNOWN;
    vec_each (draft, &drafts->all)
        last_issue = max64(last_issue, draft->turn.issued);
    vec_each (draft, &drafts->all) {
        struct turn *turn = &draft->turn;
        if (turn->state != TURN_TIMED)
            continue;
        if (list->given_up == UNKNOWN && turn->end > last_issue && turn->end - turn->start >= HANG_LEAST_NS) {
            list->given_up = turn->end;
            list->last_work = turn->start;
        }
        if (list->given_up != UNKNOWN && turn->end >= list->given_up)
            turn->state = TURN_UNFINISHED;
    }
}

/* The first of each form waits for ranks that are still starting, so it counts only if it is alone. */
static void estimate_forms(struct turns *list, const struct drafts *drafts)
{
    struct sums {
        double first, weight, squared_weight, ns, squared_ns;
        bool seen, has_first, has_untimed;
    } *all = must_calloc(list->forms.count, sizeof *all);
    vec_each (draft, &drafts->all) {
        struct sums *sums = &all[draft->turn.form];
        double ns = (double)(draft->turn.end - draft->turn.start);
        if (draft->turn.state != TURN_TIMED) {
            sums->has_untimed |= turn_ran(&draft->turn);
        } else if (!sums->seen) {
            sums->has_first = true;
            sums->first = ns;
        } else {
            sums->weight += draft->weight;
            sums->squared_weight += draft->weight * draft->weight;
            sums->ns += draft->weight * ns;
            sums->squared_ns += draft->weight * ns * ns;
        }
        sums->seen = true;
    }
    vec_each (form, &list->forms) {
        const struct sums *sums = &all[form - list->forms.at];
        if (!sums->has_untimed || !(sums->weight > 0 || sums->has_first))
            continue;
        double mean = sums->weight > 0 ? sums->ns / sums->weight : sums->first,
               samples = sums->weight > 0 ? sums->weight * sums->weight / sums->squared_weight : 1;
        double error = samples < 2
                           ? mean
                           : ERRORS_IN_MARGIN *
                                 sqrt(fmax(sums->squared_ns / sums->weight - mean * mean, 0) / (samples - 1));
        form->mean_ns = max64(real_to_int(mean), 0);
        form->error_ns = max64(real_to_int(error), 0);
    }
    free(all);
}

static struct lane *lane_of(struct listing *listing, const struct turn_form *form)
{
    const struct process *process = listing->list->process;
    bool message = operation_is_message(form->operation);
    int64_t key[] = {form->member, message ? form->operation : UNKNOWN, message ? form->peer : UNKNOWN};
    size_t number = keymap_number(&listing->lane_numbers, key, COUNT_OF(key));
    if (number == listing->lanes.count)
        vec_push(&listing->lanes,
                 (struct lane){UNKNOWN, listing->from_start ? 0 : UNKNOWN, UNKNOWN, process->first_time});
    return &listing->lanes.at[number];
}

/* Gives the draft its number if it can be known, and says whether it directly follows the lane's last. */
static bool count_on(const struct listing *listing, struct lane *lane, struct draft *draft)
{
    int64_t sequence = draft->sequence < MOST_SEQUENCE ? max64(draft->sequence, UNKNOWN) : UNKNOWN;
    bool follows;
    if (!listing->has_graphs && sequence != UNKNOWN) {
        follows = sequence == lane->next;
    } else if (!listing->has_graphs && draft->ordinal != UNKNOWN) {
        follows = draft->ordinal > 0 && draft->ordinal - 1 == lane->ordinal;
    } else {
        follows = !listing->has_holes ||
                  !turns_may_be_missing(listing->list->process, lane->time, draft->turn.issued);
        sequence = follows ? lane->next : UNKNOWN;
    }
    draft->sequence = sequence;
    lane->next = sequence == UNKNOWN ? UNKNOWN : sequence + 1;
    lane->ordinal = draft->ordinal;
    lane->time = draft->turn.issued;
    return follows;
}

static void keep(struct listing *listing, struct lane *lane, const struct draft *draft, bool follows)
{
    struct turns *list = listing->list;
    const struct turn_form *form = turn_form(list, &draft->turn);
    bool message = operation_is_message(form->operation);
    if (!follows || lane->run == UNKNOWN) {
        lane->run = (int64_t)list->runs.count;
        vec_push(&list->runs, (struct turn_run){.member = form->member,
                                                message ? form->operation : UNKNOWN,
                                                message ? form->peer : UNKNOWN,
                                                draft->sequence,
                                                list});
    }
    uint32_t index = (uint32_t)list->all.count++;
    vec_push(&list->runs.at[lane->run].turns, index);
    list->all.at[index] = draft->turn;
    if (index && draft->correlation != UNKNOWN && draft->correlation == draft[-1].correlation &&
        draft->order[1] == draft[-1].order[1])
        list->all.at[index].joined = list->all.at[index].grouped = list->all.at[index - 1].grouped = true;
    if (turn_is_open(&draft->turn)) {
        vec_push(&list->open, (struct open_turn){index, (uint32_t)lane->run, draft->correlation, draft->node,
                                                 idmap_get(&listing->finished, form->stream)});
    } else if (draft->correlation != UNKNOWN) {
        list->last_correlation = draft->correlation;
        if (list->process->ending.settled != 1)
            idmap_put(&listing->finished, form->stream, draft->correlation);
    }
}

/* A call without a carrier is stuck only if nothing finished after it. Otherwise that row was lost. */
static void fill_in(struct turns *list, struct drafts *drafts)
{
    int64_t time = max64(list->process->first_time, 0);
    vec_each (draft, &drafts->all) {
        struct turn *turn = &draft->turn;
        turn->issued = turn->issued >= 0 ? turn->issued : turn->start >= 0 ? turn->start : time;
        time = max64(turn->issued, turn->end);
    }
    bool went_on = false;
    for (size_t i = drafts->all.count; i-- > 0;) {
        struct turn *turn = &drafts->all.at[i].turn;
        if (went_on && turn->state == TURN_UNLAUNCHED)
            turn->state = TURN_UNTIMED;
        went_on |= turn->state == TURN_TIMED;
    }
}

static bool is_from_start(const struct profile *profile, const struct process *process)
{
    const char *window = process_fact(profile, process, "window");
    return !process_was_joined_late(process) && !process_is_imported(process) &&
           !(window && text_equals(window, "timed"));
}

static size_t end_of_kept(const struct drafts *drafts, const struct filter *filter,
                          struct turns_options options)
{
    size_t end = drafts->all.count;
    if (options.earliest)
        return end < options.most ? end : options.most;
    while (end > options.most && filter && filter->to && drafts->all.at[end - 1].turn.issued >= filter->to)
        end--;
    return end;
}

void turns_list(struct turns *list, const struct collective_finder *finder, const struct process *process,
                struct turns_options options)
{
    *list = (struct turns){process, .last_correlation = UNKNOWN, .last_work = UNKNOWN, .given_up = UNKNOWN};
    struct drafts drafts =
        drafts_read(list, finder, options.earliest ? options.most : SIZE_MAX, options.beside);
    struct listing listing = {list, drafts.has_graphs, process->gaps.count || process->losses.count,
                              is_from_start(finder->profile, process)};
    size_t end = end_of_kept(&drafts, filter_of(finder->profile), options),
           first = end > options.most ? end - options.most : 0;
    fill_in(list, &drafts);
    if (!options.earliest)
        find_given_up(list, &drafts);
    if (process->sampled)
        estimate_forms(list, &drafts);
    list->left_out = (int64_t)(drafts.all.count - (end - first));
    list->all.at = must_calloc(list->all.capacity = end - first, sizeof *list->all.at);
    for (size_t i = 0; i < end; i++) {
        struct draft *draft = &drafts.all.at[i];
        struct lane *lane = lane_of(&listing, turn_form(list, &draft->turn));
        bool follows = count_on(&listing, lane, draft);
        if (i >= first)
            keep(&listing, lane, draft, follows);
    }
    vec_free(&drafts.all);
    vec_free(&listing.lanes);
    keymap_free(&listing.lane_numbers);
    idmap_free(&listing.finished);
}

void turns_free(struct turns *list)
{
    vec_each (run, &list->runs)
        vec_free(&run->turns);
    vec_free(&list->all);
    vec_free(&list->forms);
    vec_free(&list->members);
    vec_free(&list->runs);
    vec_free(&list->open);
}
