/* Loads NVIDIA's libraries at run time and fills tables of their functions. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <link.h>

/* A table is a struct of function pointers, listed once as F(name) for those that must exist and O(name)
 * for those that may be NULL. These make its members and its symbol list. */
#define LIBRARY_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define LIBRARY_QUOTE(name) #name                    /* After cuda.h has renamed it to name_v2. */
#define LIBRARY_REQUIRED(name) {LIBRARY_QUOTE(name), true},
#define LIBRARY_OPTIONAL(name) {LIBRARY_QUOTE(name), false},

struct library_symbol {
    const char *name;
    bool required;
};

/* Fills the pointers at `table` in the order of `symbols`. */
bool library_bind(void *handle, const struct library_symbol *symbols, size_t count, void *table,
                  struct error *err);
/* Finds a library in this process whose file name starts with `prefix`. */
bool library_find_mapped(const char *prefix, char path[static PATH_MAX]);
/* A handle to such a library, which then stays loaded; NULL if there is none. */
void *library_hold(const char *prefix);
/* Waits until the object with this `dlpi_name` has finished loading, and keeps it loaded. False unless it is
 * still the one with that `dlpi_addr`. */
bool library_hold_at(const char *name, uintptr_t bias);
/* Whether the address lies in a segment of that type, with at least those flags. */
bool library_holds(const struct dl_phdr_info *object, uintptr_t address, uint32_t type, uint32_t flags);
