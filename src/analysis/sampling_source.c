#include "analysis/health.h"
#include "analysis/sampling.h"
#include "analysis/stalls.h"
#include "base/text.h"
#include "profile/names.h"
#include "profile/scan.h"

#include <inttypes.h>
#include <stdio.h>

#define REASONS_SHOWN 3

struct place {
    int64_t kernel, file, line;
    struct stalls stalls;
};

struct places {
    struct pool keys;
    VEC(struct place) all;
};

struct sampled {
    struct places lines, kernels;
    struct stall_reasons reasons;
    int64_t samples;
    bool has_lines;
};

static void add_samples(struct places *places, struct place key, size_t reason, int64_t samples)
{
    size_t number = pool_add(&places->keys, (int64_t[]){key.kernel, key.file, key.line}, 3 * sizeof(int64_t));
    if (number == places->all.count)
        vec_push(&places->all, key);
    stalls_add(&places->all.at[number].stalls, reason, samples);
}

static bool take(void *context, const struct batch *batch)
{
    struct sampled *sampled = context;
    const struct pc_sample_row *rows = batch->rows;
    for (const struct pc_sample_row *row = rows; row < rows + batch->count; row++) {
        size_t reason;
        if (!stalls_take(&sampled->reasons, row, &reason))
            continue;
        add_samples(&sampled->lines, (struct place){row->kernel, row->file, row->line}, reason, row->samples);
        add_samples(&sampled->kernels, (struct place){row->kernel, 0, UNKNOWN}, reason, row->samples);
        sampled->samples += row->samples;
        sampled->has_lines |= row->file != 0;
    }
    return true;
}

static int by_samples(const void *a, const void *b)
{
    const struct place *first = a, *second = b;
    int order = compare64(second->stalls.samples, first->stalls.samples);
    order = order ? order : compare64(first->kernel, second->kernel);
    return order ? order : compare64(first->line, second->line);
}

static void put_place(struct table *table, const struct profile *profile, const struct sampled *sampled,
                      const struct place *place, bool with_line)
{
    table_real(table, (double)place->stalls.samples / (double)sampled->samples);
    table_int(table, place->stalls.samples);
    table_text(table, names_short(profile, place->kernel));
    table_text(table, names_full(profile, place->kernel));
    stalls_put_top(table, profile, &sampled->reasons, &place->stalls, REASONS_SHOWN);
    if (with_line) {
        const char *file = place->file ? profile_string(profile, place->file) : NULL;
        char *location = file ? must_asprintf("%s:%" PRId64, text_basename(file), place->line) : NULL;
        table_text(table, location);
        table_text(table, file);
        table_int(table, place->line);
        free(location);
    }
    stalls_put(table, &sampled->reasons, &place->stalls);
}

static void add_table(const struct profile *profile, struct sampled *sampled, bool by_line,
                      struct report *report, size_t rows)
{
    static const struct column columns[] = {
        {"share", "Share", UNIT_SHARE},
        {"samples", "Samples", UNIT_COUNT},
        {"short_name", "Kernel", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"name", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"top_stalls", "Waiting for", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"location", "Line", UNIT_TEXT, COLUMN_SCREEN_ONLY},
        {"file", "File", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"line", "Line", UNIT_ID, COLUMN_DATA_ONLY},
    };
    struct table *table =
        stalls_add_table(report, by_line ? "source_lines" : "source_kernels",
                         by_line ? "Stall samples by source line" : "Stall samples by kernel", columns,
                         COUNT_OF(columns) - (by_line ? 0 : 3), profile, &sampled->reasons);
    struct places *places = by_line ? &sampled->lines : &sampled->kernels;
    table->screen_rows = rows;
    vec_sort(&places->all, by_samples);
    vec_each (place, &places->all) {
        if (!by_line || sampled->has_lines)
            put_place(table, profile, sampled, place, by_line);
        vec_free(&place->stalls.by_reason);
    }
    vec_free(&places->all);
    pool_free(&places->keys);
}

void sampling_source(const struct profile *profile, struct report *report, size_t rows)
{
    struct sampled sampled = {0};
    scan_profile(profile,
                 &(struct scan){.kinds = KIND_BIT(ROW_PC_SAMPLE), .visit = take, .context = &sampled});
    add_table(profile, &sampled, false, report, rows);
    add_table(profile, &sampled, true, report, rows);
    if (!sampled.samples)
        health_note_empty(profile, report, "PC samples",
                          "record with `warpspy --pc-sampling PROGRAM`; short kernels need a small "
                          "--pc-sampling-period");
    else if (!sampled.has_lines)
        report_note(
            report, NOTE_INFO,
            "No sample has a source line. Compile with -lineinfo, and start the program under warpspy.");
    stalls_free_reasons(&sampled.reasons);
}
