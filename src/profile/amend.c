#include "profile/amend.h"

#include "format/recovery.h"
#include "format/writer.h"
#include "profile/load.h"
#include "profile/store.h"

#include <fcntl.h>
#include <unistd.h>

bool amend_open(struct amendment *amendment, const char *recording, struct error *err)
{
    struct profile *profile = profile_new();
    const struct process *process = profile_add(profile, recording, -1, false, err);
    int fd = process
                 ? open(process_file(process, process->store->files.current), O_WRONLY | O_APPEND | O_CLOEXEC)
                 : -1;
    if (fd < 0) {
        if (process)
            error_errno(err, "cannot add to %s", recording);
        profile_free(profile);
        return false;
    }
    *amendment = (struct amendment){profile, writer_new(fd), .fd = fd};
    if (!amendment->writer)
        out_of_memory();
    return true;
}

bool amend_close(struct amendment *amendment, struct error *err)
{
    bool written = writer_flush(amendment->writer) ||
                   error_errno(err, "cannot add to %s", amendment->profile->processes.at[0]->path);
    writer_free(amendment->writer);
    close(amendment->fd);
    pool_free(&amendment->strings);
    profile_free(amendment->profile);
    return written;
}

/* New strings take ids after the recording's own. */
int64_t amend_string(struct amendment *amendment, const char *text)
{
    if (!*text)
        return 0;
    size_t known = amendment->strings.items.count, number = pool_add(&amendment->strings, text, strlen(text));
    int64_t id = amendment->profile->processes.at[0]->store->string_ids.highest + 1 + (int64_t)number;
    if (number == known)
        writer_string(amendment->writer, (uint32_t)id, text, strlen(text));
    return id;
}

void amend_row(struct amendment *amendment, enum row_kind kind, const void *row)
{
    writer_row(amendment->writer, kind, row);
}

void amend_copy(struct amendment *amendment, const struct profile *from, enum row_kind kind, const void *row)
{
    const struct row_schema *schema = &row_schemas[kind];
    int64_t words[ROW_MAX_COLUMNS];
    memcpy(words, row, schema->field_count * sizeof *words);
    for (size_t i = 0; i < schema->field_count; i++)
        if (schema->fields[i].type == FIELD_STRING)
            words[i] = amend_string(amendment, profile_string(from, words[i]));
    amend_row(amendment, kind, words);
}

void amend_notice(struct amendment *amendment, enum severity severity, const char *text)
{
    amend_row(amendment, ROW_NOTICE, &(struct notice_row){UNKNOWN, severity, amend_string(amendment, text)});
}

bool amend_add_failures(const char *recording, char *const *texts, size_t count)
{
    struct error err;
    struct amendment amendment;
    if (recovery_fold(recording) != RECOVERY_NO_RING || !amend_open(&amendment, recording, &err))
        return false;
    for (size_t i = 0; i < count; i++)
        amend_notice(&amendment, SEVERITY_FAILURE, texts[i]);
    return amend_close(&amendment, &err);
}
