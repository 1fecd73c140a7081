/* Finds the copies of NVTX in a running process.
 *
 * Each library has its own, which looked for a tool at its first call, found none, and left a table of null
 * pointers that every later call tests. The copies are hidden, so they are found by their form. */
#pragma once

#include "base/base.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* Visits those of the libraries whose names begin so, unless NVTX is yet to load a tool into them. Their
 * libraries then stay loaded. */
void copies_each(const char *library, void (*visit)(const NvtxExportTableCallbacks *copy));
/* Where a copy keeps a call's handler; NULL if it does not know that call. */
_Atomic NvtxFunctionPointer *copies_slot(const NvtxExportTableCallbacks *copy, NvtxCallbackModule module,
                                         unsigned id);
