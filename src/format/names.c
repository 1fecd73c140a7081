#include "format/names.h"

#include "base/alloc.h"
#include "base/text.h"
#include "format/chunk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_RECORDINGS_OF_A_PID 100000
#define SEGMENT_SIGN '+'
#define HISTORY_PREFIX ".warpspy-totals-"
#define DIGITS "0123456789"

static const char *short_host(char name[static HOST_NAME_MAX + 1])
{
    gethostname(name, HOST_NAME_MAX);
    name[strcspn(name, "./")] = '\0';
    return *name ? name : "host";
}

/* The length of a path up to its extension. */
static int stem_length(const char *path)
{
    return (int)(strlen(path) - (text_ends(path, FORMAT_EXTENSION) ? strlen(FORMAT_EXTENSION) : 0));
}

/* Where the number of a later segment's name begins, with its sign; NULL for any other name. */
static const char *segment_part(const char *name)
{
    const char *sign = strrchr(name, SEGMENT_SIGN);
    size_t digits = sign ? strspn(sign + 1, DIGITS) : 0;
    return digits && text_equals(sign + 1 + digits, FORMAT_EXTENSION) ? sign : NULL;
}

bool names_segment(const char *first, int64_t number, char path[static PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%.*s%c%06" PRId64 FORMAT_EXTENSION, stem_length(first), first,
                    SEGMENT_SIGN, number) < PATH_MAX;
}

bool names_draft_segment(const char *first, char path[static PATH_MAX])
{
    const char *name = text_basename(first);
    return snprintf(path, PATH_MAX, "%.*s.%s" NAMES_DRAFT, (int)(name - first), first, name) < PATH_MAX;
}

void names_each_later_segment(const char *first,
                              void (*visit)(void *context, const char *path, int64_t number), void *context)
{
    char path[PATH_MAX];
    const char *name = text_basename(first);
    int folder = (int)(name - first), stem = stem_length(name);
    snprintf(path, sizeof path, "%.*s.", folder, first);
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *sign = segment_part(entry->d_name);
        if (sign && sign - entry->d_name == stem && memcmp(entry->d_name, name, (size_t)stem) == 0 &&
            snprintf(path, sizeof path, "%.*s%s", folder, first, entry->d_name) < PATH_MAX)
            visit(context, path, strtoll(sign + 1, NULL, 10));
    }
    if (listing)
        closedir(listing);
}

void names_first_segment(const char *path, char first[static PATH_MAX])
{
    const char *sign = segment_part(path);
    snprintf(first, PATH_MAX, "%.*s%s", sign ? (int)(sign - path) : PATH_MAX - 1, path,
             sign ? FORMAT_EXTENSION : "");
}

static void note_taken(void *taken, const char *path, int64_t number)
{
    (void)path;
    (void)number;
    *(bool *)taken = true;
}

int names_create_recording(const char *folder, int64_t pid, char path[static PATH_MAX])
{
    char room[HOST_NAME_MAX + 1] = "", suffix[16] = "";
    const char *host = short_host(room);
    for (int attempt = 2; attempt < MOST_RECORDINGS_OF_A_PID; attempt++) {
        snprintf(path, PATH_MAX, "%s/%s.%" PRId64 "%s" FORMAT_EXTENSION, folder, host, pid, suffix);
        bool taken = false; /* By a recording whose first segment has been deleted. */
        names_each_later_segment(path, note_taken, &taken);
        int fd = taken ? -1 : open(path, O_CREAT | O_EXCL | O_WRONLY | O_APPEND | O_CLOEXEC, 0666);
        if (fd >= 0 || (!taken && errno != EEXIST))
            return fd;
        snprintf(suffix, sizeof suffix, "-%d", attempt);
    }
    return -1;
}

int64_t names_pid(const char *name)
{
    if (!text_ends(name, FORMAT_EXTENSION))
        return UNKNOWN;
    const char *dot = memrchr(name, '.', strlen(name) - strlen(FORMAT_EXTENSION));
    if (!dot || dot[1] == '-' || dot[1] == SEGMENT_SIGN)
        return UNKNOWN;
    const char *rest = dot + 1 + strspn(dot + 1, DIGITS "-");
    if (!text_equals(rest, FORMAT_EXTENSION) && rest != segment_part(dot))
        return UNKNOWN;
    return strtoll(dot + 1, NULL, 10);
}

const char *names_original(const char *name)
{
    const char *rest = name + strspn(name, DIGITS "-");
    return rest > name && *rest == '.' && strchr(rest + 1, '.') != strrchr(rest, '.') ? rest + 1 : name;
}

int64_t names_our_pid(const char *name)
{
    return names_original(name) == name ? names_pid(name) : strtoll(name, NULL, 10);
}

char *names_history(const char *folder, int64_t keeper)
{
    return must_asprintf("%s/" HISTORY_PREFIX "%08" PRIx64, folder, (uint64_t)keeper);
}

bool names_is_history(const char *name)
{
    if (!text_starts(name, HISTORY_PREFIX))
        return false;
    const char *number = name + strlen(HISTORY_PREFIX), *rest = number + strspn(number, DIGITS "abcdef");
    return rest > number && (!*rest || text_equals(rest, NAMES_DRAFT));
}

bool names_is_local(const char *name)
{
    char room[HOST_NAME_MAX + 1] = "";
    const char *host = short_host(room);
    return names_pid(name) != UNKNOWN && text_starts(name, host) && name[strlen(host)] == '.';
}

int64_t names_restart(const char *name)
{
    int64_t number;
    return text_starts(name, NAMES_RESTART) && text_to_int(name + strlen(NAMES_RESTART), &number) &&
                   number > 0
               ? number
               : 0;
}

char *names_numbered(const char *path, int number)
{
    const char *name = text_basename(path), *dot = strrchr(name, '.');
    const char *end = dot && dot != name ? dot : name + strlen(name);
    return must_asprintf("%.*s-%d%s", (int)(end - path), path, number, end);
}
