#include "agent/stacks/stacks.h"

#include "agent/agent.h"
#include "agent/frameworks/operators.h"
#include "agent/session/record.h"
#include "agent/stacks/lulls.h"
#include "agent/stacks/native_stack.h"
#include "agent/stacks/python_layout.h"
#include "agent/stacks/python_stack.h"

static bool with_python;

void stacks_start(void)
{
    struct error err;
    int64_t mode = agent.settings.stacks;
    with_python = mode != STACKS_NONE && mode != STACKS_NATIVE && python_layout_present();
    if (with_python && !(with_python = python_stack_start(agent.settings.ops, &err)))
        record_notice(SEVERITY_FAILURE, "Python stacks could not be recorded: %s", err.text);
    if (mode != STACKS_NONE && mode != STACKS_PYTHON)
        native_stack_start();
}

bool stacks_have_python(void)
{
    return with_python;
}

__attribute__((noinline)) int64_t stacks_here(void)
{
    int64_t mode = agent.settings.stacks;
    int64_t frame = agent.settings.ops ? operators_here(with_python) : with_python ? python_stack_here() : 0;
    if (agent.settings.ops && with_python)
        lulls_note_call();
    bool in_python = with_python && frame;
    if (mode == STACKS_NATIVE || mode == STACKS_ALL || (mode == STACKS_AUTO && !in_python))
        return native_stack_here(frame, in_python ? python_stack_interpreter() : NULL);
    return frame;
}
