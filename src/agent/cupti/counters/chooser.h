/* Decides which launches get counters. Any thread may call. */
#pragma once

#include "agent/feature.h"
#include "metrics/scope.h"

struct choice {
    uint8_t scopes;     /* That want the launch; 0 if it is not to be measured. */
    bool communicates;  /* It waits for other GPUs, and must run as it would without us. */
    uint64_t signature; /* Of its kernel and shape; 0 for what must not be measured. */
};

/* Returns the parsed settings, which last until chooser_stop. */
const struct scopes *chooser_start(struct error *err);
void chooser_stop(void);

/* Counts the launch, so call it once for each. */
struct choice chooser_choose(const struct launch_call *launch, int64_t device);
/* Of a kernel launch; UNKNOWN for the oldest forms. */
int64_t chooser_blocks(const CUpti_CallbackData *data);
/* True once --launch-count is used up. */
bool chooser_spent(void);
void chooser_note_name(enum object_kind object, int64_t id, const char *name);
