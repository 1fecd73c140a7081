#include "tracks/framework.h"

#include "analysis/energy.h"
#include "analysis/ledger.h"
#include "profile/operators.h"
#include "profile/ordered.h"

#define MODULE_DEPTHS 8

enum model_part { PART_PHASE, PART_OUTER_MODULE, PART_OPERATOR = PART_OUTER_MODULE + MODULE_DEPTHS, PARTS };
enum tensors_part { PART_ALLOCATED, PART_RESERVED };

bool framework_place_operator(struct placing *placing, struct track_key *key)
{
    const struct operator_row *call = placing->row;
    placing->name = placing->profile->frames.at[call->stack].name;
    key->owner = call->thread;
    key->part = 0;
    return true;
}

struct run {
    int64_t identity; /* Neighbours that have the same are joined. 0 for none. */
    int64_t name, start, end;
};

struct device_runs {
    int64_t device;
    enum phase phase;
    struct run runs[PARTS];
};

struct modelling {
    struct track_feed *feed;
    bool going;
    int64_t phase_names[PHASE_COUNT];
    struct idmap numbers;
    VEC(struct device_runs) devices;
};

static void close_run(struct modelling *modelling, const struct device_runs *gpu, size_t part)
{
    const struct run *run = &gpu->runs[part];
    struct placing *placing = modelling->feed->placing;
    if (!run->identity || !modelling->going)
        return;
    struct span_row row = {run->start, run->end,    UNKNOWN, run->name, 0,
                           UNKNOWN,    gpu->device, UNKNOWN, UNKNOWN};
    placing->kind = ROW_SPAN;
    placing->row = &row;
    placing->name = run->name;
    placing->start = run->start;
    placing->end = run->end;
    placing->tracks[0].owner = gpu->device;
    placing->tracks[0].part = (int64_t)part;
    modelling->going = modelling->feed->put(modelling->feed);
    placing->row = NULL;
}

static void list_parts(const struct modelling *modelling, struct doer doer, struct run parts[PARTS])
{
    const struct profile *profile = modelling->feed->placing->profile;
    size_t depth = 0;
    parts[PART_PHASE] = (struct run){doer.phase, modelling->phase_names[doer.phase]};
    parts[PART_OPERATOR] = (struct run){doer.op, profile->frames.at[doer.op].name};
    for (int64_t module = doer.module; module; module = operators_outer_module(profile, module))
        depth++;
    for (int64_t module = doer.module; module; module = operators_outer_module(profile, module))
        if (--depth < MODULE_DEPTHS) {
            int64_t path = operators_module_path(profile, module);
            parts[PART_OUTER_MODULE + depth] = (struct run){path, path};
        }
}

/* Where streams overlap, a run begins once the one before it has ended. */
static void add_work(struct modelling *modelling, const struct work_row *work)
{
    size_t number = idmap_number(&modelling->numbers, work->device);
    if (number == modelling->devices.count)
        vec_push(&modelling->devices, (struct device_runs){work->device});
    struct device_runs *gpu = &modelling->devices.at[number];
    struct doer doer = operators_of_work(modelling->feed->placing->profile, work);
    struct run parts[PARTS] = {0};
    list_parts(modelling, doer, parts);
    for (size_t part = 0; part < PARTS; part++) {
        struct run *run = &gpu->runs[part];
        if (run->identity != parts[part].identity || gpu->phase != doer.phase) {
            close_run(modelling, gpu, part);
            *run =
                (struct run){parts[part].identity, parts[part].name, max64(work->start, run->end), run->end};
        }
        run->end = run->identity ? max64(max64(run->end, run->start), work->end) : run->end;
    }
    gpu->phase = doer.phase;
}

static bool take_work(void *context, const struct batch *batch)
{
    struct modelling *modelling = context;
    for (size_t i = 0; i < batch->count; i++)
        if (work_is_timed(batch_row(batch, i)))
            add_work(modelling, batch_row(batch, i));
    return modelling->going;
}

/* Samples do not say where a run begins or ends. */
void framework_derive_model(struct track_feed *feed)
{
    const struct profile *profile = feed->placing->profile;
    if (!operators_exist(profile) || feed->placing->process->sampled)
        return;
    struct modelling modelling = {feed, true};
    for (enum phase phase = PHASE_FORWARD; phase < PHASE_COUNT; phase++)
        modelling.phase_names[phase] = profile_find_string(profile, operators_phase_name(phase));
    struct scan scan = {WORK_KINDS, .quiet = true, .visit = take_work, .context = &modelling};
    scan_set_work_columns(&scan, OPERATORS_WORK_COLUMNS | COLUMN_BIT(work, start) | COLUMN_BIT(work, end) |
                                     COLUMN_BIT(work, device));
    ordered_scan(profile, feed->placing->process, &scan);
    vec_each (gpu, &modelling.devices)
        for (size_t part = 0; part < PARTS; part++)
            close_run(&modelling, gpu, part);
    idmap_free(&modelling.numbers);
    vec_free(&modelling.devices);
}

struct label framework_model_label(const struct profile *profile UNUSED, const struct process *process UNUSED,
                                   int64_t part)
{
    return part == PART_PHASE      ? (struct label){"Phase"}
           : part == PART_OPERATOR ? (struct label){"Operator"}
                                   : label_print("Module, depth %d", (int)part);
}

struct tensor_feed {
    struct track_feed *feed;
    struct idmap reserved; /* By device, as last fed. */
};

static bool feed_tensors(void *context, const struct account *account, int64_t time)
{
    struct tensor_feed *tensors = context;
    struct track_feed *feed = tensors->feed;
    feed->placing->export_title = "tensor_bytes";
    if (!track_feed_level(feed, account->device, PART_ALLOCATED, time, (double)account->held_bytes))
        return false;
    if (account->reserved_bytes == idmap_get(&tensors->reserved, account->device))
        return true;
    idmap_put(&tensors->reserved, account->device, account->reserved_bytes);
    feed->placing->export_title = "reserved_bytes";
    return track_feed_level(feed, account->device, PART_RESERVED, time, (double)account->reserved_bytes);
}

void framework_derive_tensors(struct track_feed *feed)
{
    struct tensor_feed tensors = {feed};
    struct ledger ledger = {feed_tensors, &tensors, .tensors = true};
    if (ledger_has_tensors(feed->placing->profile, feed->placing->process))
        ledger_read(&ledger, feed->placing->profile, feed->placing->process);
    ledger_free(&ledger);
    idmap_free(&tensors.reserved);
}

struct label framework_tensors_label(const struct profile *profile UNUSED,
                                     const struct process *process UNUSED, int64_t part)
{
    return (struct label){part == PART_ALLOCATED ? "Tensors" : "Reserved for tensors"};
}

static bool feed_power(void *feed, const struct energy_use *use)
{
    return track_feed_level(feed, use->device, 0, use->start,
                            use->joules * NS_PER_S / (double)(use->end - use->start));
}

void framework_derive_power(struct track_feed *feed)
{
    feed->placing->export_title = "power_watts";
    energy_each(feed->placing->profile, feed->placing->process, feed_power, feed);
}
