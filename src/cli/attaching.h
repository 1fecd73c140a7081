/* The options and steps that attach, watch and top share. Bad usage exits here. */
#pragma once

#include "capture/attach/watch.h"
#include "cli/args.h"

extern const struct option_group attaching_group;

/* The settings and the hold limit. */
void attaching_options(const struct args *args, struct attach_options *options);
/* A process that exists. A thread's id stands for its process. */
pid_t attaching_pid(const struct args *args, const char *text);

/* Hooks for a watch, which say what has happened on stderr. */
void attaching_say_recording(void *context, pid_t pid, const char *command, const char *recording);
void attaching_say_other_engine(void *context, pid_t pid, const char *why);
void attaching_say_skipped(void *context, pid_t pid, const char *command, const char *reason);
