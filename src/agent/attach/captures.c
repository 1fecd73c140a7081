#include "agent/attach/captures.h"

#include "agent/attach/gate.h"

#include <fcntl.h>
#include <unistd.h>

/* From the start of a context. The count lies in it, or near where one of them points. */
#define POINTERS 64
#define WORDS 256
#define OURS 2

/* clang-format off */
#define CAPTURE_FUNCTIONS(F) \
    F(cuStreamCreate) F(cuStreamDestroy) F(cuStreamBeginCapture) F(cuStreamEndCapture) F(cuGraphDestroy)
/* clang-format on */

static struct {
    CAPTURE_FUNCTIONS(LIBRARY_MEMBER)
} api;
/* The form of cuStreamGetCaptureInfo that every driver has. */
static CUresult (*capture_info)(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id);

static struct watch {
    int memory; /* Read through the kernel, since any of those words may be no pointer. */
    uintptr_t places[1 + POINTERS];
    uint32_t before[1 + POINTERS][WORDS];
    bool counts[1 + POINTERS][WORDS];
} watch;

static bool bind_api(void)
{
    static const struct library_symbol symbols[] = {CAPTURE_FUNCTIONS(LIBRARY_REQUIRED)};
    static const struct library_symbol info = {"cuStreamGetCaptureInfo", true};
    struct error unused;
    return capture_info || (library_bind(agent.driver.handle, symbols, COUNT_OF(symbols), &api, &unused) &&
                            library_bind(agent.driver.handle, &info, 1, &capture_info, &unused));
}

static size_t read_words(uintptr_t place, uint32_t words[static WORDS])
{
    return place ? (size_t)max64(pread(watch.memory, words, WORDS * sizeof *words, (off_t)place), 0) /
                       sizeof *words
                 : 0;
}

static void begin_watch(CUcontext context)
{
    memset(&watch, 0, sizeof watch);
    watch.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    watch.places[0] = (uintptr_t)context;
    (void)!pread(watch.memory, watch.places + 1, POINTERS * sizeof *watch.places, (off_t)watch.places[0]);
    for (size_t place = 0; place <= POINTERS; place++)
        memset(watch.counts[place], true, read_words(watch.places[place], watch.before[place]));
}

/* Keeps the words that have grown by as many captures as we have open. */
static void narrow_watch(uint32_t open)
{
    for (size_t place = 0; place <= POINTERS; place++) {
        uint32_t words[WORDS];
        size_t count = memchr(watch.counts[place], true, WORDS) ? read_words(watch.places[place], words) : 0;
        for (size_t i = 0; i < WORDS; i++)
            watch.counts[place][i] &= i < count && words[i] == watch.before[place][i] + open;
    }
}

static enum captures verdict(void)
{
    enum captures captures = CAPTURES_UNKNOWN;
    for (size_t place = 0; place <= POINTERS; place++)
        for (size_t i = 0; i < WORDS; i++)
            if (watch.counts[place][i] && captures != CAPTURES_OPEN)
                captures = watch.before[place][i] ? CAPTURES_OPEN : CAPTURES_NONE;
    return captures;
}

/* The two differ in their modes, so that a count of one mode alone is not taken for it. */
static enum captures experiment(const CUstream streams[static OURS], CUgraph graphs[static OURS])
{
    static const CUstreamCaptureMode modes[OURS] = {CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                                    CU_STREAM_CAPTURE_MODE_RELAXED};
    static cuuint64_t ever_begun;
    cuuint64_t id = 0;
    uint32_t open = 0;
    while (open < OURS && api.cuStreamBeginCapture(streams[open], modes[open]) == CUDA_SUCCESS) {
        capture_info(streams[open], &(CUstreamCaptureStatus){0}, &id);
        ever_begun++;
        narrow_watch(++open);
    }
    bool made = open == OURS;
    while (open) {
        open--;
        api.cuStreamEndCapture(streams[open], &graphs[open]);
        narrow_watch(open);
    }
    return !made ? CAPTURES_UNKNOWN : id == ever_begun ? CAPTURES_NONE : verdict();
}

enum captures captures_in(CUcontext context)
{
    CUstream streams[OURS] = {0};
    CUgraph graphs[OURS] = {0};
    enum captures captures = CAPTURES_UNKNOWN;
    size_t made = 0;
    while (bind_api() && made < OURS &&
           api.cuStreamCreate(&streams[made], CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS)
        made++;
    begin_watch(context);
    if (made == OURS && gate_lock()) {
        captures = experiment(streams, graphs);
        gate_unlock(GATE_CLOSED);
    }
    close(watch.memory);
    for (size_t i = 0; i < made; i++) {
        if (graphs[i])
            api.cuGraphDestroy(graphs[i]);
        api.cuStreamDestroy(streams[i]);
    }
    return captures;
}
