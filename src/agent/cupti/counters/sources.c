#include "agent/cupti/counters/sources.h"

#include "agent/session/record.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct module {
    struct module *next;
    int64_t checksum;
    size_t size;
    char cubin[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct module *modules;

static const struct module *find_module(int64_t checksum)
{
    const struct module *module = modules;
    while (module && module->checksum != checksum)
        module = module->next;
    return module;
}

int64_t sources_checksum(const CUpti_ModuleResourceData *loaded)
{
    CUpti_GetCubinCrcParams sum = {CUpti_GetCubinCrcParamsSize, loaded->cubinSize, loaded->pCubin};
    return loaded->pCubin && perfworks.cuptiGetCubinCrc(&sum) == CUPTI_SUCCESS
               ? (int64_t)(uint32_t)sum.cubinCrc
               : UNKNOWN;
}

void sources_add_module(const CUpti_ModuleResourceData *loaded)
{
    static const char section[] = ".debug_line";
    size_t size = loaded->cubinSize;
    int64_t checksum = loaded->pCubin && memmem(loaded->pCubin, size, section, sizeof section)
                           ? sources_checksum(loaded)
                           : UNKNOWN;
    if (checksum == UNKNOWN)
        return;
    pthread_mutex_lock(&lock);
    struct module *module = find_module(checksum) ? NULL : malloc(sizeof *module + size);
    if (module) {
        *module = (struct module){modules, checksum, size};
        memcpy(module->cubin, loaded->pCubin, size);
        modules = module;
    }
    pthread_mutex_unlock(&lock);
}

struct source_place sources_locate(int64_t code, const char *function, uint64_t offset)
{
    struct source_place place = {0, UNKNOWN};
    pthread_mutex_lock(&lock);
    const struct module *module = find_module(code);
    pthread_mutex_unlock(&lock);
    if (!module)
        return place;
    CUpti_GetSassToSourceCorrelationParams source = {CUpti_GetSassToSourceCorrelationParamsSize,
                                                     module->cubin, function, module->size,
                                                     .pcOffset = offset};
    if (perfworks.cuptiGetSassToSourceCorrelation(&source) == CUPTI_SUCCESS && source.fileName &&
        source.lineNumber) {
        char path[PATH_MAX];
        const char *folder = source.dirName && source.fileName[0] != '/' ? source.dirName : "";
        snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", source.fileName);
        place = (struct source_place){record_string(path), source.lineNumber};
    }
    free(source.fileName);
    free(source.dirName);
    return place;
}

void sources_forget(void)
{
    pthread_mutex_lock(&lock);
    for (struct module *next; modules; modules = next) {
        next = modules->next;
        free(modules);
    }
    pthread_mutex_unlock(&lock);
}
