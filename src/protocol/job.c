#include "protocol/job.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

struct launcher {
    const char *rank, *ranks;
    const char *ids[3]; /* Those that are set, joined, name the launch. */
};

/* Innermost first: torchrun runs under mpirun, and either under Slurm. A batch script has SLURM_PROCID too,
 * so Slurm is recognised by a variable that only srun sets. */
static const struct launcher launchers[] = {
    {"RANK", "WORLD_SIZE", {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID", "MASTER_PORT"}},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", "PMI_KVSNAME", "SLURM_JOB_ID"}},
};

static bool read_number(const struct variables *from, const char *name, int64_t *value)
{
    const char *text = from->get(from->context, name);
    return text && text_to_int(text, value) && *value >= 0;
}

static int64_t read_count(const struct variables *from, const char *name)
{
    int64_t count;
    return read_number(from, name, &count) ? count : 0;
}

/* Joins the values of those variables that are set. */
static void join(const struct variables *from, char *id, size_t size, const char *const *names, size_t count)
{
    const char *previous = "";
    for (size_t i = 0; i < count && names[i]; i++) {
        const char *part = from->get(from->context, names[i]);
        size_t length = strlen(id);
        if (!part || text_equals(part, previous))
            continue;
        snprintf(id + length, size - length, "%s%s", length ? "." : "", part);
        previous = part;
    }
    for (char *c = id; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '.' && *c != '-')
            *c = '_';
}

/* A worker's error file is FOLDER/attempt_N/RANK/error.json, where torchrun made FOLDER for itself. */
static int64_t starter(const struct variables *from)
{
    const char *file = from->get(from->context, "TORCHELASTIC_ERROR_FILE"),
               *attempt = file ? strstr(file, "/attempt_") : NULL;
    return attempt ? (int64_t)hash_bytes(file, (size_t)(attempt - file), 0) : 0;
}

struct job job_from_variables(const struct variables *from)
{
    static const char *const lineage[] = {"SLURM_JOB_ID", "TORCHELASTIC_RUN_ID"};
    struct job job = {UNKNOWN, UNKNOWN, .requeues = read_count(from, "SLURM_RESTART_COUNT"),
                      .restarts = read_count(from, "TORCHELASTIC_RESTART_COUNT"), .starter = starter(from)};
    job.elastic = job.restarts || read_count(from, "TORCHELASTIC_MAX_RESTARTS");
    join(from, job.lineage, sizeof job.lineage, lineage, COUNT_OF(lineage));
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers);
         launcher++) {
        int64_t rank, ranks;
        if (!read_number(from, launcher->rank, &rank) || !read_number(from, launcher->ranks, &ranks))
            continue;
        job.rank = rank;
        job.ranks = ranks;
        join(from, job.id, sizeof job.id, launcher->ids, COUNT_OF(launcher->ids));
        break;
    }
    return job;
}

static const char *own_variable(UNUSED void *context, const char *name)
{
    return getenv(name);
}

struct job job_from_environment(void)
{
    return job_from_variables(&(struct variables){own_variable});
}
