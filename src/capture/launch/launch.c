#include "capture/launch/launch.h"

#include "base/alloc.h"
#include "base/secret.h"
#include "base/text.h"
#include "capture/install.h"
#include "capture/launch/collector.h"
#include "capture/launch/program.h"
#include "capture/launch/relay.h"
#include "cuda/cupti.h"
#include "format/recovery.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* What an exec would have kept, and a fork does not or we change. */
struct heritage {
    sigset_t mask;
    struct sigaction child_action;
    struct itimerval alarm;
    int parent_death_signal;
};

struct run {
    const struct launch *launch;
    struct launch_result *result;
    struct settings settings;
    struct program program;
    char *agent, *mpi_library;
    struct heritage heritage;
    struct listener *listener;
    struct relay *relay;
};

static void export_setting(void *context, const char *name, const char *value)
{
    (void)context;
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

/* One that is too long to keep whole is left out, since it could not be run again. */
static void note_command(struct run *run)
{
    char words[sizeof run->settings.command], *command = run->settings.command;
    size_t length = 0;
    for (char *const *word = run->program.argv; *word && length < sizeof words; word++)
        length += (size_t)snprintf(words + length, sizeof words - length, "%s%s",
                                   word == run->program.argv ? "" : SECRET_WORD_BREAK, *word);
    secret_mask(command, sizeof words, words);
    if (length >= sizeof words || strlen(command) + sizeof SECRET_MASK >= sizeof words)
        *command = 0;
}

/* Waits for a word on `line`, and answers there only if it fails. */
static _Noreturn void become_program(struct run *run, int line)
{
    if (read(line, &(char){0}, 1) != 1)
        _exit(1);
    if (run->launch->no_children)
        run->settings.only_pid = getpid();
    note_command(run);
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    bool shares =
        run->settings.light && tool && *tool && !text_starts(text_basename(tool), AGENT_LIBRARY_PREFIX);
    if (shares)
        snprintf(run->settings.other_tool, sizeof run->settings.other_tool, "%s", tool);
    settings_each(&run->settings, export_setting, NULL);
    setenv("CUDA_INJECTION64_PATH", run->agent, 1);
    if (run->settings.nvtx && !(shares && getenv("NVTX_INJECTION64_PATH")))
        setenv("NVTX_INJECTION64_PATH", run->agent, 1);
    const char *preloaded = getenv("LD_PRELOAD");
    if (run->mpi_library) /* Last, because a sanitizer's library must be first. */
        setenv("LD_PRELOAD",
               must_asprintf("%s%s%s", preloaded ? preloaded : "", preloaded ? ":" : "", run->mpi_library),
               1);
    if (run->heritage.parent_death_signal == SIGKILL) /* Any other is passed on. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    setitimer(ITIMER_REAL, &run->heritage.alarm, NULL);
    sigaction(SIGCHLD, &run->heritage.child_action, NULL);
    sigprocmask(SIG_SETMASK, &run->heritage.mask, NULL);
    execvp(run->program.path, run->program.argv); /* Unlike execv, runs a script without #! in sh. */
    int cause = errno;
    _exit(write(line, &cause, sizeof cause) == sizeof cause ? 0 : 1);
}

static bool release_program(struct run *run, int line)
{
    struct launch_result *result = run->result;
    int cause;
    if (write(line, "", 1) != 1 || read(line, &cause, sizeof cause) != sizeof cause)
        return true;
    result->outcome = cause == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_NOT_RUNNABLE;
    return error_set(&result->problem, "cannot run %s: %s", run->program.path,
                     cause == ENOENT ? "the interpreter or loader that it names does not exist"
                                     : strerror(cause));
}

static bool start(struct run *run)
{
    const struct folder *folder = run->launch->folder;
    struct launch_result *result = run->result;
    int line[2];
    setitimer(ITIMER_REAL, &(struct itimerval){0}, &run->heritage.alarm);
    prctl(PR_GET_PDEATHSIG, &run->heritage.parent_death_signal);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0 || (result->pid = fork()) < 0)
        return error_errno(&result->problem, "cannot start %s", run->program.path);
    close(line[result->pid == 0 ? 0 : 1]);
    if (result->pid == 0)
        become_program(run, line[1]);
    bool started = (!folder || folder_begin(folder, &result->problem)) &&
                   (run->relay = relay_new(result->pid, run->program.argv, &result->problem)) &&
                   release_program(run, line[0]);
    close(line[0]);
    if (!started)
        waitpid(result->pid, NULL, 0);
    return started;
}

static void await_end(struct run *run)
{
    struct launch_result *result = run->result;
    int status = 0;
    listener_start(run->listener, result->pid, !run->launch->no_children);
    struct collector *collector = collector_start(run->launch, run->listener, result);
    result->interrupted = relay_until_end(run->relay);
    collector_stop(collector);
    listener_stop(run->listener);
    waitpid(result->pid, &status, 0);
    result->outcome = LAUNCH_RAN;
    result->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result->exit_status = result->signal ? 128 + result->signal : WEXITSTATUS(status);
    collector_finish(collector);
}

static void supervise(struct run *run)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &run->heritage.mask);
    run->listener = listener_new(run->settings.output, run->settings.announce, &run->result->problem);
    if (run->listener && start(run))
        await_end(run);
    relay_free(run->relay);
    listener_free(run->listener);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        ; /* They were meant for the program. */
    sigprocmask(SIG_SETMASK, &run->heritage.mask, NULL);
}

static bool find_mpi_library(struct run *run, struct error *err)
{
    run->mpi_library = install_find(INSTALL_MPI, err);
    if (run->mpi_library && strpbrk(run->mpi_library, " :"))
        return error_set(
            err, "--annotate-mpi: LD_PRELOAD cannot take %s; move warpspy to a path with no space or colon",
            run->mpi_library);
    return run->mpi_library;
}

static bool choose_cupti(struct run *run)
{
    struct launch_result *result = run->result;
    const char *given = run->launch->settings.cupti[0] ? run->launch->settings.cupti : NULL;
    result->check = cupti_check_choose(given, run->program.path, run->settings.cupti);
    result->is_checked = true;
    if (result->check.outcome == CUPTI_CHECK_BAD_CUPTI && given) {
        result->problem = result->check.problem;
        return false;
    }
    /* Without a verdict on the driver, as before mpirun reaches a GPU host, the agent searches for itself. */
    if (result->check.outcome == CUPTI_CHECK_BAD_CUPTI)
        snprintf(run->settings.cupti, sizeof run->settings.cupti, CUPTI_NO_SEARCH);
    else if (result->check.outcome != CUPTI_CHECK_OK && !given)
        run->settings.cupti[0] = '\0';
    return true;
}

static bool prepare(struct run *run)
{
    struct launch_result *result = run->result;
    enum program_lookup lookup = program_find(&run->program, run->launch->command, &result->problem);
    if (lookup != PROGRAM_FOUND) {
        result->outcome = lookup == PROGRAM_NOT_FOUND ? LAUNCH_NOT_FOUND : LAUNCH_NOT_RUNNABLE;
        return false;
    }
    if (!(run->agent = install_find(INSTALL_AGENT, &result->problem)))
        return false;
    if (run->launch->annotate_mpi && !find_mpi_library(run, &result->problem))
        return false;
    if (!run->settings.light && !choose_cupti(run))
        return false;
    recovery_sweep();
    return true;
}

struct launch_result launch_run(const struct launch *launch)
{
    struct launch_result result = {.outcome = LAUNCH_NOT_PROFILED};
    struct run run = {.launch = launch, .result = &result, .settings = launch->settings};
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &run.heritage.child_action);
    if (prepare(&run))
        supervise(&run);
    sigaction(SIGCHLD, &run.heritage.child_action, NULL);
    program_free(&run.program);
    free(run.agent);
    free(run.mpi_library);
    return result;
}

const char *launch_why_empty(const struct launch_result *result)
{
    static struct cupti_check check;
    check = result->is_checked ? result->check : cupti_check_run(NULL);
    if (check.outcome == CUPTI_CHECK_NO_DRIVER || check.outcome == CUPTI_CHECK_NO_GPU)
        return check.problem.text;
    return "the program never used CUDA, or used it only in a process that had lost warpspy's environment "
           "variables";
}

void launch_share_death(int signal)
{
    if (!signal)
        return;
    fflush(NULL);
    relay_take_default_action(signal);
}
