#include "analysis/inspection/inspection.h"

#include "base/keymap.h"
#include "base/text.h"
#include "profile/disassembly.h"
#include "profile/listing.h"
#include "profile/scan.h"
#include "profile/stacks.h"
#include "protocol/picks.h"

#include <inttypes.h>

#define LISTINGS_AT_ONCE 4

/* One module's form of a kernel. */
struct variant {
    struct inspected kernel;
    struct idmap numbers; /* Of its instructions, by offset. */
};

typedef VEC(struct variant *) variant_list;

struct function {
    size_t variant;
    int64_t offset;
};

struct gathering {
    const struct profile *profile;
    struct inspection inspection;
    code_modules modules;
    struct keymap function_numbers, variant_numbers;
    VEC(struct function) functions;
    VEC(struct variant) variants;
    struct variant *current; /* That is being disassembled. */
};

static struct function function_of(struct gathering *gathering, int64_t name, int64_t code)
{
    size_t number = keymap_number(&gathering->function_numbers, (int64_t[]){name, code}, 2);
    if (number < gathering->functions.count)
        return gathering->functions.at[number];
    const struct code_module *module = code_find(&gathering->modules, code);
    struct code_function found =
        module ? code_locate(module, profile_string(gathering->profile, name)) : (struct code_function){0};
    int64_t kernel = found.kernel ? profile_find_string(gathering->profile, found.kernel) : UNKNOWN;
    free(found.kernel);
    int64_t key[] = {kernel == UNKNOWN ? name : kernel, code};
    struct function function = {keymap_number(&gathering->variant_numbers, key, 2),
                                kernel == UNKNOWN ? 0 : found.offset};
    if (function.variant == gathering->variants.count)
        vec_push(&gathering->variants, (struct variant){{key[0], code}});
    vec_push(&gathering->functions, function);
    return function;
}

static struct instruction *instruction_at(struct variant *variant, int64_t offset)
{
    size_t number = idmap_number(&variant->numbers, offset);
    if (number == variant->kernel.instructions.count)
        vec_push(&variant->kernel.instructions, (struct instruction){offset, .line = UNKNOWN});
    return &variant->kernel.instructions.at[number];
}

static const char *keep(struct inspection *inspection, const char *text, size_t size)
{
    size_t number = pool_add(&inspection->texts, text, size);
    return inspection->texts.items.at[number].bytes;
}

static void place(struct inspection *inspection, struct instruction *instruction, const char *file,
                  int64_t line)
{
    if (*file && line > 0) {
        instruction->file = keep(inspection, file, strlen(file));
        instruction->line = line;
    }
}

static bool take(void *context, const struct batch *batch)
{
    struct gathering *gathering = context;
    for (size_t i = 0, reason = 0; i < batch->count; i++) {
        const struct pc_sample_row *sample = batch_row(batch, i);
        const struct instruction_row *counted = batch_row(batch, i); /* The two begin alike. */
        bool is_sample = batch->kind == ROW_PC_SAMPLE;
        if (is_sample && !stalls_take(&gathering->inspection.reasons, sample, &reason))
            continue;
        struct function function =
            function_of(gathering, counted->kernel, is_sample ? sample->code : counted->code);
        struct instruction *instruction =
            instruction_at(&gathering->variants.at[function.variant], function.offset + counted->offset);
        place(&gathering->inspection, instruction, profile_string(gathering->profile, counted->file),
              counted->line);
        if (is_sample)
            stalls_add(&instruction->activity.stalls, reason, sample->samples);
        else
            activity_add_row(&instruction->activity, counted);
    }
    return true;
}

static const char *describe_inlining(struct inspection *inspection, const struct disassembled *found)
{
    struct error text = {""};
    for (const struct code_place *each = found->places; each < found->places + found->depth; each++)
        error_set(&text, "%s%s%s:%" PRId64, text.text, *text.text ? " in " : "", text_basename(each->file),
                  each->line);
    return found->depth > 1 ? keep(inspection, text.text, strlen(text.text)) : NULL;
}

static void take_code(void *context, const struct disassembled *found)
{
    struct gathering *gathering = context;
    struct inspection *inspection = &gathering->inspection;
    if (text_equals(found->text, "NOP") && idmap_get(&gathering->current->numbers, found->offset) == UNKNOWN)
        return; /* Padding. */
    struct instruction *instruction = instruction_at(gathering->current, found->offset);
    const char *opcode = found->text + (*found->text == '@' ? strcspn(found->text, " ") : 0);
    opcode += strspn(opcode, " ");
    instruction->text = keep(inspection, found->text, strlen(found->text));
    instruction->opcode = keep(inspection, opcode, strcspn(opcode, ". "));
    instruction->inlining = describe_inlining(inspection, found);
    size_t own = 0;
    while (own + 1 < found->depth && stacks_is_library_file(found->places[own].file))
        own++;
    if (found->depth)
        place(inspection, instruction, found->places[own].file, found->places[own].line);
}

static void add_code(struct gathering *gathering, const variant_list *chosen)
{
    struct listing listings[LISTINGS_AT_ONCE];
    for (size_t begun = 0, ended = 0; ended < chosen->count; ended++) {
        for (; begun < chosen->count && begun < ended + LISTINGS_AT_ONCE; begun++) {
            const struct inspected *kernel = &chosen->at[begun]->kernel;
            listing_begin(&listings[begun % LISTINGS_AT_ONCE], code_find(&gathering->modules, kernel->code),
                          profile_string(gathering->profile, kernel->name));
        }
        char *text = listing_end(&listings[ended % LISTINGS_AT_ONCE], &gathering->inspection.without_code);
        gathering->current = chosen->at[ended];
        disassembly_each(text, take_code, gathering);
        free(text);
    }
}

static int by_offset(const void *a, const void *b)
{
    return compare64(((const struct instruction *)a)->offset, ((const struct instruction *)b)->offset);
}

static int by_concern(const void *a, const void *b, void *whole)
{
    const struct inspected_line *first = a, *second = b;
    int order = compare64(activity_trouble(&second->activity, whole) != TROUBLE_NONE,
                          activity_trouble(&first->activity, whole) != TROUBLE_NONE);
    order = order ? order : compare64(second->activity.stalls.samples, first->activity.stalls.samples);
    order = order
                ? order
                : compare64(second->activity.counts[COUNT_EXECUTED], first->activity.counts[COUNT_EXECUTED]);
    return order ? order : compare64(first->line, second->line);
}

static void add_lines(struct inspected *kernel)
{
    struct keymap numbers = {0};
    vec_sort(&kernel->instructions, by_offset);
    vec_each (instruction, &kernel->instructions) {
        if (!instruction->file)
            continue;
        size_t number =
            keymap_number(&numbers, (int64_t[]){(intptr_t)instruction->file, instruction->line}, 2);
        if (number == kernel->lines.count)
            vec_push(&kernel->lines, (struct inspected_line){instruction->file, instruction->line});
        activity_merge(&kernel->lines.at[number].activity, &instruction->activity);
    }
    if (kernel->lines.count)
        qsort_r(kernel->lines.at, kernel->lines.count, sizeof *kernel->lines.at, by_concern, &kernel->whole);
    keymap_free(&numbers);
}

static void free_kernel(struct inspected *kernel)
{
    vec_each (instruction, &kernel->instructions)
        vec_free(&instruction->activity.stalls.by_reason);
    vec_each (line, &kernel->lines)
        vec_free(&line->activity.stalls.by_reason);
    vec_free(&kernel->whole.stalls.by_reason);
    vec_free(&kernel->instructions);
    vec_free(&kernel->lines);
}

static int by_samples(const void *a, const void *b)
{
    const struct inspected *first = a, *second = b;
    int order = compare64(second->whole.stalls.samples, first->whole.stalls.samples);
    return order ? order : compare64(first->name, second->name);
}

static int counted_first(const void *a, const void *b)
{
    const struct inspected *first = &((const struct variant *)a)->kernel,
                           *second = &((const struct variant *)b)->kernel;
    int order = compare64(second->whole.known != 0, first->whole.known != 0);
    return order ? order : by_samples(first, second);
}

static bool is_picked(const struct profile *profile, const struct picks *picks, int64_t name)
{
    const char *symbol = profile_string(profile, name);
    return picks_have_kernel(picks, picks_key(symbol, strlen(symbol)));
}

static void choose_variants(struct gathering *gathering, int64_t only, bool with_code)
{
    const struct profile *profile = gathering->profile;
    struct inspection *inspection = &gathering->inspection;
    struct picks picks = {0};
    struct idmap names = {0};
    vec_each (process, &profile->processes)
        if (process_fact(profile, *process, PICKS_FACT))
            picks = picks_read(process_fact(profile, *process, PICKS_FACT));
    vec_each (variant, &gathering->variants) {
        vec_each (instruction, &variant->kernel.instructions)
            activity_merge(&variant->kernel.whole, &instruction->activity);
        inspection->was_picked |=
            (!only || variant->kernel.name == only) && is_picked(profile, &picks, variant->kernel.name);
    }
    vec_sort(&gathering->variants, counted_first);
    variant_list chosen = {0};
    vec_each (variant, &gathering->variants) {
        struct inspected *kernel = &variant->kernel;
        if ((only && kernel->name != only) ||
            (inspection->was_picked && !is_picked(profile, &picks, kernel->name)) ||
            idmap_number(&names, kernel->name) < chosen.count)
            free_kernel(kernel);
        else
            vec_push(&chosen, variant);
    }
    if (with_code && inspection->was_picked)
        add_code(gathering, &chosen);
    vec_each (variant, &chosen) {
        add_lines(&(*variant)->kernel);
        vec_push(&inspection->kernels, (*variant)->kernel);
    }
    vec_each (variant, &gathering->variants)
        idmap_free(&variant->numbers);
    vec_free(&chosen);
    vec_sort(&inspection->kernels, by_samples);
    idmap_free(&names);
}

struct inspection inspection_make(const struct profile *profile, int64_t only, bool with_code)
{
    struct gathering gathering = {profile, .modules = code_load(profile)};
    scan_profile(profile, &(struct scan){KIND_BIT(ROW_PC_SAMPLE) | KIND_BIT(ROW_INSTRUCTION), .quiet = true,
                                         .visit = take, .context = &gathering});
    choose_variants(&gathering, only, with_code);
    code_free(&gathering.modules);
    keymap_free(&gathering.function_numbers);
    keymap_free(&gathering.variant_numbers);
    vec_free(&gathering.functions);
    vec_free(&gathering.variants);
    return gathering.inspection;
}

void inspection_free(struct inspection *inspection)
{
    vec_each (kernel, &inspection->kernels)
        free_kernel(kernel);
    vec_free(&inspection->kernels);
    stalls_free_reasons(&inspection->reasons);
    pool_free(&inspection->texts);
}

const struct inspected_line *inspection_worst_line(const struct inspected *kernel, enum trouble trouble)
{
    const struct inspected_line *worst = NULL;
    int64_t most = 0;
    vec_each (line, &kernel->lines) {
        int64_t waste = activity_waste(&line->activity, &kernel->whole, trouble);
        worst = waste > most ? line : worst;
        most = max64(most, waste);
    }
    return worst;
}
