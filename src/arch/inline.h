/* What the agent asks of a processor, too often for a call:
 *
 *   arch_cycles               A counter that rises at a steady rate of over 500 MHz, or else is of no use.
 *   arch_prefetch_to_write    Begins to fetch a cache line that is soon to be written.
 *   arch_interrupted_address  Where a signal came. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/inline.h"
#else
#error "give this processor a folder in src/arch"
#endif
