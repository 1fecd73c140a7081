/* CUPTI's interfaces to the hardware counters, behind one function table. */
#pragma once

#include "cuda/cupti.h"
#include "cuda/parameters.h"

/* clang-format off */
#define PERFWORKS_FUNCTIONS(F) \
    F(cuptiProfilerInitialize) \
    F(cuptiDeviceGetChipName) \
    F(cuptiProfilerHostInitialize) \
    F(cuptiProfilerHostDeinitialize) \
    F(cuptiProfilerHostGetSupportedChips) \
    F(cuptiProfilerHostGetBaseMetrics) \
    F(cuptiProfilerHostGetMetricProperties) \
    F(cuptiProfilerHostConfigAddMetrics) \
    F(cuptiProfilerHostGetConfigImageSize) \
    F(cuptiProfilerHostGetConfigImage) \
    F(cuptiProfilerHostGetNumOfPasses) \
    F(cuptiProfilerHostEvaluateToGpuValues) \
    F(cuptiRangeProfilerEnable) \
    F(cuptiRangeProfilerDisable) \
    F(cuptiRangeProfilerGetCounterDataSize) \
    F(cuptiRangeProfilerCounterDataImageInitialize) \
    F(cuptiRangeProfilerSetConfig) \
    F(cuptiRangeProfilerStart) \
    F(cuptiRangeProfilerStop) \
    F(cuptiRangeProfilerPushRange) \
    F(cuptiRangeProfilerPopRange) \
    F(cuptiRangeProfilerDecodeData) \
    F(cuptiRangeProfilerGetCounterDataInfo) \
    F(cuptiPmSamplingEnable) \
    F(cuptiPmSamplingDisable) \
    F(cuptiPmSamplingSetConfig) \
    F(cuptiPmSamplingStart) \
    F(cuptiPmSamplingStop) \
    F(cuptiPmSamplingGetCounterDataSize) \
    F(cuptiPmSamplingCounterDataImageInitialize) \
    F(cuptiPmSamplingDecodeData) \
    F(cuptiPmSamplingGetCounterDataInfo) \
    F(cuptiPmSamplingCounterDataGetSampleInfo) \
    F(cuptiPCSamplingEnable) \
    F(cuptiPCSamplingDisable) \
    F(cuptiPCSamplingGetNumStallReasons) \
    F(cuptiPCSamplingGetStallReasons) \
    F(cuptiPCSamplingSetConfigurationAttribute) \
    F(cuptiPCSamplingGetData) \
    F(cuptiSassMetricsGetProperties) \
    F(cuptiSassMetricsSetConfig) \
    F(cuptiSassMetricsUnsetConfig) \
    F(cuptiSassMetricsEnable) \
    F(cuptiSassMetricsDisable) \
    F(cuptiSassMetricsGetDataProperties) \
    F(cuptiSassMetricsFlushData) \
    F(cuptiGetCubinCrc) \
    F(cuptiGetSassToSourceCorrelation)
/* clang-format on */

struct perfworks {
    PERFWORKS_FUNCTIONS(LIBRARY_MEMBER)
    const struct cupti *cupti;
};

/* Needs no GPU. `cupti` is borrowed. */
bool perfworks_load(struct perfworks *api, const struct cupti *cupti, struct error *err);
/* True for success. Otherwise the error names the cause, and the fix for a refusal. */
bool perfworks_check(const struct perfworks *api, CUptiResult result, const char *step, struct error *err);
/* Such as "GH100"; NULL on failure. The driver must have started. */
const char *perfworks_chip(const struct perfworks *api, size_t device, struct error *err);
