/* Bugs that other job queues have had. Each report is named as on GitHub.
 *
 * Two more are cited on the tests that cover them: riverqueue/river#1135 in leases_test.c, and
 * oban-bg/oban#1156 in recurring_test.c. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/store/child.h"
#include "tests/store/outage.h"

#define YEARLY .kind = "k", .key = "a", .cron = "0 0 1 1 *"

static void end_leases(void)
{
    sql("UPDATE horae_jobs SET due = 1 WHERE state = 'running'");
}

/* For a child: the backoff of a job that has crashed is counted in leases. */
static void skip_backoffs(const char *name)
{
    connection *const db = database_connect(name);
    if (!db ||
        !database_run(
            db, "UPDATE horae_jobs SET due = 2 WHERE state = 'waiting' AND due > 2 AND crashes > 1",
            NULL))
        abort();
    database_disconnect(db);
}

/* ---- rescues ---- */

static _Atomic(horae_run *) shown_run;

static int show_run(void *log, horae_run *run)
{
    shown_run = run;
    return logged(log, run);
}

/* riverqueue/river#1302: a rescue overwrote a job that had just completed. */
static void a_rescue_does_not_undo_a_completion_that_races_it(void **state)
{
    (void)state;
    replica *const slow = REPLICA(LONG_LEASE, .concurrency = 1);
    run_log *const held = new_log(NULL, true);
    assert_ok(horae_store_handle(slow->store,
                                 (horae_task){.fn = show_run, .arg = held, .name = "k"}, NULL));
    PUT(slow, .kind = "k", TEXT("completed"));
    assert_eventually(held->started == 1);
    PUT(slow, .kind = "k", TEXT("behind it"));
    end_leases();
    sql("BEGIN");
    assert_ok(database_complete(shown_run, rig_db()));
    run_log *const rescued = new_log(NULL, false);
    HANDLE(DEFAULT_REPLICA, "k", rescued, PLAINLY);
    if (database_is_postgres) /* SQLite keeps the rescuer out until the commit */
        assert_eventually(rescued->ended >= 1);
    sql("COMMIT");
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(rescued->started, 1);
    assert_string_equal(rescued->runs[0].payload, "behind it");
}

/* rails/solid_queue#589: a job ended both done and failed. */
static void a_rescued_job_does_not_also_end_as_its_first_run_did(void **state)
{
    (void)state;
    replica *const slow = REPLICA(LONG_LEASE, .concurrency = 1);
    run_log *const failing = new_log("1", true);
    HANDLE(slow, "k", failing, POLICY(.max_attempts = 1));
    PUT(slow, .kind = "k");
    assert_eventually(failing->started == 1);
    end_leases();
    run_log *const rescued = new_log(NULL, true);
    HANDLE(REPLICA(LONG_LEASE), "k", rescued, PLAINLY);
    assert_eventually(rescued->started == 1);
    failing->let_go++;
    close_replica(slow, HORAE_FOREVER);
    assert_int_equal(count_jobs("state = 'running' AND attempts = 0 AND last_error = 0"), 1);
    rescued->let_go++;
    assert_eventually(count_jobs("true") == 0);
}

/* ---- crashes ---- */

enum { KILLED = 128 + SIGKILL, SURVIVED = 10 /* plus the failures that the hook was told of */ };

static bool holds(const char *name, const char *query)
{
    char value[LONGEST_VALUE];
    connection *const db = database_connect(name);
    if (!db || !database_run(db, query, value))
        abort();
    database_disconnect(db);
    return *value != '0';
}

/* A job with a key kills its process. Any other that starts beside it stays for that. */
static int kill_or_stand_by(void *name, horae_run *run)
{
    if (horae_run_stored(run)->job.key)
        (void)raise(SIGKILL);
    while (holds(
        name,
        "SELECT count(*) FROM horae_jobs WHERE key IS NOT NULL AND state = 'running' AND due > 1"))
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return 0;
}

static void count_failure(void *failures, const horae_run_info *info)
{
    *(atomic_int *)failures += info->error == HORAE_STORE_FAILED;
}

/* In a child: works until only dead jobs are left. Then its close waits for the failure hook. */
static int work(char *name, horae_duration lease)
{
    static atomic_int failures;
    horae_store *store;
    horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){
        .threads = 8, .hooks = {.failed = count_failure, .context = &failures}});
    assert_ok(database_open(name, &(horae_store_options){.scheduler = scheduler, .lease = lease},
                            &store));
    assert_ok(horae_store_handle(
        store, (horae_task){.fn = kill_or_stand_by, .arg = name, .name = "k"}, NULL));
    assert_eventually((skip_backoffs(name),
                       !holds(name, "SELECT count(*) FROM horae_jobs WHERE state <> 'dead'")));
    horae_store_close(store, HORAE_FOREVER);
    horae_scheduler_destroy(scheduler);
    return SURVIVED + failures;
}

/* graphile/worker#210, quartz-scheduler/quartz#145: after a kill, jobs stayed locked for hours, or
 * for ever. */
static void a_killed_processs_job_runs_elsewhere_with_no_help(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "fatal");
    assert_int_equal(child_await(child_start("short lease")), KILLED);
    assert_int_equal(count_jobs("state = 'running'"), 1);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_true(log->started == 1 && log->runs[0].attempt == 1);
}

/* sidekiq/sidekiq#3400: a job that crashed its process came back for ever. */
static void a_job_that_crashes_its_process_dies_at_the_fifth_and_spares_its_neighbours(void **state)
{
    (void)state;
    const horae_stored_job jobs[] = {
        {.kind = "k"}, {.kind = "k", .key = "fatal", TEXT("kept")}, {.kind = "k"}, {.kind = "k"}};
    assert_ok(horae_store_put(DEFAULT_REPLICA->store, jobs, COUNT_OF(jobs)));
    for (int crashes = 0; crashes < 5; crashes++) {
        assert_int_equal(child_await(child_start("long lease")), KILLED);
        /* On PostgreSQL, a last batch that the child had sent could still commit after this. */
        if (database_is_postgres)
            assert_eventually(
                sql_integer(
                    "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'horae'") <= 1);
        end_leases();
    }
    assert_int_equal(child_await(child_start("long lease")), SURVIVED + 1);
    assert_int_equal(count_jobs("true"), 1);
    assert_int_equal(
        count_jobs("key = 'fatal' AND state = 'dead' AND length(payload) = 4 AND attempts = 0"), 1);
    assert_mentions(sql_text("SELECT reason FROM horae_jobs"), "five times");
}

/* ---- crons ---- */

/* As if every replica had been down since 2000. Returns how many slots have come. */
static int fall_behind(void)
{
    const int64_t start = 946684800 * SECOND_US;
    const int64_t years = (column("due") - start) / (365 * 24 * HOUR_US);
    sql("UPDATE horae_jobs SET due = %" PRId64 ", slot = 0, written = 1", start);
    return (int)years;
}

/* oban-bg/oban#1488: two leaders doubled every cron job. */
static void a_cron_that_every_replica_keeps_putting_runs_each_slot_once(void **state)
{
    (void)state;
    replica *const replicas[] = {DEFAULT_REPLICA, DEFAULT_REPLICA, DEFAULT_REPLICA};
    run_log *const log = new_log(NULL, true);
    PUT(replicas[0], YEARLY);
    const int64_t next = column("due");
    const int slots = fall_behind();
    for (size_t i = 0; i < COUNT_OF(replicas); i++)
        HANDLE(replicas[i], "k", log, .late = HORAE_LATE_CATCH_UP);
    for (int slot = 0; slot < slots; slot++) {
        assert_eventually(log->started > slot);
        log->let_go++;
        PUT(replicas[slot % 3], YEARLY);
    }
    assert_eventually(count_jobs("state = 'waiting'") == 1 && column("max(due)") == next);
    assert_int_equal(log->started, slots);
    for (int i = 1; i < slots && i < MOST_LOGGED; i++)
        assert_true(log->runs[i].slot > log->runs[i - 1].slot);
}

/* timgit/pg-boss#914: a slot was missed while an instance stopped. */
static void a_replica_that_stops_hands_on_the_slot_that_it_had(void **state)
{
    (void)state;
    replica *const leaving = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    PUT(leaving, YEARLY);
    fall_behind();
    HANDLE(leaving, "k", log, .late = HORAE_LATE_CATCH_UP);
    assert_eventually(log->started == 1);
    HANDLE(DEFAULT_REPLICA, "k", log, .late = HORAE_LATE_CATCH_UP);
    close_replica(leaving, NOW);
    assert_eventually(log->started == 2);
    assert_true(log->runs[1].slot == log->runs[0].slot && log->runs[1].attempt == 1);
}

/* ---- jobs that went missing ---- */

/* timgit/pg-boss#521, kagkarlsson/db-scheduler#296: housekeeping deleted jobs that were still
 * wanted. */
static void no_job_is_deleted_for_being_old_or_for_having_no_handler(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, state, due, written) VALUES "
        "('unknown', 'waiting', 1, 1), ('unknown', 'running', 1, 1), ('unknown', 'dead', 1, 1), "
        "('k', 'dead', 1, 1), ('k', 'waiting', %" PRId64 ", 1), ('k', 'waiting', 1, 1)",
        now_us() + HOUR_US);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(log->ended == 1);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("written = 1 AND fence = 0"), 5);
}

static int note_version(void *latest, horae_run *run)
{
    *(atomic_int *)latest = *(const int *)horae_run_stored(run)->job.payload;
    return 0;
}

/* graphile/worker#580: a keyed put that raced a claim was dropped. */
static void a_keyed_put_that_races_a_claim_still_runs(void **state)
{
    (void)state;
    static atomic_int latest;
    replica *const one = REPLICA(LONG_LEASE);
    assert_ok(horae_store_handle(
        one->store, (horae_task){.fn = note_version, .arg = &latest, .name = "k"}, NULL));
    for (int version = 1; version <= 100; version++) {
        PUT(one, .kind = "k", .key = "a", .payload = &version, .size = sizeof version);
        if (version % 5 == 0 ||
            version % 5 == 2) /* each other one is being claimed at the next put */
            assert_eventually(latest == version);
    }
    assert_eventually(count_jobs("true") == 0);
}

/* ---- starting and going on ---- */

/* timgit/pg-boss#832, digitallyinduced/ihp#2754: DDL at start-up deadlocked with workers, or waited
 * behind a dump. */
static void an_ordinary_open_needs_no_lock_that_a_worker_or_a_dump_has(void **state)
{
    (void)state;
    PUT(DEFAULT_REPLICA, .kind = "k");
    sql("BEGIN; UPDATE horae_jobs SET reason = NULL; UPDATE horae_schema SET version = version");
    assert_int_equal(DEFAULT_REPLICA->errors, 0);
}

static void hide_table(void)
{
    sql("ALTER TABLE horae_jobs RENAME TO hidden");
}

static void restore_table(void)
{
    sql("ALTER TABLE hidden RENAME TO horae_jobs");
}

/* agronholm/apscheduler#109: a short outage of the database ended the scheduler. Each engine's own
 * tests have other kinds of outage. */
static void the_store_outlives_an_outage(void **state)
{
    (void)state;
    assert_rides_out(hide_table, restore_table, "horae_jobs");
}

/* ---- forks ---- */

static bool is_out_of_use(horae_store *store, connection *db)
{
    horae_stored_count *counts;
    horae_stored_info *jobs;
    horae_stored_run *runs;
    size_t count;
    const horae_status statuses[] = {
        horae_store_put(store, JOB(.kind = "k"), 1),
        database_put(store, db, JOB(.kind = "k"), 1),
        horae_store_cancel(store, "k", "a"),
        horae_store_retry(store, 1),
        horae_store_remove(store, 1),
        horae_store_counts(store, &counts, &count),
        horae_store_jobs(store, NULL, 0, 1, &jobs, &count),
        horae_store_find(store, NULL, &jobs, &count),
        horae_store_history(store, NULL, &runs, &count),
        horae_store_retry_all(store, NULL, &count),
        horae_store_remove_all(store, NULL, &count),
        horae_store_handle(store, (horae_task){.fn = succeed, .name = "other"}, NULL)};
    horae_store_close(store, HORAE_FOREVER);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i] != HORAE_SHUT_DOWN)
            return false;
    return true;
}

/* rails/solid_queue#324: a connection that was carried over a fork corrupted the file. */
static void an_inherited_store_fails_fast_and_leaves_its_parents_alone(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    PUT(one, .kind = "k", .key = "a");
    assert_eventually(log->started == 1);
    connection *const db = rig_db();
    const pid_t child = fork();
    if (child == 0)
        _exit(!is_out_of_use(one->store, db));
    assert_int_equal(child_await(child), 0);
    assert_int_equal(count_jobs("state = 'running' AND cancelled = 0"), 1);
    log->let_go = INT_MAX;
    PUT(one, .kind = "k");
    assert_eventually(count_jobs("true") == 0);
    assert_true(log->started == 2 && one->errors == 0);
}

enum { PUT_IT, WAS_TOLD_OF_THE_FORK, FAILED };

static void note_mention_of_fork(void *outcome, const char *message)
{
    *(int *)outcome = strstr(message, "forked") ? WAS_TOLD_OF_THE_FORK : FAILED;
}

/* In a forked child: opens a store of its own, and puts a job once it is told to go on. */
static int open_anew(void)
{
    int outcome = FAILED;
    horae_store *store;
    const horae_store_options options = {.on_error = note_mention_of_fork, .context = &outcome};
    const horae_status status = database_open(database_name(), &options, &store);
    (void)raise(SIGSTOP);
    return status == HORAE_OK && horae_store_put(store, JOB(.kind = "k"), 1) == HORAE_OK ? PUT_IT
                                                                                         : outcome;
}

/* The same report. On SQLite the child would hold no locks, so the parent would delete its log. */
static void a_childs_own_store_loses_no_job_when_the_parent_closes(void **state)
{
    (void)state;
    horae_store *store;
    assert_ok(database_open(database_name(), NULL, &store));
    for (int forked_while_open = 1; forked_while_open >= 0; forked_while_open--) {
        const pid_t child = fork();
        if (child == 0)
            _exit(open_anew());
        assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
        horae_store_close(forked_while_open ? store : NULL, NOW);
        kill(child, SIGCONT);
        const int outcome = child_await(child);
        if (outcome == PUT_IT)
            assert_true(holds(database_name(), "SELECT count(*) FROM horae_jobs"));
        assert_int_equal(outcome, forked_while_open && !database_is_postgres ? WAS_TOLD_OF_THE_FORK
                                                                             : PUT_IT);
    }
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return work(argv[2], strcmp(argv[1], "short lease") == 0 ? horae_ms(700) : horae_hours(1));
    const struct CMUnitTest tests[] = {
        rig_test(a_rescue_does_not_undo_a_completion_that_races_it),
        rig_test(a_rescued_job_does_not_also_end_as_its_first_run_did),
        rig_test(a_killed_processs_job_runs_elsewhere_with_no_help),
        rig_test(a_job_that_crashes_its_process_dies_at_the_fifth_and_spares_its_neighbours),
        rig_test(a_cron_that_every_replica_keeps_putting_runs_each_slot_once),
        rig_test(a_replica_that_stops_hands_on_the_slot_that_it_had),
        rig_test(no_job_is_deleted_for_being_old_or_for_having_no_handler),
        rig_test(a_keyed_put_that_races_a_claim_still_runs),
        rig_test(an_ordinary_open_needs_no_lock_that_a_worker_or_a_dump_has),
        rig_test(the_store_outlives_an_outage),
        rig_test(an_inherited_store_fails_fast_and_leaves_its_parents_alone),
        rig_test(a_childs_own_store_loses_no_job_when_the_parent_closes),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
