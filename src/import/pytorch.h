/* What PyTorch's names mean, in whichever tool's file they stand. */
#pragma once

#include "import/assembly/assembly.h"

/* An operator, or a node of the autograd graph if its name or `is_backward` says so. */
struct frame_row pytorch_operator(struct part *part, const char *name, bool is_backward);
/* Adds what is known of its inputs, each a list as trace/object.h writes them, or NULL. */
void pytorch_describe_inputs(struct part *part, struct frame_row *frame, const char *shapes,
                             const char *types, const char *values);
/* Whether a region of record_function is one of PyTorch's own that counts as an operator too. */
bool pytorch_region_is_operator(const char *name);
/* The bytes of an element, by the name of a ScalarType such as "BFloat16"; UNKNOWN for another. */
int64_t pytorch_type_bytes(const char *name);
/* From "file(line): function" or "nn.Module: Class_3". False for a built-in function. */
bool pytorch_python_frame(struct part *part, const char *text, struct frame_row *frame);
/* From such functions with semicolons between them, innermost first. */
int64_t pytorch_stack(struct part *part, const char *text);
