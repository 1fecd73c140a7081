#include "profile/filter.h"

#include "profile/store.h"

/* Where a kind has the columns that this filter tests. */
struct tests {
    int time, issued, device, stream, range, capture_range, kernel;
};

static struct tests tests_for(const struct filter *filter, enum row_kind kind)
{
    return (struct tests){
        .time = filter->to && row_schemas[kind].fields[0].type == FIELD_TIME ? 0 : UNKNOWN,
        .issued = filter->to && KIND_BIT(kind) & GPU_TIME_KINDS
                      ? (int)(SAMPLING_START(kind) + COLUMN_INDEX(sampling, issued))
                      : UNKNOWN,
        .device = filter->devices.count ? schema_column(kind, HOLDS_DEVICE) : UNKNOWN,
        .stream = filter->streams.count ? schema_column(kind, HOLDS_STREAM) : UNKNOWN,
        .range = filter->ranges.count ? schema_column(kind, HOLDS_RANGE) : UNKNOWN,
        .capture_range = filter->ranges.count ? schema_column(kind, HOLDS_CAPTURE_RANGE) : UNKNOWN,
        .kernel = filter->kernel_names.count ? schema_column(kind, HOLDS_KERNEL) : UNKNOWN,
    };
}

const struct filter *filter_of(const struct profile *profile)
{
    return profile->selection ? profile->selection->filter : NULL;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    idmap_free(&filter->devices);
    idmap_free(&filter->streams);
    vec_free(&filter->processes);
    vec_free(&filter->kernel_names);
    vec_free(&filter->ranges);
    free(filter);
}

static bool in_set(const bool *members, size_t count, int64_t id)
{
    return (uint64_t)id < count && members[id];
}

bool filter_keeps_process(const struct filter *filter, const struct process *process)
{
    return !filter || !filter->processes.count ||
           in_set(filter->processes.at, filter->processes.count, (int64_t)process->number);
}

static uint64_t bit_of(int column)
{
    return column == UNKNOWN ? 0 : UINT64_C(1) << column;
}

uint64_t filter_columns(const struct filter *filter, enum row_kind kind)
{
    struct tests tests = tests_for(filter, kind);
    return bit_of(tests.time) | bit_of(tests.issued) | bit_of(tests.device) | bit_of(tests.stream) |
           bit_of(tests.range) | bit_of(tests.capture_range) | bit_of(tests.kernel);
}

static bool keeps(const struct filter *filter, const struct tests *tests, const int64_t *row)
{
    int time = tests->issued != UNKNOWN && row[tests->time] == UNKNOWN ? tests->issued : tests->time;
    return (time == UNKNOWN || (row[time] >= filter->from && row[time] < filter->to)) &&
           (tests->device == UNKNOWN || idmap_get(&filter->devices, row[tests->device]) != UNKNOWN) &&
           (tests->stream == UNKNOWN || idmap_get(&filter->streams, row[tests->stream]) != UNKNOWN) &&
           (tests->range == UNKNOWN || in_set(filter->ranges.at, filter->ranges.count, row[tests->range]) ||
            (tests->capture_range != UNKNOWN &&
             in_set(filter->ranges.at, filter->ranges.count, row[tests->capture_range]))) &&
           (tests->kernel == UNKNOWN ||
            in_set(filter->kernel_names.at, filter->kernel_names.count, row[tests->kernel]));
}

size_t filter_rows(const struct filter *filter, enum row_kind kind, void *rows, size_t count)
{
    if (filter->kernel_names.count && kind != ROW_KERNEL && KIND_BIT(kind) & GPU_TIME_KINDS)
        return 0;
    struct tests tests = tests_for(filter, kind);
    size_t stride = row_schemas[kind].field_count, kept = 0;
    int64_t *values = rows;
    for (size_t i = 0; i < count; i++) {
        if (!keeps(filter, &tests, values + i * stride))
            continue;
        if (kept != i)
            memcpy(values + kept * stride, values + i * stride, stride * sizeof *values);
        kept++;
    }
    return kept;
}
