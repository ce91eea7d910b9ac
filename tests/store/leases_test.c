/* Leases: renewing, losing and rescuing them, and closing a store. */
#include "tests/store/rig.h"

/* A stall of the machine can make such a lease run out. So a test that has one asserts only what
 * holds even then. */
#define SHORT_LEASE .lease = horae_seconds(3)

static void a_lease_is_renewed_while_every_worker_is_busy(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){SHORT_LEASE}, (horae_scheduler_options){.threads = 1});
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started >= 1);
    HANDLE(
        start_replica((horae_store_options){SHORT_LEASE}, (horae_scheduler_options){.threads = 1}),
        "k", log, PLAINLY);
    assert_eventually(count_jobs("state = 'running' AND written > claimed_at + 3000000") == 1);
    assert_eventually(log->started - log->ended == 1);
}

static void a_dead_processs_job_runs_when_its_lease_ends_and_uses_no_attempt(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("1", true);
    const int64_t lease_end = now_us() + 200000;
    sql("INSERT INTO horae_jobs (kind, state, attempts, started, due) VALUES ('k', 'running', 2, "
        "1, %" PRId64 ")",
        lease_end);
    HANDLE(one, "k", log, POLICY(.max_attempts = 9, .first_backoff = horae_hours(1)));
    assert_eventually(log->started == 1);
    assert_true(column("written") >= lease_end);
    assert_int_equal(log->runs[0].attempt, 3);
    assert_int_equal(column("crashes"), 1);
    log->let_go++;
    assert_eventually(count_jobs("attempts = 3 AND crashes = 0") == 1);
}

/* riverqueue/river#1135: a job that had been given up on kept running. */
static void a_run_that_has_lost_its_lease_is_stopped_and_writes_nothing(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    run_log *const log = new_log(NULL, true);
    log->stubborn = true;
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    sql("UPDATE horae_jobs SET fence = fence + 1, held_by = 7, due = %" PRId64, now_us() + HOUR_US);
    renew_leases(one);
    assert_eventually(log->stops == 1);
    log->let_go++;
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("state = 'running' AND held_by = 7"), 1);
}

static void removing_a_running_job_stops_it(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    assert_status(horae_store_retry(one->store, log->runs[0].id), HORAE_TOO_LATE);
    assert_ok(horae_store_remove(one->store, log->runs[0].id));
    renew_leases(one);
    assert_eventually(log->stops == 1);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("true") + one->failures, 0);
}

static void a_run_whose_lease_cannot_be_renewed_is_stopped_and_runs_again(void **state)
{
    (void)state;
    replica *const one = REPLICA(SHORT_LEASE);
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started >= 1);
    sql("BEGIN; UPDATE horae_jobs SET reason = NULL");
    assert_eventually(log->stops >= 1);
    sql("ROLLBACK");
    assert_eventually(log->started >= 2);
    assert_int_equal(log->runs[1].attempt, 1);
}

/* As after a restore or a failover, to a time when this replica ran a job that it has since ended.
 * Another of its jobs runs all the while. */
static void a_row_that_comes_back_under_a_live_holder_is_rescued(void **state)
{
    (void)state;
    replica *const one = REPLICA(SHORT_LEASE);
    run_log *const held = new_log(NULL, true);
    run_log *const back = new_log(NULL, false);
    HANDLE(one, "held", held, PLAINLY);
    HANDLE(one, "back", back, PLAINLY);
    PUT(one, .kind = "held");
    assert_eventually(held->started >= 1);
    sql("INSERT INTO horae_jobs (kind, state, fence, held_by, due) "
        "SELECT 'back', state, 5, held_by, due FROM horae_jobs");
    assert_eventually(back->ended >= 1);
}

static void a_replica_does_not_rescue_its_own_run_when_the_clock_steps_forward(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    run_log *const held = new_log(NULL, true);
    HANDLE(one, "held", held, PLAINLY);
    PUT(one, .kind = "held");
    assert_eventually(held->started == 1);
    const int64_t fence = column("fence");
    sql("UPDATE horae_jobs SET due = 1");
    renew_leases(one); /* only a batch that rescues claims that job */
    assert_true(held->started == 1 && column("crashes") == 0 && column("fence") == fence);
}

static void close_waits_for_runs_within_its_grace(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    assert_ok(horae_schedule(
        one->scheduler, (horae_task){.fn = succeed, .arg = &log->let_go, .cleanup = count_call},
        horae_ms(50), NULL));
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("true") + log->stops, 0);
}

static void close_gives_back_a_run_that_gives_up_with_no_attempt_used(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    close_replica(one, horae_ms(10));
    assert_true(log->stops == 1 && log->cleanups == 1 && one->failures == 0);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0 AND crashes = 0"), 1);
    assert_true(column("due") <= now_us());
}

static int finish_when_asked_to_stop(void *log, horae_run *run)
{
    logged(log, run);
    return 0;
}

static void a_run_that_succeeds_though_asked_to_stop_is_done(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = finish_when_asked_to_stop, .arg = log, .name = "k"}, NULL));
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    close_replica(one, NOW);
    assert_int_equal(count_jobs("true"), 0);
}

typedef struct {
    horae_store *store;
    atomic_int cleanups;
} closer;

static int close_own_store(void *self, horae_run *run)
{
    (void)run;
    horae_store_close(((closer *)self)->store, HORAE_FOREVER);
    return 0;
}

static void note_cleanup(void *self)
{
    ((closer *)self)->cleanups++;
}

static void a_handler_can_close_its_store(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    static closer self;
    PUT(one, .kind = "k");
    self.store = one->store;
    one->store = NULL;
    assert_ok(horae_store_handle(
        self.store,
        (horae_task){.fn = close_own_store, .arg = &self, .cleanup = note_cleanup, .name = "k"},
        NULL));
    assert_eventually(self.cleanups == 1);
    assert_int_equal(count_jobs("true"), 0);
}

static void a_scheduler_that_ends_first_loses_no_job(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 12);
    run_log *const log = new_log(NULL, true);
    for (int i = 0; i < 14; i++)
        PUT(one, .kind = "k");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 8);
    horae_executor_shutdown_now(horae_scheduler_executor(one->scheduler));
    horae_scheduler_destroy(one->scheduler);
    one->scheduler = NULL;
    close_replica(one, NOW);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0 AND crashes = 0"), 14);
}

static void a_claim_whose_lease_ran_out_on_the_way_is_not_started(void **state)
{
    (void)state;
    replica *const one = REPLICA(SHORT_LEASE);
    run_log *const log = new_log(NULL, true);
    PUT(one, .kind = "k");
    sql("BEGIN; UPDATE horae_jobs SET reason = NULL");
    HANDLE(one, "k", log, PLAINLY);
    const int64_t a_lease_later = now_us() + 7 * SECOND_US / 2;
    assert_eventually(now_us() > a_lease_later);
    const int64_t released = now_us();
    sql("ROLLBACK");
    assert_eventually(log->started >= 1);
    const int64_t lease_end = column("due");
    assert_eventually(column("due") > lease_end);
    const bool kept_its_lease = log->started == 1 && column("crashes") == 0;
    assert_true(kept_its_lease ||
                now_us() > released + 5 * SECOND_US / 2); /* the next may end too */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_lease_is_renewed_while_every_worker_is_busy),
        rig_test(a_dead_processs_job_runs_when_its_lease_ends_and_uses_no_attempt),
        rig_test(a_run_that_has_lost_its_lease_is_stopped_and_writes_nothing),
        rig_test(removing_a_running_job_stops_it),
        rig_test(a_run_whose_lease_cannot_be_renewed_is_stopped_and_runs_again),
        rig_test(a_row_that_comes_back_under_a_live_holder_is_rescued),
        rig_test(a_replica_does_not_rescue_its_own_run_when_the_clock_steps_forward),
        rig_test(close_waits_for_runs_within_its_grace),
        rig_test(close_gives_back_a_run_that_gives_up_with_no_attempt_used),
        rig_test(a_run_that_succeeds_though_asked_to_stop_is_done),
        rig_test(a_handler_can_close_its_store),
        rig_test(a_scheduler_that_ends_first_loses_no_job),
        rig_test(a_claim_whose_lease_ran_out_on_the_way_is_not_started),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
