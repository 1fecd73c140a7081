/* For atomics that order nothing else. */
#pragma once

#include <stdatomic.h>

#define RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define RELAXED_SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
