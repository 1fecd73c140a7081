/* The events of XLA's profiler, which JAX and TensorFlow use, from its JSON or its protobuf. */
#pragma once

#include "import/trace/trace.h"

/* For an event of a GROUP_XLA_HOST or GROUP_XLA_GPU. */
void xla_take(struct trace *trace, const struct trace_event *event);
