/* The dotted paths of torch.nn.Modules. They are looked up once, under the GIL, and then read without it. */
#pragma once

#include "base/base.h"

/* It stays as it is for as long as its module lives. */
struct module_name {
    uint64_t key; /* Of the class and the path. */
    char path[];  /* Empty for one that has no parent. */
};

/* False if this Python lacks a function that is needed. */
bool modules_start(void);
/* Of a module that the caller keeps alive; NULL if it has no name yet. */
const struct module_name *modules_find(const void *module);
const char *modules_class(const void *module);
/* Whether modules_name would be of use. */
bool modules_wants(const void *module);
/* Names the modules that the calling thread is in, innermost first, and all that belong to the same models.
 * Takes the GIL, and runs no Python code. */
void modules_name(const void *const *modules, size_t count);
