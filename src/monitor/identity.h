/* Whose a process is, and what our agent's threads have cost it, from /proc. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct identity {
    pid_t pid;
    char program[96];   /* Such as "train.py". */
    char job_id[128];   /* Its launcher's; or "". */
    char container[16]; /* The first 12 digits of its id; or "". */
    pid_t group;        /* Its process group; 0 if it had ended already. */
};

struct identity identity_read(pid_t pid);
/* From a recorded command, with spaces between its words. */
void identity_name_program(struct identity *identity, const char *command);
/* From the text of a /proc/PID/cgroup. */
void identity_name_container(struct identity *identity, const char *cgroups);
/* Ranks share their launcher's id; workers that a program starts by itself share its process group. */
bool identity_share_job(const struct identity *one, const struct identity *other);
/* Of the threads that it has now. */
int64_t identity_agent_cpu_ns(const struct identity *identity);
