#include "capture/attach/channel.h"

#include "base/clock.h"
#include "capture/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_NS (20 * NS_PER_MS)

static const char *path_of(const struct channel *channel, char path[static 64])
{
    snprintf(path, 64, "/proc/%d/fd/%d", channel->pid, channel->their_fd);
    return path;
}

static enum channel_outcome open_block(struct channel *channel, struct error *err)
{
    char path[64];
    struct stat file;
    struct proc_status status;
    channel->fd = open(path_of(channel, path), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    /* Sealed, it cannot shrink under our mapping. Until then the agent is still setting it up. */
    if (channel->fd < 0 || fcntl(channel->fd, F_GET_SEALS) <= 0 || fstat(channel->fd, &file) != 0 ||
        !proc_status(channel->pid, &status))
        return CHANNEL_ABSENT;
    if (!channel_alive(channel)) /* The agent moves its descriptor before sealing: this was the old one. */
        return CHANNEL_ABSENT;
    void *block = file.st_size == sizeof *channel->block
                      ? mmap(NULL, sizeof *channel->block, PROT_READ | PROT_WRITE, MAP_SHARED, channel->fd, 0)
                      : MAP_FAILED;
    channel->block = block == MAP_FAILED ? NULL : block;
    if (!channel->block || channel->block->magic != CONTROL_MAGIC) {
        error_set(err, "it has the agent of another version of warpspy in it; attach with that version");
        return CHANNEL_FAILED;
    }
    if (channel->block->pid != status.own_pid)
        return CHANNEL_ABSENT;
    if (fcntl(channel->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return CHANNEL_OPEN;
    error_set(err, "another warpspy is attached to it; wait for that one to finish");
    return CHANNEL_FAILED;
}

enum channel_outcome channel_open(struct channel *channel, pid_t pid, struct error *err)
{
    *channel = (struct channel){.pid = pid, .fd = -1};
    for (; (channel->their_fd = proc_find_fd(pid, CONTROL_LINK, channel->their_fd)) >= 0;
         channel->their_fd++) {
        enum channel_outcome outcome = open_block(channel, err);
        if (outcome != CHANNEL_OPEN)
            channel_close(channel);
        if (outcome != CHANNEL_ABSENT)
            return outcome;
    }
    return CHANNEL_ABSENT;
}

void channel_close(struct channel *channel)
{
    if (channel->block)
        munmap(channel->block, sizeof *channel->block);
    if (channel->fd >= 0) {
        /* A child that another thread has forked would keep the lock for a while. */
        fcntl(channel->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(channel->fd);
    }
    channel->block = NULL;
    channel->fd = -1;
}

bool channel_alive(const struct channel *channel)
{
    char path[64];
    struct stat ours, theirs;
    return fstat(channel->fd, &ours) == 0 && stat(path_of(channel, path), &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static void put_entry(void *stream, const char *name, const char *value)
{
    if (value)
        fprintf(stream, "%s=%s%c", name, value, '\0');
}

bool channel_put_settings(struct channel *channel, const struct settings *settings, struct error *err)
{
    memset(channel->block->settings, 0, sizeof channel->block->settings);
    FILE *stream = fmemopen(channel->block->settings, sizeof channel->block->settings - 2, "w");
    if (!stream)
        out_of_memory();
    settings_each(settings, put_entry, stream);
    return fclose(stream) == 0 ||
           error_set(err, "the settings are longer than %d bytes", CONTROL_SETTINGS_BYTES);
}

bool channel_await(const struct channel *channel, int64_t wait_ns, struct error *err)
{
    int64_t deadline = clock_steady() + wait_ns;
    struct control *block = channel->block;
    for (uint32_t answered; (answered = atomic_load(&block->answered)) != atomic_load(&block->asked);) {
        if (!channel_alive(channel) && atomic_load(&block->answered) == answered)
            return error_set(err, "it has ended");
        if (clock_steady() > deadline)
            return error_set(err, "the agent in it does not answer: the process is stopped, or CUDA keeps "
                                  "the agent waiting for a thread or a kernel that does not finish");
        control_wait(&block->answered, answered, POLL_NS);
    }
    return true;
}

bool channel_send(struct channel *channel, enum command command, int64_t wait_ns, struct error *err)
{
    if (!channel_await(channel, wait_ns, err))
        return false;
    channel->block->command = command;
    atomic_fetch_add(&channel->block->asked, 1);
    control_wake(&channel->block->asked);
    return true;
}

enum reply channel_reply(const struct channel *channel, struct error *err)
{
    const struct control *block = channel->block;
    uint32_t reply = block->reply;
    if (reply != REPLY_DONE)
        error_set(err, "%.*s", (int)sizeof block->message.text - 1, block->message.text);
    return reply < REPLY_REFUSED ? reply : REPLY_REFUSED;
}

enum reply channel_ask(struct channel *channel, enum command command, int64_t wait_ns, struct error *err)
{
    return channel_send(channel, command, wait_ns, err) && channel_await(channel, wait_ns, err)
               ? channel_reply(channel, err)
               : REPLY_REFUSED;
}
