/* What NVTX's core calls share with those of its payload extension. */
#pragma once

#include "format/schema.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* Fills one library's table of the calls that take no domain, or empties it again. None of those hands out
 * anything that would outlast that. */
void nvtx_set_core(const NvtxExportTableCallbacks *callbacks, bool handled);

/* Returns a pushed range's depth, or a started one's id. */
int64_t nvtx_begin(enum range_kind kind, nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event);
int nvtx_pop(nvtxDomainHandle_t domain);
void nvtx_end(nvtxDomainHandle_t domain, nvtxRangeId_t token);
