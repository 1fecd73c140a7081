/* The writer of segments, fed through a ring as the agent feeds it, and the reader that joins them. */
#include "support.h"

#include "base/scratch.h"
#include "format/names.h"
#include "format/recovery.h"
#include "format/series.h"
#include "profile/load.h"
#include "profile/scan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define EPOCH (1700000000 * NS_PER_S)
#define REMEMBERED 512
#define BLOCKS 16
#define MOST_SEGMENTS 256

/* A kernel's name and range are made from its `registers`, so that a reader can tell what they should be. */
struct program {
    char folder[32], first[PATH_MAX];
    struct ring *ring;
    struct series series;
    struct writer *writer;
    int fd, shared_id;
    uint64_t seed;
    int64_t now, kernels, strings, frames, root;
    struct remembered {
        int64_t number, name, frame;
    } remembered[REMEMBERED];
    bool held[BLOCKS];
    struct ended {
        int64_t kernels;
        bool held[BLOCKS];
    } ended[MOST_SEGMENTS];
};

#define PUT(program, kind, row) assert_true(ring_put_row((program)->ring, kind, &(row), sizeof(row)))

static int64_t put_string(struct program *program, const char *text)
{
    assert_true(ring_put_string(program->ring, (uint32_t)++program->strings, text, strlen(text)));
    return program->strings;
}

static int64_t put_frame(struct program *program, int64_t parent, int64_t name)
{
    struct frame_row frame = {++program->frames, parent, FRAME_RANGE, name, 0, UNKNOWN, UNKNOWN, 0};
    PUT(program, ROW_FRAME, frame);
    return frame.id;
}

static void use_file(struct program *program, int fd)
{
    writer_free(program->writer);
    program->fd = fd;
    program->writer = writer_new(fd);
    live_state_watch(program->series.live, program->writer);
}

static struct program *program_new(uint64_t seed)
{
    struct program *program = must_calloc(1, sizeof *program);
    *program = (struct program){"segments-XXXXXX", .seed = seed, .now = EPOCH};
    assert_non_null(mkdtemp(program->folder));
    snprintf(program->first, sizeof program->first, "%s/host.1.wspy", program->folder);
    return program;
}

static void start(struct program *program, int64_t segment_bytes)
{
    struct stat info;
    int fd = open(program->first, O_WRONLY | O_CREAT | O_APPEND, 0600);
    assert_int_equal(fstat(fd, &info), 0);
    program->ring = ring_create(NULL);
    program->shared_id = ring_share(program->ring, program->first, info.st_ino);
    program->series = (struct series){program->first, segment_bytes};
    assert_true(series_begin(&program->series, fd, program->ring, program->now));
    ring_commit(program->ring, &(struct ring_commit){.file_size = SEGMENT_HEAD_BYTES});
    use_file(program, fd);
    struct process_row process = {EPOCH, 1,       0,       0,         put_string(program, "command"),
                                  0,     UNKNOWN, UNKNOWN, ORIGIN_RUN};
    struct label_row label = {OBJECT_STREAM, 7, put_string(program, "label"), 0};
    PUT(program, ROW_PROCESS, process);
    PUT(program, ROW_LABEL, label);
    program->root = put_frame(program, 0, put_string(program, "root"));
}

static void launch(struct program *program, int64_t number)
{
    char text[32];
    struct remembered *known = &program->remembered[number % REMEMBERED];
    if (!known->name || known->number != number) {
        snprintf(text, sizeof text, "name%" PRId64, number);
        *known = (struct remembered){number, put_string(program, text)};
        known->frame = put_frame(program, program->root, known->name);
    }
    struct kernel_row kernel;
    row_clear(&kernel);
    kernel.start = program->now += 1000;
    kernel.end = kernel.start + 500;
    kernel.correlation = ++program->kernels;
    kernel.name = known->name;
    kernel.range = known->frame;
    kernel.registers = number;
    PUT(program, ROW_KERNEL, kernel);
}

static void allocate_or_release(struct program *program)
{
    int64_t block = (int64_t)(random_next(&program->seed) % BLOCKS);
    struct memory_row row = {program->now += 1000,
                             0,
                             program->held[block] ? MEMORY_RELEASE : MEMORY_ALLOCATE,
                             MEMORY_DEVICE,
                             block,
                             1024,
                             0,
                             1,
                             UNKNOWN};
    program->held[block] = !program->held[block];
    PUT(program, ROW_MEMORY, row);
}

static void drain(struct program *program)
{
    int64_t before = writer_size(program->writer);
    struct ring_commit commit = {ring_read(program->ring, program->writer, RING_BYTES)};
    assert_true(writer_flush(program->writer));
    commit.file_size = ring_last_commit(program->ring)->file_size + writer_size(program->writer) - before;
    ring_commit(program->ring, &commit);
    struct ended *ended = &program->ended[program->series.head.number];
    ended->kernels = program->kernels;
    memcpy(ended->held, program->held, sizeof ended->held);
    if (series_let_names_go(&program->series, program->ring, program->now))
        memset(program->remembered, 0, sizeof program->remembered);
}

static void next_segment(struct program *program)
{
    char path[PATH_MAX];
    int fd =
        series_next(&program->series, program->ring, program->writer, program->now += 1000, INT64_MAX, path);
    assert_true(fd >= 0 && program->series.head.number < MOST_SEGMENTS);
    close(program->fd);
    use_file(program, fd);
}

static void stop(struct program *program)
{
    drain(program);
    assert_false(live_state_is_incomplete(program->series.live));
    ring_unshare(program->ring, program->shared_id);
    ring_retire(program->ring);
    writer_free(program->writer);
    close(program->fd);
    series_free(&program->series);
}

static void program_free(struct program *program)
{
    scratch_remove(program->folder);
    free(program);
}

struct seen {
    const struct profile *profile;
    int64_t next_kernel;
    bool held[BLOCKS];
};

static bool check_rows(void *context, const struct batch *batch)
{
    struct seen *seen = context;
    const struct profile *profile = seen->profile;
    for (size_t i = 0; i < batch->count; i++) {
        const struct kernel_row *kernel = batch_row(batch, i);
        const struct memory_row *memory = batch_row(batch, i);
        if (batch->kind == ROW_MEMORY) {
            assert_true(seen->held[memory->address] == (memory->action == MEMORY_RELEASE));
            assert_true(memory->time >= profile->first_time);
            seen->held[memory->address] = !seen->held[memory->address];
            continue;
        }
        char text[32];
        snprintf(text, sizeof text, "name%" PRId64, kernel->registers);
        const struct frame_row *frame = &profile->frames.at[kernel->range];
        assert_int_equal(kernel->correlation, seen->next_kernel++);
        assert_string_equal(profile_string(profile, kernel->name), text);
        assert_string_equal(profile_string(profile, frame->name), text);
        assert_string_equal(profile_string(profile, profile->frames.at[frame->parent].name), "root");
    }
    return true;
}

/* Reads the segments from `from` to `to`, and none but those. */
static void check_run(const struct program *program, int64_t from, int64_t to)
{
    char path[PATH_MAX];
    struct error err;
    struct recorded_files files = {0};
    for (int64_t number = from; number <= to; number++)
        files_add(&files, number && names_segment(program->first, number, path) ? path : program->first);
    struct profile *profile = profile_new();
    const struct process *process = profile_add_files(profile, &files, false, &err);
    assert_non_null(process);
    struct seen seen = {profile, from ? program->ended[from - 1].kernels + 1 : 1};
    scan_profile(profile, &(struct scan){KIND_BIT(ROW_KERNEL) | KIND_BIT(ROW_MEMORY), .visit = check_rows,
                                         .context = &seen});
    assert_int_equal(seen.next_kernel, program->ended[to].kernels + 1);
    assert_memory_equal(seen.held, program->ended[to].held, sizeof seen.held);
    assert_string_equal(profile_string(profile, process->info.command), "command");
    assert_string_equal(process_label(profile, process, OBJECT_STREAM, 7), "label");
    assert_int_equal(process->labels.count, 1);
    assert_int_equal(process->gaps.count, 0);
    assert_int_equal(process->first_time, from ? process->info.time : EPOCH);
    assert_true(process->lacks_start == (from > 0) && !process->lacks_middle);
    profile_free(profile);
}

static void any_run_of_segments_has_every_name_and_each_row_once(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct program *program = program_new(seed);
        start(program, 1 + (int64_t)(random_next(&program->seed) % 4000));
        for (int pass = 0; pass < 30; pass++) {
            for (uint64_t left = random_next(&program->seed) % 200; left--;)
                if (random_next(&program->seed) % 10)
                    launch(program, (int64_t)(random_next(&program->seed) % (seed * 50)));
                else
                    allocate_or_release(program);
            drain(program);
            if (series_is_full(&program->series, program->ring, 0))
                next_segment(program);
        }
        int64_t last = program->series.head.number;
        stop(program);
        assert_true(last >= 3);
        for (int64_t from = 0; from <= last; from++) {
            check_run(program, from, last);
            check_run(program, from,
                      from + (int64_t)(random_next(&program->seed) % (uint64_t)(last - from + 1)));
        }
        program_free(program);
    }
}

static void names_that_keep_changing_leave_the_openings_flat(void **state)
{
    (void)state;
    struct program *program = program_new(1);
    start(program, 1);
    int64_t early_bytes = 0;
    for (int pass = 1; pass <= 150; pass++) {
        for (int i = 0; i < 10000; i++)
            launch(program, program->kernels);
        drain(program);
        if (pass % 30 == 0)
            next_segment(program);
        early_bytes = pass == 30 ? program->series.head.opening_end : early_bytes;
    }
    launch(program, program->kernels - 1); /* By the ids that it had in the segment before. */
    assert_true(program->series.head.opening_end < 2 * early_bytes);
    stop(program);
    check_run(program, 5, 5);
    check_run(program, 4, 5);
    program_free(program);
}

/* The child dies with its next segment in each state that a kill can leave it in. */
static void a_kill_between_two_segments_loses_and_doubles_nothing(void **state)
{
    (void)state;
    for (int stage = 0; stage < 3; stage++) {
        struct program *program = program_new(1);
        char second[PATH_MAX], draft[PATH_MAX];
        assert_true(names_segment(program->first, 1, second) && names_draft_segment(program->first, draft));
        pid_t child = fork();
        if (!child) {
            start(program, 1);
            launch(program, 1);
            drain(program);
            launch(program, 1);
            next_segment(program);
            if (stage == 0)
                rename(second, draft);
            if (stage == 2) {
                ring_read(program->ring, program->writer, RING_BYTES);
                writer_flush(program->writer);
            }
            _exit(0);
        }
        waitpid(child, NULL, 0);
        if (stage)
            unlink(program->first);
        assert_int_equal(recovery_fold(program->first), RECOVERY_FOLDED);
        assert_int_equal(recovery_fold(program->first), RECOVERY_NO_RING);
        assert_int_not_equal(access(draft, F_OK), 0);
        program->ended[0].kernels = stage ? 1 : 2;
        program->ended[1].kernels = 2;
        check_run(program, !!stage, !!stage);
        program_free(program);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_run_of_segments_has_every_name_and_each_row_once),
        cmocka_unit_test(names_that_keep_changing_leave_the_openings_flat),
        cmocka_unit_test(a_kill_between_two_segments_loses_and_doubles_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
