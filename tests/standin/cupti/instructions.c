/* What each instruction does, as the file STANDIN_INSTRUCTIONS says. A line of it has a kernel, a function, a
 * module's size, an offset, samples, and the counts in the order of `metrics`. */
#include "cupti/inside.h"

#include <cupti_sass_metrics.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "smsp__sass_"
#define MOST_LINES 4096

static const char *const metrics[] = {"inst_executed",
                                      "thread_inst_executed",
                                      "thread_inst_executed_pred_on",
                                      "sectors_mem_global",
                                      "sectors_mem_global_ideal",
                                      "l1tex_pipe_lsu_wavefronts_mem_shared",
                                      "l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
                                      "branch_targets_threads_divergent",
                                      "sectors_mem_local"};

static struct line {
    char kernel[256], function[256];
    unsigned size, offset, samples, counts[COUNT_OF(metrics)];
    unsigned sampled, patched; /* Launches since each was last read. */
} lines[MOST_LINES];
static size_t line_count, config_count;
static pid_t owner;
static CUpti_SassMetrics_Config configs[COUNT_OF(metrics)];
static bool enabled;

__attribute__((constructor)) static void read_lines(void)
{
    FILE *file = getenv("STANDIN_INSTRUCTIONS") ? fopen(getenv("STANDIN_INSTRUCTIONS"), "r") : NULL;
    for (struct line *line = lines; file && line < lines + MOST_LINES; line++, line_count++) {
        int fields = fscanf(file, "%255s %255s %u %u %u", line->kernel, line->function, &line->size,
                            &line->offset, &line->samples);
        for (size_t i = 0; i < COUNT_OF(metrics); i++)
            fields += fscanf(file, "%u", &line->counts[i]);
        if (fields <= 0)
            break;
    }
    if (file)
        fclose(file);
}

void instructions_kernel(const struct work *work, bool traced)
{
    if (enabled && (traced || strstr(work->function->name, "nccl")))
        standin_misuse("a kernel was patched that is traced, or communicates");
    for (struct line *line = lines; line < lines + line_count; line++) {
        bool ran = strcmp(line->kernel, work->function->name) == 0;
        line->sampled += ran;
        line->patched += ran && enabled;
    }
}

bool instructions_deliver_samples(CUpti_PCSamplingData *data, uint32_t reason)
{
    data->totalNumPcs = 0;
    for (struct line *line = lines; line < lines + line_count; line++) {
        if (!line->sampled || !line->samples)
            continue;
        CUpti_PCSamplingPCData *sample = &data->pPcData[data->totalNumPcs++];
        *sample = (CUpti_PCSamplingPCData){.cubinCrc = line->size,
                                           .pcOffset = line->offset,
                                           .functionName = line->function,
                                           .stallReasonCount = 1,
                                           .stallReason = sample->stallReason};
        *sample->stallReason = (CUpti_PCSamplingStallReason){reason, line->sampled * line->samples};
        line->sampled = 0;
    }
    return line_count;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *params)
{
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        if (strcmp(params->pMetricName + strlen(PREFIX), metrics[i]) == 0 && !standin_refuses(metrics[i]))
            return SUCCEEDS(params->metric.metricId = i);
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params *params)
{
    static bool was_set_up;
    if (was_set_up)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    was_set_up = true;
    owner = getpid();
    config_count = params->numOfMetricConfig;
    return SUCCEEDS(memcpy(configs, params->pConfigs, config_count * sizeof *configs));
}

CUptiResult cuptiSassMetricsUnsetConfig(CUpti_SassMetricsUnsetConfig_Params *params)
{
    return SUCCEEDS((void)params, config_count = 0);
}

__attribute__((destructor)) static void check_at_exit(void)
{
    if (config_count && owner == getpid())
        standin_misuse("the counts were still set up at the exit");
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params *params)
{
    REFUSABLE(CUPTI_ERROR_NOT_SUPPORTED);
    if (enabled || !config_count || !params->enableLazyPatching)
        standin_misuse("patching began twice, without a set-up, or for every kernel");
    return SUCCEEDS(enabled = true);
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params *params)
{
    return SUCCEEDS((void)params, enabled = false);
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *params)
{
    params->numOfPatchedInstructionRecords = 0;
    for (const struct line *line = lines; line < lines + line_count; line++)
        params->numOfPatchedInstructionRecords += line->patched ? config_count : 0;
    return SUCCEEDS(params->numOfInstances = 1);
}

static uint32_t function_index(const struct line *line)
{
    uint32_t first = 0;
    while (strcmp(lines[first].function, line->function) != 0)
        first++;
    return first;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *params)
{
    CUpti_SassMetrics_Data *data = params->pMetricsData;
    for (const CUpti_SassMetrics_Config *config = configs; config < configs + config_count; config++) {
        for (const struct line *line = lines; line < lines + line_count; line++) {
            if (!line->patched)
                continue;
            data->cubinCrc = line->size;
            data->functionIndex = function_index(line);
            data->functionName = strdup(line->function);
            data->pcOffset = line->offset;
            *data++->pInstanceValues = (CUpti_SassMetrics_InstanceValue){
                config->metricId, (uint64_t)line->patched * line->counts[config->metricId]};
        }
    }
    for (struct line *line = lines; line < lines + line_count; line++)
        line->patched = 0;
    return CUPTI_SUCCESS;
}
