#include "profile/collectives.h"

#include "base/histogram.h"
#include "base/text.h"
#include "cuda/peers.h"
#include "profile/filter.h"

#define MOST_ASKED 8
#define STEADIER_BY 1.5

struct listing {
    const struct collective_finder *finder;
    collective_list list;
    size_t most;
    const struct scan *other; /* That is served too; or NULL. */
};

bool collectives_is_mpi(const char *range_name)
{
    return text_starts(range_name, "MPI_");
}

static bool is_mpi_collective(const char *text)
{
    return text_starts(text, "MPI_All") || text_starts(text, "MPI_Reduce_scatter") ||
           text_equals(text, "MPI_Barrier");
}

/* A few processes stand for all, so that a large job without such kernels is not read whole. */
static bool runs_any(const struct collective_finder *finder)
{
    size_t asked = 0, found = 0;
    vec_each (process, &finder->profile->processes) {
        if (found || !(*process)->rows[ROW_KERNEL] || asked++ >= MOST_ASKED)
            continue;
        collective_list list = collectives_list(finder, *process, 1);
        found = list.count;
        vec_free(&list);
    }
    return found;
}

struct collective_finder collectives_finder(const struct profile *profile)
{
    size_t count = profile_string_count(profile);
    struct collective_finder finder = {profile, .named = must_calloc(count, sizeof(bool))};
    bool any = false;
    for (size_t id = 0; id < count; id++)
        any |= finder.named[id] = peers_of(profile_string(profile, (int64_t)id)) == PEERS_ALL;
    if (any && runs_any(&finder)) /* Ranges, functions and files have such names too. */
        return finder;
    memset(finder.named, any = false, count);
    finder.source = COLLECTIVES_MPI;
    vec_each (frame, &profile->frames)
        any |= finder.named[frame->name] = is_mpi_collective(profile_string(profile, frame->name));
    if (!any)
        collectives_free_finder(&finder);
    return finder;
}

struct collective_finder collectives_finder_of(const struct profile *profile, int64_t symbol)
{
    struct collective_finder finder = {profile, COLLECTIVES_KERNELS,
                                       must_calloc(profile_string_count(profile), sizeof(bool))};
    finder.named[symbol] = true;
    return finder;
}

void collectives_free_finder(struct collective_finder *finder)
{
    free(finder->named);
    finder->named = NULL;
}

static bool visit(void *context, const struct batch *batch)
{
    struct listing *listing = context;
    const struct frame_row *frames = listing->finder->profile->frames.at;
    const struct kernel_row *kernels = batch->rows;
    const struct range_row *ranges = batch->rows;
    bool on_gpu = batch->kind == ROW_KERNEL;
    for (size_t i = 0; i < batch->count && listing->list.count < listing->most; i++) {
        if (!listing->finder->named[on_gpu ? kernels[i].name : frames[ranges[i].frame].name])
            continue;
        struct collective found = {on_gpu ? kernels[i].start : ranges[i].start,
                                   on_gpu ? kernels[i].end : ranges[i].end};
        if (on_gpu && listing->other && listing->other->own_time)
            found.start -= max64(kernels[i].overlap_ns, 0);
        if (found.start >= 0 && found.end >= found.start)
            vec_push(&listing->list, found);
    }
    return listing->list.count < listing->most;
}

static int by_start(const void *a, const void *b)
{
    return compare64(((const struct collective *)a)->start, ((const struct collective *)b)->start);
}

static bool can_list(const struct collective_finder *finder, const struct process *process)
{
    const char *window = process_fact(finder->profile, process, "window");
    return finder->named && !process_was_joined_late(process) && !process->lacks_middle &&
           !(process->sampled && finder->source == COLLECTIVES_KERNELS) &&
           !(window && text_equals(window, "timed"));
}

static enum row_kind kind_of(const struct collective_finder *finder)
{
    return finder->source == COLLECTIVES_KERNELS ? ROW_KERNEL : ROW_RANGE;
}

collective_list collectives_list(const struct collective_finder *finder, const struct process *process,
                                 size_t most)
{
    struct listing listing = {finder, .most = most};
    if (!can_list(finder, process))
        return listing.list;
    struct scan scan = {.kinds = KIND_BIT(kind_of(finder)),
                        .unfiltered = true,
                        .quiet = true,
                        .visit = visit,
                        .context = &listing};
    scan.columns[ROW_KERNEL] = COLUMN_BIT(kernel, start) | COLUMN_BIT(kernel, end) | COLUMN_BIT(kernel, name);
    scan.columns[ROW_RANGE] = COLUMN_BIT(range, start) | COLUMN_BIT(range, end) | COLUMN_BIT(range, frame);
    scan_process(finder->profile, process, &scan);
    vec_sort(&listing.list, by_start);
    return listing.list;
}

static bool visit_both(void *context, const struct batch *batch)
{
    struct listing *listing = context;
    if (batch->kind == kind_of(listing->finder))
        visit(listing, batch);
    return listing->other->visit(listing->other->context, batch);
}

collective_list collectives_list_beside(const struct collective_finder *finder, const struct process *process,
                                        size_t most, const struct scan *other)
{
    if (filter_of(finder->profile) || !can_list(finder, process)) {
        scan_process(finder->profile, process, other);
        return collectives_list(finder, process, most);
    }
    struct listing listing = {finder, .most = most, .other = other};
    struct scan scan = *other;
    scan.visit = visit_both;
    scan.context = &listing;
    scan_process(finder->profile, process, &scan);
    vec_sort(&listing.list, by_start);
    return listing.list;
}

/* Changes from one to the next are free of the clocks' offset and drift. */
static void add_change(struct histogram *changes, int64_t ours, int64_t theirs)
{
    int64_t change = ours - theirs;
    histogram_add(changes, max64(change, -change));
}

bool collectives_end_together(const struct collective *ours, const struct collective *theirs, size_t count)
{
    struct histogram starts = {0}, ends = {0};
    for (size_t i = 1; i < count; i++) {
        add_change(&starts, ours[i].start - ours[i - 1].start, theirs[i].start - theirs[i - 1].start);
        add_change(&ends, ours[i].end - ours[i - 1].end, theirs[i].end - theirs[i - 1].end);
    }
    bool together = count > 1 && (double)histogram_quantile(&starts, 0.5) >
                                     STEADIER_BY * (double)histogram_quantile(&ends, 0.5);
    histogram_free(&starts);
    histogram_free(&ends);
    return together;
}
