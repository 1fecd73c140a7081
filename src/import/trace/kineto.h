/* The events of torch.profiler, by category. Our own Chrome export uses the same, and a few more. */
#pragma once

#include "import/trace/trace.h"

/* False if the category is none of theirs. */
bool kineto_take_gpu(struct trace *trace, const struct trace_event *event, const char *category);
bool kineto_take_host(struct trace *trace, const struct trace_event *event, const char *category,
                      bool instant);
/* For a kernel that has a "Collective name". */
void kineto_take_collective(struct part *part, const struct trace_object *object,
                            const struct kernel_row *kernel);
/* An item of deviceProperties. */
void kineto_take_device(struct trace *trace, const struct trace_object *object);
