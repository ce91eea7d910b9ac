/* One-off stored jobs: putting, running, retrying, ending and listing them. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/rig.h"

static horae_stored_info *list(const replica *self, const char *kind, uint64_t after, size_t limit,
                               size_t expected)
{
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_jobs(self->store, kind, after, limit, &jobs, &count));
    assert_int_equal(count, expected);
    return jobs;
}

static void a_job_runs_and_success_deletes_it(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "mail", log, PLAINLY);
    PUT(one, .kind = "mail", TEXT("hello"));
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 1);
    assert_string_equal(log->runs[0].payload, "hello");
    assert_int_equal(log->runs[0].attempt, 1);
    assert_int_equal(log->runs[0].slot, 0);
    close_replica(one, NOW);
    assert_int_equal(log->cleanups, 1);
    assert_int_equal(one->errors + one->failures, 0);
}

static void a_job_outlives_the_store_that_put_it(void **state)
{
    (void)state;
    horae_store *store;
    assert_ok(database_open(database_name(), NULL, &store));
    assert_ok(horae_store_put(store, JOB(.kind = "mail"), 1));
    assert_status(horae_store_handle(store, (horae_task){.fn = succeed, .name = "mail"}, NULL),
                  HORAE_INVALID);
    horae_store_close(store, NOW);
    run_log *const log = new_log(NULL, false);
    HANDLE(DEFAULT_REPLICA, "mail", log, PLAINLY);
    assert_eventually(log->ended == 1);
}

static int note_time(void *time, horae_run *run)
{
    (void)run;
    *(_Atomic int64_t *)time = now_us();
    return 0;
}

static void a_job_is_never_early(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    static _Atomic int64_t delayed, timed;
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = note_time, .arg = &delayed, .name = "delayed"}, NULL));
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = note_time, .arg = &timed, .name = "timed"}, NULL));
    const int64_t due = now_us() + 150000;
    PUT(one, .kind = "delayed", .delay = horae_ms(150));
    PUT(one, .kind = "timed", .at = {due * 1000});
    PUT(one, .kind = "timed", .delay = HORAE_FOREVER);
    assert_eventually(count_jobs("true") == 1);
    assert_true(delayed >= due && timed >= due);
}

static void jobs_run_in_the_order_that_they_fell_due(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    const int64_t past = (now_us() - HOUR_US) * 1000;
    const horae_stored_job jobs[] = {{.kind = "k", TEXT("c")},
                                     {.kind = "k", TEXT("b"), .at = {past + 1000}},
                                     {.kind = "k", TEXT("d"), .delay = horae_seconds(-5)},
                                     {.kind = "k", TEXT("a"), .at = {past}}};
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 4);
    for (int i = 0; i < 4; i++)
        assert_int_equal(log->runs[i].payload[0], 'a' + i);
}

static void put_many(const replica *self, const char *kind, size_t count)
{
    horae_stored_job *const jobs = calloc(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        jobs[i].kind = kind;
    assert_ok(horae_store_put(self->store, jobs, count));
    free(jobs);
}

static void slow_jobs_are_not_hoarded(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 3);
    run_log *const log = new_log(NULL, true);
    put_many(one, "k", 20);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 3);
    assert_int_equal(count_jobs("state = 'running'"), 3);
    run_log *const other = new_log(NULL, false);
    HANDLE(DEFAULT_REPLICA, "k", other, PLAINLY);
    assert_eventually(other->ended == 17);
    assert_int_equal(log->started, 3);
}

static void replicas_share_a_backlog_and_run_each_job_once(void **state)
{
    (void)state;
    run_log *const log = new_log(NULL, false);
    replica *const one = DEFAULT_REPLICA;
    HANDLE(one, "k", log, PLAINLY);
    HANDLE(DEFAULT_REPLICA, "k", log, PLAINLY);
    HANDLE(DEFAULT_REPLICA, "k", log, PLAINLY);
    put_many(one, "k", 5000);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 5000);
}

static void kinds_take_turns_and_others_stay_untouched(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, true);
    put_many(one, "flood", 3000);
    PUT(one, .kind = "rare");
    PUT(one, .kind = "foreign");
    HANDLE(one, "flood", log, PLAINLY);
    HANDLE(one, "rare", log, PLAINLY);
    log->let_go = 7;
    assert_eventually(log->started == 8);
    assert_eventually(count_jobs("kind = 'rare'") == 0);
    assert_int_equal(count_jobs("kind = 'foreign' AND state = 'waiting' AND fence = 0"), 1);
}

/* Waits until that many attempts are on record. Returns the backoff, and cuts it short. */
static int64_t skip_backoff(const replica *self, int attempts)
{
    assert_eventually(column("attempts") == attempts);
    const int64_t wait = column("due - written");
    sql("UPDATE horae_jobs SET due = 1");
    if (self)
        nudge(self);
    return (wait + MINUTE_US / 2) / MINUTE_US;
}

static void retries_follow_the_policy_across_restarts(void **state)
{
    (void)state;
    run_log *const log = new_log("345", false);
    replica *latest = NULL;
    for (int attempt = 1; attempt <= 4; attempt++) {
        latest = DEFAULT_REPLICA;
        if (attempt == 1)
            PUT(latest, .kind = "k", TEXT("kept"));
        HANDLE(latest, "k", log,
               POLICY(.max_attempts = 4, .first_backoff = horae_minutes(10),
                      .max_backoff = horae_minutes(30)));
        assert_eventually(column("attempts") == attempt);
        close_replica(latest, NOW);
        assert_int_equal(log->runs[attempt - 1].attempt, attempt);
        assert_int_equal(latest->failures, attempt == 4);
        if (attempt < 4)
            assert_int_equal(skip_backoff(NULL, attempt), 10 * attempt);
    }
    assert_int_equal(latest->last_failure, 5);
    horae_stored_info *const dead = list(DEFAULT_REPLICA, NULL, 0, 10, 1);
    assert_int_equal(dead->state, HORAE_STORED_DEAD);
    assert_int_equal(dead->attempts, 4);
    assert_int_equal(dead->last_error, 5);
    assert_string_equal(dead->job.payload, "kept");
    assert_mentions(dead->reason, "gave up");
    free(dead);
}

static void the_default_is_25_attempts_up_to_an_hour_apart(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, attempts, started) VALUES ('k', 23, 1)");
    HANDLE(one, "k", new_log("1", false), PLAINLY);
    assert_between(skip_backoff(one, 24), 30, 60);
    assert_eventually(count_jobs("state = 'dead' AND attempts = 25") == 1);
}

static void a_zero_field_of_a_policy_takes_the_stores_default(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, attempts, started) VALUES ('timeout', 23, 1), "
        "('first', 5, 1), ('cap', 0, 0), ('attempts', 8, 1)");
    run_log *const log = new_log("1", false);
    HANDLE(one, "timeout", log, POLICY(.attempt_timeout = horae_seconds(30)));
    HANDLE(one, "first", log, POLICY(.first_backoff = horae_hours(2)));
    HANDLE(one, "attempts", log, POLICY(.max_attempts = 99));
    HANDLE(one, "cap", log, POLICY(.max_backoff = horae_ms(1)));
    assert_eventually(count_jobs("state = 'dead' AND attempts = 25") == 1 &&
                      count_jobs("state = 'waiting' AND due > written") == 3);
    static const char wait[] = "SELECT (due - written + 30000000) / 60000000 FROM horae_jobs";
    assert_int_equal(sql_integer("%s WHERE kind = 'timeout'", wait), 60);
    assert_int_equal(sql_integer("%s WHERE kind = 'first'", wait), 120);
    assert_int_equal(sql_integer("%s WHERE kind = 'attempts'", wait), 4); /* 256 s */
}

static int advise(void *arg, horae_run *run)
{
    (void)arg;
    if (horae_run_attempt(run) == 1)
        horae_run_retry_after(run, horae_hours(5));
    else
        horae_run_no_retry(run);
    return 7;
}

static void note_retry(void *waited, unsigned attempt, int error, horae_duration wait)
{
    *(_Atomic int64_t *)waited += attempt == 1 && error == 7 ? wait.ns : -1;
}

static void a_run_can_ask_for_a_wait_or_for_no_retry(void **state)
{
    (void)state;
    static _Atomic int64_t waited;
    replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = advise, .arg = &waited, .name = "k"},
        &(horae_job_options){POLICY(.max_attempts = 9, .on_retry = note_retry)}));
    PUT(one, .kind = "k");
    assert_int_equal(skip_backoff(one, 1), 300);
    assert_eventually(count_jobs("state = 'dead' AND attempts = 2 AND last_error = 7") == 1);
    assert_int_equal(waited, horae_hours(5).ns);
}

static void a_total_timeout_counts_across_restarts(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("1", false);
    sql("INSERT INTO horae_jobs (kind, attempts, last_error, started) VALUES ('k', 1, 4, %" PRId64
        ")",
        now_us() - 2 * HOUR_US);
    HANDLE(one, "k", log, POLICY(.max_attempts = 9, .total_timeout = horae_hours(1)));
    assert_eventually(count_jobs("state = 'dead' AND last_error = 4") == 1 && one->failures == 1);
    assert_int_equal(log->started, 0);
    assert_int_equal(one->last_failure, 4);
}

static void a_run_that_times_out_uses_an_attempt(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, .run_timeout = horae_ms(10),
           POLICY(.max_attempts = 2, .first_backoff = horae_ms(1)));
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("state = 'dead' AND attempts = 2") == 1);
    assert_int_equal(log->stops, 2);
}

static int defer(void *future, horae_run *run)
{
    return horae_run_finish_with(run, future) == HORAE_OK ? 0 : 1;
}

static void a_run_can_end_when_a_future_does(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    horae_future *future;
    horae_promise *promise;
    assert_ok(horae_promise_create(&promise, &future));
    assert_ok(horae_store_handle(one->store, (horae_task){.fn = defer, .arg = future, .name = "k"},
                                 &(horae_job_options){POLICY(.max_attempts = 1)}));
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("state = 'running'") == 1);
    const int64_t lease_end = column("due");
    renew_leases(one);
    assert_true(column("due") > lease_end);
    horae_promise_fail(promise, 9);
    horae_promise_release(promise);
    assert_eventually(count_jobs("state = 'dead' AND last_error = 9") == 1);
    horae_future_release(future);
}

static void a_handlers_group_limits_its_runs(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_group *group;
    assert_ok(horae_group_create(horae_scheduler_executor(one->scheduler),
                                 &(horae_group_options){.limit = 2}, &group));
    run_log *const log = new_log(NULL, true);
    put_many(one, "k", 6);
    HANDLE(one, "k", log, .group = group);
    assert_eventually(log->started == 2);
    log->let_go = 1;
    assert_eventually(log->started == 3 && count_jobs("true") == 5);
    close_replica(one, NOW);
    horae_group_destroy(group);
    assert_int_equal(log->started, 3);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0"), 5);
}

static void a_full_scheduler_loses_no_stored_job(void **state)
{
    (void)state;
    replica *const one = start_replica(
        (horae_store_options){0},
        (horae_scheduler_options){
            .threads = 1, .max_pending = 1, .rejection = HORAE_REJECT_DISCARD_OLDEST});
    run_log *const log = new_log(NULL, false);
    put_many(one, "k", 50);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 50);
}

static void a_callers_loop_runs_stored_jobs(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.caller_driven = true});
    run_log *const log = new_log(NULL, false);
    put_many(one, "k", 40);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually((horae_scheduler_run_due(one->scheduler, 5, NULL), log->ended >= 20));
    close_replica(one, horae_hours(1)); /* it does not wait for what only this thread could run */
    assert_int_equal(count_jobs("state = 'waiting'"), 40 - log->ended);
}

static void a_dead_job_can_be_retried_or_removed(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("110", false);
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    put_many(one, "k", 2);
    assert_eventually(count_jobs("state = 'dead'") == 2);
    const uint64_t first = (uint64_t)column("min(id)"), second = (uint64_t)column("max(id)");
    assert_ok(horae_store_retry(one->store, first));
    assert_eventually(count_jobs("true") == 1);
    assert_int_equal(log->runs[2].attempt, 1);
    assert_status(horae_store_retry(one->store, first), HORAE_TOO_LATE);
    assert_ok(horae_store_remove(one->store, second));
    assert_status(horae_store_remove(one->store, second), HORAE_TOO_LATE);
    assert_status(horae_store_remove(one->store, UINT64_MAX), HORAE_TOO_LATE);
    PUT(one, .kind = "other");
    assert_true((uint64_t)column("id") > second); /* though the table was empty */
}

static void jobs_are_counted_and_listed(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "b", .key = "first", .at = {5000});
    PUT(one, .kind = "b", TEXT("a\0b"), .at = {6001});
    PUT(one, .kind = "a", .key = "nightly", .cron = "0 3 * * *", .zone = "Europe/Paris");
    sql("INSERT INTO horae_jobs (kind, state) VALUES ('a', 'running'), ('c', 'dead')");
    horae_stored_count *counts;
    size_t count;
    assert_ok(horae_store_counts(one->store, &counts, &count));
    assert_int_equal(count, 3);
    assert_string_equal(counts[1].kind, "b");
    assert_true(counts[0].waiting == 1 && counts[0].running == 1 && counts[0].dead == 0);
    assert_true(counts[1].waiting == 2 && counts[1].oldest_due.unix_ns == 5000);
    assert_true(counts[2].dead == 1 && counts[2].oldest_due.unix_ns == 0);
    free(counts);

    horae_stored_info *const page = list(one, NULL, (uint64_t)column("min(id)"), 2, 2);
    assert_int_equal(page[0].id, sql_integer("SELECT id FROM horae_jobs WHERE due = 7"));
    assert_true(!page[0].job.key && !page[0].reason && page[0].due.unix_ns == 7000);
    assert_int_equal(page[0].job.size, 3);
    assert_memory_equal(page[0].job.payload, "a\0b", 4);
    assert_string_equal(page[1].job.key, "nightly");
    assert_string_equal(page[1].job.cron, "0 3 * * *");
    assert_string_equal(page[1].job.zone, "Europe/Paris");
    free(page);
    free(list(one, "a", 0, SIZE_MAX, 2));
    free(list(one, "a", 0, 0, 0));
    free(list(one, "none", 0, 10, 0));
}

static void a_plain_insert_makes_a_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "mail", log, PLAINLY);
    sql("INSERT INTO horae_jobs (kind, payload) VALUES ('mail', '{\"to\": 1}')");
    assert_eventually(count_jobs("true") == 0);
    assert_string_equal(log->runs[0].payload, "{\"to\": 1}");
}

static void a_malformed_row_turns_dead_and_stops_nothing_else(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"'a', '61 * * * *', NULL, NULL", "61"},
        {"'b', '0 25 * * *', 'Mars/Olympus', NULL", "25"},
        {"NULL, '0 3 * * *', NULL, NULL", "needs a key"},
        {"'c', '0 3 * * *', NULL, 5", "only one of"},
        {"'d', NULL, NULL, 0", "positive"},
        {"'e', NULL, NULL, -9223372036854775807", "positive"},
        {"'f', NULL, 'UTC', NULL", "needs a cron"},
        {"'', NULL, NULL, NULL", "a key must"},
    };
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        sql("INSERT INTO horae_jobs (kind, key, cron, zone, period) VALUES ('k', %s)", rows[i][0]);
    PUT(one, .kind = "k");
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_mentions(sql_text("SELECT reason FROM horae_jobs ORDER BY id LIMIT 1 OFFSET %zu", i),
                        rows[i][1]);
    assert_int_equal(log->started, 1);
    close_replica(one, NOW);
    assert_int_equal(one->failures, COUNT_OF(rows));
    assert_int_equal(one->last_failure, HORAE_INVALID);
}

static void absurd_numbers_in_a_row_stop_nothing_else(void **state)
{
    (void)state;
    static const char *const columns[] = {"attempts", "last_error", "slot",  "started", "missed",
                                          "streak",   "crashes",    "fence", "held_by", "cancelled",
                                          "written",  "due",        "period"};
    static const char *const numbers[] = {"9223372036854775807", "-9223372036854775807 - 1"};
    replica *const one = DEFAULT_REPLICA;
    for (size_t i = 0; i < 2 * COUNT_OF(columns); i++) {
        char insert[200];
        (void)snprintf(
            insert, sizeof insert,
            "INSERT INTO horae_jobs (kind, key, state, %s) VALUES ('k', '%zu', 'running', %s)",
            columns[i / 2], i, numbers[i % 2]);
        database_run(rig_db(), insert, NULL); /* the table may itself refuse it */
    }
    HANDLE(one, "k", new_log("1", false), POLICY(.max_attempts = 1));
    PUT(one, .kind = "k", .key = "good");
    assert_eventually(count_jobs("key = 'good' AND state = 'dead'") == 1);
    free(list(one, NULL, 0, 1, 1));
    assert_int_equal(one->errors, 0);
}

static void a_put_is_all_or_none_and_says_what_is_wrong(void **state)
{
    (void)state;
    const struct {
        horae_stored_job job;
        const char *cause;
    } cases[] = {
        {{.kind = NULL}, "a kind must"},
        {{.kind = ""}, "a kind must"},
        {{.kind = "caf\xe9"}, "UTF-8"},
        {{.kind = "k", .key = ""}, "a key must"},
        {{.kind = "k", .size = 1}, "needs a payload"},
        {{.kind = "k", .delay = horae_ns(1), .at = {1}}, "only one of"},
        {{.kind = "k", .cron = "@daily"}, "needs a key"},
        {{.kind = "k", .key = "k", .period = horae_ns(-1)}, "positive"},
        {{.kind = "k", .key = "k", .cron = "0 25 * * *"}, "25"},
        {{.kind = "k", .key = "k", .cron = "@daily", .zone = "Europe/Pariss"}, "Pariss"},
        {{.kind = "k", .if_present = (horae_if_present)3}, "if_present"},
    };
    replica *const one = DEFAULT_REPLICA;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const horae_stored_job jobs[] = {{.kind = "good"}, cases[i].job};
        assert_status(horae_store_put(one->store, jobs, 2), HORAE_INVALID);
        assert_mentions(last_message(one), "job 1");
        assert_mentions(last_message(one), cases[i].cause);
    }
    assert_ok(horae_store_put(one->store, NULL, 0));
    assert_status(horae_store_put(one->store, NULL, 1), HORAE_INVALID);
    assert_status(horae_store_put(NULL, JOB(.kind = "k"), 1), HORAE_INVALID);
    assert_int_equal(count_jobs("true"), 0);
}

static void text_stays_text(void **state)
{
    (void)state;
    static const char odd[] =
        "'); DROP TABLE horae_jobs; -- %s%n $1 \\ \"{,}\" \xe2\x82\xac\n\x1b[2J";
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = odd, .key = odd, TEXT("\xff\0\\x41"), .delay = horae_hours(1));
    horae_stored_info *const job = list(one, odd, 0, 9, 1);
    assert_string_equal(job->job.kind, odd);
    assert_string_equal(job->job.key, odd);
    assert_memory_equal(job->job.payload, "\xff\0\\x41", 7);
    free(job);
    assert_ok(horae_store_cancel(one->store, odd, odd));

    run_log *const log = new_log(NULL, false);
    HANDLE(one, odd, log, PLAINLY);
    PUT(one, .kind = odd);
    assert_eventually(log->ended == 1);
    assert_status(horae_store_handle(one->store, (horae_task){.fn = succeed, .name = odd}, NULL),
                  HORAE_INVALID);
    assert_mentions(last_message(one), "%s%n $1 \\ \"{,}\" \xe2\x82\xac\\x0a\\x1b[2J");
}

static void a_handler_that_cannot_work_is_refused(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    const horae_task good = {.fn = succeed, .name = "k"};
    const horae_job_options bad[] = {{.delay = horae_ns(1)},
                                     {.period = horae_ns(1)},
                                     {.max_runs = 1},
                                     {.trigger = HORAE_TRIGGER_FIXED_RATE, .period = horae_ns(1)},
                                     {.run_timeout = horae_ns(-1)}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_status(horae_store_handle(one->store, good, &bad[i]), HORAE_INVALID);
    assert_status(horae_store_handle(one->store, (horae_task){.name = "k"}, NULL), HORAE_INVALID);
    assert_status(horae_store_handle(one->store, (horae_task){.fn = succeed}, NULL), HORAE_INVALID);
    assert_mentions(last_message(one), "name is its kind");
    assert_int_equal(one->errors, COUNT_OF(bad) + 2);
}

static void options_that_cannot_work_are_refused(void **state)
{
    (void)state;
    const char *const name = database_name();
    assert_mentions(
        refusal_to_open(name, (horae_store_options){.lease = horae_ns(30)}, HORAE_INVALID),
        "lease");
    assert_mentions(
        refusal_to_open(name, (horae_store_options){.lease = HORAE_FOREVER}, HORAE_INVALID),
        "lease");
    assert_mentions(refusal_to_open(name, (horae_store_options){.concurrency = -1U}, HORAE_INVALID),
                    "concurrency");
    assert_mentions(refusal_to_open(name, (horae_store_options){.reserved = {1}}, HORAE_INVALID),
                    "reserved");
    assert_mentions(refusal_to_open(NULL, (horae_store_options){0}, HORAE_INVALID), "NULL");
    refusal_to_open(name, (horae_store_options){.must_exist = true}, HORAE_STORE_FAILED);
}

static int see_no_stored_job(void *arg, horae_run *run)
{
    return horae_run_stored(run) || database_complete(run, arg) != HORAE_INVALID;
}

static void a_task_in_memory_has_no_stored_job(void **state)
{
    (void)state;
    horae_future *future;
    assert_ok(horae_schedule_retry(DEFAULT_REPLICA->scheduler,
                                   (horae_task){.fn = see_no_stored_job, .arg = rig_db()}, NULL,
                                   &future));
    assert_ok(await_and_release(future));
}

static void *put_a_hundred(void *store)
{
    for (int i = 0; i < 100; i++)
        if (horae_store_put(store, JOB(.kind = "k", .key = i % 2 ? NULL : "shared"), 1) != HORAE_OK)
            abort();
    return NULL;
}

static void many_threads_put_at_once(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(put_a_hundred, one->store);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(count_jobs("true"), 8 * 50 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_job_runs_and_success_deletes_it),
        rig_test(a_job_outlives_the_store_that_put_it),
        rig_test(a_job_is_never_early),
        rig_test(jobs_run_in_the_order_that_they_fell_due),
        rig_test(slow_jobs_are_not_hoarded),
        rig_test(replicas_share_a_backlog_and_run_each_job_once),
        rig_test(kinds_take_turns_and_others_stay_untouched),
        rig_test(retries_follow_the_policy_across_restarts),
        rig_test(the_default_is_25_attempts_up_to_an_hour_apart),
        rig_test(a_zero_field_of_a_policy_takes_the_stores_default),
        rig_test(a_run_can_ask_for_a_wait_or_for_no_retry),
        rig_test(a_total_timeout_counts_across_restarts),
        rig_test(a_run_that_times_out_uses_an_attempt),
        rig_test(a_run_can_end_when_a_future_does),
        rig_test(a_handlers_group_limits_its_runs),
        rig_test(a_full_scheduler_loses_no_stored_job),
        rig_test(a_callers_loop_runs_stored_jobs),
        rig_test(a_dead_job_can_be_retried_or_removed),
        rig_test(jobs_are_counted_and_listed),
        rig_test(a_plain_insert_makes_a_job),
        rig_test(a_malformed_row_turns_dead_and_stops_nothing_else),
        rig_test(absurd_numbers_in_a_row_stop_nothing_else),
        rig_test(a_put_is_all_or_none_and_says_what_is_wrong),
        rig_test(text_stays_text),
        rig_test(a_handler_that_cannot_work_is_refused),
        rig_test(options_that_cannot_work_are_refused),
        rig_test(a_task_in_memory_has_no_stored_job),
        rig_test(many_threads_put_at_once),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
