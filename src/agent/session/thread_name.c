#include "agent/session/thread_name.h"

#include "agent/session/record.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#define NAME_BYTES 16
#define MOST_NAMES 4096 /* Readers keep them all in memory, and a program may start threads without end. */

static char inherited[NAME_BYTES + 1];

static void read_inherited(void)
{
    if (file_read_small("/proc/self/comm", inherited, sizeof inherited) > 0)
        inherited[strcspn(inherited, "\n")] = '\0';
}

void thread_name_record(int64_t id, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic int64_t recorded;
    if (!*name || text_starts(name, "warpspy-") || id == getpid())
        return;
    pthread_once(&once, read_inherited);
    if (text_equals(name, inherited) || recorded++ >= MOST_NAMES)
        return;
    struct label_row row = {OBJECT_TASK, id, record_string(name)};
    record_row(ROW_LABEL, &row);
}

void thread_name_record_own(int64_t id)
{
    int host_errno = errno;
    char name[NAME_BYTES] = "";
    if (prctl(PR_GET_NAME, name) == 0)
        thread_name_record(id, name);
    errno = host_errno;
}
