#include "analysis/stalls.h"

bool stalls_take(struct stall_reasons *reasons, const struct pc_sample_row *row, size_t *reason)
{
    *reason = idmap_number(&reasons->numbers, row->reason);
    if (*reason == reasons->names.count && *reason < STALL_REASONS_MAX)
        vec_push(&reasons->names, row->reason);
    return *reason < STALL_REASONS_MAX && row->samples > 0;
}

void stalls_add(struct stalls *stalls, size_t reason, int64_t samples)
{
    while (stalls->by_reason.count <= reason)
        vec_push(&stalls->by_reason, 0);
    stalls->by_reason.at[reason] += samples;
    stalls->samples += samples;
}

void stalls_merge(struct stalls *into, const struct stalls *from)
{
    for (size_t i = 0; i < from->by_reason.count; i++)
        stalls_add(into, i, from->by_reason.at[i]);
}

void stalls_free_reasons(struct stall_reasons *reasons)
{
    idmap_free(&reasons->numbers);
    vec_free(&reasons->names);
}

void stalls_put_top(struct table *table, const struct profile *profile, const struct stall_reasons *reasons,
                    const struct stalls *stalls, size_t most)
{
    struct error text = {""};
    bool taken[STALL_REASONS_MAX] = {false};
    for (size_t shown = 0; shown < most; shown++) {
        size_t top = 0;
        int64_t samples = 0;
        for (size_t i = 0; i < stalls->by_reason.count; i++) {
            if (!taken[i] && stalls->by_reason.at[i] > samples) {
                samples = stalls->by_reason.at[i];
                top = i;
            }
        }
        double percent = 100.0 * (double)samples / (double)stalls->samples;
        if (percent >= 1)
            error_set(&text, "%s%s%s %.0f%%", text.text, shown ? ", " : "",
                      profile_string(profile, reasons->names.at[top]), percent);
        taken[top] = true;
    }
    table_text(table, text.text);
}

struct table *stalls_add_table(struct report *report, const char *key, const char *title,
                               const struct column *columns, size_t count, const struct profile *profile,
                               const struct stall_reasons *reasons)
{
    struct column *all = must_calloc(count + reasons->names.count, sizeof *all);
    memcpy(all, columns, count * sizeof *all);
    vec_each (reason, &reasons->names) {
        const char *name = profile_string(profile, *reason);
        all[count++] = (struct column){name, name, UNIT_COUNT, COLUMN_DATA_ONLY, "stalls"};
    }
    struct table *table = report_add_table(report, key, title, all, count);
    free(all);
    return table;
}

void stalls_put(struct table *table, const struct stall_reasons *reasons, const struct stalls *stalls)
{
    for (size_t i = 0; i < reasons->names.count; i++)
        table_int(table, i < stalls->by_reason.count ? stalls->by_reason.at[i] : 0);
}
