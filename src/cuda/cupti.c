#include "cuda/cupti.h"

#include "base/text.h"
#include "cuda/search.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

/* As cuptiGetVersion gives them. */
#define CUPTI_12_6 24
#define CUPTI_12_8 26
#define CUPTI_12_9 27
#define CUPTI_13_0 130000
#define CUPTI_13_0_1 130001
#define CUPTI_13_2 130200
#define CUPTI_13_3 130300
#define CUPTI_13_6 130600

void cupti_version_text(uint32_t version, char text[static 32])
{
    static const char *const old[] = {"12.6", "12.7", "12.8", "12.9", "12.9.1"};
    if (version >= CUPTI_13_0)
        snprintf(text, 32, "%u.%u.%u", version / 10000, version / 100 % 100, version % 100);
    else if (version - CUPTI_12_6 < COUNT_OF(old))
        snprintf(text, 32, "%s", old[version - CUPTI_12_6]);
    else
        snprintf(text, 32, "API %u", version);
}

static struct cupti_abilities abilities_of(const struct cupti *cupti)
{
    uint32_t version = cupti->version;
    return (struct cupti_abilities){.names_holder = cupti->cuptiSubscribe_v2 && version < CUPTI_13_3,
                                    .counts_batches = version >= CUPTI_12_8,
                                    .names_processors = version >= CUPTI_12_8,
                                    .allocates_ports = version >= CUPTI_13_2,
                                    .takes_append_mode = version >= CUPTI_12_8,
                                    .bears_refusal = version >= CUPTI_12_9,
                                    .switches_kernels_off = version >= CUPTI_13_0_1,
                                    .wipes_graphs = version >= CUPTI_13_0_1 && version < CUPTI_13_3,
                                    .measures_outside_ranges = version >= CUPTI_13_0_1,
                                    .completes_in_place = version < CUPTI_13_6};
}

static bool bind(struct cupti *cupti, struct error *err)
{
    static const struct library_symbol symbols[] = {CUPTI_FUNCTIONS(LIBRARY_REQUIRED, LIBRARY_OPTIONAL)};
    if (!library_bind(cupti->handle, symbols, COUNT_OF(symbols), cupti, err))
        return false;
    if (cupti->cuptiGetVersion(&cupti->version) != CUPTI_SUCCESS)
        return error_set(err, CUPTI_DOES_NOT_START);
    cupti->can = abilities_of(cupti);
    return cupti->version >= CUPTI_12_6 || error_set(err, "it is older than 12.6");
}

bool cupti_load(struct cupti *cupti, const char *path, struct error *err)
{
    *cupti = (struct cupti){.handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL)};
    if (!cupti->handle)
        return error_set(err, "cannot load CUPTI: %s", dlerror());
    if (!bind(cupti, err)) {
        dlclose(cupti->handle);
        cupti->handle = NULL;
        return error_set(err, "cannot use %s as CUPTI: %s", path, err->text);
    }
    struct link_map *loaded;
    snprintf(cupti->path, sizeof cupti->path, "%s",
             dlinfo(cupti->handle, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : path);
    return true;
}

bool cupti_suits_driver(const struct cupti *cupti, int driver_version, struct error *err)
{
    int major = cupti->version >= CUPTI_13_0 ? (int)(cupti->version / 10000) : 12;
    return !driver_version || major <= driver_version / 1000 ||
           error_set(err, "%s needs a CUDA %d driver, and this one runs up to CUDA %d.%d", cupti->path, major,
                     driver_version / 1000, driver_version / 10 % 100);
}

struct attempt {
    struct cupti *cupti;
    int driver_version;
    struct error *err;
};

static bool try_candidate(void *context, const char *path)
{
    struct attempt *attempt = context;
    if (!cupti_load(attempt->cupti, path, attempt->err))
        return false;
    if (cupti_suits_driver(attempt->cupti, attempt->driver_version, attempt->err))
        return true;
    dlclose(attempt->cupti->handle);
    attempt->cupti->handle = NULL;
    return false;
}

bool cupti_load_best(struct cupti *cupti, const char *preferred, int driver_version, struct error *err)
{
    struct attempt attempt = {cupti, driver_version, err};
    char mapped[PATH_MAX];
    error_set(err, "none was found");
    if (library_find_mapped("libcupti", mapped) && try_candidate(&attempt, mapped))
        return true;
    if (*preferred
            ? !text_equals(preferred, CUPTI_NO_SEARCH) && search_cupti_at(preferred, try_candidate, &attempt)
            : search_cupti(NULL, try_candidate, &attempt))
        return true;
    return error_set(err, "no usable CUPTI: %s. " SEARCH_ADVICE, err->text);
}

const char *cupti_error(const struct cupti *cupti, CUptiResult result)
{
    const char *text = NULL;
    cupti->cuptiGetResultString(result, &text);
    return text ? text : "unknown CUPTI error";
}
