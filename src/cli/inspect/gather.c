#include "cli/inspect/gather.h"

#include "analysis/inspection/inspection.h"
#include "base/text.h"
#include "profile/amend.h"
#include "profile/names.h"
#include "profile/scan.h"

#include <stdio.h>
#include <sys/stat.h>

#define CONTEXT_LINES 3
#define MOST_LINE_BYTES 1000
#define MOST_SOURCE_BYTES (64 << 20)

struct copying {
    struct amendment amendment;
    const struct profile *from;
    struct idmap correlations; /* The first run's, by the later one's. */
    struct idmap found; /* The first run's that got counters; or the keys of kernels that got counts. */
};

static void note_kernel(struct amendment *amendment, enum severity severity, const struct profile *trace,
                        int64_t name, const char *rest)
{
    char *text = must_asprintf("%s %s", names_short(trace, name), rest);
    amend_notice(amendment, severity, text);
    free(text);
}

static void add_fact(struct amendment *amendment, const char *key, const char *value)
{
    if (value)
        amend_row(amendment, ROW_FACT,
                  &(struct fact_row){amend_string(amendment, key), amend_string(amendment, value)});
}

bool gather_picks(const struct profile *trace, const struct picking *picking, struct error *err)
{
    struct amendment amendment;
    char text[sizeof(struct settings){0}.picks];
    if (!amend_open(&amendment, picking->process->path, err))
        return false;
    picks_write(&picking->picks, text, sizeof text);
    add_fact(&amendment, PICKS_FACT, text);
    for (size_t i = 0; i < picking->picks.count; i++)
        if (!picking->picks.at[i].count)
            note_kernel(&amendment, SEVERITY_WARNING, trace, picking->names[i],
                        "runs only in CUDA graphs, so it has samples but no counters or counts. To get "
                        "those, run it without graphs");
    return amend_close(&amendment, err);
}

/* The later run's process that stands for the picked one: of its rank, and with most of what was asked for.
 */
static const struct process *counterpart(const struct profile *rerun, const struct process *picked,
                                         enum row_kind kind)
{
    const struct process *best = NULL;
    vec_each (each, &rerun->processes) {
        const struct process *process = *each;
        int order = !best ? 1 : compare64(process->rows[kind], best->rows[kind]);
        if (process->info.rank == picked->info.rank &&
            (order ? order > 0 : process->rows[ROW_CODE] > best->rows[ROW_CODE]))
            best = process;
    }
    return best;
}

static bool copy_rows(void *context, const struct batch *batch)
{
    struct copying *copying = context;
    for (size_t i = 0; i < batch->count; i++) {
        const void *row = batch_row(batch, i);
        struct counter_row counter;
        if (batch->kind == ROW_COUNTER) {
            counter = *(const struct counter_row *)row;
            if ((counter.correlation = idmap_get(&copying->correlations, counter.correlation)) == UNKNOWN)
                continue;
            idmap_number(&copying->found, counter.correlation);
            row = &counter;
        } else if (batch->kind == ROW_INSTRUCTION) {
            const char *symbol = profile_string(copying->from, ((const struct instruction_row *)row)->kernel);
            idmap_number(&copying->found, (int64_t)picks_key(symbol, strlen(symbol)));
        }
        amend_copy(&copying->amendment, copying->from, batch->kind, row);
    }
    return true;
}

/* Returns whether the agent has said why something is missing. */
static bool copy_from(struct copying *copying, const struct process *process, uint64_t kinds)
{
    bool failed = false;
    if (!process)
        return false;
    scan_process(copying->from, process,
                 &(struct scan){kinds, .quiet = true, .visit = copy_rows, .context = copying});
    vec_each (notice, &process->notices) {
        failed |= notice->severity == SEVERITY_FAILURE;
        if (notice->severity == SEVERITY_FAILURE)
            amend_notice(&copying->amendment, SEVERITY_FAILURE, profile_string(copying->from, notice->text));
    }
    if (process->dropped)
        amend_notice(&copying->amendment, SEVERITY_FAILURE,
                     "a later run dropped records, so counters, counts or code may be incomplete");
    return failed;
}

static bool finish(struct copying *copying, struct error *err)
{
    idmap_free(&copying->correlations);
    idmap_free(&copying->found);
    return amend_close(&copying->amendment, err);
}

#define NOT_AGAIN "the later run did not launch it as often, or with the same grid, or was cut short"

bool gather_counters(const struct profile *trace, const struct picking *picking, const struct profile *rerun,
                     struct error *err)
{
    static const char *const facts[] = {METRIC_NAMES_FACT, METRIC_PASSES_FACT, METRIC_MODE_FACT};
    struct copying copying = {.from = rerun};
    if (!amend_open(&copying.amendment, picking->process->path, err))
        return false;
    const struct process *process = counterpart(rerun, picking->process, ROW_COUNTER);
    correlations launches[PICKS_MAX];
    for (size_t i = 0; i < picking->picks.count; i++) {
        launches[i] = picking_launches(trace, picking->process, &picking->picks.at[i]);
        correlations later =
            process ? picking_launches(rerun, process, &picking->picks.at[i]) : (correlations){0};
        for (size_t n = 0; n < later.count && n < launches[i].count; n++)
            idmap_put(&copying.correlations, later.at[n], launches[i].at[n]);
        vec_free(&later);
    }
    for (size_t i = 0; process && process->rows[ROW_COUNTER] && i < COUNT_OF(facts); i++)
        add_fact(&copying.amendment, facts[i], process_fact(rerun, process, facts[i]));
    bool explained = copy_from(&copying, process, KIND_BIT(ROW_COUNTER) | KIND_BIT(ROW_CODE));
    const char *mode = process ? process_fact(rerun, process, METRIC_MODE_FACT) : NULL;
    for (size_t i = 0; i < picking->picks.count; i++) {
        bool measured = false;
        vec_each (correlation, &launches[i])
            measured |= idmap_get(&copying.found, *correlation) != UNKNOWN;
        if (!measured && !explained && picking->picks.at[i].count)
            note_kernel(&copying.amendment, SEVERITY_FAILURE, trace, picking->names[i],
                        mode && text_equals(mode, METRIC_MODE_ROTATE)
                            ? "has no counters: the program shares GPU memory, so each pass needs a launch "
                              "of its own, and there were too few"
                            : "has no counters: " NOT_AGAIN);
        vec_free(&launches[i]);
    }
    return finish(&copying, err);
}

bool gather_counts(const struct profile *trace, const struct picking *picking, const struct profile *rerun,
                   struct error *err)
{
    struct copying copying = {.from = rerun};
    if (!amend_open(&copying.amendment, picking->process->path, err))
        return false;
    bool explained =
        copy_from(&copying, counterpart(rerun, picking->process, ROW_INSTRUCTION), KIND_BIT(ROW_INSTRUCTION));
    for (size_t i = 0; !explained && i < picking->picks.count; i++)
        if (picking->picks.at[i].count &&
            idmap_get(&copying.found, (int64_t)picking->picks.at[i].kernel) == UNKNOWN)
            note_kernel(&copying.amendment, SEVERITY_FAILURE, trace, picking->names[i],
                        "has no counts by instruction: " NOT_AGAIN);
    return finish(&copying, err);
}

static void copy_lines(struct amendment *amendment, const char *path, const struct idmap *wanted)
{
    struct stat info;
    FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size <= MOST_SOURCE_BYTES
                     ? fopen(path, "re")
                     : NULL;
    char *text = NULL;
    size_t room = 0;
    for (int64_t line = 1; file && getline(&text, &room, file) > 0; line++) {
        text[min64((int64_t)strcspn(text, "\r\n"), MOST_LINE_BYTES)] = '\0';
        if (idmap_get(wanted, line) != UNKNOWN)
            amend_row(
                amendment, ROW_LISTING,
                &(struct listing_row){amend_string(amendment, path), line, amend_string(amendment, text)});
    }
    free(text);
    if (file)
        fclose(file);
}

bool gather_source(const char *recording, struct error *err)
{
    struct amendment amendment;
    if (!amend_open(&amendment, recording, err))
        return false;
    struct inspection inspection = inspection_make(amendment.profile, 0, true);
    struct pool files = {0};
    VEC(struct idmap) wanted = {0};
    vec_each (kernel, &inspection.kernels) {
        vec_each (line, &kernel->lines) {
            size_t number = pool_add(&files, line->file, strlen(line->file));
            for (int64_t near = line->line - CONTEXT_LINES; near <= line->line + CONTEXT_LINES; near++)
                idmap_number(&vec_reserve(&wanted, number + 1)[number], near);
        }
    }
    for (size_t i = 0; i < files.items.count; i++) {
        copy_lines(&amendment, files.items.at[i].bytes, &wanted.at[i]);
        idmap_free(&wanted.at[i]);
    }
    vec_free(&wanted);
    pool_free(&files);
    inspection_free(&inspection);
    return amend_close(&amendment, err);
}
