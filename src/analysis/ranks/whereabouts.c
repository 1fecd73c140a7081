#include "analysis/ranks/whereabouts.h"

#include "base/text.h"
#include "profile/frames.h"
#include "profile/scan.h"
#include "profile/stacks.h"

struct looking {
    int64_t threads[2];
    struct whereabouts found[2];
};

static void see(struct looking *looking, int64_t thread, struct whereabouts seen)
{
    for (size_t i = 0; i < COUNT_OF(looking->threads); i++)
        if (thread == looking->threads[i] && seen.time >= looking->found[i].time && (seen.stack || seen.call))
            looking->found[i] = seen;
}

static bool visit(void *context, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct api_row *call = batch_row(batch, i);
        const struct cpu_sample_row *sample = batch_row(batch, i);
        const struct whereabouts_row *look = batch_row(batch, i);
        if (batch->kind == ROW_API)
            see(context, call->thread,
                (struct whereabouts){max64(call->start, call->end), call->stack, call->range, call->name,
                                     call->end == UNKNOWN, call->end == UNKNOWN});
        else if (batch->kind == ROW_CPU_SAMPLE)
            see(context, sample->thread, (struct whereabouts){sample->time, sample->stack, .is_look = true});
        else
            see(context, look->thread,
                (struct whereabouts){look->time, look->stack, 0, look->call, look->call != 0, true});
    }
    return true;
}

struct whereabouts whereabouts_find(const struct profile *profile, const struct process *process,
                                    int64_t thread, int64_t since)
{
    struct looking looking = {{thread, process->info.pid}};
    scan_process(profile, process,
                 &(struct scan){KIND_BIT(ROW_API) | KIND_BIT(ROW_CPU_SAMPLE) | KIND_BIT(ROW_WHEREABOUTS),
                                .from = since, .to = INT64_MAX, .unfiltered = true, .quiet = true,
                                .visit = visit, .context = &looking});
    const struct whereabouts *own = &looking.found[0], *first = &looking.found[1];
    return own->is_look || own->time > first->time ? *own : *first;
}

char *whereabouts_describe(const struct profile *profile, const struct whereabouts *where, bool is_running)
{
    int64_t own = stacks_user_frame(profile, where->stack), innermost = stacks_shown(profile, where->stack);
    if (!own && !where->call)
        return NULL;
    char *line = stacks_location(profile, own), *range = frames_path(profile, where->range),
         *inside = where->call        ? must_strdup(profile_string(profile, where->call))
                   : innermost != own ? stacks_function(profile, innermost)
                                      : NULL;
    char *text = must_asprintf("%s%s%s%s%s%s%s.",
                               !where->is_look ? "Its last CUDA call was"
                               : is_running    ? "It is"
                                               : "It was",
                               !inside          ? ""
                               : where->is_look ? " in "
                                                : " ",
                               inside ? inside : "",
                               !line    ? ""
                               : inside ? ", at "
                                        : " at ",
                               line ? line : "", range ? ", in the range " : "", range ? range : "");
    free(line);
    free(range);
    free(inside);
    return text;
}
