#include "agent/frameworks/modules.h"

#include "agent/session/record.h"
#include "base/clock.h"
#include "base/hash.h"
#include "cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define SLOTS (1 << 17)
#define PROBES 16
#define PATH_BYTES 512
#define MOST_DEPTH 64
#define MOST_MODELS 64
#define FREE_SEARCHES 4
#define SEARCH_SHARE 100 /* After those, searches take at most one part in so many of the time. */
#define METH_O 8

/* The beginnings of PyObject and PyTypeObject. */
struct object {
    intptr_t references;
    struct object *type;
    intptr_t size;
    const char *type_name;
};

struct method {
    const char *name;
    struct object *(*function)(struct object *self, struct object *argument);
    int flags;
    const char *doc;
};

/* All of these are in Python's stable ABI. */
/* clang-format off */
#define PYTHON_FUNCTIONS(F) \
    F(int, Py_IsInitialized, (void)) \
    F(int, PyGILState_Ensure, (void)) \
    F(void, PyGILState_Release, (int)) \
    F(int, PyGC_Disable, (void)) \
    F(int, PyGC_Enable, (void)) \
    F(void, PyErr_Fetch, (struct object **, struct object **, struct object **)) \
    F(void, PyErr_Restore, (struct object *, struct object *, struct object *)) \
    F(void, PyErr_Clear, (void)) \
    F(void, Py_DecRef, (struct object *)) \
    F(struct object *, PyImport_GetModuleDict, (void)) \
    F(struct object *, PyObject_GenericGetDict, (const struct object *, void *)) \
    F(struct object *, PyObject_CallNoArgs, (struct object *)) \
    F(struct object *, PyDict_GetItemString, (struct object *, const char *)) \
    F(int, PyDict_Next, (struct object *, intptr_t *, struct object **, struct object **)) \
    F(intptr_t, PyList_Size, (struct object *)) \
    F(struct object *, PyList_GetItem, (struct object *, intptr_t)) \
    F(int, PyType_IsSubtype, (struct object *, struct object *)) \
    F(const char *, PyUnicode_AsUTF8AndSize, (struct object *, intptr_t *)) \
    F(struct object *, PyLong_FromLong, (long)) \
    F(long, PyLong_AsLong, (struct object *)) \
    F(struct object *, PyCFunction_NewEx, (struct method *, struct object *, struct object *)) \
    F(struct object *, PyWeakref_NewRef, (const struct object *, struct object *))
#define MEMBER(result, name, parameters) result (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
#define SYMBOL(result, name, parameters) {#name, true},
/* clang-format on */

static struct {
    PYTHON_FUNCTIONS(MEMBER)
} py;

/* Written under the GIL. Python empties a slot when its module dies, so a reused address gets no old name. */
static struct slot {
    const void *_Atomic module;
    struct module_name *name;
} slots[SLOTS];

static _Atomic bool usable;
static struct object *module_class;
/* The modules that have children and no parent. The paths in the first have no prefix. */
static const struct object *models[MOST_MODELS];

static struct slot *slot_holding(const void *held, const void *module)
{
    uint64_t home = (uintptr_t)module * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    for (uint64_t i = home; i < home + PROBES; i++)
        if (atomic_load_explicit(&slots[i % SLOTS].module, memory_order_acquire) == held)
            return &slots[i % SLOTS];
    return NULL;
}

const struct module_name *modules_find(const void *module)
{
    const struct slot *slot = slot_holding(module, module);
    return slot ? slot->name : NULL;
}

const char *modules_class(const void *module)
{
    return ((const struct object *)module)->type->type_name;
}

bool modules_wants(const void *module)
{
    return !slot_holding(module, module) && usable && slot_holding(NULL, module);
}

static struct object *on_death(struct object *index, struct object *reference)
{
    struct slot *slot = &slots[py.PyLong_AsLong(index)];
    for (size_t i = 0; i < MOST_MODELS; i++)
        models[i] = models[i] == slot->module ? NULL : models[i];
    slot->module = NULL;
    free(slot->name);
    py.Py_DecRef(reference);
    return py.PyLong_FromLong(0);
}

static bool watch_for_death(const struct object *module, const struct slot *slot)
{
    static struct method method = {"warpspy_forget_module", on_death, METH_O};
    struct object *index = py.PyLong_FromLong(slot - slots);
    struct object *callback = index ? py.PyCFunction_NewEx(&method, index, NULL) : NULL;
    bool watched = callback && py.PyWeakref_NewRef(module, callback);
    py.Py_DecRef(callback);
    py.Py_DecRef(index);
    py.PyErr_Clear();
    return watched;
}

static void enter(const struct object *module, const char *path)
{
    struct slot *slot = modules_find(module) ? NULL : slot_holding(NULL, module);
    size_t bytes = strlen(path) + 1;
    struct module_name *name = slot ? malloc(sizeof *name + bytes) : NULL;
    if (!name || !watch_for_death(module, slot)) {
        free(name);
        return;
    }
    name->key = hash_bytes(path, bytes, hash_bytes(modules_class(module), strlen(modules_class(module)), 0));
    memcpy(name->path, path, bytes);
    slot->name = name;
    slot->module = module;
}

/* Borrowed, or NULL. Unlike getattr, it calls nothing of the object's. */
static struct object *attribute(const struct object *object, const char *name)
{
    struct object *dictionary = object ? py.PyObject_GenericGetDict(object, NULL) : NULL;
    struct object *value = dictionary ? py.PyDict_GetItemString(dictionary, name) : NULL;
    py.Py_DecRef(dictionary);
    py.PyErr_Clear();
    return value;
}

static struct object *imported(const char *package, const char *name)
{
    return attribute(py.PyDict_GetItemString(py.PyImport_GetModuleDict(), package), name);
}

static bool is_module(const struct object *object)
{
    return py.PyType_IsSubtype(object->type, module_class);
}

/* Set `all` to a module's _modules, and the rest to zero. */
struct children {
    struct object *all;
    intptr_t position;
    struct object *name, *module;
};

static bool next_child(struct children *children)
{
    while (children->all &&
           py.PyDict_Next(children->all, &children->position, &children->name, &children->module))
        if (is_module(children->module))
            return true;
    return false;
}

static bool has_children(const struct object *module)
{
    return next_child(&(struct children){attribute(module, "_modules")});
}

/* In the order of named_modules(), so that one with two places has the name that PyTorch gives it. */
static void name_children(const struct object *module, char path[static PATH_BYTES], int depth)
{
    size_t length = strlen(path);
    for (struct children child = {attribute(module, "_modules")}; depth < MOST_DEPTH && next_child(&child);) {
        if (modules_find(child.module))
            continue;
        const char *name = py.PyUnicode_AsUTF8AndSize(child.name, NULL);
        snprintf(path + length, PATH_BYTES - length, "%s%s", length ? "." : "", name ? name : "?");
        enter(child.module, path);
        name_children(child.module, path, depth + 1);
    }
    path[length] = '\0';
}

static void name_model(const struct object *model)
{
    char path[PATH_BYTES] = "";
    size_t place = 0;
    bool has_twin = false;
    if (has_children(model)) {
        while (place < MOST_MODELS && models[place])
            place++;
        for (size_t i = 1; i < MOST_MODELS; i++)
            has_twin |= models[i] && models[i]->type == model->type;
    }
    if (place && has_twin)
        snprintf(path, sizeof path, "%s#%zu", modules_class(model), place + 1);
    else if (place)
        snprintf(path, sizeof path, "%s", modules_class(model));
    enter(model, path);
    if (place < MOST_MODELS && has_children(model) && modules_find(model))
        models[place] = model;
    name_children(model, path, 0);
}

static const struct object *parent_among(struct object *objects, const struct object *module)
{
    for (intptr_t i = 0, count = py.PyList_Size(objects); i < count; i++) {
        const struct object *object = py.PyList_GetItem(objects, i);
        for (struct children child = {is_module(object) ? attribute(object, "_modules") : NULL};
             next_child(&child);)
            if (child.module == module)
                return object;
    }
    return NULL;
}

/* Its nearest ancestor that has a name, or else its furthest. A module does not know its parent, so all of
 * Python's objects are searched. */
static const struct object *search_ancestor(const struct object *module)
{
    static int64_t searches, next_search;
    int64_t start = clock_steady();
    struct object *list_objects = imported("gc", "get_objects");
    if (!list_objects || (searches >= FREE_SEARCHES && start < next_search))
        return module;
    struct object *objects = py.PyObject_CallNoArgs(list_objects);
    const struct object *parent;
    for (int depth = 0;
         objects && depth < MOST_DEPTH && !modules_find(module) && (parent = parent_among(objects, module));
         depth++)
        module = parent;
    py.Py_DecRef(objects);
    py.PyErr_Clear();
    searches++;
    next_search = start + (clock_steady() - start) * SEARCH_SHARE;
    return module;
}

static void name_from(const struct object *ancestor)
{
    char path[PATH_BYTES];
    const struct module_name *name = modules_find(ancestor);
    if (!name) {
        name_model(ancestor);
        return;
    }
    snprintf(path, sizeof path, "%s", name->path);
    name_children(ancestor, path, 0);
}

/* One that its caller does not own and that has no children, such as a loss that is made for each step, is
 * not worth a search. */
static void name_module(const struct object *module, const struct object *caller)
{
    if (caller && modules_find(caller)) {
        name_from(caller);
        /* It may be in a container, which is never called. */
        for (struct children child = {attribute(caller, "_modules")}; next_child(&child);)
            if (modules_find(child.module))
                name_from(child.module);
    }
    if (!modules_find(module))
        name_from(caller && !has_children(module) ? module : search_ancestor(module));
    enter(module, "");
}

static void name_under_gil(const void *const *modules, size_t count)
{
    module_class = imported("torch.nn.modules.module", "Module");
    for (size_t i = count; i-- > 0;) {
        if (!module_class || !is_module(modules[i])) {
            usable = false;
            record_notice(SEVERITY_WARNING,
                          "modules have no paths, since this PyTorch calls them in an unknown way");
            return;
        }
        if (modules_wants(modules[i]))
            name_module(modules[i], i + 1 < count ? modules[i + 1] : NULL);
    }
}

void modules_name(const void *const *modules, size_t count)
{
    struct object *type, *value, *traceback;
    if (!py.Py_IsInitialized())
        return;
    int state = py.PyGILState_Ensure(), collecting = py.PyGC_Disable();
    py.PyErr_Fetch(&type, &value, &traceback);
    name_under_gil(modules, count);
    py.PyErr_Restore(type, value, traceback);
    if (collecting)
        py.PyGC_Enable();
    py.PyGILState_Release(state);
}

bool modules_start(void)
{
    static const struct library_symbol symbols[] = {PYTHON_FUNCTIONS(SYMBOL)};
    struct error err;
    usable = py.PyWeakref_NewRef || library_bind(RTLD_DEFAULT, symbols, COUNT_OF(symbols), &py, &err);
    return usable;
}
