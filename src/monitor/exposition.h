/* The monitor's figures in Prometheus's text format. docs/prometheus.md lists them. */
#pragma once

#include "monitor/member.h"

#define EXPOSITION_START "# HELP warpspy_"

struct monitor_figures {
    int64_t unfollowed;
    int64_t snapshot_bytes, snapshot_room_bytes; /* UNKNOWN without triggers. */
};

/* To be freed. */
char *exposition_write(const member_list *members, struct monitor_figures own);
