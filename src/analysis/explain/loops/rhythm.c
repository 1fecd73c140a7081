#include "analysis/explain/loops/rhythm.h"

#include "base/histogram.h"
#include "base/keymap.h"

#include <math.h>

/* Two rounds are alike if this share of the symbols in either is in both. */
#define ALIKE 0.5
#define NEARLY_ALL 0.75
/* A pause within a round is no merit of the loop: a round counts for at most so many usual ones. */
#define MOST_USUAL_TIMES 3
/* Bounds the search: so many symbols are visited in all. */
#define MOST_VISITS 48000000
#define TRAIT_BITS 10

struct round {
    uint32_t start, end, distinct;
    unsigned traits;
    float likeness;  /* To the round before. */
    uint64_t sketch; /* A bit for each of its symbols, which many share. */
};

/* Room for cutting the sample at one marker after another. */
struct cutter {
    const struct sample *sample;
    uint32_t
        *seen_in; /* By symbol: the last round that had it. Rounds are numbered on through all markers. */
    uint32_t number;
    VEC(struct round) rounds; /* Those that are like a neighbour. */
};

HOT_PATH static struct round read_round(struct cutter *cutter, uint32_t start, uint32_t end,
                                        uint32_t distinct_before)
{
    const struct sample *sample = cutter->sample;
    struct round round = {start, end};
    uint32_t shared = 0, number = ++cutter->number;
    for (uint32_t at = start; at < end; at++) {
        uint32_t *seen_in = &cutter->seen_in[sample->singles[at]];
        if (*seen_in == number)
            continue;
        round.distinct++;
        round.sketch |= UINT64_C(1) << sample->singles[at] % 64;
        round.traits |= sample_traits(sample, at);
        shared += *seen_in == number - 1;
        *seen_in = number;
    }
    round.likeness = (float)shared / (float)(round.distinct + distinct_before - shared);
    return round;
}

/* A tuner's loop has the same kernel as the loop that it tunes for. Each phase has other markers of its own.
 */
static void keep_last_phase(struct cutter *cutter)
{
    size_t count = cutter->rounds.count, kept = 0;
    uint64_t last = count > RHYTHM_LEAST_ROUNDS ? cutter->rounds.at[count - 2].sketch : 0;
    vec_each (round, &cutter->rounds)
        if (!last ||
            3 * __builtin_popcountll(round->sketch & last) > __builtin_popcountll(round->sketch | last))
            cutter->rounds.at[kept++] = *round;
    cutter->rounds.count = kept;
}

static void cut(struct cutter *cutter, uint32_t marker)
{
    const uint32_t *places = sample_sightings(cutter->sample, marker);
    struct round before = {0};
    cutter->rounds.count = 0;
    cutter->number += 2;
    for (size_t i = 1; i < sample_count(cutter->sample, marker); i++) {
        struct round round = read_round(cutter, places[i - 1], places[i], before.distinct);
        if (round.likeness > ALIKE && before.likeness <= ALIKE) {
            before.likeness = round.likeness;
            vec_push(&cutter->rounds, before);
        }
        if (round.likeness > ALIKE)
            vec_push(&cutter->rounds, round);
        before = round;
    }
    keep_last_phase(cutter);
}

static void measure_lengths(struct rhythm *rhythm, const struct cutter *cutter)
{
    struct histogram lengths = {0};
    vec_each (round, &cutter->rounds)
        histogram_add(&lengths, round->end - round->start);
    int64_t median = histogram_quantile(&lengths, 0.5), nearest = INT64_MAX;
    vec_each (round, &cutter->rounds) {
        int64_t distance = llabs(median - (round->end - round->start));
        if (distance <= nearest) {
            nearest = distance;
            rhythm->typical = round->start;
            rhythm->length = round->end - round->start;
        }
    }
    rhythm->covered = (size_t)lengths.total;
    rhythm->shortest = (size_t)lengths.least;
    rhythm->longest = (size_t)lengths.most;
    histogram_free(&lengths);
}

static void measure_times(struct rhythm *rhythm, const struct cutter *cutter)
{
    const struct sample *sample = cutter->sample;
    struct histogram times = {0};
    vec_each (round, &cutter->rounds)
        histogram_add(&times, sample->times[round->end] - sample->times[round->start]);
    int64_t usual = histogram_quantile(&times, 0.5), stretch = 0;
    histogram_free(&times);
    size_t from = rhythm->first;
    vec_each (round, &cutter->rounds) {
        int64_t ns = sample->times[round->end] - sample->times[round->start];
        ns = ns / MOST_USUAL_TIMES > usual ? usual * MOST_USUAL_TIMES : ns;
        bool loads = sequence_loads(sample->sequence, sample->places[from], sample->places[round->end]);
        rhythm->interruptions += loads && stretch;
        stretch = loads ? 0 : stretch + ns;
        rhythm->settled_ns = max64(rhythm->settled_ns, stretch);
        rhythm->ns += ns;
        rhythm->gpu_ns += sample->gpu_ns[round->end] - sample->gpu_ns[round->start];
        from = round->end;
    }
}

/* Markers that occur equally often, and about as evenly. */
struct family {
    uint32_t marker, members;
};

static struct rhythm describe(const struct cutter *cutter, const struct family *family)
{
    size_t count = cutter->rounds.count, having[TRAIT_BITS] = {0};
    struct rhythm rhythm = {family->marker, count, .first = cutter->rounds.at[0].start,
                            .end = cutter->rounds.at[count - 1].end};
    measure_lengths(&rhythm, cutter);
    measure_times(&rhythm, cutter);
    double likeness = 0, even = 0, whole = 1;
    vec_each (round, &cutter->rounds) {
        likeness += (double)round->likeness / (double)count;
        even += fmin(round->end - round->start, (double)rhythm.length) /
                fmax(round->end - round->start, (double)rhythm.length);
        for (size_t bit = 0; bit < TRAIT_BITS; bit++)
            having[bit] += round->traits >> bit & 1;
    }
    for (size_t bit = 0; bit < TRAIT_BITS; bit++) {
        double share = (double)having[bit] / (double)count;
        rhythm.traits |= (unsigned)(share >= NEARLY_ALL) << bit;
        whole = share >= NEARLY_ALL ? fmin(whole, share) : whole;
    }
    rhythm.purity = likeness * even * whole / (double)(sample_count(cutter->sample, family->marker) - 1);
    rhythm.quality = rhythm.purity * (double)rhythm.covered * pow(family->members, 0.05);
    return rhythm;
}

static int largest_first(const void *a, const void *b)
{
    const struct family *x = a, *y = b;
    return x->members != y->members ? compare64(y->members, x->members) : compare64(x->marker, y->marker);
}

static int fewest_rounds_first(const void *a, const void *b)
{
    const struct rhythm *x = a, *y = b;
    return x->rounds != y->rounds ? compare64((int64_t)x->rounds, (int64_t)y->rounds)
                                  : compare64(x->marker, y->marker);
}

rhythms rhythms_find(const struct sample *sample)
{
    VEC(struct family) families = {0};
    struct keymap keys = {0};
    for (uint32_t marker = 0; marker < sample->markers.count; marker++) {
        const uint32_t *places = sample_sightings(sample, marker);
        size_t count = sample_count(sample, marker);
        if (count <= RHYTHM_LEAST_ROUNDS)
            continue;
        double squares = 0;
        for (size_t i = 1; i < count; i++)
            squares += (double)(places[i] - places[i - 1]) * (double)(places[i] - places[i - 1]);
        size_t number = keymap_number(&keys, (int64_t[]){(int64_t)count, lround(2 * log2(squares))}, 2);
        if (number >= families.count)
            vec_push(&families, (struct family){marker});
        families.at[number].members++;
    }
    keymap_free(&keys);
    vec_sort(&families, largest_first);

    rhythms found = {0};
    struct cutter cutter = {sample, must_calloc(sample->sequence->symbols.count + 1, sizeof(uint32_t))};
    size_t visits = 0;
    for (const struct family *family = families.at;
         family < families.at + families.count && visits < MOST_VISITS; family++) {
        const uint32_t *places = sample_sightings(sample, family->marker);
        size_t count = sample_count(sample, family->marker);
        visits += places[count - 1] - places[0] + 32 * count; /* A round costs as much as many symbols. */
        cut(&cutter, family->marker);
        if (cutter.rounds.count >= RHYTHM_LEAST_ROUNDS)
            vec_push(&found, describe(&cutter, family));
    }
    vec_sort(&found, fewest_rounds_first);
    free(cutter.seen_in);
    vec_free(&cutter.rounds);
    vec_free(&families);
    return found;
}

struct presence *rhythm_presence(const struct sample *sample, const struct rhythm *rhythm)
{
    struct presence *presence = must_calloc(sample->markers.count, sizeof *presence);
    struct tally {
        uint32_t round, times; /* Counted from 1; and how often there. */
    } *tallies = must_calloc(sample->markers.count, sizeof *tallies);
    struct cutter cutter = {sample, must_calloc(sample->sequence->symbols.count + 1, sizeof(uint32_t))};
    cut(&cutter, rhythm->marker);
    for (uint32_t number = 1; number <= cutter.rounds.count; number++) {
        const struct round *round = &cutter.rounds.at[number - 1];
        for (size_t at = 2 * (size_t)round->start; at < 2 * (size_t)round->end; at++) {
            uint32_t marker = (at % 2 ? sample->pairs : sample->singles)[at / 2];
            struct tally *tally = &tallies[marker];
            *tally = (struct tally){number, tally->round == number ? tally->times + 1 : 1};
            presence[marker].some += (float)(tally->times == 1);
            presence[marker].once += (float)((tally->times == 1) - (tally->times == 2));
        }
    }
    for (size_t marker = 0; marker < sample->markers.count; marker++) {
        presence[marker].some /= (float)rhythm->rounds;
        presence[marker].once /= (float)rhythm->rounds;
    }
    free(tallies);
    free(cutter.seen_in);
    vec_free(&cutter.rounds);
    return presence;
}
