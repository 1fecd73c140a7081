/* Rows for hardware counters and samples. See schema.h for the notation. */
#pragma once

/* The names of the samples that system profiling takes. Those of one reading share a time. Each ends
 * with its unit. */
#define SAMPLE_SM_CLOCK "sm_clock_mhz"
#define SAMPLE_MEMORY_CLOCK "memory_clock_mhz"
#define SAMPLE_TEMPERATURE "temperature_c"
#define SAMPLE_POWER "power_mw"
#define SAMPLE_POWER_LIMIT "power_limit_mw"
#define SAMPLE_FAN "fan_percent"

/* The same for PM sampling. Each covers the interval that ends at its time. */
#define SAMPLE_SM_ACTIVE "sm_active_percent"
#define SAMPLE_TENSOR_ACTIVE "tensor_active_percent"
#define SAMPLE_DRAM_READ "dram_read_bytes_per_s"
#define SAMPLE_DRAM_WRITE "dram_write_bytes_per_s"

/* Facts about counters: the names asked for, with commas between them; the passes needed; how they were run.
 */
#define METRIC_NAMES_FACT "metrics"
#define METRIC_PASSES_FACT "metrics_passes"
#define METRIC_MODE_FACT "metrics_mode"
#define METRIC_MODE_ONE_PASS "one-pass"
#define METRIC_MODE_KERNEL "kernel"
#define METRIC_MODE_APPLICATION "application"
#define METRIC_MODE_ROTATE "rotate"

enum counter_flag { COUNTER_OVERFLOWED = 1, COUNTER_INVALID = 2 };

/* Facts that a recording has if sampling was asked for. */
#define PC_SAMPLING_FACT "pc_sampling"
#define GPU_METRICS_FACT "gpu_metrics"
#define PICKS_FACT "picks" /* What `inspect` chose: see protocol/picks.h. */

#define CODE_ROW_BYTES 64
#define CODE_MOST_MIB 64 /* Of one module. */

/* clang-format off */
#define COUNTER_COLUMNS(C, E) \
    C(correlation, SERIAL, "the launch that was measured", .role = HOLDS_CORRELATION) \
    C(name, STRING, "a PerfWorks name; in an imported file, the old name") \
    C(value, REAL, "its value") \
    C(instance, INT, "hardware unit, where values are given for each") \
    C(legacy_id, INT, "CUPTI's old id of the event or metric, in an imported file") \
    C(flags, INT, "why an imported metric has no value: 1 it overflowed, 2 it could not be collected")

#define SAMPLE_COLUMNS(C, E) \
    C(time, TIME, "when it was taken") \
    C(device, INT, "device id", .role = HOLDS_DEVICE) \
    C(name, STRING, "the quantity", .role = HOLDS_NAME) \
    C(value, REAL, "its value")

#define PC_SAMPLE_COLUMNS(C, E) \
    C(kernel, STRING, "the function's symbol", .role = HOLDS_KERNEL) \
    C(offset, INT, "the instruction's offset in the function") \
    C(file, STRING, "source file, if compiled with -lineinfo") \
    C(line, INT, "source line") \
    C(reason, STRING, "stall reason") \
    C(samples, INT, "samples taken") \
    C(correlation, INT, "the launch, in nvprof's files", .role = HOLDS_CORRELATION) \
    C(dropped, INT, "in nvprof's files, on one row of each launch: the samples that it lost") \
    C(code, INT, "the checksum of the function's module")

#define INSTRUCTION_COLUMNS(C, E) \
    C(kernel, STRING, "the function's symbol", .role = HOLDS_KERNEL) \
    C(offset, INT, "the instruction's offset in the function") \
    C(file, STRING, "source file, if compiled with -lineinfo") \
    C(line, INT, "source line") \
    C(code, INT, "the checksum of the function's module") \
    C(executed, INT, "times that a warp executed it") \
    C(threads, INT, "active threads, summed over those") \
    C(enabled_threads, INT, "those of them whose predicate was true") \
    C(sectors, INT, "32-byte sectors of global memory that it asked for") \
    C(ideal_sectors, INT, "the fewest that would hold its data") \
    C(wavefronts, INT, "its passes over shared memory") \
    C(ideal_wavefronts, INT, "the passes that it would take without bank conflicts") \
    C(divergent, INT, "branch targets that only some of a warp's threads went to") \
    C(local_sectors, INT, "sectors of local memory that it asked for")

#define CODE_COLUMNS(C, E) \
    C(code, INT, "the module's checksum") \
    C(size, INT, "its bytes") \
    C(position, SERIAL, "where in it the next 64 belong") \
    C(word0, INT, "") C(word1, INT, "") C(word2, INT, "") C(word3, INT, "") \
    C(word4, INT, "") C(word5, INT, "") C(word6, INT, "") C(word7, INT, "")

#define LISTING_COLUMNS(C, E) \
    C(file, STRING, "source file") \
    C(line, INT, "source line") \
    C(text, STRING, "what it said when the kernel was inspected")
/* clang-format on */
