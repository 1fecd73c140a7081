#include "capture/folder.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/scratch.h"
#include "base/text.h"
#include "capture/contents.h"
#include "capture/roster.h"
#include "format/chunk.h"
#include "format/names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SET_ASIDE ".replaced"
#define LATECOMER_GRACE_NS (2 * NS_PER_S)
/* For this long after the last rank came or went, one that is missing may still come, and one on another
 * host is taken to be running. */
#define RUN_IS_OVER_NS (120 * NS_PER_S)
#define MOST_ATTEMPTS 10000

enum claim { CLAIMED, TAKEN, IN_USE, FAILED };

bool folder_is_shared(const struct folder *folder)
{
    return folder->job.ranks > 1;
}

static char *place_of(const char *root, int64_t restart)
{
    return restart ? must_asprintf("%s%s" NAMES_RESTART "%" PRId64, root, text_ends(root, "/") ? "" : "/",
                                   restart)
                   : must_strdup(root);
}

/* Deletes what was set aside, or puts it back. True if there was any to put back. */
static bool settle(const char *root, bool replaced)
{
    char *aside = must_asprintf("%s/" SET_ASIDE, root);
    bool restoring = !replaced && contents_count(aside);
    contents_move(aside, replaced ? NULL : root);
    rmdir(aside);
    free(aside);
    return restoring;
}

static bool is_running(const struct roster *roster)
{
    return roster->running_here || (roster->running_elsewhere && roster->idle_ns < RUN_IS_OVER_NS);
}

static bool may_join(const struct folder *folder, const struct roster *roster)
{
    return folder_is_shared(folder) && roster->same_launch && !roster->has_my_rank &&
           !roster->other_starter && !roster->other_restart &&
           (roster->running_here || roster->running_elsewhere || roster->idle_ns < RUN_IS_OVER_NS);
}

static bool is_restart(const struct job *job, const struct roster *roster)
{
    return roster->same_lineage && (job->requeues > roster->requeues || roster->same_starter ||
                                    (job->restarts > 0 && !roster->other_starter));
}

static int64_t first_unused_restart(const char *root, int64_t from)
{
    for (int64_t restart = from;; restart++) {
        char *place = place_of(root, restart);
        bool used = contents_count(place);
        free(place);
        if (!used)
            return restart;
    }
}

int64_t folder_keeper(const char *absolute, const char *verb, const struct job *job)
{
    uint64_t whose = hash_bytes(verb, strlen(verb), job->ranks > 1 ? (uint64_t)job->rank + 1 : 0);
    return (uint32_t)hash_bytes(absolute, strlen(absolute), whose) | 1;
}

static bool can_resume(const struct folder *folder)
{
    char absolute[PATH_MAX];
    return folder->may_resume && realpath(folder->shown, absolute) &&
           contents_are_kept_by(absolute, folder_keeper(absolute, "watch", &folder->job));
}

static enum claim take_over(struct folder *folder, struct roster *roster, bool force)
{
    const char *root = folder->shown;
    int64_t restart = 0;
    if (folder->automatic && (roster->started || contents_count(root)))
        return TAKEN;
    if ((folder->resumed = !force && !is_running(roster) && can_resume(folder))) {
        settle(root, true);
    } else if (is_restart(&folder->job, roster)) {
        restart = first_unused_restart(root, roster->restart);
    } else if (force ? roster->running_here : is_running(roster)) {
        return IN_USE;
    } else {
        settle(root, contents_count(root)); /* In case the last command here was killed half way. */
        if (!force && contents_count(root))
            return TAKEN;
    }
    return roster_reset(roster, &folder->job, restart) &&
                   (!folder->resumed || roster_add(roster, ROSTER_BEGUN, &folder->job))
               ? CLAIMED
               : FAILED;
}

static enum claim claim(struct folder *folder, bool force)
{
    if (folder->automatic && !folder_is_shared(folder))
        return mkdir(folder->shown, 0777) == 0 ? CLAIMED : errno == EEXIST ? TAKEN : FAILED;
    struct roster roster = {0};
    enum claim outcome = FAILED;
    if (file_make_folders(folder->shown) && roster_open(&roster, folder->shown, &folder->job))
        outcome = may_join(folder, &roster) ? CLAIMED : take_over(folder, &roster, force);
    if (outcome == CLAIMED) {
        char *place = place_of(folder->shown, roster.restart);
        if (!file_make_folders(place) || !roster_add(&roster, ROSTER_STARTED, &folder->job) ||
            !(folder->root = realpath(folder->shown, NULL)))
            outcome = FAILED;
        free(folder->shown);
        folder->shown = place;
    }
    roster_close(&roster);
    return outcome;
}

static enum claim claim_new(struct folder *folder, const char *program)
{
    char now[32];
    struct tm local;
    strftime(now, sizeof now, "%Y%m%d-%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    folder->shown = must_strdup(DEFAULT_OUTPUT_ROOT);
    enum claim outcome = file_make_folders(DEFAULT_OUTPUT_ROOT) ? TAKEN : FAILED;
    for (int attempt = 1; outcome == TAKEN && attempt < MOST_ATTEMPTS; attempt++) {
        const char *name = text_basename(program);
        free(folder->shown);
        folder->shown = must_asprintf(DEFAULT_OUTPUT_ROOT "/%.80s-%s%s%.0d", name + strspn(name, "."),
                                      folder_is_shared(folder) ? folder->job.id : now, attempt > 1 ? "-" : "",
                                      attempt > 1 ? attempt : 0);
        outcome = claim(folder, false);
    }
    return outcome;
}

static bool holds_no_stranger(const char *given, struct error *err)
{
    char *stranger = contents_stranger(given);
    bool none = !stranger ||
                error_set(err,
                          "%s would be read as part of the profile, and is not a run's to replace; move it, "
                          "or choose another folder with -o",
                          stranger);
    free(stranger);
    return none;
}

static bool claim_and_explain(struct folder *folder, const char *given, const char *program, bool force,
                              struct error *err)
{
    if (given && force && !holds_no_stranger(given, err))
        return false;
    if (!folder->job.id[0]) /* Some launchers name no job, but start a host's ranks from one process. */
        snprintf(folder->job.id, sizeof folder->job.id, "job%d", getppid());
    folder->shown = given ? must_strdup(given) : NULL;
    enum claim outcome = given ? claim(folder, force) : claim_new(folder, program);
    if (outcome == CLAIMED && (folder->absolute = realpath(folder->shown, NULL)))
        return true;
    if (outcome == TAKEN)
        error_set(err,
                  "%s holds another run's profile; choose another folder with -o, or replace it with --force",
                  folder->shown);
    else if (outcome == IN_USE)
        error_set(err, "another run is recording into %s; choose another folder with -o", folder->shown);
    else
        error_set(err, "cannot write the profile to %s: %s; choose another folder with -o", folder->shown,
                  strerror(errno));
    free(folder->shown);
    free(folder->root);
    return false;
}

bool folder_claim(struct folder *folder, const char *given, const char *program, const struct job *job,
                  bool force, struct error *err)
{
    *folder = (struct folder){.automatic = !given, .job = job ? *job : (struct job){UNKNOWN, UNKNOWN}};
    return claim_and_explain(folder, given, program, force, err);
}

bool folder_claim_or_resume(struct folder *folder, const char *given, const struct job *job, bool force,
                            struct error *err)
{
    *folder = (struct folder){.may_resume = true, .job = *job};
    return claim_and_explain(folder, given, "watch", force, err);
}

bool folder_begin(const struct folder *folder, struct error *err)
{
    if (!folder->root)
        return true;
    struct roster roster;
    char *aside = must_asprintf("%s/" SET_ASIDE, folder->root);
    bool begun = roster_open(&roster, folder->root, &folder->job) &&
                 (roster.begun || ((roster.restart || contents_move(folder->root, aside)) &&
                                   roster_add(&roster, ROSTER_BEGUN, &folder->job)));
    roster_close(&roster);
    free(aside);
    return begun || error_errno(err, "cannot write the profile to %s", folder->shown);
}

void folder_commit(const struct folder *folder)
{
    if (folder->root)
        settle(folder->root, true);
}

/* The roster stays for as long as a late rank or a restart could need it. */
static void end_run(struct folder *folder, const struct roster *roster, bool succeeded)
{
    bool any = contents_count(folder->absolute), recorded = any && roster->begun;
    folder->kept_old = settle(folder->root, recorded || succeeded) || (any && !recorded);
    if (!roster->restart && (!recorded || (!folder_is_shared(folder) && !*folder->job.lineage)))
        scratch_remove(roster->path);
}

/* Not every rank need be profiled, so one that finds the others missing waits a little, then goes ahead. */
bool folder_finish(struct folder *folder, bool succeeded)
{
    struct roster roster;
    folder->finished = true;
    if (!folder->root)
        return true;
    bool listed = roster_open(&roster, folder->root, &folder->job) && roster.has_my_process;
    if (listed)
        roster_add(&roster, ROSTER_FINISHED, &folder->job);
    int64_t started = roster.started;
    bool last = roster.finished + 1 >= started;
    if (listed && last && started < folder->job.ranks) {
        roster_close(&roster);
        clock_sleep(LATECOMER_GRACE_NS);
        listed = roster_open(&roster, folder->root, &folder->job) && roster.has_my_process;
        last = roster.started <= started;
    }
    if (listed && last)
        end_run(folder, &roster, succeeded);
    roster_close(&roster);
    return last || !listed;
}

char *folder_left_aside(const char *path)
{
    struct roster roster = {0};
    char *aside = must_asprintf("%s/" SET_ASIDE, path);
    bool left = contents_count(aside) && !contents_count(path) &&
                !(roster_open(&roster, path, &(struct job){0}) && is_running(&roster));
    roster_close(&roster);
    if (left)
        return aside;
    free(aside);
    return NULL;
}

size_t folder_count_recordings(const struct folder *folder)
{
    return folder->kept_old ? 0 : contents_count(folder->absolute);
}

void folder_release(struct folder *folder)
{
    if (!folder->finished)
        folder_finish(folder, false);
    if (folder->automatic && rmdir(folder->shown) == 0)
        rmdir(DEFAULT_OUTPUT_ROOT);
    free(folder->shown);
    free(folder->absolute);
    free(folder->root);
}
