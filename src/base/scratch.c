#include "base/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPEN_FOLDERS 4

bool scratch_make(const char *purpose, char path[static PATH_MAX], struct error *err)
{
    const char *root = getenv("TMPDIR");
    char pattern[PATH_MAX];
    root = root && *root ? root : "/tmp";
    snprintf(pattern, sizeof pattern, "%s/warpspy-%s-XXXXXX", root, purpose);
    if (mkdtemp(pattern) && realpath(pattern, path))
        return true;
    path[0] = '\0';
    return error_errno(err, "cannot make a folder in %s, which TMPDIR can move", root);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    remove(path);
    return 0;
}

void scratch_remove(const char *path)
{
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static _Noreturn void sweep_after(int lifeline, const char *path)
{
    char nothing;
    setsid(); /* A signal to the command's group is not for us. */
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    shutdown(STDIN_FILENO, SHUT_WR);
    if (read(STDIN_FILENO, &nothing, 1) == 0)
        scratch_remove(path);
    _exit(0);
}

bool scratch_open(struct scratch *scratch, const char *purpose, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, "cannot open a socket");
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool made = scratch_make(purpose, scratch->path, err) &&
                ((scratch->sweeper = fork()) >= 0 || error_errno(err, "cannot start a process"));
    if (made && !scratch->sweeper)
        sweep_after(ends[0], scratch->path);
    close(ends[0]);
    /* Nothing may go into the folder until the sweeper has left the group, and shut its end to say so. */
    while (made && recv(ends[1], &(char){0}, 1, 0) < 0 && errno == EINTR) {
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    scratch->lifeline = ends[1];
    if (!made) {
        close(ends[1]);
        scratch_remove(scratch->path);
    }
    return made;
}

void scratch_close(struct scratch *scratch)
{
    close(scratch->lifeline);
    while (waitpid(scratch->sweeper, NULL, 0) < 0 && errno == EINTR) {
    }
}
