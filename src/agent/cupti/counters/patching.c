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

static bool configure(int64_t device, struct error *err)
{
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
    return config.numOfMetricConfig &&
           PERFWORKS(cuptiSassMetricsSetConfig, &config, "set up the counts", err);
}

static void unconfigure(int64_t device)
{
    PARAMS(params, SassMetricsUnsetConfig, (uint32_t)device);
    perfworks.cuptiSassMetricsUnsetConfig(&params);
}

bool patching_begin(CUcontext context, int64_t device, struct error *err)
{
    PARAMS(params, SassMetricsEnable, context, .enableLazyPatching = true);
    if (!configure(device, err))
        return false;
    if (PERFWORKS(cuptiSassMetricsEnable, &params, "patch kernels", err))
        return true;
    unconfigure(device);
    return false;
}

static void record_instruction(const CUpti_SassMetrics_Data *data, size_t instances)
{
    struct source_place place = sources_locate(data->cubinCrc, data->functionName, data->pcOffset);
    struct instruction_row row = {record_string(data->functionName), data->pcOffset, place.file, place.line,
                                  data->cubinCrc};
    for (const struct count *count = counts; count < counts + COUNT_OF(counts); count++) {
        uint64_t sum = 0;
        for (size_t i = 0; i < instances; i++)
            sum += data->pInstanceValues[i].metricId == count->id ? data->pInstanceValues[i].value : 0;
        ((int64_t *)&row)[count->column] = count->exists ? (int64_t)sum : UNKNOWN;
    }
    record_row_patiently(ROW_INSTRUCTION, &row);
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
    for (size_t i = 0; read && i < records; i++) {
        if (data[i].functionName)
            record_instruction(&data[i], instances);
        free((char *)data[i].functionName);
    }
    free(data);
    return read;
}

bool patching_end(CUcontext context, int64_t device, struct error *err)
{
    PARAMS(params, SassMetricsDisable, context);
    agent.driver.cuCtxSynchronize();
    bool recorded = record_counts(context, err);
    perfworks.cuptiSassMetricsDisable(&params);
    unconfigure(device);
    return recorded;
}
