/* libevent: locking is on and the loop has a thread of its own, so any thread may call it. */
#include "contender.h"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>
#include <pthread.h>
#include <stddef.h>

/* Build with -DCOARSE_CLOCK for libevent's default clock. It is cheaper to read, but moves only
 * with the kernel's tick, so timers are milliseconds off. */
#ifndef COARSE_CLOCK
#define COARSE_CLOCK 0
#endif

const program *const contender_programs[] = {pending_programs, firing_programs, connection_programs,
                                             series_programs, NULL};

const int64_t slot_size = sizeof(struct event);
const int64_t probe_size = sizeof(struct event);

static struct event_base *base;

/* Timers with a common timeout wait in a queue, in place of the heap. */
static const struct timeval *fixed_delay;
static const struct timeval *idle_timeout;

void contender_await(sem_t *done)
{
    sem_wait(done);
}

static struct timeval to_timeval(int64_t delay)
{
    int64_t microseconds = delay > 0 ? (delay + MICROSECOND - 1) / MICROSECOND : 0;
    return (struct timeval){.tv_sec = microseconds / 1000000, .tv_usec = microseconds % 1000000};
}

static const struct timeval *common_timeout(int64_t delay)
{
    struct timeval duration = to_timeval(delay);
    const struct timeval *common = event_base_init_common_timeout(base, &duration);
    require(common != NULL, "a common timeout is made");
    return common;
}

static void do_nothing(evutil_socket_t socket, short events, void *arg)
{
    (void)socket;
    (void)events;
    (void)arg;
}

/* A timer that enters an empty common-timeout queue still goes through the heap, and wakes the
 * loop. A busy server's queue is never empty, so this keeps one timer in the queue to match. */
static void keep_occupied(const struct timeval *common)
{
    static struct event standing;
    event_assign(&standing, base, -1, EV_PERSIST, do_nothing, NULL);
    require(event_add(&standing, common) == 0, "a timer starts");
}

static void *run_loop(void *unused)
{
    require(event_base_loop(base, EVLOOP_NO_EXIT_ON_EMPTY) == 0, "the loop runs");
    return unused;
}

void timers_start(unsigned workers)
{
    (void)workers;
    require(evthread_use_pthreads() == 0, "locking is on");
    struct event_config *config = event_config_new();
    require(config != NULL, "memory is available");
    if (!COARSE_CLOCK)
        event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    base = event_base_new_with_config(config);
    event_config_free(config);
    require(base != NULL, "the loop starts");
    fixed_delay = common_timeout(FIXED_DELAY);
    keep_occupied(fixed_delay);
    pthread_t thread;
    require(pthread_create(&thread, NULL, run_loop, NULL) == 0, "a thread starts");
}

static bool add(struct event *timer, int64_t delay)
{
    if (delay == FIXED_DELAY)
        return evtimer_add(timer, fixed_delay) == 0;
    struct timeval duration = to_timeval(delay);
    return evtimer_add(timer, &duration) == 0;
}

static void count_expiry(evutil_socket_t socket, short events, void *arg)
{
    (void)socket;
    (void)events;
    (void)arg;
    timer_expired();
}

void timer_schedule(void *slot, int64_t delay)
{
    evtimer_assign(slot, base, count_expiry, NULL);
    require(add(slot, delay), "a timer starts");
}

/* Asking whether it was pending would take the lock a second time. The harness still sees any timer
 * that fires. */
bool timer_cancel(void *slot)
{
    return evtimer_del(slot) == 0;
}

bool timer_reset(void *slot, int64_t delay)
{
    return add(slot, delay);
}

static void record_probe(evutil_socket_t socket, short events, void *due)
{
    (void)socket;
    (void)events;
    probe_fired((intptr_t)due);
}

void probe_schedule(void *probe, int64_t delay, int64_t due)
{
    evtimer_assign(probe, base, record_probe, (void *)(intptr_t)due);
    require(add(probe, delay), "a timer starts");
}

static int64_t series_period;

static void tick(evutil_socket_t socket, short events, void *slot)
{
    (void)socket;
    (void)events;
    series_ticked(slot);
}

/* A persistent event's first wait is the same as its period. So the first wait is an ordinary
 * timer, which then becomes a persistent event. */
static void first_tick(evutil_socket_t socket, short events, void *slot)
{
    tick(socket, events, slot);
    event_assign(slot, base, -1, EV_PERSIST, tick, slot);
    require(add(slot, series_period), "a timer starts");
}

void series_start(void *slot, int64_t first, int64_t period)
{
    if (series_period == 0)
        series_period = period;
    require(series_period == period, "all series have one period");
    evtimer_assign(slot, base, first_tick, slot);
    require(add(slot, first), "a timer starts");
}

static void expire_timeout(evutil_socket_t socket, short events, void *slot)
{
    (void)socket;
    (void)events;
    timeout_expired(slot);
}

void timeout_open(void *slot, int64_t length)
{
    if (!idle_timeout)
        idle_timeout = common_timeout(length);
    evtimer_assign(slot, base, expire_timeout, slot);
    require(evtimer_add(slot, idle_timeout) == 0, "a timer starts");
}

bool timeout_restart(void *slot, int64_t length)
{
    (void)length;
    return evtimer_add(slot, idle_timeout) == 0;
}

/* This waits for a callback that is running. */
void timeout_close(void *slot)
{
    evtimer_del(slot);
}

void timeouts_turn(void)
{
}
