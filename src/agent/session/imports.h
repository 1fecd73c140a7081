/* Points what the loaded objects import at wrappers of ours. */
#pragma once

#include "base/base.h"

struct import {
    const char *name;
    void (*function)(void); /* Imports that are bound to anything else are left alone. May be NULL. */
    void (*wrapper)(void);
};
#define IMPORT(name, function, wrapper) \
    { \
#name, (void (*)(void))(function), (void (*)(void))(wrapper) \
    }

/* For good. With `unique`, the process has one function of each name, so imports that are not bound yet are
 * taken too. */
void imports_redirect(const struct import *imports, size_t count, bool unique);
/* Only in libraries whose names begin so, which must have finished loading; other threads may be calling it.
 * With `back`, it is undone. False if there was no such import. */
bool imports_swap(const char *library, const struct import *import, bool back);

/* The objects whose imports have been taken. Zero-initialise it. */
struct import_users {
    size_t count;
    uintptr_t biases[64];
};

/* Swaps them in each object that needs a library whose name begins so, and is not among `users` yet. Those
 * objects stay loaded. */
void imports_take_from_users(struct import_users *users, const char *needed, const struct import *imports,
                             size_t count);
void imports_give_back(struct import_users *users, const struct import *imports, size_t count);
