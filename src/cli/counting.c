#include "cli/counting.h"

#include "base/text.h"
#include "capture/cupti_check.h"
#include "cuda/driver.h"
#include "cuda/search.h"
#include "metrics/scope.h"
#include "protocol/job.h"

#include <stdio.h>
#include <strings.h>

#define GPU_METRICS_NS NS_PER_MS
#define GPU_METRICS_LEAST_NS (100 * NS_PER_US)
#define PC_PERIOD_LEAST 5
#define PC_PERIOD_MOST 31

const struct option_group counting_group = {
    "Hardware counters and sampling",
    (const struct option_spec[]){
        {"metrics", 'm', "NAMES",
         "counters for each launch: names from `warpspy metrics`, or overview, memory, compute or roofline"},
        {"replay-mode", 0, "kernel|application|rotate|disabled",
         "how to get counters that need several passes (default: kernel)"},
        {"kernels", 0, "FILTER",
         "measure only these: a pattern for the name, or CONTEXT:STREAM:NAME:INVOCATION"},
        {"devices", 0, "LIST", "measure only on these GPUs, such as 0,1"},
        {"nvtx-range", 0, "NAME", "measure only launches inside an NVTX range of this name"},
        {"launch-skip", 0, "N", "of the launches so chosen, pass over the first N"},
        {"launch-count", 0, "N", "and then measure only N"},
        {"batch-size", 0, "N",
         "launches to a one-pass batch (default: 512); each costs 1.5 MB of host memory"},
        {"gpu-metrics", 0, NULL,
         "sample SM, tensor and DRAM activity over time, with clocks, power and temperature"},
        {"gpu-metrics-interval", 0, "TIME", "the same, this often (default: 1ms)"},
        {"pc-sampling", 0, NULL, "sample stall reasons, by kernel and source line"},
        {"pc-sampling-period", 0, "N", "every 2^N cycles, 5 to 31 (default: CUPTI's choice)"},
        {0}}};

struct loading {
    struct counting_chip *chip;
    struct error *err;
};

static bool try_cupti(void *context, const char *path)
{
    struct counting_chip *chip = ((struct loading *)context)->chip;
    struct error *err = ((struct loading *)context)->err;
    return cupti_check_survives_loading(path, err) && cupti_load(&chip->cupti, path, err) &&
           perfworks_load(&chip->api, &chip->cupti, err);
}

static bool load_cupti(struct counting_chip *chip, const char *given, struct error *err)
{
    struct loading loading = {chip, err};
    *chip = (struct counting_chip){0};
    error_set(err, "no CUPTI was found. " SEARCH_ADVICE);
    given = given && *given ? given : getenv(SETTINGS_PREFIX "CUPTI");
    return given && *given ? search_cupti_at(given, try_cupti, &loading)
                           : search_cupti(NULL, try_cupti, &loading);
}

static const char *named_chip(const struct perfworks *api, const char *name, struct error *err)
{
    size_t count;
    const char *const *chips = catalogue_chips(api, &count);
    error_set(err, "there is no chip '%.100s'; choose from", name);
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(chips[i], name) == 0)
            return chips[i];
        error_set(err, "%s %s", err->text, chips[i]);
    }
    return NULL;
}

static const char *first_chip(const struct perfworks *api, struct error *err)
{
    struct driver driver;
    if (driver_load(&driver, err) && driver.cuInit(0) == CUDA_SUCCESS)
        return perfworks_chip(api, 0, err);
    error_set(err, "no GPU was found");
    return NULL;
}

bool counting_open_chip(struct counting_chip *chip, const char *cupti, const char *name, struct error *err)
{
    return load_cupti(chip, cupti, err) &&
           (name = name ? named_chip(&chip->api, name, err) : first_chip(&chip->api, err)) &&
           catalogue_open(&chip->catalogue, &chip->api, name, CUPTI_PROFILER_TYPE_RANGE_PROFILER, err);
}

/* Starting CUDA here would cost more than many runs take, so a name passes if any chip has it. */
static bool check_counter(const struct perfworks *api, const char *counter, struct error *err)
{
    size_t count, nearest = SIZE_MAX;
    const char *const *chips = catalogue_chips(api, &count);
    bool known = !count;
    for (size_t i = count; i-- && !known;) {
        struct catalogue catalogue;
        struct error refusal;
        if (!catalogue_open(&catalogue, api, chips[i], CUPTI_PROFILER_TYPE_RANGE_PROFILER, &refusal))
            continue;
        known = catalogue_meaning(&catalogue, counter);
        size_t distance = known ? SIZE_MAX : catalogue_suggest(&catalogue, counter, &refusal);
        if (!known && distance <= nearest) {
            nearest = distance;
            *err = refusal;
        }
        catalogue_close(&catalogue);
    }
    return known;
}

/* Without a CUPTI here the agent is left to judge: the program may bring its own. */
static bool check_counters(const struct scopes *scopes, const char *cupti, struct error *err)
{
    struct counting_chip chip = {0};
    for (const struct scope *scope = scopes->at; scope < scopes->at + scopes->count; scope++) {
        for (const struct asked_metric *item = scope->metrics.at;
             item < scope->metrics.at + scope->metrics.count; item++) {
            if (item->origin != METRIC_OF_PERFWORKS || item->from_set)
                continue;
            if (!chip.api.cupti && !load_cupti(&chip, cupti, err))
                return true;
            if (!check_counter(&chip.api, item->metric.name, err))
                return false;
        }
    }
    return true;
}

bool counting_check(const struct settings *settings, struct error *err)
{
    int64_t period = settings->pc_sampling_period;
    if (period && (period < PC_PERIOD_LEAST || period > PC_PERIOD_MOST))
        return error_set(err, "--pc-sampling-period is from %d to %d", PC_PERIOD_LEAST, PC_PERIOD_MOST);
    if (settings->gpu_metrics_ns && settings->gpu_metrics_ns < GPU_METRICS_LEAST_NS)
        return error_set(err, "--gpu-metrics-interval is at least 100us");
    if ((*settings->metrics != '\0') + (settings->gpu_metrics_ns != 0) + settings->pc_sampling > 1)
        return error_set(err,
                         "counters for each launch, GPU metrics and PC sampling use the same hardware: ask "
                         "for one of them in a run");
    if (settings->graphs == GRAPHS_SAMPLED && (*settings->metrics || settings->pc_sampling))
        return error_set(err, "counters and PC sampling need every launch traced: leave out --graphs sample");
    if (!*settings->metrics)
        return true;
    if (settings->replay == REPLAY_APPLICATION && job_from_environment().ranks > 1)
        return error_set(err,
                         "one rank cannot be run again by itself: for application replay, put warpspy in "
                         "front of the launcher");
    struct scopes scopes;
    bool sound = scopes_parse(&scopes, settings, err) && check_counters(&scopes, settings->cupti, err);
    scopes_free(&scopes);
    return sound;
}

static void append(const struct args *args, char *setting, size_t size, const char *separator,
                   const char *text)
{
    size_t used = strlen(setting);
    if ((size_t)snprintf(setting + used, size - used, "%s%s", used ? separator : "", text) >= size - used)
        args_fail(args, "counters and filters are limited to %zu bytes; a set such as all_metrics is shorter",
                  size - 1);
}
#define APPEND(member, separator, text) \
    append(args, settings->member, sizeof settings->member, separator, text)

void counting_join_scopes(const struct args *args, struct settings *settings)
{
    const char *devices = args_get(args, "devices");
    if (args_get(args, "metrics"))
        settings->metrics[0] = '\0';
    if (args_get(args, "kernels"))
        settings->kernels[0] = '\0';
    if (devices)
        snprintf(settings->metric_devices, sizeof settings->metric_devices, "%s", devices);
    vec_each (option, &args->options)
        if (text_equals(option->spec->name, "metrics"))
            APPEND(metrics, ",", *option->value ? option->value : ",");
    char *names = must_strdup(settings->metrics);
    vec_each (option, &args->options) {
        if (!text_equals(option->spec->name, "kernels"))
            continue;
        if (*settings->kernels) {
            APPEND(metrics, "\t", names);
            APPEND(metric_devices, "\t", devices ? devices : "");
        }
        APPEND(kernels, "\t", *option->value ? option->value : ":::");
    }
    free(names);
}

void counting_settings(const struct args *args, struct settings *settings)
{
    static const char *const choosers[] = {"kernels",      "devices",     "nvtx-range", "launch-skip",
                                           "launch-count", "replay-mode", "batch-size"};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(choosers); i++)
        if (args_get(args, choosers[i]) && !args_get(args, "metrics") && !*settings->metrics)
            args_fail(args, "--%s applies to counters; name some with -m", choosers[i]);
    counting_join_scopes(args, settings);
    const char *range = args_get(args, "nvtx-range");
    if (range && !settings_set(settings, "METRIC_RANGE", range, &err))
        args_fail(args, "--nvtx-range: %s", err.text);
    settings->batch_size = args_int(args, "batch-size", 1, BATCH_SIZE_MAX, settings->batch_size);
    settings->launch_count = args_int(args, "launch-count", 1, INT64_MAX, settings->launch_count);
    if (args_get(args, "gpu-metrics") || args_get(args, "gpu-metrics-interval"))
        settings->gpu_metrics_ns = max64(args_duration(args, "gpu-metrics-interval", GPU_METRICS_NS), 1);
    settings->system |= settings->gpu_metrics_ns != 0;
    settings->pc_sampling |= args_get(args, "pc-sampling-period") && !*settings->metrics;
    if (settings->light && settings_need_cupti(settings))
        args_fail(args, "%s needs the full engine; leave out --light", settings_need_cupti(settings));
    if (!counting_check(settings, &err))
        args_fail(args, "%s", err.text);
}
