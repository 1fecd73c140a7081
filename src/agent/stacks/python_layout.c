#include "agent/stacks/python_layout.h"

#include "base/text.h"

#include <dlfcn.h>
#include <stdio.h>

#define HASH_SLOT 59 /* Py_tp_hash */
#define LAST_MINOR_WITH_TRACED_HEADERS 12

static const struct layout layouts[] = {
    {10, 24, NONE, 24, 32, 96, NONE, NONE, 104, 112, 40, 120, NONE, 48, 72, 352, 816, 176},
    {11, 56, 8, 48, 32, 56, 69, 184, 112, 128, 72, 136, 168, 48, 72, 72, 848, 152},
    {12, 56, 0, 8, 0, 56, 70, 192, 112, 128, 68, 136, 176, 40, 56, 72, 312, 136},
    {13, 72, NONE, 8, 0, 56, 70, 200, 112, 128, 68, 136, 184, 40, 56, 72, 7600, 152},
    {14, 72, NONE, 8, 0, 56, 74, 208, 112, 128, 68, 136, 192, 40, 56, 80, 7600, 152},
};

struct python python;

static void *find(const char *name)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    dlerror();
    return symbol;
}

/* The type's own, which runs no Python even for an object of a subclass. */
static hash_function *find_hash(const char *type_name)
{
    hash_function *(*slot_of)(void *, int) = (hash_function * (*)(void *, int)) find("PyType_GetSlot");
    void *type = find(type_name);
    return slot_of && type ? slot_of(type, HASH_SLOT) : NULL;
}

bool python_layout_present(void)
{
    return find("Py_GetVersion");
}

bool python_layout_find(struct error *err)
{
    const char *version = ((const char *(*)(void))find("Py_GetVersion"))();
    python.layout = NULL;
    python.code_type = find("PyCode_Type");
    python.list_type = find("PyList_Type");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        char prefix[16];
        snprintf(prefix, sizeof prefix, "3.%d.", layouts[i].minor);
        python.layout = text_starts(version, prefix) ? &layouts[i] : python.layout;
    }
    python.is_initialized = (int (*)(void))find("Py_IsInitialized");
    python.this_thread = (const char *(*)(void))find("PyGILState_GetThisThreadState");
    python.main_interpreter = (const char *(*)(void))find("PyInterpreterState_Main");
    python.first_thread = (const char *(*)(const char *))find("PyInterpreterState_ThreadHead");
    python.line_at = (int (*)(const char *, int))find("PyCode_Addr2Line");
    python.hash_string = python.layout ? find_hash("PyUnicode_Type") : NULL;
    python.hash_bytes = python.layout ? find_hash("PyBytes_Type") : NULL;
    if (strstr(version, "free-threading") ||
        (python.layout && python.layout->minor <= LAST_MINOR_WITH_TRACED_HEADERS &&
         find("_Py_ForgetReference")))
        return error_set(
            err, "free-threaded and reference-tracing builds are not supported; use --stack-frames native");
    return (python.hash_string && python.hash_bytes && python.is_initialized && python.this_thread &&
            python.line_at) ||
           error_set(err,
                     "this is Python %.*s, and CPython 3.10 to 3.14 are supported; use --stack-frames native",
                     (int)strcspn(version, " "), version);
}

const char *python_layout_text(const char *string, char text[static TEXT_BYTES])
{
    int32_t state = int_at(string, STRING_STATE), width = state >> 2 & 7;
    bool compact = state & 1 << 5, ascii = state & 1 << 6;
    const char *data = string + (ascii ? python.layout->ascii_text : python.layout->compact_text);
    char *out = text;
    for (int32_t left = compact ? int_at(string, STRING_LENGTH) : 0;
         left-- > 0 && out < text + TEXT_BYTES - 5; data += width) {
        uint32_t point = 0;
        memcpy(&point, data, (size_t)min64(width, sizeof point));
        out = text_put_utf8(out, point);
    }
    *out = '\0';
    return text;
}
