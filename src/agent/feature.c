#include "agent/feature.h"

const struct feature *const all_features[] = {
#define REGISTERED(name) &feature_##name,
#include "registry/features.h"
#undef REGISTERED
    NULL};

const struct feature *_Atomic active_features[COUNT_OF(all_features)];

void features_start(void)
{
    size_t active = 0;
    for (const struct feature *const *feature = all_features; *feature; feature++)
        if ((*feature)->start && ((*feature)->any_engine || !agent.settings.light) && (*feature)->start())
            active_features[active++] = *feature;
}

void features_clear(void)
{
    for (size_t i = 0; i < COUNT_OF(active_features); i++)
        active_features[i] = NULL;
}

bool features_keep_kernel(struct kernel_row *kernel)
{
    const struct feature *feature;
    for (size_t i = 0; (feature = active_features[i]); i++)
        if (feature->kernel && !feature->kernel(kernel))
            return false;
    return true;
}
