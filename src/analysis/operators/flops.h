/* The arithmetic of one call of an operator, from its shapes. A multiply-add counts as two. */
#pragma once

/* For products of matrices, convolutions and attention; otherwise NaN, and also where the result depends on
 * `arguments` and these are empty. The texts are a frame's: see docs/format.md. */
double flops_of_call(const char *name, const char *shapes, const char *arguments);
