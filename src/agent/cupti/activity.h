/* Switches CUPTI's activity records on and off, and fetches them. */
#pragma once

#include "agent/cupti/loaded.h"

/* Sets up buffers, and records devices, contexts, streams and memory. */
bool activity_prepare(struct error *err);
/* NVLink records come once, when they are asked for. */
void activity_ask_nvlink(void);
/* Unified-memory events can be asked for only once the driver is up. */
void activity_on_cuda_ready(void);
/* Kernels, copies and memsets. Before CUPTI 13.0.1 switching them off can deadlock, so they then stay on. */
bool activity_trace_work(bool on, struct error *err);
/* With all of them off, a graph's nodes still write their ends where its last traced launch had them written,
 * and spoil those records if they are unread. So after replays, they stay on until a later fetch has those.
 */
void activity_note_replay(int64_t correlation);
void activity_after_fetch(int64_t began, bool idle);
/* For pause.c: off and on again, if they are wanted at all. With `wiping`, memsets alone are then switched
 * on, and a graph that is launched so forgets where it wrote its ends. */
void activity_pause_work(bool wiping);
void activity_resume_work(void);
/* Ends the `concurrent` setting's serialisation. False if it has ended already. */
bool activity_let_kernels_overlap(void);
/* While any request stands, kernels are timed one by one and from outside. Concurrent tracing adds code to
 * them, which inflates hardware counts and makes the counters that patch code read 0. */
void activity_trace_serially(bool on);
/* Switches off what can be. */
void activity_disable(void);
/* Says that CUPTI has stopped tracing by itself. */
void activity_note_failure(const char *reason);

/* CUPTI does not say that flushing is safe while another thread builds or tears down a context, so it is
 * avoided. Bracket such calls with this, which waits for a flush under way. */
void activity_hold_flushes(bool hold);
/* While flushing is ours, CUPTI's own thread rests. The setting would outlast the session. */
void activity_take_over_flushing(bool ours);
/* A forced flush also takes the records of unfinished work, which then never get their times. */
void activity_flush(bool forced);
/* Takes the records of all finished work that can be had. True if no others are to come. */
bool activity_fetch(void);
/* Flushes until recorded work has finished, for as long as some finishes within each `patience_ns`. */
void activity_await_work(int64_t patience_ns, int64_t most_ns);
