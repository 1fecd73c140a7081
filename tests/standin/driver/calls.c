/* Starting up, settings, and telling the tool of calls. */
#include "standin.h"

#include <cudaProfiler.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct machine standin;
__attribute__((used, visibility("hidden"))) uint32_t standin_shut_down; /* For ENTRY. */

static _Atomic uint32_t next_correlation;
static _Thread_local uint32_t correlation;
static _Thread_local int depth;

int64_t standin_setting(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 0) : fallback;
}

bool standin_refuses(const char *word)
{
    for (const char *rest = getenv("STANDIN_REFUSE"); rest && *rest; rest += *rest == ',') {
        size_t length = strcspn(rest, ",");
        if (length == strlen(word) && strncmp(rest, word, length) == 0)
            return true;
        rest += length;
    }
    return false;
}

void standin_misuse(const char *what)
{
    fprintf(stderr, "stand-in: misuse: %s\n", what);
    abort();
}

int standin_redirected(void)
{
    extern void *_Atomic __start_slots[], *_Atomic __stop_slots[]; /* The linker defines them. */
    Dl_info own, other;
    int count = 0;
    dladdr(standin_redirected, &own);
    for (void *_Atomic *slot = __start_slots; slot < __stop_slots; slot++)
        count += dladdr(*slot, &other) && other.dli_fbase != own.dli_fbase;
    return count;
}

/* A driver call inside a runtime call shares its correlation id. */
void standin_enter(struct call *call)
{
    if (depth == 0 && standin.tool)
        correlation = next_correlation++;
    depth++;
    standin.driver_entries += call->domain == CUPTI_CB_DOMAIN_DRIVER_API;
    call->correlation = correlation;
    TELL_TOOL(call, call, CUPTI_API_ENTER);
}

int standin_exit(struct call *call, int result)
{
    call->result = result;
    TELL_TOOL(call, call, CUPTI_API_EXIT);
    standin.driver_exits += call->domain == CUPTI_CB_DOMAIN_DRIVER_API;
    depth--;
    return result;
}

uint32_t standin_correlation(void)
{
    return correlation;
}

static void *handle_events(void *unused)
{
    while (poll(NULL, 0, -1) < 0) {
    }
    return unused;
}

pthread_t standin_start_thread(const char *name)
{
    pthread_t thread;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&thread, NULL, handle_events, NULL) == 0)
        pthread_setname_np(thread, name);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return thread;
}

static void inject(void)
{
    standin_start_thread("cuda00001400006");
    clock_sleep(standin_setting("STANDIN_INIT_MS", 0) * NS_PER_MS);
    next_correlation = standin_setting("STANDIN_FIRST_CORRELATION", 1);
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    standin.started = true;
    TELL_TOOL(resource, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, &(CUpti_ResourceData){0});
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)flags;
    if (standin_setting("STANDIN_DEVICES", 1) == 0)
        return CUDA_ERROR_NO_DEVICE;
    pthread_once(&once, inject);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = standin_setting("STANDIN_DRIVER_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_SUCCESS               ? "CUDA_SUCCESS"
            : error == CUDA_ERROR_NO_DEVICE     ? "CUDA_ERROR_NO_DEVICE"
            : error == CUDA_ERROR_INVALID_VALUE ? "CUDA_ERROR_INVALID_VALUE"
            : error == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED"
                                                : "CUDA_ERROR_UNKNOWN";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    return cuGetErrorName(error, text);
}

ENTRY(cuProfilerStart, void)
{
    DRIVER_CALL(cuProfilerStart, NULL, NULL, CUDA_SUCCESS);
}

ENTRY(cuProfilerStop, void)
{
    DRIVER_CALL(cuProfilerStop, NULL, NULL, CUDA_SUCCESS);
}
