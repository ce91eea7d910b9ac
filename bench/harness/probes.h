/* Probes: timers that fire and record how late they were. */
#ifndef BENCH_PROBES_H
#define BENCH_PROBES_H

#include <stdint.h>

/* Starts the contender's timers, and waits until they answer. */
void start_timers(void);

/* Returns once the contender's threads have finished the work that earlier calls left to them. */
void settle(void);

/* Forgets the samples so far, and makes room for `capacity` new ones. */
void probes_reset(int64_t capacity);

/* From now on each probe sleeps this long, once it has recorded how late it was. */
void probes_block_for(int64_t duration);

/* Announces `count` calls of probe_at(); probes_await() returns when all have fired. */
void probes_expect(int64_t count);
void probe_at(int64_t due);
void probes_await(void);

/* Schedules one probe `delay` from now, and waits until it has fired. */
void probe_once(int64_t delay);

/* Reports the median, the 99th percentile and the worst. */
void report_lateness(void);

#endif
