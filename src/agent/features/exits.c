/* Fetches the last GPU times when the program ends by a call that runs no exit handlers. */
#include "agent/feature.h"
#include "agent/session/imports.h"
#include "agent/session/ticker.h"

#include <stdlib.h>
#include <unistd.h>

static _Noreturn void flush_and_exit(int status)
{
    ticker_await(true);
    _exit(status);
}

static _Noreturn void flush_and_quick_exit(int status)
{
    ticker_await(true);
    quick_exit(status);
}

/* An exec can fail, so unfinished work keeps its records. */
#define FLUSH_AND(name, parameters, arguments) \
    static int flush_and_##name parameters \
    { \
        ticker_await(false); \
        return name arguments; \
    }
FLUSH_AND(execv, (const char *path, char *const words[]), (path, words))
FLUSH_AND(execvp, (const char *path, char *const words[]), (path, words))
FLUSH_AND(execve, (const char *path, char *const words[], char *const variables[]), (path, words, variables))
FLUSH_AND(execvpe, (const char *path, char *const words[], char *const variables[]), (path, words, variables))

/* After an attach nothing is changed that would outlast the detach. */
static bool start(void)
{
    const struct import imports[] = {IMPORT(_exit, _exit, flush_and_exit),
                                     IMPORT(_Exit, _Exit, flush_and_exit),
                                     IMPORT(quick_exit, quick_exit, flush_and_quick_exit),
                                     IMPORT(execv, execv, flush_and_execv),
                                     IMPORT(execvp, execvp, flush_and_execvp),
                                     IMPORT(execve, execve, flush_and_execve),
                                     IMPORT(execvpe, execvpe, flush_and_execvpe)};
    if (agent.origin == ORIGIN_RUN)
        imports_redirect(imports, COUNT_OF(imports), true);
    return false;
}

const struct feature feature_exits = {.any_engine = true, .start = start};
