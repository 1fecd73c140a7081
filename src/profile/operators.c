#include "profile/operators.h"

#include "base/text.h"
#include "profile/store.h"
#include "profile/xla.h"

bool operators_exist(const struct profile *profile)
{
    return profile->store->doers.count;
}

struct doer operators_of(const struct profile *profile, int64_t frame)
{
    return (size_t)frame < profile->store->doers.count ? profile->store->doers.at[frame] : (struct doer){0};
}

struct doer operators_of_work(const struct profile *profile, const struct work_row *work)
{
    struct doer doer = operators_of(profile, work->stack);
    if (doer.op || doer.module)
        return doer;
    struct doer ranged = operators_of(profile, work->capture_range);
    ranged = ranged.op || ranged.module ? ranged : operators_of(profile, work->range);
    return ranged.op || ranged.module ? ranged : doer;
}

int64_t operators_outer_module(const struct profile *profile, int64_t module)
{
    return operators_of(profile, profile->frames.at[module].parent).module;
}

int64_t operators_module_path(const struct profile *profile, int64_t module)
{
    const struct frame_row *frame = &profile->frames.at[module];
    return frame->name ? frame->name : frame->type;
}

int64_t operators_folded_path(const struct profile *profile, int64_t module)
{
    return max64(idmap_get(&profile->store->folded_paths, module), 0);
}

const char *operators_phase_name(enum phase phase)
{
    return (const char *const[]){NULL, "forward", "backward", "optimizer"}[phase];
}

/* PyTorch numbers repeated layers by whole parts, and its `conv1` and `conv2` are different things. A scope
 * in JAX, which has no class, carries its number at its end. */
static int64_t fold_path(struct profile *profile, int64_t module)
{
    char *path = must_strdup(profile_string(profile, operators_module_path(profile, module))), *out = path;
    bool has_class = profile->frames.at[module].type;
    for (const char *at = path; *at;) {
        size_t digits = strspn(at, "0123456789");
        bool is_number =
            digits && (!at[digits] || at[digits] == '.') && (!has_class || out == path || out[-1] == '.');
        size_t length = digits ? digits : 1;
        if (is_number)
            *out++ = '*';
        else
            out = (char *)memmove(out, at, length) + length;
        at += length;
    }
    *out = '\0';
    int64_t id = profile_intern(profile, path);
    free(path);
    return id;
}

static enum phase phase_of_python(const struct profile *profile, const struct frame_row *frame)
{
    const char *name = profile_string(profile, frame->name), *file = profile_string(profile, frame->source);
    if (text_ends(file, "torch/autograd/__init__.py") &&
        (text_equals(name, "backward") || text_equals(name, "grad")))
        return PHASE_BACKWARD;
    return strstr(file, "torch/optim/") ? PHASE_OPTIMIZER : PHASE_NONE;
}

/* Those of its parent, and of its forward operator, are known. */
static struct doer doer_of(struct profile *profile, uint32_t id, bool has_backward)
{
    const struct frame_row *frame = &profile->frames.at[id];
    struct doer doer = operators_of(profile, frame->parent);
    bool is_forward = has_backward || frame->kind == FRAME_MODULE;
    if (frame->kind == FRAME_PYTHON && phase_of_python(profile, frame))
        doer.phase = phase_of_python(profile, frame);
    if (frame->kind == FRAME_OPERATOR && text_starts(profile_string(profile, frame->name), "Optimizer."))
        doer.phase = PHASE_OPTIMIZER;
    /* An optimizer's closure runs the model, and so does a checkpoint's backward node. */
    if (is_forward && doer.phase != PHASE_BACKWARD)
        doer.phase = PHASE_FORWARD;
    if (frame->kind == FRAME_BACKWARD)
        return (struct doer){id, operators_of(profile, frame->forward).module, PHASE_BACKWARD};
    doer.op = frame->kind == FRAME_OPERATOR ? id : doer.op;
    doer.module = frame->kind == FRAME_MODULE ? id : doer.module;
    return doer;
}

static bool is_of_framework(const struct frame_row *frame)
{
    return frame->kind == FRAME_OPERATOR || frame->kind == FRAME_BACKWARD || frame->kind == FRAME_MODULE;
}

void operators_find(struct profile *profile)
{
    struct profile_store *store = profile->store;
    xla_add_frames(profile);
    bool any = operators_exist(profile);
    for (size_t id = store->frames_seen; !any && id < profile->frames.count; id++)
        any = is_of_framework(&profile->frames.at[id]);
    store->frames_seen = profile->frames.count;
    if (!any)
        return;
    for (enum phase phase = PHASE_FORWARD; phase < PHASE_COUNT; phase++)
        profile_intern(profile, operators_phase_name(phase));
    bool *has_backward = must_calloc(profile->frames.count, sizeof *has_backward);
    vec_each (frame, &profile->frames)
        has_backward[frame->forward] = true;
    store->doers.count = 0;
    vec_push(&store->doers, (struct doer){0});
    for (uint32_t id = 1; id < profile->frames.count; id++) {
        const struct frame_row *frame = &profile->frames.at[id];
        int64_t xla = frame->kind == FRAME_RANGE ? idmap_get(&store->xla_doers, id) : UNKNOWN;
        vec_push(&store->doers,
                 xla == UNKNOWN ? doer_of(profile, id, has_backward[id]) : store->parsed_doers.at[xla]);
        if (frame->kind == FRAME_MODULE)
            idmap_put(&store->folded_paths, id, fold_path(profile, id));
    }
    free(has_backward);
}
