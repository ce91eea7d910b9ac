/* The clock was a year ahead, and is corrected while a replica holds a job. */
#include "tests/store/rig.h"

static const int64_t MIDNIGHT = 1767225600; /* 2026-01-01 */
static const int64_t YEAR = INT64_C(365) * 86400;

static int sleep_for_an_hour(void *arg, horae_run *run)
{
    (void)arg;
    return horae_run_sleep(run, horae_hours(1)) != HORAE_OK;
}

static replica *start_on(horae_clock *clock)
{
    return start_replica((horae_store_options){0}, (horae_scheduler_options){.clock = clock});
}

/* Returns how many runs another replica makes of the job in the next ten and a half minutes. That
 * one has been there all along, so no repair at its start can help. */
static int runs_after_it_is_given_back(const horae_stored_job *job)
{
    horae_clock *const clock = new_clock(MIDNIGHT + YEAR);
    replica *const leaving = start_on(clock);
    replica *const staying = start_on(clock);
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_handle(leaving->store, (horae_task){.fn = sleep_for_an_hour, .name = "k"},
                                 NULL));
    assert_ok(horae_store_put(leaving->store, job, 1));
    assert_ok(horae_clock_advance(clock, horae_seconds(1)));
    HANDLE(staying, "k", log, PLAINLY);
    assert_ok(horae_clock_advance(clock, horae_seconds(1)));
    assert_ok(horae_clock_set_wall(clock, (horae_wall_time){MIDNIGHT * 1000000000}));
    assert_ok(horae_clock_advance(clock, horae_seconds(12)));
    close_replica(leaving, NOW);
    nudge(staying);
    assert_ok(horae_clock_advance(clock, horae_seconds(630)));
    horae_clock_destroy(clock);
    return log->started;
}

static void a_job_that_is_given_back_runs(void **state)
{
    (void)state;
    assert_int_equal(runs_after_it_is_given_back(JOB(.kind = "k")), 1);
}

static void and_a_recurring_one_goes_on_at_its_rate(void **state)
{
    (void)state;
    assert_int_equal(
        runs_after_it_is_given_back(JOB(.kind = "k", .key = "a", .period = horae_minutes(1))), 11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_job_that_is_given_back_runs),
        rig_test(and_a_recurring_one_goes_on_at_its_rate),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
