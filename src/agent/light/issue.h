/* What kernels, copies, memsets and replays have in common: the call is made, and timed if it was picked. */
#pragma once

#include "agent/light/call.h"
#include "agent/light/queues.h"
#include "agent/light/streams.h"

#define ISSUES_PER_MARK 32 /* As far as their cost allows. */

/* A piece of work that is to be timed. */
struct pick {
    float chance;
    struct stratum *stratum; /* NULL for a replay. */
    uint64_t key;
    bool blocks; /* Its call may wait for it. */
};

/* Clears a row of that kind, and sets the columns that all have. */
void issue_fill(const struct call *call, const struct known_stream *stream, enum row_kind kind, void *row);
/* A launch row that stands for the work until its own row comes. */
struct launch_row issue_launch_row(const struct call *call, const struct known_stream *stream,
                                   enum launch_kind kind);
/* Makes the call between two events. False, with nothing done, if that is not possible. */
bool issue_timed(struct call *call, struct known_stream *stream, struct pick pick, enum row_kind kind,
                 void *row, struct launch_row launch);
/* Takes back a launch row. But a launch that blocks, and then reports a fault, is its cause and stays. */
void issue_withdraw(const struct call *call, struct launch_row launch, bool blocks);
void issue_mark(const struct call *call, struct known_stream *stream);
/* Makes a call whose stream is being captured, and notes where its node came from. Returns that node, or
 * NULL. */
CUgraphNode issue_captured(struct call *call, CUstream stream);
/* For nccl/graph_members.h. Handles are reused, so the kernel's name is part of it. */
static inline uint64_t issue_node_key(CUgraphNode node, int64_t name)
{
    return (uintptr_t)node ^ (uint64_t)name << 47;
}
/* The range and stack of the call that made a node, if it was seen. */
void issue_recall_origin(CUgraphNode node, struct node_row *row);

/* Call after work that was not timed. */
static inline void issue_count(const struct call *call, struct known_stream *stream)
{
    if (++stream->unmarked >= ISSUES_PER_MARK && call->row.start >= call->thread->light.next_mark)
        issue_mark(call, stream);
}

/* Call once the stream is known: only that tells for sure whom an autograd thread works for. */
static inline void issue_note_stream(struct call *call, struct known_stream *stream)
{
    call->thread->work_issued++;
    queues_note_work(call, stream);
    autograd_note_launch(&call->thread->autograd, call->row.correlation, stream->id);
    if (call->thread->autograd.is_worker)
        call->row.range = range_stack_path(call->thread);
}
