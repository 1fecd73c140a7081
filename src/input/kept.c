#include "input/kept.h"

#include "base/text.h"
#include "format/names.h"

/* However its path was spelt. */
static bool note(struct pool *folders, const char *folder, bool add)
{
    char real[PATH_MAX];
    if (!realpath(folder, real))
        return false;
    bool known = pool_find(folders, real, strlen(real)) != UNKNOWN;
    if (add)
        pool_add(folders, real, strlen(real));
    return known;
}

void kept_note_folder(struct kept *kept, const char *folder)
{
    note(&kept->folders, folder, true);
}

/* For a recording that was named by itself. */
static int64_t read_one(struct kept *kept, const char *folder, const struct recorded_file *first)
{
    struct history all = {0};
    int64_t pid = names_pid(text_basename(first->path));
    history_read_folder(&all, folder, &kept->found, &kept->trouble);
    int64_t next = history_next(&all, first->head.series);
    kept->history.segments += next;
    vec_each (account, &all.accounts) {
        if (!next || account->pid != pid)
            continue;
        struct account *own = history_account(&kept->history, account->host, pid);
        account_free(own);
        *own = *account;
        *account = (struct account){0};
    }
    history_free(&all);
    return next;
}

void kept_reconcile(struct kept *kept, struct recorded_files *files)
{
    if (!files->follows || !files_are_segments(files))
        return;
    const struct recorded_file *first = files->files.at;
    char *folder = must_folder_of(first->path);
    bool is_whole = note(&kept->folders, folder, false);
    if (is_whole && !note(&kept->read, folder, true))
        history_read_folder(&kept->history, folder, &kept->found, &kept->trouble);
    int64_t next =
        is_whole ? history_next(&kept->history, first->head.series) : read_one(kept, folder, first);
    /* All may have been counted since they were opened. */
    if (files->files.at[files->files.count - 1].head.number < next)
        files_add_later(files, first->path);
    files_drop_before(files, next);
    if (files->files.count && files->files.at[0].head.ring_nonce) /* A snapshot has none. */
        kept->history.uncounted += files->files.at[0].head.number - next;
    free(folder);
}

void kept_finish(struct kept *kept, struct profile *profile)
{
    if (*kept->trouble.text && profile->processes.count) {
        char *text = must_asprintf("There are no totals since the start: %s.", kept->trouble.text);
        struct notice_row notice = {UNKNOWN, SEVERITY_WARNING, profile_intern(profile, text)};
        vec_each (process, &profile->processes)
            vec_push(&(*process)->notices, notice);
        free(text);
    }
    if (kept->found && !*kept->trouble.text)
        profile_set_history(profile, &kept->history);
    history_free(&kept->history);
    pool_free(&kept->folders);
    pool_free(&kept->read);
}
