#include "cli/monitoring.h"

#include "base/text.h"
#include "capture/launch/replay.h"
#include "cli/fail.h"

#include <ctype.h>

#define SEGMENT_BYTES (4 << 20)
#define MOST_TRACES 20

const struct option_group monitoring_group = {
    "Triggers and live figures",
    (const struct option_spec[]){
        {"snapshot-on", 0, "LIST",
         "take a snapshot on any of slow-step, stall, fault and oom; slow-step=50ms and stall=2m set their "
         "least times (default: 20ms, 10s)"},
        {"snapshot-last", 0, "TIME", "how far back from its trigger it reaches (default: 30s)"},
        {"snapshot-gap", 0, "TIME", "the least time between a job's snapshots of one kind (default: 10s)"},
        {"snapshot-size", 0, "SIZE", "the room for all of them; beyond it they are skipped (default: 1G)"},
        {"snapshot-traces", 0, "COUNT",
         "for attach and watch with --light: after a slow step, trace 2s with CUPTI, at most so often in a "
         "process"},
        {"prometheus", 0, "[HOST:]PORT",
         "serve the live figures, on 127.0.0.1 unless HOST is given; or name a file for the node exporter"},
        {0}}};

static bool is_name(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        typed += *typed == '-' || *typed == '_';
        name += *name == '-';
        if (tolower((unsigned char)*typed) != *name || !*name)
            return !*typed && !*name;
    }
}

static void read_trigger(const struct args *args, char *word, struct monitor_options *options)
{
    char *time = strchr(word, '=');
    if (time)
        *time++ = '\0';
    struct suggestion near = {.typed = word};
    enum trigger_kind kind = 0;
    for (; kind < TRIGGER_KIND_COUNT && !is_name(word, trigger_label(kind)); kind++)
        text_suggest(&near, trigger_label(kind));
    if (kind == TRIGGER_KIND_COUNT)
        args_fail(args, "--snapshot-on: '%s' is not one of slow-step, stall, fault and oom%s%s%s", word,
                  near.best ? "; did you mean " : "", near.best ? near.best : "", near.best ? "?" : "");
    options->rules.kinds |= 1U << kind;
    int64_t *limit = kind == TRIGGER_SLOW_STEP ? &options->limits.slow_ns
                     : kind == TRIGGER_STALL   ? &options->limits.stall_ns
                                               : NULL;
    if (time && !limit)
        args_fail(args, "--snapshot-on: %s takes no time", word);
    if (time && (!text_to_duration(time, limit) || *limit < (kind == TRIGGER_STALL ? NS_PER_S : NS_PER_MS)))
        args_fail(args, "--snapshot-on: %s takes a time of at least %s, not '%s'", word,
                  kind == TRIGGER_STALL ? "1s" : "1ms", time);
}

static void read_triggers(const struct args *args, struct monitor_options *options)
{
    vec_each (option, &args->options) {
        if (!text_equals(option->spec->name, "snapshot-on"))
            continue;
        char *list = must_strdup(option->value), *rest = NULL;
        for (char *word = strtok_r(list, ",;| \t", &rest); word; word = strtok_r(NULL, ",;| \t", &rest))
            read_trigger(args, word, options);
        free(list);
        if (!options->rules.kinds)
            args_fail(args, "--snapshot-on: name some of slow-step, stall, fault and oom");
    }
}

static void read_bounds(const struct args *args, struct monitor_options *options)
{
    for (const struct option_spec *spec = monitoring_group.specs; spec->name; spec++)
        if (!options->rules.kinds && text_starts(spec->name, "snapshot-") && args_get(args, spec->name))
            args_fail(args, "--%s needs --snapshot-on", spec->name);
    struct snapshot_rules *rules = &options->rules;
    const char *size = args_get(args, "snapshot-size");
    rules->gap_ns = args_duration(args, "snapshot-gap", rules->gap_ns);
    rules->last_ns = args_duration(args, "snapshot-last", rules->last_ns);
    if (rules->last_ns < NS_PER_S)
        args_fail(args, "--snapshot-last must be at least 1s");
    if (size && (!text_to_size(size, &rules->most_bytes) || rules->most_bytes < 1024))
        args_fail(args, "--snapshot-size: '%s' is not a size of 1k or more, such as 500M", size);
    options->traces = args_int(args, "snapshot-traces", 0, MOST_TRACES, 0);
}

struct monitor_options monitoring_options(const struct args *args, struct settings *settings)
{
    struct monitor_options options = {DEFAULT_SNAPSHOT_RULES, DEFAULT_TRIGGER_LIMITS, .say = say};
    struct error err;
    read_triggers(args, &options);
    read_bounds(args, &options);
    if (options.traces &&
        (args->verb->runs_program || !settings->light || !(options.rules.kinds >> TRIGGER_SLOW_STEP & 1)))
        args_fail(args,
                  "--snapshot-traces is for attach and watch, with --light and --snapshot-on slow-step");
    if (settings->api == API_NONE && options.rules.kinds & ~(1U << TRIGGER_STALL))
        args_fail(args, "slow steps, faults and running out of memory show in calls; leave out --api none");
    const char *target = args_get(args, "prometheus");
    if (target && !(options.outlet = outlet_new(target, &err)))
        args_fail(args, "--prometheus: %s", err.text);
    /* The monitor lets go of what it has read a segment at a time. */
    if ((target || options.rules.kinds) && !settings->segment_bytes && !settings->keep_ns &&
        !settings->keep_bytes)
        settings->segment_bytes = SEGMENT_BYTES;
    return options;
}

static struct monitor *begin(struct monitor_options options, const struct folder *folder)
{
    options.folder = folder->absolute;
    options.shown = folder->shown;
    return options.outlet || options.rules.kinds ? monitor_new(&options) : NULL;
}

/* Stands between a watch and its own hooks. */
struct between {
    struct monitor *monitor;
    const struct watch *asked;
};

#define PASS_ON(between, hook, ...) \
    ((between)->asked->hook ? (between)->asked->hook((between)->asked->context, __VA_ARGS__) : (void)0)

static void on_ready(void *context, const char *limit)
{
    struct between *between = context;
    monitor_start(between->monitor);
    PASS_ON(between, on_ready, limit);
}

static void on_recording(void *context, pid_t pid, const char *command, const char *recording)
{
    struct between *between = context;
    monitor_add(between->monitor, pid, recording);
    PASS_ON(between, on_recording, pid, command, recording);
}

static void on_other_engine(void *between, pid_t pid, const char *why)
{
    PASS_ON((struct between *)between, on_other_engine, pid, why);
}

static void on_skipped(void *context, pid_t pid, const char *command, const char *reason)
{
    struct between *between = context;
    monitor_miss(between->monitor);
    PASS_ON(between, on_skipped, pid, command, reason);
}

static void on_complete(void *context, pid_t pid, const char *recording, const struct parting *parting)
{
    struct between *between = context;
    monitor_complete(between->monitor, pid, recording);
    PASS_ON(between, on_complete, pid, recording, parting);
}

static char *wants_trace(void *between, pid_t pid)
{
    return monitor_wants_trace(((struct between *)between)->monitor, pid);
}

static void on_traced(UNUSED void *context, pid_t pid, const char *folder, const char *problem)
{
    if (problem)
        say("process %d could not be traced in full and left again: %s", pid, problem);
    else
        say("process %d was traced in full: %s", pid, folder);
}

static bool carry_on(void *context)
{
    const struct watch *asked = ((struct between *)context)->asked;
    return !asked->carry_on || asked->carry_on(asked->context);
}

bool monitoring_watch(struct monitor_options options, const struct watch *asked, bool *published,
                      struct error *err)
{
    struct between between = {begin(options, asked->folder), asked};
    if (!between.monitor)
        return watch_run(asked, err);
    struct watch watch = *asked;
    watch.is_frugal = true;
    watch.on_ready = on_ready;
    watch.on_recording = on_recording;
    watch.on_other_engine = on_other_engine;
    watch.on_skipped = on_skipped;
    watch.on_complete = on_complete;
    watch.wants_trace = options.traces ? wants_trace : NULL;
    watch.on_traced = on_traced;
    watch.carry_on = carry_on;
    watch.context = &between;
    bool began = watch_run(&watch, err);
    *published &= monitor_finish(between.monitor);
    return began;
}

struct launching {
    struct monitor *monitor;
    const struct launch *asked;
};

static void on_launched(void *context, pid_t pid, const char *recording)
{
    struct launching *launching = context;
    monitor_add(launching->monitor, pid, recording);
    PASS_ON(launching, on_recording, pid, recording);
}

static void on_ended(void *context, pid_t pid, const char *recording)
{
    struct launching *launching = context;
    monitor_complete(launching->monitor, pid, recording);
    PASS_ON(launching, on_complete, pid, recording);
}

static void on_failure(void *launching, pid_t pid, const char *text)
{
    PASS_ON((struct launching *)launching, on_failure, pid, text);
}

struct launch_result monitoring_launch(struct monitor_options options, const struct launch *asked,
                                       bool *published)
{
    options.launched = true;
    struct launching launching = {begin(options, asked->folder), asked};
    struct launch launch = *asked;
    launch.on_recording = on_launched;
    launch.on_complete = on_ended;
    launch.on_failure = on_failure;
    launch.context = &launching;
    struct launch_result result = replay_run(&launch);
    *published &= monitor_finish(launching.monitor);
    return result;
}
