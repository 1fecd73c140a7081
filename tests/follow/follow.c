/* `follow RECORDING WARM_UP` gives a finished recording to the monitor's follower, half a second at a time,
 * and prints a line of JSON for each trigger, and then one with the steps. Times count from the recording's
 * start. */
#include "base/text.h"
#include "monitor/follower.h"
#include "output/json.h"

#include <inttypes.h>

#define TICK_NS (500 * NS_PER_MS)

_Noreturn void out_of_memory(void)
{
    abort();
}

int main(int argc, char **argv)
{
    struct follower follower = {{argc == 3 ? argv[1] : ""}};
    struct following following = {1, 0, true, DEFAULT_TRIGGER_LIMITS};
    struct error err;
    triggers found = {0};
    if (argc != 3 || !text_to_duration(argv[2], &following.limits.warm_up_ns))
        return 2;
    if (tail_update(&follower.tail, true, &err) == TAIL_UNREADABLE) {
        fprintf(stderr, "%s\n", err.text);
        return 2;
    }
    int64_t start = follower.tail.profile->first_time, end = follower.tail.profile->last_time,
            usual_ns = UNKNOWN;
    for (following.until = start; following.running; following.until += TICK_NS) {
        following.running = following.until < end + 2 * TICK_NS;
        follower.stepping.pace.due = 0; /* It would depend on the machine's speed. */
        following.now += TICK_NS;
        if (!follower_update(&follower, following, &found, &err))
            return 1;
        vec_free(&follower.failures.fronts); /* The profile knows its last launches from the start. */
        usual_ns = slowness_usual_ns(&follower.stepping.slowness);
    }
    vec_each (trigger, &found) {
        printf("{\"kind\":\"%s\",\"from\":%" PRId64 ",\"to\":%" PRId64 ",\"regular\":%s,\"why\":",
               trigger_label(trigger->kind), trigger->from - start, trigger->to - start,
               trigger->is_regular ? "true" : "false");
        json_put_text(stdout, trigger->why.text);
        puts("}");
    }
    printf("{\"steps\":%" PRId64 ",\"usual_ns\":%" PRId64 "}\n", follower.stepping.totals.count, usual_ns);
    vec_free(&found);
    follower_free(&follower);
    return 0;
}
