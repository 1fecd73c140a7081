#include "analysis/explain/loops/cut.h"

/* A step has at least this share of the symbols that nearly all steps have. The first and the last, which no
 * marker bounds, must have more. */
#define STEP_LEAST_CORE 0.6
#define END_LEAST_CORE 0.9
#define LEAST_STEPS 3

struct reader {
    const struct sequence *sequence;
    const struct pattern *pattern;
    uint32_t *seen_in; /* By symbol: the last stretch that had it. */
    uint32_t stretch;
};

static bool is_marked(const struct sequence *sequence, const struct marker *marker, size_t at)
{
    return sequence_id(sequence, at) == marker->first &&
           (marker->second == NO_INDEX ||
            (at + 1 < sequence->count && sequence_id(sequence, at + 1) == marker->second));
}

static bool is_new_core(struct reader *reader, size_t at)
{
    uint32_t id = sequence_id(reader->sequence, at);
    if (reader->seen_in[id] == reader->stretch || reader->pattern->presence[id].some < PATTERN_CORE)
        return false;
    reader->seen_in[id] = reader->stretch;
    return true;
}

HOT_PATH static bool is_step(struct reader *reader, size_t from, size_t to)
{
    size_t core = 0;
    reader->stretch++;
    for (size_t at = from; at < to; at++)
        if ((double)(core += is_new_core(reader, at)) >= STEP_LEAST_CORE * (double)reader->pattern->core)
            return true;
    return false;
}

/* The length of one more step, after or before a place; 0 if there is none. */
static size_t one_more(struct reader *reader, size_t place, bool forwards)
{
    const struct rhythm *rhythm = reader->pattern->rhythm;
    size_t room = forwards ? reader->sequence->count - place : place, core = 0, length = 0;
    bool even = rhythm->longest - rhythm->shortest <= rhythm->length / 8, unbroken = true;
    reader->stretch++;
    for (size_t i = 0; i < room && i < 2 * rhythm->longest; i++) {
        size_t at = forwards ? place + i : place - i - 1;
        bool is_new = is_new_core(reader, at);
        core += is_new;
        unbroken =
            is_new || (unbroken && reader->pattern->presence[sequence_id(reader->sequence, at)].some > 0);
        if (is_new || (unbroken && i < (even ? rhythm->length : rhythm->longest)))
            length = i + 1;
    }
    /* One symbol may have a variant; but what loads new code after the loop is rather another phase. */
    core += core > 2 && !(forwards && sequence_loads(reader->sequence, place, place + length));
    return (double)core >= END_LEAST_CORE * (double)reader->pattern->core &&
                   (double)length >= (even ? END_LEAST_CORE : 0.3) * (double)rhythm->shortest
               ? length
               : 0;
}

HOT_PATH cuts cut_main(const struct sequence *sequence, const struct pattern *pattern)
{
    struct reader reader = {sequence, pattern, must_calloc(sequence->symbols.count, sizeof(uint32_t))};
    cuts found = {0};
    size_t last = SIZE_MAX, end = 0;
    for (size_t at = 0; at < sequence->count; at++) {
        if (!is_marked(sequence, &pattern->marker, at))
            continue;
        size_t place =
            (size_t)min64(max64((int64_t)at + pattern->shift, last == SIZE_MAX ? 0 : (int64_t)last),
                          (int64_t)sequence->count);
        if (last != SIZE_MAX && is_step(&reader, last, place)) {
            size_t length = found.count ? 0 : one_more(&reader, last, false);
            if (length)
                vec_push(&found, (uint32_t)(last - length));
            vec_push(&found, (uint32_t)last);
            end = place;
        }
        last = place;
    }
    size_t length = found.count ? one_more(&reader, last, true) : 0;
    if (length)
        vec_push(&found, (uint32_t)last);
    vec_push(&found, (uint32_t)(length ? last + length : end));
    if (found.count <= LEAST_STEPS)
        vec_free(&found);
    free(reader.seen_in);
    return found;
}

HOT_PATH void cut_inner(cuts *starts, const struct sequence *sequence, const struct pattern *pattern,
                        size_t from, size_t to)
{
    size_t least = pattern->rhythm->length / 2, last = from;
    vec_push(starts, (uint32_t)from);
    for (size_t at = from; at < to; at++) {
        size_t place = (size_t)max64((int64_t)at + pattern->shift, 0);
        if (is_marked(sequence, &pattern->marker, at) && place > last + least && place + least < to)
            vec_push(starts, (uint32_t)(last = place));
    }
}

bool cut_is_mixed(const struct sequence *sequence, const struct pattern *pattern, size_t from, size_t to)
{
    size_t usual = pattern->rhythm->length, unusual = 0;
    for (size_t at = from; to - from > usual + usual / 4 + 2 && at < to; at++)
        unusual += pattern->presence[sequence_id(sequence, at)].some < 0.5;
    return unusual > usual / 16 + 2;
}
