#include "analysis/explain/framework.h"

#include "base/text.h"

enum framework framework_of_kernel(const char *symbol)
{
    return strstr(symbol, "2at6native") || strstr(symbol, "at::native") ? FRAMEWORK_PYTORCH
           : text_starts(symbol, "cupy_")                               ? FRAMEWORK_CUPY
                                                                        : FRAMEWORK_NONE;
}

static enum framework framework_of_frame(const struct profile *profile, const struct frame_row *frame)
{
    const char *source = profile_string(profile, frame->source);
    if (frame->kind == FRAME_RANGE)
        return text_starts(profile_string(profile, frame->name), "XlaModule") ? FRAMEWORK_JAX
                                                                              : FRAMEWORK_NONE;
    return strstr(source, "/torch/")  ? FRAMEWORK_PYTORCH
           : strstr(source, "/jax/")  ? FRAMEWORK_JAX
           : strstr(source, "/cupy/") ? FRAMEWORK_CUPY
                                      : FRAMEWORK_NONE;
}

enum framework framework_of(const struct flow *flow)
{
    size_t votes[FRAMEWORK_COUNT] = {0};
    vec_each (shape, &flow->shapes)
        votes[framework_of_kernel(profile_string(flow->profile, shape->name))]++;
    /* Frames are the whole profile's, so they only decide where kernels do not. */
    if (votes[FRAMEWORK_NONE] == flow->shapes.count)
        vec_each (frame, &flow->profile->frames)
            votes[framework_of_frame(flow->profile, frame)]++;
    votes[FRAMEWORK_NONE] = 0;
    enum framework most = FRAMEWORK_NONE;
    for (enum framework each = 0; each < FRAMEWORK_COUNT; each++)
        most = votes[each] > votes[most] ? each : most;
    return most;
}
