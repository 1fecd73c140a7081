/* Preloaded, it keeps a process in its parent's group for a second longer, as a busy machine may. */
#include <sys/syscall.h>
#include <unistd.h>

pid_t setsid(void)
{
    sleep(1);
    return (pid_t)syscall(SYS_setsid);
}
