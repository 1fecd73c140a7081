#include "output/output.h"

#include "base/text.h"
#include "output/printer.h"

static void print_rows(struct output *output, const struct table *table, bool last)
{
    const struct printer *printer = output->printer;
    if (output->options.table && !text_equals(output->options.table, table->key))
        return;
    if (!table->rows_drained)
        printer->begin_table(output, table);
    printer->rows(output, table);
    if (last && printer->end_table)
        printer->end_table(output, table);
}

/* Finishes the tables that come before `current`; all of them if that is NULL. */
static void catch_up(struct output *output, const struct table *current)
{
    const struct report *report = output->report;
    if (!output->begun && output->printer->begin)
        output->printer->begin(output);
    output->begun = true;
    while (output->next_table < report->tables.count && report->tables.at[output->next_table] != current)
        print_rows(output, report->tables.at[output->next_table++], true);
}

static bool drain(struct report *report, const struct table *table)
{
    struct output *output = report->drain_context;
    catch_up(output, table);
    print_rows(output, table, false);
    return !ferror(output->file);
}

struct output *output_begin(struct report *report, FILE *file, struct output_options options)
{
    static const struct printer *const printers[] = {&text_printer, &csv_printer, &json_printer};
    struct output *output = must_calloc(1, sizeof *output);
    *output = (struct output){report, file, options, printers[options.format]};
    report->drain = drain;
    report->drain_context = output;
    return output;
}

bool output_end(struct output *output)
{
    catch_up(output, NULL);
    if (output->printer->end)
        output->printer->end(output);
    FILE *file = output->file;
    output->report->drain = NULL;
    vec_free(&output->widths);
    vec_free(&output->rows);
    vec_free(&output->members);
    free(output);
    return fflush(file) == 0 && !ferror(file);
}

bool output_report(struct report *report, FILE *file, struct output_options options)
{
    return output_end(output_begin(report, file, options));
}
