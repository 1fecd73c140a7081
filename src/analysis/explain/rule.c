#include "analysis/explain/rule.h"

#include "analysis/explain/host_samples.h"
#include "analysis/explain/tracing_cost.h"
#include "base/parallel.h"
#include "base/real.h"
#include "table/units.h"

#include <stdarg.h>
#include <stdio.h>

void inquiry_begin(struct inquiry *inquiry, const struct time_use *use, struct findings *findings)
{
    const struct steps *steps = &use->steps;
    *inquiry = (struct inquiry){use,
                                &use->flow,
                                findings,
                                framework_of(&use->flow),
                                steps->window,
                                .scale = 1,
                                .untraced_end = UNKNOWN};
    if (steps_count(steps) && steps->window.to == steps_at(steps, steps_count(steps)).start) {
        inquiry->first_step = steps->warm_up;
        inquiry->end_step = steps_count(steps);
    }
}

void inquiry_free(struct inquiry *inquiry)
{
    replay_free(&inquiry->replay);
    vec_free(&inquiry->compiling);
}

struct comparison {
    struct inquiry *inquiry;
    const struct change *change;
    int64_t changed_end;
};

static void replay_side(void *context, UNUSED size_t worker, size_t unchanged)
{
    struct comparison *comparison = context;
    struct inquiry *inquiry = comparison->inquiry;
    struct change untraced = {tracing_cost_remove, .also = unchanged ? NULL : comparison->change};
    if (unchanged) {
        struct replay own = {0};
        inquiry->untraced_end = replay_end(&own, inquiry->flow, &inquiry->window, &untraced);
        inquiry->real_end = own.real_end;
        replay_free(&own);
    } else {
        comparison->changed_end = replay_end(&inquiry->replay, inquiry->flow, &inquiry->window, &untraced);
    }
}

int64_t inquiry_saving(struct inquiry *inquiry, const struct change *change)
{
    struct comparison comparison = {inquiry, change};
    parallel_for(inquiry->untraced_end == UNKNOWN ? 2 : 1, parallel_cores(), replay_side, &comparison);
    return inquiry->untraced_end - comparison.changed_end;
}

int64_t inquiry_host_saving(struct inquiry *inquiry, const struct change *change)
{
    int64_t idle_ns = 0;
    for (size_t device = 0; device < inquiry->flow->devices.count; device++) {
        const struct idle_split *split = time_use_idle(inquiry->use, device, IN_WINDOW);
        idle_ns = max64(idle_ns, idle_span_ns(split) - split->ns[NOT_IDLE]);
    }
    return inquiry_matters(inquiry, idle_ns) ? min64(idle_ns, inquiry_saving(inquiry, change)) : 0;
}

int64_t inquiry_tracing_ns(struct inquiry *inquiry)
{
    if (!inquiry->flow->traced || inquiry->use->no_timeline)
        return 0;
    if (inquiry->untraced_end == UNKNOWN)
        replay_side(&(struct comparison){inquiry}, 0, true);
    return max64(0, inquiry->real_end - inquiry->untraced_end);
}

bool inquiry_matters(const struct inquiry *inquiry, int64_t ns)
{
    return ns > 0 && (double)ns >= LEAST_SHARE * (double)window_span_ns(&inquiry->window);
}

struct finding *inquiry_add(struct inquiry *inquiry, const struct rule *rule, const struct blames *blames,
                            char *evidence)
{
    const struct window *window = &inquiry->window;
    const struct blame *worst = blames_worst(blames), nowhere = {.start = window->from, .end = window->to};
    worst = worst ? worst : &nowhere;
    if (worst->sampled) {
        char *doing = host_samples_describe(inquiry->flow->profile, worst->sampled),
             *longer = must_asprintf("%s Samples show the host %s.", evidence, doing);
        free(doing);
        free(evidence);
        evidence = longer;
    }
    if (worst->frame && blames->all.count > 1 && blames->ns > 0) {
        enum frame_kind kind = inquiry->flow->profile->frames.at[worst->frame].kind;
        const char *place = kind == FRAME_OPERATOR || kind == FRAME_BACKWARD ? "operator" : "line";
        char *longer = must_asprintf("%s This %s has %s of that, and %s other%s the rest.", evidence, place,
                                     units_share((double)worst->ns / (double)blames->ns).text,
                                     units_count((int64_t)blames->all.count - 1).text,
                                     blames->all.count == 2 ? " has" : "s have");
        free(evidence);
        evidence = longer;
    }
    struct finding *finding = vec_add(&inquiry->findings->all);
    *finding = (struct finding){rule,
                                inquiry->flow->process,
                                UNKNOWN,
                                window_span_ns(window),
                                evidence,
                                .subject = worst->subject,
                                .frame = worst->frame,
                                .start = worst->start,
                                .end = worst->end,
                                .steps = UNKNOWN,
                                .framework = inquiry->framework};
    if (worst != &nowhere)
        finding->culprits = blames_culprits(blames, inquiry->flow->profile, worst);
    return finding;
}

void inquiry_credit(struct inquiry *inquiry, struct finding *finding, int64_t saving_ns)
{
    double steps = (double)(inquiry->end_step - inquiry->first_step);
    if (inquiry->untraced_end != UNKNOWN)
        finding->span_ns = max64(1, finding->span_ns - inquiry_tracing_ns(inquiry));
    finding->saving_ns = real_to_int(inquiry->scale * (double)min64(saving_ns, finding->span_ns));
    finding->span_ns = real_to_int(inquiry->scale * (double)finding->span_ns);
    /* More than a usual step has can only come from some of the steps. */
    if (steps > 0 && (double)saving_ns / steps < (double)inquiry->use->steps.median_ns)
        finding->steps = real_to_int(inquiry->scale * steps + 0.5);
}

struct finding *inquiry_report(struct inquiry *inquiry, const struct rule *rule, int64_t saving_ns,
                               const struct blames *blames, const char *evidence, ...)
{
    if (!inquiry_matters(inquiry, saving_ns))
        return NULL;
    char *text;
    va_list values;
    va_start(values, evidence);
    if (vasprintf(&text, evidence, values) < 0)
        out_of_memory();
    va_end(values);
    int64_t steps = (int64_t)(inquiry->end_step - inquiry->first_step);
    struct finding *finding = inquiry_add(
        inquiry, rule, blames,
        steps ? must_asprintf("In %s step%s, %s", units_count(steps).text, units_plural(steps), text)
              : must_asprintf("In all, %s", text));
    free(text);
    inquiry_credit(inquiry, finding, saving_ns);
    return finding;
}
