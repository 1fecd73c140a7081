#include "profile/stacks.h"

#include "base/text.h"
#include "profile/store.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

/* Any Python frame says more to a Python user than the native code beneath it. */
enum closeness { PLUMBING, FRAMEWORK, PACKAGE, OWN, PYTHON_FRAMEWORK, PYTHON_PACKAGE, PYTHON_OWN };

static bool contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

static bool is_framework_file(const char *path)
{
    static const char *const parts[] = {"/torch/", "/triton/", "/jax/", "/cupy/", "/numba", "/pycuda/", NULL};
    return contains_any(path, parts);
}

/* Python puts the name of code that has no file in angle brackets. Only a prompt's or a cell's is the user's.
 */
static bool is_generated_file(const char *path)
{
    static const char *const typed[] = {"<string>", "<stdin>",   "-input-", "<console>",
                                        "<cell",    "<command-", NULL};
    static const char *const parts[] = {"/torchinductor_", "/torch_compile_cache/", "/__autograph_generated_",
                                        NULL};
    if (path[0] == '<')
        return !contains_any(path, typed);
    /* Inductor's cache may be anywhere, but its files are named by a hash. */
    const char *name = text_basename(path);
    size_t hash = strspn(name, "abcdefghijklmnopqrstuvwxyz234567");
    return contains_any(path, parts) || (name[0] == 'c' && hash == 52 && text_equals(name + hash, ".py")) ||
           fnmatch("*.*.*_????????.py", name, 0) == 0; /* A module's name and tempfile's suffix. */
}

bool stacks_is_library_file(const char *path)
{
    static const char *const parts[] = {"-packages/",
                                        "/lib/python3",
                                        "/.cache/huggingface/modules/",
                                        "/.cache/torch/hub/",
                                        "/usr/include/",
                                        "/include/c++/",
                                        "/include/crt/",
                                        "/include/cuda",
                                        "/cuda/include/",
                                        "-linux/include/",
                                        "/include/thrust/",
                                        "/include/cub/",
                                        "/include/cccl/",
                                        "/sysdeps/",
                                        "cudafe1.stub",
                                        NULL};
    return is_generated_file(path) || contains_any(path, parts);
}

/* Compilers and dataclasses, like `python -c`, leave "<string>" as their code's file. */
static bool is_generated(const struct profile *profile, const struct frame_row *frame)
{
    static const char *const compilers[] = {"/torch/_inductor/", "/triton/", "/torch/fx/", "/numba/", NULL};
    const char *file = profile_string(profile, frame->source);
    if (!text_equals(file, "<string>"))
        return is_generated_file(file);
    return contains_any(profile_string(profile, profile->frames.at[frame->parent].source), compilers) ||
           text_starts(profile_string(profile, frame->name), "__create_fn__");
}

/* Whether it only passes a call on. A library's inner functions are its decorators. */
static bool is_wrapper(const char *name, const char *file)
{
    static const char *const files[] = {"/torch/_dynamo/eval_frame.py",
                                        "/torch/_functorch/_aot_autograd/",
                                        "/torch/_inductor/output_code.py",
                                        "/torch/_ops.py",
                                        "/torch/overrides.py",
                                        "/torch/utils/_device.py",
                                        "/contextlib.py",
                                        "/runpy.py",
                                        NULL};
    static const char *const names[] = {".<locals>.", "wrapper", "wrapped", "decorat", NULL};
    if (text_ends(file, "/torch/nn/modules/module.py") && text_ends(name, "_call_impl"))
        return true;
    return stacks_is_library_file(file) &&
           (contains_any(file, files) || contains_any(name, names) || text_equals(name, "inner"));
}

static bool is_folded(const struct profile *profile, const struct frame_row *frame)
{
    return frame->kind == FRAME_PYTHON &&
           (is_generated(profile, frame) ||
            is_wrapper(profile_string(profile, frame->name), profile_string(profile, frame->source)));
}

/* A backward node works for its forward operator. A stack that begins inside PyTorch is that of an autograd
 * thread, which works for a call of backward(). */
static int64_t parent_of(const struct profile *profile, int64_t id)
{
    const struct frame_row *frame = &profile->frames.at[id];
    int64_t backward = profile->store->only_backward;
    bool is_adopted = !frame->parent && backward > 0 && backward < id && frame->kind == FRAME_PYTHON &&
                      strstr(profile_string(profile, frame->source), "/torch/") &&
                      !text_equals(profile_string(profile, frame->name), "<module>");
    return frame->forward ? frame->forward : is_adopted ? backward : frame->parent;
}

int64_t stacks_shown(const struct profile *profile, int64_t stack)
{
    int64_t id = stack;
    while (id && is_folded(profile, &profile->frames.at[id]))
        id = parent_of(profile, id);
    return id;
}

int64_t stacks_caller(const struct profile *profile, int64_t frame)
{
    return stacks_shown(profile, parent_of(profile, frame));
}

bool stacks_is_kernel_stub(const char *function, const char *callee)
{
    const char *stub = strstr(callee, "device_stub_");
    if (!stub)
        return false;
    /* The stub's name holds the kernel's, mangled or plain. */
    const char *end = function + strcspn(function, "<("), *name = end;
    while (name > function && name[-1] != ':' && name[-1] != ' ')
        name--;
    char mangled[256];
    int length = (int)(end - name);
    snprintf(mangled, sizeof mangled, "%d%.*s", length, length, name);
    return length &&
           (strstr(stub, mangled) || strncmp(stub + strlen("device_stub_"), name, (size_t)length) == 0);
}

static enum closeness closeness_of(const struct profile *profile, const struct frame_row *frame,
                                   const char *callee)
{
    static const char *const system_modules[] = {"/libcu",     "/libnv",    "/libnccl",    "/libc.so",
                                                 "/libstdc++", "/ld-linux", "/libwarpspy", NULL};
    const char *name = profile_string(profile, frame->name), *file = profile_string(profile, frame->source);
    const char *module = profile_string(profile, frame->module);
    if (frame->kind == FRAME_PYTHON && text_equals(callee, "spawn_main")) /* multiprocessing's `python -c`. */
        return PLUMBING;
    if (frame->kind == FRAME_PYTHON)
        return !stacks_is_library_file(file) ? PYTHON_OWN
               : is_framework_file(file)     ? PYTHON_FRAMEWORK
                                             : PYTHON_PACKAGE;
    if (frame->kind != FRAME_NATIVE)
        return FRAMEWORK;
    if (stacks_is_kernel_stub(name, callee) || strstr(name, "device_stub_") ||
        contains_any(module, system_modules))
        return PLUMBING;
    if (*file && !stacks_is_library_file(file))
        return OWN;
    bool is_runtime =
        text_starts(name + strspn(name, "_"), "cuda") || strstr(name, "cudart") || strstr(name, " cuda");
    if (!*name || is_runtime)
        return PLUMBING;
    return *file || is_framework_file(module) ? FRAMEWORK : PACKAGE;
}

int64_t stacks_user_frame(const struct profile *profile, int64_t stack)
{
    int64_t best = stack;
    enum closeness best_closeness = PLUMBING;
    const char *callee = "";
    for (int64_t id = stacks_shown(profile, stack); id && best_closeness != PYTHON_OWN;
         id = stacks_caller(profile, id)) {
        enum closeness closeness = closeness_of(profile, &profile->frames.at[id], callee);
        callee = profile_string(profile, profile->frames.at[id].name);
        if (closeness > best_closeness) {
            best = id;
            best_closeness = closeness;
        }
    }
    return best;
}

struct stack_place stacks_place(const struct profile *profile, int64_t frame)
{
    const struct frame_row *row = &profile->frames.at[frame];
    return (struct stack_place){row->name, row->source, row->line, row->name ? 0 : row->address};
}

static bool is_same_line(const struct profile *profile, int64_t a, int64_t b)
{
    struct stack_place first = stacks_place(profile, stacks_user_frame(profile, a)),
                       second = stacks_place(profile, stacks_user_frame(profile, b));
    return memcmp(&first, &second, sizeof first) == 0;
}

void stacks_find_backward(struct profile *profile, size_t from)
{
    int64_t *only = &profile->store->only_backward;
    for (size_t id = from; id < profile->frames.count && *only != UNKNOWN; id++) {
        const struct frame_row *frame = &profile->frames.at[id];
        const char *name = profile_string(profile, frame->name);
        if (frame->kind == FRAME_PYTHON && (text_equals(name, "backward") || text_equals(name, "grad")) &&
            text_ends(profile_string(profile, frame->source), "torch/autograd/__init__.py"))
            *only = !*only ? (int64_t)id : is_same_line(profile, *only, (int64_t)id) ? *only : UNKNOWN;
    }
}

char *stacks_function(const struct profile *profile, int64_t frame)
{
    const struct frame_row *row = &profile->frames.at[frame];
    if (row->kind == FRAME_MODULE && !row->name)
        return must_strdup(profile_string(profile, row->type));
    if (row->name || row->kind != FRAME_NATIVE)
        return must_strdup(profile_string(profile, row->name));
    return must_asprintf("%s+0x%" PRIx64, text_basename(profile_string(profile, row->module)), row->address);
}

static char *without_parameters(char *function)
{
    char *at = strrchr(function, ')');
    if (!at || (at[1] && !text_equals(at + 1, " const")))
        return function;
    for (int depth = 0; at > function; at--)
        if (!(depth += (*at == ')') - (*at == '('))) {
            *at = '\0';
            break;
        }
    return function;
}

char *stacks_location(const struct profile *profile, int64_t frame)
{
    const struct frame_row *row = &profile->frames.at[frame];
    if (row->source && row->line != UNKNOWN)
        return must_asprintf("%s:%" PRId64, text_basename(profile_string(profile, row->source)), row->line);
    return frame ? without_parameters(stacks_function(profile, frame)) : NULL;
}
