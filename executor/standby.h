/* Standing by. When tasks take about a microsecond or less, one worker gets through them faster
 * than two that keep pulling the queue's cache lines from each other. So a worker that notices this
 * goes to sleep. It wakes now and then, in case the other worker has slowed down or blocked.
 * Meanwhile no further worker is woken for the tasks that are queued. */
#ifndef HORAE_EXECUTOR_STANDBY_H
#define HORAE_EXECUTOR_STANDBY_H

#include "executor/sleep.h"

/* What a worker keeps in order to notice that it should stand by. It starts zeroed. */
typedef struct {
    hr_progress tried; /* when it last thought of standing by */
    unsigned runs;     /* how many runs it has made itself since then */
    unsigned wait;     /* how many more than HR_FEWEST_RUNS it makes before it tries again */
} hr_contention;

enum { HR_FEWEST_RUNS = 8 };

/* A worker calls this after each run. Returns true if it is time to call hr_stand_by. */
static inline bool hr_may_stand_by(hr_contention *contention)
{
    return ++contention->runs >= HR_FEWEST_RUNS + contention->wait;
}

/* Sleeps for as long as the other workers do better without this one. The caller holds no lock. */
void hr_stand_by(hr_pool *pool, hr_sleeper *sleeper, hr_contention *contention);

#endif
