/* --keep and --keep-size, for run, attach and watch. Bad usage exits here. */
#pragma once

#include "capture/folder.h"
#include "cli/args.h"
#include "protocol/settings.h"

extern const struct option_group keeping_group;

/* Checks the bounds in the settings, and completes them. Call before the folder is claimed. */
void keeping_settings(const struct args *args, struct settings *settings);
/* The folder in which a watch with bounds goes on after a restart, if none was named. To be freed. */
char *keeping_default_folder(const struct args *args);
/* Call once the folder is claimed. The settings must last until keeping_end. */
void keeping_prepare(const struct args *args, const struct folder *folder, struct settings *settings);
/* Call whenever a recording has begun, from one thread at a time. */
void keeping_begin(void);
/* Call before the last summary, and before the folder is finished. */
void keeping_end(void);
