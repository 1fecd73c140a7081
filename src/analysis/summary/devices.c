/* What ran, and how busy it kept each GPU. */
#include "analysis/summary/parts.h"

#include "analysis/health.h"
#include "profile/filter.h"
#include "profile/gaps.h"
#include "table/units.h"

#include <inttypes.h>
#include <math.h>

#define MAX_HEADLINES 2
#define MAX_COMMAND 60

static double share_of(const struct busy_gpu *gpu)
{
    return (double)gpu->busy_ns / (double)busy_span_ns(gpu);
}

static void put_gpu(const struct profile *profile, struct table *table, const struct busy_gpu *gpu)
{
    const struct device_row *device = process_device(gpu->process, gpu->device);
    table_text(table, device ? profile_text(profile, device->name) : NULL);
    table_text(table, profile_text(profile, gpu->process->info.host));
    table_int(table, gpu->device);
    table_text(table, device ? profile_text(profile, device->uuid) : NULL);
    table_int(table, gpu->busy_ns);
    table_int(table, busy_span_ns(gpu));
    table_real(table, share_of(gpu));
    table_int(table, gpu->figure.estimated);
    table_int(table, gpu->figure.error_ns);
}

static char *describe_one(const struct profile *profile, const struct busy_gpu *gpu, bool alone)
{
    const struct device_row *device = process_device(gpu->process, gpu->device);
    const char *name = device && device->name ? profile_string(profile, device->name) : "The GPU";
    char *place = alone                          ? must_strdup("")
                  : profile->processes.count > 1 ? must_asprintf(" (GPU %" PRId64 " of %s)", gpu->device,
                                                                 health_title(gpu->process).text)
                                                 : must_asprintf(" (GPU %" PRId64 ")", gpu->device);
    char *line = must_asprintf("%s%s: %s busy (%s of %s, first to last work)", name, place,
                               estimate_share(gpu->figure, busy_span_ns(gpu)).text,
                               units_ns(gpu->busy_ns).text, units_ns(busy_span_ns(gpu)).text);
    free(place);
    return line;
}

static char *describe_many(const struct busy *busy)
{
    double least = NAN, most = NAN;
    struct figure all = {0};
    int64_t span_ns = 0;
    vec_each (gpu, &busy->gpus) {
        least = fmin(least, share_of(gpu));
        most = fmax(most, share_of(gpu));
        estimate_join_figures(&all, gpu->figure);
        span_ns += busy_span_ns(gpu);
    }
    return must_asprintf("%s GPUs: %s busy (each from %s to %s, first to last work)",
                         units_count((int64_t)busy->gpus.count).text, estimate_share(all, span_ns).text,
                         units_share(least).text, units_share(most).text);
}

static int64_t recorded_ns(const struct profile *profile)
{
    gap_list gaps =
        gaps_in_common((const struct process *const *)profile->processes.at, profile->processes.count);
    int64_t span = tally_span(profile->first_time, profile->last_time);
    int64_t unrecorded = span == UNKNOWN ? 0 : gaps_ns(&gaps, profile->first_time, profile->last_time);
    vec_free(&gaps);
    return span - unrecorded;
}

static char *describe_run(const struct profile *profile)
{
    const struct process *first = profile->processes.at[0];
    const char *command = first->info.command ? profile_string(profile, first->info.command) : first->path;
    int64_t count = (int64_t)profile->processes.count,
            span = first->info.origin == ORIGIN_NCU ? UNKNOWN : recorded_ns(profile);
    size_t length = strnlen(command, MAX_COMMAND);
    while (length && (command[length] & 0xc0) == 0x80)
        length--;
    return must_asprintf("%.*s%s%s%s%s%s%s%s", (int)length, command, command[length] ? "..." : "",
                         count > 1 ? ", " : "", count > 1 ? units_count(count).text : "",
                         count > 1 ? " processes" : "", span == UNKNOWN ? "" : ", recorded for ",
                         span == UNKNOWN ? "" : units_ns(span).text, filter_of(profile) ? " (filtered)" : "");
}

static void name_gpus(const struct profile *profile, const struct busy *busy, char **line)
{
    const struct device_row *device = process_device(busy->gpus.at[0].process, busy->gpus.at[0].device);
    if (!device || !device->name)
        return;
    char *longer = busy->gpus.count == 1
                       ? must_asprintf("%s on %s", *line, profile_string(profile, device->name))
                       : must_asprintf("%s on %s GPUs", *line, units_count((int64_t)busy->gpus.count).text);
    free(*line);
    *line = longer;
}

void parts_headlines(const struct profile *profile, const struct busy *busy, bool has_steps,
                     struct report *report)
{
    if (profile->processes.count)
        vec_push(&report->headlines, describe_run(profile));
    if (has_steps && busy->gpus.count)
        name_gpus(profile, busy, &report->headlines.at[report->headlines.count - 1]);
    else if (busy->gpus.count > MAX_HEADLINES)
        vec_push(&report->headlines, describe_many(busy));
    else
        vec_each (gpu, &busy->gpus)
            vec_push(&report->headlines, describe_one(profile, gpu, busy->gpus.count == 1));
}

void parts_devices(const struct profile *profile, const struct busy *busy, struct report *report)
{
    static const struct column columns[] = {{"name", "Name", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"host", "Host", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"device", "GPU", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"uuid", "UUID", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"busy_ns", "Busy", UNIT_NS, COLUMN_DATA_ONLY},
                                            {"span_ns", "First to last work", UNIT_NS, COLUMN_DATA_ONLY},
                                            {"busy_share", "Busy share", UNIT_SHARE, COLUMN_DATA_ONLY},
                                            {"estimated", "Estimated", UNIT_FLAG, COLUMN_DATA_ONLY},
                                            {"error_ns", "Error", UNIT_NS, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "devices", "GPUs", columns, COUNT_OF(columns));
    vec_each (gpu, &busy->gpus)
        put_gpu(profile, table, gpu);
}
