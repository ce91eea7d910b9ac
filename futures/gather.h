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

#endif
