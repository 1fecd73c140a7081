#include "keep/keeper.h"

#include "base/clock.h"
#include "base/file.h"
#include "format/names.h"
#include "keep/policy.h"
#include "keep/trim.h"
#include "profile/history.h"
#include "protocol/control.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define LEAST_PAUSE_NS (100 * NS_PER_MS)
#define TROUBLE_PAUSE_NS NS_PER_S
#define SPELL_NS (60 * NS_PER_S)
#define MOST_PAUSE_NS (2 * NS_PER_S)
#define LOOK_SHARE 300             /* Listing the folder takes at most one part of the time in this. */
#define BATCH_NS (500 * NS_PER_MS) /* Of counting, after which what has been counted is deleted. */

struct keeper {
    char *folder;
    int64_t number;
    struct bounds bounds;
    struct stock stock;
    bool in_trouble;
    int64_t full_at; /* When the disk was last seen full, on the steady clock; or 0. */
    void (*trouble)(const char *text);
    pthread_t thread;
    _Atomic uint32_t stopping;
};

/* On a disk that fills, half of what we could have is left to others, the job among them. */
static struct bounds bounds_now(const struct keeper *keeper)
{
    struct bounds bounds = keeper->bounds;
    int64_t held = 0, totals = 0, free_bytes = file_free_bytes(keeper->folder);
    vec_each (segment, &keeper->stock.segments)
        held += segment->bytes;
    vec_each (folder, &keeper->stock.folders.items) {
        struct stat info;
        char *path = names_history(folder->bytes, keeper->number);
        totals += stat(path, &info) == 0 ? 2 * info.st_size + HISTORY_SPARE_BYTES : 0; /* With its draft. */
        free(path);
    }
    bounds.bytes -= min64(totals, bounds.bytes / 2);
    if (free_bytes != UNKNOWN)
        bounds.bytes = min64(bounds.bytes, (held + free_bytes) / 2);
    return bounds;
}

static void tell_of_full_disk(struct keeper *keeper)
{
    struct error text;
    if (file_free_bytes(keeper->folder) != 0)
        return;
    error_set(&text, "the disk of %s is full; what cannot be written is counted, until there is room again",
              keeper->folder);
    if (!keeper->full_at || clock_steady() - keeper->full_at > SPELL_NS)
        keeper->trouble(text.text);
    keeper->full_at = clock_steady();
}

/* Returns how long to wait for the next time; 0 if there is more to do. */
static int64_t trim(struct keeper *keeper)
{
    struct stock *stock = &keeper->stock;
    struct error err;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    stock_take(stock, keeper->folder, keeper->number);
    int64_t pause = (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * LOOK_SHARE;
    tell_of_full_disk(keeper);
    bool *goes = must_calloc(stock->segments.count + 1, sizeof *goes), trimmed = true;
    policy_choose(stock, bounds_now(keeper), goes);
    bool any = memchr(goes, true, stock->segments.count);
    vec_each (folder, &stock->folders.items)
        trimmed &= trim_folder(folder->bytes, keeper->number, stock, goes, clock_steady() + BATCH_NS, &err);
    bool more = memchr(goes, true, stock->segments.count);
    free(goes);
    if (any)
        malloc_trim(0);
    if (any && !trimmed && !keeper->in_trouble) {
        error_set(&err, "old segments stay for now: %s", err.text);
        keeper->trouble(err.text);
    }
    keeper->in_trouble = any && !trimmed;
    return !trimmed ? TROUBLE_PAUSE_NS : more ? 0 : min64(max64(pause, LEAST_PAUSE_NS), MOST_PAUSE_NS);
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    for (bool last = false; !last;) {
        last = atomic_load(&keeper->stopping);
        int64_t pause = trim(keeper);
        control_wait(&keeper->stopping, false, pause);
        last &= pause > 0;
    }
    return NULL;
}

struct keeper *keeper_start(const struct settings *settings, void (*trouble)(const char *text))
{
    struct keeper *keeper = must_calloc(1, sizeof *keeper);
    *keeper = (struct keeper){must_strdup(settings->output),
                              settings->keeper,
                              {settings->keep_ns, settings->keep_bytes, settings->segment_bytes},
                              .trouble = trouble};
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&keeper->thread, NULL, keep, keeper) != 0)
        out_of_memory();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return keeper;
}

void keeper_stop(struct keeper *keeper)
{
    if (!keeper)
        return;
    atomic_store(&keeper->stopping, true);
    control_wake(&keeper->stopping);
    pthread_join(keeper->thread, NULL);
    vec_each (folder, &keeper->stock.folders.items) {
        char *path = names_history(folder->bytes, keeper->number),
             *draft = must_asprintf("%s" NAMES_DRAFT, path);
        unlink(draft);
        free(draft);
        free(path);
    }
    stock_free(&keeper->stock);
    free(keeper->folder);
    free(keeper);
}
