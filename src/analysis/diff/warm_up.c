/* A program is still setting itself up for as long as new kernels appear. */
#include "analysis/diff/warm_up.h"

#include "analysis/tally.h"
#include "profile/ordered.h"

/* Shares of the launches. A kernel that is new after the first is not of the first step, and one that is new
 * after the second belongs to the program's ending. */
#define EARLY_SHARE 0.25
#define LATE_SHARE 0.8

struct debut {
    int64_t launch, start;
};

struct debuts {
    struct idmap seen;
    VEC(struct debut) all;
    int64_t launches;
    size_t wanted;
};

struct creation {
    int64_t first_work, ns;
};

static bool visit_kernels(void *context, const struct batch *batch)
{
    struct debuts *debuts = context;
    const struct kernel_row *kernels = batch->rows;
    for (size_t i = 0; i < batch->count; i++, debuts->launches++)
        if (idmap_number(&debuts->seen, kernels[i].name) == debuts->all.count)
            vec_push(&debuts->all, (struct debut){debuts->launches, work_moment(ROW_KERNEL, &kernels[i])});
    return debuts->all.count < debuts->wanted;
}

/* Stops once it has found as many as are wanted. */
static struct debuts find_debuts(const struct profile *profile, const struct process *process,
                                 uint64_t columns, size_t wanted)
{
    struct debuts debuts = {.wanted = wanted};
    struct scan scan = {
        .kinds = KIND_BIT(ROW_KERNEL), .quiet = true, .visit = visit_kernels, .context = &debuts};
    scan.columns[ROW_KERNEL] = columns;
    scan.order = ORDER_ALL_BY_ISSUE;
    /* Samples are stored apart from the launches between them. */
    (process->sampled ? ordered_scan : scan_process)(profile, process, &scan);
    idmap_free(&debuts.seen);
    return debuts;
}

/* Times are slow to read, so only the start of the run is read again for them. */
struct warm_up warm_up_find(const struct profile *profile, const struct process *process)
{
    struct debuts debuts = find_debuts(profile, process, COLUMN_BIT(kernel, name), SIZE_MAX);
    struct warm_up warm_up = {UNKNOWN, (int64_t)(EARLY_SHARE * (double)debuts.launches)};
    size_t early = 0;
    vec_each (debut, &debuts.all) {
        early += (double)debut->launch <= EARLY_SHARE * (double)debuts.launches;
        if ((double)debut->launch <= LATE_SHARE * (double)debuts.launches)
            warm_up.early_launches = max64(warm_up.early_launches, debut->launch);
    }
    vec_free(&debuts.all);
    debuts =
        find_debuts(profile, process,
                    COLUMN_BIT(kernel, name) | COLUMN_BIT(kernel, start) | COLUMN_BIT(kernel, issued), early);
    for (size_t i = 0; i < early && i < debuts.all.count; i++)
        warm_up.first_step_end = max64(warm_up.first_step_end, debuts.all.at[i].start);
    vec_free(&debuts.all);
    return warm_up;
}

int64_t warm_up_usual_wait(const struct warm_up *warm_up)
{
    return max64(warm_up->early[WARM_UP_WAITS].ns, warm_up->steady[STEADY_WAITS - 1].ns);
}

static bool visit_calls(void *context, const struct batch *batch)
{
    struct creation *creation = context;
    const struct api_row *calls = batch->rows;
    for (size_t i = 0; i < batch->count; i++)
        if (calls[i].end <= creation->first_work)
            creation->ns = max64(creation->ns, tally_span(calls[i].start, calls[i].end));
    return true;
}

int64_t warm_up_creation_ns(const struct profile *profile, const struct process *process, int64_t first_work)
{
    struct creation creation = {first_work};
    struct scan scan = {.kinds = KIND_BIT(ROW_API),
                        .to = first_work,
                        .quiet = true,
                        .visit = visit_calls,
                        .context = &creation};
    scan.columns[ROW_API] = COLUMN_BIT(api, start) | COLUMN_BIT(api, end);
    scan_process(profile, process, &scan);
    return creation.ns;
}
