#include "agent/light/queues.h"

#include "agent/light/functions.h"

#include <stdlib.h>

#define USUAL_QUEUES 8
#define MOST_QUEUES 32
#define SURVEY_NS (100 * NS_PER_MS) /* After an attach, streams are known only by their use. */

static _Atomic int64_t queues, made_streams, used_streams, surveyed, refusals;

void queues_start(void)
{
    const char *setting = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    int64_t asked = setting ? strtol(setting, NULL, 10) : 0;
    queues = asked > 0 ? min64(asked, MOST_QUEUES) : USUAL_QUEUES;
    made_streams = 1;
    used_streams = refusals = 0;
    surveyed = agent.origin == ORIGIN_ATTACH ? timebase_now() + SURVEY_NS : 0;
}

void queues_note_stream(bool made)
{
    ++*(made ? &made_streams : &used_streams);
}

COLD_PATH void queues_settle(const struct thread *thread, struct known_stream *stream)
{
    functions_trust(stream->unproven, stream->waits == thread->light.waits ? TRUST_ALONE : TRUST_ENDS);
    stream->unproven = NULL;
}

void queues_note_wait(struct thread *thread)
{
    struct light_thread *own = &thread->light;
    if (own->unproven && !own->on_several && own->unproven_work == own->last_work)
        functions_trust(own->unproven, TRUST_ALONE);
    own->unproven = NULL;
    own->on_several = false;
    own->waits++;
}

COLD_PATH bool queues_allow(const struct call *call, struct known_stream *stream, struct stratum *stratum,
                            CUfunction function)
{
    struct light_thread *own = &call->thread->light;
    enum trust trust = functions_trust_of(function);
    if (trust == TRUST_ALONE) {
        RELAXED_SET(stratum->trusted, true);
        return true;
    }
    own->on_several |= own->unproven && own->unproven_stream != stream->id;
    own->unproven = stream->unproven = function;
    own->unproven_stream = stream->id;
    own->unproven_work = call->row.correlation;
    stream->waits = own->waits;
    if (call->row.start < surveyed)
        return false;
    if (max64(made_streams, used_streams) < queues)
        return trust == TRUST_ENDS || stream->stream == CU_STREAM_LEGACY;
    if (functions_count_refusal(function) == 2 && !refusals++)
        record_notice(
            SEVERITY_INFO,
            "some kernels were not timed: the program has more streams than hardware queues, and they may "
            "be waiting for each other. Raise CUDA_DEVICE_MAX_CONNECTIONS, up to 32, or leave out --light");
    return false;
}
