/* horae_timer, with default options apart from the thread count. */
#include "contender.h"
#include "programs.h"

const program *const contender_programs[] = {pending_programs, firing_programs, connection_programs,
                                             load_programs,    series_programs, NULL};

typedef struct {
    horae_timer timer;
    int64_t due;
} timed_probe;

const int64_t slot_size = sizeof(horae_timer);
const int64_t probe_size = sizeof(timed_probe);

static horae_scheduler *scheduler;

void contender_await(sem_t *done)
{
    sem_wait(done);
}

void timers_start(unsigned workers)
{
    scheduler = new_scheduler(workers);
}

static void count_expiry(horae_timer *timer)
{
    (void)timer;
    timer_expired();
}

void timer_schedule(void *slot, int64_t delay)
{
    horae_timer_init(slot, scheduler, count_expiry);
    require_ok(horae_timer_start(slot, horae_ns(delay)));
}

bool timer_cancel(void *slot)
{
    return horae_timer_stop(slot);
}

bool timer_reset(void *slot, int64_t delay)
{
    return horae_timer_start(slot, horae_ns(delay)) == HORAE_OK;
}

static void record_probe(horae_timer *timer)
{
    probe_fired(((const timed_probe *)timer)->due);
}

void probe_schedule(void *probe, int64_t delay, int64_t due)
{
    timed_probe *self = probe;
    self->due = due;
    horae_timer_init(&self->timer, scheduler, record_probe);
    require_ok(horae_timer_start(&self->timer, horae_ns(delay)));
}

static horae_duration series_period;

static void tick_and_rearm(horae_timer *timer)
{
    series_ticked(timer);
    require_ok(horae_timer_start(timer, series_period));
}

void series_start(void *slot, int64_t first, int64_t period)
{
    if (series_period.ns == 0)
        series_period = horae_ns(period);
    require(series_period.ns == period, "all series have one period");
    horae_timer_init(slot, scheduler, tick_and_rearm);
    require_ok(horae_timer_start(slot, horae_ns(first)));
}

static void expire_timeout(horae_timer *timer)
{
    timeout_expired(timer);
}

void timeout_open(void *slot, int64_t length)
{
    horae_timer_init(slot, scheduler, expire_timeout);
    require_ok(horae_timer_start(slot, horae_ns(length)));
}

bool timeout_restart(void *slot, int64_t length)
{
    return timer_reset(slot, length);
}

void timeout_close(void *slot)
{
    require_ok(horae_timer_stop_and_wait(slot));
}

void timeouts_turn(void)
{
}
