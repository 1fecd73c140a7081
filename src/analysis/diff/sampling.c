#include "analysis/diff/sampling.h"

#include "base/text.h"
#include "table/units.h"

#define UNKNOWN_SHARE 0.01 /* Of the launches. Elapsed time answers for so few. */

/* Each way of recording costs the program its own time, and sees graphs in its own way. */
static const char *manner_of(const struct profile *profile)
{
    vec_each (process, &profile->processes)
        if ((*process)->sampled)
            return process_is_light(profile, *process) ? "with --light" : "with --graphs sample";
    return "in full";
}

char *sampling_obstacle(const struct profile *before, const struct profile *after,
                        const struct changes *changes)
{
    if (!text_equals(manner_of(before), manner_of(after)))
        return must_asprintf("A was recorded %s and B %s. Record both in one way", manner_of(before),
                             manner_of(after));
    for (size_t side = 0; side < 2; side++) {
        int64_t calls = 0;
        vec_each (change, &changes->items)
            calls += (side ? &change->after : &change->before)->amount.calls;
        if ((double)changes->unsampled[side] > UNKNOWN_SHARE * (double)calls)
            return must_asprintf(
                "%s has no sample of %s of its launches. Record for longer, or without --light",
                side ? "B" : "A", units_count(changes->unsampled[side]).text);
    }
    return NULL;
}
