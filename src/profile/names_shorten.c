#include "profile/names.h"

#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define KEEP_ALL_WIDTH 48 /* A name that fits in this keeps all its template arguments. */
#define WANTED_WIDTH 80
#define MAX_DEPTH 4
#define MAX_UNWRAPS 8
#define MAX_ARGUMENTS 32

struct span {
    const char *at, *end;
};

/* The part of a qualified name that tells most. */
struct term {
    struct span word, arguments;
    struct span element; /* If set, the type of its data, where its own argument is that of its arithmetic. */
};

/* clang-format off */
/* Template arguments that every kernel of a library has. */
static const char *const plumbing[] = {
    "[Aa]rray", "*OffsetCalculator", "Load*Cast", "Store*Cast", "TensorInfo", "TensorList*Metadata",
    "[Pp]olicy*", "*[Pp]olicy", "*_iterator", "*Iterator", "device_ptr", "*tuple", "NullType", "no_stencil_tag",
    "always_true_predicate", "integral_constant", "__identity", "*TileState", "void", "true", "false"};
/* Templates that only pass on what they are given. */
static const char *const wrappers[] = {
    "gpu_kernel*", "*UnaryFunctor", "BinaryFunctor", "ReduceOp", "func_wrapper_t", "op_wrapper_t",
    "*ary_transform_f", "wrapped_function", "ParallelForAgent", "enable_sm*"};
/* Those of them whose first argument is the type of the data. */
static const char *const typed_wrappers[] = {"*Functor", "ReduceOp"};
/* Stand-ins for any type of the size that is their argument. */
static const char *const sized[] = {"OpaqueType"};
/* CUTLASS's kernels that only launch their argument. */
static const char *const launchers[] = {"Kernel", "Kernel2"};
static const char *const scalars[] = {
    "bool", "char", "short", "int", "long", "long long", "unsigned *", "signed *", "float", "double", "Half",
    "BFloat16", "__half", "__nv_bfloat16", "complex", "*[*]", "* const"};
/* Narrowest first. The narrowest that a kernel names is that of its data, and a wider one that of its arithmetic. */
static const char *const floats[] = {
    "Float8_e4m3fn", "Float8_e5m2", "__nv_fp8_e4m3", "__nv_fp8_e5m2", "float_e4m3_t", "float_e5m2_t",
    "BFloat16", "__nv_bfloat16", "bfloat16_t", "Half", "__half", "half_t", "float", "double"};
/* clang-format on */

static size_t span_size(struct span span)
{
    return (size_t)(span.end - span.at);
}

static bool is_one_of(struct span word, const char *const *patterns, size_t count)
{
    char text[128];
    snprintf(text, sizeof text, "%.*s", (int)span_size(word), word.at);
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

/* The first of `stops` that is outside all brackets, or the end. */
static const char *find_outside(struct span span, const char *stops)
{
    for (int depth = 0; span.at < span.end; span.at++) {
        if (!depth && strchr(stops, *span.at))
            break;
        depth += strchr("<({[", *span.at) ? 1 : strchr(">)}]", *span.at) && depth ? -1 : 0;
    }
    return span.at;
}

static struct span trim(struct span span)
{
    while (span.at < span.end && *span.at == ' ')
        span.at++;
    while (span.at < span.end && span.end[-1] == ' ')
        span.end--;
    return span;
}

/* What is between the bracket at the start of `span` and its partner. */
static struct span inside(struct span span)
{
    return (struct span){span.at + 1, find_outside((struct span){span.at + 1, span.end}, ">)")};
}

/* The innermost scope that has a name. A lambda lends its parameters, which hold its element type. */
static struct term term_of(struct span text)
{
    struct term term = {{text.at, text.at}};
    bool templated = false;
    while (text.at < text.end) {
        struct span scope = trim((struct span){text.at, find_outside(text, ":")});
        struct span word = {scope.at, find_outside(scope, "<({[")};
        text.at = find_outside(text, ":") + 1;
        if (text_starts(scope.at, "{lambda(") && !templated) {
            term.arguments = inside((struct span){strchr(scope.at, '('), scope.end});
        } else if (span_size(word) && !text_starts(word.at, "operator")) {
            templated = word.end < scope.end && *word.end == '<';
            term = (struct term){trim(word),
                                 templated ? inside((struct span){word.end, scope.end}) : (struct span){0}};
        }
    }
    return term;
}

enum worth { WORTH_NOTHING, WORTH_SCALAR, WORTH_NAME };

static enum worth worth_of(struct term term)
{
    if (!span_size(term.word) || !(isalpha((unsigned char)*term.word.at) || *term.word.at == '_') ||

        is_one_of(term.word, plumbing, COUNT_OF(plumbing)))
        return WORTH_NOTHING;
    return is_one_of(term.word, scalars, COUNT_OF(scalars)) ? WORTH_SCALAR : WORTH_NAME;
}

/* An argument with no name is a value such as "(Mode)1". */
static size_t all_arguments(struct term term, struct term *arguments)
{
    size_t count = 0;
    for (struct span rest = term.arguments; rest.at < rest.end && count < MAX_ARGUMENTS;) {
        struct span text = trim((struct span){rest.at, find_outside(rest, ",")});
        arguments[count] = term_of(text);
        if (!span_size(arguments[count].word) && span_size(text) && *text.at == '(' &&
            inside(text).end < text.end)
            arguments[count].word = (struct span){inside(text).end + 1, text.end};
        count++;
        rest.at = find_outside(rest, ",") + 1;
    }
    return count;
}

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The place in `floats` of the first that the text names; their count if it names none. */
static size_t narrowest_float(struct span text)
{
    for (size_t i = 0; i < COUNT_OF(floats); i++) {
        size_t length = strlen(floats[i]);
        for (const char *at = text.at; at && (at = memmem(at, (size_t)(text.end - at), floats[i], length));
             at++)
            if ((at == text.at || !is_word_character(at[-1])) &&
                (at + length == text.end || !is_word_character(at[length])))
                return i;
    }
    return COUNT_OF(floats);
}

/* The named types among the arguments, each once; failing those, the narrowest float or the first scalar. */
static size_t telling_arguments(struct term term, struct term *arguments)
{
    size_t count = all_arguments(term, arguments), kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool repeated = false;
        for (size_t j = 0; j < kept; j++)
            repeated |= span_size(arguments[j].word) == span_size(arguments[i].word) &&
                        memcmp(arguments[j].word.at, arguments[i].word.at, span_size(arguments[i].word)) == 0;
        if (!repeated && worth_of(arguments[i]) == WORTH_NAME)
            arguments[kept++] = arguments[i];
    }
    for (size_t i = 0, named = kept; !named && i < count; i++)
        if (worth_of(arguments[i]) == WORTH_SCALAR &&
            (!kept || narrowest_float(arguments[i].word) < narrowest_float(arguments[0].word))) {
            arguments[0] = arguments[i];
            kept = 1;
        }
    return kept;
}

static struct span element_of(struct term wrapper)
{
    struct term arguments[MAX_ARGUMENTS];
    bool typed = is_one_of(wrapper.word, typed_wrappers, COUNT_OF(typed_wrappers)) &&
                 all_arguments(wrapper, arguments) && worth_of(arguments[0]) == WORTH_SCALAR &&
                 !span_size(arguments[0].arguments);
    return wrapper.element.at || !typed ? wrapper.element : arguments[0].word;
}

static struct term unwrap(struct term term)
{
    struct term arguments[MAX_ARGUMENTS];
    for (int i = 0; i < MAX_UNWRAPS && is_one_of(term.word, wrappers, COUNT_OF(wrappers)) &&
                    telling_arguments(term, arguments) && worth_of(arguments[0]) == WORTH_NAME;
         i++) {
        arguments[0].element = element_of(term);
        term = arguments[0];
    }
    return term;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_DEPTH deep. */
static void put_term(FILE *file, struct term term, int depth, bool all, size_t most)
{
    struct term arguments[MAX_ARGUMENTS];
    fwrite(term.word.at, 1, span_size(term.word), file);
    all |= is_one_of(term.word, sized, COUNT_OF(sized));
    size_t count = !depth ? 0 : all ? all_arguments(term, arguments) : telling_arguments(term, arguments);
    if (count == 1 && term.element.at && worth_of(arguments[0]) == WORTH_SCALAR)
        arguments[0] = (struct term){term.element};
    for (size_t i = 0; i < count && i < most && ftell(file) <= WANTED_WIDTH; i++) {
        fputs(i ? ", " : "<", file);
        put_term(file, all ? arguments[i] : unwrap(arguments[i]), depth - 1, all, most);
    }
    fputs(count ? ">" : "", file);
}

static char *render(struct term term, int depth, bool all, size_t most)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        out_of_memory();
    put_term(file, term, depth, all, most);
    if (fclose(file) != 0)
        out_of_memory();
    return text;
}

/* The name of the function in "TYPE NAME(PARAMETERS)"; empty if the text is no such thing. */
static struct span function_of(const char *full)
{
    const char *end = strchr(full, '\0');
    for (const char *at = full, *stop; at < end; at = stop + 1) {
        struct span word = {at, stop = find_outside((struct span){at, end}, " ")};
        if (stop > at && stop[-1] == ')' && !*stop && (*at != '(' || text_starts(at, "(anonymous")))
            return word;
    }
    return (struct span){full, full};
}

/* Takes `text`, and adds the type of the data as a last argument if it is not there. */
static char *with_data_type(char *text, struct term term)
{
    size_t type = narrowest_float(term.arguments), length = strlen(text);
    if (narrowest_float((struct span){text, text + length}) <= type)
        return text;
    bool templated = text[length - 1] == '>';
    char *typed =
        must_asprintf("%.*s%s%s>", (int)(length - templated), text, templated ? ", " : "<", floats[type]);
    free(text);
    return typed;
}

char *names_shorten(const char *full)
{
    static const struct {
        int depth;
        bool all;
        size_t most, width;
    } tries[] = {{MAX_DEPTH, true, MAX_ARGUMENTS, KEEP_ALL_WIDTH},
                 {3, false, 3, WANTED_WIDTH},
                 {2, false, 3, WANTED_WIDTH},
                 {1, false, 3, WANTED_WIDTH},
                 {1, false, 1, SIZE_MAX}};
    struct term term = term_of(function_of(full));

    if (text_starts(full, "void cutlass") && is_one_of(term.word, launchers, COUNT_OF(launchers)) &&
        span_size(term.arguments))
        term = term_of(term.arguments);
    if (!span_size(term.word))
        return must_strdup(full);
    for (size_t i = 0;; i++) {
        char *text = render(term, tries[i].depth, tries[i].all, tries[i].most);
        if (strlen(text) <= tries[i].width)
            return with_data_type(text, term);
        free(text);
    }
}
