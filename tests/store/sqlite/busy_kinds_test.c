/* With many kinds, a batch passes over those that have nothing due. It must miss no job. */
#include <stdio.h>

#include "tests/store/rig.h"

enum { KINDS = 40 };

static run_log *handle_many_kinds(const replica *self)
{
    run_log *const log = new_log(NULL, false);
    for (int i = 0; i < KINDS; i++) {
        char kind[16];
        (void)snprintf(kind, sizeof kind, "k%d", i);
        HANDLE(self, kind, log, PLAINLY);
    }
    return log;
}

static void a_kinds_only_job_is_found_wherever_it_waits(void **state)
{
    (void)state;
    static const char *const jobs[][2] = {{"crashes", "0"},      {"crashes", "1"},
                                          {"priority", "1"},     {"order_name", "'o'"},
                                          {"group_name", "'g'"}, {"state", "'running'"}};
    const replica *const one = DEFAULT_REPLICA;
    const run_log *const log = handle_many_kinds(one);
    for (int i = 0; i < (int)COUNT_OF(jobs); i++) {
        sql("INSERT INTO horae_jobs (kind, %s) VALUES ('k%d', %s)", jobs[i][0], 7 * i, jobs[i][1]);
        nudge(one);
        assert_eventually(log->ended == i + 1 && count_jobs("true") == 0);
    }
    PUT(one, .kind = "k5", .priority = 1, .delay = horae_ms(20));
    assert_eventually(log->ended == (int)COUNT_OF(jobs) + 1);
}

/* In UTF-16, SQLite sorts the first three before "k1", and strcmp does not. */
static void kinds_that_nobody_handles_hide_none(void **state)
{
    (void)state;
    sql("PRAGMA encoding = 'UTF-16le'; CREATE TABLE orders (n)");
    const replica *const one = DEFAULT_REPLICA;
    const run_log *const log = handle_many_kinds(one);
    insert_jobs(3, "kind", "char(256 + i)");
    PUT(one, .kind = "k1");
    assert_eventually(log->ended == 1);
    insert_jobs(KINDS, "kind", "'a' || i");
    PUT(one, .kind = "k9");
    assert_eventually(log->ended == 2);
}

static void a_kind_with_many_future_jobs_hides_no_other(void **state)
{
    (void)state;
    horae_clock *const clock = new_clock(1767225600);
    const replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.clock = clock});
    horae_clock_destroy(clock); /* the scheduler keeps it */
    for (int i = 0; i < 9; i++)
        PUT(one, .kind = "k1", .delay = horae_hours(1));
    PUT(one, .kind = "k10", .delay = horae_seconds(2));
    PUT(one, .kind = "k2", .delay = horae_seconds(3), .priority = 1);
    const run_log *const log = handle_many_kinds(one);
    for (int second = 1; second <= 3; second++) {
        assert_ok(horae_clock_advance(clock, horae_seconds(1)));
        assert_int_equal(log->ended, second - 1);
    }
}

static void thousands_of_kinds_that_nobody_handles_hide_none(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    insert_jobs(2000, "kind", "'a' || i");
    PUT(one, .kind = "k9");
    const run_log *const log = handle_many_kinds(one);
    assert_eventually(log->ended == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_kinds_only_job_is_found_wherever_it_waits),
        rig_test(kinds_that_nobody_handles_hide_none),
        rig_test(a_kind_with_many_future_jobs_hides_no_other),
        rig_test(thousands_of_kinds_that_nobody_handles_hide_none),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
