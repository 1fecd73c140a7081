/* The pipeline runs one forward and one backward pass in turn. A rank's kernels run one after the other. A
 * collective ends some time after its last rank has begun it, and a message after both ends have. Nothing
 * else makes a rank late or stops it. */
#include "job.h"

#include "base/hash.h"

#define FORWARD_NS 1000000
#define ACTIVATION_BYTES (16 << 20)
#define GRADIENT_BYTES (8 << 20)
#define LOAD_NS 300000
#define SLOWER_PERCENT 15
#define HANG_NS (12 * NS_PER_S)

static uint64_t random_of(int64_t kind, int64_t number)
{
    int64_t key[] = {options.seed, kind, number};
    return hash_bytes(key, sizeof key, 0);
}

int64_t job_clock_ahead(int64_t host)
{
    uint64_t random = random_of(0, host);
    return (int64_t)((2 * uniform(&random) - 1) * (double)options.skew);
}

static void add_pass(program *ops, enum line line)
{
    for (int64_t layer = 0; layer < options.layers; layer++) {
        vec_push(ops, (struct op){line, line == LINE_FORWARD ? FORWARD_NS : 2 * FORWARD_NS});
        if (options.tensor > 1)
            vec_push(ops,
                     (struct op){
                         LINE_TENSOR, 100000, 1, {{GROUP_TENSOR, COLLECTIVE_ALL_REDUCE, ACTIVATION_BYTES}}});
    }
}

/* A stage that does not exist is left out. */
static void add_exchange(program *ops, int64_t to, int64_t from)
{
    struct op op = {LINE_EXCHANGE, 400000};
    if (to >= 0 && to < options.stages)
        op.calls[op.count++] = (struct call){GROUP_PIPELINE, COLLECTIVE_SEND, ACTIVATION_BYTES, to};
    if (from >= 0 && from < options.stages)
        op.calls[op.count++] = (struct call){GROUP_PIPELINE, COLLECTIVE_RECEIVE, ACTIVATION_BYTES, from};
    if (op.count)
        vec_push(ops, op);
}

static program program_of(int64_t stage)
{
    program ops = {0};
    int64_t ahead = min64(options.stages - stage - 1, options.batches), steady = options.batches - ahead;
    for (int64_t i = 0; i < ahead; i++) {
        add_exchange(&ops, UNKNOWN, stage - 1);
        add_pass(&ops, LINE_FORWARD);
        add_exchange(&ops, stage + 1, UNKNOWN);
    }
    add_exchange(&ops, UNKNOWN, steady ? stage - 1 : UNKNOWN);
    for (int64_t i = 0; i < steady; i++) {
        add_pass(&ops, LINE_FORWARD);
        add_exchange(&ops, stage + 1, stage + 1);
        add_pass(&ops, LINE_BACKWARD);
        add_exchange(&ops, stage - 1, i + 1 < steady ? stage - 1 : UNKNOWN);
    }
    for (int64_t i = 0; i < ahead; i++) {
        add_exchange(&ops, UNKNOWN, stage + 1);
        add_pass(&ops, LINE_BACKWARD);
        add_exchange(&ops, stage - 1, UNKNOWN);
    }
    if (options.data > 1)
        vec_push(&ops,
                 (struct op){
                     LINE_GRADIENTS, 3000000, 1, {{GROUP_DATA, COLLECTIVE_REDUCE_SCATTER, GRADIENT_BYTES}}});
    vec_push(&ops, (struct op){LINE_OPTIMIZER, FORWARD_NS});
    if (options.data > 1)
        vec_push(&ops, (struct op){
                           LINE_WEIGHTS, 3000000, 1, {{GROUP_DATA, COLLECTIVE_ALL_GATHER, GRADIENT_BYTES}}});
    return ops;
}

/* Pairs the n-th send to a stage with its n-th receive. */
static void pair_messages(const struct job *job, int64_t from, int64_t to)
{
    struct op *receiver = job->programs[to].at;
    vec_each (sender, &job->programs[from]) {
        if (!sender->count || sender->calls[0].operation != COLLECTIVE_SEND || sender->calls[0].peer != to)
            continue;
        while (!receiver->count || receiver->calls[receiver->count - 1].operation != COLLECTIVE_RECEIVE ||
               receiver->calls[receiver->count - 1].peer != from)
            receiver++;
        sender->calls[0].peer_op = receiver - job->programs[to].at;
        receiver->calls[receiver->count - 1].peer_op = sender - job->programs[from].at;
        receiver++;
    }
}

static const struct rank *rank_at(const struct job *job, int64_t stage, int64_t replica, int64_t shard)
{
    return &job->ranks[(stage * options.data + replica) * options.tensor + shard];
}

/* When it began that kernel; UNKNOWN if it has not, or will never play its part. */
static int64_t arrival_of(const struct job *job, const struct rank *rank, int64_t number)
{
    bool spoils = job_has_fault(job, rank, FAULT_DIFFERENT, number) ||
                  job_has_fault(job, rank, FAULT_ALL_INSIDE, number);
    return number < rank->done + rank->has_started && number < rank->last_op && !spoils ? rank->starts[number]
                                                                                        : UNKNOWN;
}

static int64_t last_arrival(const struct job *job, const struct rank *rank, const struct call *call)
{
    if (call->group == GROUP_PIPELINE) {
        const struct rank *peer = rank_at(job, call->peer, rank->replica, rank->shard);
        return arrival_of(job, peer, rank->done / job_ops(job, rank) * job_ops(job, peer) + call->peer_op);
    }
    int64_t last = 0;
    for (int64_t i = call->group == GROUP_TENSOR ? options.tensor : options.data;
         i-- > 0 && last != UNKNOWN;) {
        int64_t arrival = arrival_of(job,
                                     call->group == GROUP_TENSOR ? rank_at(job, rank->stage, rank->replica, i)
                                                                 : rank_at(job, rank->stage, i, rank->shard),
                                     rank->done);
        last = arrival == UNKNOWN ? UNKNOWN : max64(last, arrival);
    }
    return last;
}

static void start_kernel(const struct job *job, struct rank *rank)
{
    int64_t number = rank->done, free_from = number ? rank->ends[number - 1] : 0;
    bool slow = options.fault == FAULT_SLOW_HOST && rank->number == options.culprit;
    if (number % job_ops(job, rank) == 0) {
        /* A later stage has the time in which the pipeline fills to spare. */
        int64_t more = job->step_ns * SLOWER_PERCENT / 100 +
                       rank->stage * job->step_ns / (options.batches + options.stages);
        rank->step_starts[number / job_ops(job, rank)] =
            free_from + jittered(&rank->random, number ? LOAD_NS + slow * more : NS_PER_S);
    }
    rank->starts[number] = max64(free_from + 1500, job_issued(job, rank, number) + CALL_NS);
    rank->has_started = true;
}

static bool end_kernel(const struct job *job, struct rank *rank)
{
    const struct op *op = job_op(job, rank, rank->done);
    int64_t ready = arrival_of(job, rank, rank->done), ns = op->ns;
    for (size_t i = 0; i < op->count && ready != UNKNOWN; i++) {
        int64_t arrival = last_arrival(job, rank, &op->calls[i]);
        ready = arrival == UNKNOWN ? UNKNOWN : max64(ready, arrival);
    }
    if (ready == UNKNOWN)
        return false;
    if (op->count) {
        uint64_t shared = random_of(1, ready);
        ns = jittered(&shared, ns) + (int64_t)(uniform(&rank->random) * 4000);
    } else {
        bool slow = options.fault == FAULT_SLOW_GPU && rank->number == options.culprit;
        ns = jittered(&rank->random, ns * (100 + slow * SLOWER_PERCENT) / 100);
    }
    rank->ends[rank->done++] = ready + ns;
    rank->has_started = false;
    return true;
}

static void run(const struct job *job)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
            while (rank->done < options.steps * job_ops(job, rank)) {
                moved |= !rank->has_started;
                if (!rank->has_started)
                    start_kernel(job, rank);
                if (!end_kernel(job, rank))
                    break;
                moved = true;
            }
        }
    }
}

static bool suits_fault(const struct op *op)
{
    if (options.fault == FAULT_STUCK_KERNEL)
        return op->line == LINE_FORWARD || op->line == LINE_BACKWARD;
    if (options.fault == FAULT_DIFFERENT)
        return op->count && op->line != LINE_EXCHANGE;
    return op->count;
}

/* In the last step but one, so that all other ranks have reason to wait. */
static int64_t choose_op(const struct job *job, struct rank *rank)
{
    int64_t ops = job_ops(job, rank), number = (int64_t)(uniform(&rank->random) * (double)ops);
    for (int64_t tried = 0; tried < ops && !suits_fault(job_op(job, rank, number)); tried++)
        number = (number + 1) % ops;
    return (options.steps - 2) * ops + number;
}

static int64_t last_progress(const struct rank *rank)
{
    return rank->has_started ? rank->starts[rank->done] : rank->ends[rank->done - 1];
}

static void set_horizons(struct job *job)
{
    bool hangs = options.fault >= FAULT_NEVER_ISSUED, stopped = false;
    int64_t last = 0;
    for (struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        last = max64(last, last_progress(rank));
        stopped |= rank->has_started;
    }
    for (struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        bool dies = options.fault == FAULT_DIED && rank->number == options.culprit;
        /* Nothing can tell a death in the first seconds of a wait from the cause of that wait. */
        int64_t soonest = (options.fault == FAULT_ALL_INSIDE ? 5 : 2) * NS_PER_S;
        if (dies || (rank->signal && !hangs))
            rank->horizon = last_progress(rank);
        else if (rank->signal)
            rank->horizon = last + soonest + (int64_t)(uniform(&rank->random) * (double)(HANG_NS - soonest));
        else
            rank->horizon = last + (hangs ? HANG_NS : NS_PER_S / 2);
        rank->signal = dies ? 11 : rank->signal ? rank->signal : stopped ? 15 : 0;
    }
}

struct job job_simulate(void)
{
    struct job job = {must_calloc((size_t)options.stages, sizeof(program)),
                      .rank_count = options.tensor * options.data * options.stages, UNKNOWN,
                      (options.batches + options.stages - 1) * options.layers * 3 * FORWARD_NS};
    for (int64_t stage = 0; stage < options.stages; stage++)
        job.programs[stage] = program_of(stage);
    for (int64_t stage = 1; stage < options.stages; stage++) {
        pair_messages(&job, stage - 1, stage);
        pair_messages(&job, stage, stage - 1);
    }
    if (options.culprit < 0)
        options.culprit = (int64_t)(random_of(2, 0) % (uint64_t)job.rank_count);
    job.ranks = must_calloc((size_t)job.rank_count, sizeof *job.ranks);
    for (int64_t number = 0; number < job.rank_count; number++) {
        struct rank *rank = &job.ranks[number];
        *rank = (struct rank){number,
                              number / options.tensor / options.data,
                              number / options.tensor % options.data,
                              number % options.tensor,
                              random_of(3, number),
                              .last_op = INT64_MAX};
        rank->starts = must_calloc((size_t)(options.steps * job_ops(&job, rank)), sizeof(int64_t));
        rank->ends = must_calloc((size_t)(options.steps * job_ops(&job, rank)), sizeof(int64_t));
        rank->step_starts = must_calloc((size_t)options.steps, sizeof(int64_t));
        int64_t turn = number + (int64_t)(random_of(4, 0) % 100);
        rank->signal = (turn + 1) * options.killed / 100 > turn * options.killed / 100 ? 9 : 0;
        if (options.fault >= FAULT_NEVER_ISSUED && number == options.culprit) {
            job.fault_op = choose_op(&job, rank);
            rank->last_op = options.fault == FAULT_DIFFERENT || options.fault == FAULT_ALL_INSIDE
                                ? INT64_MAX
                                : job.fault_op;
            rank->signal = 0;
        } else if (options.fault < FAULT_NEVER_ISSUED && rank->signal) {
            rank->last_op = choose_op(&job, rank) + job_ops(&job, rank);
        }
    }
    run(&job);
    set_horizons(&job);
    return job;
}

void job_free(struct job *job)
{
    for (struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        free(rank->starts);
        free(rank->ends);
        free(rank->step_starts);
    }
    for (int64_t stage = 0; stage < options.stages; stage++)
        vec_free(&job->programs[stage]);
    free(job->programs);
    free(job->ranks);
}
