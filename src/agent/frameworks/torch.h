/* The PyTorch in this process: its exported functions, and the offsets that it has no function for. Those are
 * found by trial, and what fails its trial is left unused. */
#pragma once

#include "base/error.h"

#include <string.h>

#define TORCH_SIZES_IN_PLACE 5 /* A tensor with more has a pointer to them. */

enum torch_scope { TORCH_OPERATOR = 0, TORCH_BACKWARD = 1, TORCH_REGION = 7 };
enum torch_tag { TORCH_NONE = 0, TORCH_TENSOR = 1, TORCH_INT = 5 };

/* c10::IValue */
struct torch_value {
    union {
        const char *object;
        int64_t number;
    };
    uint32_t tag;
};

/* at::RecordFunctionCallback, with room to grow. `start` returns a C++ smart pointer, through `result`. */
struct torch_observer {
    void *(*start)(void **result, const void *record);
    void (*end)(const void *record, void *context);
    double probability;
    bool scopes[10], needs_inputs;
    char unused[29];
};

struct torch {
    uint64_t (*add_observer)(struct torch_observer observer);
    void (*remove_observer)(uint64_t handle);
    const char *(*name)(const void *record);
    bool (*is_async)(const void *record);
    uint64_t (*this_thread)(void);
    uint64_t (*next_sequence)(void);
    bool (*is_int_list)(const struct torch_value *value);
    bool (*is_bool_list)(const struct torch_value *value);
    bool (*is_tensor_list)(const struct torch_value *value);
    const void *undefined_tensor;
    const void *plain_tensor; /* The virtual table of one. */

    /* In a record; 0 if unknown. */
    size_t sequence, forward_thread;
    /* In a record, and then in a tensor. None is of use if `inputs` is 0. */
    size_t inputs, sizes, elements, dtype;
};

extern struct torch torch;

bool torch_is_loaded(void);
/* Fills `torch`. False if not even the names of operators can be had. */
bool torch_bind(struct error *err);
/* As PyTorch spells it, or NULL. */
const char *torch_dtype_name(int64_t dtype);

static inline int64_t torch_word(const void *object, size_t offset)
{
    int64_t word;
    memcpy(&word, (const char *)object + offset, sizeof word);
    return word;
}

static inline const void *torch_pointer(const void *object, size_t offset)
{
    const void *pointer;
    memcpy(&pointer, (const char *)object + offset, sizeof pointer);
    return pointer;
}

static inline int64_t torch_dtype_at(const void *tensor, size_t offset)
{
    return (uint16_t)torch_word(tensor, offset);
}
