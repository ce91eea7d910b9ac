/* What timers cost in memory, over time. */
#include <stdlib.h>

#include "tests/scheduled/rig.h"

enum { TIMERS = 20000 };

static horae_future *futures[TIMERS];

static int do_nothing(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    return 0;
}

static void schedule_all(void)
{
    for (int i = 0; i < TIMERS; i++) {
        const horae_job_options options = {.delay = horae_seconds(HOUR + i % 100),
                                           .run_timeout = horae_seconds(i % 16 == 0)};
        assert_ok(horae_schedule_job(rig.scheduler, (horae_task){.fn = do_nothing}, &options,
                                     &futures[i]));
    }
}

static void cancel_all(void)
{
    for (int i = 0; i < TIMERS; i++) {
        assert_int_equal(horae_future_cancel(futures[i]), HORAE_CANCEL_PREVENTED);
        horae_future_release(futures[i]);
    }
}

static void a_million_timers_are_scheduled_and_cancelled_and_memory_stays_flat(void **state)
{
    (void)state;
    START(.caller_driven = true);
    once(PLAIN, 365 * DAY);
    int64_t settled = 0;
    for (int round = 0; round < 50; round++) {
        schedule_all();
        cancel_all();
        advance(MINUTE);
        if (round == 4)
            settled = footprint();
    }
    /* Under a byte for each timer. */
    assert_true(footprint() - settled < 45 * TIMERS);
}

static void reschedule_never_allocates(void **state)
{
    (void)state;
    START(.caller_driven = true);
    schedule_all();
    const int64_t before = footprint();
    for (int pass = 0; pass < 4; pass++) {
        /* Each to a time of its own, later and sooner by turns, and finally all due. */
        const int64_t units[] = {DAY * SECOND, SECOND, HOUR * SECOND, 0};
        for (int i = 0; i < TIMERS; i++)
            assert_ok(horae_future_reschedule(futures[i], horae_ns((i + 1) * units[pass])));
        assert_true(footprint() <= before);
    }
    cancel_all();
}

/* `bytes` is for each job, and includes what the allocator and the timers add. */
static void assert_takes_under(horae_job_options options, int64_t bytes)
{
    const int64_t before = allocated_bytes();
    for (int i = 0; i < TIMERS; i++)
        assert_ok(horae_schedule_job(rig.scheduler, (horae_task){.fn = do_nothing}, &options,
                                     &futures[i]));
    assert_true(allocated_bytes() - before < bytes * TIMERS);
    cancel_all();
}

static void a_series_carries_only_the_parts_that_it_needs(void **state)
{
    (void)state;
    START(.caller_driven = true);
    assert_takes_under((horae_job_options){EVERY(HOUR), .jitter = horae_seconds(1)}, 400);
    assert_takes_under((horae_job_options){CRON("@daily")}, 640);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_million_timers_are_scheduled_and_cancelled_and_memory_stays_flat),
        rig_test(reschedule_never_allocates),
        rig_test(a_series_carries_only_the_parts_that_it_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
