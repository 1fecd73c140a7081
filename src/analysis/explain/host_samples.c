#include "analysis/explain/host_samples.h"

#include "base/text.h"
#include "profile/stacks.h"

static bool take(void *context, const struct batch *batch)
{
    struct flow *flow = context;
    const struct cpu_sample_row *rows = batch->rows;
    for (const struct cpu_sample_row *row = rows; row < rows + batch->count; row++)
        if (row->stack && row->time != UNKNOWN)
            vec_push(&flow->samples, *row);
    return true;
}

static int by_thread_and_time(const void *a, const void *b)
{
    const struct cpu_sample_row *first = a, *second = b;
    int order = compare64(first->thread, second->thread);
    return order ? order : compare64(first->time, second->time);
}

void host_samples_load(struct flow *flow)
{
    struct scan scan = {KIND_BIT(ROW_CPU_SAMPLE), .quiet = true, .visit = take, .context = flow};
    if (flow->process->rows[ROW_CPU_SAMPLE])
        excerpt_scan(&flow->excerpt, flow->profile, flow->process, &scan, scan_process);
    vec_sort(&flow->samples, by_thread_and_time);
}

static size_t first_from(const struct flow *flow, int64_t thread, int64_t time)
{
    size_t low = 0, high = flow->samples.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_and_time(&flow->samples.at[middle], &(struct cpu_sample_row){time, thread}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the key's new count. */
static int64_t count(struct idmap *counts, int64_t key)
{
    idmap_put(counts, key, max64(idmap_get(counts, key), 0) + 1);
    return idmap_get(counts, key);
}

/* The most frequent line, and then its most frequent stack. A sample is of use only if it has a line. */
int64_t host_samples_before(const struct flow *flow, struct call call)
{
    if (!flow->samples.count || call.after == NO_INDEX)
        return 0;
    int64_t thread = flow_site(flow, call)->thread, line = 0, stack = 0, most = 0;
    size_t first = first_from(flow, thread, flow_call(flow, call.after).end),
           end = first_from(flow, thread, call.start);
    struct idmap by_line = {0}, by_stack = {0};
    for (size_t i = first; i < end; i++) {
        int64_t frame = stacks_user_frame(flow->profile, flow->samples.at[i].stack);
        if (flow->profile->frames.at[frame].line > 0 && count(&by_line, frame) > most) {
            most++;
            line = frame;
        }
    }
    most = 0;
    for (size_t i = first; line && i < end; i++) {
        int64_t own = flow->samples.at[i].stack;
        if (stacks_user_frame(flow->profile, own) == line && count(&by_stack, own) > most) {
            most++;
            stack = own;
        }
    }
    idmap_free(&by_line);
    idmap_free(&by_stack);
    return stack;
}

static char *describe_frame(const struct profile *profile, int64_t frame)
{
    const char *file = profile_text(profile, profile->frames.at[frame].source);
    char *function = stacks_function(profile, frame),
         *text = file ? must_asprintf("%s (%s)", function, text_basename(file)) : must_strdup(function);
    free(function);
    return text;
}

char *host_samples_describe(const struct profile *profile, int64_t stack)
{
    int64_t own = stacks_user_frame(profile, stack), innermost = stacks_shown(profile, stack), called = 0;
    for (int64_t id = innermost; id && id != own; id = stacks_caller(profile, id))
        called = id;
    if (!called)
        return must_strdup("at this line itself");
    char *outer = describe_frame(profile, called), *inner = describe_frame(profile, innermost);
    char *text = called == innermost ? must_asprintf("in %s", outer)
                                     : must_asprintf("in %s, most often down in %s", outer, inner);
    free(outer);
    free(inner);
    return text;
}
