/* Finds the user's own code in a stack. */
#pragma once

#include "profile/profile.h"

/* The innermost frame of `stack` that is in the user's own source, not in an installed package, a system
 * header or generated code. Failing that, the nearest thing: the innermost outside PyTorch and CUDA. 0 for 0.
 */
int64_t stacks_user_frame(const struct profile *profile, int64_t stack);
/* Equal for frames at one line, whoever called them. */
struct stack_place {
    int64_t name, source, line, address;
};
struct stack_place stacks_place(const struct profile *profile, int64_t frame);
/* A stack as people are shown it, innermost first, without generated files and wrappers that only pass a call
 * on: `for (id = stacks_shown(profile, stack); id; id = stacks_caller(profile, id))`. Ranges are all shown.
 */
int64_t stacks_shown(const struct profile *profile, int64_t stack);
int64_t stacks_caller(const struct profile *profile, int64_t frame);
/* Such as "train.py:42", or a function's name where there is no line. To be freed; NULL for 0. */
char *stacks_location(const struct profile *profile, int64_t frame);
/* A frame's function; for a native frame without a symbol, its module and address. To be freed. */
char *stacks_function(const struct profile *profile, int64_t frame);

/* For the loader, after it has added the frames from `from` on. */
void stacks_find_backward(struct profile *profile, size_t from);

/* Whether a source file is installed or generated. */
bool stacks_is_library_file(const char *path);
/* Whether `function` is the host half of a kernel, given the name of what it calls. nvcc puts that function
 * on the kernel's own line, which is not where the launch is. */
bool stacks_is_kernel_stub(const char *function, const char *callee);
