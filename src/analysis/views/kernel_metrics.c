#include "analysis/counter_tables.h"
#include "analysis/view.h"

#define SCREEN_ROWS 50

static bool build(const struct profile *profile, struct report *report, struct error *err)
{
    (void)err;
    counter_tables_by_kernel(profile, report, SCREEN_ROWS);
    return true;
}

const struct view view_kernel_metrics = {"kernel_metrics",
                                         "Each counter's min, max and mean by kernel; needs -m", build};
