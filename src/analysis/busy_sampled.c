#include "analysis/busy_sampled.h"

#include "base/real.h"

void sampled_gpu_add(struct sampled_gpu *gpu, const struct batch *batch, const struct work_row *work)
{
    const struct stratum *stratum = process_stratum(batch->process, batch->kind, work);
    if (stratum && stratum->is_node)
        return;
    if (batch->kind == ROW_REPLAY) {
        gpu->replays++;
        if (stratum && work_is_timed(work) && (double)(work->end - work->start) > stratum->nodes_ns)
            gpu->replay_gaps_ns += (double)(work->end - work->start) - stratum->nodes_ns;
    }
    size_t number = idmap_number(&gpu->numbers, work->stream ^ (int64_t)(batch->process->number << 40));
    estimate_add(number < gpu->streams.count ? &gpu->streams.at[number] : vec_add(&gpu->streams),
                 batch->process, batch->kind, work);
    int64_t issued = work_sampling(batch->kind, work)->issued;
    if (issued > 0 && work_has_flag(work, WORK_COUNTED)) {
        gpu->first_issued = gpu->first_issued ? min64(gpu->first_issued, issued) : issued;
        gpu->last_issued = max64(gpu->last_issued, issued);
    }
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
