/* Preloaded, it stalls in the STANDIN_SLOW_OPEN-th opening of a recording in the folder "profile". */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STALL_US 400000

int open(const char *path, int flags, mode_t mode)
{
    static long openings;
    const char *slow = getenv("STANDIN_SLOW_OPEN");
    int fd = (int)syscall(SYS_open, path, flags, mode);
    if (fd >= 0 && slow && strstr(path, "profile/") && strstr(path, ".wspy") &&
        ++openings == strtol(slow, NULL, 10))
        usleep(STALL_US);
    return fd;
}
