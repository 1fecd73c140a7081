#include "agent/nccl/graph_members.h"

#include "agent/session/record.h"
#include "agent/session/timebase.h"
#include "base/hash.h"

#include <pthread.h>

#define KEPT (1 << 16)

static struct collective_node_row kept[KEPT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t added;

/* Under this, the session remembers how many had been added after the node's last. */
static uint64_t mixed(uint64_t key)
{
    return hash_bytes(&key, sizeof key, ROW_COLLECTIVE_NODE);
}

void graph_members_add(uint64_t key, const struct collective_node_row *row)
{
    pthread_mutex_lock(&lock);
    kept[added % KEPT] = *row;
    record_remember(mixed(key), ++added);
    pthread_mutex_unlock(&lock);
}

void graph_members_record(uint64_t key, int64_t node)
{
    int64_t end = added ? record_recall(mixed(key)) : 0;
    if (!end)
        return;
    pthread_mutex_lock(&lock);
    int64_t first = end - 1 - kept[(end - 1) % KEPT].member;
    if (first < added - KEPT)
        record_loss(LOSS_LIMIT, timebase_now(), timebase_now(), 1);
    for (int64_t each = first; first >= added - KEPT && each < end; each++) {
        struct collective_node_row row = kept[each % KEPT];
        row.node = node;
        record_row(ROW_COLLECTIVE_NODE, &row);
    }
    pthread_mutex_unlock(&lock);
}

void graph_members_clone(uint64_t key, uint64_t clone)
{
    int64_t end = added ? record_recall(mixed(key)) : 0;
    if (end)
        record_remember(mixed(clone), end);
    graph_members_record(key, (int64_t)clone);
}
