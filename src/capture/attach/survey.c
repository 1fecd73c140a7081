#include "capture/attach/survey.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/attach/interruption.h"
#include "capture/attach/thread_state.h"
#include "capture/attach/tracer.h"

#include <ctype.h>
#include <stdio.h>

#define STOP_WAIT_NS (200 * NS_PER_MS) /* The thread runs on meanwhile. */
#define UNNAMED "an unnamed function"

struct survey {
    uint64_t finisher;
    int64_t longest_ns;
    struct found_calls found;
};

/* Such as cuCtxSynchronize, cudaMemcpy or ncclGroupEnd, which is also pncclGroupEnd. */
static const char *public_name(struct image *image, uint64_t pc)
{
    static const char *const prefixes[] = {"cu", "cuda", "nccl"};
    Dwfl_Module *module = dwfl_addrmodule(image->dwfl, pc);
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = module ? dwfl_module_addrinfo(module, pc, &offset, &symbol, NULL, NULL, NULL) : NULL;
    if (!name || offset >= symbol.st_size)
        return NULL;
    name += text_starts(name, "pnccl");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts(name, prefixes[i]) && isupper((unsigned char)name[strlen(prefixes[i])]))
            return name;
    return NULL;
}

static void name_call(struct image *image, const addresses *inside, struct found_call *call)
{
    const char *name = NULL;
    for (size_t i = 0; !name && i < inside->count; i++)
        name = public_name(image, inside->at[i]);
    name = name ? name : UNNAMED;
    snprintf(call->function, sizeof call->function, "%.*s", (int)strcspn(name, "_@."), name);
}

/* One whose system call would notice the stop is left alone. */
static void visit(struct tracer *tracer, struct survey *survey, pid_t thread)
{
    struct machine_syscall call;
    struct proc_status status;
    struct tracee tracee;
    machine_regs view;
    uint64_t pc;
    if ((proc_blocked_in(tracer->image->pid, thread, &call, &pc) &&
         interruption_exposure(&call) != EXPOSURE_NONE) ||
        tracer_stop(tracer, thread, clock_steady() + STOP_WAIT_NS, &tracee, &view) != STOP_MADE)
        return;
    int64_t stopped = clock_steady();
    addresses inside = thread_state_library_frames(tracer->image, thread, &view);
    tracee_release(&tracee);
    survey->longest_ns = max64(survey->longest_ns, clock_steady() - stopped);
    if (inside.count && survey->found.count < COUNT_OF(survey->found.calls) && proc_status(thread, &status)) {
        struct found_call *found = &survey->found.calls[survey->found.count++];
        found->thread = status.own_thread;
        name_call(tracer->image, &inside, found);
    }
    vec_free(&inside);
}

static void visit_all(struct tracer *tracer, void *context)
{
    struct survey *survey = context;
    pids threads = {0};
    tracer->finisher = survey->finisher;
    proc_threads(tracer->image->pid, &threads);
    vec_each (thread, &threads) {
        visit(tracer, survey, *thread);
        if (tracer->late.count) /* It must not be kept waiting while others are visited. */
            break;
    }
    vec_free(&threads);
}

int64_t survey_calls(pid_t pid, const struct gate *gate, struct found_calls *found)
{
    struct survey survey = {gate->finisher};
    struct error unused;
    tracer_run(pid, visit_all, &survey, sizeof survey, &unused);
    *found = survey.found;
    return survey.longest_ns;
}
