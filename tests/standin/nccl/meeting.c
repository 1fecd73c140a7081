/* Ranks in several processes. The stand-in GPU must know a kernel's end when it is launched, so the launch
 * waits until the other ranks have told when theirs start, or that they never will. */
#include "nccl/inside.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define AHEAD 64
#define HANG_NS (60 * NS_PER_S)
#define LATENCY_NS (10 * NS_PER_US)
#define BYTES_PER_NS 10

struct lane {
    _Atomic int64_t posted;
    struct post {
        int64_t start, bytes, operation;
    } posts[AHEAD];
};

struct meeting {
    struct member {
        _Atomic int pid, connected, absent;
        struct lane collectives, sends[NCCL_MOST_RANKS], receives[NCCL_MOST_RANKS];
    } members[NCCL_MOST_RANKS];
};

void meeting_join(comm_t comm)
{
    const char *folder = getenv("STANDIN_NCCL_FOLDER");
    char path[4096];
    if (!folder)
        return;
    snprintf(path, sizeof path, "%s/nccl-%" PRIx64, folder, comm->hash);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (comm->ranks > NCCL_MOST_RANKS || ftruncate(fd, sizeof *comm->meeting) != 0)
        standin_misuse("too many ranks, or no such STANDIN_NCCL_FOLDER");
    comm->meeting = mmap(NULL, sizeof *comm->meeting, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    comm->meeting->members[comm->rank].pid = getpid();
    close(fd);
}

void standin_nccl_absent(comm_t comm)
{
    if (comm->meeting)
        comm->meeting->members[comm->rank].absent = true;
}

void meeting_connect(comm_t comm)
{
    if (!comm->meeting || comm->connected)
        return;
    comm->connected = comm->meeting->members[comm->rank].connected = true;
    int64_t deadline = clock_steady() + HANG_NS;
    for (int rank = 0; rank < comm->ranks; rank++)
        while (!comm->meeting->members[rank].connected && clock_steady() < deadline)
            clock_sleep(100 * NS_PER_US);
}

static bool is_pair(const struct task *task)
{
    return task->operation == SEND || task->operation == RECEIVE;
}

static struct lane *lane_of(struct member *member, enum schema operation, int peer)
{
    return operation == SEND      ? &member->sends[peer]
           : operation == RECEIVE ? &member->receives[peer]
                                  : &member->collectives;
}

/* NEVER if that rank does not come, or comes with something else. */
static int64_t start_of(const struct task *task, int rank, int64_t number)
{
    struct member *other = &task->comm->meeting->members[rank];
    enum schema operation = is_pair(task) ? SEND + RECEIVE - task->operation : task->operation;
    struct lane *lane = lane_of(other, operation, task->comm->rank);
    int64_t deadline = clock_steady() + HANG_NS;
    while (lane->posted <= number && !other->absent && (!other->pid || kill(other->pid, 0) == 0) &&
           clock_steady() < deadline)
        clock_sleep(50 * NS_PER_US);
    const struct post *post = &lane->posts[number % AHEAD];
    return lane->posted > number && post->operation == operation && post->bytes == (int64_t)task->bytes
               ? post->start
               : NEVER;
}

int64_t meeting_end(const void *argument, int64_t start)
{
    const struct plan *plan = argument;
    comm_t comm = plan->tasks->comm;
    int64_t numbers[AHEAD], last = start, ns = LATENCY_NS;
    for (size_t i = 0; i < plan->count; i++) {
        const struct task *task = &plan->tasks[i];
        ns += (int64_t)task->bytes / BYTES_PER_NS;
        if (!comm->meeting)
            continue;
        if (i == AHEAD)
            standin_misuse("too large a group");
        struct lane *lane = lane_of(&comm->meeting->members[comm->rank], task->operation, task->peer);
        numbers[i] = lane->posted;
        lane->posts[numbers[i] % AHEAD] = (struct post){start, (int64_t)task->bytes, task->operation};
        lane->posted++;
    }
    for (size_t i = 0; comm->meeting && !comm->hung && i < plan->count; i++)
        for (int rank = 0; rank < comm->ranks; rank++)
            if (!is_pair(&plan->tasks[i]) || rank == plan->tasks[i].peer)
                last = max64(last, start_of(&plan->tasks[i], rank, numbers[i]));
    comm->hung |= last == NEVER;
    return comm->hung ? start + HANG_NS : last + ns;
}
