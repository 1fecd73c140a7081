#include "analysis/explain/purpose.h"

#include "base/text.h"

struct sign {
    const char *part;
    enum purpose purpose;
};

static const struct sign files[] = {
    {"/triton/testing.py", PURPOSE_TUNING},
    {"/_inductor/runtime/benchmarking.py", PURPOSE_TUNING},
    {"/_inductor/select_algorithm.py", PURPOSE_TUNING},
    {"/_inductor/compile_fx.py", PURPOSE_TUNING},
    {"/_dynamo/convert_frame.py", PURPOSE_TUNING},
    {"/torch/optim/", PURPOSE_OPTIMIZER},
};

static const struct sign names[] = {
    {"XlaCompile", PURPOSE_TUNING}, {"autotun", PURPOSE_TUNING}, {"step", PURPOSE_STEP},
    {"iteration", PURPOSE_STEP},    {"request", PURPOSE_STEP},   {"optim", PURPOSE_OPTIMIZER},
    {"schedul", PURPOSE_OPTIMIZER},
};

static unsigned purpose_of(const char *text, const struct sign *signs, size_t count)
{
    unsigned purpose = 0;
    for (size_t i = 0; i < count; i++)
        purpose |= strcasestr(text, signs[i].part) ? signs[i].purpose : 0;
    return purpose;
}

unsigned purpose_of_stack(const struct profile *profile, int64_t stack)
{
    unsigned purpose = 0;
    for (; stack; stack = profile->frames.at[stack].parent) {
        const struct frame_row *frame = &profile->frames.at[stack];
        /* An optimizer that is given a closure runs the whole model inside its step. */
        if (frame->kind == FRAME_PYTHON && strstr(profile_string(profile, frame->name), "closure"))
            break;
        if (frame->kind == FRAME_OPERATOR &&
            text_starts(profile_string(profile, frame->name), "Optimizer.step"))
            purpose |= PURPOSE_OPTIMIZER;
        if (frame->kind == FRAME_PYTHON)
            purpose |= purpose_of(profile_string(profile, frame->source), files, COUNT_OF(files));
    }
    return purpose;
}

bool purpose_is_update(const char *symbol)
{
    return strstr(symbol, "addcdiv");
}

unsigned purpose_of_range(const char *name)
{
    unsigned purpose = purpose_of(name, names, COUNT_OF(names));
    return purpose & PURPOSE_OPTIMIZER ? purpose & ~(unsigned)PURPOSE_STEP
                                       : purpose; /* As in optimizer.step. */
}
