#include "agent/events/api.h"

#include "agent/agent.h"

#include <errno.h>

HOT_DATA struct api api;

bool api_bind(struct error *err)
{
    static const struct library_symbol symbols[] = {API_FUNCTIONS(LIBRARY_REQUIRED, LIBRARY_OPTIONAL)};
    static bool bound;
    if (!agent.driver.handle && !driver_load(&agent.driver, err))
        return false;
    bound = bound || library_bind(agent.driver.handle, symbols, COUNT_OF(symbols), &api, err);
    return bound || error_set(err, "the driver is older than CUDA 12.3's: %s", err->text);
}

struct manners api_begin(void)
{
    struct manners manners = {CU_STREAM_CAPTURE_MODE_RELAXED, errno};
    api.cuThreadExchangeStreamCaptureMode(&manners.mode);
    return manners;
}

void api_end(struct manners manners)
{
    api.cuThreadExchangeStreamCaptureMode(&manners.mode);
    errno = manners.host_errno;
}

bool api_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return api.cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}
