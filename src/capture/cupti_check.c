#include "capture/cupti_check.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/pool.h"
#include "cuda/cupti.h"
#include "cuda/driver.h"
#include "cuda/search.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Starting the driver on a host with many idle GPUs takes tens of seconds. */
#define CUPTI_CHECK_SECONDS 60

static void CUPTIAPI ignore_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                     const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

static bool try_gpus(struct cupti_check *check, const struct driver *driver)
{
    CUdevice device;
    CUresult result = driver->cuInit(0);
    if (result != CUDA_SUCCESS)
        return error_set(&check->problem,
                         "the NVIDIA driver cannot start (%s); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                         driver_error(driver, result));
    if (driver->cuDeviceGetCount(&check->gpus) != CUDA_SUCCESS || !check->gpus)
        return error_set(&check->problem,
                         "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (driver->cuDeviceGet && driver->cuDeviceGetName && driver->cuDeviceGet(&device, 0) == CUDA_SUCCESS)
        driver->cuDeviceGetName(check->first_gpu, sizeof check->first_gpu, device);
    return true;
}

static bool try_cupti(struct cupti_check *check, const char *path)
{
    struct cupti cupti;
    CUpti_SubscriberHandle subscriber;
    int supported = 1;
    if (!cupti_load(&cupti, path, &check->problem) ||
        !cupti_suits_driver(&cupti, check->driver_version, &check->problem))
        return false;
    check->cupti_version = cupti.version;
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, ignore_callback, NULL);
    if (result == CUPTI_SUCCESS)
        result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    /* A rival here came with the environment, and is no fault of this copy's. */
    if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return error_set(&check->problem, "%s does not work with this driver: %s", path,
                         cupti_error(&cupti, result));
    if (cupti.cuptiDeviceSupported && cupti.cuptiDeviceSupported(0, &supported) == CUPTI_SUCCESS &&
        !supported)
        return error_set(&check->problem, "%s does not support the %s", path, check->first_gpu);
    return true;
}

/* Reports before each step what a crash in that step would mean. */
static _Noreturn void try_all(const char *path, int report)
{
    struct driver driver;
    struct cupti_check check = {.outcome = CUPTI_CHECK_NO_DRIVER};
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    unsetenv("CUDA_INJECTION64_PATH");
    alarm(CUPTI_CHECK_SECONDS);
    if (driver_load(&driver, &check.problem)) {
        check.outcome = CUPTI_CHECK_NO_GPU;
        check.driver_version = driver.version;
        if (try_gpus(&check, &driver)) {
            check.outcome = CUPTI_CHECK_BAD_CUPTI;
            error_set(&check.problem, "%s crashed or hung when tried with this driver", path ? path : "");
            file_write_all(report, &check, sizeof check);
            check.outcome = !path || try_cupti(&check, path) ? CUPTI_CHECK_OK : CUPTI_CHECK_BAD_CUPTI;
        }
    }
    file_write_all(report, &check, sizeof check);
    _exit(0);
}

struct cupti_check cupti_check_run(const char *path)
{
    struct cupti_check check = {.outcome = CUPTI_CHECK_NO_GPU,
                                .problem = {"the NVIDIA driver crashed or hung; check nvidia-smi"}},
                       later;
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        error_errno(&check.problem, "cannot start a process to check CUPTI");
        return check;
    }
    if (child == 0)
        try_all(path, fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    close(ends[1]);
    while (TEMP_FAILURE_RETRY(read(ends[0], &later, sizeof later)) == sizeof later)
        check = later;
    close(ends[0]);
    (void)TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return check;
}

bool cupti_check_survives_loading(const char *path, struct error *err)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0); /* No core file. */
        unsetenv("CUDA_INJECTION64_PATH");
        cupti_load(&(struct cupti){0}, path, err);
        _exit(0);
    }
    if (child > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return !WIFSIGNALED(status) || error_set(err, "cannot use %s as CUPTI: " CUPTI_DOES_NOT_START, path);
}

/* A file that exists once this CUPTI has passed here; NULL if there is nowhere to keep one. */
static char *verdict_path(const char *path)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME"),
               *libraries = getenv("LD_LIBRARY_PATH");
    char driver[256], host[HOST_NAME_MAX + 1] = "";
    struct stat info;
    if (stat(path, &info) != 0 || !((cache && *cache) || home))
        return NULL;
    file_read_small("/proc/driver/nvidia/version", driver, sizeof driver);
    gethostname(host, sizeof host - 1);
    char *facts = must_asprintf("%s|%jd|%jd|%s|%s|%s", path, (intmax_t)info.st_size, (intmax_t)info.st_mtime,
                                driver, host, libraries ? libraries : "");
    uint64_t key = hash_bytes(facts, strlen(facts), 0);
    free(facts);
    char *folder =
        cache && *cache ? must_asprintf("%s/warpspy", cache) : must_asprintf("%s/.cache/warpspy", home);
    char *verdict =
        file_make_folders(folder) ? must_asprintf("%s/cupti-works-%016" PRIx64, folder, key) : NULL;
    free(folder);
    return verdict;
}

struct cupti_check cupti_check_cached(const char *path)
{
    char *verdict = verdict_path(path);
    struct cupti_check check = {.outcome = CUPTI_CHECK_OK};
    if (!verdict || access(verdict, F_OK) != 0) {
        check = cupti_check_run(path);
        int fd = verdict && check.outcome == CUPTI_CHECK_OK
                     ? open(verdict, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
                     : -1;
        if (fd >= 0)
            close(fd);
    }
    free(verdict);
    return check;
}

struct choosing {
    struct cupti_check check;
    struct pool tried;
    char *path;
};

/* Ends the search on a success, and on trouble that no other copy would cure. */
static bool try_candidate(void *context, const char *candidate)
{
    struct choosing *choosing = context;
    size_t tried = choosing->tried.items.count;
    if (!realpath(candidate, choosing->path) ||
        pool_add(&choosing->tried, choosing->path, strlen(choosing->path)) < tried)
        return false;
    struct cupti_check check = cupti_check_cached(choosing->path);
    if (!tried || check.outcome != CUPTI_CHECK_BAD_CUPTI)
        choosing->check = check;
    return check.outcome != CUPTI_CHECK_BAD_CUPTI;
}

struct cupti_check cupti_check_choose(const char *given, const char *program, char path[static PATH_MAX])
{
    struct choosing choosing = {.check = {.outcome = CUPTI_CHECK_BAD_CUPTI}, .path = path};
    error_set(&choosing.check.problem, "none was found%s%s", given ? " at " : "", given ? given : "");
    if (given)
        search_cupti_at(given, try_candidate, &choosing);
    else
        search_cupti(program, try_candidate, &choosing);
    if (!given && !choosing.tried.items.count) {
        struct cupti_check driver = cupti_check_run(NULL);
        choosing.check = driver.outcome == CUPTI_CHECK_OK ? choosing.check : driver;
    }
    if (choosing.check.outcome == CUPTI_CHECK_BAD_CUPTI)
        error_set(&choosing.check.problem, "no usable CUPTI: %s. " SEARCH_ADVICE,
                  choosing.check.problem.text);
    pool_free(&choosing.tried);
    return choosing.check;
}
