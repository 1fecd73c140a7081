/* PC sampling: where warps are, and what they wait for. Kernels are neither replayed nor serialised. */
#include "agent/cupti/activity.h"
#include "agent/cupti/counters/lull.h"
#include "agent/cupti/counters/sources.h"
#include "agent/feature.h"
#include "agent/session/record.h"
#include "agent/session/window.h"
#include "base/clock.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>

#define REASONS_MAX 128
#define REASON_PREFIX "smsp__pcsamp_warps_issue_stalled_"
#define HELD_INSTRUCTIONS 65536
#define DRAINED_INSTRUCTIONS 4096
#define STOP_PATIENCE_NS (2 * NS_PER_S)
#define STOP_RESPITE_NS (10 * NS_PER_MS)

/* One context on each device can be sampled. */
struct sampler {
    CUcontext context;
    int64_t device;
    bool refused, passed_over, disabled;
    size_t reason_count;
    uint32_t reasons[REASONS_MAX];
    char names[REASONS_MAX][CUPTI_STALL_REASON_STRING_SIZE];
    CUpti_PCSamplingData held, drained; /* CUPTI fills the first by itself, and the second when asked. */
    uint64_t dropped;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sampler *samplers[COUNTERS_DEVICES_MAX];
static _Atomic bool stopped;

static bool list_reasons(struct sampler *sampler, struct error *err)
{
    char *names[REASONS_MAX];
    for (size_t i = 0; i < REASONS_MAX; i++)
        names[i] = sampler->names[i];
    CUpti_PCSamplingGetNumStallReasonsParams count = {CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL,
                                                      sampler->context, &sampler->reason_count};
    if (!PERFWORKS(cuptiPCSamplingGetNumStallReasons, &count, "count stall reasons", err))
        return false;
    sampler->reason_count = (size_t)min64((int64_t)sampler->reason_count, REASONS_MAX);
    CUpti_PCSamplingGetStallReasonsParams list = {CUpti_PCSamplingGetStallReasonsParamsSize,
                                                  NULL,
                                                  sampler->context,
                                                  sampler->reason_count,
                                                  sampler->reasons,
                                                  names};
    return PERFWORKS(cuptiPCSamplingGetStallReasons, &list, "list stall reasons", err);
}

/* One block: the instructions, then the room for their reasons. */
static bool make_buffer(CUpti_PCSamplingData *buffer, size_t instructions, size_t reasons, struct error *err)
{
    CUpti_PCSamplingPCData *data =
        calloc(instructions, sizeof *data + reasons * sizeof(CUpti_PCSamplingStallReason));
    *buffer = (CUpti_PCSamplingData){.size = sizeof *buffer, .collectNumPcs = instructions, .pPcData = data};
    for (size_t i = 0; data && i < instructions; i++)
        data[i].stallReason = (CUpti_PCSamplingStallReason *)(void *)(data + instructions) + i * reasons;
    return data || error_set(err, "out of memory");
}

#define ATTRIBUTE(name) CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name

static bool begin(struct sampler *sampler, CUcontext context, struct error *err)
{
    CUpti_PCSamplingEnableParams enable = {CUpti_PCSamplingEnableParamsSize, NULL, context};
    if (!PERFWORKS(cuptiPCSamplingEnable, &enable, "enable PC sampling", err))
        return false;
    sampler->context = context;
    if (!list_reasons(sampler, err) ||
        !make_buffer(&sampler->held, HELD_INSTRUCTIONS, sampler->reason_count, err) ||
        !make_buffer(&sampler->drained, DRAINED_INSTRUCTIONS, sampler->reason_count, err))
        return false;
    uint32_t period = (uint32_t)agent.settings.pc_sampling_period;
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        {ATTRIBUTE(COLLECTION_MODE),
         .attributeData.collectionModeData = {CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS}},
        {ATTRIBUTE(SAMPLING_DATA_BUFFER), .attributeData.samplingDataBufferData = {&sampler->held}},
        {ATTRIBUTE(STALL_REASON), .attributeData.stallReasonData = {sampler->reason_count, sampler->reasons}},
        {ATTRIBUTE(SAMPLING_PERIOD), .attributeData.samplingPeriodData = {period}},
    };
    CUpti_PCSamplingConfigurationInfoParams config = {CUpti_PCSamplingConfigurationInfoParamsSize, NULL,
                                                      context, COUNT_OF(attributes) - !period, attributes};
    return PERFWORKS(cuptiPCSamplingSetConfigurationAttribute, &config, "configure PC sampling", err);
}

/* NULL for CUPTI's totals, and for its second count of each reason, of cycles in which nothing issued. */
static const char *reason_name(const struct sampler *sampler, uint32_t reason)
{
    for (size_t i = 0; i < sampler->reason_count; i++) {
        const char *name = sampler->names[i];
        if (sampler->reasons[i] == reason && text_starts(name, REASON_PREFIX) &&
            !text_ends(name, "_not_issued"))
            return name + strlen(REASON_PREFIX);
    }
    return NULL;
}

static void record_samples(struct sampler *sampler, CUpti_PCSamplingData *buffer)
{
    sampler->dropped += buffer->droppedSamples;
    for (size_t i = 0; i < buffer->totalNumPcs; i++) {
        const CUpti_PCSamplingPCData *instruction = &buffer->pPcData[i];
        int64_t code = (uint32_t)instruction->cubinCrc;
        struct source_place place = sources_locate(code, instruction->functionName, instruction->pcOffset);
        struct pc_sample_row row = {.kernel = record_string(instruction->functionName),
                                    .offset = (int64_t)instruction->pcOffset,
                                    .file = place.file,
                                    .line = place.line,
                                    .correlation = UNKNOWN,
                                    .dropped = UNKNOWN,
                                    .code = code};
        for (size_t r = 0; r < instruction->stallReasonCount; r++) {
            row.reason =
                record_string(reason_name(sampler, instruction->stallReason[r].pcSamplingStallReasonIndex));
            row.samples = instruction->stallReason[r].samples;
            if (row.reason && row.samples)
                record_row_patiently(ROW_PC_SAMPLE, &row);
        }
    }
    buffer->totalNumPcs = buffer->droppedSamples = 0;
}

static void drain(struct sampler *sampler)
{
    if (sampler->disabled)
        return;
    CUpti_PCSamplingGetDataParams get = {CUpti_PCSamplingGetDataParamsSize, NULL, sampler->context,
                                         &sampler->drained};
    CUptiResult result;
    while ((result = perfworks.cuptiPCSamplingGetData(&get)) == CUPTI_SUCCESS) {
        bool more = sampler->drained.totalNumPcs && sampler->drained.remainingNumPcs;
        record_samples(sampler, &sampler->drained);
        if (!more)
            return;
    }
    /* Enabling succeeds while another tool holds the counters; it shows only here, as an unknown error. */
    struct error err;
    sampler->dropped += result == CUPTI_ERROR_OUT_OF_MEMORY;
    if (result != CUPTI_ERROR_OUT_OF_MEMORY && !sampler->refused) {
        perfworks_check(&perfworks, result == CUPTI_ERROR_UNKNOWN ? CUPTI_ERROR_HARDWARE_BUSY : result,
                        "read PC samples", &err);
        access_refused("PC samples", sampler->device, &err);
        if (access_device(sampler->context) == UNKNOWN) /* It has forgotten a live context. */
            activity_note_failure("it was refused PC samples");
        sampler->refused = true;
    }
}

/* Only in a lull. */
static void disable(struct sampler *sampler)
{
    CUpti_PCSamplingDisableParams params = {CUpti_PCSamplingDisableParamsSize, NULL, sampler->context};
    if (sampler->disabled)
        return;
    if (!sampler->refused)
        drain(sampler);
    if (!sampler->context || perfworks.cuptiPCSamplingDisable(&params) != CUPTI_SUCCESS)
        sampler->held.totalNumPcs = 0;
    sampler->disabled = true;
}

static void finish(struct sampler *sampler)
{
    if (!sampler->disabled)
        return;
    record_samples(sampler, &sampler->held);
    if (sampler->dropped || sampler->held.remainingNumPcs)
        record_notice(SEVERITY_WARNING, "some PC samples were dropped; raise --pc-sampling-period");
    free(sampler->held.pPcData);
    free(sampler->drained.pPcData);
    *sampler = (struct sampler){.refused = sampler->refused};
}

static void sample_context(struct sampler *sampler, CUcontext context, int64_t device)
{
    struct error err;
    sampler->device = device;
    if (!sampler->context && !sampler->refused && !begin(sampler, context, &err)) {
        access_refused("PC samples", device, &err);
        sampler->refused = true;
        disable(sampler);
        finish(sampler);
    } else if (sampler->context && sampler->context != context && !sampler->passed_over) {
        sampler->passed_over = true;
        record_notice(SEVERITY_WARNING,
                      "of a device's contexts, only the first to launch a kernel has PC samples");
    }
}

static void on_launch(const struct launch_call *launch)
{
    static _Thread_local CUcontext seen;
    CUcontext context = launch->data->context;
    int64_t device = launch->data->callbackSite == CUPTI_API_ENTER ? access_device(context) : UNKNOWN;
    if (device == UNKNOWN || (context == seen && samplers[device] && samplers[device]->context == context))
        return;
    bool begins =
        !stopped && (!samplers[device] || (!samplers[device]->context && !samplers[device]->refused));
    if (begins)
        lull_begin();
    pthread_mutex_lock(&lock);
    seen = context;
    if (!stopped && (begins || samplers[device]->context) &&
        (samplers[device] || (samplers[device] = calloc(1, sizeof(struct sampler)))))
        sample_context(samplers[device], context, device);
    pthread_mutex_unlock(&lock);
    if (begins)
        lull_end();
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    (void)domain, (void)id;
    lull_on_call(data->callbackSite == CUPTI_API_ENTER);
}

/* With a NULL context, every sampler that runs. */
static void for_samplers(CUcontext context, void (*act)(struct sampler *sampler))
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNTERS_DEVICES_MAX; i++)
        if (samplers[i] && samplers[i]->context && (!context || samplers[i]->context == context))
            act(samplers[i]);
    pthread_mutex_unlock(&lock);
}

static bool any_runs(void)
{
    bool runs = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < COUNTERS_DEVICES_MAX; i++)
        runs |= samplers[i] && samplers[i]->context;
    pthread_mutex_unlock(&lock);
    return runs;
}

/* False if no lull came in time. Finding the samples' source lines is slow, so it is left until after the
 * lull. */
static bool end(CUcontext context, int64_t patience_ns)
{
    for (int64_t deadline = clock_steady() + patience_ns; any_runs(); clock_sleep(STOP_RESPITE_NS)) {
        bool quiet = lull_begin(), late = clock_steady() >= deadline;
        if (quiet || (late && context)) /* A context that is going cannot wait. */
            for_samplers(context, disable);
        lull_end();
        for_samplers(context, finish);
        if (quiet || late)
            return quiet;
    }
    return true;
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        sources_add_module(data->resourceDescriptor);
    else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        end(data->context, STOP_PATIENCE_NS);
}

static void on_tick(void)
{
    if (window_is_open())
        for_samplers(NULL, drain);
    else
        end(NULL, 0);
}

static void stop(void)
{
    stopped = true;
    if (!end(NULL, STOP_PATIENCE_NS))
        record_notice(SEVERITY_FAILURE, "PC samples are missing: a thread stayed in a CUDA call, and "
                                        "sampling cannot be ended beside one");
    sources_forget();
}

static bool start(void)
{
    stopped = false;
    lull_reset();
    for (size_t i = 0; i < COUNTERS_DEVICES_MAX; i++)
        if (samplers[i])
            samplers[i]->refused = false;
    if (agent.settings.pc_sampling)
        record_fact(PC_SAMPLING_FACT, "on");
    return agent.settings.pc_sampling && access_load("PC samples");
}

const struct feature feature_pc_sampling = {.start = start,
                                            .launch = on_launch,
                                            .call = on_call,
                                            .resource = on_resource,
                                            .tick = on_tick,
                                            .stop = stop};
