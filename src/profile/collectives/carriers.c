#include "profile/collectives/carriers.h"

#define MOST_CARRIERS_OF_BATCH 256

void carriers_add(struct carriers *carriers, const struct carrier_row *row)
{
    int64_t known =
        row->correlation == UNKNOWN ? UNKNOWN : idmap_get(&carriers->by_correlation, row->correlation);
    if (known != UNKNOWN && carriers->rides.at[known].row.batch == row->batch) {
        carriers->rides.at[known].row.kind = row->kind;
        return;
    }
    struct ride ride = {*row,
                        idmap_get(&carriers->by_batch, row->batch),
                        {{UNKNOWN, UNKNOWN, UNKNOWN, .state = TURN_UNTIMED}, row->correlation}};
    idmap_put(&carriers->by_batch, row->batch, (int64_t)carriers->rides.count);
    if (row->correlation != UNKNOWN)
        idmap_put(&carriers->by_correlation, row->correlation, (int64_t)carriers->rides.count);
    vec_push(&carriers->rides, ride);
}

/* A large group has several kernels. */
static void join_rides(struct ride *into, const struct ride *earlier)
{
    struct turn *turn = &into->ran.turn;
    if (into->row.kind != CARRIER_KERNEL && into->row.kind != CARRIER_CAPTURED)
        *into = *earlier;
    else if (earlier->row.kind == CARRIER_KERNEL && turn->state == TURN_TIMED &&
             earlier->ran.turn.state == TURN_TIMED)
        turn->start = min64(turn->start, earlier->ran.turn.start);
    else if (earlier->row.kind == CARRIER_KERNEL && turn_is_open(&earlier->ran.turn))
        *into = *earlier;
}

struct ride carriers_of_call(const struct carriers *carriers, const struct collective_row *call)
{
    struct ride found = {.row = {.kind = UNKNOWN, .context = UNKNOWN, .stream = UNKNOWN},
                         .ran = {{UNKNOWN, UNKNOWN, UNKNOWN, .state = TURN_UNLAUNCHED}, UNKNOWN}};
    int64_t at = idmap_get(&carriers->by_batch, call->batch);
    for (int seen = 0; at != UNKNOWN && seen < MOST_CARRIERS_OF_BATCH; seen++) {
        const struct ride *ride = &carriers->rides.at[at];
        if (ride->row.communicator == UNKNOWN || ride->row.communicator == call->communicator)
            join_rides(&found, ride);
        else if (found.row.kind == UNKNOWN)
            found.row.kind = CARRIER_NONE;
        at = ride->earlier;
    }
    if (found.row.kind == CARRIER_NONE || found.row.kind == CARRIER_FAILED)
        found.ran.turn.state = TURN_EMPTY;
    return found;
}

void carriers_free(struct carriers *carriers)
{
    vec_free(&carriers->rides);
    idmap_free(&carriers->by_batch);
    idmap_free(&carriers->by_correlation);
}
