#include "profile/collectives/named.h"

#include "base/text.h"
#include "cuda/peers.h"
#include "profile/scan.h"

#define MOST_ASKED 8

bool named_is_mpi(const char *range_name)
{
    return text_starts(range_name, "MPI_");
}

static bool is_mpi_collective(const char *text)
{
    return text_starts(text, "MPI_All") || text_starts(text, "MPI_Reduce_scatter") ||
           text_equals(text, "MPI_Barrier");
}

static bool has_none(void *context, const struct batch *batch)
{
    const bool *named = context;
    const struct kernel_row *kernels = batch->rows;
    for (size_t i = 0; i < batch->count; i++)
        if (named[kernels[i].name])
            return false;
    return true;
}

/* A few processes stand for all, so that a large job without such kernels is not read whole. */
static bool runs_any(const struct collective_finder *finder)
{
    struct scan scan = {KIND_BIT(ROW_KERNEL), .unfiltered = true, .quiet = true, .visit = has_none,
                        .context = finder->named};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(kernel, name);
    size_t asked = 0;
    vec_each (process, &finder->profile->processes)
        if ((*process)->rows[ROW_KERNEL] && !(*process)->sampled && asked++ < MOST_ASKED &&
            !scan_process(finder->profile, *process, &scan))
            return true;
    return false;
}

static struct collective_finder empty_finder(const struct profile *profile)
{
    struct collective_finder finder = {profile, COLLECTIVES_KERNELS,
                                       must_calloc(profile_string_count(profile), sizeof(bool))};
    vec_each (process, &profile->processes)
        finder.has_rows |= (*process)->rows[ROW_COLLECTIVE] || (*process)->rows[ROW_COLLECTIVE_NODE];
    return finder;
}

struct collective_finder named_finder(const struct profile *profile)
{
    struct collective_finder finder = empty_finder(profile);
    size_t count = profile_string_count(profile);
    bool any = false;
    for (size_t id = 0; id < count; id++)
        any |= finder.named[id] = peers_of(profile_string(profile, (int64_t)id)) == PEERS_ALL;
    if (finder.has_rows || (any && runs_any(&finder))) /* Ranges, functions and files have such names too. */
        return finder;
    memset(finder.named, any = false, count);
    finder.source = COLLECTIVES_MPI;
    vec_each (frame, &profile->frames)
        any |= finder.named[frame->name] = is_mpi_collective(profile_string(profile, frame->name));
    if (!any)
        named_free_finder(&finder);
    return finder;
}

struct collective_finder named_finder_of(const struct profile *profile, int64_t symbol)
{
    struct collective_finder finder = empty_finder(profile);
    finder.named[symbol] = true;
    return finder;
}

void named_add_loose(struct collective_finder *finder)
{
    if (finder->named && finder->source == COLLECTIVES_MPI)
        return;
    finder->source = COLLECTIVES_KERNELS;
    finder->loose = must_calloc(profile_string_count(finder->profile), sizeof(bool));
    for (size_t id = 0; id < profile_string_count(finder->profile); id++)
        finder->loose[id] = peers_of(profile_string(finder->profile, (int64_t)id)) != PEERS_NONE;
}

void named_free_finder(struct collective_finder *finder)
{
    free(finder->named);
    free(finder->loose);
    finder->named = finder->loose = NULL;
}
