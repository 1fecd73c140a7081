/* Each host is reached from the first by the chain of links that has the least error in all. */
#include "profile/clocks.h"

#include "profile/collectives/links.h"
#include "profile/load.h"

/* Opening must be quick, so the start of the job is tried first. */
#define FIRST_TURNS (1 << 18)
#define MOST_OFFSET (INT64_C(1) << 61)

struct host {
    int64_t offset, error;
};

struct aligning {
    struct idmap numbers; /* Of hosts, by name. */
    VEC(struct host) hosts;
};

static bool takes_part(const struct process *process)
{
    return process->info.rank >= 0 || process->rows[ROW_COMMUNICATOR];
}

static void add_host(struct aligning *aligning, const struct process *process)
{
    if (idmap_number(&aligning->numbers, process->info.host) == aligning->hosts.count)
        vec_push(&aligning->hosts, (struct host){0, aligning->hosts.count ? UNKNOWN : 0});
}

static void list_hosts(struct aligning *aligning, const struct profile *profile)
{
    const struct process *first = NULL;
    vec_each (process, &profile->processes)
        if (takes_part(*process) && (!first || (uint64_t)(*process)->info.rank < (uint64_t)first->info.rank))
            first = *process;
    if (!first)
        return;
    add_host(aligning, first);
    vec_each (process, &profile->processes)
        if (takes_part(*process))
            add_host(aligning, *process);
}

static struct host *host_named(const struct aligning *aligning, int64_t name)
{
    int64_t number = idmap_get(&aligning->numbers, name);
    return number == UNKNOWN ? NULL : &aligning->hosts.at[number];
}

static bool reach(struct host *host, const struct host *from, int64_t ahead, int64_t error)
{
    if (!host || !from || from->error == UNKNOWN || error > MOST_OFFSET - from->error ||
        llabs(from->offset + ahead) > MOST_OFFSET || (uint64_t)(from->error + error) >= (uint64_t)host->error)
        return false;
    *host = (struct host){from->offset + ahead, from->error + error};
    return true;
}

/* Returns whether reading more could align more hosts. */
static bool measure(struct aligning *aligning, const struct profile *profile, size_t most)
{
    struct matching matching = matching_of_all(profile, (struct turns_options){most, .earliest = true});
    clock_links links = links_measure(&matching);
    for (bool changed = true; changed;) {
        changed = false;
        vec_each (link, &links) {
            struct host *host = host_named(aligning, link->host), *other = host_named(aligning, link->other);
            changed |=
                reach(host, other, link->ahead, link->error) | reach(other, host, -link->ahead, link->error);
        }
    }
    bool cut = false, lacking = false;
    matching_each (list, &matching) {
        const struct host *host = host_named(aligning, list->process->info.host);
        cut |= list->all.count == most / profile->processes.count;
        lacking |= host && host->error == UNKNOWN && list->all.count &&
                   (list->members.count > 1 || list->runs.at[0].first == UNKNOWN);
    }
    vec_free(&links);
    matching_free(&matching);
    return cut && lacking;
}

static void apply(const struct aligning *aligning, struct profile *profile)
{
    profile->first_time = profile->last_time = UNKNOWN;
    vec_each (process, &profile->processes) {
        const struct host *host = host_named(aligning, (*process)->info.host);
        (*process)->clock_error = host ? host->error : UNKNOWN;
        profile_shift(profile, *process, (*process)->clock_error == UNKNOWN ? 0 : -host->offset);
    }
}

void clocks_align(struct profile *profile)
{
    struct aligning aligning = {0};
    list_hosts(&aligning, profile);
    if (aligning.hosts.count > 1) {
        if (measure(&aligning, profile, FIRST_TURNS))
            measure(&aligning, profile, MATCHING_MOST_TURNS);
        apply(&aligning, profile);
    }
    vec_free(&aligning.hosts);
    idmap_free(&aligning.numbers);
}
