/* Jobs that come one at a time. Their hints name their kinds, and their claims are small. */
#include <libpq-fe.h>
#include <stdio.h>

#include "store/engine.h"
#include "tests/store/postgres/server.h"
#include "tests/store/rig.h"

/* Each of these jobs is put once the one before it is gone. After the first few, the worker acts
 * only on hints and polls. Returns how many of the puts were slow. */
static int64_t put_one_by_one(const replica *producer, int count)
{
    int64_t slow = 0;
    for (int i = 0; i < count; i++) {
        const int64_t began = horae_clock_now(NULL).ns;
        PUT(producer, .kind = "k");
        slow += horae_clock_now(NULL).ns - began >= HR_SLOW_PUT;
        assert_eventually(count_jobs("true") == 0);
    }
    return slow;
}

static void a_hint_makes_a_replica_look_only_for_its_kind(void **state)
{
    (void)state;
    enum { KINDS = 100, JOBS = 60, SCANS_IN_SURVEY = 3 * KINDS, SURVEYS_AT_START = 15 };
    /* A slow put and the next one each send HR_ANY_NEWS. Each costs a claim, a write and a
     * rewind. */
    enum { SURVEYS_FOR_SLOW_PUT = 6 };
    replica *const producer = DEFAULT_REPLICA, *const worker = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    sql("BEGIN; LOCK horae_jobs"); /* so that the handlers share their first batch */
    HANDLE(worker, "k", log, PLAINLY);
    for (int i = 1; i < KINDS; i++) {
        char kind[32];
        (void)snprintf(kind, sizeof kind, "kind %d", i);
        HANDLE(worker, kind, log, PLAINLY);
    }
    sql("COMMIT");
    const int64_t began = now_us();
    const int64_t slow_puts = put_one_by_one(producer, JOBS);
    close_replica(worker, HORAE_FOREVER);
    const int64_t polls = (now_us() - began) / SECOND_US;
    const int64_t surveys = SURVEYS_AT_START + 2 * polls + SURVEYS_FOR_SLOW_PUT * slow_puts;

    /* A session reports what it has done as it ends. */
    assert_eventually(sql_integer("SELECT n_tup_del FROM pg_stat_user_tables"
                                  " WHERE relname = 'horae_jobs'") == JOBS);
    assert_between(sql_integer("SELECT idx_scan FROM pg_stat_user_indexes"
                               " WHERE indexrelname = 'horae_jobs_due'"),
                   JOBS, JOBS + surveys * SCANS_IN_SURVEY);
}

static void a_pause_that_nobody_announced_stops_a_hinted_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    let_it_claim(one);
    put_one_by_one(one, 3);
    sql("INSERT INTO horae_rules (kind, group_name, paused_until) VALUES ('k', '', %" PRId64 ")",
        now_us() + HOUR_US);
    PUT(one, .kind = "k");
    let_it_claim(one);
    assert_int_equal(log->started, 3);
}

static void an_urgent_job_that_nobody_announced_passes_a_hinted_one(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 4);
    run_log *const log = new_log(NULL, false);
    run_log *const held = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    HANDLE(one, "plain", held, PLAINLY);
    HANDLE(one, "urgent", held, PLAINLY);
    put_one_by_one(one, 3);
    insert_jobs(100, "kind, priority", "'urgent', 1");
    PUT(one, .kind = "plain");
    assert_eventually(held->started == 4);
    assert_int_equal(count_jobs("kind = 'plain' AND fence = 0"), 1);
}

static bool has_heard_of_any_news(void)
{
    PGconn *const db = (PGconn *)rig_db();
    bool has = false;
    assert_true(PQconsumeInput(db));
    for (PGnotify *notice; (notice = PQnotifies(db)); PQfreemem(notice))
        has |= strcmp(notice->extra, "") == 0 || strcmp(notice->extra, "put -1") == 0;
    return has;
}

/* Its jobs may be older than any that a hint of their kind would have a replica look for. */
static void a_slow_put_makes_replicas_look_for_anything(void **state)
{
    (void)state;
    replica *const producer = DEFAULT_REPLICA;
    sql("CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN PERFORM pg_sleep(0.11); RETURN NULL; END $$;"
        "CREATE TRIGGER dawdle AFTER INSERT ON horae_jobs EXECUTE FUNCTION dawdle();"
        "LISTEN horae_jobs");
    for (int i = 0; i < 2; i++) {
        PUT(producer, .kind = "k");
        assert_eventually(has_heard_of_any_news());
    }
}

static atomic_long bytes_seen;

static int count_bytes(void *context, horae_run *run)
{
    (void)context;
    const horae_stored_job *const job = &horae_run_stored(run)->job;
    for (size_t i = 0; i < job->size; i++)
        bytes_seen += ((const unsigned char *)job->payload)[i];
    return 0;
}

static void payloads_arrive_whole_on_both_sides_of_a_small_claims_limit(void **state)
{
    (void)state;
    static const size_t sizes[] = {0, 7600, 7699, 7700, 7701, 8001, 10, 10, 200000, 200000, 1};
    static unsigned char ones[200000];
    memset(ones, 1, sizeof ones);
    replica *const one = DEFAULT_REPLICA;
    assert_ok(horae_store_handle(one->store, (horae_task){.fn = count_bytes, .name = "k"}, NULL));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        bytes_seen = 0;
        PUT(one, .kind = "k", .payload = ones, .size = sizes[i]);
        assert_eventually(count_jobs("true") == 0);
        assert_int_equal(bytes_seen, sizes[i]);
    }
    assert_int_equal(one->errors, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_hint_makes_a_replica_look_only_for_its_kind),
        rig_test(a_pause_that_nobody_announced_stops_a_hinted_job),
        rig_test(an_urgent_job_that_nobody_announced_passes_a_hinted_one),
        rig_test(a_slow_put_makes_replicas_look_for_anything),
        rig_test(payloads_arrive_whole_on_both_sides_of_a_small_claims_limit),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
