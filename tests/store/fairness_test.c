/* What is slow, stuck or locked holds up nothing else. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/rig.h"

static void insert_many(const char *kind, int count)
{
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "'%s'", kind);
    insert_jobs(count, "kind", quoted);
}

static horae_group *new_group(const replica *self, horae_group_options options)
{
    horae_group *group;
    assert_ok(horae_group_create(horae_scheduler_executor(self->scheduler), &options, &group));
    return group;
}

/* Checks that a backlog in that group takes only `claims` jobs, of which one starts. */
static void assert_not_hoarded(replica *self, horae_group *group, int claims)
{
    run_log *const slow = new_log(NULL, true);
    run_log *const other = new_log(NULL, false);
    insert_many("slow", 100);
    HANDLE(self, "slow", slow, .group = group);
    assert_eventually(slow->started == 1 && count_jobs("state = 'running'") >= claims);
    insert_many("other", 100);
    HANDLE(self, "other", other, PLAINLY);
    assert_eventually(other->ended == 100);
    assert_int_equal(count_jobs("kind = 'slow' AND fence > 0"), claims);
    close_replica(self, NOW);
    horae_group_destroy(group);
}

static void a_group_with_a_limit_takes_no_more_slots_than_that(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    assert_not_hoarded(one, new_group(one, (horae_group_options){.limit = 1}), 1);
}

static void nor_does_one_inside_an_ordered_group(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_group *const outer = new_group(one, (horae_group_options){.ordered = true});
    assert_not_hoarded(one, new_group(one, (horae_group_options){.limit = 9, .parent = outer}), 1);
    horae_group_destroy(outer);
}

static void a_group_with_a_rate_has_one_job_wait_for_it(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    assert_not_hoarded(one, new_group(one, (horae_group_options){.interval = horae_hours(1)}), 2);
}

static void a_rate_does_not_limit_how_many_run_at_once(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = new_group(one, (horae_group_options){.interval = horae_ms(1)});
    run_log *const log = new_log(NULL, true);
    insert_many("k", 300);
    HANDLE(one, "k", log, .group = group);
    assert_eventually(log->started == 8);
    log->let_go = 300;
    assert_eventually(count_jobs("true") == 0);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

/* The kinds share a group of one, in which the job after 300 quick ones never ends. */
static void assert_another_kind_runs_beside(const char *const kinds[], size_t count)
{
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = new_group(one, (horae_group_options){.limit = 1});
    run_log *const log = new_log(NULL, true);
    run_log *const other = new_log(NULL, false);
    log->let_go = 300;
    for (size_t i = 0; i < count; i++)
        insert_many(kinds[i], 1000);
    for (size_t i = 0; i < count; i++)
        HANDLE(one, kinds[i], log, .group = group);
    assert_eventually(log->started == 301);
    PUT(one, .kind = "other");
    HANDLE(one, "other", other, PLAINLY);
    assert_eventually(other->ended == 1);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

static void a_group_whose_jobs_turn_slow_leaves_slots_for_other_kinds(void **state)
{
    (void)state;
    assert_another_kind_runs_beside((const char *[]){"k"}, 1);
}

static void nor_do_two_kinds_in_such_a_group_take_them_all(void **state)
{
    (void)state;
    assert_another_kind_runs_beside((const char *[]){"a", "b"}, 2);
}

/* Checks that once the group has stalled, after that many starts, it holds only one job. */
static void assert_prefetched_jobs_go_back(horae_group_options options, int starts)
{
    replica *const one = REPLICA(.lease = horae_hours(1));
    horae_group *const group = new_group(one, options);
    run_log *const log = new_log(NULL, true);
    log->let_go = 300;
    insert_many("k", 1000);
    HANDLE(one, "k", log, .group = group);
    assert_eventually(log->started == starts && count_jobs("true") == 1000 - 300);
    assert_eventually(count_jobs("state = 'running'") == 1);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

static void a_group_whose_jobs_turn_slow_gives_back_what_was_prefetched(void **state)
{
    (void)state;
    assert_prefetched_jobs_go_back((horae_group_options){.limit = 1}, 301);
}

static void so_does_a_group_that_has_used_up_its_burst(void **state)
{
    (void)state;
    assert_prefetched_jobs_go_back((horae_group_options){.interval = horae_hours(1), .burst = 300},
                                   300);
}

static int wait_at_gate(void *at, horae_run *run)
{
    (void)run;
    gate_pass(at);
    return 0;
}

static int count_and_sleep_briefly(void *runs, horae_run *run)
{
    ++*(atomic_int *)runs;
    return horae_run_sleep(run, horae_ms(2)) != HORAE_OK;
}

static void but_a_job_that_waits_in_a_group_inside_a_busy_one_keeps_its_place(void **state)
{
    (void)state;
    static test_gate blocker;
    static atomic_int quick_runs;
    replica *const one = REPLICA(.lease = horae_hours(1));
    horae_group *const parent = new_group(one, (horae_group_options){.limit = 3});
    horae_group *const child = new_group(one, (horae_group_options){.limit = 1, .parent = parent});
    assert_ok(horae_group_submit(child, (horae_task){.fn = wait_at_gate, .arg = &blocker}, NULL));
    gate_await(&blocker, 1);
    insert_many("waits", 1);
    insert_many("quick", 3000);
    HANDLE(one, "waits", new_log(NULL, false), .group = child);
    assert_eventually(horae_group_pending(child) == 2);
    const int64_t fence = column("max(CASE WHEN kind = 'waits' THEN fence END)");
    assert_ok(horae_store_handle(
        one->store,
        (horae_task){.fn = count_and_sleep_briefly, .arg = &quick_runs, .name = "quick"},
        &(horae_job_options){.group = parent}));
    assert_eventually(quick_runs >= 800);
    const int64_t kept = count_jobs("kind = 'waits' AND state = 'running'") == 1
                             ? column("max(CASE WHEN kind = 'waits' THEN fence END)")
                             : 0;
    gate_open(&blocker);
    close_replica(one, NOW);
    horae_group_destroy(child);
    horae_group_destroy(parent);
    assert_int_equal(kept, fence);
}

static void kinds_in_one_group_share_its_permits_and_take_turns(void **state)
{
    (void)state;
    static const char *const kinds[] = {"a", "b", "c", "d"};
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = new_group(one, (horae_group_options){.limit = 4});
    run_log *const log = new_log(NULL, true);
    run_log *const other = new_log(NULL, false);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        insert_many(kinds[i], 200);
        HANDLE(one, kinds[i], log, .group = group);
    }
    assert_eventually(log->started == 4);
    HANDLE(one, "other", other, PLAINLY);
    PUT(one, .kind = "other");
    assert_eventually(count_jobs("kind = 'other'") == 0 && count_jobs("state = 'running'") == 4);
    log->let_go = 100;
    assert_eventually(log->ended == 100);
    close_replica(one, NOW);
    assert_true(sql_integer("SELECT max(n) FROM (SELECT count(*) AS n FROM horae_jobs "
                            "GROUP BY kind) AS each") < 200);
    horae_group_destroy(group);
}

/* Runs are counted until each of the three kinds has had three. */
static atomic_int runs_of_kind[3];

static bool each_has_run_thrice(void)
{
    return runs_of_kind[0] >= 3 && runs_of_kind[1] >= 3 && runs_of_kind[2] >= 3;
}

static int count_and_sleep(void *runs, horae_run *run)
{
    *(atomic_int *)runs += !each_has_run_thrice();
    return horae_run_sleep(run, horae_ms(130)) != HORAE_OK;
}

/* A replica that keeps hearing of jobs prefetches one of each kind. The third has waited for too
 * long before the first two have ended, and goes back. */
static void a_kind_whose_job_is_given_back_is_not_passed_over(void **state)
{
    (void)state;
    static const char *const kinds[] = {"a", "b", "c"};
    atomic_int *const runs = runs_of_kind;
    replica *const one = REPLICA(.concurrency = 1);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        insert_many(kinds[i], 15);
        assert_ok(horae_store_handle(
            one->store, (horae_task){.fn = count_and_sleep, .arg = &runs[i], .name = kinds[i]},
            NULL));
    }
    assert_eventually((nudge(one), each_has_run_thrice()));
    assert_true(runs[0] + runs[1] + runs[2] < 20);
}

static void a_group_is_asked_each_time_what_it_can_start(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = new_group(one, (horae_group_options){.limit = 1});
    run_log *const log = new_log(NULL, true);
    run_log *const other = new_log(NULL, false);
    horae_group_pause(group, HORAE_FOREVER);
    insert_many("k", 9);
    HANDLE(one, "k", log, .group = group);
    HANDLE(one, "other", other, PLAINLY);
    PUT(one, .kind = "other");
    assert_eventually(count_jobs("kind = 'other'") == 0);
    assert_int_equal(count_jobs("fence <> 0"), 0);
    horae_group_resume(group);
    assert_eventually(log->started == 1);
    assert_ok(horae_group_set_limits(group, &(horae_limits){.limit = 3}));
    assert_eventually(log->started == 3);
    assert_int_equal(count_jobs("fence <> 0"), 3);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

static void a_replica_claims_only_for_the_workers_that_it_has(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.threads = 2});
    run_log *const log = new_log(NULL, true);
    insert_many("k", 10);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 2);
    assert_int_equal(count_jobs("fence <> 0"), 2);
    assert_ok(horae_executor_resize(horae_scheduler_executor(one->scheduler), 5, 5));
    assert_eventually(log->started == 5);
    assert_int_equal(count_jobs("fence <> 0"), 5);
}

typedef struct {
    horae_future *future;
    atomic_int runs;
} deferrer;

static int defer(void *context, horae_run *run)
{
    deferrer *const self = context;
    self->runs++;
    return horae_run_finish_with(run, self->future) != HORAE_OK;
}

static void deferred_runs_need_no_worker(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.threads = 1});
    static deferrer self;
    horae_promise *promise;
    assert_ok(horae_promise_create(&promise, &self.future));
    insert_many("k", 20);
    assert_ok(
        horae_store_handle(one->store, (horae_task){.fn = defer, .arg = &self, .name = "k"}, NULL));
    assert_eventually(self.runs == 16);
    assert_int_equal(count_jobs("fence <> 0"), 16);
    horae_promise_set(promise, NULL, NULL);
    assert_eventually(count_jobs("true") == 0);
    horae_promise_release(promise);
    horae_future_release(self.future);
}

static int block_worker(void *gate, horae_run *run)
{
    (void)run;
    gate_pass(gate);
    return 0;
}

static void a_scheduler_that_is_busy_with_other_work_lets_its_claims_go(void **state)
{
    (void)state;
    static test_gate gate;
    replica *const busy = start_replica((horae_store_options){.lease = horae_seconds(3)},
                                        (horae_scheduler_options){.threads = 1});
    assert_ok(
        horae_schedule(busy->scheduler, (horae_task){.fn = block_worker, .arg = &gate}, NOW, NULL));
    gate_await(&gate, 1);
    run_log *const log = new_log(NULL, false);
    HANDLE(busy, "k", log, PLAINLY);
    PUT(busy, .kind = "k");
    assert_eventually(count_jobs("fence <> 0") == 1);
    HANDLE(DEFAULT_REPLICA, "k", log, PLAINLY);
    assert_eventually(log->ended == 1);
    gate_open(&gate);
}

static void the_default_scheduler_runs_sixteen_at_once(void **state)
{
    (void)state;
    replica *const one = start_replica((horae_store_options){0}, (horae_scheduler_options){0});
    run_log *const log = new_log(NULL, true);
    insert_many("k", 20);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->started == 16);
    assert_int_equal(count_jobs("fence <> 0"), 16);
}

static int expect_next_id(void *latest, horae_run *run)
{
    const uint64_t id = horae_run_stored(run)->id;
    return atomic_exchange((_Atomic uint64_t *)latest, id) > id;
}

static void an_ordered_group_gets_a_backlog_in_order(void **state)
{
    (void)state;
    static _Atomic uint64_t latest;
    replica *const one = DEFAULT_REPLICA;
    horae_group *const group = new_group(one, (horae_group_options){.ordered = true});
    insert_many("k", 1500);
    assert_ok(horae_store_handle(one->store,
                                 (horae_task){.fn = expect_next_id, .arg = &latest, .name = "k"},
                                 &(horae_job_options){.group = group, POLICY(.max_attempts = 1)}));
    assert_eventually(count_jobs("state <> 'dead'") == 0);
    assert_int_equal(count_jobs("true"), 0);
    close_replica(one, NOW);
    horae_group_destroy(group);
}

static int take_a_moment(void *arg, horae_run *run)
{
    (void)arg;
    return horae_run_sleep(run, horae_ms(2)) != HORAE_OK;
}

static void a_suspect_is_not_starved_by_jobs_that_are_prefetched(void **state)
{
    (void)state;
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const suspect = new_log(NULL, false);
    insert_many("flood", 30000);
    HANDLE(one, "suspect", suspect, PLAINLY);
    assert_ok(
        horae_store_handle(one->store, (horae_task){.fn = take_a_moment, .name = "flood"}, NULL));
    assert_eventually(count_jobs("true") < 30000 - 20);
    for (int i = 1; i <= 3; i++) {
        sql("INSERT INTO horae_jobs (kind, crashes) VALUES ('suspect', 2)");
        assert_eventually(suspect->ended == i);
    }
    assert_true(count_jobs("kind = 'flood'") > 0);
}

static void wait_in_hook(void *gate, const horae_run_info *info)
{
    (void)info;
    gate_pass(gate);
}

static void a_slow_failure_hook_holds_up_no_batch(void **state)
{
    (void)state;
    static test_gate gate;
    replica one = {.scheduler = new_scheduler((horae_scheduler_options){
                       .threads = 2, .hooks = {.failed = wait_in_hook, .context = &gate}})};
    assert_ok(database_open(database_name(), &(horae_store_options){.scheduler = one.scheduler},
                            &one.store));
    sql("INSERT INTO horae_jobs (kind, state, crashes) VALUES ('k', 'running', 4)");
    run_log *const log = new_log(NULL, false);
    HANDLE(&one, "k", log, PLAINLY);
    gate_await(&gate, 1);
    PUT(&one, .kind = "k");
    assert_eventually(log->ended == 1);
    gate_open(&gate);
    assert_eventually(count_jobs("state = 'dead'") == 1);
    close_replica(&one, NOW);
    horae_scheduler_destroy(one.scheduler);
}

static void a_scheduler_with_no_thread_is_reported_and_not_pestered(void **state)
{
    (void)state;
    replica *const one = start_replica(
        (horae_store_options){0}, (horae_scheduler_options){.thread.stack_size = SIZE_MAX / 4});
    const int64_t began = now_us();
    PUT(one, .kind = "k");
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    for (int64_t claims = 0, fence = 0; claims < 4; claims++) {
        const int64_t before = fence;
        assert_eventually((fence = column("fence")) != before);
    }
    assert_true(now_us() - began >= SECOND_US / 2);
    close_replica(one, NOW);
    assert_int_equal(count_jobs("state = 'waiting' AND attempts = 0 AND crashes = 0"), 1);
    assert_int_equal(one->errors, 1);
    assert_mentions(last_message(one), horae_status_string(HORAE_NO_THREAD));
}

/* ---- only PostgreSQL has locks on rows ---- */

typedef struct {
    horae_store *store;
    const char *key;
    horae_status status;
} putter;

static void *put_one(void *context)
{
    putter *const self = context;
    self->status = horae_store_put(self->store, JOB(.kind = "k", .key = self->key), 1);
    return NULL;
}

static void a_put_that_shares_a_commit_with_a_locked_one_tries_again(void **state)
{
    (void)state;
    if (!database_is_postgres)
        skip();
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "locked");
    sql("BEGIN; UPDATE horae_jobs SET reason = NULL");
    /* While the first waits for the lock the others queue up, and are then made together. */
    putter putters[] = {
        {one->store, "locked", 0}, {one->store, "locked", 0}, {one->store, "locked", 0},
        {one->store, "a", 0},      {one->store, "b", 0},
    };
    pthread_t threads[COUNT_OF(putters)];
    for (size_t i = 0; i < COUNT_OF(putters); i++) {
        threads[i] = spawn(put_one, &putters[i]);
        assert_eventually(sql_integer("SELECT count(*) FROM pg_locks WHERE NOT granted") > 0);
    }
    /* Each wait for the lock is in a transaction of its own. */
    for (int waits = 0; waits < 2; waits++) {
        char waiter[LONGEST_VALUE];
        static const char query[] = "SELECT virtualtransaction FROM pg_locks WHERE NOT granted";
        assert_eventually(database_run(rig_db(), query, waiter) && *waiter);
        assert_eventually(strcmp(sql_text(query), waiter) != 0);
    }
    sql("COMMIT");
    for (size_t i = 0; i < COUNT_OF(putters); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(putters); i++)
        assert_ok(putters[i].status);
}

static void a_locked_row_slows_no_other_job(void **state)
{
    (void)state;
    if (!database_is_postgres)
        skip();
    enum { JOBS = 3000 }; /* with a pause after each batch, more than the test has patience for */
    replica *const one = REPLICA(.concurrency = 1);
    run_log *const held = new_log(NULL, true);
    run_log *const other = new_log(NULL, false);
    HANDLE(one, "held", held, PLAINLY);
    PUT(one, .kind = "held");
    assert_eventually(held->started == 1);
    insert_many("other", JOBS);
    sql("BEGIN; UPDATE horae_jobs SET reason = NULL WHERE kind = 'held'");
    held->let_go++;
    HANDLE(one, "other", other, PLAINLY);
    assert_eventually(other->ended == JOBS);
    sql("COMMIT");
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(held->started, 1);
}

/* The next two tests are of leases that really run out, by the server's clock. This tells whether
 * the machine stalled for long enough to explain what they see. */
typedef struct {
    int64_t last, longest;
} pauses;

static void note_progress(pauses *self)
{
    const int64_t now = now_us();
    if (now - self->last > self->longest)
        self->longest = now - self->last;
    self->last = now;
}

static void a_lease_that_runs_out_cuts_no_batch_short(void **state)
{
    (void)state;
    if (!database_is_postgres)
        skip();
    replica *const one = REPLICA(.lease = horae_seconds(10));
    run_log *const held = new_log(NULL, true);
    HANDLE(one, "held", held, PLAINLY);
    PUT(one, .kind = "held");
    assert_eventually(held->started == 1);
    run_log *const other = new_log(NULL, false);
    HANDLE(one, "other", other, PLAINLY);
    PUT(one, .kind = "other", .key = "a", .period = horae_ms(1));
    sql("BEGIN; UPDATE horae_jobs SET reason = NULL WHERE kind = 'held'");
    pauses between_runs = {now_us(), 0};
    for (int runs = 0; held->stops == 0; note_progress(&between_runs)) {
        assert_eventually(other->started > runs || held->stops > 0);
        runs = other->started;
    }
    sql("COMMIT");

    /* A batch always has a tenth of a lease. Only a stall can make it need that long. */
    assert_true(one->errors == 0 || between_runs.longest > 9 * SECOND_US / 10);
}

/* Every repair fails: the first at once, and the rest after that many seconds. */
static void spoil_repairs(int seconds)
{
    sql("INSERT INTO horae_jobs (kind, written) VALUES ('stale', %" PRId64 ");"
        "CREATE SEQUENCE repairs; CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ "
        "BEGIN IF nextval('repairs') > 1 THEN PERFORM pg_sleep(%d); END IF; RAISE 'no'; END $$;"
        "CREATE TRIGGER spoil BEFORE UPDATE ON horae_jobs FOR EACH ROW WHEN (OLD.kind = 'stale') "
        "EXECUTE FUNCTION spoil()",
        now_us() + HOUR_US, seconds);
}

#define REPAIRS sql_integer("SELECT last_value FROM repairs")

static void a_slow_repair_costs_no_run_its_lease(void **state)
{
    (void)state;
    if (!database_is_postgres)
        skip();
    replica *const one = REPLICA(.lease = horae_seconds(4));
    spoil_repairs(5);
    pauses between_queries = {now_us(), 0};
    run_log *const held = new_log(NULL, true);
    PUT(one, .kind = "held");
    HANDLE(one, "held", held, PLAINLY);
    assert_eventually((note_progress(&between_queries), REPAIRS >= 2));
    const int64_t lease_end = column("max(due)");
    assert_eventually((note_progress(&between_queries),
                       column("max(due)") > lease_end + 3 * SECOND_US || held->stops > 0));
    const bool kept_its_lease = held->stops == 0 && held->started == 1;
    note_progress(&between_queries);

    /* The repair leaves the renewal about a second, which only a stall can use up. */
    assert_true(kept_its_lease || between_queries.longest > SECOND_US / 2);
}

static void a_repair_that_keeps_failing_is_reported_once(void **state)
{
    (void)state;
    if (!database_is_postgres)
        skip();
    replica *const one = DEFAULT_REPLICA;
    spoil_repairs(0);
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(REPAIRS >= 2);
    close_replica(one, NOW);
    assert_int_equal(one->errors, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_group_with_a_limit_takes_no_more_slots_than_that),
        rig_test(nor_does_one_inside_an_ordered_group),
        rig_test(a_group_with_a_rate_has_one_job_wait_for_it),
        rig_test(a_rate_does_not_limit_how_many_run_at_once),
        rig_test(a_group_whose_jobs_turn_slow_leaves_slots_for_other_kinds),
        rig_test(nor_do_two_kinds_in_such_a_group_take_them_all),
        rig_test(a_group_whose_jobs_turn_slow_gives_back_what_was_prefetched),
        rig_test(so_does_a_group_that_has_used_up_its_burst),
        rig_test(but_a_job_that_waits_in_a_group_inside_a_busy_one_keeps_its_place),
        rig_test(kinds_in_one_group_share_its_permits_and_take_turns),
        rig_test(a_kind_whose_job_is_given_back_is_not_passed_over),
        rig_test(a_group_is_asked_each_time_what_it_can_start),
        rig_test(a_replica_claims_only_for_the_workers_that_it_has),
        rig_test(deferred_runs_need_no_worker),
        rig_test(a_scheduler_that_is_busy_with_other_work_lets_its_claims_go),
        rig_test(the_default_scheduler_runs_sixteen_at_once),
        rig_test(an_ordered_group_gets_a_backlog_in_order),
        rig_test(a_suspect_is_not_starved_by_jobs_that_are_prefetched),
        rig_test(a_slow_failure_hook_holds_up_no_batch),
        rig_test(a_scheduler_with_no_thread_is_reported_and_not_pestered),
        rig_test(a_put_that_shares_a_commit_with_a_locked_one_tries_again),
        rig_test(a_locked_row_slows_no_other_job),
        rig_test(a_lease_that_runs_out_cuts_no_batch_short),
        rig_test(a_slow_repair_costs_no_run_its_lease),
        rig_test(a_repair_that_keeps_failing_is_reported_once),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
