#include "monitor/monitor.h"

#include "base/text.h"
#include "capture/attach/watch.h"
#include "monitor/exposition.h"
#include "monitor/waiting.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define TICK_NS (500 * NS_PER_MS)
#define MOST_MEMBERS 256
#define LINGER_NS (300 * NS_PER_S) /* So that Prometheus sees how a process ended. */
#define MEASURE_NS (5 * NS_PER_S)

struct news {
    struct identity identity;
    char *recording;
    bool is_complete;
};

typedef VEC(struct news) news_list;

struct wanted_trace {
    pid_t pid;
    char *folder;
};

struct monitor {
    struct monitor_options options;
    struct snapshots snapshots;
    member_list members;
    struct pace measuring;
    bool failed;

    pthread_t thread;
    pthread_mutex_t lock; /* For all that follows. */
    pthread_cond_t wake;
    bool started, ending;
    news_list news;
    VEC(struct wanted_trace) traces;
    int64_t unfollowed;
};

static void look(struct monitor *monitor, struct member *member, bool running)
{
    int64_t now = clock_steady();
    struct error err;
    triggers found = {0};
    bool read =
        follower_update(&member->follower,
                        (struct following){now, INT64_MAX, running, monitor->options.limits}, &found, &err);
    const struct tail *tail = &member->follower.tail;
    if (read && !member->command && (tail->process->info.command || !running)) {
        member->command = must_strdup(profile_string(tail->profile, tail->process->info.command));
        member->rank = tail->process->info.rank;
        member->attached = tail->process->info.origin == ORIGIN_ATTACH;
        identity_name_program(&member->identity, member->command);
    }
    member->light |= read && process_is_light(tail->profile, tail->process);
    if (!read && !member->is_unreadable)
        monitor->options.say("cannot follow process %d: %s", member->identity.pid, err.text);
    member->is_unreadable = !read;
    vec_each (trigger, &found) {
        member->triggered[trigger->kind]++;
        snapshots_ask(&monitor->snapshots, member, trigger, now);
    }
    vec_free(&found);
    if (!running) {
        follower_rest(&member->follower);
        member->ended_at = now;
    }
}

static void free_member(struct member *member)
{
    follower_free(&member->follower);
    free(member->recording);
    free(member->command);
    free(member);
}

static bool is_awaited(const struct monitor *monitor, const struct member *member)
{
    vec_each (pending, &monitor->snapshots.pending)
        if (pending->member == member)
            return true;
    return false;
}

/* Those that ended long ago, and as many more as it takes to leave room for one. */
static void drop_ended(struct monitor *monitor, int64_t now)
{
    size_t kept = 0, left = monitor->members.count;
    vec_each (each, &monitor->members) {
        struct member *member = *each;
        if (member->ended_at && (now - member->ended_at > LINGER_NS || left >= MOST_MEMBERS) &&
            !is_awaited(monitor, member)) {
            free_member(member);
            left--;
        } else {
            monitor->members.at[kept++] = member;
        }
    }
    monitor->members.count = kept;
}

static struct member *member_for(struct monitor *monitor, const struct identity *identity)
{
    vec_each (member, &monitor->members)
        if ((*member)->identity.pid == identity->pid)
            return *member;
    drop_ended(monitor, clock_steady());
    if (monitor->members.count == MOST_MEMBERS)
        return NULL;
    struct member *member = must_calloc(1, sizeof *member);
    *member = (struct member){*identity, .since = clock_wall(), .ended_at = 1, .rank = UNKNOWN,
                              .agent_cpu_ns = UNKNOWN};
    vec_push(&monitor->members, member);
    return member;
}

static void take_news(struct monitor *monitor, struct news *news)
{
    vec_each (member, &monitor->members)
        if (!(*member)->ended_at && (*member)->identity.pid == news->identity.pid &&
            (!news->is_complete || text_equals((*member)->recording, news->recording)))
            look(monitor, *member, false);
    struct member *member = news->is_complete ? NULL : member_for(monitor, &news->identity);
    if (!member) {
        if (!news->is_complete)
            monitor_miss(monitor);
        free(news->recording);
        return;
    }
    free(member->recording);
    member->follower.tail.recording = member->recording = news->recording;
    member->ended_at = 0;
}

static void measure_costs(struct monitor *monitor, int64_t now)
{
    int64_t began = pace_begin();
    vec_each (each, &monitor->members) {
        struct member *member = *each;
        int64_t ns = member->ended_at ? UNKNOWN : identity_agent_cpu_ns(&member->identity);
        if (ns != UNKNOWN) /* Threads end with their session. */
            member->agent_cpu_ns =
                max64(member->agent_cpu_ns, 0) + ns - (ns < member->threads_ns ? 0 : member->threads_ns);
        member->threads_ns = ns == UNKNOWN ? member->threads_ns : ns;
    }
    if (monitor->options.rules.kinds)
        snapshots_measure(&monitor->snapshots);
    pace_end(&monitor->measuring, began, now, MEASURE_NS);
}

static void publish(struct monitor *monitor, int64_t unfollowed, bool is_last)
{
    struct outlet *outlet = monitor->options.outlet;
    const struct snapshots *snapshots = &monitor->snapshots;
    struct error err;
    if (!outlet)
        return;
    if (clock_steady() >= monitor->measuring.due)
        measure_costs(monitor, clock_steady());
    waiting_measure(&monitor->members, clock_steady());
    struct monitor_figures own = {unfollowed, snapshots->rules.kinds ? snapshots->bytes : UNKNOWN,
                                  snapshots->rules.kinds ? snapshots->rules.most_bytes : UNKNOWN};
    if (outlet_publish(outlet, exposition_write(&monitor->members, own), is_last, &err))
        return;
    if (!monitor->failed)
        monitor->options.say("cannot write %s: %s. Later tries may succeed", outlet_name(outlet), err.text);
    monitor->failed = true;
}

static void *keep_monitoring(void *context)
{
    struct monitor *monitor = context;
    for (bool ending = false; !ending;) {
        struct timespec due = clock_timespec(clock_steady() + TICK_NS);
        pthread_mutex_lock(&monitor->lock);
        while (!monitor->ending &&
               pthread_cond_clockwait(&monitor->wake, &monitor->lock, CLOCK_MONOTONIC, &due) == 0) {
        }
        news_list news = monitor->news;
        int64_t unfollowed = monitor->unfollowed;
        monitor->news = (news_list){0};
        ending = monitor->ending;
        pthread_mutex_unlock(&monitor->lock);

        vec_each (each, &news)
            take_news(monitor, each);
        vec_free(&news);
        vec_each (member, &monitor->members)
            if (!(*member)->ended_at)
                look(monitor, *member, !ending);
        snapshots_tend(&monitor->snapshots, &monitor->members, clock_steady(), ending);
        drop_ended(monitor, clock_steady());
        publish(monitor, unfollowed, ending);
    }
    return NULL;
}

/* After anything else CUPTI would have nothing to see, and starting it beside stuck work can hang. */
static void ask_for_traces(void *context, struct member *cause, enum trigger_kind kind, const char *path)
{
    struct monitor *monitor = context;
    int64_t room = snapshots_room(&monitor->snapshots, kind);
    vec_each (each, &monitor->members) {
        struct member *member = *each;
        if (kind != TRIGGER_SLOW_STEP || !member->light || member->ended_at ||
            member->traces >= monitor->options.traces ||
            !identity_share_job(&member->identity, &cause->identity))
            continue;
        if ((room -= WATCH_TRACE_BYTES) < 0) {
            monitor->options.say(
                "process %d gets no full trace, since --snapshot-size leaves no room for one",
                member->identity.pid);
            continue;
        }
        member->traces++;
        pthread_mutex_lock(&monitor->lock);
        vec_push(&monitor->traces,
                 (struct wanted_trace){member->identity.pid, must_asprintf("%s-trace", path)});
        pthread_mutex_unlock(&monitor->lock);
    }
}

char *monitor_wants_trace(struct monitor *monitor, pid_t pid)
{
    char *folder = NULL;
    if (!monitor)
        return NULL;
    pthread_mutex_lock(&monitor->lock);
    for (size_t i = 0; i < monitor->traces.count && !folder; i++)
        if (monitor->traces.at[i].pid == pid) {
            folder = monitor->traces.at[i].folder;
            monitor->traces.at[i] = monitor->traces.at[--monitor->traces.count];
        }
    pthread_mutex_unlock(&monitor->lock);
    return folder;
}

struct monitor *monitor_new(const struct monitor_options *options)
{
    struct monitor *monitor = must_calloc(1, sizeof *monitor);
    *monitor = (struct monitor){
        *options,
        {options->rules, options->folder, options->shown, options->say, ask_for_traces, monitor},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER};
    return monitor;
}

/* Its threads leave all signals to the command's. */
static void start(struct monitor *monitor)
{
    struct outlet *outlet = monitor->options.outlet;
    struct error err;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    publish(monitor, 0, false);
    if (outlet && outlet_start(outlet, &err)) {
        monitor->options.say("metrics are at %s", outlet_name(outlet));
    } else if (outlet) {
        monitor->options.say("--prometheus: %s", err.text);
        monitor->failed = true;
    }
    if (pthread_create(&monitor->thread, NULL, keep_monitoring, monitor) != 0)
        out_of_memory();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    monitor->started = true;
}

void monitor_start(struct monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->lock);
    if (!monitor->started)
        start(monitor);
    pthread_mutex_unlock(&monitor->lock);
}

static void tell(struct monitor *monitor, struct news news)
{
    pthread_mutex_lock(&monitor->lock);
    vec_push(&monitor->news, news);
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_add(struct monitor *monitor, pid_t pid, const char *recording)
{
    if (!monitor)
        return;
    struct identity identity = identity_read(pid);
    if (monitor->options.launched)
        identity.group = getpid();
    tell(monitor, (struct news){identity, must_strdup(recording)});
    monitor_start(monitor);
}

void monitor_complete(struct monitor *monitor, pid_t pid, const char *recording)
{
    if (monitor)
        tell(monitor, (struct news){{pid}, must_strdup(recording), true});
}

void monitor_miss(struct monitor *monitor)
{
    if (!monitor)
        return;
    pthread_mutex_lock(&monitor->lock);
    monitor->unfollowed++;
    pthread_mutex_unlock(&monitor->lock);
}

bool monitor_finish(struct monitor *monitor)
{
    if (!monitor)
        return true;
    pthread_mutex_lock(&monitor->lock);
    monitor->ending = true;
    pthread_cond_signal(&monitor->wake);
    pthread_mutex_unlock(&monitor->lock);
    if (monitor->started)
        pthread_join(monitor->thread, NULL);
    bool published = !monitor->failed;
    snapshots_finish(&monitor->snapshots);
    outlet_free(monitor->options.outlet);
    vec_each (member, &monitor->members)
        free_member(*member);
    vec_free(&monitor->members);
    vec_each (trace, &monitor->traces)
        free(trace->folder);
    vec_free(&monitor->traces);
    free(monitor);
    return published;
}
