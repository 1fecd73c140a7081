/* Nsight Compute's reports. After a head come blocks, each a message and a payload of further messages, all
 * with their lengths before them. Launches have a duration and no start, so they are laid end to end. */
#include "base/keymap.h"
#include "base/text.h"
#include "import/assembly/assembly.h"
#include "import/messages.h"
#include "ncu.pb-c.h"

#include <math.h>

#define MAGIC "NVR"
#define ATTRIBUTE "device__attribute_"
#define DURATION "gpu__time_duration.sum"
#define OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define LONGEST_NS 1e13
#define MOST_NAMES (1 << 22)
#define MOST_NAME_BYTES 256

struct ncu {
    struct assembly assembly;
    struct messages messages;
    struct pool texts;
    VEC(size_t) names; /* Their numbers in `texts`, by their place in the report. */
    struct idmap parts;
    struct keymap devices;
    int64_t pid, launches, time;
    char *program;
};

struct launch_values {
    struct kernel_row kernel;
    struct device_row device;
    int64_t duration, memory_khz, bus_bits;
};

#define KERNEL(column) offsetof(struct launch_values, kernel.column)
#define DEVICE(column) offsetof(struct launch_values, device.column)

/* Metrics that are columns of ours. */
static const struct {
    const char *name;
    size_t offset;
} columns[] = {
    {DURATION, offsetof(struct launch_values, duration)},
    {"launch__registers_per_thread", KERNEL(registers)},
    {"launch__shared_mem_per_block_static", KERNEL(static_shared)},
    {"launch__shared_mem_per_block_dynamic", KERNEL(dynamic_shared)},
    {"launch__shared_mem_config_size", KERNEL(shared_executed)},
    {ATTRIBUTE "device_index", DEVICE(id)},
    {ATTRIBUTE "compute_capability_major", DEVICE(major)},
    {ATTRIBUTE "compute_capability_minor", DEVICE(minor)},
    {ATTRIBUTE "multiprocessor_count", DEVICE(sms)},
    {ATTRIBUTE "clock_rate", DEVICE(clock_khz)},
    {ATTRIBUTE "total_memory", DEVICE(memory_bytes)},
    {ATTRIBUTE "l2_cache_size", DEVICE(l2_bytes)},
    {ATTRIBUTE "async_engine_count", DEVICE(copy_engines)},
    {ATTRIBUTE "max_warps_per_multiprocessor", DEVICE(warps_per_sm)},
    {ATTRIBUTE "max_blocks_per_multiprocessor", DEVICE(blocks_per_sm)},
    {ATTRIBUTE "max_registers_per_multiprocessor", DEVICE(registers_per_sm)},
    {ATTRIBUTE "max_shared_memory_per_multiprocessor", DEVICE(shared_per_sm)},
    {ATTRIBUTE "max_registers_per_block", DEVICE(registers_per_block)},
    {ATTRIBUTE "max_shared_memory_per_block", DEVICE(shared_per_block)},
    {ATTRIBUTE "max_threads_per_block", DEVICE(threads_per_block)},
    {ATTRIBUTE "memory_clock_rate", offsetof(struct launch_values, memory_khz)},
    {ATTRIBUTE "global_memory_bus_width", offsetof(struct launch_values, bus_bits)},
};

static bool recognises(const char *start, size_t size)
{
    return size >= sizeof MAGIC && memcmp(start, MAGIC, sizeof MAGIC) == 0;
}

static double number_in(const Ncu__Value *value)
{
    return value->has_real      ? value->real
           : value->has_single  ? value->single
           : value->has_natural ? (double)value->natural
           : value->has_small   ? (double)value->small
                                : NAN;
}

static void take_metric(struct part *part, struct launch_values *values, const char *name,
                        const Ncu__Value *value)
{
    double number = number_in(value);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (number >= 0 && number < LONGEST_NS && text_equals(name, columns[i].name))
            memcpy((char *)values + columns[i].offset, &(int64_t){llround(number)}, sizeof(int64_t));
    if (text_equals(name, ATTRIBUTE "display_name"))
        values->device.name = builder_string(part->builder, value->text);
    if (isfinite(number) && !text_starts(name, ATTRIBUTE))
        builder_row(part->builder, ROW_COUNTER,
                    &(struct counter_row){values->kernel.correlation, builder_string(part->builder, name),
                                          number, UNKNOWN, UNKNOWN, 0});
}

/* Those that reports list first. */
static bool is_telling(const char *name)
{
    static const char *const names[] = {DURATION,
                                        "sm__throughput" OF_PEAK,
                                        "gpu__compute_memory_throughput" OF_PEAK,
                                        "gpu__dram_throughput" OF_PEAK,
                                        "sm__warps_active.avg.pct_of_peak_sustained_active",
                                        "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
                                        "l1tex__t_sector_hit_rate.pct",
                                        "lts__t_sector_hit_rate.pct",
                                        "dram__bytes_read.sum",
                                        "dram__bytes_write.sum",
                                        "smsp__inst_executed.sum"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equals(name, names[i]))
            return true;
    return false;
}

static void take_metrics(const struct ncu *ncu, struct part *part, const Ncu__Launch *launch,
                         struct launch_values *values, bool telling)
{
    for (size_t i = 0; i < launch->n_metrics; i++) {
        const Ncu__Metric *metric = launch->metrics[i];
        const char *name =
            metric->name < ncu->names.count ? ncu->texts.items.at[ncu->names.at[metric->name]].bytes : NULL;
        if (name && metric->value && is_telling(name) == telling)
            take_metric(part, values, name, metric->value);
    }
}

static struct part *present_part(struct ncu *ncu)
{
    size_t number = idmap_number(&ncu->parts, ncu->pid);
    if (number < ncu->assembly.parts.count)
        return ncu->assembly.parts.at[number];
    struct part *part = assembly_add_part(&ncu->assembly, ncu->pid);
    if (part)
        part->process.command = builder_string(part->builder, ncu->program);
    return part;
}

static void read_sizes(const Ncu__Sizes *sizes, int64_t *x)
{
    if (sizes)
        memcpy(x, (uint64_t[]){sizes->x, sizes->y, sizes->z}, 3 * sizeof *x);
}

static void take_launch(struct ncu *ncu, struct part *part, const Ncu__Launch *launch)
{
    struct launch_values values;
    struct kernel_row *kernel = &values.kernel;
    row_clear(&values);
    kernel->correlation = ++ncu->launches;
    take_metrics(ncu, part, launch, &values, true);
    take_metrics(ncu, part, launch, &values, false);
    kernel->name =
        builder_string(part->builder, *messages_text(launch->symbol) ? launch->symbol : launch->demangled);
    kernel->device = values.device.id = max64(values.device.id, 0);
    kernel->context = launch->has_context ? (int64_t)launch->context : UNKNOWN;
    kernel->stream = launch->has_stream ? (int64_t)launch->stream : UNKNOWN;
    kernel->flags = WORK_SERIALISED | (values.duration == UNKNOWN ? WORK_DISTURBED : 0);
    read_sizes(launch->grid, &kernel->grid_x);
    read_sizes(launch->block, &kernel->block_x);
    if (values.duration != UNKNOWN) {
        kernel->start = ncu->time;
        kernel->end = ncu->time += values.duration;
    }
    part_add(part, ROW_KERNEL, kernel, NULL);
    if (values.memory_khz > 0 && values.bus_bits > 0) /* Two transfers a cycle. */
        values.device.memory_bytes_per_s = values.memory_khz * 1000 * values.bus_bits / 4;
    size_t known = ncu->devices.count;
    if (keymap_number(&ncu->devices, (int64_t[]){(int64_t)part->number, kernel->device}, 2) == known)
        builder_row(part->builder, ROW_DEVICE, &values.device);
}

/* False at the end of the file. */
static bool read_length(struct messages *messages, uint32_t *length)
{
    return messages_read(messages, sizeof *length) && memcpy(length, messages->bytes.at, sizeof *length);
}

static bool take_payload(struct ncu *ncu, const Ncu__Block *block)
{
    struct messages *messages = &ncu->messages;
    int64_t end = messages->source.unpacked + block->payload_bytes;
    for (uint64_t i = 0; i < (uint64_t)block->sources + block->launches; i++) {
        uint32_t length;
        if (!read_length(messages, &length) ||
            !(i < block->sources ? messages_skip : messages_read)(messages, length))
            return false;
        if (i < block->sources)
            continue;
        Ncu__Launch *launch = messages_unpack(messages, &ncu__launch__descriptor, messages->bytes.at, length);
        struct part *part = launch ? present_part(ncu) : NULL;
        if (part)
            take_launch(ncu, part, launch);
        messages_free(launch);
        if (!part || !assembly_is_sound(&ncu->assembly))
            return false;
    }
    assembly_leave_out(&ncu->assembly, "results of whole ranges and graphs",
                       (int64_t)block->ranges + block->command_lists + block->graphs);
    assembly_leave_out(&ncu->assembly, "modules with their source and instructions", block->sources);
    return messages->source.unpacked <= end &&
           messages_skip(messages, (uint64_t)(end - messages->source.unpacked));
}

static bool take_block(struct ncu *ncu, uint32_t length)
{
    struct messages *messages = &ncu->messages;
    Ncu__Block *block = messages_read(messages, length)
                            ? messages_unpack(messages, &ncu__block__descriptor, messages->bytes.at, length)
                            : NULL;
    if (!block)
        return false;
    for (size_t i = 0; block->strings && i < block->strings->n_texts && ncu->names.count < MOST_NAMES; i++)
        vec_push(&ncu->names, pool_add(&ncu->texts, block->strings->texts[i],
                                       strnlen(block->strings->texts[i], MOST_NAME_BYTES)));
    if (block->process) {
        free(ncu->program);
        ncu->pid = block->process->pid;
        ncu->program = must_strdup(messages_text(block->process->name));
    }
    bool whole = take_payload(ncu, block);
    messages_free(block);
    return whole;
}

static bool convert(const char *path, struct conversion *conversion, struct error *err)
{
    struct ncu ncu = {assembly_new(conversion, err), {.err = err}, .pid = UNKNOWN};
    struct messages *messages = &ncu.messages;
    uint32_t length;
    messages->failed = !source_file_open(&messages->source, path, err);
    bool whole = !messages->failed && messages_skip(messages, sizeof MAGIC) &&
                 read_length(messages, &length) && messages_skip(messages, length);
    while (whole && read_length(messages, &length))
        whole = take_block(&ncu, length);
    whole = whole && !messages->bytes.count && !messages->source.is_cut;
    bool sound = !messages->failed && !ncu.assembly.failed &&
                 (whole || ncu.launches ||
                  error_set(err, "this Nsight Compute report is cut short, damaged or of a newer kind; see "
                                 "whether `ncu -i` reads it")) &&
                 present_part(&ncu);
    if (sound && !whole)
        assembly_notice(&ncu.assembly, SEVERITY_WARNING,
                        "The report is cut short or damaged. The launches before that are shown.");
    if (sound)
        assembly_notice(
            &ncu.assembly, SEVERITY_INFO,
            "Nsight Compute times each launch alone and gives it no start, so they are shown end to end.");
    messages_close(messages);
    pool_free(&ncu.texts);
    vec_free(&ncu.names);
    idmap_free(&ncu.parts);
    keymap_free(&ncu.devices);
    free(ncu.program);
    return assembly_finish(&ncu.assembly, sound, ORIGIN_NCU, path, 0);
}

const struct importer importer_ncu = {"an Nsight Compute report", .recognises = recognises,
                                      .convert = convert, .unpacks = true};
