#include "page/lanes.h"

#include "output/json.h"
#include "timeline/search.h"
#include "timeline/step_name.h"
#include "tracks/titles.h"

#include <inttypes.h>
#include <math.h>

struct lanes lanes_begin(FILE *file, const struct timeline *timeline)
{
    fputs("{\"lanes\":[", file);
    return (struct lanes){file, timeline};
}

static void put_events(struct lanes *lanes)
{
    vec_each (event, &lanes->picture.events) {
        size_t name = idmap_number(&lanes->name_numbers, event->tag);
        if (name == lanes->tags.count)
            vec_push(&lanes->tags, event->tag);
        fprintf(lanes->file, "%s%" PRId64 ",%" PRId64 ",%zu", event == lanes->picture.events.at ? "" : ",",
                event->start, event->end - event->start, name);
    }
}

static void put_density(FILE *file, const struct picture *picture)
{
    fputs(",\"density\":\"", file);
    vec_each (level, &picture->density) {
        putc_unlocked("0123456789abcdef"[*level >> 4], file);
        putc_unlocked("0123456789abcdef"[*level & 15], file);
    }
    fputc('"', file);
}

static void put_values(FILE *file, const struct picture *picture)
{
    vec_each (value, &picture->values) {
        fputs(value == picture->values.at ? ",\"values\":[" : ",", file);
        if (isnan(*value))
            fputs("null", file);
        else
            fprintf(file, "%.6g", *value);
    }
    fputc(']', file);
}

void lanes_add(struct lanes *lanes, const struct track *track, int64_t lane, struct window window,
               int64_t most_events)
{
    FILE *file = lanes->file;
    fputs(lanes->written++ ? ",{\"events\":[" : "{\"events\":[", file);
    if (!track || lane < 0 || lane >= track->lane_count) {
        fputs("]}", file);
        return;
    }
    bool is_busy = track_kind_of(track)->shape == SHAPE_BUSY;
    picture_draw(&lanes->picture, lanes->timeline, track, lane, window, is_busy ? -1 : most_events);
    if (!is_busy)
        put_events(lanes);
    fputc(']', file);
    if (lanes->picture.density.count)
        put_density(file, &lanes->picture);
    if (lanes->picture.values.count)
        put_values(file, &lanes->picture);
    fputc('}', file);
}

static void put_name(FILE *file, const struct profile *profile, int64_t tag, const char *search)
{
    struct label label = titles_event(profile, tag_kind(tag), tag_value(tag), false);
    bool match = search && search_matches(profile, &(struct search){search}, tag);
    fprintf(file, "\"match\":%s", match ? "true" : "false");
    json_put_member(file, "kind", row_schemas[tag_kind(tag)].name);
    json_put_member(file, "name", label_text(&label));
}

static void put_step_name(FILE *file, const struct timeline *timeline, int64_t tag)
{
    struct step_title title = step_name_title(timeline->loops.at, timeline->loops.count, tag);
    fputs("\"match\":false,\"kind\":\"step\"", file);
    json_put_member(file, "name", label_text(&title.label));
    json_put_member(file, "state", title.state);
}

void lanes_end(struct lanes *lanes, const char *search)
{
    FILE *file = lanes->file;
    fputs("],\"names\":[", file);
    vec_each (tag, &lanes->tags) {
        fputs(tag == lanes->tags.at ? "{" : ",{", file);
        if (tag_kind(*tag) == STEP_EVENT)
            put_step_name(file, lanes->timeline, *tag);
        else
            put_name(file, lanes->timeline->profile, *tag, search);
        fputc('}', file);
    }
    fputs("]}", file);
    picture_free(&lanes->picture);
    idmap_free(&lanes->name_numbers);
    vec_free(&lanes->tags);
}
