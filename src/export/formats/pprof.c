/* GPU time by stack: NVTX ranges outermost, then the issuing call's frames, then the kernel or copy. */
#include "analysis/estimate.h"
#include "base/safe_text.h"
#include "export/exporter.h"
#include "profile/names.h"
#include "profile/scan.h"
#include "profile/stacks.h"

#include <pprof.pb-c.h>
#include <unistd.h>
#include <zlib.h>

enum { GPU_TIME, GPU_CALLS, CPU_TIME, VALUE_COUNT };

/* `leaf` is a kernel's string id or a copy's kind. */
struct issuer {
    int64_t kind, leaf, stack, capture_range, range;
};

struct totals {
    int64_t values[VALUE_COUNT];
    struct estimate time;
};

struct writing {
    const struct profile *profile;
    gzFile out;
    struct pool issuers, strings, functions, locations;
    VEC(struct totals) totals;    /* By issuer. */
    struct idmap frame_locations; /* By frame id. */
    VEC(uint64_t) path;
    VEC(uint8_t) bytes;
};

static bool add_up(void *context, const struct batch *batch)
{
    struct writing *writing = context;
    for (size_t i = 0; i < batch->count; i++) {
        const void *row = batch_row(batch, i);
        const struct work_row *work = row;
        const struct cpu_sample_row *sample = row;
        if (batch->kind == ROW_CPU_SAMPLE && sample->idle > 0) /* Its thread may have been asleep. */
            continue;
        struct issuer issuer =
            batch->kind == ROW_CPU_SAMPLE
                ? (struct issuer){batch->kind, 0, sample->stack}
                : (struct issuer){batch->kind, 0, work->stack, work->capture_range, work->range};
        if (batch->kind == ROW_KERNEL || batch->kind == ROW_COPY)
            issuer.leaf = batch->kind == ROW_KERNEL ? ((const struct kernel_row *)row)->name
                                                    : ((const struct copy_row *)row)->kind;
        size_t number = pool_add(&writing->issuers, &issuer, sizeof issuer);
        struct totals *totals =
            number == writing->totals.count ? vec_add(&writing->totals) : &writing->totals.at[number];
        int64_t *values = totals->values;
        if (batch->kind == ROW_CPU_SAMPLE) {
            values[CPU_TIME] += max64(sample->weight_ns, 0);
            continue;
        }
        values[GPU_CALLS] += estimate_launches(batch->process, batch->kind, row);
        estimate_add(&totals->time, batch->process, batch->kind, row);
    }
    return true;
}

/* Messages that are joined end to end read as one, so each item is written as it is found. */
static void put(struct writing *writing, const Pprof__Profile *part)
{
    vec_reserve(&writing->bytes, pprof__profile__get_packed_size(part));
    gzwrite(writing->out, writing->bytes.at, (unsigned)pprof__profile__pack(part, writing->bytes.at));
}

#define PUT_ITEM(writing, list, item) \
    do { \
        Pprof__Profile part_ = PPROF__PROFILE__INIT; \
        __typeof__(*part_.list) only_ = (item); \
        part_.n_##list = 1; \
        part_.list = &only_; \
        put(writing, &part_); \
    } while (0)

/* pprof prints names as they are, so they are made fit for a terminal. */
static int64_t string_id(struct writing *writing, const char *text)
{
    char *safe = safe_text_line(text);
    size_t known = writing->strings.items.count, id = pool_add(&writing->strings, safe, strlen(safe));
    if (id == known)
        PUT_ITEM(writing, strings, safe);
    free(safe);
    return (int64_t)id;
}

static uint64_t location_id(struct writing *writing, const char *name, const char *file, int64_t number)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = string_id(writing, name);
    function.file = string_id(writing, file);
    size_t known = writing->functions.items.count;
    function.id =
        pool_add(&writing->functions, (int64_t[]){function.name, function.file}, 2 * sizeof(int64_t)) + 1;
    if (function.id > known)
        PUT_ITEM(writing, functions, &function);

    Pprof__Line line = PPROF__LINE__INIT;
    Pprof__Location location = PPROF__LOCATION__INIT;
    line.function = function.id;
    line.line = max64(number, 0);
    location.mapping = 1;
    location.line = &line;
    known = writing->locations.items.count;
    location.id =
        pool_add(&writing->locations, (int64_t[]){(int64_t)function.id, line.line}, 2 * sizeof(int64_t)) + 1;
    if (location.id > known)
        PUT_ITEM(writing, locations, &location);
    return location.id;
}

static void add_frames(struct writing *writing, int64_t id)
{
    const struct profile *profile = writing->profile;
    for (id = stacks_shown(profile, id); id; id = stacks_caller(profile, id)) {
        const struct frame_row *frame = &profile->frames.at[id];
        if (idmap_get(&writing->frame_locations, id) == UNKNOWN) {
            bool range = frame->kind == FRAME_RANGE;
            char *name =
                range ? must_strdup(profile_string(profile, frame->name)) : stacks_function(profile, id);
            idmap_put(&writing->frame_locations, id,
                      (int64_t)location_id(writing, name, range ? "" : profile_string(profile, frame->source),
                                           frame->line));
            free(name);
        }
        vec_push(&writing->path, (uint64_t)idmap_get(&writing->frame_locations, id));
    }
}

static void add_leaf(struct writing *writing, const struct issuer *issuer)
{
    const char *direction = schema_label(ROW_COPY, COLUMN_INDEX(copy, kind), issuer->leaf);
    char copy[32];
    snprintf(copy, sizeof copy, "[memcpy %s]", direction ? direction : "unknown");
    const char *name = issuer->kind == ROW_KERNEL ? names_full(writing->profile, issuer->leaf)
                       : issuer->kind == ROW_COPY
                           ? copy
                           : names_of_work(writing->profile, issuer->kind, NULL, false);
    vec_push(&writing->path, location_id(writing, name, "", 0));
}

static void put_sample(struct writing *writing, const struct issuer *issuer, struct totals *totals)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    writing->path.count = 0;
    if (issuer->kind != ROW_CPU_SAMPLE)
        add_leaf(writing, issuer);
    add_frames(writing, issuer->stack);
    add_frames(writing, issuer->capture_range);
    add_frames(writing, issuer->range);
    sample.locations = writing->path.at;
    sample.n_locations = writing->path.count;
    struct figure time = estimate_figure(&totals->time);
    Pprof__Label error = PPROF__LABEL__INIT;
    if (time.error_ns > 0) {
        error.key = string_id(writing, "error");
        error.number = time.error_ns;
        error.unit = string_id(writing, "nanoseconds");
        sample.label = &error;
    }
    totals->values[GPU_TIME] = max64(time.ns, 0);
    sample.values = totals->values;
    sample.n_values = VALUE_COUNT;
    PUT_ITEM(writing, samples, &sample);
}

static void put_head(struct writing *writing)
{
    static const char *const types[VALUE_COUNT][2] = {
        {"gpu", "nanoseconds"}, {"calls", "count"}, {"cpu", "nanoseconds"}};
    string_id(writing, "");
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
        type.type = string_id(writing, types[i][0]);
        type.unit = string_id(writing, types[i][1]);
        PUT_ITEM(writing, sample_types, &type);
    }
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = 1;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    PUT_ITEM(writing, mappings, &mapping);
    Pprof__Profile head = PPROF__PROFILE__INIT;
    head.time_ns = max64(writing->profile->first_time, 0);
    head.duration_ns = writing->profile->last_time - writing->profile->first_time;
    head.default_sample_type = string_id(writing, types[GPU_TIME][0]);
    struct estimate all = {0};
    vec_each (totals, &writing->totals)
        estimate_merge(&all, &totals->time, 1);
    char text[120];
    snprintf(text, sizeof text, "GPU times are estimated from samples: %s %s in all",
             units_ns(estimate_ns(&all)).text, estimate_mark(estimate_figure(&all)).text);
    int64_t comment = writing->profile->sampled ? string_id(writing, text) : 0;
    head.comments = &comment;
    head.n_comments = comment != 0;
    put(writing, &head);
}

static bool write_profile(const struct profile *profile, FILE *out, struct error *err)
{
    struct writing writing = {profile, gzdopen(dup(fileno(out)), "wb")};
    if (!writing.out)
        return error_errno(err, "writing failed");
    scan_profile(profile, &(struct scan){.kinds = GPU_TIME_KINDS | KIND_BIT(ROW_CPU_SAMPLE),
                                         .own_time = true,
                                         .visit = add_up,
                                         .context = &writing});
    put_head(&writing);
    for (size_t i = 0; i < writing.totals.count; i++)
        put_sample(&writing, (const void *)writing.issuers.items.at[i].bytes, &writing.totals.at[i]);
    bool written = gzclose(writing.out) == Z_OK || error_errno(err, "writing failed");
    pool_free(&writing.issuers);
    pool_free(&writing.strings);
    pool_free(&writing.functions);
    pool_free(&writing.locations);
    idmap_free(&writing.frame_locations);
    vec_free(&writing.totals);
    vec_free(&writing.path);
    vec_free(&writing.bytes);
    return written;
}

const struct exporter exporter_pprof = {
    .name = "pprof",
    .summary = "GPU time by NVTX range and stack, for pprof and flame graphs",
    .extensions = ".pprof .pb.gz",
    .write = write_profile,
};
