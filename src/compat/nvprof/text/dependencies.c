/* The critical path, in the layouts of --dependency-analysis. */
#include "analysis/explain/critical_path.h"
#include "base/text.h"
#include "compat/nvprof/text/parts.h"

#include <math.h>

#define CRITICAL_WIDTH 13
#define WAITING_WIDTH 12

/* The table has a column with this key. */
static const struct cell *cell(const struct table *table, size_t row, const char *key)
{
    size_t column = 0;
    while (!text_equals(table->columns[column].key, key))
        column++;
    return table_cell(table, row, column);
}

static double time_of(const struct table *table, size_t row, const char *key)
{
    return cell(table, row, key)->known ? (double)cell(table, row, key)->integer : 0;
}

static void end_with_name(struct page *page, const struct table *table, size_t row)
{
    page_text(page, NAME_WIDTH, cell(table, row, "name")->known ? cell(table, row, "name")->text : NULL);
    page_end(page);
}

/* nvprof has one row for all time outside CUDA, where the analysis tells host code from waits to start. */
static bool is_other(const struct table *table, size_t row)
{
    return cell(table, row, "name")->known && text_equals(cell(table, row, "name")->text, "<Other>");
}

static void print_functions(struct page *page, const struct table *table)
{
    struct page_column columns[] = {{"Critical path(%)", 16, .unit_name = "%"},
                                    {"Critical path", CRITICAL_WIDTH, QUANTITY_TIME},
                                    {"Waiting time", WAITING_WIDTH, QUANTITY_TIME},
                                    {"Name", NAME_WIDTH}};
    double whole = 0, other = 0;
    for (size_t row = 0; row < table_rows(table); row++) {
        whole += time_of(table, row, "critical_ns");
        other += is_other(table, row) ? time_of(table, row, "critical_ns") : 0;
        columns[1].largest = columns[2].largest =
            fmax(columns[1].largest, time_of(table, row, "critical_ns"));
    }
    page_header(page, columns, COUNT_OF(columns));
    for (size_t row = 0; row < table_rows(table); row++) {
        double critical = is_other(table, row) ? other : time_of(table, row, "critical_ns");
        if (is_other(table, row) && other < 0)
            continue;
        other = is_other(table, row) ? -1 : other;
        page_percent(page, columns[0].width, whole > 0 ? critical * 100 / whole : 0);
        page_quantity(page, &columns[1], critical);
        page_quantity(page, &columns[2], time_of(table, row, "waiting_ns"));
        end_with_name(page, table, row);
    }
}

/* Only the steps that are on the path are listed, and all of a step's time is. */
static void print_steps(struct page *page, const struct table *table)
{
    struct page_column columns[] = {{"Start", NUMBER_WIDTH, QUANTITY_TIME},
                                    {"Duration", NUMBER_WIDTH, QUANTITY_TIME},
                                    {"Critical path", CRITICAL_WIDTH, QUANTITY_TIME},
                                    {"Waiting time", WAITING_WIDTH, QUANTITY_TIME},
                                    {"Name", NAME_WIDTH}};
    for (size_t row = 0; row < table_rows(table); row++) {
        columns[0].largest = time_of(table, row, "start_ns");
        columns[1].largest = columns[2].largest =
            fmax(columns[1].largest, time_of(table, row, "end_ns") - columns[0].largest);
    }
    page_header(page, columns, COUNT_OF(columns));
    for (size_t row = 0; row < table_rows(table); row++) {
        double start = time_of(table, row, "start_ns"), duration = time_of(table, row, "end_ns") - start;
        page_quantity(page, &columns[0], start);
        page_quantity(page, &columns[1], duration);
        page_quantity(page, &columns[2], duration);
        page_text(page, WAITING_WIDTH, NULL);
        end_with_name(page, table, row);
    }
}

void print_dependencies(struct page *page)
{
    bool steps = page_prints(page, PRINT_DEPENDENCY_TRACE);
    struct report report = {0};
    (steps ? critical_path_segments : critical_path_summary)(page->profile, page->process, &report);
    page_section(page, "Dependency Analysis");
    vec_each (note, &report.notes)
        if (page->process->sampled)
            page_banner(page, "Warning: %s", note->text);
    (steps ? print_steps : print_functions)(
        page, report_find_table(&report, steps ? "critical_segments" : "critical_path"));
    report_free(&report);
}
