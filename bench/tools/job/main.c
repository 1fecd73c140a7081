/* Writes the recordings of a simulated job, and prints what is true of it as JSON. */
#include "job.h"

#include "base/file.h"

#include <inttypes.h>

struct job_options options;

void out_of_memory(void)
{
    abort();
}

static void print_truth(const struct job *job)
{
    const struct rank *culprit = &job->ranks[options.culprit];
    int line = options.fault == FAULT_SLOW_HOST      ? LINE_LOAD
               : options.fault == FAULT_SLOW_GPU     ? LINE_BACKWARD
               : options.fault == FAULT_NEVER_ISSUED ? LINE_SAVE
               : options.fault == FAULT_NONE         ? 0
                                                     : (int)job_op(job, culprit, job->fault_op)->line;
    printf("{\"rank\": %" PRId64 ", \"line\": %d, \"clocks\": [", options.culprit, line);
    for (int64_t host = 0; host < job->rank_count / options.tensor; host++)
        printf("%s%" PRId64, host ? ", " : "", job_clock_ahead(host));
    puts("]}");
}

int main(int argc, char **argv)
{
    const struct number_option all[] = {JOB_OPTIONS(OPTION_ENTRY)};
    if (!read_options(argc, argv, all, COUNT_OF(all)) || options.steps < 2 ||
        (options.graph && (options.light || options.fault == FAULT_DIFFERENT)) ||
        min64(min64(options.tensor, options.data),
              min64(options.stages, min64(options.batches, options.layers))) < 1 ||
        options.culprit >= options.tensor * options.data * options.stages ||
        (uint64_t)options.fault >= FAULT_COUNT)
        return show_usage("generate-job", all, COUNT_OF(all));
    struct job job = job_simulate();
    struct error err;
    bool good = file_make_folders(argv[1]) || error_errno(&err, "cannot make %s", argv[1]);
    for (int64_t number = 0; good && number < job.rank_count; number++)
        good = job_write(&job, &job.ranks[number], argv[1], &err);
    if (good)
        print_truth(&job);
    else
        fprintf(stderr, "generate-job: %s\n", err.text);
    job_free(&job);
    return !good;
}
