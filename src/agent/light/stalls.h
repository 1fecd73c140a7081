/* The last launches on a stream have no event behind them. If one of those hangs, only the program's wait for
 * it tells. This reports such a wait while it lasts. */
#pragma once

#include "agent/light/call.h"

/* Round a call that waits for this stream or, with NULL, for any of the thread's. */
struct stall *stalls_begin(const struct call *call, const struct known_stream *stream);
/* A wait that ends with a fault is reported too. */
void stalls_end(const struct call *call, struct stall *stall);
/* Records the streams of waits that have lasted so long. */
void stalls_report(int64_t least_ns);
