/* The options for triggers and for Prometheus, which run, attach and watch share. Bad usage exits here. */
#pragma once

#include "capture/attach/watch.h"
#include "capture/launch/request.h"
#include "cli/args.h"
#include "monitor/monitor.h"
#include "protocol/settings.h"

extern const struct option_group monitoring_group;

/* Call before the folder is claimed. It may change the settings. */
struct monitor_options monitoring_options(const struct args *args, struct settings *settings);
/* As watch_run, with a monitor if one was asked for. Clears `published` if the figures could not be. */
bool monitoring_watch(struct monitor_options options, const struct watch *asked, bool *published,
                      struct error *err);
/* The same for replay_run. */
struct launch_result monitoring_launch(struct monitor_options options, const struct launch *asked,
                                       bool *published);
