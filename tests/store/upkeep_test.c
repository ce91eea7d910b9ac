/* What a replica's upkeep does. It prunes soon after its start, so these tests need not wait for a
 * minute. sqlite/minutes_test.c has what comes later, on a manual clock. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tests/store/rig.h"

#define count_in(table_and_condition) sql_integer("SELECT count(*) FROM " table_and_condition)
#define NUMBERS "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "

static void begin_upkeep(const replica *one)
{
    HANDLE(one, "idle", new_log(NULL, false), PLAINLY);
}

static void a_replica_notes_its_kinds_until_it_closes(void **state)
{
    (void)state;
    const int64_t before = now_us();
    replica *const one = DEFAULT_REPLICA;
    const replica *const other = DEFAULT_REPLICA;
    sql("INSERT INTO horae_replicas VALUES (1, 'silent', '', 0, 0, %" PRId64 "),"
        " (2, 'future', '', 0, 0, %" PRId64 "), (3, 'recent', '', 0, 0, %" PRId64 ")",
        before - HOUR_US, before + HOUR_US, before - 2 * MINUTE_US);
    HANDLE(one, "a", new_log(NULL, false), PLAINLY);
    assert_eventually(count_in("horae_replicas WHERE kind = 'a'") == 1);
    assert_string_equal(sql_text("SELECT min(kind) FROM horae_replicas WHERE pid = 0"), "recent");
    assert_int_equal(count_in("horae_replicas"), 2);
    HANDLE(one, "b", new_log(NULL, false), PLAINLY);
    HANDLE(other, "a", new_log(NULL, false), PLAINLY);
    assert_eventually(sql_integer("SELECT count(*) FROM horae_replicas WHERE pid = %d"
                                  " AND host <> '' AND since >= %" PRId64 " AND seen >= %" PRId64,
                                  (int)getpid(), before, before) == 3);
    close_replica(one, NOW);
    assert_int_equal(count_in("horae_replicas WHERE pid <> 0"), 1);
    assert_int_equal(one->errors + other->errors, 0);
}

/* It takes 2 ms. Its payload says whether to fail, to snooze once, or to complete the job itself.
 */
static int act(void *db, horae_run *run)
{
    static atomic_int snoozes;
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    const char what = *(const char *)horae_run_stored(run)->job.payload;
    if (what == 's' && snoozes++ == 0) {
        horae_run_snooze(run, horae_ms(1));
        return 1;
    }
    if (what == 'c')
        return !database_run(db, "BEGIN", NULL) || database_complete(run, db) != HORAE_OK ||
               !database_run(db, "COMMIT", NULL);
    return what == 'f';
}

static void every_run_is_tallied_by_the_close_even_with_no_history(void **state)
{
    (void)state;
    replica *const one = REPLICA(.keep_history = horae_ns(-1));
    connection *const db = database_connect(database_name());
    const horae_job_options twice = {POLICY(.max_attempts = 2, .first_backoff = horae_ms(1))};
    assert_ok(horae_store_handle(one->store, (horae_task){.fn = act, .name = "k"}, &twice));
    assert_ok(
        horae_store_handle(one->store, (horae_task){.fn = act, .arg = db, .name = "own"}, NULL));
    const int64_t before = now_us();
    PUT(one, .kind = "k", TEXT("ok"), .at = {(before - HOUR_US) * 1000});
    PUT(one, .kind = "k", TEXT("fail"));
    PUT(one, .kind = "k", TEXT("snooze"));
    PUT(one, .kind = "own", TEXT("complete"));
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    close_replica(one, HORAE_FOREVER);
    database_disconnect(db);
#define TALLY(what, kind) sql_integer("SELECT " what " FROM horae_tallies WHERE kind = '" kind "'")
    assert_true(TALLY("sum(runs)", "k") == 4 && TALLY("sum(failures)", "k") == 2);
    assert_true(TALLY("sum(runs)", "own") == 1 && TALLY("sum(failures)", "own") == 0);
    assert_true(TALLY("sum(total_run)", "k") >= 8000 && TALLY("max(longest_run)", "own") >= 2000);
    assert_between(TALLY("max(longest_wait)", "k"), HOUR_US, TALLY("sum(total_wait)", "k"));
    assert_between(TALLY("minute", "own"), before - before % MINUTE_US, now_us());
    assert_int_equal(TALLY("minute", "own") % MINUTE_US, 0);
}

static void the_tallies_of_many_kinds_are_all_written(void **state)
{
    (void)state;
    enum { KINDS = 120 };
    replica *const one = DEFAULT_REPLICA;
    sql(NUMBERS "INSERT INTO horae_jobs (kind) SELECT 'k' || i FROM n", KINDS);
    for (int i = 1; i <= KINDS; i++) {
        char kind[16];
        (void)snprintf(kind, sizeof kind, "k%d", i);
        assert_ok(horae_store_handle(one->store, (horae_task){.fn = succeed, .name = kind}, NULL));
    }
    assert_eventually(count_jobs("true") == 0 && count_in("horae_replicas") == KINDS);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_in("horae_tallies WHERE runs = 1"), KINDS);
}

/* That many runs, which ended 1, 2 and so on after `since`. They are a schedule's if the key begins
 * with c or p. */
static void insert_runs(const char *kind, const char *key, int count, int since, int64_t expires)
{
    sql(NUMBERS "INSERT INTO horae_history (kind, key, slot, ended, job, fence, attempt, due,"
                "   started, outcome, error, expires)"
                " SELECT '%s', nullif('%s', ''), %d, %d + i, 1, 1, 1, 0, 0, 'ok', 0, %" PRId64
                " FROM n",
        count, kind, key, *key == 'c' || *key == 'p', since, expires);
}

static void the_history_of_every_kind_is_pruned_by_age_and_by_number(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    const int64_t later = now_us() + HOUR_US;
    insert_runs("aged", "", 3, 0, later);
    insert_runs("aged", "", 20, 100, now_us());
    insert_runs("long", "", 15100, 0, later);
    insert_runs("mixed", "cron", 7, 0, later);
    insert_runs("mixed", "periodic", 50, 100, later);
    insert_runs("mixed", "one-off", 10200, 1000, later);
    sql("UPDATE horae_history SET key = key || ended WHERE key = 'one-off'");
    insert_runs("old", "", 1, 0, now_us());
    begin_upkeep(one);
    assert_eventually(count_in("horae_history WHERE kind = 'old'") == 0);
    assert_int_equal(count_in("horae_history WHERE kind = 'aged'"), 3);
    assert_int_equal(count_in("horae_history WHERE kind = 'long'"), 10000);
    assert_int_equal(count_in("horae_history WHERE kind = 'long' AND ended > 5100"), 10000);
    assert_int_equal(count_in("horae_history WHERE kind = 'mixed'"), 10000);
    assert_int_equal(count_in("horae_history WHERE key IN ('cron', 'periodic')"), 57);
    assert_int_equal(count_in("horae_history WHERE kind = 'mixed' AND ended > 1257"), 9943);
    assert_int_equal(one->errors, 0);
}

static int give_error(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    return 1;
}

/* A round prunes the kind `a` before `k`, and `z` after it. So those show which rounds have been.
 */
static void an_outage_has_its_history_pruned_early(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    insert_runs("k", "", 9999, 0, now_us() + HOUR_US);
    insert_runs("z", "", 1, 0, now_us());
    const horae_job_options once = {POLICY(.max_attempts = 1)};
    assert_ok(horae_store_handle(one->store, (horae_task){.fn = give_error, .name = "k"}, &once));
    assert_eventually(count_in("horae_history WHERE kind = 'z'") == 0);
    insert_runs("a", "", 1, 0, now_us());
    sql(NUMBERS "INSERT INTO horae_jobs (kind) SELECT 'k' FROM n", 5000); /* in one minute or two */
    nudge(one);
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    assert_eventually(count_in("horae_history WHERE kind = 'k'") < 14999);
    assert_true(count_in("horae_history WHERE kind = 'k'") >= 10000);
    assert_int_equal(count_in("horae_history WHERE kind = 'a'"), 1);
    assert_int_equal(count_in("horae_history WHERE outcome = 'failed'"), 5000);
}

static void insert_stale_rows(void)
{
    const int64_t now = now_us();
    sql(NUMBERS "INSERT INTO horae_tallies"
                " SELECT %" PRId64 " - i * %" PRId64 ", 'k', 1, i, 1, 0, 0, 0, 0, 0 FROM n",
        30, now + HOUR_US / 2, HOUR_US);
    sql("INSERT INTO horae_rules (kind, group_name, paused_until, most, spacing) VALUES"
        " ('over', '', %" PRId64 ", 0, 0), ('', 'over', 1, 0, 0), ('', 'limit', 1, 1, 0),"
        " ('rate', '', 1, 0, 1), ('paused', '', %" PRId64 ", 0, 0)",
        now, now + HOUR_US);
}

static void old_tallies_and_pauses_that_are_over_are_deleted(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    insert_stale_rows();
    begin_upkeep(one);
    assert_eventually(count_in("horae_tallies") == 25 && count_in("horae_rules") == 3);
    assert_int_equal(sql_integer("SELECT max(part) FROM horae_tallies"), 25);
    assert_int_equal(count_in("horae_rules WHERE 'over' IN (kind, group_name)"), 0);
}

static void a_duty_that_is_refused_is_reported_and_stops_nothing_else(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    insert_stale_rows();
#define ON_NOTE "CREATE TRIGGER stop BEFORE INSERT ON horae_replicas FOR EACH ROW"
    if (database_is_postgres)
        sql("CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE 'no notes'; END $$;" ON_NOTE " EXECUTE FUNCTION stop()");
    else
        sql(ON_NOTE " BEGIN SELECT RAISE(ABORT, 'no notes'); END");
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(one->errors == 1 && count_in("horae_rules") == 3);
    assert_mentions(last_message(one), "cannot note that this replica is alive");
    assert_mentions(last_message(one), "no notes");
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(one->errors, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_replica_notes_its_kinds_until_it_closes),
        rig_test(every_run_is_tallied_by_the_close_even_with_no_history),
        rig_test(the_tallies_of_many_kinds_are_all_written),
        rig_test(the_history_of_every_kind_is_pruned_by_age_and_by_number),
        rig_test(an_outage_has_its_history_pruned_early),
        rig_test(old_tallies_and_pauses_that_are_over_are_deleted),
        rig_test(a_duty_that_is_refused_is_reported_and_stops_nothing_else),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
