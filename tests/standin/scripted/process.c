/* Steps for time, threads, children, files and deaths. */
#include "scripted/script.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

STEP(repeat, "=COUNT { STEPS }")
{
    for (int64_t left = step_number(step, 0, 1); left > 0; left--)
        script_run(step->block);
}

STEP(during, "=TIME { STEPS }: repeats them for so long")
{
    for (int64_t end = clock_steady() + step_duration(step, 0, 0); clock_steady() < end;)
        script_run(step->block);
}

STEP(until, "=FILE [{ STEPS }]: repeats them, a millisecond apart, until the file exists; a minute at most")
{
    int64_t end = clock_steady() + 60 * NS_PER_S;
    while (access(step->arguments[0], F_OK) != 0 && clock_steady() < end) {
        script_run(step->block);
        clock_sleep(NS_PER_MS);
    }
}

STEP(sleep, "=TIME")
{
    for (int64_t end = clock_steady() + step_duration(step, 0, 0), left; (left = end - clock_steady()) > 0;)
        clock_sleep(left);
}

static void *run_block(void *step)
{
    script_run(((const struct step *)step)->block);
    return NULL;
}

STEP(threads, "=COUNT { STEPS }: runs them on so many threads at once, and waits")
{
    int64_t count = step_number(step, 0, 1);
    pthread_t *threads = calloc(count, sizeof *threads);
    for (int64_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_block, (void *)step);
    for (int64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

STEP(background, " { STEPS }: runs them on a thread that nothing waits for")
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_block, memcpy(malloc(sizeof *step), step, sizeof *step));
    pthread_detach(thread);
}

STEP(rename, "=NAME: gives this thread that name")
{
    pthread_setname_np(pthread_self(), step->arguments[0]);
}

STEP(fork, " { STEPS }: a child runs them and exits")
{
    if (fork() == 0) {
        script_run(step->block);
        exit(0);
    }
}

STEP(exec, " { STEPS }: becomes a new run of this program")
{
    char path[4096] = "", **words = calloc(step->block.count + 2, sizeof *words);
    words[0] = path;
    memcpy(words + 1, step->block.words, step->block.count * sizeof *words);
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0)
        execv(path, words);
    abort();
}

STEP(wait, ": waits for all children, and prints how any ended that did not succeed")
{
    for (int status; wait(&status) > 0;)
        if (status != 0)
            printf("child status %#x\n", status);
}

STEP(print, "=TEXT")
{
    puts(step->arguments[0]);
}

STEP(now, ": prints the nanoseconds since the epoch")
{
    printf("%lld\n", (long long)clock_wall());
}

STEP(pid, ": prints it")
{
    printf("%d\n", getpid());
}

STEP(echo, ": copies a line from stdin to stdout")
{
    char line[256];
    if (fgets(line, sizeof line, stdin))
        fputs(line, stdout);
}

STEP(touch, "=FILE")
{
    close(creat(step->arguments[0], 0644));
}

STEP(closefrom, "=FD: closes that descriptor and all above it, as a daemon does")
{
    for (int fd = step_number(step, 0, 3); fd < 4096; fd++)
        close(fd);
}

STEP(status, "=KEY: prints that line of /proc/self/status, such as VmHWM or Threads")
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, step->arguments[0], strlen(step->arguments[0])) == 0)
            fputs(line, stdout);
    fclose(status);
}

STEP(exit, "=STATUS")
{
    exit(step_number(step, 0, 0));
}

STEP(_exit, "=STATUS")
{
    _exit(step_number(step, 0, 0));
}

STEP(kill, "[=SIGNAL]: sends itself that signal, by number, or SIGKILL")
{
    kill(getpid(), step_number(step, 0, SIGKILL));
}

static void on_term(int number)
{
    (void)number;
}

STEP(handling, " { STEPS }: has a handler for SIGTERM meanwhile, as NVRTC does while it compiles")
{
    signal(SIGTERM, on_term);
    script_run(step->block);
    signal(SIGTERM, SIG_DFL);
}

STEP(segv, "")
{
    *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
}

static void ignore(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

STEP(subscribe, ": starts a CUPTI profiler of its own, and prints CUPTI's answer")
{
    CUpti_SubscriberHandle handle;
    CUpti_SubscriberParams params = {sizeof params, "the program's profiler"};
    __typeof__(cuptiSubscribe_v2) *subscribe = dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiSubscribe_v2");
    printf("subscribe %d\n", subscribe(&handle, ignore, NULL, &params));
}

STEP(rival, "[=2] { STEPS }: loads a library that links to CUPTI, runs them, and prints CUPTI's answer to "
            "that library")
{
    CUptiResult (*subscribe)(int) =
        (CUptiResult(*)(int))dlsym(dlopen("librival.so", RTLD_NOW), "rival_subscribe");
    script_run(step->block);
    printf("subscribe %d\n", subscribe(step_number(step, 0, 1)));
}
