/* A future that waits for several others. */
#ifndef HORAE_FUTURES_GATHER_H
#define HORAE_FUTURES_GATHER_H

#include "futures/task.h"

typedef enum {
    HR_GATHER_ALL,
    HR_GATHER_ANY,
    /* The first future to succeed decides the outcome, or else the last to end, and the result is a
     * reference to that one. The gathered future must be given no continuation, because the pool
     * already counts the thread that ends it as free. */
    HR_GATHER_SUCCESS,
} hr_gather_rule;

/* Makes `*gathered`, which the caller releases. */
horae_status hr_gather(horae_future *const futures[], size_t count, hr_gather_rule rule,
                       horae_future **gathered);

/* Sleeps until the number of futures that have yet to end differs from `*remaining`, and stores the
 * new number there. Returns false instead if the outcome is decided, or if this thread's run is
 * asked to stop. Only the thread that made `gathered` may call this, and no other may cancel it. */
bool hr_gather_await_loss(horae_future *gathered, size_t *remaining);

#endif
