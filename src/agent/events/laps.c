#include "agent/events/laps.h"

#include "agent/agent.h"
#include "agent/events/api.h"
#include "agent/events/supplier.h"
#include "agent/session/record.h"
#include "base/clock.h"

#include <pthread.h>

#define MOST_LAPS 8192
#define MOST_COURSES 128
#define LEAST_ORDER 16
#define MOST_ORDER 128
#define REORDER_NS (100 * NS_PER_MS) /* After one that could not be filled. */
#define RETURN_POLL_NS (200 * NS_PER_US)

/* Never held across a call of the driver. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct course courses[MOST_COURSES];
static uint64_t openings[MOST_COURSES];
static struct lap laps[MOST_LAPS], *spare, *doomed, *handed_in, **handed_in_end = &handed_in;
static size_t laps_used;
static _Atomic size_t laps_equipped;
static bool may_take;
static _Atomic bool said_shortage;

static struct lap *pop(struct lap **list)
{
    struct lap *lap = *list;
    if (lap)
        *list = lap->next;
    return lap;
}

static void push(struct lap **list, struct lap *lap)
{
    lap->next = *list;
    *list = lap;
}

static struct course *course_of(CUcontext context, int64_t device)
{
    struct course *unused = NULL;
    for (struct course *course = courses; course < courses + MOST_COURSES; course++) {
        if (course->context == context)
            return course->closing ? NULL : course;
        unused = unused || course->context ? unused : course;
    }
    if (unused)
        *unused = (struct course){context, device};
    return unused;
}

static bool is_current(const struct lap *lap)
{
    return lap->opening == openings[lap->course - courses];
}

static void make_spare(struct lap *lap)
{
    memset(lap->events, 0, sizeof lap->events);
    push(&spare, lap);
    laps_equipped--;
}

/* At exit the events go with the process. */
static void doom(struct lap *lap)
{
    if (agent_exiting()) {
        make_spare(lap);
    } else {
        push(&doomed, lap);
        supplier_call();
    }
}

static void cancel_order(struct course *course)
{
    course->ordered = 0;
    course->next_order = clock_steady() + REORDER_NS;
}

/* A lap without events, for a course that has ordered one. */
static struct lap *next_ordered(void)
{
    for (struct course *course = courses; course < courses + MOST_COURSES; course++) {
        if (!course->ordered || course->closing)
            continue;
        struct lap *lap = spare ? pop(&spare) : laps_used < MOST_LAPS ? &laps[laps_used++] : NULL;
        if (!lap) {
            cancel_order(course);
            continue;
        }
        lap->course = course;
        lap->opening = openings[course - courses];
        lap->context = course->context;
        laps_equipped++;
        return lap;
    }
    return NULL;
}

static bool make_events(struct lap *lap)
{
    if (api.cuCtxPushCurrent(lap->context) != CUDA_SUCCESS)
        return false;
    enum lap_event next = 0;
    for (CUevent made; next < LAP_EVENTS; lap->events[next++] = made)
        if (api.cuEventCreate(&made, next == LAP_MARK ? CU_EVENT_DISABLE_TIMING : 0) != CUDA_SUCCESS)
            break;
    api.cuCtxPopCurrent(&(CUcontext){0});
    return next == LAP_EVENTS;
}

static void equip(struct lap *lap)
{
    bool made = make_events(lap);
    struct course *course = lap->course;
    pthread_mutex_lock(&lock);
    if (!is_current(lap)) {
        doom(lap);
    } else if (!made) {
        cancel_order(course);
        doom(lap);
    } else {
        push(course->anchor ? &course->idle : &course->anchor, lap);
        course->ordered--;
        course->size++;
    }
    pthread_mutex_unlock(&lock);
}

static void retire(struct lap *lap)
{
    for (CUevent *event = lap->events; event < lap->events + LAP_EVENTS && *event; event++)
        api.cuEventDestroy(*event);
    pthread_mutex_lock(&lock);
    make_spare(lap);
    pthread_mutex_unlock(&lock);
}

/* On the supplier's thread. */
static bool supply(void)
{
    pthread_mutex_lock(&lock);
    struct lap *old = pop(&doomed), *blank = old ? NULL : next_ordered();
    pthread_mutex_unlock(&lock);
    if (old)
        retire(old);
    if (blank)
        equip(blank);
    return old || blank;
}

bool laps_open(struct error *err)
{
    bool started = supplier_start(supply, err);
    said_shortage = false;
    pthread_mutex_lock(&lock);
    may_take = started;
    pthread_mutex_unlock(&lock);
    return started;
}

void laps_forbid(void)
{
    pthread_mutex_lock(&lock);
    may_take = false;
    pthread_mutex_unlock(&lock);
}

static struct lap *take_or_order(CUcontext context, int64_t device, bool *ordered)
{
    pthread_mutex_lock(&lock);
    struct course *course = context && may_take ? course_of(context, device) : NULL;
    struct lap *lap = course ? pop(&course->idle) : NULL;
    if (course && !lap && !course->ordered && clock_steady() >= course->next_order) {
        course->ordered = min64(max64(course->size, LEAST_ORDER), MOST_ORDER);
        supplier_call();
    }
    *ordered = course && course->ordered;
    pthread_mutex_unlock(&lock);
    return lap;
}

struct lap *laps_take(CUcontext context, int64_t device)
{
    struct lap *lap;
    bool ordered;
    while (!(lap = take_or_order(context, device, &ordered)) && ordered && supplier_await_briefly()) {
    }
    if (!lap && ordered && !atomic_exchange(&said_shortage, true))
        record_notice(SEVERITY_INFO, "fewer samples were timed for a while: the driver makes no events while "
                                     "another thread is in a long call, such as a copy to pageable memory");
    return lap;
}

void laps_give_back(struct lap *lap)
{
    pthread_mutex_lock(&lock);
    if (is_current(lap))
        push(&lap->course->idle, lap);
    else
        doom(lap);
    pthread_mutex_unlock(&lock);
}

bool laps_hand_in(struct lap *lap)
{
    pthread_mutex_lock(&lock);
    bool current = is_current(lap);
    if (current) {
        lap->next = NULL;
        *handed_in_end = lap;
        handed_in_end = &lap->next;
    }
    pthread_mutex_unlock(&lock);
    return current;
}

struct lap *laps_collect(void)
{
    pthread_mutex_lock(&lock);
    struct lap *first = handed_in;
    handed_in = NULL;
    handed_in_end = &handed_in;
    pthread_mutex_unlock(&lock);
    return first;
}

bool laps_begin_closing(CUcontext context, int64_t device)
{
    bool any = false;
    pthread_mutex_lock(&lock);
    for (struct course *course = courses; course < courses + MOST_COURSES; course++) {
        if (course->context && (!context || course->context == context) &&
            (device == UNKNOWN || course->device == device)) {
            any = course->closing = true;
            openings[course - courses]++;
        }
    }
    pthread_mutex_unlock(&lock);
    return any;
}

void laps_finish_closing(void)
{
    pthread_mutex_lock(&lock);
    for (struct course *course = courses; course < courses + MOST_COURSES; course++) {
        if (!course->closing)
            continue;
        while (course->idle)
            doom(pop(&course->idle));
        if (course->anchor)
            doom(course->anchor);
        *course = (struct course){0};
    }
    pthread_mutex_unlock(&lock);
}

bool laps_await_none(int64_t deadline)
{
    while (supplier_await(deadline) && laps_equipped && !agent_exiting() && clock_steady() < deadline)
        clock_sleep(RETURN_POLL_NS);
    if (laps_equipped)
        return false;
    supplier_await(INT64_MAX); /* It has nothing left to do but to say so. */
    supplier_stop();
    return true;
}
