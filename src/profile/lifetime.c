#include "profile/lifetime.h"

#include "profile/names.h"
#include "profile/progress.h"
#include "profile/sampled.h"
#include "profile/store.h"
#include "profile/unmatched.h"

#include <unistd.h>

struct profile *profile_new(void)
{
    struct profile *profile = must_calloc(1, sizeof *profile);
    profile->store = must_calloc(1, sizeof *profile->store);
    *profile->store = (struct profile_store){profile, .users = 1};
    profile->first_time = profile->last_time = UNKNOWN;
    profile->store->names = names_new();
    profile_intern(profile, "");
    profile->store->lost_string = (uint32_t)profile_intern(profile, "[name lost]");
    vec_push(&profile->frames, (struct frame_row){.kind = UNKNOWN, .line = UNKNOWN, .address = UNKNOWN});
    vec_push(&profile->store->frame_depths, 0);
    return profile;
}

const struct history *profile_history(const struct profile *profile)
{
    return profile->store->history;
}

void profile_set_history(struct profile *profile, struct history *history)
{
    profile->store->history = must_calloc(1, sizeof *history);
    *profile->store->history = *history;
    *history = (struct history){0};
}

void process_free(struct process *process)
{
    if (process->store->fd >= 0)
        close(process->store->fd);
    free(process->path);
    vec_free(&process->devices);
    vec_free(&process->contexts);
    vec_free(&process->partitions);
    vec_free(&process->streams);
    vec_free(&process->labels);
    vec_free(&process->facts);
    vec_free(&process->notices);
    vec_free(&process->losses);
    vec_free(&process->clocks);
    vec_free(&process->unmatched);
    vec_free(&process->unmatched_copies);
    vec_free(&process->unmatched_memsets);
    progress_free(process->progress);
    unmatched_forget(process);
    sampled_free(process);
    vec_free(&process->gaps);
    vec_free(&process->store->windows);
    files_free(&process->store->files);
    vec_free(&process->store->damaged);
    ids_free(&process->store->string_ids);
    ids_free(&process->store->frame_ids);
    free(process->store);
    free(process);
}

static void free_whole(struct profile *profile)
{
    vec_each (process, &profile->processes)
        process_free(*process);
    vec_free(&profile->processes);
    pool_free(&profile->store->strings);
    pool_free(&profile->store->frame_keys);
    vec_free(&profile->store->keyed_frames);
    vec_free(&profile->store->first_ranges);
    vec_free(&profile->frames);
    vec_free(&profile->store->frame_depths);
    vec_free(&profile->store->doers);
    vec_free(&profile->store->parsed_doers);
    idmap_free(&profile->store->folded_paths);
    idmap_free(&profile->store->xla_doers);
    names_free(profile->store->names);
    if (profile->store->history)
        history_free(profile->store->history);
    free(profile->store->history);
    free(profile->store);
    free(profile);
}

const struct profile *profile_select(const struct profile *profile, struct filter *filter)
{
    struct profile *handle = must_calloc(1, sizeof *handle);
    *handle = *profile;
    handle->selection = must_calloc(1, sizeof *handle->selection);
    handle->selection->filter = filter;
    profile->store->users++;
    return handle;
}

void profile_free(const struct profile *profile)
{
    if (!profile)
        return;
    struct profile_store *store = profile->store;
    if (profile->selection) {
        filter_free(profile->selection->filter);
        free(profile->selection);
        free((void *)profile);
    }
    if (!--store->users)
        free_whole(store->whole);
}
