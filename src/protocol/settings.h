/* What the agent is asked to record. It reads each setting from the environment variable WARPSPY_NAME, or,
 * after an attach, from lines of the same NAME=VALUE form. */
#pragma once

#include "base/error.h"

#include <limits.h>

enum api_mode { API_WORK, API_ALL, API_NONE, API_RUNTIME_ONLY, API_DRIVER_ONLY };
enum graph_mode { GRAPHS_BY_NODE, GRAPHS_SAMPLED };
enum replay_mode { REPLAY_KERNEL, REPLAY_APPLICATION, REPLAY_ROTATE, REPLAY_DISABLED };
enum stack_mode { STACKS_NONE, STACKS_AUTO, STACKS_PYTHON, STACKS_NATIVE, STACKS_ALL };

/* TEXT(member, NAME, bytes), NUMBER(member, NAME, parser, default), CHOICE(member, NAME, default, words...).
 * A choice's value is the position of its word. */
/* clang-format off */
#define SETTINGS(TEXT, NUMBER, CHOICE) \
    TEXT(output, OUTPUT, PATH_MAX) /* The profile's folder. Without it the agent sleeps. */ \
    TEXT(cupti, CUPTI, PATH_MAX) /* The CUPTI to load if the process has none mapped. */ \
    TEXT(announce, ANNOUNCE, PATH_MAX) /* A socket that is told of each recording: see announce.h. */ \
    TEXT(command, COMMAND, 4096) /* What `run` started, masked, for LAUNCH_FACT. */ \
    NUMBER(only_pid, ONLY_PID, text_to_int, 0) /* If set, other processes record nothing. */ \
    NUMBER(delay_ns, DELAY, text_to_duration, 0) /* From the start of CUDA in the process. */ \
    NUMBER(duration_ns, DURATION, text_to_duration, 0) \
    NUMBER(max_bytes, MAX_SIZE, text_to_size, 0) \
    NUMBER(segment_bytes, SEGMENT_SIZE, text_to_size, 0) /* 0 for one file. */ \
    NUMBER(keep_ns, KEEP, text_to_duration, 0) /* 0 for no bound on age. */ \
    NUMBER(keep_bytes, KEEP_SIZE, text_to_size, 0) /* Not 0 whenever old segments go. */ \
    NUMBER(keeper, KEEPER, text_to_int, 0) /* Marks the segments that are that keeper's to delete. */ \
    NUMBER(device_buffer_bytes, DEVICE_BUFFER_SIZE, text_to_size, 0) \
    CHOICE(light, LIGHT, 0, "off", "on") /* The engine that needs no CUPTI. */ \
    TEXT(other_engine, OTHER_ENGINE, 1024) /* Why the engine that was asked for is not the one that runs. */ \
    TEXT(other_tool, OTHER_TOOL, PATH_MAX) /* The library that the driver would have loaded in the agent's place. */ \
    CHOICE(api, API, API_WORK, "work", "all", "none", "runtime", "driver") \
    CHOICE(gpu, GPU_TRACE, 1, "off", "on") \
    CHOICE(graphs, GRAPHS, GRAPHS_BY_NODE, "nodes", "sample") \
    CHOICE(nvtx, NVTX, 1, "off", "on") \
    CHOICE(collectives, COLLECTIVES, 1, "off", "on") \
    CHOICE(from_start, PROFILE_FROM_START, 1, "off", "on") \
    CHOICE(concurrent, CONCURRENT_KERNELS, 1, "off", "on") \
    CHOICE(unified, UNIFIED_MEMORY, 1, "off", "on") \
    CHOICE(latency, LATENCY_TIMESTAMPS, 0, "off", "on") \
    CHOICE(system, SYSTEM_PROFILING, 0, "off", "on") \
    CHOICE(topology, TOPOLOGY, 0, "off", "on") /* NVLink connections and PCI bridges. */ \
    TEXT(metrics, METRICS, 8192) /* Counter names and sets. Tabs part it, and the next two, into scopes. */ \
    TEXT(kernels, KERNELS, 2048) /* Which launches get counters, in nvprof's syntax. */ \
    TEXT(metric_devices, METRIC_DEVICES, 256) \
    TEXT(metric_range, METRIC_RANGE, 512) /* A pattern for an NVTX range around those launches. */ \
    TEXT(picks, PICKS, 1024) /* The launches that `inspect` chose: see picks.h. */ \
    CHOICE(instructions, INSTRUCTIONS, 0, "off", "on") /* Counts what each instruction of those does. */ \
    NUMBER(launch_skip, LAUNCH_SKIP, text_to_int, 0) \
    NUMBER(launch_count, LAUNCH_COUNT, text_to_int, 0) \
    NUMBER(batch_size, BATCH_SIZE, text_to_int, 512) /* Launches between two stops of the counters. */ \
    CHOICE(replay, REPLAY_MODE, REPLAY_KERNEL, "kernel", "application", "rotate", "disabled") \
    TEXT(replay_folder, REPLAY_FOLDER, PATH_MAX) /* Holds counters between runs of the application. */ \
    NUMBER(replay_pass, REPLAY_PASS, text_to_int, 0) \
    NUMBER(gpu_metrics_ns, GPU_METRICS_INTERVAL, text_to_duration, 0) /* Of PM sampling; 0 for none. */ \
    CHOICE(pc_sampling, PC_SAMPLING, 0, "off", "on") \
    NUMBER(pc_sampling_period, PC_SAMPLING_PERIOD, text_to_int, 0) /* Every 2^n cycles. */ \
    CHOICE(stacks, STACKS, STACKS_NONE, "off", "on", "python", "native", "all") \
    CHOICE(ops, OPS, 0, "off", "on") /* A framework's operators, modules and tensors. It needs stacks. */ \
    NUMBER(cpu_sample_hz, CPU_SAMPLING, text_to_int, 0)

struct settings {
#define TEXT(member, name, bytes) char member[bytes];
#define NUMBER(member, name, parser, fallback) int64_t member;
#define CHOICE(member, name, fallback, ...) int64_t member;
    SETTINGS(TEXT, NUMBER, CHOICE)
#undef TEXT
#undef NUMBER
#undef CHOICE
};
/* clang-format on */

#define SETTINGS_PREFIX "WARPSPY_"

void settings_default(struct settings *settings);
/* The option that asks for what only CUPTI can give; NULL if there is none. */
const char *settings_need_cupti(const struct settings *settings);
bool settings_has(const char *name);
/* `name` is without the prefix. The error says what is allowed, and leaves naming the setting to the caller.
 */
bool settings_set(struct settings *settings, const char *name, const char *value, struct error *err);
/* Applies those of the NULL-ended WARPSPY_NAME=VALUE entries that are settings; pass `environ`, say. */
bool settings_read(struct settings *settings, char *const *entries, struct error *err);
/* The first of such entries that is no setting of this build; NULL if there is none. */
const char *settings_find_unknown(char *const *entries);
/* Visits the variable name and the value of every setting; the value is NULL where it is the default. */
void settings_each(const struct settings *settings,
                   void (*visit)(void *context, const char *name, const char *value), void *context);
