/* Of the jobs that are due, a higher priority starts first. */
#include "tests/store/rig.h"

static void priorities_start_from_the_highest_across_kinds(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_pause(one->store, NULL, "gate", HORAE_FOREVER));
    HANDLE(one, "a", log, PLAINLY);
    HANDLE(one, "b", log, PLAINLY);
    const horae_stored_job jobs[] = {{.kind = "a", TEXT("5"), .priority = -2},
                                     {.kind = "b", TEXT("3")},
                                     {.kind = "a", TEXT("4"), .priority = -1, .group = "g"},
                                     {.kind = "a", TEXT("!"), .priority = 2, .group = "gate"},
                                     {.kind = "b", TEXT("2"), .priority = 1, .order = "o"},
                                     {.kind = "a", TEXT("1"), .priority = 2}};
    assert_ok(horae_store_put(one->store, jobs, COUNT_OF(jobs)));
    assert_eventually(log->ended == 5);
    assert_string_equal(payloads_of(log), "12345");
}

static void an_urgent_job_passes_a_backlog_that_is_being_drained(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    insert_jobs(2000, "kind", "'mail'");
    HANDLE(one, "mail", log, PLAINLY);
    assert_eventually(log->started == 8);
    PUT(one, .kind = "mail", TEXT("sign-up"), .priority = 1);
    log->let_go = 1;
    assert_eventually(log->started == 9);
    assert_string_equal(log->runs[8].payload, "sign-up");
}

static void a_kind_gets_more_than_its_share_while_its_jobs_are_the_more_urgent(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "a", log, PLAINLY);
    HANDLE(one, "b", log, PLAINLY);
    let_it_claim(one); /* a batch that began before the second handler has only the first's kind */
    insert_jobs(100, "kind, priority", "CASE WHEN i % 2 = 0 THEN 'a' ELSE 'b' END, i % 2");
    nudge(one);
    assert_eventually(log->started == 8);
    for (int more = 1; more <= 16; more++) {
        log->let_go = more;
        assert_eventually(log->started == 8 + more);
    }
    for (int i = 0; i < 24; i++)
        assert_string_equal(log->runs[i].kind, "b");
}

static void kinds_take_turns_within_a_priority(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const a = new_log(NULL, false);
    run_log *const b = new_log(NULL, true);
    HANDLE(one, "a", a, PLAINLY);
    HANDLE(one, "b", b, PLAINLY);
    insert_jobs(1001, "kind, priority", "CASE WHEN i <= 1000 THEN 'a' ELSE 'b' END, 1");
    nudge(one);
    assert_eventually(b->started == 1);
    assert_between(a->started, 0, 5);
}

static void a_retry_keeps_its_priority(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log("10", true);
    insert_jobs(50, "kind", "'k'");
    PUT(one, .kind = "k", TEXT("u"), .priority = 1);
    HANDLE(one, "k", log, POLICY(.first_backoff = horae_hours(1)));
    log->let_go = 1;
    assert_eventually(log->started == 2 && count_jobs("attempts = 1 AND priority = 1") == 1);
    assert_ok(horae_store_retry(
        one->store, (uint64_t)sql_integer("SELECT id FROM horae_jobs WHERE priority = 1")));
    log->let_go = 5;
    assert_eventually(log->started == 6);
    assert_string_equal(payloads_of(log), "uu");
}

static void a_future_job_holds_up_no_lower_one_and_runs_when_it_is_due(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", TEXT("!"), .priority = 2, .delay = horae_hours(1));
    PUT(one, .kind = "k", TEXT("1"), .priority = -1);
    assert_eventually(log->ended == 1);
    const int64_t put_at = now_us();
    PUT(one, .kind = "k", TEXT("2"), .priority = 2, .delay = horae_ms(50));
    assert_eventually(log->ended == 2);
    assert_true(now_us() - put_at >= 50000);
    assert_string_equal(payloads_of(log), "12");
}

static void a_bad_place_is_refused_with_its_cause(void **state)
{
    (void)state;
    static char too_long[HORAE_STORE_MAX_ORDER + 2];
    memset(too_long, 'x', sizeof too_long - 1);
    const horae_duration hour = horae_hours(1);
    const struct {
        horae_stored_job job;
        const char *cause;
    } cases[] = {{{.priority = 3}, "-2 to 2"},
                 {{.priority = -3}, "-2 to 2"},
                 {{.order = ""}, "an order must"},
                 {{.order = too_long}, "500 bytes"},
                 {{.group = too_long}, "a group must"},
                 {{.group = "\xff"}, "UTF-8"},
                 {{.last = true}, "needs a group"},
                 {{.last = true, .group = "g", .order = "o"}, "cannot have an order"},
                 {{.last = true, .group = "g", .key = "r", .period = hour}, "cannot recur"},
                 {{.order = "o", .key = "r", .period = hour}, "recurring job cannot have an order"},
                 {{.if_present = HORAE_PUT_UPDATE, .key = "r", .period = hour}, "PUT_UPDATE"}};
    replica *const one = DEFAULT_REPLICA;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        horae_stored_job job = cases[i].job;
        job.kind = "k";
        assert_status(horae_store_put(one->store, &job, 1), HORAE_INVALID);
        assert_mentions(last_message(one), cases[i].cause);
    }
    PUT(one, .kind = "k", .order = too_long + 1, .group = too_long + 1);
    assert_int_equal(count_jobs("true"), 1);
}

static void so_is_a_plain_insert_of_one(void **state)
{
    (void)state;
#define INSERT "INSERT INTO horae_jobs (kind, "
    static const char *const cases[][2] = {
        {INSERT "priority) VALUES ('k', 10)", "-2 to 2"},
        {INSERT "order_name) VALUES ('k', '')", "order_name must"},
        {INSERT "group_name) VALUES ('k', '')", "group_name must"},
        {INSERT "is_last) VALUES ('k', true)", "needs a group"},
        {INSERT "is_last, group_name, order_name) VALUES ('k', true, 'g', 'o')", "have an order"},
        {INSERT "key, period, order_name) VALUES ('k', 'r', 1000, 'o')", "recurring job cannot"}};
    DEFAULT_REPLICA;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        connection *const db = rig_db();
        assert_false(database_run(db, cases[i][0], NULL));
        assert_mentions(database_error(db), cases[i][1]);
    }
    assert_int_equal(count_jobs("true"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(priorities_start_from_the_highest_across_kinds),
        rig_test(an_urgent_job_passes_a_backlog_that_is_being_drained),
        rig_test(a_kind_gets_more_than_its_share_while_its_jobs_are_the_more_urgent),
        rig_test(kinds_take_turns_within_a_priority),
        rig_test(a_retry_keeps_its_priority),
        rig_test(a_future_job_holds_up_no_lower_one_and_runs_when_it_is_due),
        rig_test(a_bad_place_is_refused_with_its_cause),
        rig_test(so_is_a_plain_insert_of_one),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
