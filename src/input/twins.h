/* Other tools write one run to several files in a folder, and only one of them may count. */
#pragma once

#include <stdbool.h>

/* Whether a file beside this one holds the same run, more fully or in a form that is quicker to read. */
bool twins_has_better(const char *path);
