#include "analysis/explain/loops/nest.h"

#include "base/histogram.h"

/* Counts or lengths within this factor are those of one loop, seen through different markers. */
#define SAME_LOOP 1.2
#define MOSTLY 0.85
#define PURE 0.7
/* An inner loop with no wait of its own is taken for layers or chunks if it has fewer rounds than this; */
#define FEW_ROUNDS 10
#define MOST_LAYERS 100 /* or than this, if it multiplies matrices. */
/* Progress is reported no more often than every so many steps, and with no more kinds of work than this. */
#define LEAST_REPORT_STEPS 5
#define MOST_REPORT_SYMBOLS 6
/* A loop that holds little of the work is the main one only with so many rounds. */
#define CONVINCING_ROUNDS 10

/* The host hears from the GPU, feeds it, or launches something whole. */
#define SELF_CONTAINED (SYMBOL_WAIT | SYMBOL_DOWNLOAD | SYMBOL_UPLOAD | SYMBOL_GRAPH | SYMBOL_STEP_RANGE)

/* Start-up has loops too, but a tuner loads code between them, and the main loop comes after it. */
static double worth(const struct rhythm *rhythm, bool is_last)
{
    double interrupted = 1 + (double)rhythm->interruptions, rounds = (double)rhythm->rounds;
    double ns = is_last ? (double)rhythm->ns : (double)rhythm->settled_ns / (interrupted * interrupted);
    bool trains = rhythm->traits & SYMBOL_OPTIMIZER && rhythm->traits & SYMBOL_MATRIX;
    return (1 + ns) * rhythm->purity * rhythm->purity * (rounds + 1) / rounds * (trains ? 16 : 1);
}

/* No marker closes the last round, and the first is often unlike the rest. */
static double with_ends(const struct rhythm *rhythm, double amount)
{
    return amount * (double)(rhythm->rounds + 2) / (double)rhythm->rounds;
}

static double overlap(const struct rhythm *a, const struct rhythm *b)
{
    return (double)(min64((int64_t)a->end, (int64_t)b->end) - max64((int64_t)a->first, (int64_t)b->first));
}

static double density(const struct rhythm *rhythm)
{
    return (double)rhythm->covered / (double)(rhythm->end - rhythm->first);
}

/* Whether its rounds make up most of the stretch that another's do. */
static bool fills(const struct rhythm *rhythm, const struct rhythm *other)
{
    return with_ends(rhythm, density(rhythm) * overlap(rhythm, other)) >
               0.5 * (double)(other->end - other->first) &&
           overlap(rhythm, other) > 0;
}

/* How an inner rhythm lies in the rounds of an outer one. */
struct fit {
    int64_t count;   /* The usual number of inner rounds. */
    bool regular;    /* It is nearly always that. */
    bool present;    /* Nearly every outer round has one. */
    bool nested;     /* Nearly every outer round has several, and something more. */
    bool anchored;   /* The host waits, copies or opens a range just once in each outer round. */
    size_t own;      /* Symbols that only the outer has, */
    unsigned traits; /* their traits, */
    bool leads;      /* and whether one of their kernels came before the first inner round. */
};

static void count_inner(struct fit *fit, const struct sample *sample, const struct rhythm *outer,
                        const struct rhythm *inner)
{
    const uint32_t *places = sample_sightings(sample, outer->marker);
    struct histogram counts = {0};
    double nested = 0, present = 0;
    for (size_t i = 1; i < sample_count(sample, outer->marker); i++) {
        if (places[i - 1] < outer->first || places[i] > outer->end)
            continue;
        size_t count = sample_count_within(sample, inner->marker, places[i - 1], places[i]);
        histogram_add(&counts, (int64_t)count);
        present += count > 0;
        nested += count > 1 && places[i] - places[i - 1] > count * inner->shortest;
    }
    fit->count = histogram_quantile(&counts, 0.5);
    fit->regular = histogram_quantile(&counts, 1 - MOSTLY) == histogram_quantile(&counts, MOSTLY);
    fit->present = present >= MOSTLY * (double)counts.count;
    fit->nested = nested >= MOSTLY * present;
    histogram_free(&counts);
}

static struct fit fit_of(const struct sample *sample, const struct rhythm *outer,
                         const struct presence *in_outer, const struct rhythm *inner)
{
    const struct symbol *symbols = sample->sequence->symbols.at;
    struct fit fit = {0};
    count_inner(&fit, sample, outer, inner);
    size_t inner_count = sample_count_within(sample, inner->marker, outer->first, outer->end);
    size_t first = sample_sightings(sample, inner->marker)[0];
    for (uint32_t id = 0; id < sample->markers.count; id++) {
        if (in_outer[id].some < MOSTLY)
            continue;
        const struct marker *marker = &sample->markers.at[id];
        unsigned traits =
            symbols[marker->first].traits | (marker->second == NO_INDEX ? 0 : symbols[marker->second].traits);
        fit.anchored |= in_outer[id].once >= MOSTLY && traits & (SELF_CONTAINED | SYMBOL_RANGE);
        bool shared = 2 * sample_count_within(sample, id, outer->first, outer->end) > inner_count &&
                      sample_count_within(sample, id, inner->typical, inner->typical + inner->length);
        if (shared || marker->second != NO_INDEX)
            continue;
        fit.own++;
        fit.traits |= traits;
        fit.leads |=
            traits & SYMBOL_KERNEL &&
            sample_count_within(sample, id, first > outer->length ? first - outer->length : 0, first);
    }
    return fit;
}

/* A kernel that only some shapes use seems to mark a loop, each of whose rounds is a few real ones. */
static bool is_by_chance(const struct rhythm *outer, const struct rhythm *inner, const struct fit *fit)
{
    if (fit->nested && fit->regular)
        return false;
    if (fit->anchored)
        return fit->nested ? fit->own < 2 || outer->rounds < LEAST_REPORT_STEPS
                           : !(outer->traits & ~inner->traits);
    return !fit->nested || fit->own < 2 || !(outer->traits & ~inner->traits);
}

static bool is_like_layers(const struct rhythm *inner, const struct fit *fit)
{
    return !(inner->traits & SELF_CONTAINED) &&
           fit->count < (inner->traits & SYMBOL_MATRIX ? MOST_LAYERS : FEW_ROUNDS);
}

/* Whether the inner rounds are the program's steps, and the outer ones only an epoch or a report. */
static bool inner_is_main(const struct sample *sample, const struct rhythm *outer, const struct rhythm *inner,
                          const struct fit *fit)
{
    unsigned lacking = outer->traits & ~inner->traits;
    if (lacking & (SYMBOL_OPTIMIZER | SYMBOL_STEP_RANGE) ||
        inner->purity < (fit->nested ? PURE : 1) * outer->purity)
        return false;
    if (inner->traits & SYMBOL_OPTIMIZER) /* A step may have two optimizers, with unlike work before each. */
        return !(lacking & SYMBOL_MATRIX) &&
               (fit->nested ? fit->count > 2 || (!lacking && fit->own < 2) : !lacking);
    if (is_by_chance(outer, inner, fit))
        return true;
    if (!fit->nested || !fit->regular || is_like_layers(inner, fit))
        return false;
    if (!(fit->traits &
          (SYMBOL_KERNEL | SYMBOL_DOWNLOAD))) /* A bare wait or range ends a step, or a timed run. */
        return fit->count > (int64_t)outer->rounds + 1 && fit->count >= FEW_ROUNDS;
    /* A report takes little time; what takes much is a part of the step, such as the output of a frame. */
    if (!(inner->traits & SELF_CONTAINED) && (double)inner->ns < PURE * (double)outer->ns)
        return false;
    bool substantial = fit->traits & (SYMBOL_MATRIX | SYMBOL_GRAPH) || fit->own > MOST_REPORT_SYMBOLS;
    /* A prefill comes before its tokens, and an embedding before its layers; validation and reports come
     * after. */
    bool opens_a_step = fit->leads ? substantial || !(inner->traits & SELF_CONTAINED)
                                   : substantial && process_was_joined_late(sample->sequence->flow->process);
    return fit->count >= LEAST_REPORT_STEPS && !opens_a_step;
}

static bool begins_with_prefill(const struct rhythm *outer, const struct rhythm *inner, const struct fit *fit)
{
    return !(outer->traits & SYMBOL_OPTIMIZER) && inner->traits & (SYMBOL_MATRIX | SYMBOL_GRAPH) &&
           fit->traits & SYMBOL_MATRIX;
}

static bool holds_the_work(const struct sample *sample, const struct rhythm *loop)
{
    double symbols = with_ends(loop, (double)loop->covered), gpu_ns = with_ends(loop, (double)loop->gpu_ns);
    if (2 * symbols >= (double)sample->count || 2 * gpu_ns > (double)sample->gpu_ns[sample->count])
        return true;
    int64_t longest = 0;
    for (size_t at = 0; at < sample->count; at++)
        longest = max64(longest, sample->gpu_ns[at + 1] - sample->gpu_ns[at]);
    return loop->rounds >= CONVINCING_ROUNDS && loop->ns > longest;
}

static bool can_be_a_loop(const struct sample *sample, const struct rhythm *rhythm)
{
    return rhythm->traits & SYMBOL_KERNEL || !sample->gpu_ns[sample->count];
}

/* A loop that begins after another's last marker may yet be a part of its last round. */
static bool is_last(const struct sample *sample, const rhythms *all, const struct rhythm *rhythm)
{
    vec_each (later, all)
        if (later->first >= rhythm->end && later->rounds > RHYTHM_LEAST_ROUNDS &&
            can_be_a_loop(sample, later) &&
            (later->traits & ~rhythm->traits ||
             (later->end > rhythm->end + rhythm->longest && later->rounds >= CONVINCING_ROUNDS)))
            return false;
    return true;
}

static const struct rhythm *find_phase(const struct sample *sample, const rhythms *all)
{
    const struct rhythm *best = NULL;
    double most = 0;
    vec_each (rhythm, all) {
        double own = can_be_a_loop(sample, rhythm) && worth(rhythm, true) > most
                         ? worth(rhythm, is_last(sample, all, rhythm))
                         : 0;
        best = own > most ? rhythm : best;
        most = own > most ? own : most;
    }
    return best;
}

static bool is_same_loop(const struct rhythm *rhythm, const struct rhythm *with_fewer)
{
    return (double)rhythm->rounds <= SAME_LOOP * (double)with_fewer->rounds + 1 ||
           (SAME_LOOP * (double)rhythm->length >= (double)with_fewer->length);
}

static bool holds(const struct sample *sample, const struct rhythm *outer, const struct rhythm *inner)
{
    struct fit fit;
    count_inner(&fit, sample, outer, inner);
    return outer == inner || (fit.present && !(inner->traits & ~outer->traits));
}

struct descent {
    const struct sample *sample;
    struct nest nest;
    const struct rhythm *outer;
    struct presence *presence; /* In the main loop's rounds, or NULL. */
};

static void make_main(struct descent *descent, const struct rhythm *rhythm)
{
    descent->nest = (struct nest){rhythm};
    free(descent->presence);
    descent->presence = NULL;
}

static void look_inside(struct descent *descent, const struct rhythm *rhythm)
{
    const struct rhythm *main = descent->nest.main, *inner = descent->nest.inner;
    if (!descent->presence)
        descent->presence = rhythm_presence(descent->sample, main);
    struct fit fit = fit_of(descent->sample, main, descent->presence, rhythm);
    if (!fit.present)
        return;
    if (inner_is_main(descent->sample, main, rhythm, &fit)) {
        descent->outer = fit.nested && fit.regular && fit.anchored ? main : descent->outer;
        make_main(descent, rhythm);
    } else if (fit.nested && !is_like_layers(rhythm, &fit) && rhythm->purity > PURE &&
               (!inner || (rhythm->rounds < 2 * inner->rounds && rhythm->quality > inner->quality))) {
        descent->nest.inner = rhythm;
        descent->nest.has_prefill = begins_with_prefill(main, rhythm, &fit);
    }
}

/* Goes inwards from the outermost loop of the phase that matters most. */
struct nest nest_find(const struct sample *sample, const rhythms *all)
{
    const struct rhythm *phase = find_phase(sample, all);
    struct descent descent = {sample};
    vec_each (rhythm, all) {
        const struct rhythm *main = descent.nest.main;
        if (!phase || !can_be_a_loop(sample, rhythm) || !(rhythm == phase || fills(rhythm, phase)))
            continue;
        if (main ? is_same_loop(rhythm, main) && rhythm->quality > main->quality
                 : holds(sample, rhythm, phase))
            make_main(&descent, rhythm);
        else if (main && !is_same_loop(rhythm, main) && fills(rhythm, main))
            look_inside(&descent, rhythm);
    }
    free(descent.presence);
    if (descent.outer) {
        struct fit fit;
        count_inner(&fit, sample, descent.outer, descent.nest.main);
        descent.nest.epoch_steps = fit.regular ? fit.count : 0;
    }
    return descent.nest.main && holds_the_work(sample, descent.nest.main) ? descent.nest : (struct nest){0};
}
