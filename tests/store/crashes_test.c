/* Jobs that have lost leases. A row that is running with no holder stands for a dead process's. The
 * simulation and known_bugs_test.c have processes that really crash. */
#include "store/crashes.h"
#include "tests/store/rig.h"

/* The column for a job with that many prompt and late losses. */
static int losses(int prompt, int late)
{
    return (int)hr_crashes_to_column((hr_crashes){.prompt = prompt, .late = late});
}

static void insert(const char *payload, const char *state, int crashes)
{
    sql("INSERT INTO horae_jobs (kind, key, payload, state, crashes) VALUES "
        "('k', CASE WHEN '%s' <> '' THEN '%s' END, '%s', '%s', %d)",
        payload, payload, payload, state, crashes);
}

static int64_t crashes_of(const char *key)
{
    return sql_integer("SELECT crashes FROM horae_jobs WHERE key = '%s'", key);
}

static void the_fifth_prompt_loss_and_the_25th_late_one_mark_a_job_dead(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    insert("fifth", "running", 4);
    insert("fourth", "running", 3);
    insert("25th", "running", losses(0, 25));
    insert("24th", "running", losses(0, 24));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("state <> 'dead'") == 0 && one->failures == 2);
    assert_int_equal(log->started, 2);
    assert_mentions(sql_text("SELECT reason FROM horae_jobs WHERE key = 'fifth'"), "five times");
    assert_mentions(sql_text("SELECT reason FROM horae_jobs WHERE key = '25th'"), "25 times");
    assert_true(column("max(attempts)") == 0 && one->last_failure == HORAE_STORE_FAILED);
}

static void the_fifth_lost_lease_costs_a_recurring_job_only_that_slot(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    sql("INSERT INTO horae_jobs (kind, key, period, state, crashes) VALUES ('k', 'a', %" PRId64
        ", 'running', 4)",
        HOUR_US);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("state = 'waiting' AND crashes = 0") == 1 && one->failures == 1);
    assert_true(column("due") > now_us() + HOUR_US / 2);
    assert_int_equal(log->started, 0);
}

static void suspects_run_side_by_side(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    for (int i = 0; i < 2; i++) {
        insert("", "running", 0);
        insert("", "waiting", 2);
        insert("", "waiting", 3);
        insert("", "running", losses(0, 18));
    }
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 8);
}

static void the_second_and_third_losses_put_jobs_off_by_a_few_leases(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_hours(24));
    for (int i = 0; i < 40; i++)
        insert("", "running", 1 + i % 2);
    HANDLE(one, "k", new_log(NULL, true), PLAINLY);
    assert_eventually(count_jobs("state = 'waiting'") == 40);
    for (int crashes = 2; crashes <= 3; crashes++) {
        const int64_t window = 24 * HOUR_US << (crashes - 1);
        const int64_t last =
            sql_integer("SELECT max(due) FROM horae_jobs WHERE crashes = %d", crashes);
        assert_between(last - now_us(), window / 3, window);
    }
    assert_int_equal(column("count(DISTINCT due)"), 40);
}

static void a_clean_close_ends_a_row_of_crashes(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    insert("prompt", "waiting", 3);
    insert("late", "waiting", losses(1, 7));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 2);
    close_replica(one, NOW);
    assert_int_equal(count_jobs("state = 'waiting' AND crashes = 0 AND attempts = 0"), 2);
}

static void a_trial_waits_for_young_runs_and_then_keeps_new_ones_out(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", TEXT("young"));
    assert_eventually(log->started == 1);
    insert("suspect", "waiting", 4);
    nudge(one);
    assert_eventually(crashes_of("suspect") == 3); /* a crash now would not be its fifth */
    PUT(one, .kind = "k", TEXT("new"));
    log->let_go = 1;
    assert_eventually(log->started == 2);
    assert_string_equal(log->runs[1].payload, "suspect");
    assert_int_equal(crashes_of("suspect"), 4);
    assert_int_equal(count_jobs("state = 'waiting'"), 1);
    log->let_go = 3;
    assert_eventually(count_jobs("true") == 0);
}

static void a_trial_withdraws_a_job_that_could_start_beside_it(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    horae_group *group;
    assert_ok(horae_group_create(horae_scheduler_executor(one->scheduler),
                                 &(horae_group_options){.interval = horae_hours(1)}, &group));
    run_log *const log = new_log(NULL, true);
    sql("INSERT INTO horae_jobs (kind) VALUES ('throttled'), ('throttled')");
    HANDLE(one, "throttled", new_log(NULL, false), .group = group);
    assert_eventually(count_jobs("true") == 1 && count_jobs("state = 'running'") == 1);
    insert("suspect", "waiting", 4);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    assert_int_equal(count_jobs("kind = 'throttled' AND state = 'waiting'"), 1);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

static int count_and_sleep(void *runs, horae_run *run)
{
    ++*(atomic_int *)runs;
    return horae_run_sleep(run, horae_hours(9)) != HORAE_OK;
}

static void a_run_that_outlasts_its_probation_lets_others_start_and_is_excused(void **state)
{
    (void)state;
    if (database_is_postgres) /* it has no manual clock */
        skip();
    static atomic_int runs;
    horae_clock *const clock = new_clock(now_us() / SECOND_US + 3600);
    replica *const one =
        start_replica((horae_store_options){LONG_LEASE}, (horae_scheduler_options){.clock = clock});
    horae_clock_destroy(clock); /* the scheduler keeps it */
    insert("long", "waiting", 4);
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = count_and_sleep, .arg = &runs, .name = "k"}, NULL));
    assert_ok(horae_clock_advance(clock, horae_minutes(59)));
    assert_true(runs == 1 && crashes_of("long") == 4);
    assert_ok(horae_clock_advance(clock, horae_minutes(2)));
    assert_int_equal(crashes_of("long"), losses(0, 2));
    insert("other", "waiting", 1);
    nudge(one);
    assert_eventually(runs == 2);
    assert_int_equal(crashes_of("long"), losses(0, 1));
}

static void near_the_limit_of_late_losses_jobs_start_far_apart(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    run_log *const log = new_log(NULL, true);
    insert("", "waiting", losses(1, 20));
    insert("", "waiting", losses(1, 21));
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1 && count_jobs("state = 'waiting'") == 1);
    assert_true(column("min(due)") > now_us() + HOUR_US / 2);
}

static void a_rescued_backlog_drains_in_batches(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    sql("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) "
        "INSERT INTO horae_jobs (kind, state) SELECT 'k', 'running' FROM n");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 1000);
}

static bool let_all_but_one_go(run_log *log)
{
    log->let_go = log->started - 1;
    return true;
}

static void a_suspect_is_not_starved_by_a_backlog(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 2);
    sql("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) "
        "INSERT INTO horae_jobs (kind) SELECT 'flood' FROM n;"
        "INSERT INTO horae_jobs (kind, crashes) VALUES ('suspect', 2)");
    run_log *const flood = new_log(NULL, true);
    run_log *const suspect = new_log(NULL, false);
    HANDLE(one, "flood", flood, PLAINLY);
    assert_eventually(flood->started == 2);
    HANDLE(one, "suspect", suspect, PLAINLY);
    assert_eventually(let_all_but_one_go(flood) && suspect->ended == 1);
    assert_true(count_jobs("true") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(the_fifth_prompt_loss_and_the_25th_late_one_mark_a_job_dead),
        rig_test(the_fifth_lost_lease_costs_a_recurring_job_only_that_slot),
        rig_test(suspects_run_side_by_side),
        rig_test(the_second_and_third_losses_put_jobs_off_by_a_few_leases),
        rig_test(a_clean_close_ends_a_row_of_crashes),
        rig_test(a_trial_waits_for_young_runs_and_then_keeps_new_ones_out),
        rig_test(a_trial_withdraws_a_job_that_could_start_beside_it),
        rig_test(a_run_that_outlasts_its_probation_lets_others_start_and_is_excused),
        rig_test(near_the_limit_of_late_losses_jobs_start_far_apart),
        rig_test(a_rescued_backlog_drains_in_batches),
        rig_test(a_suspect_is_not_starved_by_a_backlog),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
