/* Reads the NVTX payloads with which NCCL describes its calls. */
#pragma once

#include "base/base.h"

#include <string.h>

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

#define PAYLOADS_FIRST_WITH_IDS 22500 /* A version. */

/* For a domain whose handle is its name, as ours are. */
static inline bool payloads_are_in(nvtxDomainHandle_t domain)
{
    return domain && strcmp((const char *)domain, "NCCL") == 0;
}

/* Whether NCCL has pushed a range in this session, so that later calls will have payloads. */
extern _Atomic bool payloads_heard;
/* If set, it is called at NCCL's first push in a session. */
extern void (*_Atomic payloads_first_heard)(void);

void payloads_reset(void);
/* NCCL pushes a range. False if that is for a call of ours, and no part of the program. */
bool payloads_push(const nvtxEventAttributes_t *event);
/* It ends one with a payload, as it does when it has made a communicator. */
void payloads_pop(const nvtxPayloadData_t *data, size_t count);
