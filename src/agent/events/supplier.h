/* The thread that makes and destroys events, so that no other is stuck in those calls.
 *
 * They need a lock of the driver's to themselves. Other calls share it and never queue behind them, and a
 * copy to pageable memory keeps it while it waits for the GPU. So they last for as long as any such call is
 * under way. When that happens and someone waits, the program's new calls give way for a moment, so that
 * those under way can drain. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

/* `step` makes a few calls of the driver, and returns false once it has nothing to do. */
bool supplier_start(bool (*step)(void), struct error *err);
/* Only once it has finished. */
void supplier_stop(void);
/* Says that there is work. */
void supplier_call(void);
/* Both say whether it has finished the work that was called for. The second gives up once giving way has not
 * helped, and is then over at once until the supplier gets through. */
bool supplier_await(int64_t deadline);
bool supplier_await_briefly(void);

extern _Atomic int64_t supplier_way_until;
void supplier_wait_for_way(void);

/* For a thread of the program that is about to call the driver. */
static inline void supplier_give_way(void)
{
    if (atomic_load_explicit(&supplier_way_until, memory_order_relaxed))
        supplier_wait_for_way();
}

/* The longest that threads have had to give way, since this was last asked. */
int64_t supplier_take_longest_hold(void);
