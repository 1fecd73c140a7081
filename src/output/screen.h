/* Any text, measured and fitted to a terminal. Control characters and bad UTF-8 are shown as escapes. */
#pragma once

#include "base/base.h"

#include <stdio.h>

#define SCREEN_UNLIMITED ((size_t)1 << 30)
#define SCREEN_ELLIPSIS "..."
#define SCREEN_ELLIPSIS_WIDTH (sizeof SCREEN_ELLIPSIS - 1)
#define SCREEN_BOLD "\033[1m"
#define SCREEN_PLAIN "\033[0m"

/* $COLUMNS, else the width of the terminal that `file` is, else SCREEN_UNLIMITED. */
size_t screen_width(FILE *file);
/* Whether `file` is a terminal that takes bold and colour, and NO_COLOR is not set. */
bool screen_has_styles(FILE *file);

/* The columns that the text takes. */
size_t screen_measure(const char *text);
/* Writes the text, with its middle cut out if it is wider than `width`. Returns the columns taken. */
size_t screen_put(FILE *file, const char *text, size_t width);
/* Continues a line that has reached `indent`, breaking at spaces and indenting likewise, and ends it. */
void screen_put_wrapped(FILE *file, const char *text, size_t indent, size_t width);
void screen_pad(FILE *file, size_t spaces);
