#include "cli/keeping.h"

#include "base/hash.h"
#include "cli/fail.h"
#include "format/chunk.h"
#include "format/names.h"
#include "keep/keeper.h"
#include "profile/history.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_KEEP_BYTES (INT64_C(1) << 30)
#define LEAST_KEEP_BYTES (256 << 10)
#define LEAST_KEEP_NS NS_PER_S
#define SEGMENTS_IN_SIZE 32
#define MOST_SEGMENT_BYTES (64 << 20)

const struct option_group keeping_group = {
    "Keeping only the latest part",
    (const struct option_spec[]){
        {"keep", 0, "TIME", "delete what is older, such as 10m, but for its totals"},
        {"keep-size", 0, "SIZE", "the same, to hold the folder to this size (default with --keep: 1G)"},
        {0}}};

static const struct settings *prepared;
static struct keeper *keeper;

void keeping_settings(const struct args *args, struct settings *settings)
{
    settings->keeper = 0;
    if (!args_spec(args->verb, "keep")) /* They came from the environment. */
        settings->keep_ns = settings->keep_bytes = 0;
    if ((settings->keep_ns || args_get(args, "keep")) && settings->keep_ns < LEAST_KEEP_NS)
        args_fail(args, "--keep must be at least 1s; for ten minutes, write 10m");
    if ((settings->keep_bytes || args_get(args, "keep-size")) && settings->keep_bytes < LEAST_KEEP_BYTES)
        args_fail(args, "--keep-size must be at least 256K; a bare number is bytes, so write such as 200M");
    if (!settings->keep_ns && !settings->keep_bytes)
        return;
    if (settings->max_bytes)
        args_fail(args, "--max-size keeps the first part of a recording, and --keep and --keep-size the "
                        "latest; choose one");
    if (settings->replay == REPLAY_APPLICATION && *settings->metrics)
        args_fail(args,
                  "--replay-mode application needs the whole recording; leave out --keep and --keep-size");
    settings->keep_bytes = settings->keep_bytes ? settings->keep_bytes : DEFAULT_KEEP_BYTES;
    if (settings->segment_bytes > settings->keep_bytes / 4)
        args_fail(args, "--segment-size must be at most a quarter of --keep-size, or be left out");
}

char *keeping_default_folder(const struct args *args)
{
    char host[HOST_NAME_MAX + 1] = "";
    const char *under = args_get(args, "under"), *match = args_get(args, "match");
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "./")] = '\0';
    if (!under && !match)
        return must_asprintf(DEFAULT_OUTPUT_ROOT "/watch-%s", host);
    uint64_t choice = under ? hash_bytes(under, strlen(under), 0) : 0;
    return must_asprintf(DEFAULT_OUTPUT_ROOT "/watch-%s-%08" PRIx32, host,
                         (uint32_t)(match ? hash_bytes(match, strlen(match), choice) : choice));
}

static void say_trouble(const char *text)
{
    say("%s", text);
}

static void resume(const struct folder *folder)
{
    struct history history = {0};
    struct error err;
    char *path = names_history(folder->shown, prepared->keeper);
    if (!history_read(&history, path, &err))
        fail(STATUS_USAGE,
             "%s; delete it to go on without the earlier totals, or choose another folder with -o", err.text);
    history_free(&history);
    free(path);
    say("going on with the recordings and totals that are in %s", folder->shown);
    keeping_begin();
}

void keeping_prepare(const struct args *args, const struct folder *folder, struct settings *settings)
{
    if (!settings->keep_bytes)
        return;
    settings->keeper = folder_keeper(folder->absolute, args->verb->name, &folder->job);
    if (folder_is_shared(folder))
        settings->keep_bytes = max64(settings->keep_bytes / folder->job.ranks, LEAST_KEEP_BYTES);
    if (!settings->segment_bytes)
        settings->segment_bytes = min64(settings->keep_bytes / SEGMENTS_IN_SIZE, MOST_SEGMENT_BYTES);
    prepared = settings;
    if (folder->resumed)
        resume(folder);
}

void keeping_begin(void)
{
    if (prepared && !keeper)
        keeper = keeper_start(prepared, say_trouble);
}

void keeping_end(void)
{
    keeper_stop(keeper);
    keeper = NULL;
    prepared = NULL;
}
