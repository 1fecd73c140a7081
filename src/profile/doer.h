/* Whose work something is, in a framework's terms. See operators.h. */
#pragma once

#include "base/base.h"

enum phase { PHASE_NONE, PHASE_FORWARD, PHASE_BACKWARD, PHASE_OPTIMIZER, PHASE_COUNT };

/* The innermost frames of these kinds, or 0. Backward work has the module of its forward operator. */
struct doer {
    uint32_t op, module;
    enum phase phase;
};
