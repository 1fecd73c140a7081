#include "profile/xla.h"

#include "base/text.h"
#include "profile/frames.h"
#include "profile/store.h"

#define MOST_SCOPES 64

/* A fusion is named by the path that its parts share, which may end in a scope or in one of these. */
static const char primitives[] =
    " abs add add_any and argmax argmin broadcast_in_dim clamp concatenate conv_general_dilated "
    "convert_element_type copy cos cumsum div dot_general dynamic_slice dynamic_update_slice eq erf erf_inv "
    "erfc exp exp2 expm1 fft floor gather ge gt integer_pow iota le log log1p logistic lt max min mul ne neg "
    "not or pad pow psum random_bits random_split reduce reduce_and reduce_max reduce_min reduce_or "
    "reduce_prod reduce_sum reduce_window reduce_window_max reduce_window_sum rem reshape rev round rsqrt "
    "scatter scatter-add select_and_scatter select_and_scatter_add select_n sign sin slice sort split sqrt "
    "square squeeze sub tanh threefry2x32 top_k transpose xor ";

/* The value of `key`, such as "name=", to be freed; empty if there is none. Values may have commas. */
static char *field_of(const char *title, const char *key)
{
    static const char *const ends[] = {",hlo_op=", ",hlo_module=", ",unique_hlo_op_id=", ",program_id="};
    const char *at = strstr(title, key);
    while (at && (at == title || (at[-1] != '#' && at[-1] != ',')))
        at = strstr(at + 1, key);
    at = at ? at + strlen(key) : "";
    size_t length = strcspn(at, "#");
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const char *end = strstr(at, ends[i]);
        length = end && (size_t)(end - at) < length ? (size_t)(end - at) : length;
    }
    return must_strndup(at, length);
}

/* Cuts off the first part of a path, and returns the rest; NULL after the last. */
static char *cut_part(char *path)
{
    for (int depth = 0; *path; path++) {
        depth += (*path == '(') - (*path == ')');
        if (*path == '/' && depth <= 0) {
            *path = '\0';
            return path + 1;
        }
    }
    return NULL;
}

static bool is_primitive(const char *part, const char *instruction)
{
    char *word = must_asprintf(" %s ", part);
    bool is_one = strstr(primitives, word) || (*part && !strchr(part, '(') && !strstr(instruction, "fusion"));
    free(word);
    return is_one;
}

static uint32_t add_frame(struct profile *profile, uint32_t parent, enum frame_kind kind, const char *name)
{
    return (uint32_t)frames_add(
        profile, (struct frame_row){0, parent, kind, profile_intern(profile, name), 0, UNKNOWN, UNKNOWN});
}

/* Transformations wrap a scope's name, as in "transpose(jvp(Net))". */
static void enter_scope(struct profile *profile, struct doer *doer, char *part)
{
    if (strstr(part, "transpose("))
        doer->phase = PHASE_BACKWARD;
    else if (strstr(part, "jvp(") && !doer->phase)
        doer->phase = PHASE_FORWARD;
    char *name = strrchr(part, '(') ? strrchr(part, '(') + 1 : part;
    name[strcspn(name, ")")] = '\0';
    if (!*name)
        return;
    char *path = must_asprintf("%s%s%s", profile_string(profile, profile->frames.at[doer->module].name),
                               doer->module ? "." : "", name);
    doer->module = add_frame(profile, doer->module, FRAME_MODULE, path);
    free(path);
}

static struct doer parse(struct profile *profile, const char *program, const char *thunk)
{
    char *prefix = field_of(program, "prefix="), *function = field_of(program, "hlo_module="),
         *name = field_of(thunk, "name="), *instruction = field_of(thunk, "hlo_op=");
    char *path = strchr(prefix, '(') ? must_asprintf("%s/%s", prefix, name)
                 : strchr(name, '(') ? must_strdup(name)
                                     : must_asprintf("(%s)", function + 4 * text_starts(function, "jit_"));
    struct doer doer = {0};
    instruction[strcspn(instruction, ".")] = '\0';
    /* A command buffer is a graph. Those of its nodes that kept their own range are not here. */
    const char *op = text_starts(instruction, "command_buffer") ? "" : instruction;
    char *part = path;
    for (int scopes = 0; part && scopes < MOST_SCOPES; scopes++) {
        char *rest = cut_part(part);
        if (!rest && scopes && is_primitive(part, instruction))
            op = part;
        else
            enter_scope(profile, &doer, part);
        part = rest;
    }
    doer.op = *op ? add_frame(profile, doer.module, FRAME_OPERATOR, op) : 0;
    free(path);
    free(prefix);
    free(function);
    free(name);
    free(instruction);
    return doer;
}

/* The title of the program that a range is in. An autotuner's trials have no id, and are not the job's. */
static const char *program_of(const struct profile *profile, int64_t range)
{
    while (range && !text_starts(frames_name(profile, range), "XlaModule:#"))
        range = profile->frames.at[range].parent;
    return range && strstr(frames_name(profile, range), "program_id=") ? frames_name(profile, range) : NULL;
}

void xla_add_frames(struct profile *profile)
{
    struct profile_store *store = profile->store;
    for (int64_t id = (int64_t)store->frames_seen, end = (int64_t)profile->frames.count; id < end; id++) {
        const char *title = profile->frames.at[id].kind == FRAME_RANGE ? frames_name(profile, id) : "";
        const char *program = text_starts(title, "Thunk:#") ? program_of(profile, id) : NULL;
        if (!program)
            continue;
        idmap_put(&store->xla_doers, id, (int64_t)store->parsed_doers.count);
        vec_push(&store->parsed_doers, parse(profile, program, title));
    }
}
