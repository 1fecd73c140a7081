#include "analysis/ranks/traffic.h"

#include "base/keymap.h"
#include "base/real.h"
#include "cuda/peers.h"
#include "profile/filter.h"
#include "profile/gaps.h"

struct measuring {
    const struct waits *waits;
    const struct profile *profile;
    traffic_list all;
    struct keymap numbers;
    bool *computes; /* By string id: whether it could name a kernel that waits for no peer. */
    struct idmap contexts;
    VEC(gap_list) busy; /* By context, for the process at hand: when such kernels ran. */
};

static gap_list *busy_of(struct measuring *measuring, int64_t context)
{
    size_t number = idmap_number(&measuring->contexts, context);
    vec_reserve(&measuring->busy, number + 1);
    measuring->busy.count = measuring->contexts.count;
    return &measuring->busy.at[number];
}

static bool see_kernels(void *context, const struct batch *batch)
{
    struct measuring *measuring = context;
    const struct kernel_row *kernels = batch->rows;
    for (const struct kernel_row *kernel = kernels; kernel < kernels + batch->count; kernel++)
        if (measuring->computes[kernel->name] && kernel->start >= 0 && kernel->end > kernel->start)
            vec_push(busy_of(measuring, kernel->context), (struct gap){kernel->start, kernel->end});
    return true;
}

static void find_busy(struct measuring *measuring, const struct process *process)
{
    struct scan scan = {KIND_BIT(ROW_KERNEL), .unfiltered = true, .quiet = true, .visit = see_kernels,
                        .context = measuring};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(kernel, start) | COLUMN_BIT(kernel, end) |
                               COLUMN_BIT(kernel, name) | COLUMN_BIT(kernel, context);
    vec_each (busy, &measuring->busy)
        busy->count = 0;
    if (!process->sampled)
        scan_process(measuring->profile, process, &scan);
    vec_each (busy, &measuring->busy)
        gaps_tidy(busy, 0, INT64_MAX);
}

static bool is_kept(const struct filter *filter, const struct turns *list, const struct turn *turn)
{
    const struct turn_form *form = turn_form(list, turn);
    int64_t time = turn->start == UNKNOWN ? turn->issued : turn->start;
    return !filter ||
           ((!filter->to || (time >= filter->from && time < filter->to)) &&
            (!filter->ranges.count || filter->ranges.at[form->range]) &&
            (!filter->streams.count || idmap_get(&filter->streams, form->stream) != UNKNOWN) &&
            (!filter->devices.count ||
             idmap_get(&filter->devices, process_context_device(list->process, form->context)) != UNKNOWN));
}

static struct traffic *traffic_of(struct measuring *measuring, const struct turns *list,
                                  const struct turn_form *form)
{
    size_t group = list->members.at[form->member].group;
    int64_t key[] = {(int64_t)group, form->operation, form->bytes, form->name};
    size_t number = keymap_number(&measuring->numbers, key, COUNT_OF(key));
    if (number == measuring->all.count)
        vec_push(&measuring->all,
                 (struct traffic){&measuring->waits->matching->groups.at[group], form, form->datatype});
    struct traffic *traffic = &measuring->all.at[number];
    traffic->datatype = traffic->datatype == form->datatype ? form->datatype : UNKNOWN;
    return traffic;
}

/* One that a process with several members issues counts for the first of them. */
static void count_call(struct traffic *traffic, const struct turns *list, const struct turn_form *form)
{
    if (traffic->counted_for != list->process->number + 1) {
        traffic->counted_for = list->process->number + 1;
        traffic->member = form->member;
        traffic->own_calls = 0;
    }
    traffic->own_calls += traffic->member == form->member;
    traffic->calls = operation_is_message(form->operation) ? traffic->calls + 1
                                                           : max64(traffic->calls, traffic->own_calls);
}

static double weight_of(const struct turn_form *form)
{
    return (double)max64(form->bytes, 1);
}

/* The turns of one kernel share its time by their bytes. What is sent and what is received use a link side by
 * side, so for bandwidth each of the two has all of that time. */
static void add_kernel(struct measuring *measuring, const struct turns *list, const struct turn *first,
                       const struct turn *end)
{
    double bytes[2] = {0}, hidden = NAN;
    int64_t wait = UNKNOWN;
    for (const struct turn *turn = first; turn < end; turn++) {
        bytes[turn_form(list, turn)->operation == COLLECTIVE_RECEIVE] += weight_of(turn_form(list, turn));
        /* Each end of a message waits at some steps, so neither's mean is free of waiting. */
        if (!measuring->waits->meetings[turn->collective].estimated ||
            !operation_is_message(turn_form(list, turn)->operation))
            wait = max64(wait, waits_of_turn(measuring->waits, list, turn));
    }
    if (first->state == TURN_TIMED && !list->process->sampled && turn_form(list, first)->stream != UNKNOWN)
        hidden =
            (double)gaps_ns(busy_of(measuring, turn_form(list, first)->context), first->start, first->end);
    for (const struct turn *turn = first; turn < end; turn++) {
        const struct turn_form *form = turn_form(list, turn);
        struct traffic *traffic = traffic_of(measuring, list, form);
        double ns = (double)turn_ns(list, turn), share = weight_of(form) / (bytes[0] + bytes[1]),
               link_share = weight_of(form) / bytes[form->operation == COLLECTIVE_RECEIVE];
        count_call(traffic, list, form);
        traffic->ran += turn_ran(turn);
        traffic->unfinished += turn->state > TURN_DOUBTFUL;
        if (ns < 0)
            continue;
        traffic->with_time++;
        traffic->ns += share * ns;
        traffic->link_ns += link_share * ns;
        traffic->sampled |= form->mean_ns != UNKNOWN;
        traffic->covered_ns += isnan(hidden) ? 0 : share * ns;
        traffic->hidden_ns += isnan(hidden) ? 0 : share * hidden;
        if (wait == UNKNOWN)
            continue;
        traffic->with_wait++;
        traffic->compared_ns += share * ns;
        traffic->wait_ns += share * fmin((double)wait, ns);
        traffic->compared_link_ns += link_share * fmax(ns - (double)wait, 0);
    }
}

static int most_time_first(const void *a, const void *b)
{
    const struct traffic *x = a, *y = b;
    int order = compare64(traffic_total_ns(y), traffic_total_ns(x));
    order = order ? order : compare64(x->group - y->group, 0);
    order = order ? order : compare64(x->form->operation, y->form->operation);
    order = order ? order : compare64(y->form->bytes, x->form->bytes);
    return order ? order : compare64(x->form->name, y->form->name);
}

traffic_list traffic_measure(const struct waits *waits)
{
    const struct profile *profile = waits->matching->profile;
    struct measuring measuring = {waits, profile,
                                  .computes = must_calloc(profile_string_count(profile), sizeof(bool))};
    for (size_t id = 0; id < profile_string_count(profile) && waits->matching->collectives; id++)
        measuring.computes[id] = !peers_of(profile_string(profile, (int64_t)id));
    matching_each (list, waits->matching) {
        if (!list->all.count || !filter_keeps_process(filter_of(profile), list->process))
            continue;
        find_busy(&measuring, list->process);
        for (const struct turn *turn = list->all.at, *next; turn < list->all.at + list->all.count;
             turn = next) {
            next = waits_kernel_end(list, turn);
            if (is_kept(filter_of(profile), list, turn))
                add_kernel(&measuring, list, turn, next);
        }
    }
    vec_sort(&measuring.all, most_time_first);
    vec_each (busy, &measuring.busy)
        vec_free(busy);
    vec_free(&measuring.busy);
    idmap_free(&measuring.contexts);
    keymap_free(&measuring.numbers);
    free(measuring.computes);
    return measuring.all;
}

int64_t traffic_total_ns(const struct traffic *traffic)
{
    if (!traffic->with_time)
        return UNKNOWN;
    double ranks = operation_is_message(traffic->form->operation)
                       ? 1
                       : fmax(1, ceil((double)(traffic->ran + traffic->unfinished) / (double)traffic->calls));
    return real_to_int(round(traffic->ns / (double)traffic->with_time * (double)traffic->ran / ranks));
}

int64_t traffic_wait_ns(const struct traffic *traffic)
{
    if (!traffic->with_wait)
        return UNKNOWN;
    return real_to_int(
        round((double)traffic_total_ns(traffic) * traffic->wait_ns / fmax(traffic->compared_ns, 1)));
}

int64_t traffic_ranks(const struct traffic *traffic)
{
    return traffic->group->ranks != UNKNOWN  ? traffic->group->ranks
           : traffic->group->seats.count > 1 ? (int64_t)traffic->group->seats.count
                                             : UNKNOWN;
}

/* As nccl-tests has it: what the busiest link carries. */
static double bus_bytes(const struct traffic *traffic)
{
    double bytes = traffic->form->bytes < 0 ? NAN : (double)traffic->form->bytes,
           ranks = traffic_ranks(traffic) < 1 ? NAN : (double)traffic_ranks(traffic);
    switch (traffic->form->operation) {
    case COLLECTIVE_ALL_REDUCE:
        return 2 * bytes * (ranks - 1) / ranks;
    case COLLECTIVE_ALL_GATHER:
    case COLLECTIVE_REDUCE_SCATTER:
    case COLLECTIVE_ALL_TO_ALL:
    case COLLECTIVE_GATHER:
    case COLLECTIVE_SCATTER:
        return bytes * (ranks - 1);
    default:
        return bytes;
    }
}

double traffic_bus_bytes_per_s(const struct traffic *traffic)
{
    double ns = traffic->with_wait ? traffic->compared_link_ns / (double)traffic->with_wait
                                   : traffic->link_ns / (double)max64(traffic->with_time, 1);
    return ns > 0 ? bus_bytes(traffic) * NS_PER_S / ns : NAN;
}
