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

/* After pool_start. */
void strands_start(unsigned count);
/* Has a worker call strand_task_ran(strand, number). */
void strand_execute(unsigned strand, uint32_t number);

/* ---- timers; times are in nanoseconds ---- */

/* A slot is what the caller's own struct holds of a timer: a handle, or the timer itself. It starts
 * zeroed, never moves, and is used again once its timer is cancelled. */
extern const int64_t slot_size;

/* The same for a probe, which is never cancelled; 0 if a timer needs no handle. */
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
/* Starts a timer that calls probe_fired(due), and does not use `probe` from that call on. */
void probe_schedule(void *probe, int64_t delay, int64_t due);

/* ---- idle timeouts: timers in slots, which all have one length and may expire at any moment ----
 */

/* Makes a new timer that calls timeout_expired(slot). After timers_start. */
void timeout_open(void *slot, int64_t length);
/* Starts the wait over. False if the contender can tell that it was too late. */
bool timeout_restart(void *slot, int64_t length);
/* Cancels and releases, expired or not. The slot may then be used again. */
void timeout_close(void *slot);
/* An event loop on the caller's thread reads the clock and runs what is due, without waiting. */
void timeouts_turn(void);

/* ---- timers that repeat ---- */

/* Makes one that calls series_ticked(slot) after `first`, and then every `period`. timer_cancel
 * ends it. After timers_start. */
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
