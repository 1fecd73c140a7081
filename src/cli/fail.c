#include "cli/fail.h"

#include "base/alloc.h"
#include "base/safe_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list args)
{
    char *text;
    if (vasprintf(&text, format, args) < 0)
        out_of_memory();
    char *line = safe_text_line(text);
    fprintf(stderr, "warpspy: %s\n", line);
    free(line);
    free(text);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(format, args);
    va_end(args);
}

#ifdef __SANITIZE_ADDRESS__
static bool failing;

/* What the callers of `fail` held only in registers is no leak. */
__attribute__((visibility("default"), used)) int __lsan_is_turned_off(void)
{
    return failing;
}
#endif

void fail(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(format, args);
    va_end(args);
#ifdef __SANITIZE_ADDRESS__
    failing = true;
#endif
    exit(status);
}

void out_of_memory(void)
{
    fputs("warpspy: out of memory; narrow the profile with a filter, or use a larger machine\n", stderr);
    _exit(STATUS_USAGE);
}
