/* The parameters of CUPTI's counter calls. A CUPTI refuses any that are longer than it knows, so those that
 * have grown keep the size that they had in 13.0, whichever headers we are built with. */
#pragma once

#include <stdbool.h>

#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

/* Declares the parameters of one call, such as PARAMS(params, RangeProfiler_Start, profiler). */
#define PARAMS(variable, call, ...) \
    CUpti_##call##_Params variable = {CUpti_##call##_Params_STRUCT_SIZE, NULL, __VA_ARGS__}
#define PARAMS_UP_TO(call, member) CUPTI_PROFILER_STRUCT_SIZE(CUpti_##call##_Params, member)

#undef CUpti_Profiler_Host_Initialize_Params_STRUCT_SIZE
#undef CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE
#undef CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE
#define CUpti_Profiler_Host_Initialize_Params_STRUCT_SIZE PARAMS_UP_TO(Profiler_Host_Initialize, pHostObject)
#define CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE \
    PARAMS_UP_TO(Profiler_Host_GetMetricProperties, metricType)
#define CUpti_RangeProfiler_Enable_Params_STRUCT_SIZE PARAMS_UP_TO(RangeProfiler_Enable, pRangeProfilerObject)
