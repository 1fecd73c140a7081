#include "capture/attach/precheck.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/attach/image.h"
#include "capture/attach/permission.h"
#include "capture/cupti_check.h"
#include "capture/install.h"
#include "protocol/control.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_INSTEAD "start it with `warpspy run` instead"

static bool check_architecture(pid_t pid, struct error *err)
{
    char path[64];
    Elf64_Ehdr header;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool foreign = fd >= 0 && file_read_at(fd, &header, sizeof header, 0) == sizeof header &&
                   (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != machine_elf_type);
    if (fd >= 0)
        close(fd);
    return !foreign ||
           error_set(err, "it is not a 64-bit %s program, which is all that this warpspy can enter",
                     machine_name);
}

static void copy_mapped_path(const mappings *list, const char *prefix, char path[static PATH_MAX])
{
    const struct mapping *mapping = proc_mapping_named(list, prefix);
    snprintf(path, PATH_MAX, "%s", mapping ? mapping->path : "");
    if (text_ends(path, " (deleted)")) /* The loader still knows it by its old name. */
        path[strlen(path) - strlen(" (deleted)")] = '\0';
}

static bool check_libraries(pid_t pid, const mappings *list, struct precheck *precheck, struct error *err)
{
    if (!proc_mapping_named(list, "libc.so.6") && !proc_mapping_named(list, "libc-2."))
        return error_set(err, "it is linked statically or with another C library, and the agent needs glibc");
    copy_mapped_path(list, AGENT_LIBRARY_PREFIX, precheck->agent);
    copy_mapped_path(list, CUPTI_LIBRARY_PREFIX, precheck->cupti);
    char *tool = proc_variable(pid, "CUDA_INJECTION64_PATH");
    bool ours = tool && text_starts(text_basename(tool), AGENT_LIBRARY_PREFIX);
    if (tool && *tool && !ours && proc_mapping_named(list, text_basename(tool)))
        snprintf(precheck->rival, sizeof precheck->rival, "%s", tool);
    free(tool);
    precheck->agent_is_due = ours;
    precheck->has_block = proc_find_fd(pid, CONTROL_LINK, 0) >= 0;
    return precheck->has_block || !cuda_use_is_recorded(pid) ||
           error_set(err, "it is being recorded already, by `warpspy run` or CUDA_PROFILE");
}

bool precheck_no_rival(const struct precheck *precheck, struct error *err)
{
    return !*precheck->rival ||
           error_set(err, "it was started under another CUDA tool (%s), and only one can have CUPTI",
                     precheck->rival);
}

static bool is_same_file(const char *ours, pid_t pid, const char *theirs)
{
    char path[64];
    struct stat a, b;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, theirs);
    return stat(ours, &a) == 0 && stat(path, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool check_running(pid_t pid, struct proc_status *status, struct error *err)
{
    if (!proc_status(pid, status) || !proc_alive(pid))
        return error_set(err, "it has ended");
    if (status->state == 't')
        return error_set(err, "it is stopped in a debugger (process %d); let it run, or detach that first",
                         status->tracer);
    return status->state != 'T' ||
           error_set(err, "it is stopped; continue it first, with `kill -CONT %d`", pid);
}

bool precheck_process(pid_t pid, struct precheck *precheck, struct error *err)
{
    struct proc_status status;
    mappings list = {0};
    *precheck = (struct precheck){0};
    if (!check_running(pid, &status, err))
        return false;
    if (!proc_mappings(pid, &list))
        return permission_explain_for(pid, err);
    precheck->shares_our_files = status.uid == geteuid() && is_same_file("/", pid, "root") &&
                                 is_same_file("/proc/self/ns/mnt", pid, "ns/mnt");
    bool fit = check_architecture(pid, err) && check_libraries(pid, &list, precheck, err);
    proc_mappings_free(&list);
    return fit;
}

bool precheck_ptrace(pid_t pid, struct error *err)
{
    struct proc_status status;
    if (!check_running(pid, &status, err))
        return false;
    if (status.tracer)
        return error_set(err, "it is traced by process %d, such as a debugger or strace; detach that first",
                         status.tracer);
    if (status.strict_seccomp)
        return error_set(err, "it is in seccomp's strict mode, where starting a thread would kill it");
    if (status.shadow_stack)
        return error_set(err,
                         "it has a hardware shadow stack, which forbids redirecting a thread; " RUN_INSTEAD);
    return permission_to_trace(pid) || permission_explain_for(pid, err);
}

/* Libraries that another user or a container chose are never run here: the agent checks their version. */
bool precheck_choose_cupti(pid_t pid, const struct precheck *precheck, char path[static PATH_MAX],
                           struct error *err)
{
    static pthread_mutex_t one_check = PTHREAD_MUTEX_INITIALIZER; /* The rest then find its verdict cached. */
    char given[PATH_MAX], link[64], program[PATH_MAX];
    snprintf(given, sizeof given, "%s", path);
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    path[0] = '\0';
    struct cupti_check check = {.outcome = CUPTI_CHECK_OK};
    pthread_mutex_lock(&one_check);
    if (!*precheck->cupti)
        check = cupti_check_choose(*given ? given : NULL,
                                   precheck->shares_our_files ? realpath(link, program) : NULL, path);
    else if (precheck->shares_our_files && access(precheck->cupti, R_OK) == 0)
        check = cupti_check_cached(precheck->cupti);
    pthread_mutex_unlock(&one_check);
    return check.outcome == CUPTI_CHECK_OK ||
           error_set(err, "%s%s", *precheck->cupti ? "the CUPTI that it has loaded is no use: " : "",
                     check.problem.text);
}
