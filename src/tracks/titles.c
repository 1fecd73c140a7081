#include "tracks/titles.h"

#include "base/hash.h"
#include "profile/names.h"
#include "tracks/kinds.h"

#define TRACK_ID_BITS 48

struct label titles_event(const struct profile *profile, enum row_kind kind, int64_t name, bool in_full)
{
    if (in_full && kind == ROW_KERNEL)
        return (struct label){names_full(profile, name)};
    for (const struct track_kind *each = track_kinds; each->key; each++)
        if (each->rows & KIND_BIT(kind) && each->event_label)
            return each->event_label(profile, name);
    return (struct label){name ? profile_string(profile, name) : row_schemas[kind].name};
}

/* A kind with neither a title nor a label names each track after its events, or else after its part. */
struct label titles_track(const struct profile *profile, const struct process *process,
                          const struct track_key *key)
{
    const struct track_kind *kind = &track_kinds[key->kind];
    const char *text = kind->part_is_text ? profile_text(profile, key->part) : NULL;
    if (kind->quantity)
        return (struct label){kind->quantity(profile, key->part).words};
    if (kind->label)
        return kind->label(profile, process, key->part);
    if (kind->title)
        return text ? label_print("%s · %s", kind->title, text) : (struct label){kind->title};
    return kind->event_label ? kind->event_label(profile, key->part)
                             : (struct label){text ? text : kind->key};
}

struct label titles_owner(const struct profile *profile, const struct process *process,
                          const struct track_key *key)
{
    enum track_scope scope = track_kinds[key->kind].scope;
    if (scope == SCOPE_PROCESS)
        return (struct label){""};
    if (scope == SCOPE_THREAD)
        return label_numbered("Thread", key->owner, process_thread_name(profile, process, key->owner));
    const struct device_row *device = process_device(process, key->owner);
    const char *name = process_label(profile, process, OBJECT_DEVICE, key->owner);
    const char *model = device ? profile_text(profile, device->name) : NULL;
    struct label label = label_numbered("GPU", key->owner, model ? model : name);
    return model && name ? label_print("%s · %s", label.room, name) : label;
}

int64_t titles_track_id(const struct profile *profile, const struct process *process,
                        const struct track_key *key)
{
    struct track_key lasting = *key;
    if (track_kinds[key->kind].part_is_text) {
        const char *name = profile_string(profile, key->part); /* Its id may change as the profile grows. */
        lasting.part = (int64_t)hash_bytes(name, strlen(name), 0);
    }
    return (int64_t)(hash_bytes(&lasting, sizeof lasting, process->number) >> (64 - TRACK_ID_BITS));
}
