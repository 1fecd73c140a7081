#include "monitor/exposition.h"

#include "base/file.h"
#include "monitor/sheet.h"

#include <unistd.h>

#define COMMAND_BYTES 300

static const char *estimated(const struct sheet *sheet)
{
    return sheet->member->follower.usage.estimated ? "true" : "false";
}

static void put_use(struct sheet *sheet, const struct work_use *use, const char *label, const char *value,
                    const char *kernel)
{
    enum family_measure measure = sheet->family->measure;
    if (use->count)
        sheet_put(
            sheet,
            LABELS(label, value, "kernel", kernel, "estimated", measure == SECONDS ? estimated(sheet) : ""),
            measure == SECONDS ? use->ns
            : measure == BYTES ? use->bytes
                               : use->count);
}

static void put_kinds(struct sheet *sheet)
{
    for (enum kernel_kind kind = 0; kind < KERNEL_KIND_COUNT; kind++)
        put_use(sheet, &sheet->gpu->kinds[kind], "kind", kinds_key(kind), "");
}

static void put_kind_errors(struct sheet *sheet)
{
    for (enum kernel_kind kind = 0; sheet->member->follower.usage.estimated && kind < KERNEL_KIND_COUNT;
         kind++)
        sheet_put(sheet, LABELS("kind", kinds_key(kind)),
                  estimate_known_figure(&sheet->gpu->kinds[kind].time).error_ns);
}

static void put_untimed(struct sheet *sheet)
{
    int64_t count = 0;
    for (const struct work_use *use = sheet->gpu->kinds; use < sheet->gpu->kinds + KERNEL_KIND_COUNT; use++)
        count += use->count - use->time.timed - use->time.guessed;
    sheet_put(sheet, NULL, count);
}

static void put_top_kernels(struct sheet *sheet)
{
    vec_each (kernel, &sheet->gpu->kernels)
        if (kernel->is_top)
            put_use(sheet, &kernel->use, "kind", kinds_key(kernel->kind), kernel->name);
}

static void put_copies(struct sheet *sheet)
{
    for (size_t kind = 0; kind < COPY_KIND_COUNT; kind++)
        put_use(sheet, &sheet->gpu->copies[kind], "direction", (const char *const[]){COPY_KIND_LABELS}[kind],
                "");
    put_use(sheet, &sheet->gpu->memsets, "direction", "memset", "");
}

static void put_replays(struct sheet *sheet)
{
    put_use(sheet, &sheet->gpu->replays, "kind", "", "");
}

static void put_busy(struct sheet *sheet)
{
    sheet_put(sheet, LABELS("estimated", estimated(sheet)), sheet->gpu->busy_ns);
}

static void put_busy_error(struct sheet *sheet)
{
    if (sheet->member->follower.usage.estimated && sheet->gpu->busy_ns != UNKNOWN)
        sheet_put(sheet, NULL, sheet->gpu->busy_error_ns);
}

static void put_memory(struct sheet *sheet)
{
    if (sheet->member->ended_at)
        return;
    sheet_put(sheet, LABELS("kind", "device", "partial", sheet->member->attached ? "true" : "false"),
              sheet->gpu->held_bytes);
    sheet_put(sheet, LABELS("kind", "tensors", "partial", "false"), sheet->gpu->tensor_bytes);
}

static void put_capacity(struct sheet *sheet)
{
    sheet_put(sheet, NULL, sheet->gpu->capacity_bytes);
}

static void put_steps(struct sheet *sheet)
{
    const struct step_totals *steps = &sheet->member->follower.stepping.totals;
    if (!steps->count)
        return;
    int64_t within = 0;
    for (size_t i = 0; i < STEP_BOUND_COUNT; i++) {
        char bound[16];
        snprintf(bound, sizeof bound, "%g", (double[]){STEP_BOUNDS_MS}[i] / 1000);
        sheet_put_part(sheet, "_bucket", LABELS("le", bound), within += steps->within[i], false);
    }
    sheet_put_part(sheet, "_bucket", LABELS("le", "+Inf"), steps->count, false);
    sheet_put_part(sheet, "_sum", NULL, steps->ns, true);
    sheet_put_part(sheet, "_count", NULL, steps->count, false);
}

static void put_usual_step(struct sheet *sheet)
{
    sheet_put(sheet, NULL, slowness_usual_ns(&sheet->member->follower.stepping.slowness));
}

static void put_unfinished(struct sheet *sheet)
{
    sheet_put(sheet, NULL,
              sheet->member->ended_at ? UNKNOWN : sheet->member->follower.failures.unfinished_ns);
}

static void put_share_of_waits(struct sheet *sheet, int64_t ns)
{
    const struct member *member = sheet->member;
    if (member->waits.span_ns && !member->ended_at)
        sheet_put(sheet, LABELS("estimated", estimated(sheet)),
                  real_to_int(fmin((double)ns / (double)member->waits.span_ns, 1) * NS_PER_S));
}

static void put_waiting(struct sheet *sheet)
{
    put_share_of_waits(sheet, sheet->member->waits.waited_ns);
}

static void put_lateness(struct sheet *sheet)
{
    put_share_of_waits(sheet, sheet->member->waits.late_ns);
}

static void put_triggers(struct sheet *sheet)
{
    for (enum trigger_kind kind = 0; kind < TRIGGER_KIND_COUNT; kind++)
        sheet_put(sheet, LABELS("trigger", trigger_label(kind)), sheet->member->triggered[kind]);
}

static void put_taken(struct sheet *sheet)
{
    for (enum trigger_kind kind = 0; kind < TRIGGER_KIND_COUNT; kind++)
        sheet_put(sheet, LABELS("trigger", trigger_label(kind)), sheet->member->taken[kind]);
}

static void put_skipped(struct sheet *sheet)
{
    for (size_t cause = 0; cause < SKIP_CAUSE_COUNT; cause++)
        sheet_put(sheet, LABELS("why", (const char *const[]){SKIP_CAUSE_LABELS}[cause]),
                  sheet->member->skipped[cause]);
}

static void put_losses(struct sheet *sheet)
{
    sheet_put(sheet, LABELS("where", "recording"), sheet->member->follower.dropped);
    sheet_put(sheet, LABELS("where", "reading"), sheet->member->follower.unread);
}

static void put_recorded(struct sheet *sheet)
{
    sheet_put(sheet, NULL, sheet->member->follower.earlier_bytes + sheet->member->follower.tail.bytes);
}

static void put_agent_cpu(struct sheet *sheet)
{
    sheet_put(sheet, NULL, sheet->member->agent_cpu_ns);
}

static void put_recording(struct sheet *sheet)
{
    const struct process *process = sheet->member->follower.tail.process;
    sheet_put(sheet, NULL, process && process->ending.how == ENDED_RUNNING);
}

static void put_info(struct sheet *sheet)
{
    char *command = must_strndup(sheet->member->command, COMMAND_BYTES);
    sheet_put(sheet, LABELS("engine", sheet->member->light ? ENGINE_LIGHT : ENGINE_CUPTI, "command", command),
              1);
    free(command);
}

static const struct family families[] = {
    {"process_info", "gauge", "A recorded process, with its masked command line.", OF_PROCESS, put_info},
    {"process_recording", "gauge", "1 while it is being recorded.", OF_PROCESS, put_recording},
    {"step_seconds", "histogram", "Steps of the main loop, or a server's tokens, as the host sees them.",
     OF_PROCESS, put_steps},
    {"usual_step_seconds", "gauge", "The median of the last 256 steps.", OF_PROCESS, put_usual_step, SECONDS},
    {"unfinished_seconds", "gauge", "How long a stream with work to do has finished none.", OF_PROCESS,
     put_unfinished, SECONDS},
    {"collective_wait_ratio", "gauge",
     "The share of a recent stretch that it waited in collectives for ranks on this host.", OF_PROCESS,
     put_waiting, RATIO},
    {"collective_late_ratio", "gauge",
     "The share by which it came to them later than the first, by its own doing.", OF_PROCESS, put_lateness,
     RATIO},
    {"gpu_busy_seconds_total", "counter", "Time in which the process had work running on the GPU.", OF_GPU,
     put_busy, SECONDS},
    {"gpu_busy_error_seconds_total", "counter", "How far an estimate of that may be off.", OF_GPU,
     put_busy_error, SECONDS},
    {"kernel_launches_total", "counter", "Kernels, also those in graphs, by kind.", OF_GPU, put_kinds},
    {"kernel_seconds_total", "counter", "Their time on the GPU.", OF_GPU, put_kinds, SECONDS},
    {"kernel_error_seconds", "gauge", "How far an estimate of that total may be off.", OF_GPU,
     put_kind_errors, SECONDS},
    {"kernel_untimed_launches_total", "counter",
     "Kernels that it lacks, such as those in graphs that are timed as a whole.", OF_GPU, put_untimed},
    {"top_kernel_launches_total", "counter", "Launches of the 20 kernels with most time.", OF_GPU,
     put_top_kernels},
    {"top_kernel_seconds_total", "counter", "Their time on the GPU.", OF_GPU, put_top_kernels, SECONDS},
    {"graph_replays_total", "counter", "Graph replays that are timed as a whole.", OF_GPU, put_replays},
    {"graph_replay_seconds_total", "counter", "Their time on the GPU, unless the kernels' time has it.",
     OF_GPU, put_replays, SECONDS},
    {"copies_total", "counter", "Copies and memsets.", OF_GPU, put_copies},
    {"copy_bytes_total", "counter", "Their bytes.", OF_GPU, put_copies, BYTES},
    {"copy_seconds_total", "counter", "Their time on the GPU.", OF_GPU, put_copies, SECONDS},
    {"memory_bytes", "gauge",
     "GPU memory that the process holds. If partial, only what it took after the attach.", OF_GPU,
     put_memory},
    {"memory_capacity_bytes", "gauge", "All the memory of the GPU.", OF_GPU, put_capacity},
    {"triggers_total", "counter", "Slow steps, stalls, faults and failures to allocate.", OF_PROCESS,
     put_triggers},
    {"snapshots_total", "counter", "Snapshots that its triggers took.", OF_PROCESS, put_taken},
    {"snapshots_skipped_total", "counter", "Snapshots that they would have taken.", OF_PROCESS, put_skipped},
    {"lost_records_total", "counter", "Records that these figures lack.", OF_PROCESS, put_losses},
    {"recorded_bytes_total", "counter", "What its recording has grown by.", OF_PROCESS, put_recorded},
    {"agent_cpu_seconds_total", "counter", "CPU time of warpspy's own threads in the process.", OF_PROCESS,
     put_agent_cpu, SECONDS},
};

static void put_own(FILE *file, struct family family, int64_t value)
{
    sheet_put(&(struct sheet){file, &family}, NULL, value);
}

static int64_t resident_bytes(void)
{
    char text[128];
    const char *second =
        file_read_small("/proc/self/statm", text, sizeof text) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE) : UNKNOWN;
}

static void put_monitor(FILE *file, struct monitor_figures own)
{
    put_own(file,
            (struct family){"updated_timestamp_seconds", "gauge", "When these figures were written.",
                            .measure = SECONDS},
            clock_wall());
    put_own(file,
            (struct family){"monitor_cpu_seconds_total", "counter", "CPU time of the warpspy command.",
                            .measure = SECONDS},
            clock_read(CLOCK_PROCESS_CPUTIME_ID));
    put_own(file, (struct family){"monitor_resident_bytes", "gauge", "Its memory."}, resident_bytes());
    put_own(file,
            (struct family){"unfollowed_processes_total", "counter",
                            "Processes that it could not record or follow."},
            own.unfollowed);
    put_own(file, (struct family){"snapshot_bytes", "gauge", "The size of the snapshots' folder."},
            own.snapshot_bytes);
    put_own(file, (struct family){"snapshot_limit_bytes", "gauge", "The most that it may hold."},
            own.snapshot_room_bytes);
}

char *exposition_write(const member_list *members, struct monitor_figures own)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        out_of_memory();
    put_monitor(file, own);
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        struct sheet sheet = {file, family};
        vec_each (member, members) {
            sheet.member = *member;
            if (sheet.member->command && family->scope == OF_PROCESS)
                family->put(&sheet);
            vec_each (gpu, &sheet.member->follower.usage.gpus)
                if (family->scope == OF_GPU && (sheet.gpu = gpu))
                    family->put(&sheet);
        }
    }
    if (fclose(file) != 0)
        out_of_memory();
    return text;
}
