#include "profile/frames.h"

#include "profile/store.h"

const char *frames_name(const struct profile *profile, int64_t frame)
{
    return frame ? profile_string(profile, profile->frames.at[frame].name) : NULL;
}

char *frames_path(const struct profile *profile, int64_t frame)
{
    if (!frame)
        return NULL;
    char outer[FRAMES_MAX_PATH + 1] = "", *start = outer + FRAMES_MAX_PATH;
    int64_t around = profile->frames.at[frame].parent;
    for (; around; around = profile->frames.at[around].parent) {
        size_t length = strlen(frames_name(profile, around));
        if (length >= (size_t)(start - outer))
            break;
        *--start = '/';
        start = memcpy(start - length, frames_name(profile, around), length);
    }
    return must_asprintf("%s%s%s", around ? ".../" : "", start, frames_name(profile, frame));
}

int64_t frames_depth(const struct profile *profile, int64_t frame)
{
    return profile->store->frame_depths.at[frame];
}

int64_t frames_common(const struct profile *profile, int64_t first, int64_t second)
{
    while (first && second && first != second) {
        if (first > second)
            first = profile->frames.at[first].parent;
        else
            second = profile->frames.at[second].parent;
    }
    return min64(first, second);
}

/* Most ranges alone have their name, and need no key. A frame that is new gets the next id. */
static int64_t number_frame(struct profile *profile, struct frame_row frame)
{
    uint32_t next = (uint32_t)profile->frames.count;
    if (frame.kind == FRAME_RANGE) {
        uint32_t *first = &vec_reserve(&profile->store->first_ranges, (size_t)frame.name + 1)[frame.name];
        frame.id = *first = *first ? *first : next;
        if (*first == next || memcmp(&profile->frames.at[*first], &frame, sizeof frame) == 0)
            return *first;
    }
    frame.id = 0;
    size_t number = pool_add(&profile->store->frame_keys, &frame, sizeof frame);
    if (number == profile->store->keyed_frames.count)
        vec_push(&profile->store->keyed_frames, next);
    return profile->store->keyed_frames.at[number];
}

int64_t frames_add(struct profile *profile, struct frame_row frame)
{
    const uint16_t *depths = profile->store->frame_depths.at;
    if (depths[frame.parent] == FRAME_MAX_DEPTH)
        frame.parent = profile->frames.at[frame.parent].parent;
    if (depths[frame.forward] == FRAME_MAX_DEPTH)
        frame.forward = 0;
    frame.id = number_frame(profile, frame);
    if ((size_t)frame.id == profile->frames.count) {
        vec_push(&profile->frames, frame);
        /* A backward node is shown below its forward operator. */
        vec_push(&profile->store->frame_depths,
                 (uint16_t)(max64(depths[frame.parent], depths[frame.forward]) + 1));
    }
    return frame.id;
}
