#include "profile/split.h"

#include "base/parallel.h"
#include "profile/meter.h"

#define ROWS_PER_WORKER 200000
#define CHUNKS_PER_PART 64

struct part {
    const struct process *process;
    size_t first_chunk;
};

struct splitting {
    const struct profile *profile;
    const struct scan *scan;
    size_t context_size;
    VEC(struct part) parts;
};

size_t split_workers(const struct profile *profile)
{
    int64_t rows = 0;
    vec_each (process, &profile->processes)
        for (size_t kind = 0; kind < ROW_KIND_COUNT; kind++)
            rows += (*process)->rows[kind];
    return (size_t)min64(1 + rows / ROWS_PER_WORKER, (int64_t)parallel_cores());
}

static void scan_part(void *context, size_t worker, size_t number)
{
    const struct splitting *splitting = context;
    const struct part *part = &splitting->parts.at[number];
    struct scan scan = *splitting->scan;
    scan.context = (char *)scan.context + worker * splitting->context_size;
    scan.quiet = true;
    scan.first_chunk = part->first_chunk;
    scan.end_chunk = part->first_chunk + CHUNKS_PER_PART;
    meter_tell(number, splitting->parts.count);
    scan_process(splitting->profile, part->process, &scan);
}

void split_scan(const struct profile *profile, const struct scan *scan, size_t workers, size_t context_size)
{
    struct splitting splitting = {profile, scan, context_size};
    vec_each (process, &profile->processes)
        for (size_t chunk = 0; chunk < process_chunk_count(*process); chunk += CHUNKS_PER_PART)
            vec_push(&splitting.parts, (struct part){*process, chunk});
    parallel_for(splitting.parts.count, workers, scan_part, &splitting);
    if (splitting.parts.count)
        meter_tell(splitting.parts.count, splitting.parts.count);
    vec_free(&splitting.parts);
}
