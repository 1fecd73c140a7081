#include "keep/snapshot.h"
#include "base/clock.h"
#include "base/pool.h"
#include "base/text.h"
#include "capture/contents.h"
#include "cli/args.h"
#include "cli/fail.h"
#include "format/names.h"
#include "format/reader.h"
#include "format/recovery.h"
#include "input/open.h"
#include "table/units.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLUSH_NS \
    (120 * NS_PER_MS) /* Within which the agent has the times of work that has just finished. \
                       */

static const struct option_group snapshot_group = {
    "Options", (const struct option_spec[]){
                   {"output", 'o', "DIR", "the snapshot's folder (default: warpspy-out/snapshot-TIME)"},
                   {"last", 0, "TIME", "only this much of the end, such as 30s (default: all that is kept)"},
                   {"why", 0, "TEXT", "a note for its summary"},
                   {0}}};

static void find_recordings(const char *given, struct pool *found)
{
    struct stat info;
    char first[PATH_MAX];
    if (stat(given, &info) == 0 && S_ISDIR(info.st_mode)) {
        char *latest = contents_latest(given);
        contents_list_recordings(latest, found);
        free(latest);
        if (!found->items.count)
            fail(STATUS_USAGE, "%s holds no recording; name the folder that warpspy records into", given);
        return;
    }
    names_first_segment(given, first);
    char last[PATH_MAX];
    segment_find_last(first, last);
    if (access(last, R_OK) != 0)
        fail(STATUS_USAGE, "cannot open %s: %s", given, strerror(errno));
    if (!contents_is_recording(last))
        fail(STATUS_USAGE, "%s is not a warpspy recording; name the folder that warpspy records into", given);
    pool_add(found, first, strlen(first));
}

static char *unused_name(void)
{
    char now[32];
    struct tm local;
    strftime(now, sizeof now, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    for (int attempt = 1;; attempt++) {
        char *path = must_asprintf(DEFAULT_OUTPUT_ROOT "/snapshot-%s%s%.0d", now, attempt > 1 ? "-" : "",
                                   attempt > 1 ? attempt : 0);
        if (access(path, F_OK) != 0)
            return path;
        free(path);
    }
}

static int run(struct args *args)
{
    if (args->operand_count != 1)
        args_fail(args, "name the folder that warpspy records into, as in `warpspy snapshot DIR -o slow`");
    const char *given = args_get(args, "output");
    if (given && !*given)
        args_fail(args, "-o needs a folder's name");
    struct snapshot snapshot = {.reason = "manual",
                                .why = args_get(args, "why"),
                                .at = clock_wall(),
                                .last_ns = args_duration(args, "last", 0)};
    if (args_get(args, "last") && !snapshot.last_ns)
        args_fail(args, "--last must be more than 0; without it, all that is kept is taken");
    struct pool found = {0};
    VEC(struct snapshot_source) sources = {0};
    bool running = false;
    find_recordings(args->operands[0], &found);
    vec_each (path, &found.items) {
        vec_push(&sources, (struct snapshot_source){path->bytes});
        running = running || recovery_fold(path->bytes) == RECOVERY_ALIVE;
    }
    clock_sleep(running ? FLUSH_NS : 0);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit descriptors; /* It holds one for each segment. */
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});

    char *output = given ? must_strdup(given) : unused_name();
    struct error err;
    snapshot.sources = sources.at;
    snapshot.source_count = sources.count;
    snapshot.output = output;
    bool taken = snapshot_take(&snapshot, &err);
    if (taken) {
        say("set aside %s of %s recording%s", units_bytes(snapshot.bytes).text,
            units_count(snapshot.recordings).text, units_plural(snapshot.recordings));
        puts(output);
    } else {
        say("%s", err.text);
    }
    free(output);
    vec_free(&sources);
    pool_free(&found);
    return taken ? STATUS_OK : STATUS_FAILED;
}

const struct verb verb_snapshot = {
    .name = "snapshot",
    .operands = "DIR",
    .summary = "Set the recent past of a recording aside, while it goes on",
    .details =
        "DIR is the folder that run, attach or watch records into, or one recording in it. The snapshot is\n"
        "an ordinary profile, and its folder's name is printed. It appears whole or not at all, and\n"
        "replaces nothing.",
    .groups = (const struct option_group *const[]){&snapshot_group, NULL},
    .run = run,
};
