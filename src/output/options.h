/* How a report is to be written. */
#pragma once

#include "base/base.h"

enum output_format { OUTPUT_TEXT, OUTPUT_CSV, OUTPUT_JSON };
#define OUTPUT_FORMAT_WORDS "text|csv|json"

struct output_options {
    enum output_format format;
    const char *table; /* If set, only the table with this key is written. */
    bool all_rows;     /* Text ignores table->screen_rows. */
    bool follows_run;  /* The command that prints it has no --all. */
    size_t width;      /* For text. If 0: $COLUMNS, else the terminal's width, else no limit. */
};
