/* Walks GPU work by correlation, and gives each piece the range and the stack of its call. */
#pragma once

#include "import/assembly/parts.h"

/* Writes the work. */
bool join_run(struct assembly *assembly);
