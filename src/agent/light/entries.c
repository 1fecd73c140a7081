#include "agent/light/entries.h"

#include "agent/events/supplier.h"
#include "agent/light/copies.h"
#include "agent/light/graphs.h"
#include "agent/light/launches.h"
#include "agent/light/lifetimes.h"
#include "agent/light/memory.h"
#include "agent/light/syncs.h"

#include "agent/light/entry_list.h"

static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static HOT_DATA _Atomic enum reach current;

static COLD_PATH CUresult pass_by(const struct entry *entry, const uintptr_t *arguments)
{
    if (entry->flags & ENTRY_GUARD && current >= REACH_GUARDS)
        lifetimes_guard(entry, arguments[0]);
    return call_pass_on(entry, arguments);
}

/* A call that is nested in another, or is our own, goes straight through. */
static ALWAYS_INLINE CUresult follow_with(void (*follow)(struct call *call), const struct entry *entry,
                                          const uintptr_t *arguments)
{
    struct thread *thread =
        atomic_load_explicit(&current, memory_order_acquire) >= REACH_STATE ? thread_self() : NULL;
    if (!thread || thread->busy)
        return pass_by(entry, arguments);
    struct call call;
    call.arguments = arguments;
    call.entry = entry;
    call.thread = thread;
    thread->busy = true;
    supplier_give_way();
    call_begin(&call);
    follow(&call);
    if (call.row.end == UNKNOWN)
        call_end(&call);
    thread->busy = false;
    return call.result;
}

HOT_PATH __attribute__((noinline)) static CUresult arrive(const struct entry *entry,
                                                          const uintptr_t *arguments)
{
    return follow_with(entry->follow, entry, arguments);
}

/* A framework's own code pushes ours out of the nearest caches between launches, so theirs is one short run.
 */
HOT_PATH __attribute__((noinline)) static CUresult arrive_to_launch(const struct entry *entry,
                                                                    const uintptr_t *arguments)
{
    return follow_with(launches_follow, entry, arguments);
}

#define NUMBER(name, suffix, ...) NUMBER_##name##suffix,
enum { ENTRIES(NUMBER) ENTRY_COUNT };

#define ENTRY(function, suffix, its_flags, ...) \
    {.symbol = "cu" #function #suffix, .name = "cu" #function, .flags = (its_flags), .follow = __VA_ARGS__},
static struct entry entries[] = {ENTRIES(ENTRY)};

#define DETOUR(name, suffix, flags, follow, ...) \
    SLOT_DETOUR(detour_##name##suffix) \
    { \
        return ((follow) == launches_follow ? arrive_to_launch : arrive)( \
            &entries[NUMBER_##name##suffix], (const uintptr_t[]){SLOT_ARGUMENTS}); \
    }
ENTRIES(DETOUR)

#define EACH_ENTRY(entry) for (struct entry * (entry) = entries; (entry) < entries + ENTRY_COUNT; (entry)++)

bool entries_find(struct error *err)
{
#define ADDRESS(name, suffix, ...) detour_##name##suffix,
    static slot_function *const detours[] = {ENTRIES(ADDRESS)};
    static bool found;
    for (size_t i = 0; !found && i < ENTRY_COUNT; i++)
        if (!slots_find(&entries[i].redirection, agent.driver.handle, entries[i].symbol, detours[i], err))
            return false;
    return found = slots_prove(agent.driver.handle, err);
}

void entries_name(void)
{
    bool listed = agent.settings.api != API_NONE;
    EACH_ENTRY(entry)
    entry->name_id = listed && entry->redirection.slot && !(entry->flags & ENTRY_UNLISTED)
                         ? record_string(entry->name)
                         : 0;
}

static bool is_within(const struct entry *entry, enum reach reach)
{
    return reach >= (entry->flags & ENTRY_GUARD    ? REACH_GUARDS
                     : entry->flags & ENTRY_ALWAYS ? REACH_STATE
                                                   : REACH_ALL);
}

/* Those that forget come first, so that nothing is learnt while they are missed. */
static const char *set_slots(enum reach reach)
{
    const char *taken = NULL;
    current = reach;
    for (enum reach level = REACH_GUARDS; level <= reach; level++)
        EACH_ENTRY(entry)
    if (!taken && is_within(entry, level) && !slots_redirect(&entry->redirection))
        taken = entry->symbol;
    EACH_ENTRY(entry)
    if (!is_within(entry, reach))
        slots_restore(&entry->redirection);
    return taken;
}

static bool change(enum reach least, enum reach reach, struct error *err)
{
    pthread_mutex_lock(&changing);
    const char *taken = current >= least ? set_slots(reach) : NULL;
    pthread_mutex_unlock(&changing);
    return !taken || error_set(err, "another tool has redirected the driver's %s", taken);
}

bool entries_reach(enum reach reach, struct error *err)
{
    return change(REACH_NONE, reach, err);
}

bool entries_follow_work(bool on, struct error *err)
{
    return change(REACH_STATE, on ? REACH_ALL : REACH_STATE, err);
}

const char *entries_check(void)
{
    const char *strayed = NULL;
    pthread_mutex_lock(&changing);
    EACH_ENTRY(entry)
    {
        const struct redirection *redirection = &entry->redirection;
        if (is_within(entry, current) && redirection->slot && *redirection->slot == redirection->original) {
            strayed = entry->name;
            slots_redirect(redirection);
        }
    }
    pthread_mutex_unlock(&changing);
    return strayed;
}

void entries_abandon(void)
{
    set_slots(REACH_NONE);
}
