#include "agent/cupti/counters/chooser.h"

#include "agent/session/thread.h"
#include "base/hash.h"
#include "base/text.h"
#include "cuda/peers.h"
#include "protocol/picks.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Both kinds of entry begin with their key. */
struct kernel {
    uint64_t key;
    uint8_t scopes;
    bool communicates;
    int64_t invocations;
};

struct object_name {
    uint64_t key;
    char text[128];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct scopes scopes;
static struct picks picks;
static void *kernels, *names;
static _Atomic int64_t matched;

static int by_key(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

static void *find(void *const *tree, uint64_t key)
{
    void **node = tfind(&key, tree, by_key);
    return node ? *node : NULL;
}

static void *add(void **tree, uint64_t key, size_t size)
{
    uint64_t *entry = calloc(1, size);
    if (entry)
        *entry = key;
    if (entry && tsearch(entry, tree, by_key))
        return entry;
    free(entry);
    return NULL;
}

const struct scopes *chooser_start(struct error *err)
{
    matched = 0;
    picks = picks_read(agent.settings.picks);
    if (scopes_parse(&scopes, &agent.settings, err))
        return &scopes;
    scopes_free(&scopes);
    return NULL;
}

void chooser_stop(void)
{
    pthread_mutex_lock(&lock);
    tdestroy(kernels, free);
    tdestroy(names, free);
    kernels = names = NULL;
    scopes_free(&scopes);
    pthread_mutex_unlock(&lock);
}

static uint64_t name_key(enum object_kind object, int64_t id)
{
    return (uint64_t)id << 8 | object;
}

void chooser_note_name(enum object_kind object, int64_t id, const char *name)
{
    pthread_mutex_lock(&lock);
    struct object_name *entry = find(&names, name_key(object, id));
    if (entry || (entry = add(&names, name_key(object, id), sizeof *entry)))
        strncpy(entry->text, name, sizeof entry->text - 1);
    pthread_mutex_unlock(&lock);
}

static const char *name_of(enum object_kind object, int64_t id)
{
    const struct object_name *entry = find(&names, name_key(object, id));
    return entry ? entry->text : NULL;
}

static struct kernel *kernel_of(const char *symbol)
{
    uint64_t key = picks_key(symbol, strlen(symbol));
    struct kernel *kernel = find(&kernels, key);
    if (kernel || !(kernel = add(&kernels, key, sizeof *kernel)))
        return kernel;
    kernel->scopes = scopes_of_kernel(&scopes, symbol);
    kernel->communicates = peers_of(symbol) != PEERS_NONE;
    return kernel;
}

static bool in_wanted_range(void)
{
    if (!*agent.settings.metric_range)
        return true;
    const struct thread *thread = thread_self();
    int64_t wanted = record_string(agent.settings.metric_range);
    for (size_t i = 0; thread && i < thread->range_count; i++)
        if (thread->ranges[i].name == wanted)
            return true;
    return false;
}

/* Grid, block and dynamic shared memory are seven integers in a row, in both forms of launch. */
static const void *shape_of(const CUpti_CallbackData *data)
{
    if (text_starts(data->functionName, "cuLaunchKernelEx"))
        return ((const cuLaunchKernelEx_params *)data->functionParams)->config;
    return strstr(data->functionName, "Kernel")
               ? &((const cuLaunchKernel_params *)data->functionParams)->gridDimX
               : NULL;
}

static uint64_t signature_of(const CUpti_CallbackData *data, uint64_t kernel)
{
    const void *shape = shape_of(data);
    return shape ? hash_bytes(shape, 7 * sizeof(unsigned), kernel) : kernel;
}

int64_t chooser_blocks(const CUpti_CallbackData *data)
{
    const unsigned *grid = shape_of(data);
    return grid ? (int64_t)((uint64_t)grid[0] * grid[1] * grid[2]) : UNKNOWN;
}

bool chooser_spent(void)
{
    return agent.settings.launch_count && matched - agent.settings.launch_skip >= agent.settings.launch_count;
}

struct choice chooser_choose(const struct launch_call *launch, int64_t device)
{
    const struct launch_row *row = launch->row;
    struct choice choice = {0};
    bool in_range = in_wanted_range();
    pthread_mutex_lock(&lock);
    struct kernel *kernel = kernel_of(launch->data->symbolName ? launch->data->symbolName : "");
    if (kernel) {
        struct scope_launch facts = {device,
                                     row->context,
                                     row->stream,
                                     name_of(OBJECT_CONTEXT, row->context),
                                     name_of(OBJECT_STREAM, row->stream),
                                     ++kernel->invocations};
        uint8_t wanting = scopes_of_launch(&scopes, kernel->scopes, &facts);
        if (picks.count && !picks_take(&picks, kernel->key, chooser_blocks(launch->data)))
            wanting = 0;
        choice.communicates = kernel->communicates;
        choice.signature = signature_of(launch->data, kernel->key);
        if (wanting && in_range && !kernel->communicates && !chooser_spent() &&
            ++matched > agent.settings.launch_skip)
            choice.scopes = wanting;
    }
    pthread_mutex_unlock(&lock);
    return choice;
}
