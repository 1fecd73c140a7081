/* Rules about copies between the host and the GPU. */
#include "analysis/explain/rule.h"

#include "base/real.h"
#include "table/units.h"

#include <math.h>

/* Up to this size a copy costs more to start than to do. */
#define SMALL_BYTES (64 * 1024)
/* Uploads this small and this frequent could go together, whatever comes between them. */
#define BURST_BYTES 4096
#define BURST_NS (100 * NS_PER_US)
#define BURST_LEAST_COPIES 10
#define COPY_START_NS 2000
/* A pinned copy of this size shows what the link can do. */
#define TELLING_BYTES (1024 * 1024)

static const struct rule pageable_copies = {
    "pageable_copies",
    "Copies use pageable host memory",
    "copies of more than 64 KiB to or from memory that is not pinned" LEAST_SAVING,
    "Keep the host buffers pinned: allocate them once with cudaMallocHost or cudaHostRegister. Pinning a "
    "buffer "
    "for a single copy costs as much as it saves.",
    {[FRAMEWORK_PYTORCH] = "Use pin_memory=True, on the DataLoader or on tensors that are made once, and "
                           "copy with non_blocking=True. "
                           "Pinning a tensor for a single copy costs as much as it saves.",
     [FRAMEWORK_JAX] =
         "Keep the data on the GPU, or call jax.device_put for the next batch from another thread.",
     [FRAMEWORK_CUPY] =
         "Make the host arrays once with cupyx.empty_pinned, and copy with .set() and .get(out=...)."}};

static const struct rule small_copies = {
    "small_copies",
    "Data is copied in many small pieces",
    "10 or more copies of at most 64 KiB, each soon after another" LEAST_SAVING,
    "Gather the pieces in one buffer and copy that. Pass single values as kernel arguments.",
    {[FRAMEWORK_PYTORCH] = "Stack the pieces on the host and then move the result, or call .tolist() once."}};

static const struct rule no_overlap = {
    "no_overlap", "Copies and kernels take turns",
    "copies of more than 64 KiB that run while no kernel does" LEAST_SAVING,
    "Copy the next piece of data while the GPU works on this one: use pinned memory, asynchronous copies, "
    "and a separate stream (not the default stream) for each piece or for the copies."};

static bool is_large(const struct shape *shape)
{
    return shape && shape_is_transfer(shape) && shape->bytes > SMALL_BYTES;
}

static bool is_large_and_pageable(const struct shape *shape)
{
    return is_large(shape) && shape->pageable;
}

static bool is_small(const struct shape *shape)
{
    return shape && shape_is_transfer(shape) && shape->bytes >= 0 && shape->bytes <= SMALL_BYTES &&
           !shape->in_graph;
}

struct link {
    double bytes_per_ns;
    bool measured;
};

/* The best that a pinned copy did here, or else what is usual for the PCIe generation of such a GPU. */
static struct link find_link(const struct flow *flow)
{
    struct link link = {0};
    for (uint32_t i = 0; i < flow->works.count; i++) {
        struct work work = flow_work(flow, i);
        const struct shape *shape = flow_shape(flow, work);
        if (is_large(shape) && !shape->pageable && shape->bytes >= TELLING_BYTES && work.end > work.start)
            link = (struct link){
                fmax(link.bytes_per_ns, (double)shape->bytes / (double)(work.end - work.start)), true};
    }
    const struct device_row *device = process_device(flow->process, flow->devices.at[0]);
    int64_t major = device ? device->major : 0;
    return link.measured ? link : (struct link){major >= 9 ? 50 : major == 8 ? 24 : 12};
}

static int64_t pinned_ns(const struct link *link, const struct flow *flow, struct work work)
{
    const struct shape *shape = flow_shape(flow, work);
    double ns = (double)(work.end - work.start);
    return real_to_int(shape->pageable ? fmin(ns, COPY_START_NS + (double)shape->bytes / link->bytes_per_ns)
                                       : ns);
}

static void pinned_call(const void *unused, const struct flow *flow, uint32_t call, struct call_cost *cost)
{
    (void)unused;
    const struct shape *shape = flow_issued(flow, flow_call(flow, call));
    if (is_large_and_pageable(shape)) {
        cost->own = min64(cost->own, LAUNCH_LATENCY_NS);
        cost->tail = min64(cost->tail, COPY_START_NS);
    }
}

static void pinned_work(const void *link, const struct flow *flow, uint32_t index, struct work_cost *cost)
{
    struct work work = flow_work(flow, index);
    if (is_large_and_pageable(flow_shape(flow, work))) {
        cost->duration = pinned_ns(link, flow, work);
        cost->spacing = min64(cost->spacing, LAUNCH_LATENCY_NS);
    }
}

static struct shown rate(double bytes_per_ns)
{
    return units_show(UNIT_BYTES_PER_S, &(struct cell){true, .real = bytes_per_ns * NS_PER_S});
}

static void judge_pageable(struct inquiry *inquiry, const struct link *link)
{
    const struct flow *flow = inquiry->flow;
    struct blames blames = {0};
    int64_t bytes = 0, count = 0, ns = 0;
    for (uint32_t i = inquiry->window.first_work; i < inquiry->window.end_work; i++) {
        struct work work = flow_work(flow, i);
        const struct shape *shape = flow_shape(flow, work);
        if (!is_large_and_pageable(shape))
            continue;
        int64_t start = work.start, end = work.end;
        if (work.call != NO_INDEX) { /* The driver stages the data before an upload and after a download. */
            struct call call = flow_call(flow, work.call);
            if (call.awaited == i) {
                start = min64(start, call.start + flow_blocked_ns(flow, call));
                end = max64(end, call.end);
            }
            blames_add(&blames, flow, work.call, start, end);
        }
        bytes += shape->bytes;
        ns += end - start;
        count++;
    }
    if (ns > 0)
        inquiry_report(inquiry, &pageable_copies,
                       inquiry_saving(inquiry, &(struct change){pinned_call, pinned_work, link}), &blames,
                       "%s cop%s moved %s in %s, at %s. From pinned memory, %s %s.", units_count(count).text,
                       count == 1 ? "y" : "ies", units_bytes(bytes).text, units_ns(ns).text,
                       rate((double)bytes / (double)ns).text,
                       link->measured ? "copies here reach" : "such a GPU usually reaches",
                       rate(link->bytes_per_ns).text);
    blames_free(&blames);
}

struct merging {
    const struct link *link;
    bool *merged; /* By call: a copy that could join an earlier one, or the wait for it. */
};

static void merged_call(const void *context, const struct flow *flow, uint32_t call, struct call_cost *cost)
{
    if (((const struct merging *)context)->merged[call])
        *cost = (struct call_cost){cost->gap > flow->long_gap_ns ? cost->gap : 0};
}

static void merged_work(const void *context, const struct flow *flow, uint32_t index, struct work_cost *cost)
{
    const struct merging *merging = context;
    struct work work = flow_work(flow, index);
    if (work.call != NO_INDEX && merging->merged[work.call])
        *cost = (struct work_cost){
            .duration = real_to_int((double)flow_shape(flow, work)->bytes / merging->link->bytes_per_ns)};
}

static bool joins(const struct flow *flow, struct call call, uint32_t copy_before, uint32_t issued_before)
{
    const struct shape *shape = flow_issued(flow, call);
    if (copy_before == NO_INDEX)
        return false;
    struct work before = flow_work(flow, flow_call(flow, copy_before).work);
    if (shape_is_upload(shape) != shape_is_upload(flow_shape(flow, before)))
        return false;
    if (copy_before == issued_before)
        return flow_gap_ns(flow, call) <= flow->long_gap_ns;
    return shape_is_upload(shape) && shape->bytes <= BURST_BYTES &&
           flow_work(flow, call.work).start - before.start < BURST_NS;
}

static void judge_small(struct inquiry *inquiry, const struct link *link)
{
    const struct flow *flow = inquiry->flow;
    struct merging merging = {link, must_calloc(flow->calls.count + 1, sizeof(bool))};
    uint32_t copy_before = NO_INDEX, issued_before = NO_INDEX;
    struct blames blames = {0};
    int64_t bytes = 0;
    for (uint32_t i = inquiry->window.first_call; i < inquiry->window.end_call; i++) {
        struct call call = flow_call(flow, i);
        if (flow_site(flow, call)->role == CALL_WAIT && issued_before == copy_before &&
            copy_before != NO_INDEX)
            merging.merged[i] = merging.merged[copy_before];
        if (is_small(flow_issued(flow, call))) {
            if ((merging.merged[i] = joins(flow, call, copy_before, issued_before))) {
                blames_add(&blames, flow, i, call.start, call.end);
                bytes += flow_issued(flow, call)->bytes;
            }
            copy_before = i;
        }
        issued_before = call.work == NO_INDEX ? issued_before : i;
    }
    if (blames.count >= BURST_LEAST_COPIES)
        inquiry_report(inquiry, &small_copies,
                       inquiry_saving(inquiry, &(struct change){merged_call, merged_work, &merging}), &blames,
                       "%s copies of %s on average could each have gone with the one before. Their calls "
                       "alone took %s each.",
                       units_count(blames.count).text, units_bytes(bytes / blames.count).text,
                       units_ns(blames.ns / blames.count).text);
    blames_free(&blames);
    free(merging.merged);
}

/* The time that a set of intervals covers. They are added in order of their start. */
struct cover {
    int64_t ns, until;
};

static void cover_add(struct cover *cover, struct work work)
{
    cover->ns += max64(0, work.end - max64(work.start, cover->until));
    cover->until = max64(cover->until, work.end);
}

struct hiding {
    const struct link *link;
    double share; /* Of what each large copy would take from pinned memory. */
};

static int64_t hidden_ns(const struct hiding *hiding, const struct flow *flow, uint32_t index)
{
    struct work work = flow_work(flow, index);
    return is_large(flow_shape(flow, work))
               ? real_to_int(hiding->share * (double)pinned_ns(hiding->link, flow, work))
               : 0;
}

static void hidden_call(const void *hiding, const struct flow *flow, uint32_t index, struct call_cost *cost)
{
    struct call call = flow_call(flow, index);
    if (call.work != NO_INDEX && call.awaited == call.work)
        cost->own = max64(0, cost->own - hidden_ns(hiding, flow, call.work));
}

static void hidden_work(const void *hiding, const struct flow *flow, uint32_t work, struct work_cost *cost)
{
    cost->duration -= hidden_ns(hiding, flow, work);
}

static void judge_overlap(struct inquiry *inquiry, const struct link *link)
{
    const struct flow *flow = inquiry->flow;
    struct cover copying = {0}, computing = {0}, either = {0};
    struct blames blames = {0};
    int64_t pinned = 0;
    for (uint32_t i = inquiry->window.first_work; i < inquiry->window.end_work; i++) {
        struct work work = flow_work(flow, i);
        const struct shape *shape = flow_shape(flow, work);
        if (!is_large(shape) && shape->kind != ROW_KERNEL)
            continue;
        cover_add(is_large(shape) ? &copying : &computing, work);
        cover_add(&either, work);
        pinned += is_large(shape) ? pinned_ns(link, flow, work) : 0;
        if (is_large(shape) && work.call != NO_INDEX)
            blames_add(&blames, flow, work.call, work.start, work.end);
    }
    int64_t both = copying.ns + computing.ns - either.ns;
    int64_t hidable = min64(min64(pinned, copying.ns), computing.ns) - both;
    if (inquiry_matters(inquiry, hidable)) {
        struct hiding hiding = {link, (double)hidable / (double)pinned};
        inquiry_report(inquiry, &no_overlap,
                       inquiry_saving(inquiry, &(struct change){hidden_call, hidden_work, &hiding}), &blames,
                       "copies ran for %s and kernels for %s, but both at once for only %s.",
                       units_ns(copying.ns).text, units_ns(computing.ns).text, units_ns(both).text);
    }
    blames_free(&blames);
}

void rules_of_copies(struct inquiry *inquiry)
{
    if (!inquiry->flow->process->rows[ROW_COPY])
        return;
    struct link link = find_link(inquiry->flow);
    if (flow_has_shape(inquiry->flow, is_large_and_pageable))
        judge_pageable(inquiry, &link);
    if (flow_has_shape(inquiry->flow, is_small))
        judge_small(inquiry, &link);
    if (flow_has_shape(inquiry->flow, is_large))
        judge_overlap(inquiry, &link);
}
