#include "agent/frameworks/torch.h"

#include "cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>

#define LIBRARY "libtorch_cpu.so"
#define RECORD_WORDS 512 /* Several times the size of any so far. */
#define TENSOR_BYTES 168 /* Less than the size of any so far. */
#define WORD sizeof(int64_t)

struct torch torch;

/* What only the trials need. */
struct trial {
    void (*make_record)(void *record, uint8_t scope);
    void (*end_record)(void *record);
    bool (*is_same)(const struct torch_value *a, const struct torch_value *b);
    int32_t (*make_tensor)(void *data, int64_t dimensions, const int64_t *sizes, const int64_t *strides,
                           int64_t offset, int32_t dtype, int32_t device_type, int32_t device,
                           const char ***tensor);
    int32_t (*end_tensor)(const char **tensor);
};

static struct dtype {
    const char *name;
    int64_t code;
} dtypes[] = {{"float32"},   {"bfloat16"},   {"float16"}, {"float64"}, {"float8_e4m3fn"}, {"float8_e5m2"},
              {"complex64"}, {"complex128"}, {"bool"},    {"uint8"},   {"int8"},          {"int16"},
              {"int32"},     {"int64"},      {"uint16"},  {"uint32"},  {"uint64"},        {"complex32"}};

bool torch_is_loaded(void)
{
    char path[PATH_MAX];
    return library_find_mapped(LIBRARY, path);
}

const char *torch_dtype_name(int64_t dtype)
{
    for (size_t i = 0; dtype != UNKNOWN && i < COUNT_OF(dtypes); i++)
        if (dtypes[i].code == dtype)
            return dtypes[i].name;
    return NULL;
}

static void find_dtypes(void *library)
{
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        char symbol[64];
        int32_t (*code)(void);
        snprintf(symbol, sizeof symbol, "aoti_torch_dtype_%s", dtypes[i].name);
        library_bind(library, &(struct library_symbol){symbol}, 1, &code, NULL);
        dtypes[i].code = code ? code() : UNKNOWN;
    }
}

/* An idle record has two words of -1: its sequence number, which its inputs follow, and a handle, which comes
 * three words after the forward thread. */
static void try_record(const struct trial *trial)
{
    _Alignas(64) int64_t words[RECORD_WORDS] = {0};
    size_t found[3], count = 0;
    trial->make_record(words, TORCH_OPERATOR);
    for (size_t i = 0; i < RECORD_WORDS && count < COUNT_OF(found); i++)
        if (words[i] == -1)
            found[count++] = i;
    if (count == 2 && found[1] > found[0] + 5 && !words[found[0] + 1] && !words[found[0] + 2] &&
        !words[found[1] - 3]) {
        torch.sequence = found[0] * WORD;
        torch.forward_thread = (found[1] - 3) * WORD;
    }
    trial->end_record(words);
}

static size_t find_words(const char *tensor, const int64_t *words, size_t count)
{
    for (size_t offset = WORD; offset + count * WORD <= TENSOR_BYTES + WORD; offset += WORD)
        if (memcmp(tensor + offset, words, count * WORD) == 0)
            return offset;
    return 0;
}

/* The offsets are taken from one tensor, and must hold for another, of another type and with its sizes
 * outside. Neither owns memory or passes through the dispatcher. */
static bool try_tensors(const struct trial *trial)
{
    static const int64_t few[] = {3, 3, 5, 7}, many[] = {2, 3, 4, 5, 6, 7}, strides[6] = {0};
    float data = 0;
    const char **small = NULL, **large = NULL;
    bool fits =
        dtypes[0].code != UNKNOWN && dtypes[1].code != UNKNOWN &&
        !trial->make_tensor(&data, few[0], few + 1, strides, 0, (int32_t)dtypes[0].code, 0, -1, &small) &&
        !trial->make_tensor(&data, 6, many, strides, 0, (int32_t)dtypes[1].code, 0, -1, &large) &&
        (torch.sizes = find_words(*small, few, COUNT_OF(few))) &&
        (torch.elements = find_words(*small, &(int64_t){105}, 1));
    torch.dtype = torch.elements + WORD;
    fits = fits && torch_word(*large, torch.sizes) == 6 && torch_word(*large, torch.elements) == 5040 &&
           torch_dtype_at(*small, torch.dtype) == dtypes[0].code &&
           torch_dtype_at(*large, torch.dtype) == dtypes[1].code &&
           torch_word(*large, torch.sizes + WORD) > 7 &&
           memcmp(torch_pointer(*large, torch.sizes + WORD), many, sizeof many) == 0;
    torch.plain_tensor = fits ? torch_pointer(*small, 0) : NULL;
    if (small)
        trial->end_tensor(small);
    if (large)
        trial->end_tensor(large);
    return fits;
}

/* Only an undefined tensor is the same as None without being None. */
static bool try_tags(const struct trial *trial)
{
    struct torch_value none = {.tag = TORCH_NONE};
    struct torch_value undefined = {.object = torch.undefined_tensor, .tag = TORCH_TENSOR};
    return trial->is_same(&undefined, &none);
}

bool torch_bind(struct error *err)
{
    static const struct library_symbol symbols[] = {
        {"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", true},
        {"_ZN2at14removeCallbackEm", true},
        {"_ZNK2at14RecordFunction4nameEv", true},
        {"_ZNK2at14RecordFunction7isAsyncEv", true},
        {"_ZN2at14RecordFunction15currentThreadIdEv"},
        {"_ZN2at15sequence_number4peekEv"},
        {"_ZNK3c106IValue9isIntListEv"},
        {"_ZNK3c106IValue10isBoolListEv"},
        {"_ZNK3c106IValue12isTensorListEv"},
        {"_ZN3c1019UndefinedTensorImpl10_singletonE"},
    };
    static const struct library_symbol trial_symbols[] = {
        {"_ZN2at14RecordFunctionC1ENS_11RecordScopeE"},
        {"_ZN2at14RecordFunctionD1Ev"},
        {"_ZNK3c106IValue2isERKS0_"},
        {"aoti_torch_create_tensor_from_blob"},
        {"aoti_torch_delete_tensor_object"},
    };
    struct trial trial;
    void *library = library_hold(LIBRARY);
    if (!library)
        return error_set(err, LIBRARY " cannot be opened");
    if (!library_bind(library, symbols, COUNT_OF(symbols), &torch, err))
        return false;
    library_bind(library, trial_symbols, COUNT_OF(trial_symbols), &trial, err);
    find_dtypes(library);
    if (trial.make_record && trial.end_record && torch.this_thread && torch.next_sequence)
        try_record(&trial);
    if (torch.sequence && trial.is_same && trial.make_tensor && trial.end_tensor && torch.is_int_list &&
        torch.is_tensor_list && torch.undefined_tensor && try_tags(&trial) && try_tensors(&trial))
        torch.inputs = torch.sequence + WORD;
    return true;
}
