/* Rows that describe the process and the recording itself. See schema.h for the notation. */
#pragma once

#include "base/secret.h"

/* A process with spaces inside its arguments has this fact: its command, with this between the words. */
#define ARGUMENTS_FACT "arguments"
#define ARGUMENTS_SEPARATOR SECRET_WORD_BREAK
/* In the same form, the command that `run` was given, which may be this process's launcher. */
#define LAUNCH_FACT "launch"
/* "yes" if the records of finished work could be read while CUPTI held them back behind unfinished work. */
#define PEEKS_FACT "peeks"
/* "no" if a device fault takes the times of finished work with it. */
#define PINNED_FACT "pinned_buffers"
/* Of a snapshot: what it was taken for, as a word and as a sentence, and the time of that. */
#define SNAPSHOT_REASON_FACT "snapshot_reason"
#define SNAPSHOT_WHY_FACT "snapshot_why"
#define SNAPSHOT_TIME_FACT "snapshot_time"

enum origin {
    ORIGIN_RUN,
    ORIGIN_ATTACH,
    ORIGIN_NVPROF, /* This and all later ones are other tools' files. */
    ORIGIN_LOG,
    ORIGIN_TORCH,
    ORIGIN_XLA,
    ORIGIN_CHROME,
    ORIGIN_NSYS,
    ORIGIN_NCU
};
#define ORIGIN_LABELS "run", "attach", "nvprof", "log", "torch.profiler", "xla", "chrome", "nsys", "ncu"

enum ending {
    ENDED_UNKNOWN, /* The recording just stops. */
    ENDED_EXIT,
    ENDED_SIGNAL,
    ENDED_ABRUPT,   /* Gone without running exit handlers, and nobody saw its status. */
    ENDED_DETACHED, /* The profiler left; the process went on. */
    ENDED_RUNNING,
};
#define ENDING_LABELS "unknown", "exit", "signal", "abrupt", "detached", "running"

enum frame_kind {
    FRAME_RANGE,
    FRAME_PYTHON,
    FRAME_NATIVE,
    FRAME_OPERATOR,
    FRAME_BACKWARD, /* A node of the autograd graph. */
    FRAME_MODULE,
};
#define FRAME_KIND_LABELS "range", "python", "native", "operator", "backward", "module"

enum severity {
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_FAILURE, /* Something that was asked for could not be collected. */
};
#define SEVERITY_LABELS "info", "warning", "failure"

enum loss_cause { LOSS_RING_FULL, LOSS_CUPTI, LOSS_LIMIT, LOSS_UNREADABLE, LOSS_ORIGIN, LOSS_DISK_FULL };
#define LOSS_CAUSE_LABELS "ring_full", "cupti", "limit", "unreadable", "origin", "disk_full"

/* Whether calls and launches are recorded, or why not. */
enum window_state {
    WINDOW_RECORDING,
    WINDOW_DELAY,
    WINDOW_DURATION,
    WINDOW_PROGRAM,   /* It has not called cudaProfilerStart, or has called cudaProfilerStop since. */
    WINDOW_DETACHED,  /* An attach is not yet in place, or is being undone. */
    WINDOW_MISSING,   /* Readers find this by themselves: segments are not there. */
    WINDOW_DISK_FULL, /* And this. */
};
#define WINDOW_STATE_LABELS "recording", "delay", "duration", "program", "detached", "missing", "disk_full"

enum object_kind {
    OBJECT_PROCESS,
    OBJECT_THREAD,
    OBJECT_DEVICE,
    OBJECT_CONTEXT,
    OBJECT_STREAM,
    OBJECT_CATEGORY,
    OBJECT_TASK, /* A thread, under the name that the system has for it. */
};
#define OBJECT_KIND_LABELS "process", "thread", "device", "context", "stream", "category", "task"

/* clang-format off */
#define PROCESS_COLUMNS(C, E) \
    C(time, TIME, "when recording began") \
    C(pid, INT, "process id, in its own namespace") \
    C(parent, INT, "its parent's id") \
    C(host, STRING, "host name") \
    C(command, STRING, "command line") \
    C(folder, STRING, "working folder") \
    C(rank, INT, "rank in its MPI, Slurm or torchrun job") \
    C(ranks, INT, "ranks in that job") \
    E(origin, ORIGIN, "where the data came from")

#define ENDING_COLUMNS(C, E) \
    C(time, TIME, "when recording ended") \
    E(how, ENDING, "how it ended") \
    C(status, INT, "exit status, or signal number") \
    C(settled, INT, "1 if every launch is known to have its kernel row")

#define FACT_COLUMNS(C, E) \
    C(key, STRING, "what it is about") \
    C(value, STRING, "the value; a later row replaces an earlier one")

#define NOTICE_COLUMNS(C, E) \
    C(time, TIME, "when it was raised") \
    E(severity, SEVERITY, "a failure means that something asked for was not collected") \
    C(text, STRING, "message for the user")

#define LOSS_COLUMNS(C, E) \
    C(start, TIME, "earliest that the loss began") \
    C(end, END, "latest that it ended") \
    E(cause, LOSS_CAUSE, "a full ring, CUPTI, a stated limit, records that made no sense, only their ranges and stacks, or a full disk") \
    C(records, INT, "records lost")

#define LABEL_COLUMNS(C, E) \
    E(object, OBJECT_KIND, "kind of thing named") \
    C(id, INT, "its id") \
    C(name, STRING, "the name that the program or the user gave it; for a task, the system's name for that thread") \
    C(domain, STRING, "for a category, its NVTX domain")

#define CLOCK_COLUMNS(C, E) \
    C(time, TIME, "the recording's clock") \
    C(steady, SERIAL, "the monotonic clock at the same moment")

#define WINDOW_COLUMNS(C, E) \
    C(time, TIME, "from when it holds") \
    E(state, WINDOW_STATE, "recording, or why not: --delay, --duration, cudaProfilerStop, or an attach that is starting or ending")

#define FRAME_COLUMNS(C, E) \
    C(id, SERIAL, "id, from 1") \
    C(parent, SERIAL, "enclosing range or calling frame; 0 for none") \
    E(kind, FRAME_KIND, "what it is") \
    C(name, STRING, "range text, function, operator, or a module's path") \
    C(source, STRING, "NVTX domain or source file") \
    C(line, INT, "source line") \
    C(address, ADDRESS, "native frames: address within the program or library; modules without a path: a number that tells them apart") \
    C(module, STRING, "native frames: the program or library") \
    C(shapes, STRING, "operators: the sizes of each input") \
    C(type, STRING, "operators: the dtype of the first tensor; modules: the class") \
    C(arguments, STRING, "operators: the values of inputs that are whole numbers or lists of them, where FLOPs depend on these") \
    C(forward, SERIAL, "backward nodes: the frame of the operator that made it; 0 if that is not known")

#define SYMBOL_COLUMNS(C, E) \
    C(frame, FRAME, "a native frame") \
    C(name, STRING, "its function") \
    C(source, STRING, "source file") \
    C(line, INT, "source line")
/* clang-format on */
