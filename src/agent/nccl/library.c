#include "agent/nccl/library.h"

#include <dlfcn.h>

#define FIRST_KNOWN 21000 /* 2.10 gave the datatypes and reductions their present numbers. */
#define FIRST_UNKNOWN 30000

typedef int question(const void *handle, int *answer);

static void *library;
static _Atomic int version;
static question *_Atomic ask_rank, *_Atomic ask_ranks;

static void *symbol_in(void *handle, const char *name)
{
    void *symbol = dlsym(handle, name);
    if (!symbol)
        dlerror(); /* The program must not find our error there. */
    return symbol;
}

void *nccl_library_find(void)
{
    if (!library && (library = library_hold(NCCL_LIBRARY))) {
        int (*get_version)(int *) = (int (*)(int *))symbol_in(library, "ncclGetVersion");
        int told;
        version = get_version && get_version(&told) == NCCL_SUCCESS ? told : 0;
        ask_rank = (question *)nccl_library_function("ncclCommUserRank");
        ask_ranks = (question *)nccl_library_function("ncclCommCount");
    }
    return version >= FIRST_KNOWN && version < FIRST_UNKNOWN ? library : NULL;
}

int nccl_library_version(void)
{
    return version;
}

void *nccl_library_function(const char *name)
{
    void *own = symbol_in(library, name), *first = symbol_in(RTLD_DEFAULT, name);
    return !first || first == own ? own : NULL;
}

void nccl_library_ask(struct thread *thread, const void *handle, struct communicator_row *row)
{
    int rank, ranks;
    thread->nccl.asking = true;
    if (ask_rank && ask_ranks && ask_rank(handle, &rank) == NCCL_SUCCESS &&
        ask_ranks(handle, &ranks) == NCCL_SUCCESS) {
        row->rank = rank;
        row->ranks = ranks;
    }
    thread->nccl.asking = false;
}
