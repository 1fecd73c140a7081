#include "analysis/explain/flow.h"

#include "analysis/busy_sampled.h"
#include "analysis/explain/rebuild.h"
#include "analysis/health.h"
#include "base/keymap.h"
#include "base/text.h"
#include "profile/ordered.h"
#include "table/units.h"

/* Work is matched with its call while fewer than this many later calls have been made. */
#define RECENT_CALLS (1 << 16)
/* Clocks may disagree so that work seems to begin before its call. */
#define EARLY_NS NS_PER_MS

/* The latest calls that may issue work, by correlation. Entries are numbered from 1, and form a ring. */
struct recent_calls {
    uint32_t count;
    uint32_t latest[RECENT_CALLS]; /* The last entry of each bucket. */
    struct recent_call {
        uint32_t correlation, call;
        uint32_t earlier; /* The entry before it in its bucket. */
    } entries[RECENT_CALLS];
};

struct loading {
    struct flow *flow;
    struct keymap sites, shapes;
    struct idmap driving;    /* Threads that issue work or wait for it. */
    struct idmap threads;    /* Numbers them. */
    VEC(int64_t) busy_until; /* By thread: the end of its last call. */
    struct recent_calls *recent;
    uint32_t next_call;
    struct rebuild *rebuild; /* For a sampled process. */
    struct sampled_gpu sampled;
};

static const struct {
    const char *part;
    enum call_role role;
} roles[] = {
    {"GraphLaunch", CALL_GRAPH}, {"HostFunc", CALL_OTHER},     {"Launch", CALL_LAUNCH},
    {"Memset", CALL_LAUNCH},     {"Memcpy", CALL_COPY},        {"Synchronize", CALL_WAIT},
    {"Malloc", CALL_ALLOCATE},   {"Alloc", CALL_ALLOCATE},     {"Free", CALL_ALLOCATE},
    {"HostReg", CALL_ALLOCATE},  {"HostUnreg", CALL_ALLOCATE}, {"MemCreate", CALL_ALLOCATE},
    {"MemMap", CALL_ALLOCATE},   {"MemUnmap", CALL_ALLOCATE},  {"MemRelease", CALL_ALLOCATE},
    {"ModuleLoad", CALL_LOAD},   {"LibraryLoad", CALL_LOAD},   {"GraphInstantiate", CALL_LOAD},
};

enum call_role flow_role_of(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strstr(function, roles[i].part))
            return roles[i].role;
    return CALL_OTHER;
}

static struct site site_of(const struct profile *profile, const struct api_row *row)
{
    const char *name = profile_string(profile, row->name);
    struct site site = {row->name,         row->stack, row->thread, flow_role_of(name), .least_ns = INT64_MAX,
                        .a_call = NO_INDEX};
    site.may_wait = site.role == CALL_WAIT || text_equals(name, "cudaDeviceReset") ||
                    ((site.role == CALL_COPY || strstr(name, "Free")) && !strstr(name, "Async"));
    return site;
}

static void add_call(struct packed_calls *calls, struct call call)
{
    uint32_t index = calls->count++;
    packed_set(&calls->start, index, call.start);
    packed_set(&calls->end, index, call.end);
    packed_set(&calls->site, index, call.site);
    flow_set_link(&calls->correlation, index, call.correlation);
}

static void reserve_call_links(struct packed_calls *calls)
{
    struct packed *links[] = {&calls->correlation, &calls->after, &calls->work, &calls->awaited};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        packed_reserve(links[i], calls->count);
}

static void free_calls(struct packed_calls *calls)
{
    struct packed *members[] = {&calls->start, &calls->end,  &calls->correlation, &calls->site,
                                &calls->after, &calls->work, &calls->awaited};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        packed_free(members[i]);
}

static void add_work(struct packed_works *works, struct work work)
{
    uint32_t index = works->count++;
    packed_set(&works->start, index, work.start);
    packed_set(&works->end, index, work.end);
    packed_set(&works->shape, index, work.shape);
    flow_set_link(&works->call, index, work.call);
}

static void reserve_work_links(struct packed_works *works)
{
    struct packed *links[] = {&works->call, &works->previous, &works->after, &works->delay_ns,
                              &works->issued_late};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        packed_reserve(links[i], works->count);
}

static void free_works(struct packed_works *works)
{
    struct packed *members[] = {&works->start,    &works->end,   &works->shape,    &works->call,
                                &works->previous, &works->after, &works->delay_ns, &works->issued_late};
    for (size_t i = 0; i < COUNT_OF(members); i++)
        packed_free(members[i]);
}

static void take_call(struct loading *loading, const struct api_row *row)
{
    struct flow *flow = loading->flow;
    if (row->start == UNKNOWN || row->end < row->start)
        return;
    size_t thread = idmap_number(&loading->threads, row->thread);
    if (thread == loading->busy_until.count)
        vec_push(&loading->busy_until, UNKNOWN);
    if (row->end <= loading->busy_until.at[thread]) /* Inside another call. */
        return;
    loading->busy_until.at[thread] = row->end;
    int64_t key[] = {row->name, row->stack, row->thread};
    size_t number = keymap_number(&loading->sites, key, COUNT_OF(key));
    if (number == flow->sites.count) {
        vec_push(&flow->sites, site_of(flow->profile, row));
        if (flow->sites.at[number].role >= CALL_LAUNCH && flow->sites.at[number].role <= CALL_WAIT)
            idmap_put(&loading->driving, row->thread, 1);
    }
    flow->sites.at[number].least_ns = min64(flow->sites.at[number].least_ns, row->end - row->start);
    add_call(&flow->calls, (struct call){row->start, row->end, (uint32_t)row->correlation, (uint32_t)number});
}

/* Consecutive correlations get consecutive buckets, which the processor's cache rewards. */
static uint32_t bucket_of(uint32_t correlation)
{
    return (correlation + correlation / RECENT_CALLS * 40503) % RECENT_CALLS;
}

static void remember_call(struct recent_calls *recent, uint32_t correlation, uint32_t call)
{
    uint32_t *latest = &recent->latest[bucket_of(correlation)];
    recent->entries[++recent->count % RECENT_CALLS] = (struct recent_call){correlation, call, *latest};
    *latest = recent->count;
}

static uint32_t recall_call(const struct recent_calls *recent, uint32_t correlation)
{
    for (uint32_t number = recent->latest[bucket_of(correlation)];
         number && recent->count - number < RECENT_CALLS;) {
        const struct recent_call *entry = &recent->entries[number % RECENT_CALLS];
        if (entry->correlation == correlation)
            return entry->call;
        number = entry->earlier;
    }
    return NO_INDEX;
}

static uint32_t call_of(struct loading *loading, const struct placed_work *row)
{
    const struct flow *flow = loading->flow;
    for (; loading->next_call < flow->calls.count; loading->next_call++) {
        struct call call = flow_call(flow, loading->next_call);
        if (call.start > row->start + EARLY_NS)
            break;
        if (flow_site(flow, call)->role != CALL_WAIT)
            remember_call(loading->recent, call.correlation, loading->next_call);
    }
    return row->correlation == UNKNOWN ? NO_INDEX : recall_call(loading->recent, (uint32_t)row->correlation);
}

static uint32_t shape_of(void *context, enum row_kind kind, const void *row)
{
    struct loading *loading = context;
    struct flow *flow = loading->flow;
    const struct work_row *work = row;
    const struct copy_row *copy = row;
    struct shape shape = {kind, work->device, work->stream, work->stack, .in_graph = work->graph > 0};
    if (kind == ROW_KERNEL) {
        shape.name = ((const struct kernel_row *)row)->name;
    } else if (kind == ROW_REPLAY) {
        shape.kind = ROW_KERNEL;
        shape.in_graph = true;
    } else if (kind == ROW_COPY) {
        shape.copy_kind = copy->kind;
        shape.bytes = copy->bytes;
        shape.pageable = copy->source_kind == MEMORY_PAGEABLE || copy->target_kind == MEMORY_PAGEABLE;
    }
    size_t number = keymap_number(&loading->shapes, (const int64_t *)&shape, sizeof shape / sizeof(int64_t));
    if (number == flow->shapes.count)
        vec_push(&flow->shapes, shape);
    return (uint32_t)number;
}

static void take_placed(void *context, const struct placed_work *work)
{
    struct loading *loading = context;
    struct flow *flow = loading->flow;
    uint32_t call = call_of(loading, work);
    if (call != NO_INDEX && flow_call(flow, call).work == NO_INDEX)
        flow_set_link(&flow->calls.work, call, flow->works.count);
    add_work(&flow->works, (struct work){work->start, work->end, work->shape, call});
}

static void take_work(struct loading *loading, enum row_kind kind, const struct work_row *row)
{
    loading->flow->disturbed |= work_has_flag(row, WORK_DISTURBED);
    if (work_is_timed(row))
        take_placed(loading, &(struct placed_work){row->start, row->end, row->correlation,
                                                   shape_of(loading, kind, row)});
}

static void take_sampled(struct loading *loading, const struct batch *batch)
{
    rebuild_take(loading->rebuild, batch);
    if (batch->kind != ROW_SYNC)
        sampled_gpu_add(&loading->sampled, batch);
}

static void take_stall(struct loading *loading, const struct overhead_row *row)
{
    bool loads = row->kind == OVERHEAD_COMPILER || row->kind == OVERHEAD_MODULE_LOADING ||
                 row->kind == OVERHEAD_FUNCTION_LOADING;
    if (row->start != UNKNOWN && row->end > row->start && row->kind != OVERHEAD_QUEUE_FULL &&
        idmap_get(&loading->driving, row->thread) != UNKNOWN)
        vec_push(&loading->flow->stalls, (struct stall){row->start, row->end, loads});
}

HOT_PATH static bool take(void *context, const struct batch *batch)
{
    struct loading *loading = context;
    struct flow *flow = loading->flow;
    bool rebuilt = loading->rebuild && batch->kind != ROW_OVERHEAD;
    if (rebuilt)
        take_sampled(loading, batch);
    for (size_t i = 0; !rebuilt && i < batch->count; i++) {
        if (batch->kind == ROW_API)
            take_call(loading, batch_row(batch, i));
        else if (batch->kind == ROW_OVERHEAD)
            take_stall(loading, batch_row(batch, i));
        else
            take_work(loading, batch->kind, batch_row(batch, i));
    }
    bool full = (batch->kind == ROW_API ? flow->calls.count : flow->works.count) >= FLOW_MOST_ITEMS;
    flow->cut_short |= full;
    return !full;
}

/* Other threads, such as one that pins memory or polls events, do not hold the GPU's work back. */
static void keep_driving_threads(struct loading *loading)
{
    struct flow *flow = loading->flow;
    struct packed_calls kept = {0};
    if (loading->driving.count == loading->threads.count)
        return;
    for (uint32_t i = 0; i < flow->calls.count; i++)
        if (idmap_get(&loading->driving, flow_site(flow, flow_call(flow, i))->thread) != UNKNOWN)
            add_call(&kept, flow_call(flow, i));
    reserve_call_links(&kept);
    free_calls(&flow->calls);
    flow->calls = kept;
}

static void load_sampled(struct loading *loading, struct scan scan, bool no_nodes)
{
    struct flow *flow = loading->flow;
    rebuild_prepare(&scan);
    loading->rebuild = rebuild_new((struct rebuild_sink){shape_of, take_placed, loading, no_nodes});
    excerpt_scan(&flow->excerpt, flow->profile, flow->process, &scan, ordered_scan);
    rebuild_finish(loading->rebuild);
    flow->busy = sampled_gpu_finish(&loading->sampled, sampled_gpu_timed_ns(&loading->sampled), INT64_MAX);
}

static void load(struct flow *flow, const struct profile *profile, const struct process *process,
                 int64_t most_work, bool no_nodes)
{
    *flow = (struct flow){profile, process, excerpt_choose(profile, process, most_work),
                          .disturbed = process->rows[ROW_COUNTER] > 0};
    flow->traced = text_equals(process_engine(profile, process), "cupti");
    flow->unrecorded = excerpt_gaps(&flow->excerpt, process);
    struct loading loading = {flow, .recent = must_calloc(1, sizeof *loading.recent)};
    struct scan scan = {.kinds = KIND_BIT(ROW_API), .own_time = true, .visit = take, .context = &loading};
    scan.columns[ROW_API] = COLUMN_BIT(api, start) | COLUMN_BIT(api, end) | COLUMN_BIT(api, correlation) |
                            COLUMN_BIT(api, thread) | COLUMN_BIT(api, name) | COLUMN_BIT(api, stack);
    excerpt_scan(&flow->excerpt, profile, process, &scan, ordered_scan);
    reserve_call_links(&flow->calls);
    keep_driving_threads(&loading);

    scan.kinds = WORK_KINDS | KIND_BIT(ROW_OVERHEAD);
    scan.columns[ROW_KERNEL] =
        COLUMN_BIT(kernel, start) | COLUMN_BIT(kernel, end) | COLUMN_BIT(kernel, correlation) |
        COLUMN_BIT(kernel, device) | COLUMN_BIT(kernel, stream) | COLUMN_BIT(kernel, graph) |
        COLUMN_BIT(kernel, stack) | COLUMN_BIT(kernel, flags) | COLUMN_BIT(kernel, name);
    if (process->sampled)
        load_sampled(&loading, scan, no_nodes);
    else
        excerpt_scan(&flow->excerpt, profile, process, &scan, ordered_scan);
    reserve_work_links(&flow->works);
    flow_find_tuning(flow, &loading.driving);
    keymap_free(&loading.sites);
    keymap_free(&loading.shapes);
    idmap_free(&loading.driving);
    idmap_free(&loading.threads);
    vec_free(&loading.busy_until);
    free(loading.recent);
    flow_link(flow);
    flow->has_delays &= !process_is_light(profile, process); /* There they may come from rebuilding. */
    flow_describe(flow);
}

void flow_load(struct flow *flow, const struct profile *profile, const struct process *process,
               int64_t most_work)
{
    load(flow, profile, process, most_work, false);
}

void flow_load_for_loops(struct flow *flow, const struct profile *profile, const struct process *process)
{
    load(flow, profile, process, EXCERPT_WHOLE, true);
}

void flow_note_loss(const struct flow *flow, struct report *report)
{
    if (flow->cut_short)
        report_note(report, NOTE_WARNING,
                    "Only the first %s calls and launches of %s were analysed. Choose a part with --from "
                    "and --to.",
                    units_count(FLOW_MOST_ITEMS).text, health_title(flow->process).text);
}

bool flow_has_role(const struct flow *flow, enum call_role role)
{
    vec_each (site, &flow->sites)
        if (site->role == role)
            return true;
    return false;
}

bool flow_has_shape(const struct flow *flow, bool (*test)(const struct shape *shape))
{
    vec_each (shape, &flow->shapes)
        if (test(shape))
            return true;
    return false;
}

void flow_free(struct flow *flow)
{
    vec_free(&flow->sites);
    vec_free(&flow->shapes);
    vec_free(&flow->classes);
    vec_free(&flow->unrecorded);
    free_calls(&flow->calls);
    free_works(&flow->works);
    vec_free(&flow->stalls);
    vec_free(&flow->samples);
    vec_free(&flow->devices);
    vec_free(&flow->company_ns);
}
