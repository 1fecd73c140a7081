#include "output/findings.h"

#include "base/safe_text.h"
#include "base/text.h"
#include "output/screen.h"
#include "table/units.h"

#define SHOWN_RANKS 5
#define PROSE_WIDTH 110
#define LABEL_FORMAT "   %-10s"
#define LABEL_WIDTH 13

struct card {
    const struct table *table;
    size_t row;
    FILE *file;
    size_t width;
};

static const struct cell *cell_of(const struct card *card, const char *key)
{
    size_t column = 0;
    while (!text_equals(card->table->columns[column].key, key))
        column++;
    return table_cell(card->table, card->row, column);
}

static const char *text_of(const struct card *card, const char *key)
{
    return cell_of(card, key)->known ? cell_of(card, key)->text : NULL;
}

static void put_part(const struct card *card, const char *label, const char *text)
{
    if (!text)
        return;
    fprintf(card->file, LABEL_FORMAT, label);
    screen_put_wrapped(card->file, text, LABEL_WIDTH, card->width);
}

/* In one piece, so that it can be copied or clicked. */
static void put_unbroken(const struct card *card, const char *label, const char *text)
{
    char *safe = safe_text_line(text);
    fprintf(card->file, LABEL_FORMAT "%s\n", label, safe);
    free(safe);
}

static char *heading_of(const struct card *card)
{
    const struct cell *saving = cell_of(card, "saving_ns"), *steps = cell_of(card, "steps");
    if (!saving->known)
        return must_strdup(text_of(card, "title"));
    return must_asprintf("%s: could save %s%s%s (%s)", text_of(card, "title"),
                         cell_of(card, "estimated")->integer ? "about " : "",
                         units_ns(saving->integer / (steps->known ? steps->integer : 1)).text,
                         steps->known ? " a step" : " in all",
                         units_show(UNIT_SHARE, cell_of(card, "share")).text);
}

static void put_heading(const struct card *card)
{
    const struct cell *rank = cell_of(card, "rank");
    char *heading = heading_of(card);
    bool styled = screen_has_styles(card->file);
    fputs(styled ? SCREEN_BOLD : "", card->file);
    int indent =
        rank->known ? fprintf(card->file, "%lld. ", (long long)rank->integer) : fprintf(card->file, "-  ");
    screen_put_wrapped(card->file, heading, (size_t)max64(indent, 0), card->width);
    fputs(styled ? SCREEN_PLAIN : "", card->file);
    free(heading);
}

static void put_place(const struct card *card, const char *label, const char *file, const struct cell *line,
                      const char *function)
{
    if (!file)
        return;
    char *place = must_asprintf("%s%s%s%s%s", file, line->known ? ":" : "",
                                line->known ? units_show(UNIT_ID, line).text : "", function ? ", in " : "",
                                function ? function : "");
    put_unbroken(card, label, place);
    free(place);
}

static void put_card(const struct card *card, bool several_processes)
{
    put_heading(card);
    put_place(card, "Line", text_of(card, "file"), cell_of(card, "line"), text_of(card, "function"));
    put_place(card, "Launched", text_of(card, "launch_file"), cell_of(card, "launch_line"), NULL);
    put_part(card, "Module", text_of(card, "module"));
    put_part(card, "Operator", text_of(card, "operator"));
    put_part(card, "In", text_of(card, "short_subject"));
    if (several_processes) {
        int64_t others = cell_of(card, "processes")->integer - 1;
        fprintf(card->file, LABEL_FORMAT "%s", "Process", units_show(UNIT_ID, cell_of(card, "pid")).text);
        fprintf(card->file, others ? ", and %s more\n" : "\n", units_count(others).text);
    }
    put_part(card, "Seen", text_of(card, "evidence"));
    put_part(card, "Looks for", text_of(card, "threshold"));
    put_part(card, "Try", text_of(card, "advice"));
    if (text_of(card, "command"))
        put_unbroken(card, "Run", text_of(card, "command"));
    putc('\n', card->file);
}

void findings_print(const struct table *findings, FILE *file, bool all, bool several_processes)
{
    struct card card = {findings, 0, file, (size_t)min64((int64_t)screen_width(file), PROSE_WIDTH)};
    size_t shown[2] = {0}, left_out = 0; /* Hints, and ranked findings. */
    for (; card.row < table_rows(findings); card.row++) {
        if (all || shown[cell_of(&card, "rank")->known]++ < SHOWN_RANKS)
            put_card(&card, several_processes);
        else
            left_out++;
    }
    if (left_out)
        fprintf(file, "... and %s more: --all shows them\n\n", units_count((int64_t)left_out).text);
}
