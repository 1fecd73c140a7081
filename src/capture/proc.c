#include "capture/proc.h"

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define PATH_BYTES 64
#define MAX_ANCESTORS 4096

static const char *proc_path(char path[static PATH_BYTES], pid_t pid, const char *name)
{
    snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, name);
    return path;
}

static FILE *proc_open(pid_t pid, const char *name)
{
    char path[PATH_BYTES];
    return fopen(proc_path(path, pid, name), "re");
}

/* The number in a column of a line of status, counted from 0; or in its last column, if it has fewer. */
static int number_in(const char *line, int column)
{
    const char *tab = strchr(line, '\t');
    while (tab && column-- && strchr(tab + 1, '\t'))
        tab = strchr(tab + 1, '\t');
    return tab ? (int)strtoll(tab, NULL, 10) : 0;
}

bool proc_status(pid_t pid, struct proc_status *status)
{
    enum { EFFECTIVE = 1, LAST = 64, SECCOMP_STRICT = 1 };
    FILE *file = proc_open(pid, "status");
    if (!file)
        return false;
    *status = (struct proc_status){.state = 'X', .own_pid = pid, .own_thread = pid};
    for (char line[512]; fgets(line, sizeof line, file);) {
        if (text_starts(line, "State:\t"))
            status->state = line[strlen("State:\t")];
        else if (text_starts(line, "Tgid:"))
            status->process = number_in(line, 0);
        else if (text_starts(line, "PPid:"))
            status->parent = number_in(line, 0);
        else if (text_starts(line, "TracerPid:"))
            status->tracer = number_in(line, 0);
        else if (text_starts(line, "NStgid:"))
            status->own_pid = number_in(line, LAST);
        else if (text_starts(line, "NSpid:"))
            status->own_thread = number_in(line, LAST);
        else if (text_starts(line, "Uid:"))
            status->uid = (uid_t)number_in(line, EFFECTIVE);
        else if (text_starts(line, "Gid:"))
            status->gid = (gid_t)number_in(line, EFFECTIVE);
        else if (text_starts(line, "Seccomp:"))
            status->strict_seccomp = number_in(line, 0) == SECCOMP_STRICT;
        else if (text_starts(line, "x86_Thread_features:"))
            status->shadow_stack = strstr(line, "shstk");
    }
    fclose(file);
    return true;
}

static struct mapping parse_mapping(char *line)
{
    struct mapping mapping;
    line[strcspn(line, "\n")] = '\0';
    mapping.start = strtoull(line, &line, 16);
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.writable = line[2] == 'w';
    mapping.executable = line[3] == 'x';
    mapping.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    for (int skipped = 0; skipped < 2; skipped++) /* The device and the inode. */
        line += 1 + strcspn(line + 1, " ");
    mapping.path = must_strdup(line + strspn(line, " "));
    return mapping;
}

bool proc_mappings(pid_t pid, mappings *list)
{
    FILE *file = proc_open(pid, "maps");
    if (!file)
        return false;
    proc_mappings_free(list);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        vec_push(list, parse_mapping(line));
    free(line);
    fclose(file);
    return true;
}

void proc_mappings_free(mappings *list)
{
    vec_each (mapping, list)
        free(mapping->path);
    vec_free(list);
}

static int compare_with_mapping(const void *address, const void *item)
{
    const struct mapping *mapping = item;
    return *(const uint64_t *)address < mapping->start ? -1 : *(const uint64_t *)address >= mapping->end;
}

const struct mapping *proc_mapping_at(const mappings *list, uint64_t address)
{
    return list->count ? bsearch(&address, list->at, list->count, sizeof *list->at, compare_with_mapping)
                       : NULL;
}

const struct mapping *proc_mapping_named(const mappings *list, const char *prefix)
{
    vec_each (mapping, list)
        if (text_starts(text_basename(mapping->path), prefix))
            return mapping;
    return NULL;
}

static int compare_pids(const void *a, const void *b)
{
    return compare64(*(const pid_t *)a, *(const pid_t *)b);
}

static void list_numbers(const char *path, pids *list)
{
    list->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    int64_t number;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (text_to_int(entry->d_name, &number))
            vec_push(list, (pid_t)number);
    closedir(folder);
    vec_sort(list, compare_pids);
}

void proc_threads(pid_t pid, pids *list)
{
    char path[PATH_BYTES];
    list_numbers(proc_path(path, pid, "task"), list);
}

void proc_all(pids *list)
{
    list_numbers("/proc", list);
}

int proc_find_fd(pid_t pid, const char *text, int from)
{
    char path[PATH_BYTES];
    pids fds = {0};
    int found = -1;
    list_numbers(proc_path(path, pid, "fd"), &fds);
    for (size_t i = 0; i < fds.count && found < 0; i++) {
        char link[256] = "";
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fds.at[i]);
        if (fds.at[i] >= from && readlink(path, link, sizeof link - 1) > 0 && strstr(link, text))
            found = fds.at[i];
    }
    vec_free(&fds);
    return found;
}

bool proc_is_under(pid_t pid, pid_t ancestor)
{
    struct proc_status status;
    for (int depth = 0; pid != ancestor && depth < MAX_ANCESTORS && proc_status(pid, &status); depth++)
        pid = status.parent;
    return pid == ancestor;
}

bool proc_alive(pid_t pid)
{
    struct proc_status status;
    return proc_status(pid, &status) && status.state != 'Z' && status.state != 'X';
}

bool proc_is_warpspy(pid_t pid)
{
    char path[PATH_BYTES], program[PATH_MAX] = "";
    if (readlink(proc_path(path, pid, "exe"), program, sizeof program - 1) < 0)
        return false;
    const char *name = text_basename(program); /* It may be of another version, even one that is gone. */
    return text_equals(name, "warpspy") || text_equals(name, "warpspy (deleted)") ||
           file_is_same(path, "/proc/self/exe");
}

char *proc_command(pid_t pid)
{
    char path[PATH_BYTES], text[SECRET_COMMAND_BYTES];
    secret_read_command(proc_path(path, pid, "cmdline"), text);
    return must_strdup(secret_join_words(text));
}

char *proc_variable(pid_t pid, const char *name)
{
    FILE *file = proc_open(pid, "environ");
    if (!file)
        return NULL;
    char *entry = NULL, *value = NULL;
    for (size_t room = 0; !value && getdelim(&entry, &room, '\0', file) > 0;)
        if (text_starts(entry, name) && entry[strlen(name)] == '=')
            value = must_strdup(entry + strlen(name) + 1);
    free(entry);
    fclose(file);
    return value;
}

bool proc_blocked_in(pid_t pid, pid_t thread, struct machine_syscall *call, uint64_t *pc)
{
    char path[PATH_BYTES], text[256], *rest;
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", pid, thread);
    if (file_read_small(path, text, sizeof text) <= 0 || text[0] < '0' || text[0] > '9')
        return false;
    *call = (struct machine_syscall){.number = strtoll(text, &rest, 10)};
    for (size_t i = 0; i < COUNT_OF(call->args); i++)
        call->args[i] = strtoull(rest, &rest, 16);
    *pc = strtoull(strrchr(text, ' '), NULL, 16);
    return true;
}
