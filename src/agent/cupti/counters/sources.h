/* Source lines of instructions, from the modules that were compiled with -lineinfo. */
#pragma once

#include "agent/cupti/counters/access.h"

/* As rows have it: its low half, which is all that CUPTI gives with counts. UNKNOWN if there is none. */
int64_t sources_checksum(const CUpti_ModuleResourceData *loaded);
/* Keeps a copy of the module if it has line tables. */
void sources_add_module(const CUpti_ModuleResourceData *loaded);

struct source_place {
    int64_t file, line; /* A string id and a number; or 0 and UNKNOWN. */
};

struct source_place sources_locate(int64_t code, const char *function, uint64_t offset);
void sources_forget(void);
