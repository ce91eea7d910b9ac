/* A replica's upkeep as the minutes pass on a manual clock. */
#include "tests/store/sqlite/files.h"

static const int64_t MIDNIGHT = 1767225600; /* 2026-01-01 */

static horae_clock *manual;

/* Upkeep sets no alarm on such a clock, and is done when something else wakes the store. */
static void advance(const replica *one, horae_duration duration)
{
    assert_ok(horae_clock_advance(manual, duration));
    nudge(one);
    assert_ok(horae_clock_advance(manual, NOW));
}

static replica *start_on_clock(run_log *log)
{
    manual = new_clock(MIDNIGHT);
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.clock = manual});
    horae_clock_destroy(manual); /* the scheduler keeps it */
    HANDLE(one, "k", log, PLAINLY);
    advance(one, NOW);
    return one;
}

static void a_replica_writes_its_note_and_its_tallies_each_minute(void **state)
{
    (void)state;
    const replica *const one = start_on_clock(new_log(NULL, false));
    for (int minute = 0; minute < 3; minute++) {
        PUT(one, .kind = "k");
        PUT(one, .kind = "k", .delay = horae_seconds(10));
        advance(one, horae_seconds(59));
        assert_int_equal(sql_integer("SELECT seen FROM horae_replicas"),
                         MIDNIGHT * SECOND_US + minute * MINUTE_US);
        assert_int_equal(sql_integer("SELECT count(*) FROM horae_tallies"), minute);
        advance(one, horae_seconds(1));
    }
    assert_string_equal(sql_text("SELECT group_concat((minute / 60000000 %% 60) || ':' || runs)"
                                 " FROM horae_tallies"),
                        "0:2,1:2,2:2");
}

static void tallies_that_cannot_be_written_are_reported_once_and_kept(void **state)
{
    (void)state;
    const replica *const one = start_on_clock(new_log(NULL, false));
    sql("ALTER TABLE horae_tallies RENAME COLUMN runs TO hidden");
    for (int minute = 0; minute < 4; minute++) {
        PUT(one, .kind = "k");
        advance(one, horae_seconds(60));
        assert_int_equal(count_jobs("true"), 0);
        assert_int_equal(one->errors, minute > 0);
    }
    assert_mentions(last_message(one), "cannot write its tallies");
    sql("ALTER TABLE horae_tallies RENAME COLUMN hidden TO runs");
    advance(one, horae_seconds(60));
    assert_int_equal(sql_integer("SELECT sum(runs) FROM horae_tallies"), 4);
}

/* REPLACE deletes a row without firing a trigger, so the job behind that one is not woken. */
static void lose_a_wake_up(const replica *one)
{
    PUT(one, .kind = "other", .key = "first", .order = "o");
    PUT(one, .kind = "k", .order = "o");
    advance(one, NOW);
    sql("REPLACE INTO horae_jobs (kind, key) VALUES ('other', 'first')");
}

static void lost_wake_ups_are_found_after_a_minute_and_then_hourly(void **state)
{
    (void)state;
    run_log *const log = new_log(NULL, false);
    const replica *const one = start_on_clock(log);
    const int64_t seconds[] = {60, 3600};
    for (int i = 0; i < 2; i++) {
        lose_a_wake_up(one);
        advance(one, horae_seconds(seconds[i] - 1));
        assert_int_equal(log->started, i);
        advance(one, horae_seconds(1));
        assert_int_equal(log->started, i + 1);
    }
}

static void the_file_shrinks_after_a_backlog(void **state)
{
    (void)state;
    enum { MIB = 1 << 20 };
    const replica *const one = start_on_clock(new_log(NULL, false));
    sql("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120)"
        " INSERT INTO horae_jobs (kind, payload, due) SELECT 'k', zeroblob(100000), 0 FROM n;"
        "PRAGMA wal_checkpoint");
    advance(one, horae_seconds(59));
    assert_int_equal(count_jobs("true"), 0);
    assert_between(size_of(database_name()), 11 * MIB, 20 * MIB);
    advance(one, horae_seconds(1));
    assert_between(size_of(database_name()), 1, 2 * MIB);
    assert_string_equal(sql_text("PRAGMA integrity_check"), "ok");
    assert_int_equal(one->errors, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_replica_writes_its_note_and_its_tallies_each_minute),
        rig_test(tallies_that_cannot_be_written_are_reported_once_and_kept),
        rig_test(lost_wake_ups_are_found_after_a_minute_and_then_hourly),
        rig_test(the_file_shrinks_after_a_backlog),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
