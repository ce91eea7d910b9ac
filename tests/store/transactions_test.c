/* Putting and completing jobs inside the application's own transaction. */
#include "tests/store/rig.h"

static void a_put_commits_or_rolls_back_with_the_transaction(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    sql("BEGIN");
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k", TEXT("undone")), 1));
    sql("ROLLBACK; BEGIN");
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k", .key = "a", TEXT("done")), 1));
    assert_int_equal(count_jobs("true"), 1);
    assert_int_equal(log->started, 0);
    sql("COMMIT");
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 1);
    assert_string_equal(log->runs[0].payload, "done");
}

static void outside_a_transaction_it_commits_at_once(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "k"), 1));
    assert_ok(horae_store_remove(one->store, (uint64_t)column("id")));
    assert_status(database_put(one->store, NULL, JOB(.kind = "k"), 1), HORAE_INVALID);
}

static void a_put_on_the_wrong_database_says_so(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("DROP TABLE horae_jobs");
    assert_status(database_put(one->store, rig_db(), JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
    assert_mentions(last_message(one), "horae_jobs");
    assert_int_equal(sql_integer("SELECT 1"), 1); /* the connection is as it was */
}

/* A handler that writes a receipt and completes its job, in one transaction. */
typedef struct {
    run_log *before, *after; /* each run is logged, and so may be held, at both ends */
    int rollbacks;           /* how many runs roll back though they could commit */
    bool careless;           /* it does not look at whether it committed */
    atomic_int too_late;
    atomic_int retries; /* a bit for each attempt of which `on_retry` was told */
} clerk;

static int write_receipt(void *context, horae_run *run)
{
    clerk *const self = context;
    logged(self->before, run);
    connection *const db = database_connect(database_name());
    const bool written = database_run(db, "BEGIN; INSERT INTO receipts VALUES (1)", NULL);
    const horae_status status = written ? database_complete(run, db) : HORAE_FAILED;
    const bool commits = status == HORAE_OK && self->before->ended > self->rollbacks;
    const bool committed = database_run(db, commits ? "COMMIT" : "ROLLBACK", NULL) && commits;
    database_disconnect(db);
    self->too_late += status == HORAE_TOO_LATE;
    return logged(self->after, run) || !(committed || self->careless);
}

static void count_retry(void *self, unsigned attempt, int error, horae_duration wait)
{
    (void)error, (void)wait;
    ((clerk *)self)->retries |= 1 << attempt;
}

static clerk *hire_clerk(const replica *self, run_log *before, run_log *after, int rollbacks)
{
    static clerk hired;
    hired = (clerk){.before = before, .after = after, .rollbacks = rollbacks};
    sql("CREATE TABLE receipts (n integer)");
    assert_ok(horae_store_handle(
        self->store, (horae_task){.fn = write_receipt, .arg = &hired, .name = "k"},
        &(horae_job_options){
            POLICY(.max_attempts = 5, .first_backoff = horae_ms(1), .on_retry = count_retry)}));
    return &hired;
}

#define RECEIPTS sql_integer("SELECT count(*) FROM receipts")

static void a_completed_job_is_done_whatever_its_handler_then_returns(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const after = new_log("1", true);
    const clerk *const hired = hire_clerk(one, new_log(NULL, false), after, 0);
    PUT(one, .kind = "k");
    assert_eventually(after->started == 1);
    assert_int_equal(count_jobs("true"), 0);
    after->let_go = 9;
    close_replica(one, HORAE_FOREVER);
    assert_true(RECEIPTS == 1 && count_jobs("true") == 0);
    assert_true(hired->retries == 0 && one->failures == 0 && one->errors == 0);
}

static void a_completion_that_is_rolled_back_is_retried(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const before = new_log(NULL, false);
    const clerk *const hired = hire_clerk(one, before, new_log(NULL, false), 2);
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("true") == 0);
    close_replica(one, HORAE_FOREVER);
    assert_true(RECEIPTS == 1 && before->runs[2].attempt == 3);
    assert_true(hired->retries == (1 << 1 | 1 << 2) && one->errors == 0);
}

static void a_stale_holder_cannot_complete(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const before = new_log(NULL, true);
    const clerk *const hired = hire_clerk(one, before, new_log(NULL, false), 0);
    PUT(one, .kind = "k");
    assert_eventually(before->started == 1);
    sql("UPDATE horae_jobs SET fence = fence + 1");
    before->let_go++;
    close_replica(one, HORAE_FOREVER);
    assert_true(hired->too_late == 1 && RECEIPTS == 0);
    assert_int_equal(count_jobs("state = 'running' AND attempts = 0"), 1);
}

static void completing_a_recurring_job_moves_it_on(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const after = new_log(NULL, true);
    hire_clerk(one, new_log(NULL, false), after, 0);
    PUT(one, .kind = "k", .key = "a", .period = horae_hours(1));
    assert_eventually(after->started == 1);
    const int64_t next = column("due");
    assert_true(next > now_us() + HOUR_US / 2);
    after->let_go++;
    close_replica(one, HORAE_FOREVER);
    assert_true(RECEIPTS == 1 && column("due") == next && count_jobs("state = 'waiting'") == 1);
}

static void completing_a_replaced_job_makes_way_for_the_new_one(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const before = new_log(NULL, true);
    hire_clerk(one, before, new_log(NULL, false), 0);
    PUT(one, .kind = "k", .key = "a");
    assert_eventually(before->started == 1);
    PUT(one, .kind = "k", .key = "a");
    before->let_go = 9;
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(RECEIPTS, 2);
}

static int complete_with_no_transaction(void *log, horae_run *run)
{
    connection *const db = database_connect(database_name());
    const horae_status status = database_complete(run, db);
    database_disconnect(db);
    logged(log, run);
    return (int)status;
}

static void completing_outside_a_transaction_is_refused(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, false);
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = complete_with_no_transaction, .arg = log, .name = "k"},
        NULL));
    PUT(one, .kind = "k");
    assert_eventually(log->ended >= 1);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(column("last_error"), HORAE_INVALID);
    assert_mentions(last_message(one), "no open transaction");
}

static void returning_0_does_not_make_up_for_a_rollback(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    clerk *const hired = hire_clerk(one, new_log(NULL, false), new_log(NULL, false), 2);
    hired->careless = true;
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("true") == 0);
    close_replica(one, HORAE_FOREVER);
    assert_true(RECEIPTS == 1 && hired->retries == (1 << 1 | 1 << 2) && one->failures == 0);
    assert_mentions(last_message(one), "did not commit its completion");
}

static void a_job_that_never_commits_its_completion_ends_dead(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const before = new_log(NULL, false);
    hire_clerk(one, before, new_log(NULL, false), 99)->careless = true;
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("state = 'dead'") == 1 || count_jobs("true") == 0);
    close_replica(one, HORAE_FOREVER);
    assert_true(before->started == 5 && column("attempts") == 5);
    assert_true(one->failures == 1 && one->last_failure == HORAE_STORE_FAILED);
}

static void a_completion_that_is_rolled_back_at_a_close_loses_no_job(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const after = new_log(NULL, true);
    hire_clerk(one, new_log(NULL, false), after, 99)->careless = true;
    PUT(one, .kind = "k");
    assert_eventually(after->started == 1);
    after->let_go = 99;
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("state <> 'running'"), 1);
}

typedef struct {
    horae_store *store;
    const char *kind;
    int made;
} producer;

enum { PUTS_EACH = 30 };

static void *put_many(void *context)
{
    producer *const self = context;
    for (int i = 0; i < PUTS_EACH; i++)
        self->made += horae_store_put(self->store, JOB(.kind = self->kind), 1) == HORAE_OK;
    return NULL;
}

static void a_put_that_is_rejected_fails_none_that_share_its_commit(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("CREATE UNIQUE INDEX only_one ON horae_jobs (kind) WHERE kind = 'single'");
    producer producers[6];
    pthread_t threads[COUNT_OF(producers)];
    for (size_t i = 0; i < COUNT_OF(producers); i++) {
        producers[i] = (producer){.store = one->store, .kind = i == 0 ? "single" : "k"};
        threads[i] = spawn(put_many, &producers[i]);
    }
    for (size_t i = 0; i < COUNT_OF(producers); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(producers); i++)
        assert_int_equal(producers[i].made, i == 0 ? 1 : PUTS_EACH);
    assert_int_equal(count_jobs("true"), 1 + (COUNT_OF(producers) - 1) * PUTS_EACH);
}

static void among_many_rollbacks_each_job_commits_once_or_ends_dead(void **state)
{
    (void)state;
    enum { JOBS = 60 };
    horae_stored_job jobs[JOBS];
    for (int i = 0; i < JOBS; i++)
        jobs[i] = (horae_stored_job){.kind = "k"};
    replica *const one = REPLICA(.concurrency = 4);
    hire_clerk(one, new_log(NULL, false), new_log(NULL, false), 2 * JOBS)->careless = true;
    assert_ok(horae_store_put(one->store, jobs, JOBS));
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(RECEIPTS + count_jobs("true"), JOBS);
    assert_int_equal(one->failures, count_jobs("true"));
}

typedef struct {
    clerk clerk;
    run_log *slow;
} office;

/* By the size of its payload, a job is tiny, writes a receipt, or is slow. */
static int do_as_told(void *context, horae_run *run)
{
    office *const self = context;
    const size_t size = horae_run_stored(run)->job.size;
    return size == 0 ? 0 : size == 1 ? write_receipt(&self->clerk, run) : logged(self->slow, run);
}

static void a_rollback_counts_though_a_slow_job_has_taken_its_place(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    static office self;
    self = (office){{new_log(NULL, false), new_log(NULL, false), .rollbacks = 99},
                    new_log(NULL, true)};
    sql("CREATE TABLE receipts (n integer)");
    horae_stored_job jobs[21];
    for (size_t i = 0; i < 21; i++)
        jobs[i] = (horae_stored_job){.kind = "k", .payload = "xx", .size = i < 19 ? 0 : i - 18};
    assert_ok(horae_store_put(one->store, jobs, 21));
    assert_ok(horae_store_handle(one->store,
                                 (horae_task){.fn = do_as_told, .arg = &self, .name = "k"},
                                 &(horae_job_options){POLICY(.max_attempts = 1)}));
    assert_eventually(count_jobs("state = 'dead'") == 1);
    assert_int_equal(self.clerk.before->started, 1);
    close_replica(one, NOW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_put_commits_or_rolls_back_with_the_transaction),
        rig_test(outside_a_transaction_it_commits_at_once),
        rig_test(a_put_on_the_wrong_database_says_so),
        rig_test(a_completed_job_is_done_whatever_its_handler_then_returns),
        rig_test(a_completion_that_is_rolled_back_is_retried),
        rig_test(a_stale_holder_cannot_complete),
        rig_test(completing_a_recurring_job_moves_it_on),
        rig_test(completing_a_replaced_job_makes_way_for_the_new_one),
        rig_test(completing_outside_a_transaction_is_refused),
        rig_test(returning_0_does_not_make_up_for_a_rollback),
        rig_test(a_job_that_never_commits_its_completion_ends_dead),
        rig_test(a_completion_that_is_rolled_back_at_a_close_loses_no_job),
        rig_test(a_rollback_counts_though_a_slow_job_has_taken_its_place),
        rig_test(a_put_that_is_rejected_fails_none_that_share_its_commit),
        rig_test(among_many_rollbacks_each_job_commits_once_or_ends_dead),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
