#include "analysis/inspection/tables.h"

#include "base/keymap.h"
#include "base/text.h"
#include "profile/names.h"
#include "profile/scan.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* A screen shows what has a trouble, or this share of its kernel's samples or, without any, of its
 * executions. */
#define TELLING_SHARE 0.05
#define SCREEN_ROWS 16
#define REASONS_SHOWN 2

/* clang-format off */
#define PLACE_COLUMNS(several) \
    {"kernel", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY}, \
    {"file", "File", UNIT_TEXT, COLUMN_DATA_ONLY}, \
    {"line", "Line", UNIT_ID, COLUMN_DATA_ONLY}, \
    {"share", "Samples", UNIT_SHARE}, \
    {"samples", "Samples", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"executed", "Executed", UNIT_COUNT, COLUMN_OPTIONAL}, \
    {"active_lanes", "Lanes", UNIT_SHARE, COLUMN_OPTIONAL}, \
    {"enabled_lanes", "Lanes not predicated off", UNIT_SHARE, COLUMN_DATA_ONLY}, \
    {"sectors", "Sectors", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"ideal_sectors", "Ideal sectors", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"wavefronts", "Shared wavefronts", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"ideal_wavefronts", "Ideal wavefronts", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"divergent", "Divergent", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"local_sectors", "Local sectors", UNIT_COUNT, COLUMN_DATA_ONLY}, \
    {"rule", "Rule", UNIT_TEXT, COLUMN_DATA_ONLY}, \
    {"trouble", "Trouble", UNIT_TEXT, COLUMN_OPTIONAL}, \
    {"top_stalls", "Waiting for", UNIT_TEXT, COLUMN_SCREEN_ONLY | COLUMN_OPTIONAL}, \
    {"short_name", "Kernel", UNIT_TEXT, (several) ? COLUMN_OPTIONAL : COLUMN_DATA_ONLY}, \
    {"location", "Line", UNIT_TEXT, COLUMN_SCREEN_ONLY}
/* clang-format on */

struct subject {
    const struct profile *profile;
    const struct inspection *inspection;
    const struct inspected *kernel;
};

static double share_of(int64_t part, int64_t whole)
{
    return whole > 0 ? (double)part / (double)whole : NAN;
}

static void put_place(struct table *table, struct subject subject, const char *file, int64_t line,
                      const struct activity *part)
{
    const struct activity *whole = &subject.kernel->whole;
    enum trouble trouble = activity_trouble(part, whole);
    double share = share_of(part->stalls.samples, whole->stalls.samples);
    if (!trouble && !((isnan(share) ? share_of(part->counts[COUNT_EXECUTED], whole->counts[COUNT_EXECUTED])
                                    : share) >= TELLING_SHARE))
        table_next_is_minor(table);
    table_text(table, names_full(subject.profile, subject.kernel->name));
    table_text(table, file);
    table_int(table, line);
    table_real(table, share);
    table_int(table, isnan(share) ? UNKNOWN : part->stalls.samples);
    table_int(table, activity_count(part, whole, COUNT_EXECUTED));
    table_real(table, activity_lanes(part, whole, COUNT_THREADS));
    table_real(table, activity_lanes(part, whole, COUNT_ENABLED_THREADS));
    for (enum activity_count count = COUNT_SECTORS; count < ACTIVITY_COUNTS; count++)
        table_int(table, activity_count(part, whole, count));
    char *described = activity_describe(part, whole, trouble),
         *location = file ? must_asprintf("%s:%" PRId64, text_basename(file), line) : NULL;
    table_text(table, activity_trouble_key(trouble));
    table_text(table, described);
    stalls_put_top(table, subject.profile, &subject.inspection->reasons, &part->stalls, REASONS_SHOWN);
    table_text(table, names_short(subject.profile, subject.kernel->name));
    table_text(table, location);
    free(described);
    free(location);
}

struct texts {
    struct keymap numbers;
    VEC(struct listing_row) rows;
};

static bool take_texts(void *context, const struct batch *batch)
{
    struct texts *texts = context;
    const struct listing_row *rows = batch->rows;
    for (const struct listing_row *row = rows; row < rows + batch->count; row++)
        if (keymap_number(&texts->numbers, (int64_t[]){row->file, row->line}, 2) == texts->rows.count)
            vec_push(&texts->rows, *row);
    return true;
}

static struct texts load_texts(const struct profile *profile)
{
    struct texts texts = {0};
    scan_profile(profile, &(struct scan){KIND_BIT(ROW_LISTING), .unfiltered = true, .quiet = true,
                                         .visit = take_texts, .context = &texts});
    return texts;
}

static void free_texts(struct texts *texts)
{
    keymap_free(&texts->numbers);
    vec_free(&texts->rows);
}

static void put_source(struct table *table, const struct profile *profile, struct texts *texts,
                       const struct inspected_line *line)
{
    size_t number =
        keymap_number(&texts->numbers, (int64_t[]){profile_find_string(profile, line->file), line->line}, 2);
    const char *text =
        number < texts->rows.count ? profile_string(profile, texts->rows.at[number].text) : NULL;
    table_text(table, text ? text + strspn(text, " \t") : NULL);
}

void inspection_add_lines(const struct profile *profile, const struct inspection *inspection,
                          struct report *report)
{
    const struct column columns[] = {PLACE_COLUMNS(inspection->kernels.count > 1),
                                     {"source", "Source", UNIT_TEXT, COLUMN_OPTIONAL}};
    struct table *table = stalls_add_table(report, "kernel_lines", "By line", columns, COUNT_OF(columns),
                                           profile, &inspection->reasons);
    struct texts texts = load_texts(profile);
    table->screen_rows = SCREEN_ROWS;
    vec_each (kernel, &inspection->kernels) {
        vec_each (line, &kernel->lines) {
            put_place(table, (struct subject){profile, inspection, kernel}, line->file, line->line,
                      &line->activity);
            put_source(table, profile, &texts, line);
            stalls_put(table, &inspection->reasons, &line->activity.stalls);
        }
    }
    free_texts(&texts);
}

void inspection_add_instructions(const struct profile *profile, const struct inspection *inspection,
                                 struct report *report)
{
    const struct column columns[] = {PLACE_COLUMNS(inspection->kernels.count > 1),
                                     {"offset", "Offset", UNIT_ID, COLUMN_DATA_ONLY},
                                     {"shown_offset", "Offset", UNIT_TEXT, COLUMN_SCREEN_ONLY},
                                     {"opcode", "Opcode", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"inlining", "Inlining", UNIT_TEXT, COLUMN_DATA_ONLY},
                                     {"text", "Instruction", UNIT_TEXT}};
    struct table *table = stalls_add_table(report, "instructions", "By instruction", columns,
                                           COUNT_OF(columns), profile, &inspection->reasons);
    table->screen_rows = SCREEN_ROWS;
    vec_each (kernel, &inspection->kernels) {
        vec_each (each, &kernel->instructions) {
            put_place(table, (struct subject){profile, inspection, kernel}, each->file, each->line,
                      &each->activity);
            char offset[24];
            snprintf(offset, sizeof offset, "%04" PRIx64, each->offset);
            table_int(table, each->offset);
            table_text(table, offset);
            table_text(table, each->opcode);
            table_text(table, each->inlining);
            table_text(table, each->text);
            stalls_put(table, &inspection->reasons, &each->activity.stalls);
        }
    }
}

struct opcode {
    const char *name;
    int64_t executed;
};

static int most_executed_first(const void *a, const void *b)
{
    const struct opcode *first = a, *second = b;
    int order = compare64(second->executed, first->executed);
    return order ? order : strcmp(first->name, second->name);
}

static void put_mix(struct table *table, const struct profile *profile, const struct inspected *kernel)
{
    VEC(struct opcode) opcodes = {0};
    struct idmap numbers = {0};
    vec_reserve(&opcodes, 1);
    vec_each (each, &kernel->instructions) {
        if (!each->opcode || !each->activity.counts[COUNT_EXECUTED])
            continue;
        size_t number = idmap_number(&numbers, (intptr_t)each->opcode);
        if (number == opcodes.count)
            vec_push(&opcodes, (struct opcode){each->opcode});
        opcodes.at[number].executed += each->activity.counts[COUNT_EXECUTED];
    }
    vec_sort(&opcodes, most_executed_first);
    vec_each (opcode, &opcodes) {
        double share = share_of(opcode->executed, kernel->whole.counts[COUNT_EXECUTED]);
        if (share < TELLING_SHARE)
            table_next_is_minor(table);
        table_text(table, names_full(profile, kernel->name));
        table_real(table, share);
        table_int(table, opcode->executed);
        table_text(table, opcode->name);
        table_text(table, names_short(profile, kernel->name));
    }
    idmap_free(&numbers);
    vec_free(&opcodes);
}

void inspection_add_mix(const struct profile *profile, const struct inspection *inspection,
                        struct report *report)
{
    const struct column columns[] = {
        {"kernel", "Kernel", UNIT_TEXT, COLUMN_DATA_ONLY},
        {"share", "Share", UNIT_SHARE},
        {"executed", "Executed", UNIT_COUNT},
        {"opcode", "Opcode", UNIT_TEXT},
        {"short_name", "Kernel", UNIT_TEXT, inspection->kernels.count > 1 ? 0 : COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "mix", "Instruction mix", columns, COUNT_OF(columns));
    table->screen_rows = SCREEN_ROWS;
    vec_each (kernel, &inspection->kernels)
        put_mix(table, profile, kernel);
}

void inspection_add_text(const struct profile *profile, struct report *report)
{
    static const struct column columns[] = {{"file", "File", UNIT_TEXT, COLUMN_DATA_ONLY},
                                            {"line", "Line", UNIT_ID, COLUMN_DATA_ONLY},
                                            {"text", "Text", UNIT_TEXT, COLUMN_DATA_ONLY}};
    struct table *table = report_add_table(report, "text", "Source text", columns, COUNT_OF(columns));
    struct texts texts = load_texts(profile);
    vec_each (row, &texts.rows) {
        table_text(table, profile_string(profile, row->file));
        table_int(table, row->line);
        table_text(table, profile_string(profile, row->text));
    }
    free_texts(&texts);
}
