/* Steps that call the stand-in NCCL. */
#include "scripted/script.h"

#include "base/text.h"
#include "nccl_user.h"

#include <dlfcn.h>
#include <stdio.h>

#define FLOAT32 7
#define BFLOAT16 9

static _Thread_local struct named {
    char name[64];
    comm_t comm;
} known[64], *current;

static struct nccl_user *user(void)
{
    static struct nccl_user *_Atomic loaded;
    if (!loaded)
        loaded = dlsym(dlopen("libnccl_user.so", RTLD_LAZY), "nccl_user");
    return loaded;
}

static void settle(int result)
{
    for (const struct named *each = known; result == NCCL_IN_PROGRESS && *each->name; each++)
        for (int state; each->comm && (user()->state(each->comm, &state), state == NCCL_IN_PROGRESS);)
            clock_sleep(10 * NS_PER_US);
    if (result != NCCL_SUCCESS && result != NCCL_IN_PROGRESS)
        printf("NCCL failed: %d\n", result);
}

STEP(load_nccl,
     "[=dlsym]: loads it, as the first step that needs it does; later calls go through dlsym or not")
{
    user()->by_address = step->arguments[0];
}

STEP(comm, "=NAME[,RANK,RANKS[,nonblocking]]: uses this thread's communicator of that name, or a new one")
{
    script_stream();
    for (current = known; *current->name && !text_equals(current->name, step->arguments[0]);)
        current++;
    snprintf(current->name, sizeof current->name, "%s", step->arguments[0]);
    if (step->arguments[1])
        current->comm = user()->create(current->name, step_number(step, 1, 0), step_number(step, 2, 1),
                                       !step->arguments[3]);
}

STEP(nccl, "=OPERATION,SIZE[,PEER[,bfloat16]]: all_reduce, send and so on, of float32 unless told")
{
    bool half = step->arguments[3];
    settle(user()->issue(step->arguments[0], step_size(step, 1, 4096) / (half ? 2 : 4),
                         half ? BFLOAT16 : FLOAT32, step_number(step, 2, 0), current->comm, script_stream()));
}

STEP(group, " { STEPS }: between ncclGroupStart and ncclGroupEnd")
{
    user()->group(true);
    script_run(step->block);
    settle(user()->group(false));
}

STEP(absent,
     ": tells the communicator's other ranks that this one issues nothing more, so their kernels hang")
{
    user()->absent(current->comm);
}

STEP(comm_destroy, "")
{
    user()->destroy(current->comm);
    current->comm = NULL;
}
