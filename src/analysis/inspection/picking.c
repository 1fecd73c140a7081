#include "analysis/inspection/picking.h"

#include "analysis/explain/kernels.h"
#include "analysis/explain/time_use.h"
#include "cuda/peers.h"
#include "profile/scan.h"

#define LEAST_SHARE 0.05 /* Of the kernels' time. */
#define USUAL_MOST 4
#define LAUNCHES 2
/* Where ranks share memory, no kernel is replayed, and each pass needs a launch of its own. */
#define ROTATED_LAUNCHES 64

/* A kernel's launches with one number of blocks; or all its graph nodes, with UNKNOWN. */
struct form {
    int64_t name, blocks;
    int64_t launches, before_steady, steady_ns, ns;
};

struct kernel {
    int64_t name, steady_ns, ns;
    const struct form *best;
};

struct survey {
    int64_t from, to; /* The steady steps. */
    struct keymap numbers;
    VEC(struct form) forms;
};

static int64_t blocks_of(const struct kernel_row *row)
{
    return row->graph == UNKNOWN ? kernels_blocks(row) : UNKNOWN;
}

static bool take_kernels(void *context, const struct batch *batch)
{
    struct survey *survey = context;
    const struct kernel_row *rows = batch->rows;
    for (const struct kernel_row *row = rows; row < rows + batch->count; row++) {
        if (!work_is_timed(AS_WORK(row)))
            continue;
        size_t number = keymap_number(&survey->numbers, (int64_t[]){row->name, blocks_of(row)}, 2);
        if (number == survey->forms.count)
            vec_push(&survey->forms, (struct form){row->name, blocks_of(row)});
        struct form *form = &survey->forms.at[number];
        form->launches++;
        form->before_steady += row->start < survey->from;
        form->ns += row->end - row->start;
        form->steady_ns += row->start >= survey->from && row->start < survey->to ? row->end - row->start : 0;
    }
    return true;
}

static struct survey take_survey(const struct profile *profile, const struct process *process, int64_t from,
                                 int64_t to)
{
    struct survey survey = {from, to};
    scan_process(
        profile, process,
        &(struct scan){KIND_BIT(ROW_KERNEL), .own_time = true, .visit = take_kernels, .context = &survey});
    keymap_free(&survey.numbers);
    return survey;
}

static const struct process *busiest(const struct profile *profile)
{
    const struct process *found = NULL;
    int64_t most = 0;
    vec_each (process, &profile->processes) {
        struct survey survey = take_survey(profile, *process, 0, 0);
        int64_t ns = 0;
        vec_each (form, &survey.forms)
            ns += form->ns;
        found = ns > most ? *process : found;
        most = max64(most, ns);
        vec_free(&survey.forms);
    }
    return found;
}

static bool is_better(const struct form *form, const struct form *than)
{
    if (!than || (than->blocks == UNKNOWN) != (form->blocks == UNKNOWN))
        return !than || than->blocks == UNKNOWN;
    return form->steady_ns != than->steady_ns ? form->steady_ns > than->steady_ns : form->ns > than->ns;
}

static int longest_first(const void *a, const void *b)
{
    const struct kernel *first = a, *second = b;
    int order = compare64(second->steady_ns, first->steady_ns);
    return order ? order : compare64(second->ns, first->ns);
}

/* The very first launch is passed over if there are others: it finds the caches cold. */
static void pick(struct picking *picking, const char *symbol, const struct form *form, int64_t wanted)
{
    int64_t count = form->blocks == UNKNOWN ? 0 : min64(wanted, max64(form->launches - 1, 1));
    picking->names[picking->picks.count] = form->name;
    picking->picks.at[picking->picks.count++] =
        (struct picked){picks_key(symbol, strlen(symbol)), form->blocks,
                        min64(max64(form->before_steady, 1), form->launches - count), count};
}

static void pick_from(struct picking *picking, const struct profile *profile, const struct survey *survey,
                      const struct scopes *wanted)
{
    VEC(struct kernel) kernels = {0};
    struct idmap numbers = {0};
    int64_t own_ns = 0, launches = LAUNCHES;
    vec_reserve(&kernels, 1);
    vec_each (form, &survey->forms) {
        size_t number = idmap_number(&numbers, form->name);
        if (number == kernels.count)
            vec_push(&kernels, (struct kernel){form->name});
        struct kernel *kernel = &kernels.at[number];
        kernel->steady_ns += form->steady_ns;
        kernel->ns += form->ns;
        kernel->best = is_better(form, kernel->best) ? form : kernel->best;
        if (peers_of(profile_string(profile, form->name)))
            launches = ROTATED_LAUNCHES;
        else
            own_ns += form->steady_ns;
    }
    vec_sort(&kernels, longest_first);
    vec_each (kernel, &kernels) {
        const char *symbol = profile_string(profile, kernel->name);
        bool matters = !picking->picks.count || (double)kernel->steady_ns >= LEAST_SHARE * (double)own_ns;
        if (picking->picks.count == (wanted ? PICKS_MAX : USUAL_MOST) ||
            !(wanted ? scopes_of_kernel(wanted, symbol) : matters))
            continue;
        if (peers_of(symbol))
            picking->passed_over_peers = true;
        else
            pick(picking, symbol, kernel->best, launches);
    }
    idmap_free(&numbers);
    vec_free(&kernels);
}

struct picking picking_choose(const struct profile *profile, const struct scopes *wanted)
{
    struct picking picking = {busiest(profile)};
    if (!picking.process)
        return picking;
    struct time_use use;
    time_use_measure(&use, profile, picking.process, EXCERPT_QUICK);
    bool has_steps = steps_count(&use.steps);
    struct survey survey = take_survey(profile, picking.process, has_steps ? use.steps.window.from : 0,
                                       has_steps ? use.steps.window.to : INT64_MAX);
    time_use_free(&use);
    pick_from(&picking, profile, &survey, wanted);
    vec_free(&survey.forms);
    picking.process = picking.picks.count ? picking.process : NULL;
    return picking;
}

struct listing {
    const struct profile *profile;
    const struct picked *pick;
    int64_t name; /* Once found. */
    correlations found;
};

static bool list_launches(void *context, const struct batch *batch)
{
    struct listing *listing = context;
    const struct kernel_row *rows = batch->rows;
    for (const struct kernel_row *row = rows; row < rows + batch->count; row++) {
        if (blocks_of(row) != listing->pick->blocks)
            continue;
        const char *symbol = profile_string(listing->profile, row->name);
        if (!listing->name && picks_key(symbol, strlen(symbol)) == listing->pick->kernel)
            listing->name = row->name;
        if (listing->name && row->name == listing->name)
            vec_push(&listing->found, row->correlation);
    }
    return true;
}

correlations picking_launches(const struct profile *profile, const struct process *process,
                              const struct picked *pick)
{
    struct listing listing = {profile, pick};
    scan_process(profile, process,
                 &(struct scan){KIND_BIT(ROW_KERNEL), .visit = list_launches, .context = &listing});
    vec_sort(&listing.found, compare_int64s);
    return listing.found;
}
