#include "keep/trim.h"

#include "analysis/since_start.h"
#include "base/clock.h"
#include "base/text.h"
#include "format/names.h"
#include "profile/load.h"

#include <errno.h>
#include <unistd.h>

/* A reader that holds a deleted segment must still find that it has been counted. */
#define SPARE_MARKS 64

static bool is_counted(const struct history *history, const struct stocked *segment)
{
    return segment->head.number < history_next(history, segment->head.series);
}

static void set_mark(struct history *history, const struct segment_head *head)
{
    size_t kept = 0;
    vec_each (mark, &history->marks)
        if (mark->series != (int64_t)head->series)
            history->marks.at[kept++] = *mark;
    history->marks.count = kept;
    vec_push(&history->marks, (struct mark){(int64_t)head->series, head->number + 1});
}

static void count(struct history *history, const struct stock *stock, const struct stocked *segment)
{
    const struct stocked *newest = segment;
    while (!stock_is_last(stock, newest))
        newest++;
    struct recorded_files files = {.holds = true};
    struct error unused;
    struct profile *profile = profile_new();
    struct process *process =
        files_add_segment(&files, segment->path) ? profile_add_files(profile, &files, false, &unused) : NULL;
    if (process && newest != segment) { /* The work of unmatched launches is in the next segment. */
        process->unmatched.count = process->unmatched_copies.count = process->unmatched_memsets.count = 0;
        profile_borrow_nodes(profile, process, newest->path);
    }
    if (process)
        since_start_add(history, profile, process, true);
    history->segments += process != NULL;
    history->uncounted += segment->head.number - history_next(history, segment->head.series) + !process;
    set_mark(history, &segment->head);
    profile_free(profile);
}

/* Marks and accounts last as long as a segment of their series, or of their pid, is there. */
static void let_go(struct history *history, const struct stock *stock)
{
    struct idmap series = {0}, pids = {0};
    vec_each (segment, &stock->segments) {
        idmap_put(&series, (int64_t)segment->head.series, true);
        if (!is_counted(history, segment))
            idmap_put(&pids, names_pid(text_basename(segment->path)), true);
    }
    size_t kept = 0;
    for (size_t i = 0; i < history->marks.count; i++)
        if (history->marks.count - i <= SPARE_MARKS ||
            idmap_get(&series, history->marks.at[i].series) != UNKNOWN)
            history->marks.at[kept++] = history->marks.at[i];
    history->marks.count = kept;
    for (size_t i = history->accounts.count; i--;) {
        struct account ended = history->accounts.at[i];
        if (ended.pid == UNKNOWN || idmap_get(&pids, ended.pid) != UNKNOWN)
            continue;
        history->accounts.at[i] = history->accounts.at[--history->accounts.count];
        account_join(history_account(history, NULL, UNKNOWN), &ended, true);
        account_free(&ended);
    }
    idmap_free(&series);
    idmap_free(&pids);
}

static bool count_and_save(struct history *history, const char *path, const char *folder,
                           const struct stock *stock, const bool *goes, int64_t deadline, struct error *err)
{
    bool counted = false;
    vec_each (segment, &stock->segments) {
        if (segment->folder != folder || !goes[segment - stock->segments.at] || is_counted(history, segment))
            continue;
        if (counted && clock_steady() > deadline)
            break;
        count(history, stock, segment);
        counted = true;
    }
    let_go(history, stock);
    return history_write(history, path) || error_errno(err, "cannot write their totals to %s", path);
}

bool trim_folder(const char *folder, int64_t keeper, const struct stock *stock, bool *goes, int64_t deadline,
                 struct error *err)
{
    struct history history = {0};
    char *path = names_history(folder, keeper);
    bool any = false, due = false;
    vec_each (segment, &stock->segments) {
        any |= segment->folder == folder;
        due |= segment->folder == folder && goes[segment - stock->segments.at];
    }
    bool sound = !any || (!due && access(path, F_OK) == 0) ||
                 (history_read(&history, path, err) &&
                  count_and_save(&history, path, folder, stock, goes, deadline, err));
    vec_each (segment, &stock->segments) {
        if (!sound || segment->folder != folder || !is_counted(&history, segment))
            continue;
        sound = unlink(segment->path) == 0 || errno == ENOENT ||
                error_errno(err, "cannot delete %s", segment->path);
        goes[segment - stock->segments.at] = false;
    }
    history_free(&history);
    free(path);
    return sound;
}
