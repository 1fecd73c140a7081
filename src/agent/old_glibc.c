/* Private copies of functions that glibc 2.27 lacks, so that the agent loads there too. The rest of that is
 * in cmake/old_glibc.cmake. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

int fstat(int fd, struct stat *info) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return (int)syscall(SYS_fstat, fd, info);
}

int stat(const char *path,
         struct stat *info) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, path, info, 0);
}

int lstat(const char *path,
          struct stat *info) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return (int)syscall(SYS_newfstatat, AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW);
}
