#include "import/pytorch.h"

#include "base/text.h"

#include <stdio.h>

#define NODE_PREFIX "autograd::engine::evaluate_function: "
#define MODULE_PREFIX "nn.Module: "
#define MOST_STATED_FRAMES 256

static const struct {
    const char *in_cpp, *scalar_type, *name;
    int bytes;
} dtypes[] = {
    {"float", "Float", "float32", 4},
    {"c10::BFloat16", "BFloat16", "bfloat16", 2},
    {"c10::Half", "Half", "float16", 2},
    {"double", "Double", "float64", 8},
    {"long int", "Long", "int64", 8},
    {"long", "Long", "int64", 8},
    {"__int64", "Long", "int64", 8},
    {"int", "Int", "int32", 4},
    {"short int", "Short", "int16", 2},
    {"short", "Short", "int16", 2},
    {"signed char", "Char", "int8", 1},
    {"unsigned char", "Byte", "uint8", 1},
    {"bool", "Bool", "bool", 1},
    {"c10::Float8_e4m3fn", "Float8_e4m3fn", "float8_e4m3fn", 1},
    {"c10::Float8_e5m2", "Float8_e5m2", "float8_e5m2", 1},
    {"c10::complex<float>", "ComplexFloat", "complex64", 8},
    {"c10::complex<double>", "ComplexDouble", "complex128", 16},
};

int64_t pytorch_type_bytes(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(dtypes); i++)
        if (text_equals(name, dtypes[i].scalar_type))
            return dtypes[i].bytes;
    return UNKNOWN;
}

struct frame_row pytorch_operator(struct part *part, const char *name, bool is_backward)
{
    bool is_node = text_starts(name, NODE_PREFIX);
    return part_frame(part, is_node || is_backward ? FRAME_BACKWARD : FRAME_OPERATOR,
                      name + (is_node ? strlen(NODE_PREFIX) : 0));
}

bool pytorch_region_is_operator(const char *name)
{
    return text_starts(name, "Optimizer.");
}

/* Moves on to the next item of a list, from its bracket or from the last item's end. */
static bool next_item(const char **item, size_t *length)
{
    *item += *length;
    if (**item != '[' && **item != ',')
        return false;
    *item += 1 + strspn(*item + 1, " ");
    const char *at = *item;
    for (int depth = 0; *at && (depth || (*at != ',' && *at != ']')); at++)
        depth += (*at == '[') - (*at == ']');
    *length = (size_t)(at - *item);
    return true;
}

static bool item_is(const char *item, size_t length, const char *text)
{
    return strncmp(item, text, length) == 0 && !text[length];
}

static const char *first_tensor_type(const char *item)
{
    for (size_t length = 0; item && next_item(&item, &length);)
        for (size_t i = 0; length && i < COUNT_OF(dtypes); i++)
            if (item_is(item, length, dtypes[i].in_cpp))
                return dtypes[i].name;
    return NULL;
}

/* Each input as a list of whole numbers, which is empty if it is anything else. */
static int64_t whole_numbers(struct part *part, const char *item)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        out_of_memory();
    const char *between = "[";
    for (size_t length = 0; next_item(&item, &length); between = ", ") {
        bool is_whole = strspn(item, "0123456789-[], ") >= length;
        if (is_whole && length && *item == '[')
            fprintf(out, "%s%.*s", between, (int)length, item);
        else if (item_is(item, length, "True") || item_is(item, length, "False"))
            fprintf(out, "%s[%d]", between, *item == 'T');
        else
            fprintf(out, "%s[%.*s]", between, is_whole ? (int)length : 0, item);
    }
    fputc(']', out);
    if (fclose(out) != 0)
        out_of_memory();
    int64_t id = builder_string(part->builder, text);
    free(text);
    return id;
}

void pytorch_describe_inputs(struct part *part, struct frame_row *frame, const char *shapes,
                             const char *types, const char *values)
{
    if (frame->kind != FRAME_OPERATOR)
        return;
    const char *name = builder_text(part->builder, frame->name);
    frame->shapes = builder_string(part->builder, shapes);
    frame->type = builder_string(part->builder, first_tensor_type(types));
    if (values && *values == '[' && (strstr(name, "conv") || strstr(name, "attention")))
        frame->arguments = whole_numbers(part, values);
}

static bool begins_with_any(const char *path, const char *const *names)
{
    size_t length = strcspn(path, "/\\");
    for (; *names; names++)
        if (item_is(path, length, *names))
            return true;
    return false;
}

/* The profiler cuts off the folders of sys.path, by which a library's files are told from the user's. */
static const char *cut_folder(const char *path)
{
    static const char *const packages[] = {"torch",
                                           "torchvision",
                                           "torchaudio",
                                           "torchrec",
                                           "triton",
                                           "transformers",
                                           "diffusers",
                                           "accelerate",
                                           "peft",
                                           "timm",
                                           "lightning",
                                           "pytorch_lightning",
                                           "lightning_fabric",
                                           "deepspeed",
                                           "apex",
                                           "flash_attn",
                                           "xformers",
                                           "transformer_engine",
                                           "vllm",
                                           "datasets",
                                           "einops",
                                           "numpy",
                                           "PIL",
                                           "tqdm",
                                           "IPython",
                                           "ipykernel",
                                           "hydra",
                                           "click",
                                           NULL};
    static const char *const standard[] = {"threading.py",    "contextlib.py", "runpy.py", "functools.py",
                                           "inspect.py",      "typing.py",     "queue.py", "selectors.py",
                                           "multiprocessing", "concurrent",    "asyncio",  "collections",
                                           "importlib",       "logging",       NULL};
    return begins_with_any(path, packages)   ? ".../site-packages/"
           : begins_with_any(path, standard) ? ".../lib/python3/"
                                             : "";
}

bool pytorch_python_frame(struct part *part, const char *text, struct frame_row *frame)
{
    if (text_starts(text, MODULE_PREFIX)) {
        const char *type = text + strlen(MODULE_PREFIX), *number = strrchr(type, '_');
        char *class = must_strndup(type, number ? (size_t)(number - type) : strlen(type));
        *frame = part_frame(part, FRAME_MODULE, NULL);
        frame->type = builder_string(part->builder, class);
        frame->address = builder_string(part->builder, type);
        free(class);
        return true;
    }
    const char *close = strstr(text, "): "),
               *open = close ? memrchr(text, '(', (size_t)(close - text)) : NULL;
    if (!open)
        return false;
    char file[1024];
    snprintf(file, sizeof file, "%s%.*s", cut_folder(text), (int)(open - text), text);
    for (char *at = file; (at = strchr(at, '\\'));)
        *at = '/';
    *frame = part_frame(part, FRAME_PYTHON, close + strlen("): "));
    frame->source = builder_string(part->builder, file);
    frame->line = max64(strtoll(open + 1, NULL, 10), UNKNOWN);
    return true;
}

int64_t pytorch_stack(struct part *part, const char *text)
{
    char *list = must_strdup(text);
    int64_t stack = 0;
    for (int i = 0; *list && i < MOST_STATED_FRAMES; i++) {
        char *last = strrchr(list, ';');
        struct frame_row frame;
        if (pytorch_python_frame(part, last ? last + 1 : list, &frame)) {
            frame.parent = stack;
            stack = builder_frame(part->builder, &frame);
        }
        *(last ? last : list) = '\0';
    }
    free(list);
    return stack;
}
