#include "cuda/search.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PACKAGES "lib/python3*/{site,dist}-packages/"

/* Both are patterns. */
static const struct sought {
    const char *file, *folders; /* Under a prefix. */
    const char *list;           /* The variable that names other folders. */
} cupti = {"libcupti.so.[0-9][0-9]",
           "{" PACKAGES
           "nvidia/{cuda_cupti,cu[0-9][0-9]}/lib,lib,lib64,extras/CUPTI/lib64,targets/*/lib,lib/*-linux-gnu}",
           "LD_LIBRARY_PATH"},
  nvdisasm = {"nvdisasm", "{" PACKAGES "{triton/backends/nvidia,nvidia/cu[0-9][0-9]}/bin,bin}", "PATH"};

struct search {
    const struct sought *sought;
    bool (*accept)(void *context, const char *path);
    void *context;
};

/* `folder` is taken literally. If `prefixes` is not NULL, it is a pattern for the prefixes in there. Later
 * names, which are newer versions, come first. */
static bool offer(const struct search *search, const char *folder, size_t length, const char *prefixes)
{
    char pattern[2 * PATH_MAX + 256], *out = pattern;
    if (!length || length >= PATH_MAX)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[]{},\\", folder[i]))
            *out++ = '\\';
        *out++ = folder[i];
    }
    snprintf(out, (size_t)(pattern + sizeof pattern - out), "/%s%s%s%s", prefixes ? prefixes : "",
             prefixes ? search->sought->folders : "", prefixes ? "/" : "", search->sought->file);
    glob_t found;
    bool accepted = false;
    if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
        for (size_t i = found.gl_pathc; !accepted && i-- > 0;)
            accepted = search->accept(search->context, found.gl_pathv[i]);
    globfree(&found);
    return accepted;
}

static bool offer_prefix(const struct search *search, const char *prefix)
{
    return prefix && offer(search, prefix, strlen(prefix), "");
}

/* Looks under the folder that is `levels` above a file. */
static bool offer_above(const struct search *search, const char *file, int levels)
{
    size_t length = strlen(file);
    for (const char *slash; levels-- > 0; length = slash ? (size_t)(slash - file) : 0)
        slash = memrchr(file, '/', length);
    return offer(search, file, length, "");
}

/* With `beside_programs`, the list holds bin folders, and their parents are searched. */
static bool offer_list(const struct search *search, const char *list, bool beside_programs)
{
    while (list && *list) {
        size_t length = strcspn(list, ":");
        bool is_bin = length > 4 && memcmp(list + length - 4, "/bin", 4) == 0;
        if (beside_programs ? is_bin && offer(search, list, length - 4, "")
                            : offer(search, list, length, NULL))
            return true;
        list += length + (list[length] == ':');
    }
    return false;
}

/* Installed from a wheel, we are PREFIX/bin/warpspy or in PREFIX/lib/warpspy, and NVIDIA's wheels share
 * PREFIX. */
static bool offer_beside_us(const struct search *search)
{
    Dl_info self;
    char path[PATH_MAX];
    bool is_library = dladdr((const void *)offer, &self) && strstr(self.dli_fname, ".so");
    return realpath(is_library ? self.dli_fname : "/proc/self/exe", path) &&
           offer_above(search, path, is_library ? 3 : 2);
}

bool search_cupti_at(const char *given, bool (*accept)(void *context, const char *path), void *context)
{
    struct search search = {&cupti, accept, context};
    struct stat info;
    if (stat(given, &info) != 0 || !S_ISDIR(info.st_mode))
        return accept(context, given);
    return offer(&search, given, strlen(given), NULL) || offer_prefix(&search, given);
}

static bool offer_all(const struct search *search, const char *program)
{
    char self[PATH_MAX];
    const char *home = getenv("HOME");
    if (!program)
        program = realpath("/proc/self/exe", self);
    return offer_list(search, getenv(search->sought->list), false) ||
           (program && offer_above(search, program, 2)) || offer_prefix(search, getenv("VIRTUAL_ENV")) ||
           offer_prefix(search, getenv("CONDA_PREFIX")) || offer_prefix(search, getenv("CUDA_HOME")) ||
           offer_prefix(search, getenv("CUDA_PATH")) || offer_list(search, getenv("PATH"), true) ||
           offer_beside_us(search) || (home && offer(search, home, strlen(home), ".local/")) ||
           offer(search, "/", 1, "{usr,usr/local,opt/cuda,usr/local/cuda*}/");
}

bool search_cupti(const char *program, bool (*accept)(void *context, const char *path), void *context)
{
    return offer_all(&(struct search){&cupti, accept, context}, program);
}

bool search_nvdisasm(bool (*accept)(void *context, const char *path), void *context)
{
    const char *given = getenv("WARPSPY_NVDISASM");
    return given && *given ? accept(context, given)
                           : offer_all(&(struct search){&nvdisasm, accept, context}, NULL);
}
