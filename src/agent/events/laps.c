#include "agent/events/laps.h"

#include "agent/events/api.h"

#include <pthread.h>

#define MOST_LAPS 8192
#define MOST_COURSES 128

/* Never held across a call of the driver. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct course courses[MOST_COURSES];
static uint64_t openings[MOST_COURSES];
static struct lap laps[MOST_LAPS], *spare, *handed_in, **handed_in_end = &handed_in;
static size_t laps_used;
static bool may_take;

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

void laps_allow(bool allowed)
{
    pthread_mutex_lock(&lock);
    may_take = allowed;
    pthread_mutex_unlock(&lock);
}

struct lap *laps_take(CUcontext context, int64_t device)
{
    pthread_mutex_lock(&lock);
    struct course *course = context && may_take ? course_of(context, device) : NULL;
    struct lap *lap = !course                 ? NULL
                      : course->idle          ? pop(&course->idle)
                      : spare                 ? pop(&spare)
                      : laps_used < MOST_LAPS ? &laps[laps_used++]
                                              : NULL;
    if (lap) {
        lap->course = course;
        lap->opening = openings[course - courses];
        lap->context = context;
    }
    pthread_mutex_unlock(&lock);
    return lap;
}

CUevent laps_event(struct lap *lap, enum lap_event which)
{
    CUevent made;
    if (lap->events[which] || api.cuCtxPushCurrent(lap->context) != CUDA_SUCCESS)
        return lap->events[which];
    struct manners manners = api_begin();
    if (api.cuEventCreate(&made, which == LAP_MARK ? CU_EVENT_DISABLE_TIMING : 0) == CUDA_SUCCESS)
        lap->events[which] = made;
    api.cuCtxPopCurrent(&(CUcontext){0});
    api_end(manners);
    return lap->events[which];
}

static bool is_current(const struct lap *lap)
{
    return lap->opening == openings[lap->course - courses];
}

static void retire(struct lap *lap)
{
    struct manners manners = api_begin();
    for (CUevent *event = lap->events; event < lap->events + LAP_EVENTS; *event++ = NULL)
        if (*event)
            api.cuEventDestroy(*event);
    api_end(manners);
    pthread_mutex_lock(&lock);
    push(&spare, lap);
    pthread_mutex_unlock(&lock);
}

void laps_give_back(struct lap *lap)
{
    pthread_mutex_lock(&lock);
    bool current = is_current(lap);
    if (current)
        push(&lap->course->idle, lap);
    pthread_mutex_unlock(&lock);
    if (!current)
        retire(lap);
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
    for (struct course *course = courses; course < courses + MOST_COURSES; course++) {
        struct course closed = {0};
        pthread_mutex_lock(&lock);
        if (course->closing) {
            closed = *course;
            *course = (struct course){0};
        }
        pthread_mutex_unlock(&lock);
        while (closed.idle)
            retire(pop(&closed.idle));
        if (closed.clock.reference)
            api.cuEventDestroy(closed.clock.reference);
    }
}
