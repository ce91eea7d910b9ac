/* Standing by. When tasks take about a microsecond or less, one worker gets through them faster
 * than two that keep pulling the queue's cache lines from each other. So a worker that finds itself
 * in that position steps aside, and only looks in now and then, in case the other has slowed down
 * or blocked. Meanwhile no further worker is woken for what is left. */
#ifndef HORAE_EXECUTOR_STANDBY_H
#define HORAE_EXECUTOR_STANDBY_H

#include "executor/sleep.h"

/* What a worker keeps to notice that. Starts zeroed. */
typedef struct {
    hr_progress tried; /* when it last thought of standing by */
    unsigned runs;     /* of its own since then */
    unsigned wait;     /* how many of those, beyond the least, it takes to try again */
} hr_contention;

enum { HR_FEWEST_RUNS = 8 };

/* After each of a worker's runs. True if it is time to call the next. */
static inline bool hr_may_be_spare(hr_contention *contention)
{
    return ++contention->runs >= HR_FEWEST_RUNS + contention->wait;
}

/* No lock held. Sleeps for as long as the other workers do better without this one. */
void hr_stand_by(hr_pool *pool, hr_sleeper *sleeper, hr_contention *contention);

#endif
