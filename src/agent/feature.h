/* An optional part of the agent. Each file features/NAME.c defines `const struct feature feature_NAME`.
 * Every hook may be NULL. Hooks called on the program's threads keep errno safe for them. */
#pragma once

#include "agent/agent.h"
#include "cuda/cupti.h"

/* A kernel or graph launch at the driver's level, seen on entry and again on exit. */
struct launch_call {
    const CUpti_CallbackData *data;
    const struct launch_row *row;
    CUstream stream;
    CUfunction function; /* Or a CUkernel; NULL for a graph. */
    bool captured;       /* On exit: it only added a node to a graph. */
    bool failed;         /* On exit. */
};

struct feature {
    /* CUDA is starting in this process. May change the settings; a session begins if `output` is then set. */
    void (*load)(struct settings *settings);
    /* It needs no CUPTI, and so starts under the light engine too, which calls only `name`, `tick` and
     * `stop`. */
    bool any_engine;
    /* A session has begun. The hooks below, up to `stop`, run only if it returns true. */
    bool (*start)(void);
    /* On the calling thread. CUDA calls made inside a hook are not recorded. */
    void (*launch)(const struct launch_call *launch);
    void (*call)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data);
    void (*resource)(CUpti_CallbackId id, const CUpti_ResourceData *data);
    /* A kernel record has arrived, on any thread. May change the row; false leaves it out. */
    bool (*kernel)(struct kernel_row *kernel);
    /* The program has named something through NVTX, in ASCII. */
    void (*name)(enum object_kind object, int64_t id, const char *name);
    /* On the flushing thread, about every AGENT_TICK_NS. */
    void (*tick)(void);
    /* The session is ending; CUDA and CUPTI still work, and rows can still be recorded. */
    void (*stop)(void);
    /* The recording is complete and closed, even if the session failed to start. */
    void (*finished)(const char *recording);
    /* In the child of a fork, where no thread of ours exists. */
    void (*forked)(void);
};

#define AGENT_TICK_NS (50 * NS_PER_MS)

#define REGISTERED(name) extern const struct feature feature_##name;
#include "registry/features.h"
#undef REGISTERED

/* Both end with NULL. */
extern const struct feature *const all_features[];
extern const struct feature *_Atomic active_features[];

#define FEATURES_CALL(list, hook, ...) \
    do { \
        const struct feature *feature_; \
        for (size_t i_ = 0; (feature_ = (list)[i_]); i_++) \
            if (feature_->hook) \
                feature_->hook(__VA_ARGS__); \
    } while (0)

void features_start(void);
void features_clear(void);
bool features_keep_kernel(struct kernel_row *kernel);
