#include "import/assembly/assembly.h"

#include "base/text.h"
#include "import/assembly/join.h"
#include "import/assembly/sweep.h"
#include "import/bounds.h"
#include "table/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define ORDER_BITS 56

struct part *assembly_add_part(struct assembly *assembly, int64_t pid)
{
    if (!assembly->failed && assembly->parts.count == IMPORT_MOST_PROCESSES)
        assembly->failed = !error_set(
            assembly->err, "it has more than the %d processes that one file may have", IMPORT_MOST_PROCESSES);
    struct builder *builder =
        assembly->failed ? NULL : conversion_add_process(assembly->conversion, assembly->err);
    if ((assembly->failed = !builder))
        return NULL;
    struct part *part = must_calloc(1, sizeof *part);
    *part = (struct part){assembly, builder, assembly->parts.count, .earliest = INT64_MAX};
    row_clear(&part->process);
    part->process.pid = pid;
    vec_push(&assembly->parts, part);
    return part;
}

/* An `end` may be unknown. */
static bool takes_times(struct part *part, int64_t start, int64_t end)
{
    bool sound = start >= 0 && start < NEVER_ENDED && (end == UNKNOWN || (end >= start && end < NEVER_ENDED));
    part->assembly->unreadable += !sound;
    if (sound)
        part->earliest = min64(part->earliest, start);
    return sound;
}

static struct sorted_item in_time(int64_t start, int64_t end, enum nesting nesting, int64_t order)
{
    return (struct sorted_item){
        {start, end == UNKNOWN ? -NEVER_ENDED : -end,
         (int64_t)nesting << ORDER_BITS | (order & ((INT64_C(1) << ORDER_BITS) - 1))}};
}

static void note_context(struct part *part, const struct work_row *work)
{
    if (work->context == UNKNOWN || idmap_get(&part->contexts, work->context) != UNKNOWN)
        return;
    idmap_put(&part->contexts, work->context, true);
    struct context_row context;
    row_clear(&context);
    context.id = work->context;
    context.device = work->device;
    builder_row(part->builder, ROW_CONTEXT, &context);
}

void part_add(struct part *part, enum row_kind kind, const void *row, const struct arguments *arguments)
{
    const int64_t *words = row;
    bool is_work = KIND_BIT(kind) & GPU_TIME_KINDS;
    int64_t start = words[0], end = row_schemas[kind].fields[1].type == FIELD_END ? words[1] : start;
    if (!(is_work && start == UNKNOWN && end == UNKNOWN) && !takes_times(part, start, end))
        return;
    struct sorted_item item = in_time(start, end, NESTING_EVENT, 0);
    if (is_work) {
        item = (struct sorted_item){{(int64_t)part->number, AS_WORK(row)->correlation, start}};
        note_context(part, row);
    }
    struct pattern head = {(int64_t)part->number, kind, arguments ? (int64_t)arguments->count : 0};
    pattern_pack(part->assembly, &head, row, arguments ? arguments->at : NULL, &item);
    sorter_add(is_work ? &part->assembly->by_correlation : &part->assembly->by_time, &item);
}

void part_add_range(struct part *part, const struct range_row *range, const char *name, const char *domain)
{
    if (!takes_times(part, range->start, range->end))
        return;
    struct sorted_item item = in_time(range->start, range->end, NESTING_RANGE, 0);
    struct pattern head = {(int64_t)part->number, ROW_RANGE, .thread = range->thread,
                           .name = builder_string(part->builder, name),
                           .more = builder_string(part->builder, domain)};
    pattern_pack(part->assembly, &head, range, NULL, &item);
    sorter_add(&part->assembly->by_time, &item);
}

void part_add_scope(struct part *part, const struct scope *scope)
{
    if (!takes_times(part, scope->start, scope->end))
        return;
    bool is_python = scope->frame.kind == FRAME_PYTHON || scope->frame.kind == FRAME_MODULE;
    struct sorted_item item =
        in_time(scope->start, scope->end, is_python ? NESTING_PYTHON : NESTING_OPERATOR, scope->order);
    struct pattern head = {(int64_t)part->number, ROW_FRAME, .thread = scope->thread, .more = scope->stack};
    pattern_pack(part->assembly, &head, &scope->frame, NULL, &item);
    item.values[1] = scope->sequence;
    sorter_add(&part->assembly->by_time, &item);
}

void part_add_tensor(struct part *part, const struct tensor_row *tensor, int64_t thread)
{
    if (!takes_times(part, tensor->time, tensor->time))
        return;
    struct sorted_item item = in_time(tensor->time, tensor->time, NESTING_EVENT, 0);
    pattern_pack(part->assembly, &(struct pattern){(int64_t)part->number, ROW_TENSOR, .thread = thread},
                 tensor, NULL, &item);
    sorter_add(&part->assembly->by_time, &item);
}

void part_label(struct part *part, enum object_kind object, int64_t id, const char *name)
{
    struct label_row label = {object, id, builder_string(part->builder, name)};
    if (label.name)
        builder_row(part->builder, ROW_LABEL, &label);
}

struct frame_row part_frame(struct part *part, enum frame_kind kind, const char *name)
{
    return (struct frame_row){
        .kind = kind, .name = builder_string(part->builder, name), .line = UNKNOWN, .address = UNKNOWN};
}

void arguments_add_text(struct arguments *list, struct part *part, const char *key, const char *text)
{
    if (text && *text && list->count < MOST_ARGS)
        list->at[list->count++] = (struct arg_row){.key = builder_string(part->builder, key),
                                                   .value = NAN,
                                                   .text = builder_string(part->builder, text)};
}

void arguments_add_number(struct arguments *list, struct part *part, const char *key, double value,
                          enum value_unit unit)
{
    if (isfinite(value) && list->count < MOST_ARGS)
        list->at[list->count++] =
            (struct arg_row){.key = builder_string(part->builder, key), .value = value, .unit = unit};
}

void assembly_leave_out(struct assembly *assembly, const char *what, int64_t count)
{
    vec_each (each, &assembly->left_out) {
        if (strcmp(each->what, what) == 0) {
            each->count += count;
            return;
        }
    }
    if (count > 0)
        vec_push(&assembly->left_out, (struct left_out){what, count});
}

void assembly_notice(struct assembly *assembly, enum severity severity, const char *format, ...)
{
    char text[1024];
    va_list list;
    va_start(list, format);
    vsnprintf(text, sizeof text, format, list);
    va_end(list);
    builder_notice(assembly->parts.at[0]->builder, severity, text);
}

static void say_what_is_missing(struct assembly *assembly)
{
    struct error list = {0};
    vec_each (each, &assembly->left_out)
        error_set(&list, "%s%s%s (%s)", list.text, *list.text ? ", " : "", each->what,
                  units_count(each->count).text);
    if (*list.text)
        assembly_notice(assembly, SEVERITY_INFO, "Not imported: %s.", list.text);
    if (assembly->unreadable)
        builder_row(assembly->parts.at[0]->builder, ROW_LOSS,
                    &(struct loss_row){UNKNOWN, UNKNOWN, LOSS_UNREADABLE, assembly->unreadable});
}

bool assembly_finish(struct assembly *assembly, bool sound, enum origin origin, const char *path,
                     int64_t epoch)
{
    sound = sound && (assembly->parts.count || assembly_add_part(assembly, UNKNOWN));
    assembly->shift = min64(max64(epoch, -NEVER_ENDED), NEVER_ENDED);
    vec_each (part, &assembly->parts)
        assembly->shift = max64(assembly->shift, -(*part)->earliest);
    sound = sound && assembly_is_sound(assembly) && sweep_run(assembly) && join_run(assembly);
    if (sound)
        say_what_is_missing(assembly);
    vec_each (each, &assembly->parts) {
        struct part *part = *each;
        part->process.origin = origin;
        if (part->process.command <= 0)
            part->process.command = builder_string(part->builder, text_basename(path));
        part->process.time = part->earliest == INT64_MAX ? UNKNOWN : part->earliest + assembly->shift;
        builder_row(part->builder, ROW_PROCESS, &part->process);
        idmap_free(&part->contexts);
        idmap_free(&part->communicators);
        free(part);
    }
    vec_free(&assembly->parts);
    vec_free(&assembly->left_out);
    pool_free(&assembly->patterns);
    sorter_free(&assembly->by_time);
    sorter_free(&assembly->by_correlation);
    return sound;
}
