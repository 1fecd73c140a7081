#include "import/trace/trace.h"

#include "base/text.h"

#include <ctype.h>

#define FIRST_WORD_ID (INT64_C(1) << 32)
#define MOST_LANES (1 << 20)
#define MOST_NAME_BYTES 1024
#define CHECK_EVERY 64

int64_t trace_id(struct trace *trace, const char *text)
{
    int64_t id = 0;
    if (!text || number_scaled(text, 0, &id))
        return id;
    return FIRST_WORD_ID + (int64_t)pool_add(&trace->words, text, strnlen(text, MOST_NAME_BYTES));
}

void trace_place(struct trace *trace, struct trace_event *event, int64_t pid, int64_t tid)
{
    size_t number = keymap_number(&trace->lane_numbers, (int64_t[]){pid, tid}, 2);
    if (number == trace->lanes.count) {
        size_t group = idmap_number(&trace->group_numbers, pid);
        if (group == trace->groups.count)
            vec_push(&trace->groups, (struct trace_group){pid, .device = UNKNOWN});
        vec_push(&trace->lanes, (struct trace_lane){group, tid, tid});
    }
    event->lane = &trace->lanes.at[number];
    event->group = &trace->groups.at[event->lane->group];
}

/* The number after `prefix`, and in `rest` what follows it. UNKNOWN if the text is otherwise. */
static int64_t number_after(const char *text, const char *prefix, char **rest)
{
    size_t length = strlen(prefix);
    return text_starts(text, prefix) && isdigit((uint8_t)text[length]) ? strtoll(text + length, rest, 10)
                                                                       : UNKNOWN;
}

/* Our export ends the name of a process with "(rank 3)" or "(process 1234)". */
static void adopt_our_process(struct trace *trace, struct trace_group *group)
{
    char *rest = NULL, *title = strrchr(group->name, '(');
    int64_t rank = title ? number_after(title, "(rank ", &rest) : UNKNOWN;
    int64_t pid = title ? number_after(title, "(process ", &rest) : UNKNOWN;
    struct part *part = rest && text_equals(rest, ")") ? trace_host(trace, group) : NULL;
    if (!part)
        return;
    char *command = must_strndup(group->name, (size_t)max64(title - group->name - 1, 0));
    part->process.command = builder_string(part->builder, command);
    part->process.rank = rank;
    part->process.pid = pid == UNKNOWN ? part->process.pid : pid;
    trace->origin = ORIGIN_CHROME;
    free(command);
}

void trace_name_group(struct trace *trace, struct trace_group *group, const char *name)
{
    char *rest = "";
    free(group->name);
    group->name = must_strndup(name, MOST_NAME_BYTES);
    const char *device = strstr(name, "/device:GPU:");
    group->kind = device ? GROUP_XLA_GPU : strstr(name, "/host:") ? GROUP_XLA_HOST : GROUP_NAMED;
    group->device = device ? number_after(device, "/device:GPU:", &rest) : number_after(name, "GPU ", &rest);
    if (group->device == UNKNOWN && group->kind == GROUP_NAMED) {
        adopt_our_process(trace, group);
    } else if (!device && text_starts(rest, " of ")) {
        vec_each (part, &trace->assembly.parts) /* The export names a GPU after its process has begun. */
            group->part = *part;
        trace->origin = ORIGIN_CHROME;
    }
}

void trace_name_lane(struct trace_lane *lane, const char *name)
{
    char *rest = "";
    int64_t thread = number_after(name, "thread ", &rest);
    lane->thread =
        thread >= 0 && (!*rest || *rest == ' ') && rest[strspn(rest, " ")] != '(' ? thread : lane->tid;
    free(lane->name);
    lane->name = must_strndup(name, MOST_NAME_BYTES);
}

struct part *trace_owner(struct trace *trace, const struct trace_group *group)
{
    struct assembly *assembly = &trace->assembly;
    return group && group->part    ? group->part
           : assembly->parts.count ? assembly->parts.at[0]
                                   : assembly_add_part(assembly, UNKNOWN);
}

struct part *trace_host(struct trace *trace, struct trace_group *group)
{
    if (group->part || group->pid <= 0 || group->pid >= FIRST_WORD_ID)
        return trace_owner(trace, group);
    struct part *first = trace_owner(trace, NULL);
    group->part =
        first && first->process.pid != UNKNOWN ? assembly_add_part(&trace->assembly, UNKNOWN) : first;
    if ((group->is_host = group->part))
        group->part->process.pid = group->pid;
    return group->part;
}

void trace_add_span(struct trace *trace, const struct trace_event *event, const char *category,
                    int64_t device, const struct arguments *arguments)
{
    struct part *part = trace_owner(trace, event->group);
    if (!part)
        return;
    struct span_row span;
    row_clear(&span);
    span.start = event->start;
    span.end = event->end;
    span.id = ++trace->spans;
    span.name = builder_string(part->builder, event->name);
    span.category = builder_string(part->builder, category);
    span.device = device;
    span.thread = device == UNKNOWN ? event->lane->thread : UNKNOWN;
    part_add(part, ROW_SPAN, &span, arguments);
}

void trace_add_range(struct part *part, const struct trace_event *event, const char *domain, bool instant)
{
    struct range_row range;
    row_clear(&range);
    range.start = event->start;
    range.end = event->end;
    range.thread = event->lane->thread;
    range.kind = instant                                   ? RANGE_MARK
                 : event->lane->thread == event->lane->tid ? RANGE_PUSH_POP
                                                           : RANGE_START_END;
    range.payload_kind = PAYLOAD_NONE;
    part_add_range(part, &range, event->name, domain);
}

bool trace_goes_on(struct trace *trace)
{
    if (trace->lanes.count > MOST_LANES)
        return error_set(trace->assembly.err, "it has more than %d threads and streams", MOST_LANES);
    return !trace->assembly.failed && (++trace->events % CHECK_EVERY || assembly_is_sound(&trace->assembly));
}

/* "thread 12 (python)" and "thread 12 loader" give their last words. */
static void label_thread(struct part *part, struct trace_lane *lane)
{
    char *name = lane->name;
    if (number_after(name, "thread ", &name) != UNKNOWN && *name == ' ')
        name++;
    if (*name == '(' && text_ends(name, ")"))
        *strrchr(name++, ')') = '\0';
    part_label(part, OBJECT_TASK, lane->thread, name);
}

bool trace_finish(struct trace *trace, bool sound, const char *path, int64_t epoch)
{
    sound = sound && trace_owner(trace, NULL);
    vec_each (lane, &trace->lanes) {
        const struct trace_group *group = &trace->groups.at[lane->group];
        if (sound && lane->name && lane->thread == lane->tid &&
            (group->is_host || group->kind == GROUP_XLA_HOST))
            label_thread(trace_owner(trace, group), lane);
        free(lane->name);
    }
    vec_each (group, &trace->groups) {
        if (group->is_host && group->name && group->part->process.command <= 0)
            group->part->process.command = builder_string(group->part->builder, group->name);
        free(group->name);
    }
    vec_free(&trace->lanes);
    vec_free(&trace->groups);
    keymap_free(&trace->lane_numbers);
    idmap_free(&trace->group_numbers);
    pool_free(&trace->words);
    return assembly_finish(&trace->assembly, sound, trace->origin, path, epoch);
}
