#include "analysis/busy_sampled.h"

#include "base/real.h"

static struct estimate *stream_of(struct sampled_gpu *gpu, const struct process *process,
                                  const struct work_row *work)
{
    size_t number = idmap_number(&gpu->numbers, work->stream ^ (int64_t)(process->number << 40));
    return number < gpu->streams.count ? &gpu->streams.at[number] : vec_add(&gpu->streams);
}

static void see_issue(struct sampled_gpu *gpu, int64_t time)
{
    if (time <= 0)
        return;
    gpu->first_issued = gpu->first_issued ? min64(gpu->first_issued, time) : time;
    gpu->last_issued = max64(gpu->last_issued, time);
}

static ALWAYS_INLINE void add_row(struct sampled_gpu *gpu, const struct batch *batch, enum row_kind kind,
                                  const struct work_row *work)
{
    const struct stratum *stratum = process_stratum(batch->process, kind, work);
    /* Whole replays stand for their nodes. */
    if (stratum && stratum->is_node && !work_is_timed(work) && isnan(work_sampling(kind, work)->weight))
        return;
    struct estimate *stream = stream_of(gpu, batch->process, work);
    gpu->replays += kind == ROW_REPLAY;
    if (stratum && !isnan(stratum->nodes_ns) && work_is_timed(work)) {
        gpu->replay_gaps_ns += fmax((double)(work->end - work->start) - stratum->nodes_ns, 0);
        stream->timed_ns += work->end - work->start;
        stream->bias_ns += (double)max64(work_sampling(kind, work)->excess_error_ns, 0);
    } else {
        estimate_add(stream, batch->process, kind, work);
    }
    if (work_has_flag(work, WORK_COUNTED))
        see_issue(gpu, work_sampling(kind, work)->issued);
}

void sampled_gpu_add_folded(struct sampled_gpu *gpu, const struct folded *launches)
{
    struct estimate one = {0};
    estimate_add(&one, launches->process, ROW_KERNEL, launches->first);
    estimate_merge(stream_of(gpu, launches->process, AS_WORK(launches->first)), &one, launches->count);
    see_issue(gpu, launches->first->issued);
    see_issue(gpu, launches->last_issued);
}

HOT_PATH void sampled_gpu_add(struct sampled_gpu *gpu, const struct batch *batch)
{
    const struct kernel_row *kernels = batch->rows;
    for (size_t i = 0; batch->kind == ROW_KERNEL && i < batch->count; i++)
        add_row(gpu, batch, ROW_KERNEL, AS_WORK(&kernels[i]));
    for (size_t i = 0; batch->kind != ROW_KERNEL && i < batch->count; i++)
        add_row(gpu, batch, batch->kind, batch_row(batch, i));
}

int64_t sampled_gpu_timed_ns(const struct sampled_gpu *gpu)
{
    int64_t ns = 0;
    vec_each (stream, &gpu->streams)
        ns += stream->timed_ns;
    return ns;
}

/* Samples do not tell how far streams overlap: the truth lies between the busiest stream and the sum of all.
 */
struct figure sampled_gpu_finish(struct sampled_gpu *gpu, int64_t timed_ns, int64_t span_ns)
{
    struct estimate all = {0};
    int64_t least = timed_ns;
    vec_each (stream, &gpu->streams) {
        estimate_merge(&all, stream, 1);
        least = max64(least, estimate_ns(stream));
    }
    struct figure figure = estimate_figure(&all);
    int64_t most = min64(timed_ns + estimate_ns(&all) - all.timed_ns, span_ns);
    least = min64(least, most);
    figure.ns = least + (most - least) / 2;
    figure.estimated |= gpu->replays || figure.partial;
    if (!figure.partial)
        figure.error_ns += (most - least + 1) / 2 + real_to_int(round(gpu->replay_gaps_ns));
    idmap_free(&gpu->numbers);
    vec_free(&gpu->streams);
    return figure;
}
