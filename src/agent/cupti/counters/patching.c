#include "agent/cupti/counters/patching.h"

#include "agent/agent.h"
#include "agent/cupti/counters/sources.h"
#include "agent/session/record.h"

#include <stdlib.h>

#define COUNT(column, name) \
    { \
        COLUMN_INDEX(instruction, column), "smsp__sass_" name \
    }

static struct count {
    size_t column;
    const char *name;
    bool exists; /* On this chip. */
    uint64_t id;
} counts[] = {COUNT(executed, "inst_executed"),
              COUNT(threads, "thread_inst_executed"),
              COUNT(enabled_threads, "thread_inst_executed_pred_on"),
              COUNT(sectors, "sectors_mem_global"),
              COUNT(ideal_sectors, "sectors_mem_global_ideal"),
              COUNT(wavefronts, "l1tex_pipe_lsu_wavefronts_mem_shared"),
              COUNT(ideal_wavefronts, "l1tex_pipe_lsu_wavefronts_mem_shared_ideal"),
              COUNT(divergent, "branch_targets_threads_divergent"),
              COUNT(local_sectors, "sectors_mem_local")};

static uint64_t configured; /* A bit for each device. */

/* Once for all launches: CUPTI 13.0 refuses a second set-up, even after the first is undone. */
static bool configure(int64_t device, struct error *err)
{
    if (configured >> device & 1)
        return true;
    const char *chip = perfworks_chip(&perfworks, (size_t)device, err);
    CUpti_SassMetrics_Config configs[COUNT_OF(counts)];
    PARAMS(config, SassMetricsSetConfig, 0, configs, (uint32_t)device);
    for (struct count *count = counts; chip && count < counts + COUNT_OF(counts); count++) {
        PARAMS(query, SassMetrics_GetProperties, chip, count->name);
        count->exists = PERFWORKS(cuptiSassMetricsGetProperties, &query, "look up the counts", err);
        count->id = query.metric.metricId;
        if (count->exists)
            configs[config.numOfMetricConfig++] =
                (CUpti_SassMetrics_Config){count->id, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    if (!config.numOfMetricConfig || !PERFWORKS(cuptiSassMetricsSetConfig, &config, "set up the counts", err))
        return false;
    configured |= UINT64_C(1) << device;
    return true;
}

bool patching_begin(CUcontext context, int64_t device, struct error *err)
{
    PARAMS(params, SassMetricsEnable, context, .enableLazyPatching = true);
    return configure(device, err) && PERFWORKS(cuptiSassMetricsEnable, &params, "patch kernels", err);
}

void patching_finish(void)
{
    for (; configured; configured &= configured - 1) {
        PARAMS(params, SassMetricsUnsetConfig, (uint32_t)__builtin_ctzll(configured));
        perfworks.cuptiSassMetricsUnsetConfig(&params);
    }
}

static int by_place(const void *a, const void *b)
{
    const CUpti_SassMetrics_Data *first = a, *second = b;
    int order = compare64(first->cubinCrc, second->cubinCrc);
    order = order ? order : compare64(first->functionIndex, second->functionIndex);
    return order ? order : compare64(first->pcOffset, second->pcOffset);
}

static void record_instruction(const CUpti_SassMetrics_Data *data, const CUpti_SassMetrics_Data *end,
                               size_t instances)
{
    struct source_place place = sources_locate(data->cubinCrc, data->functionName, data->pcOffset);
    struct instruction_row row = {record_string(data->functionName), data->pcOffset, place.file, place.line,
                                  data->cubinCrc};
    for (const struct count *count = counts; count < counts + COUNT_OF(counts); count++) {
        uint64_t sum = 0;
        for (const CUpti_SassMetrics_Data *each = data; each < end; each++)
            for (size_t i = 0; i < instances; i++)
                sum += each->pInstanceValues[i].metricId == count->id ? each->pInstanceValues[i].value : 0;
        ((int64_t *)&row)[count->column] = count->exists ? (int64_t)sum : UNKNOWN;
    }
    record_row_patiently(ROW_INSTRUCTION, &row);
}

/* CUPTI has a record for each metric of an instruction. */
static void record_instructions(CUpti_SassMetrics_Data *data, size_t records, size_t instances)
{
    qsort(data, records, sizeof *data, by_place);
    for (size_t first = 0, end = 0; first < records; first = end) {
        while (end < records && by_place(&data[first], &data[end]) == 0)
            end++;
        if (data[first].functionName)
            record_instruction(&data[first], &data[end], instances);
    }
}

static bool record_counts(CUcontext context, struct error *err)
{
    PARAMS(size, SassMetricsGetDataProperties, context);
    if (!PERFWORKS(cuptiSassMetricsGetDataProperties, &size, "size the counts", err))
        return false;
    size_t records = size.numOfPatchedInstructionRecords, instances = size.numOfInstances;
    if (!records || !instances)
        return error_set(err, "CUPTI counted nothing in the launch");
    /* One block: the records, then their values. */
    CUpti_SassMetrics_Data *data = calloc(records, sizeof *data + instances * sizeof *data->pInstanceValues);
    if (!data)
        return error_set(err, "out of memory");
    for (size_t i = 0; i < records; i++) {
        data[i].structSize = sizeof *data;
        data[i].pInstanceValues = (CUpti_SassMetrics_InstanceValue *)(void *)(data + records) + i * instances;
    }
    PARAMS(flush, SassMetricsFlushData, context, records, instances, data);
    bool read = PERFWORKS(cuptiSassMetricsFlushData, &flush, "read the counts", err);
    if (read)
        record_instructions(data, records, instances);
    for (size_t i = 0; read && i < records; i++)
        free((char *)data[i].functionName);
    free(data);
    return read;
}

bool patching_end(CUcontext context, struct error *err)
{
    PARAMS(params, SassMetricsDisable, context);
    agent.driver.cuCtxSynchronize();
    bool recorded = record_counts(context, err);
    perfworks.cuptiSassMetricsDisable(&params);
    return recorded;
}
