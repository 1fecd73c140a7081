#include "analysis/health.h"
#include "analysis/summary/parts.h"
#include "analysis/view.h"

#define CALL_ROWS 40

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    struct totals *totals = totals_count(profile, KIND_BIT(ROW_API));
    parts_calls(totals, report, CALL_ROWS);
    parts_odd_calls(totals, report, 0);
    if (!totals->calls.items.count)
        health_note_empty(profile, report, "CUDA calls", "the profile holds none");
    parts_note_api_mode(profile, report);
    totals_free(totals);
    return true;
}

const struct view view_api = {"api", "Time in each CUDA function, with errors", build};
