#include "monitor/identity.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/proc.h"
#include "protocol/job.h"

#include <stdio.h>
#include <unistd.h>

#define CONTAINER_DIGITS 64

struct asking {
    pid_t pid;
    VEC(char *) answers;
};

static const char *variable_of(void *context, const char *name)
{
    struct asking *asking = context;
    vec_push(&asking->answers, proc_variable(asking->pid, name));
    return asking->answers.at[asking->answers.count - 1];
}

/* Docker, containerd, CRI-O and Podman all put the id in the group's name. The innermost comes last. */
void identity_name_container(struct identity *identity, const char *cgroups)
{
    while (*cgroups) {
        size_t digits = strspn(cgroups, "0123456789abcdef");
        if (digits == CONTAINER_DIGITS)
            snprintf(identity->container, sizeof identity->container, "%.12s", cgroups);
        cgroups += digits ? digits : 1;
    }
}

struct identity identity_read(pid_t pid)
{
    struct identity identity = {pid, .group = (pid_t)max64(getpgid(pid), 0)};
    struct asking asking = {pid};
    struct job job = job_from_variables(&(struct variables){variable_of, &asking});
    memcpy(identity.job_id, job.id, sizeof identity.job_id);
    vec_each (answer, &asking.answers)
        free(*answer);
    vec_free(&asking.answers);
    char path[64], cgroups[8192];
    snprintf(path, sizeof path, "/proc/%d/cgroup", pid);
    if (file_read_small(path, cgroups, sizeof cgroups) > 0)
        identity_name_container(&identity, cgroups);
    return identity;
}

/* An interpreter is known by its script or its module. */
void identity_name_program(struct identity *identity, const char *command)
{
    char *words = must_strdup(command), *rest = NULL, *word = strtok_r(words, " ", &rest);
    const char *name = word ? text_basename(word) : "";
    for (bool seeking = text_starts(name, "python"); seeking && (word = strtok_r(NULL, " ", &rest));) {
        if (text_equals(word, "-c"))
            break;
        if (text_equals(word, "-W") || text_equals(word, "-X"))
            strtok_r(NULL, " ", &rest);
        seeking = *word == '-';
        name = seeking ? name : text_basename(word);
    }
    snprintf(identity->program, sizeof identity->program, "%s", name);
    free(words);
}

bool identity_share_job(const struct identity *one, const struct identity *other)
{
    return one->pid == other->pid || (text_equals(one->job_id, other->job_id) &&
                                      (*one->job_id || (one->group && one->group == other->group)));
}

int64_t identity_agent_cpu_ns(const struct identity *identity)
{
    int64_t ns = UNKNOWN;
    pids threads = {0};
    proc_threads(identity->pid, &threads);
    vec_each (thread, &threads) {
        char path[80], text[80];
        snprintf(path, sizeof path, "/proc/%d/task/%d/comm", identity->pid, *thread);
        if (file_read_small(path, text, sizeof text) <= 0 || !text_starts(text, "warpspy-"))
            continue;
        snprintf(path, sizeof path, "/proc/%d/task/%d/schedstat", identity->pid, *thread);
        if (file_read_small(path, text, sizeof text) > 0)
            ns = max64(ns, 0) + strtoll(text, NULL, 10);
    }
    vec_free(&threads);
    return ns;
}
