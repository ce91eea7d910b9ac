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

static void set_back(horae_clock *clock)
{
    const int64_t corrected = horae_clock_wall(clock).unix_ns - horae_seconds(YEAR).ns;
    assert_ok(horae_clock_set_wall(clock, (horae_wall_time){corrected}));
}

static int count_and_sleep(void *runs, horae_run *run)
{
    ++*(atomic_int *)runs;
    return horae_run_sleep(run, horae_seconds(15)) != HORAE_OK;
}

/* Such a run has no slot of its own that could show that the clock was ahead. */
static int runs_after_one_out_of_turn(const horae_stored_job *job)
{
    static atomic_int runs;
    horae_clock *const clock = new_clock(MIDNIGHT + YEAR);
    replica *const only = start_on(clock);
    assert_ok(horae_store_handle(
        only->store, (horae_task){.fn = count_and_sleep, .arg = &runs, .name = "k"}, NULL));
    assert_ok(horae_store_put(only->store, job, 1));
    assert_ok(horae_clock_advance(clock, horae_seconds(20)));
    assert_ok(horae_store_retry(only->store, (uint64_t)column("id")));
    assert_ok(horae_clock_advance(clock, horae_seconds(1)));
    runs = 0;
    set_back(clock);
    assert_ok(horae_clock_advance(clock, horae_seconds(609)));
    horae_clock_destroy(clock);
    return runs;
}

static void a_rate_goes_on_after_a_run_out_of_turn(void **state)
{
    (void)state;
    assert_int_equal(
        runs_after_one_out_of_turn(JOB(.kind = "k", .key = "a", .period = horae_minutes(1))), 9);
}

static void and_so_does_a_cron(void **state)
{
    (void)state;
    assert_int_equal(runs_after_one_out_of_turn(JOB(.kind = "k", .key = "a", .cron = "* * * * *")),
                     10);
}

/* The row is as a renewal after the correction, and then a rescue, would leave it. */
static void a_retry_keeps_no_slot_that_is_ahead(void **state)
{
    (void)state;
    horae_clock *const clock = new_clock(MIDNIGHT);
    replica *const only = start_on(clock);
    run_log *const log = new_log(NULL, false);
    PUT(only, .kind = "k", .key = "a", .cron = "* * * * *");
    sql("UPDATE horae_jobs SET rescued = true, slot = %" PRId64, (MIDNIGHT + YEAR) * SECOND_US);
    assert_ok(horae_store_retry(only->store, (uint64_t)column("id")));
    HANDLE(only, "k", log, PLAINLY);
    assert_ok(horae_clock_advance(clock, horae_seconds(630)));
    horae_clock_destroy(clock);
    assert_int_equal(log->started, 11);
}

static void new_limits_hide_no_pause_from_the_repair(void **state)
{
    (void)state;
    horae_clock *const clock = new_clock(MIDNIGHT + YEAR);
    replica *const only = start_on(clock);
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_pause(only->store, "k", NULL, horae_minutes(1)));
    set_back(clock);
    assert_ok(horae_store_set_limits(only->store, "k", NULL, &(horae_limits){.limit = 1}));
    PUT(only, .kind = "k");
    HANDLE(only, "k", log, PLAINLY);
    assert_ok(horae_clock_advance(clock, horae_seconds(59)));
    assert_int_equal(log->started, 0);
    assert_ok(horae_clock_advance(clock, horae_seconds(2)));
    horae_clock_destroy(clock);
    assert_int_equal(log->started, 1);
}

/* The first job is rescued, and is retried before any replica has handed its row to the second. */
static void a_retry_strands_no_job_that_was_put_behind(void **state)
{
    (void)state;
    horae_clock *const clock = new_clock(MIDNIGHT + YEAR);
    replica *const only = start_on(clock);
    run_log *const log = new_log(NULL, false);
    PUT(only, .kind = "k", .key = "a");
    sql("UPDATE horae_jobs SET state = 'running', fence = 7");
    PUT(only, .kind = "k", .key = "a", .delay = horae_minutes(1));
    sql("UPDATE horae_jobs SET state = 'waiting'");
    set_back(clock);
    assert_ok(horae_store_retry(only->store, (uint64_t)column("id")));
    HANDLE(only, "k", log, PLAINLY);
    assert_ok(horae_clock_advance(clock, horae_seconds(61)));
    horae_clock_destroy(clock);
    assert_int_equal(log->started, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_job_that_is_given_back_runs),
        rig_test(and_a_recurring_one_goes_on_at_its_rate),
        rig_test(a_rate_goes_on_after_a_run_out_of_turn),
        rig_test(and_so_does_a_cron),
        rig_test(a_retry_keeps_no_slot_that_is_ahead),
        rig_test(new_limits_hide_no_pause_from_the_repair),
        rig_test(a_retry_strands_no_job_that_was_put_behind),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
