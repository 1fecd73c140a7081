/* What /proc says about another process. Nothing here touches it. */
#pragma once

#include "arch/machine.h"
#include "base/alloc.h"

struct proc_status {
    char state;    /* R, S, D, T, t, Z... */
    pid_t process; /* That this thread belongs to. */
    pid_t parent, tracer;
    pid_t own_pid, own_thread; /* As it knows itself, in its pid namespace. */
    uid_t uid;
    gid_t gid;
    bool strict_seccomp, shadow_stack;
};

struct mapping {
    uint64_t start, end, offset;
    bool writable, executable;
    char *path; /* "" if it has none. */
};

typedef VEC(struct mapping) mappings;
typedef VEC(pid_t) pids;

/* Each fails with errno. */
bool proc_status(pid_t pid, struct proc_status *status);
bool proc_mappings(pid_t pid, mappings *list);
void proc_mappings_free(mappings *list);
/* The mapping that holds an address, and the first whose file's name begins so; or NULL. */
const struct mapping *proc_mapping_at(const mappings *list, uint64_t address);
const struct mapping *proc_mapping_named(const mappings *list, const char *prefix);

/* Each replaces the list's contents, in rising order. */
void proc_threads(pid_t pid, pids *list);
void proc_all(pids *list);

/* The first open descriptor from `from` on whose link contains `text`, or -1. */
int proc_find_fd(pid_t pid, const char *text, int from);
/* Whether `pid` is `ancestor` or descends from it. */
bool proc_is_under(pid_t pid, pid_t ancestor);
bool proc_alive(pid_t pid);
/* Whether it runs the same program file as we do. */
bool proc_is_warpspy(pid_t pid);
/* Its arguments joined by spaces, with secrets masked. To be freed. */
char *proc_command(pid_t pid);
/* A variable of the environment that it started with, to be freed; or NULL. */
char *proc_variable(pid_t pid, const char *name);
/* The system call that a thread is blocked in, and where; false if it is not, or that cannot be known. */
bool proc_blocked_in(pid_t pid, pid_t thread, struct machine_syscall *call, uint64_t *pc);
