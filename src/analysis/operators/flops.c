#include "analysis/operators/flops.h"

#include "base/text.h"

#include <jansson.h>
#include <math.h>

/* A list of lists of numbers, for each input. What is not there reads as NaN, which spreads to the result. */
struct inputs {
    const json_t *shapes, *values;
};

static int rank_of(const struct inputs *inputs, int input)
{
    return (int)json_array_size(json_array_get(inputs->shapes, (size_t)input));
}

static double item(const json_t *lists, int list, int place)
{
    const json_t *number = json_array_get(json_array_get(lists, (size_t)list), (size_t)place);
    return json_is_integer(number) && json_integer_value(number) >= 0 ? json_number_value(number) : NAN;
}

static double size_of(const struct inputs *inputs, int input, int dimension)
{
    return item(inputs->shapes, input, dimension);
}

/* One value may stand for every dimension. */
static double value_of(const struct inputs *inputs, int input, int place)
{
    bool is_single = json_array_size(json_array_get(inputs->values, (size_t)input)) == 1;
    return item(inputs->values, input, is_single ? 0 : place);
}

/* The product of an input's sizes, from one dimension on. */
static double elements(const struct inputs *inputs, int input, int from)
{
    double product = size_of(inputs, input, from);
    for (int dimension = from + 1; dimension < rank_of(inputs, input); dimension++)
        product *= size_of(inputs, input, dimension);
    return product;
}

/* `at` has the places of the inputs that each formula needs. */

/* The left factor. */
static double product(const struct inputs *inputs, const int *at)
{
    int rank = rank_of(inputs, at[0] + 1);
    return 2 * elements(inputs, at[0], 0) * (rank == 1 ? 1 : size_of(inputs, at[0] + 1, rank - 1));
}

/* Stride, padding and dilation. */
static double convolution(const struct inputs *inputs, const int *at)
{
    double flops = 2 * size_of(inputs, 0, 0) * elements(inputs, 1, 0);
    for (int axis = 0; axis + 2 < rank_of(inputs, 0); axis++) {
        double reach = value_of(inputs, at[2], axis) * (size_of(inputs, 1, axis + 2) - 1) + 1;
        double room = size_of(inputs, 0, axis + 2) + 2 * value_of(inputs, at[1], axis) - reach;
        flops *= floor(room / value_of(inputs, at[0], axis)) + 1;
    }
    return flops;
}

static double transposed_convolution(const struct inputs *inputs, UNUSED const int *at)
{
    return 2 * elements(inputs, 0, 0) * elements(inputs, 1, 1);
}

/* Whether it is transposed, and which gradients are wanted. Each costs what the forward pass did. */
static double convolution_backward(const struct inputs *inputs, const int *at)
{
    double transposed = value_of(inputs, at[0], 0);
    double gradients = item(inputs->values, at[1], 0) + item(inputs->values, at[1], 1);
    return isnan(transposed) || gradients > 2
               ? NAN
               : 2 * elements(inputs, transposed > 0, 0) * elements(inputs, 2, 1) * gradients;
}

/* The query, which key and value follow; the dimension of the sequence; whether it is causal; and the
 * offsets of sequences that are packed together, whose lengths are not known. A backward pass has a gradient
 * before the query, and counts twice the forward: what it recomputes is not the model's arithmetic. */
static double attention(const struct inputs *inputs, const int *at)
{
    int query = at[0];
    double queries = size_of(inputs, query, at[1]), keys = size_of(inputs, query + 1, at[1]);
    double causal = value_of(inputs, at[2], 0);
    if (rank_of(inputs, query) != 4 || (at[3] && rank_of(inputs, at[3])) || isnan(causal) ||
        (causal > 0 && queries != keys))
        return NAN;
    double pairs = causal > 0 ? queries * (queries + 1) / 2 : queries * keys;
    double heads = size_of(inputs, query, 0) * size_of(inputs, query, 3 - at[1]);
    return (query ? 4 : 2) * heads * pairs * (size_of(inputs, query, 3) + size_of(inputs, query + 2, 3));
}

/* Those that launch kernels themselves. `linear`, `matmul` and `conv2d` call them. */
static const struct {
    const char *name;
    double (*count)(const struct inputs *inputs, const int *at);
    int at[4];
} formulas[] = {
    {"aten::mm", product},
    {"aten::bmm", product},
    {"aten::dot", product},
    {"aten::_int_mm", product},
    {"aten::_scaled_mm", product},
    {"aten::addmm", product, {1}},
    {"aten::addmm_", product, {1}},
    {"aten::_addmm_activation", product, {1}},
    {"aten::addmv", product, {1}},
    {"aten::addmv_", product, {1}},
    {"aten::baddbmm", product, {1}},
    {"aten::baddbmm_", product, {1}},
    {"aten::cudnn_convolution", convolution, {3, 2, 4}},
    {"aten::_conv_depthwise2d", convolution, {4, 5, 6}},
    {"aten::conv_depthwise3d", convolution, {4, 5, 6}},
    {"aten::cudnn_convolution_transpose", transposed_convolution},
    {"aten::convolution_backward", convolution_backward, {7, 10}},
    {"aten::_flash_attention_forward", attention, {0, 1, 8, 3}},
    {"aten::_flash_attention_backward", attention, {1, 1, 11, 6}},
    {"aten::_efficient_attention_forward", attention, {0, 1, 9, 4}},
    {"aten::_efficient_attention_backward", attention, {1, 1, 14, 6}},
    {"aten::_cudnn_attention_forward", attention, {0, 2, 10, 4}},
    {"aten::_cudnn_attention_backward", attention, {1, 2, 14, 9}},
    {"aten::_scaled_dot_product_cudnn_attention", attention, {0, 2, 6}},
    {"aten::_scaled_dot_product_cudnn_attention_backward", attention, {1, 2, 14, 9}},
};

double flops_of_call(const char *name, const char *shapes, const char *arguments)
{
    for (size_t i = 0; i < COUNT_OF(formulas); i++) {
        if (!text_equals(name, formulas[i].name))
            continue;
        json_t *sizes = json_loads(shapes, 0, NULL), *values = json_loads(arguments, 0, NULL);
        double flops = formulas[i].count(&(struct inputs){sizes, values}, formulas[i].at);
        json_decref(sizes);
        json_decref(values);
        return isfinite(flops) && flops >= 0 ? flops : NAN;
    }
    return NAN;
}
