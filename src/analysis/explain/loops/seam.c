/* Where in a round the program's step begins. Each place that can be found again in every round gets points
 * for what the recording knows of it. */
#include "analysis/explain/loops/cut.h"

/* A place is found again by a marker next to it in most rounds; and for cutting, by a surer one nearby. */
#define LANDMARK 0.7
#define NEARBY 64
#define OPTIMIZER_PAUSE 10 /* An optimizer is not done if another of its kernels comes this soon. */
#define MOST_PLACES 4096   /* That are looked at closely. */

enum points {
    FOR_TOP_OF_BODY =
        8, /* The stacks jump back to an earlier line, in the outermost function that changes. */
    FOR_BODY = 2,
    FOR_STEP_RANGE = 6,
    FOR_RANGE = 3,
    FOR_END = 4, /* The last step stops there. */
    FOR_START = 3,
    FOR_OPTIMIZER = 3, /* It is done, and so is reading the loss. */
    FOR_WAIT = 2,
    FOR_UPLOAD = 1,
};

/* Where the stacks on either side of a place part. */
struct parting {
    size_t depth; /* SIZE_MAX if that is not known. */
    int64_t back; /* Lines, if they part within one function and the later one is higher up. */
};

struct seam {
    size_t at;
    uint32_t marker;
    int64_t shift;
    struct parting parting;
    int64_t gap_ns;
};

static size_t list_frames(const struct profile *profile, int64_t stack, int64_t frames[FRAME_MAX_DEPTH])
{
    size_t depth = 0;
    for (; stack && depth < FRAME_MAX_DEPTH; stack = profile->frames.at[stack].parent)
        if (profile->frames.at[stack].kind == FRAME_PYTHON || profile->frames.at[stack].kind == FRAME_NATIVE)
            frames[depth++] = stack;
    return depth;
}

static int64_t stack_at(const struct sample *sample, size_t at)
{
    const struct flow *flow = sample->sequence->flow;
    return at < sample->count && sample->sequence->has_calls
               ? flow_site(flow, flow_call(flow, sequence_call(sample->sequence, sample->places[at])))->stack
               : 0;
}

static struct parting parting_at(const struct sample *sample, size_t at)
{
    const struct profile *profile = sample->sequence->flow->profile;
    int64_t before[FRAME_MAX_DEPTH], after[FRAME_MAX_DEPTH];
    size_t i = list_frames(profile, stack_at(sample, at - 1), before),
           j = list_frames(profile, stack_at(sample, at), after), depth = 0;
    if (!i || !j || profile->frames.at[before[i - 1]].name != profile->frames.at[after[j - 1]].name)
        return (struct parting){SIZE_MAX}; /* No stacks, or another thread's. */
    for (; i && j && before[i - 1] == after[j - 1]; i--, j--)
        depth++;
    if (!i || !j)
        return (struct parting){i || j ? depth : SIZE_MAX};
    const struct frame_row *a = &profile->frames.at[before[i - 1]], *b = &profile->frames.at[after[j - 1]];
    return (struct parting){depth, a->name == b->name && b->line > 0 ? max64(0, a->line - b->line) : 0};
}

/* The marker within `reach` of a place that most surely comes once in each round; the nearest of equals.
 * Returns in what share of the rounds it does. */
static float find_marker(struct seam *seam, const struct sample *sample, const struct presence *presence,
                         int64_t reach)
{
    float best = 0;
    for (int64_t way = 0; way <= 4 * reach + 1; way++) {
        int64_t shift = way / 2 % 2 ? way / 4 + 1 : -(way / 4), at = (int64_t)seam->at - shift;
        if (at < 0 || at >= (int64_t)sample->count)
            continue;
        uint32_t marker = (way % 2 ? sample->pairs : sample->singles)[at];
        /* A pair that straddles the place lacks the first step and the last. */
        float once = presence[marker].once - (way % 2 && shift == 1 ? 0.001F : 0);
        /* One that also occurs outside the loop would make steps of start-up or validation. But one that is
         * just a little rarer may miss the first step or the last. */
        bool rarer =
            (double)sample_count(sample, marker) + 3 < 0.9 * (double)sample_count(sample, seam->marker);
        if (once > best || (once == best && rarer)) {
            best = once;
            seam->marker = marker;
            seam->shift = shift;
        }
    }
    return best;
}

/* The place in the typical round at which the pattern stops, after the last round or before the first. */
static size_t pattern_stop(const struct sample *sample, const struct rhythm *rhythm, bool forwards)
{
    const uint32_t *round = sample->singles + rhythm->typical;
    size_t length = rhythm->length, matched = 0;
    if (forwards)
        while (matched < length && rhythm->end + matched < sample->count &&
               sample->singles[rhythm->end + matched] == round[matched])
            matched++;
    else
        while (matched < length && matched < rhythm->first &&
               sample->singles[rhythm->first - matched - 1] == round[length - matched - 1])
            matched++;
    return rhythm->typical + (matched == length || !matched ? 0 : forwards ? matched : length - matched);
}

static bool follows_optimizer(const struct sample *sample, size_t at)
{
    const unsigned reading = SYMBOL_WAIT | SYMBOL_DOWNLOAD;
    for (size_t ahead = at; ahead < at + OPTIMIZER_PAUSE && ahead < sample->count; ahead++)
        if (sample_traits(sample, ahead) & (ahead == at ? reading | SYMBOL_OPTIMIZER : SYMBOL_OPTIMIZER))
            return false;
    while (at && sample_traits(sample, at - 1) & reading)
        at--;
    return at && sample_traits(sample, at - 1) & SYMBOL_OPTIMIZER;
}

/* What is best among the places. */
struct bests {
    struct parting parting;
    int64_t gap_ns;
    size_t start, end; /* From pattern_stop, or SIZE_MAX. */
};

static double points_of(const struct sample *sample, const struct seam *seam, const struct bests *bests)
{
    unsigned traits = sample_traits(sample, seam->at),
             before = seam->at ? sample_traits(sample, seam->at - 1) : 0;
    if (traits & SYMBOL_WAIT || before & SYMBOL_RANGE)
        return 0;
    bool in_body = seam->parting.depth == bests->parting.depth && seam->parting.depth != SIZE_MAX;
    return 1 + (double)seam->gap_ns / (double)(bests->gap_ns + 1) + in_body * FOR_BODY +
           (in_body && seam->parting.back && seam->parting.back == bests->parting.back) * FOR_TOP_OF_BODY +
           (traits & SYMBOL_STEP_RANGE ? FOR_STEP_RANGE
            : traits & SYMBOL_RANGE    ? FOR_RANGE
                                       : 0) +
           (seam->at == bests->end) * FOR_END + (seam->at == bests->start) * FOR_START +
           follows_optimizer(sample, seam->at) * FOR_OPTIMIZER +
           (before & (SYMBOL_WAIT | SYMBOL_DOWNLOAD) ? FOR_WAIT : 0) +
           (traits & SYMBOL_UPLOAD ? FOR_UPLOAD : 0);
}

static int64_t gap_before(const struct sample *sample, size_t at)
{
    const struct sequence *sequence = sample->sequence;
    if (!at || !sequence->has_calls)
        return 0;
    return max64(0, flow_call(sequence->flow, sequence_call(sequence, sample->places[at])).start -
                        flow_call(sequence->flow, sequence_call(sequence, sample->places[at - 1])).end);
}

struct pattern pattern_learn(const struct sample *sample, const struct rhythm *rhythm)
{
    const struct process *process = sample->sequence->flow->process;
    struct pattern pattern = {rhythm, rhythm_presence(sample, rhythm),
                              .marker = sample->markers.at[rhythm->marker]};
    for (size_t id = 0; id < sample->sequence->symbols.count; id++)
        pattern.core += pattern.presence[id].some >= PATTERN_CORE;
    struct bests bests = {
        {SIZE_MAX},
        .start = process_was_joined_late(process) ? SIZE_MAX : pattern_stop(sample, rhythm, false),
        .end = process->ending.how == ENDED_EXIT ? pattern_stop(sample, rhythm, true) : SIZE_MAX};
    VEC(struct seam) seams = {0};
    for (size_t at = rhythm->typical; at < rhythm->typical + rhythm->length && seams.count < MOST_PLACES;
         at++) {
        struct seam seam = {at};
        if (find_marker(&seam, sample, pattern.presence, 1) < LANDMARK)
            continue;
        seam.parting = parting_at(sample, at);
        seam.gap_ns = gap_before(sample, at);
        bests.gap_ns = max64(bests.gap_ns, seam.gap_ns);
        if (seam.parting.depth < bests.parting.depth ||
            (seam.parting.depth == bests.parting.depth && seam.parting.back > bests.parting.back))
            bests.parting = seam.parting;
        vec_push(&seams, seam);
    }
    struct seam *best = NULL;
    vec_each (seam, &seams)
        if (!best || points_of(sample, seam, &bests) > points_of(sample, best, &bests))
            best = seam;
    if (best) {
        find_marker(best, sample, pattern.presence, min64(NEARBY, (int64_t)rhythm->shortest / 2 + 1));
        pattern.marker = sample->markers.at[best->marker];
        pattern.shift = best->shift;
        if (sample_traits(sample, best->at) & SYMBOL_STEP_RANGE)
            pattern.range = sample->sequence->symbols.at[sample->singles[best->at]].range;
    }
    vec_free(&seams);
    return pattern;
}
