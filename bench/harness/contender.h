/* What a native contender implements: the pool calls, the timer calls, or both. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "harness.h"

#include <semaphore.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Waits for a callback to post `done`. An event loop runs here. */
void contender_await(sem_t *done);

/* ---- a pool ---- */

/* A contender that takes part with a bounded queue also reads `capacity` and `caller_runs`. */
void pool_start(unsigned workers);
/* Has a worker call task_ran(). */
void pool_execute(void);
/* Has a worker compute `value + 1`, and waits for the answer. */
int64_t pool_round_trip(int64_t value);

/* ---- a pool's tasks in strands, each of which runs one at a time, in order ---- */

/* Creates `count` strands. Call pool_start first. */
void strands_start(unsigned count);
/* Has a worker call strand_task_ran(strand, number). */
void strand_execute(unsigned strand, uint32_t number);

/* ---- timers; times are in nanoseconds ---- */

/* The size of a slot, which is the part of a timer that the caller stores in its own struct: a
 * handle, or the timer itself. A slot starts zeroed, never moves, and is reused once its timer is
 * cancelled. */
extern const int64_t slot_size;

/* The size of the slot for a probe (see probes.h), which is never cancelled. It is 0 if such a
 * timer needs no handle. */
extern const int64_t probe_size;

/* The delay of every timer in schedule-cancel, for a contender that can make use of knowing it. */
#define FIXED_DELAY (30 * SECOND)

void timers_start(unsigned workers);
/* Makes a new timer that calls timer_expired(). */
void timer_schedule(void *slot, int64_t delay);
/* Cancels and releases. False if the contender can tell that the timer was no longer pending. */
bool timer_cancel(void *slot);
/* Moves the deadline to `delay` from now. False if the contender can tell that the timer was no
 * longer pending. */
bool timer_reset(void *slot, int64_t delay);
/* Starts a timer that calls probe_fired(due). Once that call has begun, the contender must not
 * touch `probe` again. */
void probe_schedule(void *probe, int64_t delay, int64_t due);

/* ---- idle timeouts: timers in slots, which all have one length and may expire at any moment ----
 */

/* Makes a new timer that calls timeout_expired(slot). Call timers_start first. */
void timeout_open(void *slot, int64_t length);
/* Starts the wait over. False if the contender can tell that it was too late. */
bool timeout_restart(void *slot, int64_t length);
/* Cancels and releases, expired or not. The slot may then be used again. */
void timeout_close(void *slot);
/* If the contender is an event loop on the caller's thread, this reads the clock and runs what is
 * due, without waiting. For other contenders it does nothing. */
void timeouts_turn(void);

/* ---- timers that repeat ---- */

/* Makes a timer that calls series_ticked(slot) after `first`, and then every `period`, until
 * timer_cancel. Call timers_start first. */
void series_start(void *slot, int64_t first, int64_t period);

/* ---- provided by the harness ---- */

void task_ran(void);
void strand_task_ran(unsigned strand, uint32_t number);
void timer_expired(void);
void probe_fired(int64_t due);
void timeout_expired(void *slot);
void series_ticked(void *slot);

extern const program pool_programs[];
extern const program strand_programs[];
extern const program pending_programs[];
extern const program firing_programs[];
extern const program connection_programs[];
extern const program series_programs[];

#ifdef __cplusplus
}
#endif

#endif
