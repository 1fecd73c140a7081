#include "agent/stacks/stacks.h"

#include "agent/agent.h"
#include "agent/session/record.h"
#include "agent/stacks/native_stack.h"
#include "agent/stacks/python_stack.h"

static bool with_python;

void stacks_start(void)
{
    struct error err;
    int64_t mode = agent.settings.stacks;
    with_python = mode != STACKS_NONE && mode != STACKS_NATIVE && python_stack_present();
    if (with_python && !(with_python = python_stack_start(&err)))
        record_notice(SEVERITY_FAILURE, "Python stacks could not be recorded: %s", err.text);
    if (mode != STACKS_NONE && mode != STACKS_PYTHON)
        native_stack_start();
}

__attribute__((noinline)) int64_t stacks_here(void)
{
    int64_t mode = agent.settings.stacks;
    int64_t frame = with_python ? python_stack_here() : 0;
    if (mode == STACKS_NATIVE || mode == STACKS_ALL || (mode == STACKS_AUTO && !frame))
        return native_stack_here(frame, frame ? python_stack_interpreter() : NULL);
    return frame;
}
