/* Stored format 2, which every later release must open and run. make_dump.c says what the dumps in
 * data/ hold. If the format changes before it is released, run make-dumps. */
#include <stdlib.h>

#include "tests/store/format1/dumps.h"

/* So a change to the tables needs a new version, and a migration. */
static void once_opened_its_tables_are_the_same_as_new_ones(void **state)
{
    (void)state;
    load_dump(2);
    close_replica(DEFAULT_REPLICA, NOW);
    assert_tables_are_as_new();
}

static void assert_recorded(const replica *self, const char *kind, horae_status outcome)
{
    horae_stored_run *runs;
    size_t count;
    assert_ok(horae_store_history(self->store, &(horae_store_filter){.kind = kind}, &runs, &count));
    assert_true(count > 0);
    assert_status(runs[count - 1].outcome, outcome);
    free(runs);
}

static void its_history_and_explanations_are_kept(void **state)
{
    (void)state;
    load_dump(2);
    replica *const one = REPLICA(.must_exist = true);
    assert_recorded(one, "done", HORAE_OK);
    assert_recorded(one, "periodic", HORAE_OK);
    assert_recorded(one, "first", HORAE_FAILED);
    assert_recorded(one, "lost", HORAE_INTERRUPTED);
    horae_stored_info *dead;
    size_t count;
    assert_ok(horae_store_jobs(one->store, "dead", 0, 9, &dead, &count));
    assert_true(count == 1 && dead->state == HORAE_STORED_DEAD && dead->last_error == 9);
    assert_string_equal(dead->explanation, "l'h\xc3\xb4te a dit non");
    assert_string_equal(dead->job.group, "import");
    free(dead);
}

static int note_saved(void *log, horae_run *run)
{
    const horae_stored_info *const job = horae_run_stored(run);
    return job->saved_size == 5 && memcmp(job->saved, "row\0007", 5) == 0 ? logged(log, run) : 1;
}

/* Waits for that many runs, and asserts that the last of them had this payload. */
static void assert_next(const run_log *log, int runs, const char *payload)
{
    assert_eventually(log->ended >= runs);
    assert_string_equal(log->runs[runs - 1].payload, payload);
}

static void every_job_goes_on_under_its_priority_order_limit_or_pause(void **state)
{
    (void)state;
    load_dump(2);
    /* Whatever the date is now, the lease and the wait for the retry have an hour left. */
    sql("UPDATE horae_jobs SET written = %" PRId64 ", due = %" PRId64
        " WHERE kind IN ('running', 'first')",
        now_us(), now_us() + HOUR_US);
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const log = new_log(NULL, false);
    static const char *const kinds[] = {"second",  "last", "limited", "paused",
                                        "running", "dead", "ranked"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        HANDLE(one, kinds[i], log, PLAINLY);
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = note_saved, .arg = log, .name = "first"}, NULL));
    assert_next(log, 1, "high");
    assert_next(log, 2, "plain");
    assert_next(log, 3, "low");

    sql("UPDATE horae_jobs SET due = %" PRId64 " WHERE kind = 'first'", now_us());
    nudge(one);
    assert_next(log, 4, "first");
    assert_int_equal(log->runs[3].attempt, 2);
    assert_next(log, 5, "second");

    assert_ok(horae_store_retry(one->store, (uint64_t)of_kind("id", "dead")));
    assert_next(log, 6, "dead");
    assert_next(log, 7, "last");

    assert_ok(horae_store_resume(one->store, "paused", NULL));
    assert_next(log, 8, "paused");

    sql("UPDATE horae_jobs SET due = %" PRId64 " WHERE kind = 'running'", now_us());
    nudge(one);
    assert_eventually(count_jobs("true") == 2); /* the recurring ones */
    assert_int_equal(log->started, 10);
    const bool swapped = strcmp(log->runs[8].payload, "limited") == 0;
    assert_string_equal(log->runs[8 + swapped].payload, "new");
    assert_string_equal(log->runs[9 - swapped].payload, "limited");
    assert_int_equal(one->errors + one->failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(once_opened_its_tables_are_the_same_as_new_ones),
        rig_test(its_history_and_explanations_are_kept),
        rig_test(every_job_goes_on_under_its_priority_order_limit_or_pause),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
