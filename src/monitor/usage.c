#include "monitor/usage.h"

#include "analysis/ledger.h"
#include "base/hash.h"
#include "base/safe_text.h"
#include "profile/names.h"

#include <stdio.h>

#define NAME_BYTES 200
#define MOST_KERNELS 1024
#define MOST_EVER_TOP 256 /* They keep their places, so that their counters go on if they come back. */
#define TOP_LEAST_PARTS 200
#define RECENT_SPANS 32768

static struct gpu_usage *gpu_of(struct usage *usage, int64_t device)
{
    vec_each (gpu, &usage->gpus)
        if (gpu->device == device)
            return gpu;
    if (usage->gpus.count == USAGE_MOST_GPUS)
        return NULL;
    vec_push(&usage->gpus, (struct gpu_usage){device, .capacity_bytes = UNKNOWN, .held_bytes = UNKNOWN,
                                              .tensor_bytes = UNKNOWN, .busy_ns = UNKNOWN});
    return &usage->gpus.at[usage->gpus.count - 1];
}

static void add_use(struct work_use *into, const struct work_use *from)
{
    into->count += from->count;
    estimate_merge(&into->time, &from->time, 1);
}

static int64_t key_of(const struct kernel_use *kernel)
{
    return (int64_t)hash_bytes(kernel->name, strlen(kernel->name), kernel->kind);
}

static int worth_most_first(const void *a, const void *b)
{
    const struct kernel_use *first = a, *second = b;
    return first->was_top != second->was_top
               ? second->was_top - first->was_top
               : compare64(estimate_ns(&second->use.time), estimate_ns(&first->use.time));
}

static void retire_half(struct gpu_usage *gpu)
{
    vec_sort(&gpu->kernels, worth_most_first);
    while (gpu->kernels.count > MOST_KERNELS / 2) {
        struct kernel_use *kernel = &gpu->kernels.at[--gpu->kernels.count];
        add_use(&gpu->retired[kernel->kind], &kernel->use);
        free(kernel->name);
    }
    idmap_free(&gpu->by_symbol);
    idmap_free(&gpu->by_name);
    vec_each (kernel, &gpu->kernels)
        idmap_put(&gpu->by_name, key_of(kernel), kernel - gpu->kernels.at);
}

static int64_t place_kernel(struct gpu_usage *gpu, const struct profile *profile, int64_t symbol)
{
    char *full = names_demangle(profile_string(profile, symbol));
    char *brief = names_shorten(full);
    brief[strnlen(brief, NAME_BYTES)] = '\0';
    struct kernel_use kernel = {safe_text_utf8(brief), kinds_classify(full).kind};
    free(brief);
    free(full);
    if (gpu->kernels.count == MOST_KERNELS)
        retire_half(gpu);
    size_t place = idmap_number(&gpu->by_name, key_of(&kernel));
    if (place == gpu->kernels.count)
        vec_push(&gpu->kernels, kernel);
    else
        free(kernel.name);
    idmap_put(&gpu->by_symbol, symbol, (int64_t)place);
    return (int64_t)place;
}

static struct work_use *use_of(struct gpu_usage *gpu, const struct profile *profile, enum row_kind kind,
                               const void *row)
{
    if (kind == ROW_KERNEL) {
        int64_t symbol = ((const struct kernel_row *)row)->name, place = idmap_get(&gpu->by_symbol, symbol);
        place = place == UNKNOWN ? place_kernel(gpu, profile, symbol) : place;
        return &gpu->kernels.at[place].use;
    }
    if (kind == ROW_REPLAY)
        return &gpu->replays;
    const struct copy_row *copy = row;
    struct work_use *use =
        kind == ROW_MEMSET ? &gpu->memsets
                           : &gpu->copies[(uint64_t)copy->kind < COPY_KIND_COUNT ? copy->kind : COPY_UNKNOWN];
    use->bytes += max64(kind == ROW_COPY ? copy->bytes : ((const struct memset_row *)row)->bytes, 0);
    return use;
}

uint64_t usage_columns(enum row_kind kind)
{
    return COLUMN_BIT(work, start) | COLUMN_BIT(work, end) | COLUMN_BIT(work, device) |
           COLUMN_BIT(work, stream) | COLUMN_BIT(work, flags) |
           (kind == ROW_KERNEL   ? COLUMN_BIT(kernel, name)
            : kind == ROW_COPY   ? COLUMN_BIT(copy, bytes) | COLUMN_BIT(copy, kind) | COLUMN_BIT(copy, copies)
            : kind == ROW_MEMSET ? COLUMN_BIT(memset, bytes)
                                 : 0);
}

void usage_take(struct usage *usage, const struct profile *profile, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count;) {
        struct batch run = {batch->process, batch->kind, batch_row(batch, i)};
        int64_t device = AS_WORK(run.rows)->device;
        struct gpu_usage *gpu = gpu_of(usage, device);
        for (; i < batch->count && AS_WORK(batch_row(batch, i))->device == device; i++, run.count++) {
            const struct work_row *work = batch_row(batch, i);
            if (!gpu)
                continue;
            struct work_use *use = use_of(gpu, profile, batch->kind, work);
            use->count += work_count(batch->kind, work);
            estimate_add(&use->time, batch->process, batch->kind, work);
            if (work_is_timed(work))
                vec_push(&gpu->fresh, (struct busy_span){work->start, work->end});
        }
        if (gpu && batch->process->sampled)
            sampled_gpu_add(&gpu->sampled, &run);
    }
}

static int by_start(const void *a, const void *b)
{
    return compare64(((const struct busy_span *)a)->start, ((const struct busy_span *)b)->start);
}

/* What the fresh spans add to the union of all. Long work is recorded after the short work beside it. */
static int64_t join_spans(struct gpu_usage *gpu)
{
    busy_spans *recent = &gpu->recent, *fresh = &gpu->fresh;
    int64_t earliest = INT64_MAX, ns = 0;
    vec_each (span, fresh)
        earliest = min64(earliest, span->start);
    for (; recent->count && recent->at[recent->count - 1].end > earliest; recent->count--) {
        vec_push(fresh, recent->at[recent->count - 1]);
        ns -= fresh->at[fresh->count - 1].end - fresh->at[fresh->count - 1].start;
    }
    vec_sort(fresh, by_start);
    vec_each (span, fresh) {
        if (!recent->count || span->start > recent->at[recent->count - 1].end)
            vec_push(recent, (struct busy_span){span->start, span->start});
        struct busy_span *last = &recent->at[recent->count - 1];
        ns += max64(span->end - last->end, 0);
        last->end = max64(last->end, span->end);
    }
    fresh->count = 0;
    if (recent->count > (size_t)2 * RECENT_SPANS) { /* What is forgotten counts as busy, so never twice. */
        size_t gone = recent->count - RECENT_SPANS;
        recent->at[gone].start = recent->at[0].start;
        memmove(recent->at, recent->at + gone, RECENT_SPANS * sizeof *recent->at);
        recent->count = RECENT_SPANS;
    }
    return ns;
}

static void settle_busy(struct gpu_usage *gpu, const struct process *process)
{
    bool any = gpu->fresh.count;
    struct figure figure = {join_spans(gpu)};
    if (process->sampled) {
        figure = sampled_gpu_finish(&gpu->sampled, figure.ns, INT64_MAX);
        gpu->sampled = (struct sampled_gpu){0};
    }
    if (any || figure.ns > 0)
        gpu->busy_ns = max64(gpu->busy_ns, 0) + max64(figure.ns, 0);
    gpu->busy_error_ns += max64(figure.error_ns, 0);
}

static void settle_use(struct work_use *use)
{
    int64_t ns = estimate_known_figure(&use->time).ns;
    use->ns = ns == UNKNOWN ? UNKNOWN : max64(use->ns, ns);
}

static int longest_first(const void *a, const void *b)
{
    return compare64((*(struct kernel_use *const *)b)->use.ns, (*(struct kernel_use *const *)a)->use.ns);
}

static void settle_kernels(struct gpu_usage *gpu)
{
    struct kernel_use *order[MOST_KERNELS];
    int64_t all_ns = 0, ever_top = 0;
    for (size_t kind = 0; kind < KERNEL_KIND_COUNT; kind++)
        gpu->kinds[kind] =
            (struct work_use){gpu->retired[kind].count, 0, gpu->retired[kind].time, gpu->kinds[kind].ns};
    vec_each (kernel, &gpu->kernels) {
        settle_use(&kernel->use);
        add_use(&gpu->kinds[kernel->kind], &kernel->use);
        all_ns += max64(kernel->use.ns, 0);
        ever_top += kernel->was_top;
        order[kernel - gpu->kernels.at] = kernel;
    }
    for (size_t kind = 0; kind < KERNEL_KIND_COUNT; kind++)
        settle_use(&gpu->kinds[kind]);
    qsort(order, gpu->kernels.count, sizeof(struct kernel_use *), longest_first);
    for (size_t i = 0; i < gpu->kernels.count; i++) {
        struct kernel_use *kernel = order[i];
        kernel->is_top = i < USAGE_TOP_KERNELS && kernel->use.ns > all_ns / TOP_LEAST_PARTS &&
                         (kernel->was_top || ever_top++ < MOST_EVER_TOP);
        kernel->was_top |= kernel->is_top;
    }
}

static void read_memory(struct usage *usage, const struct profile *profile, const struct process *process,
                        bool tensors)
{
    struct ledger ledger = {.tensors = tensors};
    ledger_read(&ledger, profile, process);
    vec_each (gpu, &usage->gpus) {
        int64_t *bytes = tensors ? &gpu->tensor_bytes : &gpu->held_bytes;
        *bytes = min64(*bytes, 0); /* The segments at hand may not tell of memory that was all released. */
    }
    vec_each (account, &ledger.accounts) {
        bool counts = account->kind == (tensors ? MEMORY_TENSORS : MEMORY_DEVICE);
        struct gpu_usage *gpu = counts ? gpu_of(usage, account->device) : NULL;
        if (gpu)
            *(tensors ? &gpu->tensor_bytes : &gpu->held_bytes) = account->held_bytes;
    }
    ledger_free(&ledger);
}

static void describe_gpu(struct gpu_usage *gpu, const struct profile *profile,
                         const struct device_row *device)
{
    const char *digits = profile_string(profile, device->uuid);
    gpu->capacity_bytes = device->memory_bytes;
    if (strlen(digits) == 32)
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%.8s-%.4s-%.4s-%.4s-%.12s", digits, digits + 8,
                 digits + 12, digits + 16, digits + 20);
}

void usage_settle(struct usage *usage, const struct profile *profile, const struct process *process,
                  int64_t now)
{
    usage->estimated |= process->sampled;
    if (usage->memory_changed && (now >= usage->memory_pace.due || !process_may_grow(process))) {
        int64_t began = pace_begin();
        read_memory(usage, profile, process, false);
        if (process_fact(profile, process, OPS_FACT) && ledger_has_tensors(profile, process))
            read_memory(usage, profile, process, true);
        pace_end(&usage->memory_pace, began, now, 0);
        usage->memory_changed = false;
    }
    vec_each (gpu, &usage->gpus) {
        if (!*gpu->uuid && process_device(process, gpu->device))
            describe_gpu(gpu, profile, process_device(process, gpu->device));
        settle_busy(gpu, process);
        settle_kernels(gpu);
        for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++)
            settle_use(&gpu->copies[kind]);
        settle_use(&gpu->memsets);
        settle_use(&gpu->replays);
    }
}

void usage_forget_ids(struct usage *usage)
{
    vec_each (gpu, &usage->gpus)
        idmap_free(&gpu->by_symbol);
}

void usage_free(struct usage *usage)
{
    usage_forget_ids(usage);
    vec_each (gpu, &usage->gpus) {
        vec_each (kernel, &gpu->kernels)
            free(kernel->name);
        vec_free(&gpu->kernels);
        idmap_free(&gpu->by_name);
        vec_free(&gpu->recent);
        vec_free(&gpu->fresh);
        sampled_gpu_finish(&gpu->sampled, 0, 0);
    }
    vec_free(&usage->gpus);
}
