/* What the history holds, and reading it. */
#include <stdlib.h>
#include <time.h>

#include "tests/store/rig.h"

static const int64_t RUN_TAKES = 3000000; /* nanoseconds */

static struct {
    horae_stored_run *runs;
    size_t count;
} last;

/* Returns how many runs match, and leaves them in `last`. */
static size_t read_history(const replica *one, const horae_store_filter *filter)
{
    free(last.runs);
    assert_ok(horae_store_history(one->store, filter, &last.runs, &last.count));
    return last.count;
}
#define HISTORY(one, ...) read_history(one, &(const horae_store_filter){__VA_ARGS__})

/* It takes a little time, and fails until the attempt that its payload gives as a digit. */
static int work(void *arg, horae_run *run)
{
    (void)arg;
    nanosleep(&(struct timespec){.tv_nsec = (long)RUN_TAKES}, NULL);
    const char *const payload = horae_run_stored(run)->job.payload;
    if (horae_run_attempt(run) >= (unsigned)(payload[0] - '0'))
        return 0;
    if (horae_run_attempt(run) == 1)
        horae_run_explain(run, "the host said \"no\"");
    horae_run_retry_after(run, horae_ms(1));
    return 40 + (int)horae_run_attempt(run);
}

static replica *start_working(horae_store_options options)
{
    replica *const one = start_replica(options, (horae_scheduler_options){0});
    assert_ok(horae_store_handle(one->store, (horae_task){.fn = work, .name = "k"}, NULL));
    return one;
}

static void each_failed_attempt_is_recorded_and_no_payload(void **state)
{
    (void)state;
    const replica *const one = start_working((horae_store_options){0});
    const int64_t before = now_us() * 1000;
    uint64_t id;
    PUT(one, .kind = "k", .key = "a", .order = "o", .group = "g", TEXT("3 secret"), .id = &id);
    PUT(one, .kind = "k", TEXT("1"));
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(read_history(one, NULL), 2);
    for (unsigned i = 0; i < 2; i++) {
        const horae_stored_run *const run = &last.runs[i];
        assert_true(run->id == id && run->attempt == 2 - i && run->error == 42 - (int)i);
        assert_status(run->outcome, HORAE_FAILED);
        assert_true(!strcmp(run->kind, "k") && !strcmp(run->key, "a") && !strcmp(run->order, "o") &&
                    !strcmp(run->group, "g"));
        assert_true(run->slot.unix_ns == 0 && run->due.unix_ns >= before);
        assert_true(run->started.unix_ns >= run->due.unix_ns);
        assert_true(run->ended.unix_ns - run->started.unix_ns >= RUN_TAKES);
    }
    assert_null(last.runs[0].explanation);
    assert_string_equal(last.runs[1].explanation, "the host said \"no\"");
    assert_int_equal(sql_integer("SELECT max(expires - ended) FROM horae_history"), 168 * HOUR_US);
    assert_false(database_run(rig_db(), "SELECT payload FROM horae_history", NULL));
}

static void each_run_of_a_recurring_job_is_recorded(void **state)
{
    (void)state;
    const replica *const one = start_working((horae_store_options){0});
    PUT(one, .kind = "k", .key = "hourly", .period = horae_hours(1), TEXT("2"));
    assert_eventually(HISTORY(one, .key = "hourly") == 2);
    assert_true(last.runs[0].outcome == HORAE_OK && last.runs[0].error == 0);
    assert_true(last.runs[0].attempt == 2 && !last.runs[0].explanation);
    assert_status(last.runs[1].outcome, HORAE_FAILED);

    const int64_t new_year = 1577836800 * SECOND_US; /* 2020 */
    sql("INSERT INTO horae_jobs (kind, key, payload, cron, due, slot, written)"
        " VALUES ('k', 'yearly', '1', '@yearly', %" PRId64 ", %" PRId64 ", 0)",
        new_year, new_year);
    nudge(one);
    assert_eventually(HISTORY(one, .key = "yearly") == 1);
    assert_between(last.runs[0].slot.unix_ns / 1000, new_year, now_us());
    assert_int_equal(last.runs[0].slot.unix_ns / 1000 % (24 * HOUR_US), 0);
}

static void other_successes_are_recorded_if_asked(void **state)
{
    (void)state;
    const replica *const one = start_working(
        (horae_store_options){.record_successes = true, .keep_history = horae_hours(2)});
    PUT(one, .kind = "k", TEXT("1"));
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(read_history(one, NULL), 1);
    assert_true(last.runs[0].outcome == HORAE_OK && last.runs[0].attempt == 1 && !last.runs[0].key);
    assert_int_equal(sql_integer("SELECT expires - ended FROM horae_history"), 2 * HOUR_US);
}

static void insert_lapsed_job(void)
{
    sql("INSERT INTO horae_jobs (kind, key, payload, state, fence, held_by, due, attempts)"
        " VALUES ('k', 'lapsed', '1', 'running', 7, 7, %" PRId64 ", 2)",
        now_us() - SECOND_US);
}

static void a_lost_lease_is_recorded(void **state)
{
    (void)state;
    const replica *const one = start_working((horae_store_options){0});
    insert_lapsed_job();
    nudge(one);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(read_history(one, NULL), 1);
    assert_status(last.runs[0].outcome, HORAE_INTERRUPTED);
    assert_int_equal(last.runs[0].attempt, 3);
    assert_mentions(last.runs[0].explanation, "lease");
}

static void nothing_is_recorded_if_keep_history_is_negative(void **state)
{
    (void)state;
    const replica *const one = start_working((horae_store_options){.keep_history = horae_ns(-1)});
    insert_lapsed_job();
    PUT(one, .kind = "k", TEXT("2"));
    PUT(one, .kind = "k", .key = "hourly", .period = horae_hours(1), TEXT("1"));
    assert_eventually(count_jobs("true") == 1 &&
                      sql_integer("SELECT min(due) FROM horae_jobs") > now_us() + MINUTE_US);
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_history"), 0);
}

static void a_stale_holder_records_and_tallies_nothing(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log("1", true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    sql("UPDATE horae_jobs SET fence = fence + 1, held_by = 7, due = due + %" PRId64, HOUR_US);
    log->let_go = 1;
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(log->ended, 1);
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_history"), 0);
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_tallies"), 0);
}

/* Their `due` numbers them from the newest. Several ended at once, and the last has expired. */
static const replica *start_with_runs(void)
{
    const replica *const one = DEFAULT_REPLICA;
    sql("WITH runs (n, kind, ended, job, started, attempt, fence, key, place, error) AS (VALUES"
        "  (1, 'a', 9, 1, 1, 1, 1, 'x', 'p', 5), (2, 'b', 8, 3, 1, 1, 1, 'x', NULL, 0),"
        "  (3, 'a', 8, 2, 2, 1, 1, NULL, 'p', 5), (4, 'a', 8, 2, 1, 2, 2, NULL, 'q', 6),"
        "  (5, 'a', 8, 2, 1, 1, 4, NULL, NULL, 6), (6, 'a', 8, 2, 1, 1, 3, 'y', NULL, 5),"
        "  (7, 'b', 7, 9, 1, 1, 1, NULL, 'p', 0), (8, 'a', 1, 1, 1, 1, 1, 'x', 'p', 5))"
        " INSERT INTO horae_history (due, kind, ended, job, started, attempt, fence, key,"
        "   order_name, group_name, error, slot, outcome, expires)"
        " SELECT n, kind, ended, job, started, attempt, fence, key, place, 'g' || place, error,"
        "   0, 'failed', CASE WHEN n < 8 THEN %" PRId64 " ELSE 2 END FROM runs",
        now_us() + HOUR_US);
    return one;
}

/* Valid until the next call. */
static const char *numbers(size_t count)
{
    static char digits[9];
    assert_between(count, 0, 8);
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)('0' + last.runs[i].due.unix_ns / 1000);
    digits[count] = '\0';
    return digits;
}

static void each_field_narrows_the_runs(void **state)
{
    (void)state;
    const replica *const one = start_with_runs();
    assert_string_equal(numbers(read_history(one, NULL)), "1234567");
    assert_string_equal(numbers(HISTORY(one, .kind = "b")), "27");
    assert_string_equal(numbers(HISTORY(one, .key = "x")), "12");
    assert_string_equal(numbers(HISTORY(one, .order = "p")), "137");
    assert_string_equal(numbers(HISTORY(one, .group = "gq")), "4");
    assert_string_equal(numbers(HISTORY(one, .id = 2)), "3456");
    assert_string_equal(numbers(HISTORY(one, .error = 5, .kind = "a", .limit = 2)), "13");
}

static void paging_misses_no_run_though_several_ended_at_once(void **state)
{
    (void)state;
    const replica *const one = start_with_runs();
    horae_stored_run before;
    for (int number = 1; number <= 7; number++) {
        assert_int_equal(HISTORY(one, .limit = 1, .after_run = number > 1 ? &before : NULL), 1);
        before = last.runs[0];
        assert_int_equal(before.due.unix_ns / 1000, number);
    }
    assert_int_equal(HISTORY(one, .after_run = &before), 0);
}

static void a_periodic_jobs_runs_have_their_slots(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "r", .period = horae_hours(1));
    const int64_t first = column("due");
    HANDLE(one, "k", new_log("10", false), POLICY(.first_backoff = horae_ms(1)));
    assert_eventually(
        sql_integer("SELECT count(*) FROM horae_history WHERE slot = %" PRId64, first) == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(each_failed_attempt_is_recorded_and_no_payload),
        rig_test(each_run_of_a_recurring_job_is_recorded),
        rig_test(other_successes_are_recorded_if_asked),
        rig_test(a_lost_lease_is_recorded),
        rig_test(nothing_is_recorded_if_keep_history_is_negative),
        rig_test(a_stale_holder_records_and_tallies_nothing),
        rig_test(each_field_narrows_the_runs),
        rig_test(paging_misses_no_run_though_several_ended_at_once),
        rig_test(a_periodic_jobs_runs_have_their_slots),
    };
    const int failures = cmocka_run_group_tests(tests, rig_start, rig_stop);
    free(last.runs);
    return failures;
}
