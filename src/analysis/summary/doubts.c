#include "analysis/summary/doubts.h"

#include "profile/progress.h"

static void join_unfinished(struct unfinished *known, const struct unfinished *work)
{
    int64_t count = known->count + work->count;
    if (!known->count || work->oldest.correlation < known->oldest.correlation)
        *known = *work;
    known->count = count;
}

static void add_unfinished(struct doubts *doubts, const struct unfinished *work)
{
    int64_t key[] = {(int64_t)work->process->number, work->oldest.context, work->oldest.stream};
    size_t number = pool_add(&doubts->unfinished_keys, key, sizeof key);
    join_unfinished(number < doubts->unfinished.count ? &doubts->unfinished.at[number]
                                                      : vec_add(&doubts->unfinished),
                    work);
}

static void add_suspect(struct doubts *doubts, const struct unfinished *work)
{
    int64_t key[] = {(int64_t)work->process->number,
                     work->oldest.context,
                     work->oldest.stream,
                     work->kind,
                     work->name,
                     work->oldest.stack};
    size_t number = pool_add(&doubts->suspect_keys, key, sizeof key);
    join_unfinished(
        number < doubts->suspects.count ? &doubts->suspects.at[number] : vec_add(&doubts->suspects), work);
}

void doubts_add(struct doubts *doubts, const struct profile *profile, const struct batch *batch,
                const void *row)
{
    struct unfinished work = {batch->process, *AS_WORK(row), batch->kind,
                              batch->kind == ROW_KERNEL ? ((const struct kernel_row *)row)->name : 0, 1};
    if (progress_passed(batch->process->progress, row))
        return;
    add_unfinished(doubts, &work);
    if (process_is_light(profile, batch->process) && progress_may_be_stuck(batch->process->progress, row))
        add_suspect(doubts, &work);
}

static int by_process_and_issue(const void *a, const void *b)
{
    const struct unfinished *first = a, *second = b;
    int order = compare64((int64_t)first->process->number, (int64_t)second->process->number);
    return order ? order : compare64(first->oldest.correlation, second->oldest.correlation);
}

static int by_stream(const void *a, const void *b)
{
    const struct unfinished *first = a, *second = b;
    int order = compare64((int64_t)first->process->number, (int64_t)second->process->number);
    order = order ? order : compare64(first->oldest.context, second->oldest.context);
    return order ? order : compare64(first->oldest.stream, second->oldest.stream);
}

static int by_stream_and_issue(const void *a, const void *b)
{
    return by_stream(a, b) ? by_stream(a, b) : by_process_and_issue(a, b);
}

void doubts_finish(struct doubts *doubts)
{
    size_t next = 0;
    vec_sort(&doubts->unfinished, by_stream);
    vec_sort(&doubts->suspects, by_stream_and_issue);
    vec_each (work, &doubts->unfinished) {
        while (next < doubts->suspects.count && by_stream(&doubts->suspects.at[next], work) < 0)
            next++;
        work->first_suspect = next;
    }
    vec_sort(&doubts->unfinished, by_process_and_issue);
}

void doubts_merge(struct doubts *into, const struct doubts *from)
{
    vec_each (work, &from->suspects)
        add_suspect(into, work);
    vec_each (work, &from->unfinished)
        add_unfinished(into, work);
}

void doubts_free(struct doubts *doubts)
{
    vec_free(&doubts->unfinished);
    vec_free(&doubts->suspects);
    pool_free(&doubts->unfinished_keys);
    pool_free(&doubts->suspect_keys);
}
