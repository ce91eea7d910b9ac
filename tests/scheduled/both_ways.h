/* Tests that run twice: on a scheduler with workers, and on one that the test drives. */
#ifndef HORAE_TESTS_SCHEDULED_BOTH_WAYS_H
#define HORAE_TESTS_SCHEDULED_BOTH_WAYS_H

#include "tests/scheduled/rig.h"

static bool driven;

/* Unless the test drives it, the scheduler has one worker, or two if it is wide. */
#define START_EITHER(...) START(.threads = !driven, .caller_driven = driven, __VA_ARGS__)
#define START_EITHER_WIDE(...) \
    START(.threads = driven ? 0 : 2, .caller_driven = driven, __VA_ARGS__)

static inline int choose_driver(void **state)
{
    driven = *state != NULL;
    return 0;
}

/* clang-format off */
#define both_ways_then(test, teardown)                       \
    {#test "/threaded", test, choose_driver, teardown, NULL}, \
    {#test "/caller_driven", test, choose_driver, teardown, &driven}
/* clang-format on */
#define both_ways(test) both_ways_then(test, close_rig)

/* Runs what is due. A loop does so only when its descriptor says so. */
static inline void settle(void)
{
    advance(0);
    while (driven && is_readable(horae_scheduler_fd(rig.scheduler)))
        run_due(0);
}

/* Like `advance`, but a loop gets a turn after each `stride`. */
static inline void live_in_strides(int64_t seconds, int64_t stride)
{
    settle();
    for (; driven && seconds > stride; seconds -= stride) {
        advance(stride);
        settle();
    }
    advance(seconds);
    settle();
}

/* A loop gets a turn each second. */
static inline void pass(int64_t seconds)
{
    live_in_strides(seconds, 1);
}

/* A loop gets a turn each minute. */
static inline void live(int64_t seconds)
{
    live_in_strides(seconds, MINUTE);
}

/* Keeps the worker from what falls due meanwhile. A loop is kept from it by getting no turn. */
static inline void occupy_for(int64_t seconds)
{
    if (!driven)
        once(LOG(.takes = seconds), 0);
    advance(0);
}

#endif
