/* Rows for the collectives of an imported file. */
#pragma once

#include "import/assembly/assembly.h"

/* Returns its number in the part. A row is written if it is new, or says its rank. */
int64_t collectives_add_communicator(struct part *part, struct communicator_row row);
/* A call of which nothing else is known yet. */
struct collective_row collectives_call(int64_t time, int64_t batch, int64_t communicator, int64_t operation);
/* `correlation` is UNKNOWN if no kernel was launched. */
void collectives_add_carrier(struct part *part, int64_t time, int64_t batch, int64_t correlation);
/* Of a name such as "ncclAllReduce" or "_allgather_base"; UNKNOWN if it is no operation's. */
int64_t collectives_operation(const char *name);
