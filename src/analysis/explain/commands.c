#include "analysis/explain/commands.h"

#include "base/safe_text.h"
#include "base/secret.h"
#include "base/text.h"
#include "profile/names.h"

#include <ctype.h>

#define COMMAND_MOST_BYTES 8192

/* The outermost recorded process that this one descends from, which may be itself. */
static const struct process *ancestor_of(const struct profile *profile, const struct process *process)
{
    for (size_t steps = 0; steps < profile->processes.count; steps++) {
        const struct process *child = process;
        vec_each (each, &profile->processes)
            if ((*each)->info.pid == child->info.parent && (*each)->info.host == child->info.host)
                process = *each;
        if (process == child)
            break;
    }
    return process;
}

static bool is_same_command(const char *words, const char *joined)
{
    char *copy = must_strdup(words);
    bool same = text_equals(secret_join_words(copy), joined);
    free(copy);
    return same;
}

/* The command that started it, as a shell reads it, after a space; or NULL. */
static char *typed_command(const struct profile *profile, const struct process *process)
{
    const char *launch = process_fact(profile, process, LAUNCH_FACT);
    const struct process *first = launch ? process : ancestor_of(profile, process);
    const char *own = process_fact(profile, first, ARGUMENTS_FACT),
               *command = first->info.origin >= ORIGIN_TORCH
                              ? NULL /* Those files' arguments are not imported. */
                              : profile_text(profile, first->info.command);
    const char *words = launch ? launch : own;
    if (first->info.ranks > 1 && (!launch || is_same_command(launch, command ? command : "")))
        return NULL;
    char *copy = must_strndup(words     ? words
                              : command ? command
                                        : "PROGRAM",
                              COMMAND_MOST_BYTES),
         *rest = copy, *typed = must_strdup("");
    int secrets = 0;
    for (const char *word; (word = strsep(&rest, words ? ARGUMENTS_SEPARATOR : " "));) {
        char *quoted = safe_text_shell_secrets(word, &secrets),
             *longer = must_asprintf("%s %s", typed, quoted);
        free(quoted);
        free(typed);
        typed = longer;
    }
    free(copy);
    return typed;
}

/* Of the function's bare name, which needs no quoting in a pattern or a shell. */
static int bare_length(const char *name)
{
    int length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_')
        length++;
    return length;
}

char *commands_for_counters(const struct profile *profile, const struct process *process, const char *set,
                            const struct kernel_row *only)
{
    char *program = typed_command(profile, process);
    if (!program)
        return NULL;
    const char *name = only ? names_short(profile, only->name) : "";
    int length = bare_length(name);
    char *command = must_asprintf("warpspy run --metrics %s%s%.*s --%s", set,
                                  length ? " --launch-count 20 --kernels " : "", length, name, program);
    free(program);
    return command;
}

char *commands_for_inspect(const struct profile *profile, const struct process *process,
                           const struct kernel_row *only)
{
    char *program = process_fact(profile, process, PICKS_FACT) ? NULL : typed_command(profile, process);
    if (!program)
        return NULL;
    const char *name = names_short(profile, only->name);
    int length = bare_length(name);
    char *command =
        must_asprintf("warpspy inspect%s%.*s --%s", length ? " --kernels " : "", length, name, program);
    free(program);
    return command;
}
