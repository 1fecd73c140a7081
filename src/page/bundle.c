#include "page/bundle.h"

#include "analysis/health.h"
#include "page/excerpt.h"
#include "page/focus.h"
#include "page/lanes.h"
#include "page/outline.h"
#include "page/view_limit.h"
#include "profile/filter.h"

#include <inttypes.h>

#define MOST_PIXELS 16384
#define MOST_LANES 4096
#define TABLE_ROWS 1000

/* At about 20 bytes an event and at most 12 a pixel, the timeline stays under 16 MiB. */
static const struct allowance {
    int64_t events, pixels;
} for_whole = {400000, 450000}, for_close_up = {80000, 100000};

/* A picture of every lane over one window. */
struct sheet {
    struct window window;
    int64_t most_events; /* A lane with more is given as density. */
    size_t coarse_lanes;
};

struct plan {
    size_t processes, tracks, lanes; /* The first so many are included. */
    struct sheet whole, close_up; /* The second is around where the timeline opens, if that is much less. */
};

static int by_size(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

static void choose_processes(struct plan *plan, const struct timeline *timeline)
{
    plan->processes = timeline->profile->processes.count;
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct track *track = &timeline->tracks.at[i];
        if (track->first_lane + track->lane_count > MOST_LANES) {
            plan->processes = (size_t)max64(track->process, 1);
            break;
        }
    }
    for (const struct track *track = timeline->tracks.at;
         plan->tracks < timeline->tracks.count && (size_t)track->process < plan->processes &&
         plan->lanes < MOST_LANES;
         track++) {
        plan->tracks++;
        plan->lanes += (size_t)track->lane_count;
    }
}

/* The smallest lanes are exact, for as long as the allowance lasts. */
static struct sheet plan_sheet(const struct timeline *timeline, size_t tracks, struct stretch stretch,
                               struct allowance allowance)
{
    VEC(int64_t) sizes = {0};
    size_t curves = 0;
    for (const struct track *track = timeline->tracks.at; track < timeline->tracks.at + tracks; track++) {
        bool is_curve = track_kind_of(track)->shape != SHAPE_SLICES;
        curves += is_curve;
        for (int64_t lane = 0; !is_curve && lane < track->lane_count; lane++)
            vec_push(&sizes, focus_events(timeline, timeline_lane(timeline, track, lane), stretch));
    }
    vec_sort(&sizes, by_size);
    size_t exact = 0;
    for (int64_t sum = 0; exact < sizes.count && (sum += sizes.at[exact]) <= allowance.events;)
        exact++;
    struct sheet sheet = {{stretch.from, stretch.to},
                          exact < sizes.count ? sizes.at[exact] - 1 : allowance.events};
    while (exact && sizes.at[exact - 1] > sheet.most_events)
        exact--;
    sheet.coarse_lanes = sizes.count - exact;
    sheet.window.pixels = min64(allowance.pixels / (int64_t)(sheet.coarse_lanes + curves + 1), MOST_PIXELS);
    vec_free(&sizes);
    return sheet;
}

static struct plan plan_for(const struct timeline *timeline)
{
    const struct profile *profile = timeline->profile;
    struct plan plan = {0};
    choose_processes(&plan, timeline);
    struct stretch whole = {0, profile->last_time - profile->first_time + 1};
    if (filter_of(profile) && filter_of(profile)->to) {
        whole.from = max64(filter_of(profile)->from - profile->first_time, 0);
        whole.to = max64(min64(filter_of(profile)->to - profile->first_time, whole.to), whole.from + 1);
    }
    plan.whole = plan_sheet(timeline, plan.tracks, whole, for_whole);
    struct stretch opening = focus_opening(timeline);
    int64_t length = opening.to - opening.from;
    if (length > 0 && length < (whole.to - whole.from) / 4)
        plan.close_up = plan_sheet(
            timeline, plan.tracks,
            (struct stretch){max64(opening.from - length / 2, 0), opening.to + length / 2 + 1}, for_close_up);
    return plan;
}

static void put_sheet(FILE *file, const struct timeline *timeline, size_t tracks, const struct sheet *sheet)
{
    fprintf(file, "\"window\":{\"from\":%" PRId64 ",\"to\":%" PRId64 "},\"pictures\":", sheet->window.from,
            sheet->window.to);
    struct lanes lanes = lanes_begin(file, timeline);
    for (const struct track *track = timeline->tracks.at; track < timeline->tracks.at + tracks; track++)
        for (int64_t lane = 0; lane < track->lane_count; lane++)
            lanes_add(&lanes, track, lane, sheet->window, sheet->most_events);
    lanes_end(&lanes, NULL);
}

static void put_timeline(FILE *file, const struct timeline *timeline, const struct plan *plan)
{
    fputs("\"outline\":", file);
    outline_processes(file, timeline);
    fputs(",\"tracks\":[", file);
    for (size_t process = 0; process < plan->processes; process++) {
        fputs(process ? "," : "", file);
        outline_tracks(file, timeline, (int64_t)process);
    }
    fputs("],", file);
    put_sheet(file, timeline, plan->tracks, &plan->whole);
    if (plan->close_up.window.to) {
        fputs(",\"close_up\":{", file);
        put_sheet(file, timeline, plan->tracks, &plan->close_up);
        fputc('}', file);
    }
}

static void note_limits(struct report *report, const struct plan *plan, size_t processes)
{
    if (plan->whole.coarse_lanes)
        report_note(report, NOTE_INFO,
                    "To keep this file small, the %zu fullest lanes of its timeline show density and long "
                    "events only. Export a shorter stretch with --from and --to to have every event.",
                    plan->whole.coarse_lanes);
    if (plan->processes < processes || plan->lanes >= MOST_LANES)
        report_note(report, NOTE_INFO,
                    "The timeline has at most %d lanes, of the first %zu of %zu processes.", MOST_LANES,
                    plan->processes, processes);
}

static void put_views(FILE *file, const struct profile *profile, const struct plan *plan)
{
    fputs(",\"views\":{", file);
    for (const struct view *const *view = all_views; *view; view++) {
        struct error err;
        struct report report = {0};
        struct excerpt *excerpt = excerpt_begin(&report, (struct excerpt_options){.limit = TABLE_ROWS});
        if (!view_limit_allows(profile, *view, &err) || !(*view)->build(profile, &report, &err))
            report_note(&report, NOTE_WARNING, "%s", err.text);
        health_warn(profile, &report);
        if (*view == &view_summary)
            note_limits(&report, plan, profile->processes.count);
        fprintf(file, "%s\"%s\":", view == all_views ? "" : ",", (*view)->name);
        excerpt_end(excerpt, file);
    }
    fputc('}', file);
}

bool bundle_write(const struct profile *profile, FILE *file, struct error *err)
{
    struct timeline *timeline = timeline_open(profile, (struct build_watcher){0}, err);
    if (!timeline)
        return false;
    struct plan plan = plan_for(timeline);
    fputs("{\"info\":{", file);
    outline_profile(file, profile);
    fputs("},", file);
    put_timeline(file, timeline, &plan);
    timeline_close(timeline);
    put_views(file, profile, &plan);
    fputc('}', file);
    return true;
}
