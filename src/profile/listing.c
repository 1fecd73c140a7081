#include "profile/listing.h"

#include "base/cache.h"
#include "base/file.h"
#include "base/hash.h"
#include "cuda/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_SECONDS 60
#define MOST_OUTPUT_BYTES (256 << 20)

/* A recording may be anyone's, so what it can make nvdisasm spend is bounded. */
static _Noreturn void become_nvdisasm(const char *program, const char *symbol_index, int cubin, int listing)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MOST_OUTPUT_BYTES, MOST_OUTPUT_BYTES});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(cubin, STDIN_FILENO);
    dup2(listing, STDOUT_FILENO);
    dup2(listing, STDERR_FILENO);
    execl(program, program, "-c", "-gi", "-fun", symbol_index, "/dev/stdin", NULL);
    _exit(1);
}

static bool take_program(void *context, const char *path)
{
    return access(path, X_OK) == 0 && (*(char **)context = must_strdup(path));
}

static char *cache_path(const char *program, const struct code_module *module, size_t symbol)
{
    char *folder = cache_folder(CACHE_LISTINGS);
    uint64_t key = cache_hash_file(program, hash_bytes(module->bytes.at, (size_t)module->size, symbol));
    char *path = folder ? must_asprintf("%s/%016" PRIx64, folder, cache_key(key)) : NULL;
    free(folder);
    return path;
}

static void start(struct listing *listing, const struct code_module *module, size_t symbol)
{
    char index[24];
    snprintf(index, sizeof index, "%zu", symbol);
    listing->output = memfd_create("warpspy-listing", MFD_CLOEXEC);
    int cubin = listing->output < 0 ? -1 : memfd_create("warpspy-cubin", MFD_CLOEXEC);
    listing->child =
        cubin >= 0 && file_write_all(cubin, module->bytes.at, (size_t)module->size) ? fork() : -1;
    if (!listing->child)
        become_nvdisasm(listing->program, index, cubin, listing->output);
    if (listing->child < 0)
        error_errno(&listing->err, "cannot run %s", listing->program);
    if (cubin >= 0)
        close(cubin);
}

void listing_begin(struct listing *listing, const struct code_module *module, const char *kernel)
{
    *listing = (struct listing){.output = -1};
    struct code_function function = module ? code_locate(module, kernel) : (struct code_function){0};
    if (!function.kernel) {
        error_set(&listing->err, "its module %s", module ? "does not hold it" : "was not recorded");
    } else if (!search_nvdisasm(take_program, &listing->program)) {
        error_set(&listing->err, "there is no nvdisasm; install it with `pip install nvidia-cuda-nvdisasm`");
    } else {
        listing->cached = cache_path(listing->program, module, function.index);
        listing->text = listing->cached ? cache_recall(listing->cached) : NULL;
        if (!listing->text)
            start(listing, module, function.index);
    }
    free(function.kernel);
}

static void collect(struct listing *listing)
{
    int status = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(listing->child, &status, 0));
    if (status) {
        error_set(
            &listing->err,
            "%s could not read it, and may be older than its compiler; name another in WARPSPY_NVDISASM",
            listing->program);
        return;
    }
    listing->text = must_read_rest(listing->output, 0, &(size_t){0});
    if (listing->cached)
        cache_keep(listing->cached, listing->text);
}

char *listing_end(struct listing *listing, struct error *err)
{
    if (listing->child > 0)
        collect(listing);
    if (listing->output >= 0)
        close(listing->output);
    if (!listing->text)
        *err = listing->err;
    free(listing->program);
    free(listing->cached);
    return listing->text;
}
