/* How much of its time each rank waits in collectives for the others that are followed here. That takes all
 * their recordings together, so it is measured now and then, as `--view ranks` does, on their latest
 * segments. */
#pragma once

#include "monitor/member.h"

/* For the jobs whose turn it is. */
void waiting_measure(const member_list *members, int64_t now);
