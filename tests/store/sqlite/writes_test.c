/* The statements that change many rows at once, and how much a job's changes write. */
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/store/rig.h"

enum { LARGE = 1000000 };

static void enlarge_and_empty_the_log(void)
{
    sql("UPDATE horae_jobs SET payload = randomblob(%d)", LARGE);
    assert_int_equal(sql_integer("PRAGMA wal_checkpoint(TRUNCATE)"), 0);
}

static int64_t bytes_in_log(void)
{
    char name[4096];
    (void)snprintf(name, sizeof name, "%s",
                   sql_text("SELECT file || '-wal' FROM pragma_database_list WHERE name = 'main'"));
    struct stat log;
    assert_int_equal(stat(name, &log), 0);
    return log.st_size;
}

static void a_claim_a_renewal_and_a_delete_do_not_write_the_payload(void **state)
{
    (void)state;
    replica *const one = REPLICA(LONG_LEASE);
    PUT(one, .kind = "k");
    enlarge_and_empty_the_log();
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 1);
    renew_leases(one);
    assert_int_equal(count_jobs("claimed_at IS NOT NULL"), 1);
    log->let_go = 1;
    assert_eventually(count_jobs("true") == 0);
    assert_between(bytes_in_log(), 1, LARGE / 2);
}

static void nor_does_the_claim_of_a_job_that_was_put_for_a_given_time(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .at = {(now_us() - HOUR_US) * 1000});
    enlarge_and_empty_the_log();
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_between(bytes_in_log(), 1, LARGE / 2);
}

enum { MANY = 350 };

static void jobs_that_are_put_together_are_stored_as_if_one_by_one(void **state)
{
    (void)state;
    static horae_stored_job jobs[MANY];
    static int numbers[MANY];
    for (int i = 0; i < MANY; i++) {
        numbers[i] = i;
        jobs[i] = (horae_stored_job){.kind = i % 2 ? "odd" : "even",
                                     .payload = i % 7 ? &numbers[i] : NULL,
                                     .size = i % 7 ? sizeof *numbers : 0,
                                     .priority = (short)(i % 5 - 2),
                                     .order = i % 3 == 1 ? "an order" : NULL,
                                     .group = i % 6 < 2 ? "a group" : NULL,
                                     .last = i % 6 == 0,
                                     .delay = horae_seconds(i % 4 ? i : 0),
                                     .at = {i % 4 ? 0 : horae_hours(500000 + i).ns}};
    }
    uint64_t id;
    jobs[120].id = &id;
    jobs[225].key = "a key";
    replica *const one = DEFAULT_REPLICA;
    static const char copy[] =
        "SELECT row_number() OVER (ORDER BY id), kind, key, payload, due - written, written = 0,"
        " priority, order_name, group_name, is_last, state FROM horae_jobs";
    assert_ok(horae_store_put(one->store, jobs, MANY));
    assert_int_equal(sql_integer("SELECT count(*) FROM horae_jobs WHERE id < %" PRIu64, id), 120);
    sql("CREATE TEMP TABLE together AS %s; DELETE FROM horae_jobs", copy);
    for (int i = 0; i < MANY; i += 50)
        assert_ok(horae_store_put(one->store, jobs + i, 50));
    assert_int_equal(
        sql_integer("SELECT count(*) FROM (%s INTERSECT SELECT * FROM together)", copy), MANY);
}

static void many_jobs_are_put_on_a_connection_that_allows_few_parameters(void **state)
{
    (void)state;
    static horae_stored_job jobs[MANY];
    for (int i = 0; i < MANY; i++)
        jobs[i].kind = "k";
    replica *const one = DEFAULT_REPLICA;
    sqlite3_limit((sqlite3 *)rig_db(), SQLITE_LIMIT_VARIABLE_NUMBER, 20);
    assert_ok(database_put(one->store, rig_db(), jobs, MANY));
    assert_int_equal(count_jobs("true"), MANY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_claim_a_renewal_and_a_delete_do_not_write_the_payload),
        rig_test(nor_does_the_claim_of_a_job_that_was_put_for_a_given_time),
        rig_test(jobs_that_are_put_together_are_stored_as_if_one_by_one),
        rig_test(many_jobs_are_put_on_a_connection_that_allows_few_parameters),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
