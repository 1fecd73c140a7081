#include "agent/entry.h"

#include "agent/attach/serve.h"
#include "agent/cupti/engine.h"
#include "agent/feature.h"
#include "agent/light/engine.h"
#include "agent/session/session.h"
#include "agent/session/session_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

static bool read_environment(struct settings *settings, struct error *err)
{
    settings_default(settings);
    bool readable = settings_read(settings, environ, err);
    if (settings->only_pid && settings->only_pid != getpid())
        settings->output[0] = '\0';
    return readable;
}

bool entry_wants_nvtx(void)
{
    struct settings settings;
    struct error err;
    if (!read_environment(&settings, &err) || !settings.nvtx)
        return false;
    if (*settings.output)
        session_keep_early_rows(&settings);
    return true;
}

/* The light engine leaves CUPTI free, so the tool that warpspy was started under can still have it. */
static void start_other_tool(const char *path)
{
    void *tool = *path ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = tool ? (int (*)(void))dlsym(tool, "InitializeInjection") : NULL;
    if (initialize)
        initialize();
    else if (*path)
        dlerror();
}

/* The driver calls this from the first cuInit, when CUDA_INJECTION64_PATH names this library. */
AGENT_EXPORT int InitializeInjection(void)
{
    static atomic_flag called = ATOMIC_FLAG_INIT;
    int host_errno = errno;
    struct settings settings;
    struct error err;
    if (atomic_flag_test_and_set(&called))
        return 1;
    if (read_environment(&settings, &err)) {
        start_other_tool(settings.other_tool);
        FEATURES_CALL(all_features, load, &settings);
        if (*settings.output)
            session_start(settings.light ? &engine_light : &engine_cupti, &settings, ORIGIN_RUN, &err);
        else
            serve_from_cuda_start();
    } else {
        session_file_complain(&settings, err.text);
    }
    errno = host_errno;
    return 1;
}
