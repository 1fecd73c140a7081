#include "monitor/snapshots.h"

#include "base/scratch.h"
#include "format/rows/trigger.h"
#include "keep/snapshot.h"
#include "table/units.h"

#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define AFTER_NS (500 * NS_PER_MS) /* Rows have taken about as long again to come. */
#define MOST_IN_AN_HOUR 30
#define HOUR_NS (3600 * NS_PER_S)
#define RESERVED_PARTS 4 /* One part of the room in so many is kept from slow steps, for worse. */

static const char *const skip_reasons[] = {
    [SKIP_REGULAR] = "such steps come at regular intervals",
    [SKIP_RATE] = "another came too shortly before; see --snapshot-gap",
    [SKIP_ROOM] = "there is no room; delete old ones, or raise --snapshot-size",
    [SKIP_FAILED] = "it could not be written"};

/* A log that is kept for months is told ever less often. */
static void skip(struct snapshots *snapshots, const struct due_snapshot *wanted, enum skip_cause cause,
                 const char *detail)
{
    int64_t count = ++snapshots->skipped[cause];
    wanted->member->skipped[cause]++;
    if (!(count & (count - 1)))
        snapshots->say("process %d: %s. No snapshot, since %s%s%s (%s so far)", wanted->member->identity.pid,
                       wanted->trigger.why.text, skip_reasons[cause], *detail ? ": " : "", detail,
                       units_count(count).text);
}

static bool share_job(const struct member *one, const struct member *other)
{
    return identity_share_job(&one->identity, &other->identity);
}

void snapshots_ask(struct snapshots *snapshots, struct member *member, const struct trigger *trigger,
                   int64_t now)
{
    struct due_snapshot wanted = {member, *trigger, now + AFTER_NS};
    bool joins = false;
    if (!(snapshots->rules.kinds >> trigger->kind & 1))
        return;
    vec_each (other, &snapshots->pending) {
        if (other->member == member && other->trigger.kind == trigger->kind) {
            if (trigger->kind == TRIGGER_SLOW_STEP &&
                trigger->to - trigger->from > other->trigger.to - other->trigger.from)
                other->trigger = *trigger;
            return;
        }
        joins |= share_job(other->member, member);
    }
    int64_t last = member->taken_at[trigger->kind];
    if (!joins && trigger->is_regular)
        skip(snapshots, &wanted, SKIP_REGULAR, "");
    else if (!joins && ((last && now + AFTER_NS - last < snapshots->rules.gap_ns) ||
                        now + HOUR_NS - HOUR_NS / MOST_IN_AN_HOUR < snapshots->allowed_from[trigger->kind]))
        skip(snapshots, &wanted, SKIP_RATE, "");
    else
        vec_push(&snapshots->pending, wanted);
}

void snapshots_measure(struct snapshots *snapshots)
{
    char *roots[] = {must_asprintf("%s/" SNAPSHOTS_FOLDER, snapshots->folder), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    snapshots->bytes = 0;
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        snapshots->bytes += entry->fts_info == FTS_F ? entry->fts_statp->st_size : 0;
    if (walk)
        fts_close(walk);
    free(roots[0]);
}

int64_t snapshots_room(const struct snapshots *snapshots, enum trigger_kind kind)
{
    int64_t most = snapshots->rules.most_bytes;
    return most - (kind == TRIGGER_SLOW_STEP ? most / RESERVED_PARTS : 0) - snapshots->bytes;
}

/* Such as "20260131-030000.250-slow-step-4242", in UTC. */
static char *name_for(const struct due_snapshot *cause)
{
    char moment[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){cause->trigger.from / NS_PER_S}, &parts))
        strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", &parts);
    return must_asprintf(SNAPSHOTS_FOLDER "/%s.%03d-%s-%d", moment,
                         (int)(cause->trigger.from / NS_PER_MS % 1000), trigger_label(cause->trigger.kind),
                         cause->member->identity.pid);
}

struct step_fact {
    char value[64];
    struct extra_fact facts[2];
};

static void note_slow_step(const struct snapshots *snapshots, const struct member *member,
                           struct step_fact *note)
{
    vec_each (each, &snapshots->pending)
        if (each->member == member && each->trigger.kind == TRIGGER_SLOW_STEP) {
            snprintf(note->value, sizeof note->value, "%" PRId64 " %" PRId64 " %" PRId64, each->trigger.from,
                     each->trigger.to, each->trigger.usual_ns);
            note->facts[0] = (struct extra_fact){SLOW_STEP_FACT, note->value};
        }
}

static bool write_job(const struct snapshots *snapshots, const member_list *members,
                      const struct due_snapshot *cause, const char *path, struct error *err)
{
    struct step_fact *notes = must_calloc(members->count, sizeof *notes);
    struct snapshot_source *sources = must_calloc(members->count, sizeof *sources);
    const struct member *own = cause->member;
    char *why = own->rank == UNKNOWN
                    ? must_asprintf("In process %d, %s", own->identity.pid, cause->trigger.why.text)
                    : must_asprintf("In rank %" PRId64 ", %s", own->rank, cause->trigger.why.text);
    struct snapshot snapshot = {
        sources, 0, trigger_label(cause->trigger.kind), why, cause->trigger.from, snapshots->rules.last_ns,
        path};
    for (size_t i = 0; i < members->count; i++) {
        const struct member *member = members->at[i];
        if (member != own && (!share_job(member, own) ||
                              (member->ended_at && member->ended_at < cause->due - snapshots->rules.last_ns)))
            continue;
        note_slow_step(snapshots, member, &notes[i]);
        sources[snapshot.source_count++] = (struct snapshot_source){member->recording, notes[i].facts};
    }
    bool written = snapshot_take(&snapshot, err);
    free(why);
    free(sources);
    free(notes);
    return written;
}

static void count_taken(struct snapshots *snapshots, const member_list *members,
                        const struct due_snapshot *cause, int64_t now)
{
    snapshots->taken++;
    cause->member->taken[cause->trigger.kind]++;
    vec_each (each, &snapshots->pending)
        if (share_job(each->member, cause->member))
            vec_each (member, members)
                if (share_job(*member, cause->member))
                    (*member)->taken_at[each->trigger.kind] = now;
}

static void take(struct snapshots *snapshots, const member_list *members, const struct due_snapshot *cause,
                 int64_t now)
{
    enum trigger_kind kind = cause->trigger.kind;
    char *name = name_for(cause), *path = must_asprintf("%s/%s", snapshots->folder, name);
    struct error err;
    snapshots_measure(snapshots);
    bool fits = snapshots_room(snapshots, kind) > 0,
         written = fits && write_job(snapshots, members, cause, path, &err);
    if (fits)
        snapshots->allowed_from[kind] = max64(snapshots->allowed_from[kind], now) + HOUR_NS / MOST_IN_AN_HOUR;
    snapshots_measure(snapshots);
    if (written && snapshots_room(snapshots, kind) < 0) {
        scratch_remove(path);
        snapshots_measure(snapshots);
        fits = false;
    }
    if (!fits || !written) {
        skip(snapshots, cause, fits ? SKIP_FAILED : SKIP_ROOM, fits ? err.text : "");
    } else {
        count_taken(snapshots, members, cause, now);
        snapshots->say("process %d: %s. Snapshot: %s/%s", cause->member->identity.pid,
                       cause->trigger.why.text, snapshots->shown, name);
        if (snapshots->on_taken)
            snapshots->on_taken(snapshots->context, cause->member, kind, path);
    }
    free(path);
    free(name);
}

/* One snapshot serves all of a job's triggers so far, and is named for the gravest. */
void snapshots_tend(struct snapshots *snapshots, const member_list *members, int64_t now, bool at_once)
{
    while (snapshots->pending.count && (at_once || snapshots->pending.at[0].due <= now)) {
        struct due_snapshot cause = snapshots->pending.at[0];
        vec_each (other, &snapshots->pending)
            if (share_job(other->member, cause.member) && other->trigger.kind > cause.trigger.kind)
                cause = *other;
        take(snapshots, members, &cause, now);
        size_t kept = 0;
        vec_each (other, &snapshots->pending)
            if (!share_job(other->member, cause.member))
                snapshots->pending.at[kept++] = *other;
        snapshots->pending.count = kept;
    }
}

void snapshots_finish(struct snapshots *snapshots)
{
    if (snapshots->taken)
        snapshots->say("%s snapshot%s in %s/" SNAPSHOTS_FOLDER, units_count(snapshots->taken).text,
                       snapshots->taken == 1 ? " is" : "s are", snapshots->shown);
    for (size_t cause = 0; cause < SKIP_CAUSE_COUNT; cause++)
        if (snapshots->skipped[cause])
            snapshots->say("%s snapshot%s skipped, since %s", units_count(snapshots->skipped[cause]).text,
                           snapshots->skipped[cause] == 1 ? " was" : "s were", skip_reasons[cause]);
    vec_free(&snapshots->pending);
}
