/* Recurring stored jobs. */
#include "tests/store/rig.h"

#define YEARLY .kind = "k", .key = "a", .cron = "0 0 1 1 *"

static const int64_t NEW_YEAR_2020 = 1577836800 * SECOND_US;

/* As if every replica had been down since that slot. */
static void go_back_to(int64_t slot)
{
    sql("UPDATE horae_jobs SET due = %" PRId64 ", slot = 0, written = 1", slot);
}

static void await_idle(void)
{
    assert_eventually(
        sql_integer("SELECT count(*) FROM horae_jobs WHERE state = 'waiting' AND due > %" PRId64,
                    now_us()) == 1);
}

static int64_t years_from_2020(int64_t slot)
{
    return (slot - NEW_YEAR_2020) / (365 * 24 * HOUR_US);
}

static void slots_missed_while_all_were_down_are_merged(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, YEARLY);
    const int64_t next = column("due");
    go_back_to(NEW_YEAR_2020);
    PUT(one, YEARLY); /* as at a start-up */
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    await_idle();
    assert_int_equal(log->started, 1);
    assert_int_equal(years_from_2020(log->runs[0].slot), years_from_2020(next) - 1);
    assert_int_equal(log->runs[0].missed, years_from_2020(next) - 1);
    assert_int_equal(column("due"), next);
}

static void or_caught_up_once_each_and_in_order_across_replicas(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, YEARLY);
    const int64_t years = years_from_2020(column("due"));
    go_back_to(NEW_YEAR_2020);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, .late = HORAE_LATE_CATCH_UP);
    HANDLE(DEFAULT_REPLICA, "k", log, .late = HORAE_LATE_CATCH_UP);
    assert_eventually(log->ended >= years);
    await_idle();
    assert_int_equal(log->started, years);
    for (int i = 0; i < years; i++)
        assert_int_equal(years_from_2020(log->runs[i].slot), i);
}

static void or_skipped_as_the_scheduler_says(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.late = HORAE_LATE_SKIP});
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    const int64_t first = now_us() - 10 * HOUR_US - 30 * MINUTE_US;
    go_back_to(first);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    await_idle();
    assert_int_equal(log->started, 0);
    assert_int_equal(column("due"), first + 11 * HOUR_US);
}

static void a_first_slot_that_loses_its_lease_runs_again(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, YEARLY);
    go_back_to(NEW_YEAR_2020);
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, .late = HORAE_LATE_CATCH_UP);
    assert_eventually(log->started == 1);
    sql("UPDATE horae_jobs SET held_by = 7, due = %" PRId64, now_us());
    nudge(one);
    assert_eventually(log->started == 2);
    assert_int_equal(log->runs[1].slot, NEW_YEAR_2020);
}

static void an_unchanged_put_changes_nothing_but_the_payload(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    assert_eventually(log->ended == 1);
    await_idle();
    const int64_t due = column("due");
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1), TEXT("new"));
    assert_int_equal(column("due"), due);
    assert_int_equal(column("length(payload)"), 3);
}

static void an_unchanged_put_during_a_run_adds_no_run(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    assert_eventually(log->started == 1);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1), TEXT("new"));
    log->let_go = 9;
    await_idle();
    assert_int_equal(log->started, 1);
}

/* oban-bg/oban#1156: editing a cron caused a false catch-up. */
static void a_changed_schedule_takes_over_after_the_slot_that_is_owed(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, YEARLY);
    const int64_t in_utc = column("due");
    go_back_to(NEW_YEAR_2020);
    PUT(one, YEARLY, .zone = "UTC"); /* which is no change */
    assert_int_equal(column("due"), NEW_YEAR_2020);
    PUT(one, YEARLY, .zone = "Asia/Kolkata");
    assert_int_equal(column("due"), NEW_YEAR_2020);
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    await_idle();
    assert_true(column("due") > now_us());
    assert_int_equal((column("due") - in_utc + 11 * HOUR_US / 2) % (24 * HOUR_US), 0);
}

static void an_owed_slot_keeps_its_time_and_meets_the_late_rule(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const merges = new_log("10", false);
    run_log *const skips = new_log(NULL, false);
    PUT(one, .kind = "merges", .key = "a", .cron = "0 0 1 1 *");
    PUT(one, .kind = "skips", .key = "a", .cron = "0 0 1 1 *");
    go_back_to(NEW_YEAR_2020);
    PUT(one, .kind = "merges", .key = "a", .cron = "0 0 1 2 *");
    PUT(one, .kind = "skips", .key = "a", .cron = "0 0 1 2 *");
    HANDLE(one, "merges", merges, POLICY(.max_attempts = 2, .first_backoff = horae_ms(1)));
    HANDLE(one, "skips", skips, .late = HORAE_LATE_SKIP);
    assert_eventually(count_jobs("state = 'waiting' AND attempts = 0") == 2 &&
                      column("min(due)") > now_us() + HOUR_US / 60 && merges->ended >= 2);
    close_replica(one, HORAE_FOREVER);
    assert_true(merges->runs[0].slot == NEW_YEAR_2020 && merges->runs[1].slot == NEW_YEAR_2020);
    assert_true(merges->started == 2 && skips->started == 0);
}

static void a_tick_has_its_own_attempts_and_its_failure_does_not_end_the_series(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, YEARLY);
    const int64_t next = column("due");
    go_back_to(NEW_YEAR_2020);
    run_log *const log = new_log("4", false);
    HANDLE(one, "k", log, POLICY(.max_attempts = 3, .first_backoff = horae_ms(1)));
    assert_eventually(column("streak") == 1 && one->failures == 1);
    assert_int_equal(log->started, 3);
    assert_true(log->runs[2].attempt == 3 && log->runs[2].slot == log->runs[0].slot);
    assert_true(log->runs[2].missed == log->runs[0].missed && log->runs[0].missed > 0);
    assert_true(one->last_failure == 4);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0 AND last_error = 4"), 1);
    assert_int_equal(column("due"), next);
}

#define SLOW_RETRIES .first_backoff = horae_hours(2)

static void a_failing_slot_is_given_up_for_the_next(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("4", false);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    const int64_t next = column("due") + HOUR_US;
    HANDLE(one, "k", log, POLICY(SLOW_RETRIES));
    assert_eventually(one->failures == 1);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0 AND streak = 1"), 1);
    assert_true(column("due") == next && log->started == 1 && one->last_failure == 4);
}

static void also_if_the_next_came_while_all_were_down(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    const int64_t slot = now_us() - 90 * MINUTE_US;
    sql("INSERT INTO horae_jobs (kind, key, period, attempts, last_error, slot, started, due) "
        "VALUES ('k', 'a', %" PRId64 ", 2, 4, %" PRId64 ", %" PRId64 ", %" PRId64 ")",
        HOUR_US, slot, slot, slot + MINUTE_US);
    HANDLE(one, "k", log, PLAINLY);
    await_idle();
    close_replica(one, HORAE_FOREVER);
    assert_true(log->started == 1 && log->runs[0].attempt == 1);
    assert_true(one->failures == 1 && one->last_failure == 4);
    assert_int_equal(column("due"), slot + 2 * HOUR_US);
}

static void but_not_if_it_states_its_attempts_or_catches_up(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("4", false);
    HANDLE(one, "states", log, POLICY(SLOW_RETRIES, .max_attempts = 25));
    HANDLE(one, "catches", log, POLICY(SLOW_RETRIES), .late = HORAE_LATE_CATCH_UP);
    PUT(one, .kind = "states", .key = "a", .period = horae_hours(1));
    PUT(one, .kind = "catches", .key = "a", .period = horae_hours(1));
    assert_eventually(count_jobs("state = 'waiting' AND attempts = 1 AND streak = 0") == 2);
    assert_true(column("min(due)") > now_us() + 90 * MINUTE_US);
}

static void the_next_slot_does_not_stop_a_run(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a", .period = horae_ms(1));
    assert_eventually(log->started == 1);
    const int64_t slots_later = now_us() + 20000;
    assert_eventually(now_us() > slots_later);
    assert_true(log->stops == 0 && log->started == 1);
}

static void a_replica_that_lacks_the_zone_leaves_the_job_and_says_so_once(void **state)
{
    (void)state;
    replica *const one = REPLICA(.lease = horae_seconds(1));
    run_log *const log = new_log(NULL, false);
    sql("INSERT INTO horae_jobs (kind, key, cron, zone, due) VALUES "
        "('k', 'a', '0 0 1 1 *', 'Mars/Olympus', %" PRId64 "), "
        "('k', 'b', 'CRON_TZ=Mars/Olympus 0 0 1 1 *', NULL, %" PRId64 ")",
        NEW_YEAR_2020, NEW_YEAR_2020);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("state = 'waiting' AND fence <> 0") == 2 && one->errors == 1);
    const int64_t fence = column("max(fence)");
    assert_eventually(column("max(fence)") != fence);
    close_replica(one, HORAE_FOREVER);
    assert_mentions(last_message(one), "Mars/Olympus");
    assert_true(one->errors == 1 && one->failures == 0 && log->started == 0);

    /* To a replica that has the zone, the rows are as good as these. */
    sql("UPDATE horae_jobs SET cron = '0 0 1 1 *', zone = 'Africa/Abidjan'");
    HANDLE(DEFAULT_REPLICA, "k", log, .late = HORAE_LATE_CATCH_UP);
    assert_eventually(log->started >= 2);
    assert_int_equal(log->runs[0].slot, NEW_YEAR_2020);
}

static int run_alone(void *inside, horae_run *run)
{
    (void)run;
    atomic_int *const counts = inside; /* in progress, overlaps, runs */
    counts[1] += counts[0]++ != 0;
    horae_run_sleep(run, horae_ms(3));
    counts[0]--;
    counts[2]++;
    return 0;
}

static void runs_never_overlap(void **state)
{
    (void)state;
    static atomic_int counts[3];
    for (int i = 0; i < 3; i++) {
        replica *const each = DEFAULT_REPLICA;
        PUT(each, .kind = "k", .key = "a", .period = horae_ms(1));
        assert_ok(horae_store_handle(
            each->store, (horae_task){.fn = run_alone, .arg = counts, .name = "k"}, NULL));
    }
    assert_eventually(counts[2] >= 50);
    assert_int_equal(counts[1], 0);
}

/* The shift that a replica gives the job. */
static int64_t jitter_on_a_new_replica(const char *key)
{
    replica *const self = DEFAULT_REPLICA;
    sql("DELETE FROM horae_jobs");
    PUT(self, .kind = "k", .key = key, .cron = "0 0 1 1 *");
    go_back_to(NEW_YEAR_2020);
    HANDLE(self, "k", new_log(NULL, false), .jitter = horae_hours(1));
    await_idle();
    close_replica(self, NOW);
    return column("due") % (24 * HOUR_US);
}

static void jitter_is_the_same_on_every_replica(void **state)
{
    (void)state;
    const int64_t shift = jitter_on_a_new_replica("a");
    assert_between(shift, 1, HOUR_US);
    assert_int_equal(jitter_on_a_new_replica("a"), shift);
    assert_int_not_equal(jitter_on_a_new_replica("b"), shift);
}

static void retry_runs_a_recurring_job_now_and_keeps_its_schedule(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("10", false);
    const int64_t next = now_us() + HOUR_US;
    PUT(one, YEARLY);
    sql("INSERT INTO horae_jobs (kind, key, period, due) VALUES ('rate', 'a', %" PRId64 ", %" PRId64
        ")",
        2 * HOUR_US, next);
    run_log *const rate = new_log("10", false);
    HANDLE(one, "k", log, POLICY(.first_backoff = horae_ms(1)));
    HANDLE(one, "rate", rate, POLICY(.first_backoff = horae_ms(1)));
    const int64_t before = column("sum(due)");
    assert_ok(horae_store_retry(one->store, (uint64_t)column("min(id)")));
    assert_ok(horae_store_retry(one->store, (uint64_t)column("max(id)")));
    assert_eventually(log->ended == 2 && rate->ended == 2 && count_jobs("state = 'waiting'") == 2);
    assert_int_equal(column("sum(due)"), before);
}

static void a_plain_insert_of_a_cron_waits_for_its_first_slot(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    sql("INSERT INTO horae_jobs (kind, key, cron) VALUES ('k', 'a', '0 0 1 1 *')");
    HANDLE(one, "k", log, PLAINLY);
    await_idle();
    assert_int_equal(log->started, 0);
    assert_int_equal(column("due") % (24 * HOUR_US), 0);
}

static void a_clock_that_was_far_ahead_strands_nothing(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    const int64_t then = now_us() + 50 * 365 * 24 * HOUR_US;
    sql("INSERT INTO horae_jobs (kind, key, state, cron, period, slot, due, written) VALUES "
        "('k', 'lease', 'running', NULL, NULL, 0, %" PRId64 " + 1000, %" PRId64 "),"
        "('k', 'rate', 'waiting', NULL, %" PRId64 ", %" PRId64 " + 1000, %" PRId64
        " + 1000, %" PRId64 "),"
        "('k', 'cron', 'waiting', '0 0 1 1 *', NULL, %" PRId64 ", %" PRId64 ", %" PRId64 ");"
        "INSERT INTO horae_jobs (kind, key, state, cron, slot, due, written) "
        "SELECT kind, 'crashed', 'running', cron, slot, due, written FROM horae_jobs WHERE key = "
        "'cron'",
        then, then, HOUR_US, then, then, then, then, then, then);
    PUT(one, .kind = "k", .key = "meant", .at = {then * 1000});
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 2 && count_jobs("state = 'waiting' AND fence > 0") == 3 &&
                      count_jobs("key = 'lease'") == 0);
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_jobs WHERE due < %" PRId64,
                                 now_us() + 367 * 24 * HOUR_US),
                     3);
    assert_int_equal(sql_integer("SELECT due FROM horae_jobs WHERE key = 'meant'"), then);
}

/* Each was claimed by that clock, and renewed after the correction. Then its process died. */
static void nor_does_a_rescue_keep_a_slot_by_that_clock(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    sql("INSERT INTO horae_jobs (kind, key, state, cron, period) VALUES "
        "('k', 'once', 'running', NULL, NULL), ('k', 'rate', 'running', NULL, %" PRId64 "), "
        "('k', 'cron', 'running', '0 0 1 1 *', NULL); UPDATE horae_jobs SET slot = %" PRId64,
        HOUR_US, now_us() + 50 * 365 * 24 * HOUR_US);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 3 && count_jobs("state = 'waiting'") == 2);
    assert_true(column("max(due)") < now_us() + 367 * 24 * HOUR_US);
}

static void nor_does_it_if_the_first_batch_failed(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    const int64_t then = now_us() + 365 * 24 * HOUR_US;
    sql("INSERT INTO horae_jobs (kind, state, due, written) VALUES ('k', 'running', %" PRId64
        ", %" PRId64 "); ALTER TABLE horae_jobs RENAME TO away",
        then, then);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(one->errors == 1);
    sql("ALTER TABLE away RENAME TO horae_jobs");
    assert_eventually(log->ended == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(slots_missed_while_all_were_down_are_merged),
        rig_test(or_caught_up_once_each_and_in_order_across_replicas),
        rig_test(or_skipped_as_the_scheduler_says),
        rig_test(a_first_slot_that_loses_its_lease_runs_again),
        rig_test(an_unchanged_put_changes_nothing_but_the_payload),
        rig_test(an_unchanged_put_during_a_run_adds_no_run),
        rig_test(a_changed_schedule_takes_over_after_the_slot_that_is_owed),
        rig_test(an_owed_slot_keeps_its_time_and_meets_the_late_rule),
        rig_test(a_tick_has_its_own_attempts_and_its_failure_does_not_end_the_series),
        rig_test(a_failing_slot_is_given_up_for_the_next),
        rig_test(also_if_the_next_came_while_all_were_down),
        rig_test(but_not_if_it_states_its_attempts_or_catches_up),
        rig_test(the_next_slot_does_not_stop_a_run),
        rig_test(a_replica_that_lacks_the_zone_leaves_the_job_and_says_so_once),
        rig_test(runs_never_overlap),
        rig_test(jitter_is_the_same_on_every_replica),
        rig_test(retry_runs_a_recurring_job_now_and_keeps_its_schedule),
        rig_test(a_plain_insert_of_a_cron_waits_for_its_first_slot),
        rig_test(a_clock_that_was_far_ahead_strands_nothing),
        rig_test(nor_does_a_rescue_keep_a_slot_by_that_clock),
        rig_test(nor_does_it_if_the_first_batch_failed),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
