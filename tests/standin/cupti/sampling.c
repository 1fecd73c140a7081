/* PM sampling, in which every counter reads 50, and PC sampling, in which the last kernel has one instruction
 * that waits for memory. */
#include "cupti/inside.h"

#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <stdlib.h>
#include <string.h>

#define REASON "smsp__pcsamp_warps_issue_stalled_long_scoreboard"

struct CUpti_PmSampling_Object {
    int64_t interval, decoded_until;
};

static const char *const reasons[] = {"smsp__pcsamp_sample_count", REASON, REASON "_not_issued"};
static CUpti_PCSamplingData *_Atomic held;
static const char *_Atomic last_kernel;
static _Atomic uint32_t pc_samples;

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *params)
{
    REFUSABLE(CUPTI_ERROR_HARDWARE_BUSY);
    return SUCCEEDS(params->pPmSamplingObject = calloc(1, sizeof *params->pPmSamplingObject));
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params *params)
{
    return SUCCEEDS(free(params->pPmSamplingObject));
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *params)
{
    return SUCCEEDS(params->pPmSamplingObject->interval = params->samplingInterval);
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params *params)
{
    return SUCCEEDS(params->pPmSamplingObject->decoded_until = clock_wall());
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params *params)
{
    return SUCCEEDS(params);
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params *params)
{
    return SUCCEEDS(params->counterDataSize = IMAGE_SIZE(params->maxSamples));
}

CUptiResult
cuptiPmSamplingCounterDataImageInitialize(CUpti_PmSampling_CounterDataImage_Initialize_Params *params)
{
    return SUCCEEDS(memset(params->pCounterData, 0, params->counterDataSize));
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *params)
{
    CUpti_PmSampling_Object *sampler = params->pPmSamplingObject;
    struct image *image = (void *)params->pCounterDataImage;
    while (IMAGE_SIZE(image->count) < params->counterDataImageSize &&
           sampler->decoded_until + sampler->interval < clock_wall())
        image->ranges[image->count++] =
            (struct image_range){{50, 50}, sampler->decoded_until += sampler->interval};
    return SUCCEEDS(params->decodeStopReason = IMAGE_SIZE(image->count) < params->counterDataImageSize
                                                   ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS
                                                   : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL);
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params *params)
{
    return SUCCEEDS(params->numCompletedSamples =
                        ((const struct image *)(const void *)params->pCounterDataImage)->count);
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *params)
{
    const struct image *image = (const void *)params->pCounterDataImage;
    params->endTimestamp = image->ranges[params->sampleIndex].time;
    return SUCCEEDS(params->startTimestamp = params->endTimestamp - params->pPmSamplingObject->interval);
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *params)
{
    REFUSABLE(CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
    return SUCCEEDS(params);
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *params)
{
    return SUCCEEDS(*params->numStallReasons = COUNT_OF(reasons));
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *params)
{
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        params->stallReasonIndex[i] = i;
        strcpy(params->stallReasons[i], reasons[i]);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *params)
{
    for (size_t i = 0; i < params->numAttributes; i++) {
        const CUpti_PCSamplingConfigurationInfo *info = &params->pPCSamplingConfigurationInfo[i];
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
            held = info->attributeData.samplingDataBufferData.samplingDataBuffer;
    }
    return CUPTI_SUCCESS;
}

static void deliver(CUpti_PCSamplingData *data)
{
    if (instructions_deliver_samples(data, 1))
        return;
    uint32_t samples = atomic_exchange(&pc_samples, 0);
    data->totalNumPcs = samples > 0;
    data->pPcData->functionName = (char *)last_kernel;
    data->pPcData->stallReasonCount = COUNT_OF(reasons);
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        data->pPcData->stallReason[i] = (CUpti_PCSamplingStallReason){i, samples};
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *params)
{
    if (standin_refuses(__func__)) {
        cupti_forgot_contexts = cupti_version() < 130000;
        return CUPTI_ERROR_UNKNOWN;
    }
    return SUCCEEDS(deliver(params->pcSamplingData));
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *params)
{
    (void)params;
    int64_t issued = standin.issued;
    clock_sleep(3 * NS_PER_MS);
    if (standin.issued != issued)
        standin_misuse("PC sampling was switched off beside a launch");
    return SUCCEEDS(deliver(atomic_exchange(&held, NULL)));
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *params)
{
    return SUCCEEDS(params->cubinCrc = params->cubinSize);
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams *params)
{
    return SUCCEEDS(params->lineNumber = 0);
}

void sampling_kernel(const struct work *work)
{
    if (held) {
        last_kernel = work->function->name;
        pc_samples++;
    }
}
