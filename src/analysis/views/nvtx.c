#include "analysis/health.h"
#include "analysis/summary/parts.h"
#include "analysis/view.h"

static const char *why_no_ranges(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if ((*process)->info.origin == ORIGIN_ATTACH)
            return "NVTX takes no tool after a program's first range, so start it under warpspy or after "
                   "`warpspy env`";
    return "the program made none; nvtxRangePush and torch.cuda.nvtx.range do";
}

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct totals *totals = totals_count(profile, GPU_TIME_KINDS | KIND_BIT(ROW_RANGE));
    if (parts_ranges(totals, report, 0))
        report_note(report, NOTE_INFO,
                    "GPU time is that of the work launched or captured inside a range, whenever it ran. "
                    "The other times are the range's own, on the host.");
    else
        health_note_empty(profile, report, "NVTX ranges", why_no_ranges(profile));
    parts_note_bare_nodes(profile, report);
    health_note_estimates(profile, report);
    totals_free(totals);
    return true;
}

const struct view view_nvtx = {"nvtx", "NVTX ranges as a tree, with the GPU time launched inside each",
                               build};
