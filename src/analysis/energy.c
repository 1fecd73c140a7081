#include "analysis/energy.h"

#include "base/text.h"
#include "profile/ordered.h"

struct reading {
    const struct profile *profile;
    bool (*visit)(void *context, const struct energy_use *use);
    void *context;
    struct idmap devices;
    VEC(struct level_row) last;
};

bool energy_is_reading(const struct profile *profile, const struct level_row *level)
{
    return text_equals(profile_string(profile, level->name), ENERGY_LEVEL);
}

/* The counter moves in steps, so a reading that repeats the last says nothing. It falls when it is reset. */
static bool take(void *context, const struct batch *batch)
{
    struct reading *reading = context;
    const struct level_row *rows = batch->rows;
    for (const struct level_row *row = rows; row < rows + batch->count; row++) {
        if (row->time == UNKNOWN || !energy_is_reading(reading->profile, row))
            continue;
        size_t number = idmap_number(&reading->devices, row->device);
        if (number == reading->last.count)
            vec_push(&reading->last, *row);
        struct level_row *last = &reading->last.at[number];
        struct energy_use use = {row->device, last->time, row->time, row->value - last->value};
        if (use.joules > 0 && use.end > use.start && !reading->visit(reading->context, &use))
            return false;
        *last = use.joules == 0 ? *last : *row;
    }
    return true;
}

void energy_each(const struct profile *profile, const struct process *process,
                 bool (*visit)(void *context, const struct energy_use *use), void *context)
{
    struct reading reading = {profile, visit, context};
    if (process->rows[ROW_LEVEL])
        ordered_scan(profile, process,
                     &(struct scan){KIND_BIT(ROW_LEVEL), .quiet = true, .visit = take, .context = &reading});
    idmap_free(&reading.devices);
    vec_free(&reading.last);
}
