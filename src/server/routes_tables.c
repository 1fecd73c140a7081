/* The views that the terminal prints, and SQL. */
#include "server/routes.h"

#include "analysis/diff.h"
#include "analysis/health.h"
#include "base/text.h"
#include "output/output.h"
#include "page/excerpt.h"
#include "page/view_limit.h"
#include "profile/lifetime.h"
#include "server/overview_cache.h"
#include "sql/sql.h"

#include <math.h>
#include <pthread.h>

#define USUAL_ROWS 500
#define MOST_ROWS 100000
#define MOST_SORTED_OFFSET 100000
#define SQL_SECONDS 10
#define SQL_ROWS 10000

static const char *view_name(struct request *request)
{
    const char *name = request_text(request, "name");
    return name ? name : "summary";
}

/* A comparison is of whole profiles. */
static const struct profile *profile_in_range(struct request *request)
{
    const struct profile *profile = served_profile(request->server->served, &request->err);
    int64_t from = request_int(request, "from", 0, MOST_TIME, 0),
            to = request_int(request, "to", 0, MOST_TIME, 0);
    if (!profile || !to || text_equals(view_name(request), "diff"))
        return profile;
    struct filter *filter = must_calloc(1, sizeof *filter);
    *filter = (struct filter){profile->first_time + from, profile->first_time + to};
    const struct profile *chosen = profile_select(profile, filter);
    profile_free(profile);
    return chosen;
}

static bool compare(struct request *request, const struct profile *after, struct report *report)
{
    const struct profile *before = served_baseline(request->server->served, &request->err);
    if (!before)
        return false;
    diff_profiles(before, after, NAN, report);
    profile_free(before);
    return true;
}

/* So that the memory of several does not add up. */
static bool build_in_turn(const struct view *view, const struct profile *profile, struct report *report,
                          struct error *err)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    if (!view->holds_events)
        return view->build(profile, report, err);
    pthread_mutex_lock(&turn);
    bool built = view->build(profile, report, err);
    pthread_mutex_unlock(&turn);
    return built;
}

static bool build(struct request *request, const struct profile *profile, struct report *report)
{
    if (text_equals(view_name(request), "diff"))
        return compare(request, profile, report);
    const struct view *view = view_find(view_name(request), &request->err);
    bool built = view && view_limit_allows(profile, view, &request->err) &&
                 build_in_turn(view, profile, report, &request->err);
    if (built)
        health_warn(profile, report);
    return built;
}

static bool put_view(struct request *request, const struct profile *profile, struct excerpt_options options,
                     FILE *file)
{
    struct report report = {0};
    struct excerpt *excerpt = excerpt_begin(&report, options);
    bool built = build(request, profile, &report);
    excerpt_end(excerpt, built ? file : NULL);
    return built;
}

static bool put_and_keep(struct request *request, const struct profile *profile,
                         struct excerpt_options options, const char *path)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        out_of_memory();
    bool built = put_view(request, profile, options, file);
    if (fclose(file) != 0)
        out_of_memory();
    if (built)
        overview_cache_keep(path, profile, text);
    fputs(text, request->answer);
    free(text);
    return built;
}

bool route_view(struct request *request)
{
    const char *order = request_text(request, "order");
    struct excerpt_options options = {request_text(request, "table"), request_text(request, "sort"),
                                      order && text_equals(order, "down"),
                                      request_int(request, "offset", 0, MOST_TIME, 0),
                                      request_int(request, "limit", 1, MOST_ROWS, USUAL_ROWS)};
    if (options.sort && options.offset > MOST_SORTED_OFFSET)
        return error_set(&request->err, "a sorted table ends after %d rows; the CSV has them all",
                         MOST_SORTED_OFFSET);
    const struct profile *profile = profile_in_range(request);
    bool is_whole = !options.table && !options.sort && !options.offset;
    char *kept = profile && is_whole ? overview_cache_path(profile, view_name(request), options.limit) : NULL;
    bool built =
        kept ? overview_cache_copy(kept, request->answer) || put_and_keep(request, profile, options, kept)
             : profile && put_view(request, profile, options, request->answer);
    free(kept);
    profile_free(profile);
    served_view_answered(request->server->served);
    return built;
}

bool route_view_csv(struct request *request)
{
    struct report report = {0};
    FILE *file = request_stream(request, "text/csv;charset=utf-8");
    struct output *output =
        output_begin(&report, file, (struct output_options){OUTPUT_CSV, request_text(request, "table")});
    const struct profile *profile = profile_in_range(request);
    bool built = profile && build(request, profile, &report);
    output_end(output);
    profile_free(profile);
    if (!built)
        fprintf(file, "warpspy: %s\n", request->err.text);
    fclose(file);
    report_free(&report);
    return built;
}

/* Runs the query, or if that is NULL, lists what one can name. */
static bool ask(struct request *request, const char *query)
{
    const struct profile *profile = served_profile(request->server->served, &request->err);
    if (!profile)
        return false;
    struct report report = {0};
    struct excerpt *excerpt = excerpt_begin(&report, (struct excerpt_options){.limit = SQL_ROWS});
    struct sql_limits limits = {SQL_SECONDS * NS_PER_S, SQL_ROWS};
    bool answered = !query || sql_query(profile, query, limits, &report, &request->err);
    if (!query)
        sql_describe(profile, &report);
    excerpt_end(excerpt, answered ? request->answer : NULL);
    profile_free(profile);
    return answered;
}

bool route_sql(struct request *request)
{
    return ask(request, request_field(request, "query"));
}

bool route_sql_columns(struct request *request)
{
    return ask(request, NULL);
}
