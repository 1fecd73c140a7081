#include "page/thread_job.h"

#include "base/text.h"
#include "profile/scan.h"
#include "timeline/walk.h"

struct wanted {
    int64_t thread, stack;
};

static bool find_stack(void *context, const struct batch *batch)
{
    struct wanted *wanted = context;
    const struct api_row *calls = batch->rows;
    for (size_t i = 0; i < batch->count && !wanted->stack; i++)
        wanted->stack = calls[i].thread == wanted->thread ? calls[i].stack : 0;
    return !wanted->stack;
}

static const char *job_in(const struct profile *profile, int64_t stack)
{
    const char *outermost = NULL;
    for (int64_t id = stack; id; id = profile->frames.at[id].parent) {
        const struct frame_row *frame = &profile->frames.at[id];
        const char *name = profile_text(profile, frame->name), *file = profile_string(profile, frame->source);
        if (frame->kind != FRAME_PYTHON || !name || text_ends(file, "/threading.py") ||
            text_ends(file, "/futures/thread.py"))
            continue;
        if (strstr(file, "/torch/") && text_ends(name, "backward"))
            return "backward";
        outermost = name;
    }
    return outermost;
}

const char *thread_job(const struct timeline *timeline, const struct track *calls)
{
    const struct profile *profile = timeline->profile;
    struct walk walk = walk_begin(timeline, timeline_lane(timeline, calls, 0));
    walk_to(&walk, INT64_MAX);
    int64_t last = profile->first_time + walk.past.leader.start;
    struct wanted wanted = {calls->key.owner};
    struct scan scan = {KIND_BIT(ROW_API), .from = last, .to = last + 1, .visit = find_stack,
                        .context = &wanted};
    scan.columns[ROW_API] = COLUMN_BIT(api, thread) | COLUMN_BIT(api, stack);
    scan_process(profile, profile->processes.at[calls->process], &scan);
    return job_in(profile, wanted.stack);
}
