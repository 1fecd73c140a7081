#include "keep/policy.h"

#include "base/clock.h"

#define MOST_ENDED 500 /* Recordings, however small. Each makes the folder slower to read. */
#define SPARED_DEATHS 8
#define YOUNG_NS (2 * NS_PER_S) /* Those who follow a recording may not be through with such a segment. */

struct candidate {
    const struct stocked *segment;
    int64_t changed; /* Never earlier than that of the segment before it. */
};

typedef VEC(struct candidate) candidates;

static int oldest_first(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    return x->changed != y->changed ? compare64(x->changed, y->changed)
                                    : compare64(x->segment - y->segment, 0);
}

static candidates line_up(const struct stock *stock)
{
    candidates all = {0};
    int64_t changed = 0;
    vec_each (segment, &stock->segments) {
        changed = max64(changed, segment->changed);
        vec_push(&all, (struct candidate){segment, changed});
        changed = stock_is_last(stock, segment) ? 0 : changed;
    }
    vec_sort(&all, oldest_first);
    return all;
}

static void take_recording(const struct stock *stock, const struct stocked *last, bool *goes)
{
    for (size_t i = (size_t)(last - stock->segments.at) + 1;
         i-- && stock->segments.at[i].head.series == last->head.series;)
        goes[i] = true;
}

/* Age counts back from a recording's own newest segment, so one that hangs or has died keeps its last
 * stretch. */
static void choose_by_age(const struct stock *stock, int64_t ns, bool *goes)
{
    int64_t newest = 0;
    bool later_goes = false;
    for (size_t i = stock->segments.count; i--;) {
        const struct stocked *segment = &stock->segments.at[i];
        bool is_last = stock_is_last(stock, segment);
        newest = is_last ? segment->head.start : newest;
        later_goes =
            !is_last &&
            (later_goes || (newest - segment[1].head.start >= ns &&
                            (segment->fate != FATE_OPEN || clock_wall() - segment->changed >= YOUNG_NS)));
        goes[i] = later_goes;
    }
}

/* A finished recording goes as a whole, once others have gone on for that long. */
static void choose_ended(const struct stock *stock, const candidates *all, int64_t ns, bool *goes)
{
    int64_t ended = 0, deaths = 0;
    for (size_t i = all->count; i--;) {
        const struct stocked *last = all->at[i].segment;
        if (last->fate == FATE_OPEN || !stock_is_last(stock, last) ||
            (last->fate == FATE_DIED && deaths++ < SPARED_DEATHS))
            continue;
        if (++ended > MOST_ENDED || (ns && all->at[all->count - 1].changed - all->at[i].changed >= ns))
            take_recording(stock, last, goes);
    }
}

/* Each running process is left room to fill one more segment before the next look. */
static void choose_by_size(const struct stock *stock, const candidates *all, struct bounds bounds, bool *goes)
{
    int64_t held = 0, headroom = 0;
    vec_each (segment, &stock->segments) {
        held += goes[segment - stock->segments.at] ? 0 : segment->bytes;
        headroom +=
            segment->fate == FATE_OPEN && stock_is_last(stock, segment) ? 2 * bounds.segment_bytes : 0;
    }
    for (size_t i = 0; i + 1 < all->count && held > bounds.bytes - min64(headroom, bounds.bytes / 2); i++) {
        const struct stocked *segment = all->at[i].segment;
        bool *going = &goes[segment - stock->segments.at];
        if (*going || (segment->fate == FATE_OPEN && stock_is_last(stock, segment)))
            continue;
        *going = true;
        held -= segment->bytes;
    }
}

void policy_choose(const struct stock *stock, struct bounds bounds, bool *goes)
{
    candidates all = line_up(stock);
    if (bounds.ns)
        choose_by_age(stock, bounds.ns, goes);
    choose_ended(stock, &all, bounds.ns, goes);
    choose_by_size(stock, &all, bounds, goes);
    vec_free(&all);
}
