/* An engine follows the program's CUDA calls and times its GPU work. A session drives it through this table.
 */
#pragma once

#include "protocol/settings.h"

#include <cuda.h>

struct engine {
    /* Before the file is opened, so that what is left of an earlier session goes nowhere. */
    void (*forget_earlier)(void);
    /* Begins to follow calls, with the window closed. */
    bool (*start)(struct error *err);
    /* As the window opens and closes. */
    bool (*trace_work)(bool on, struct error *err);
    /* Starts the ticker. */
    bool (*start_thread)(struct error *err);

    /* Fetches the last times, and stops following calls. With `leave`, only as far as leaving allows. */
    void (*stop)(bool leave);
    /* Frees what it can. With `leave`, takes itself out of the process: every thread is at the gate. */
    void (*release)(bool leave);
    /* At exit, fetches the times of work still queued. Calls are followed until `ignore_calls`. */
    void (*await_work)(void);
    /* After a failed start, CUDA may be told; at exit and in the child of a fork, not. */
    void (*ignore_calls)(bool tell_cuda);
    /* Records what it has to say of the whole session. True if every launch has its kernel row. */
    bool (*conclude)(void);

    /* The ids that its rows have for these, or UNKNOWN. */
    int64_t (*context_id)(CUcontext context);
    int64_t (*stream_id)(CUstream stream);
};
