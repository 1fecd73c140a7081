#include "analysis/since_start.h"

#include "base/safe_text.h"
#include "profile/lifetime.h"
#include "profile/scan.h"

struct sum {
    int64_t kind, device, name; /* A string id, or a copy's direction. */
    int64_t calls, bytes;
    struct estimate estimate;
};

struct summing {
    struct idmap numbers;
    VEC(struct sum) sums;
};

static struct sum *sum_for(struct summing *summing, struct sum key)
{
    size_t number =
        idmap_number(&summing->numbers,
                     (int64_t)((uint64_t)key.name << 24 | (uint64_t)(key.device & 0xfffff) << 4) | key.kind);
    if (number == summing->sums.count)
        vec_push(&summing->sums, key);
    return &summing->sums.at[number];
}

static struct sum key_of(enum row_kind kind, const void *row)
{
    int64_t device = max64(AS_WORK(row)->device, UNKNOWN);
    if (kind == ROW_KERNEL)
        return (struct sum){TOTAL_KERNEL, device, ((const struct kernel_row *)row)->name};
    if (kind != ROW_COPY)
        return (struct sum){kind == ROW_MEMSET ? TOTAL_MEMSET : TOTAL_REPLAY, device};
    int64_t direction = ((const struct copy_row *)row)->kind;
    return (struct sum){TOTAL_COPY, device, (uint64_t)direction < COPY_KIND_COUNT ? direction : COPY_UNKNOWN};
}

static bool visit(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const void *row = batch_row(batch, i);
        struct sum *sum = sum_for(context, key_of(batch->kind, row));
        sum->calls += work_count(batch->kind, row);
        if (batch->kind == ROW_COPY)
            sum->bytes += max64(((const struct copy_row *)row)->bytes, 0);
        if (batch->kind == ROW_MEMSET)
            sum->bytes += max64(((const struct memset_row *)row)->bytes, 0);
        estimate_add(&sum->estimate, batch->process, batch->kind, row);
    }
    return true;
}

static struct total total_of(const struct profile *profile, const struct sum *sum)
{
    struct estimate priced = sum->estimate;
    priced.unknown = priced.in_replays = 0;
    struct figure figure = estimate_figure(&priced);
    const char *name = sum->kind == TOTAL_KERNEL ? profile_string(profile, sum->name)
                       : sum->kind == TOTAL_COPY ? schema_label(ROW_COPY, COLUMN_INDEX(copy, kind), sum->name)
                                                 : "";
    return (struct total){sum->kind,
                          sum->device,
                          safe_text_utf8(name),
                          sum->calls,
                          sum->bytes,
                          figure.ns,
                          figure.error_ns,
                          figure.samples,
                          figure.calls,
                          sum->estimate.unknown,
                          sum->estimate.in_replays};
}

static struct account count(const struct profile *profile, const struct process *process)
{
    struct summing summing = {0};
    struct account counted = {0};
    struct scan scan = {GPU_TIME_KINDS, .unfiltered = true, .own_time = true,
                        .quiet = true,  .visit = visit,     .context = &summing};
    scan_set_work_columns(&scan, COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, device) |
                                     COLUMN_BIT(work, flags));
    scan.columns[ROW_KERNEL] |= COLUMN_BIT(kernel, name);
    scan.columns[ROW_COPY] |= COLUMN_BIT(copy, kind) | COLUMN_BIT(copy, bytes) | COLUMN_BIT(copy, copies);
    scan.columns[ROW_MEMSET] |= COLUMN_BIT(memset, bytes);
    scan_process(profile, process, &scan);
    vec_each (sum, &summing.sums)
        vec_push(&counted.totals, total_of(profile, sum));
    vec_free(&summing.sums);
    idmap_free(&summing.numbers);
    return counted;
}

void since_start_add(struct history *history, const struct profile *profile, const struct process *process,
                     bool bounded)
{
    char *host = safe_text_utf8(profile_string(profile, process->info.host));
    struct account *account = history_account(history, host, max64(process->info.pid, UNKNOWN));
    struct account counted = count(profile, process);
    int64_t first = max64(process->first_time, 0), last = max64(process->last_time, 0);
    if (!process->lacks_start && account->goes_on && account->last_time)
        account->away_ns += max64(first - account->last_time, 0);
    account->processes += !account->processes || (!process->lacks_start && !account->goes_on);
    account->goes_on = process->ending.how == ENDED_DETACHED || process->ending.how == ENDED_RUNNING;
    account->first_time = account->first_time ? account->first_time : first;
    account->last_time = max64(account->last_time, last);
    account->rank = max64(process->info.rank, UNKNOWN);
    account->dropped += process->dropped;
    account_add_totals(account, &counted, bounded);
    account_free(&counted);
    free(host);
}

static int by_first_time(const void *a, const void *b)
{
    return compare64((*(const struct process *const *)a)->first_time,
                     (*(const struct process *const *)b)->first_time);
}

struct history since_start_totals(const struct profile *profile)
{
    const struct history *deleted = profile_history(profile);
    struct history all = {0};
    VEC(const struct process *) processes = {0};
    if (deleted) {
        all.segments = deleted->segments;
        all.uncounted = deleted->uncounted;
        vec_each (account, &deleted->accounts) {
            struct account *copy = history_account(&all, account->host, account->pid);
            copy->rank = account->rank;
            copy->goes_on = account->goes_on;
            account_join(copy, account, false);
        }
    }
    vec_each (process, &profile->processes)
        vec_push(&processes, *process);
    vec_sort(&processes, by_first_time);
    vec_each (process, &processes)
        since_start_add(&all, profile, *process, false);
    vec_free(&processes);
    return all;
}

struct figure since_start_figure(const struct total *total)
{
    int64_t guess = total->covered > 0
                        ? real_to_int((double)total->ns / (double)total->covered * (double)total->unsampled)
                        : 0;
    struct figure figure = {total->ns + guess, total->error_ns + guess, total->samples,
                            total->covered + (total->covered ? total->unsampled : 0)};
    figure.partial = total->late || total->in_graphs || (total->unsampled && !total->covered);
    figure.estimated = figure.calls > figure.samples || (figure.calls && figure.partial);
    figure.error_ns = figure.partial || !figure.calls ? UNKNOWN : figure.error_ns;
    figure.ns = figure.calls ? figure.ns : UNKNOWN;
    return figure;
}
