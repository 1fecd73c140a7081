#include "agent/frameworks/inputs.h"

#include "agent/frameworks/torch.h"
#include "agent/session/record.h"
#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

#define LIST_VECTOR 16 /* After the virtual table and the counts of references. */
#define LOWEST_ADDRESS 4096
#define MOST_VALUES 8
#define WORD_TEXT_BYTES 24

struct list {
    const struct torch_value *begin, *end, *limit;
};

/* Empty unless it has the form of a std::vector. */
static struct list list_of(const struct torch_value *value)
{
    struct list list;
    memcpy(&list, value->object + LIST_VECTOR, sizeof list);
    bool sound = (uintptr_t)list.begin >= LOWEST_ADDRESS && list.begin <= list.end &&
                 list.end <= list.limit &&
                 ((uintptr_t)list.end - (uintptr_t)list.begin) % sizeof *list.begin == 0;
    return sound ? list : (struct list){0};
}

static bool is_tensor(const struct torch_value *value)
{
    return value->tag == TORCH_TENSOR && value->object != torch.undefined_tensor;
}

/* A nested tensor keeps its sizes elsewhere, and has zeros here. */
static int64_t *copy_sizes(int64_t *out, const int64_t *limit, const char *tensor)
{
    int64_t count = torch_word(tensor, torch.sizes);
    uint64_t product = 1;
    const void *sizes = tensor + torch.sizes + sizeof count;
    if (count >= limit - out)
        return NULL;
    sizes = count > TORCH_SIZES_IN_PLACE ? torch_pointer(sizes, 0) : sizes;
    *out++ = count;
    for (size_t i = 0; i < (size_t)count; i++)
        product *= (uint64_t)(*out++ = torch_word(sizes, i * sizeof count));
    bool real = product || torch_pointer(tensor, 0) == torch.plain_tensor;
    return real && product == (uint64_t)torch_word(tensor, torch.elements) ? out : NULL;
}

/* The tag of a boolean varies. It comes after that of an integer, among those of pointers. */
static int64_t *copy_values(int64_t *out, const int64_t *limit, const struct torch_value *value)
{
    struct list list = {0};
    if (value->tag == TORCH_INT || (value->tag > TORCH_INT && (uint64_t)value->number <= 1))
        list = (struct list){value, value + 1};
    else if (torch.is_int_list(value) || (torch.is_bool_list && torch.is_bool_list(value)))
        list = list_of(value);
    if (list.end - list.begin >= min64(limit - out, MOST_VALUES))
        return NULL;
    *out++ = list.begin - list.end;
    while (list.begin < list.end)
        *out++ = list.begin++->number;
    return out;
}

static int32_t first_dtype(const struct torch_value *values, int64_t count)
{
    if (count && values->tag > TORCH_INT && torch.is_tensor_list(values)) {
        struct list list = list_of(values);
        values = list.begin;
        count = list.end - list.begin;
    }
    for (int64_t i = 0; i < count; i++)
        if (is_tensor(&values[i]))
            return (int32_t)torch_dtype_at(values[i].object, torch.dtype);
    return UNKNOWN;
}

void inputs_copy(struct inputs *inputs, const void *record, bool values)
{
    const struct torch_value *given = torch_pointer(record, torch.inputs);
    int64_t count = torch_word(record, torch.inputs + sizeof(void *)), *out = inputs->words;
    const int64_t *limit = out + INPUTS_WORDS;
    inputs->dtype = first_dtype(given, count);
    for (int64_t i = 0; out && i < count; i++) {
        if (out == limit)
            out = NULL;
        else if (is_tensor(&given[i]))
            out = copy_sizes(out, limit, given[i].object);
        else if (values)
            out = copy_values(out, limit, &given[i]);
        else
            *out++ = 0;
    }
    inputs->count = out ? (int32_t)(out - inputs->words) : (int32_t)UNKNOWN;
}

uint64_t inputs_hash(const struct inputs *inputs, uint64_t seed)
{
    size_t words = (size_t)max64(inputs->count, 0);
    return hash_bytes(inputs, offsetof(struct inputs, words) + words * sizeof *inputs->words, seed);
}

/* Lists the sizes, or with a `sign` of -1 the values: 0 if there are none of those. */
static int64_t record_lists(const struct inputs *inputs, int64_t sign)
{
    char text[(INPUTS_WORDS + 1) * WORD_TEXT_BYTES] = "[", *out = text + 1;
    bool any = sign > 0;
    for (const int64_t *word = inputs->words; word < inputs->words + inputs->count;) {
        int64_t shown = *word * sign;
        out = stpcpy(out, word == inputs->words ? "[" : ", [");
        for (int64_t i = 1; i <= shown; i++)
            out += snprintf(out, WORD_TEXT_BYTES, "%s%" PRId64, i > 1 ? ", " : "", word[i]);
        *out++ = ']';
        any |= shown > 0;
        word += 1 + max64(shown, -shown);
    }
    *out++ = ']';
    return any ? record_text(text, (size_t)(out - text)) : 0;
}

void inputs_describe(const struct inputs *inputs, struct frame_row *frame)
{
    frame->type = record_string(torch_dtype_name(inputs->dtype));
    if (inputs->count == UNKNOWN)
        return;
    frame->shapes = record_lists(inputs, 1);
    frame->arguments = record_lists(inputs, -1);
}
