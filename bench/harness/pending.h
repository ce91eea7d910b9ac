/* A population of `pending` timers with handles, and the batches that work beside it. */
#ifndef BENCH_PENDING_H
#define BENCH_PENDING_H

#include <stdint.h>

/* Schedules the population at random times from `first`, within `window`. */
void schedule_population(int64_t first, int64_t window);
/* Schedules the population 1 to 2 hours away, and then calls settle(). */
void populate(void);
/* Calls populate(), and returns the resident bytes that each timer added, its slot included. */
double populate_and_weigh(void);
/* Cancels and releases the population; returns how many were still pending. */
int64_t depopulate(void);

/* How many of the timers with handles have fired. */
int64_t expired_count(void);

void schedule_cancel_batch(int64_t operations);
void replace_batch(int64_t operations);

#endif
