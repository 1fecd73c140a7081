/* Nsight Systems' own reports have no open format. The user's nsys exports them. */
#include "base/file.h"
#include "base/safe_text.h"
#include "base/scratch.h"
#include "base/text.h"
#include "import/importer.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAGIC "NVIDIA Tegra Profiler Report"
#define SAID_BYTES 400

static bool recognises(const char *start, size_t size)
{
    return size >= strlen(MAGIC) && memcmp(start, MAGIC, strlen(MAGIC)) == 0;
}

/* Returns errno's value if it could not be started. */
static int run_export(char *report, char *database, const char *log, int *status)
{
    char *words[] = {"nsys", "export", "-t", "sqlite", "-o", database, report, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int failure = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, status, 0) < 0 && errno == EINTR) {
    }
    return failure;
}

static bool advise(const char *path, const char *log, bool ran, struct error *err)
{
    char text[SAID_BYTES] = "";
    file_read_small(log, text, sizeof text);
    for (char *at = text; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    char *said = safe_text_line(text + strspn(text, " ")), *word = safe_text_shell(path);
    if (ran)
        error_set(err,
                  "nsys could not export this Nsight Systems report, which takes one as new as the one that "
                  "recorded it. Run `nsys export -t sqlite %s` there, and name the .sqlite. It said: %s",
                  word, said);
    else
        error_set(err,
                  "only nsys reads an Nsight Systems report, and there is none on PATH. Run `nsys export -t "
                  "sqlite %s` where there is, and name the .sqlite",
                  word);
    free(said);
    free(word);
    return false;
}

/* nsys is given a link, so that the report's own name does not matter. */
static bool convert(const char *path, struct conversion *conversion, struct error *err)
{
    struct scratch scratch;
    if (!scratch_open(&scratch, "import", err))
        return false;
    char target[PATH_MAX], *folder = scratch.path;
    char *report = must_asprintf("%s/report.nsys-rep", folder),
         *database = must_asprintf("%s/report.sqlite", folder), *log = must_asprintf("%s/log", folder);
    int status = 0;
    bool sound = (realpath(path, target) && symlink(target, report) == 0) ||
                 error_errno(err, "cannot link to it from %s, which TMPDIR can move", folder);
    if (sound) {
        bool ran = run_export(report, database, log, &status) == 0;
        sound = ran && status == 0 && access(database, R_OK) == 0
                    ? importer_nsys.convert(database, conversion, err)
                    : advise(path, log, ran, err);
    }
    scratch_close(&scratch);
    free(report);
    free(database);
    free(log);
    return sound;
}

const struct importer importer_nsys_report = {"an Nsight Systems report", .recognises = recognises,
                                              .convert = convert};
