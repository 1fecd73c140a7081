/* The sample of rhythm.h. */
#include "analysis/explain/loops/rhythm.h"

#define MOST_SYMBOLS 400000
#define PARTS 3

static int64_t gpu_time_from(const struct flow *flow, uint32_t first)
{
    int64_t ns = 0;
    for (uint32_t i = first, end = flow_issued_end(flow, first); i < end; i++)
        ns += flow_work(flow, i).end - flow_work(flow, i).start;
    return ns;
}

static void unpack(struct sample *sample)
{
    const struct sequence *sequence = sample->sequence;
    const struct flow *flow = sequence->flow;
    size_t part = sample->count / PARTS + 1, skipped = (sequence->count - sample->count) / (PARTS - 1);
    int64_t time = 0;
    for (size_t at = 0; at < sample->count; at++) {
        size_t place = at + at / part * skipped;
        uint32_t work = sequence_work(sequence, place);
        sample->places[at] = (uint32_t)place;
        sample->singles[at] = sequence_id(sequence, place);
        time = max64(time, work != NO_INDEX ? flow_work(flow, work).start
                                            : flow_call(flow, sequence_call(sequence, place)).start);
        sample->times[at] = sample->times[at + 1] = time;
        sample->gpu_ns[at + 1] =
            sample->gpu_ns[at] + (sample_traits(sample, at) & SYMBOL_KERNEL ? gpu_time_from(flow, work) : 0);
    }
}

static void list_markers(struct sample *sample)
{
    struct idmap pairs = {0};
    size_t singles = sample->sequence->symbols.count;
    for (uint32_t id = 0; id < singles; id++)
        vec_push(&sample->markers, (struct marker){id, NO_INDEX});
    for (size_t at = 0; at < sample->count; at++) {
        struct marker pair = {sample->singles[at],
                              at + 1 < sample->count ? sample->singles[at + 1] : NO_INDEX};
        sample->pairs[at] =
            (uint32_t)(singles + idmap_number(&pairs, (int64_t)pair.first << 32 | pair.second));
        if (sample->pairs[at] == sample->markers.count)
            vec_push(&sample->markers, pair);
    }
    idmap_free(&pairs);
}

static void list_sightings(struct sample *sample)
{
    uint32_t *ends = must_calloc(sample->markers.count + 2, sizeof *ends);
    for (size_t at = 0; at < sample->count; at++) {
        ends[sample->singles[at] + 2]++;
        ends[sample->pairs[at] + 2]++;
    }
    for (size_t marker = 2; marker < sample->markers.count + 2; marker++)
        ends[marker] += ends[marker - 1];
    for (uint32_t at = 0; at < sample->count; at++)
        sample->sightings[ends[sample->singles[at] + 1]++] =
            sample->sightings[ends[sample->pairs[at] + 1]++] = at;
    sample->starts = ends;
}

void sample_take(struct sample *sample, const struct sequence *sequence)
{
    size_t count = sequence->count < MOST_SYMBOLS ? sequence->count : MOST_SYMBOLS;
    *sample = (struct sample){sequence,
                              count,
                              must_calloc(count + 1, sizeof *sample->places),
                              must_calloc(count + 1, sizeof *sample->singles),
                              must_calloc(count + 1, sizeof *sample->pairs),
                              must_calloc(count + 1, sizeof *sample->times),
                              must_calloc(count + 1, sizeof *sample->gpu_ns),
                              .sightings = must_calloc(2 * count + 1, sizeof *sample->sightings)};
    unpack(sample);
    list_markers(sample);
    list_sightings(sample);
}

void sample_free(struct sample *sample)
{
    void *arrays[] = {sample->places, sample->singles, sample->pairs,    sample->times,
                      sample->gpu_ns, sample->starts,  sample->sightings};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    vec_free(&sample->markers);
}

size_t sample_count_within(const struct sample *sample, uint32_t marker, size_t from, size_t to)
{
    const uint32_t *places = sample_sightings(sample, marker);
    size_t count = sample_count(sample, marker);
    return places_before(places, count, to) - places_before(places, count, from);
}
