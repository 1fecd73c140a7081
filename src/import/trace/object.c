#include "import/trace/object.h"

#include <math.h>

#define MOST_EXPONENT 400

static uint32_t keep(struct trace_object *object, const char *text)
{
    size_t at = object->bytes.count, size = strlen(text) + 1;
    vec_reserve(&object->bytes, at + size);
    memcpy(object->bytes.at + at, text, size);
    object->bytes.count += size;
    return (uint32_t)at;
}

void object_add_arg(struct trace_object *object, const char *key, const char *text)
{
    uint32_t key_at = keep(object, key);
    vec_push(&object->args, (struct trace_member){key_at, (uint32_t)strlen(key), keep(object, text)});
}

void object_clear(struct trace_object *object)
{
    object->own.count = object->args.count = object->bytes.count = 0;
}

void object_free(struct trace_object *object)
{
    vec_free(&object->own);
    vec_free(&object->args);
    vec_free(&object->bytes);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool number_scaled(const char *text, int scale, int64_t *value)
{
    if (!text)
        return false;
    const char *digits = text + (*text == '-'), *end = digits;
    while (is_digit(*end))
        end++;
    int64_t wanted = end - digits + scale; /* How many digits come before the point, once it has moved. */
    if (end == digits)
        return false;
    for (end += *end == '.'; is_digit(*end);)
        end++;
    if (*end) {
        char *rest;
        wanted += min64(max64(strtol(end + 1, &rest, 10), -MOST_EXPONENT), MOST_EXPONENT);
        if ((*end != 'e' && *end != 'E') || *rest)
            return false;
    }
    int64_t number = 0;
    for (const char *at = digits; wanted >= 0; wanted--) {
        at += at < end && *at == '.';
        int digit = at < end ? *at++ - '0' : 0;
        if (wanted && number > (INT64_MAX - 10) / 10)
            return false;
        number = wanted ? number * 10 + digit : number + (digit >= 5);
    }
    *value = *text == '-' ? -number : number;
    return true;
}

int64_t number_of(const char *text)
{
    int64_t value;
    return number_scaled(text, 0, &value) ? value : UNKNOWN;
}

double number_real(const char *text)
{
    char *rest;
    double value = text ? strtod(text, &rest) : NAN;
    return text && rest != text && !*rest ? value : NAN;
}

void number_triple(const char *text, int64_t *x, int64_t *y, int64_t *z)
{
    int64_t sizes[3];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *rest;
        if (!text || !*(text += strcspn(text, "0123456789")))
            return;
        double size = strtod(text, &rest);
        if (size > INT32_MAX)
            return;
        sizes[i] = (int64_t)size;
        text = rest;
    }
    *x = sizes[0];
    *y = sizes[1];
    *z = sizes[2];
}
