/* A database that goes back in time: a streaming standby that is promoted, and a sequence that
 * starts again. */
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/store/child.h"
#include "tests/store/outage.h"
#include "tests/store/postgres/server.h"

#define WAITING_COMMITS \
    sql_integer("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")

static char standby_folder[200];
static pid_t standby;

/* The first time, this copies the primary. Returns a connection to the standby. */
static connection *start_standby(bool streams)
{
    char name[300];
    char *const command[] = {"tools/cluster",
                             "--standby-of",
                             (char *)rig_folder(),
                             standby_folder,
                             "-F",
                             "--log_min_messages=panic",
                             streams ? NULL : "--primary_conninfo=",
                             NULL};
    mkdir(standby_folder, 0700);
    assert_int_equal(posix_spawn(&standby, command[0], NULL, NULL, command, environ), 0);
    (void)snprintf(name, sizeof name, "host=%s port=5432 user=horae dbname=postgres",
                   standby_folder);
    connection *db;
    assert_eventually((db = database_connect(name)));
    return db;
}

static void stop_standby(void)
{
    if (standby && kill(standby, SIGQUIT) == 0)
        child_await(standby);
    standby = 0;
}

static void set_synchronous(const char *names)
{
    sql("ALTER SYSTEM SET synchronous_standby_names = '%s'", names);
    server_stop(SIGINT);
    server_start();
}

static int set_up(void **state)
{
    static int number;
    (void)snprintf(standby_folder, sizeof standby_folder, "%s/standby%d", rig_folder(), ++number);
    return rig_set_up(state);
}

static int tear_down(void **state)
{
    stop_standby();
    return rig_tear_down(state);
}

#define standby_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* The standby comes first, so the store must pass it by. */
static replica *start_on_both(horae_store_options options)
{
    char hosts[500];
    (void)snprintf(hosts, sizeof hosts, "host=%s,%s", standby_folder, rig_folder());
    server_connect_with(hosts);
    replica *const self = start_replica(options, (horae_scheduler_options){.threads = 4});
    server_connect_with("");
    return self;
}

/* From then on the test's own connection is to the standby too. */
static void fail_over(connection *to)
{
    char host[300];
    server_stop(SIGQUIT);
    assert_true(database_run(to, "SELECT pg_promote()", NULL));
    database_disconnect(to);
    (void)snprintf(host, sizeof host, "host=%s", standby_folder);
    server_connect_with(host);
}

static void an_asynchronous_failover_loses_only_what_the_standby_lacked(void **state)
{
    (void)state;
    PUT(DEFAULT_REPLICA, .kind = "kept");
    connection *const db = start_standby(false);
    replica *const one = start_on_both((horae_store_options){.lease = horae_hours(1)});
    run_log *const old = new_log(NULL, true);
    old->stubborn = true;
    HANDLE(one, "old", old, PLAINLY);
    sql("INSERT INTO horae_jobs (kind) SELECT 'lost' FROM generate_series(1, 100)");
    PUT(one, .kind = "old");
    assert_eventually(old->started == 1);

    fail_over(db);
    assert_true(count_jobs("true") == 1 && count_jobs("kind = 'kept'") == 1);
    sql("INSERT INTO horae_jobs (kind) VALUES ('inserted')");
    assert_true((uint64_t)column("max(id)") > old->runs[0].id);
    assert_ok(database_put(one->store, rig_db(), JOB(.kind = "put"), 1));

    /* Even if an id did repeat, the old run's success would not be the new job's. */
    sql("INSERT INTO horae_jobs (id, kind) OVERRIDING SYSTEM VALUE VALUES (%" PRIu64 ", 'new')",
        old->runs[0].id);
    run_log *const fresh = new_log(NULL, true);
    HANDLE(REPLICA(.lease = horae_hours(1)), "new", fresh, PLAINLY);
    assert_eventually(fresh->started == 1);
    old->let_go++;
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("kind = 'new' AND state = 'running'"), 1);
}

static void a_synchronous_failover_loses_nothing_that_was_acknowledged(void **state)
{
    (void)state;
    close_replica(DEFAULT_REPLICA, NOW);
    connection *db = start_standby(true);
    database_disconnect(db);
    set_synchronous("*");
    replica *const one = start_on_both((horae_store_options){0});
    for (int i = 0; i < 20; i++)
        PUT(one, .kind = "k");

    /* While the standby is down nothing is acknowledged, and only one commit is left waiting. */
    stop_standby();
    assert_mentions(put_within(one, horae_ms(500)), "did not answer");
    assert_eventually(WAITING_COMMITS == 1);
    for (int i = 0; i < 3; i++)
        assert_mentions(put_within(one, horae_seconds(5)), "synchronous standby");
    assert_int_equal(WAITING_COMMITS, 1);
    db = start_standby(true);
    assert_eventually(WAITING_COMMITS == 0);
    PUT(one, .kind = "k");

    sql("ALTER SYSTEM RESET synchronous_standby_names"); /* for the next test */
    fail_over(db);
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "k", log, PLAINLY);
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(log->started, 22); /* the put that was given up is made in the end */
}

/* Logical replication copies the rows, and not the sequence. */
static void ids_go_on_rising_when_the_sequence_starts_again(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "a");
    int64_t last = column("id");
    sql("ALTER TABLE horae_jobs ALTER id RESTART");
    PUT(one, .kind = "k", .key = "a");
    assert_true(column("id") > last);

    last = column("id");
    sql("ALTER TABLE horae_jobs ALTER id RESTART; CREATE ROLE producer;"
        "GRANT USAGE ON SCHEMA public TO producer; GRANT INSERT ON horae_jobs TO producer");
    sql("BEGIN; SET LOCAL ROLE producer; INSERT INTO horae_jobs (kind) VALUES ('k')");
    assert_int_equal(sql_integer("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"), 0);
    sql("COMMIT");
    assert_true(column("max(id)") > last);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        standby_test(an_asynchronous_failover_loses_only_what_the_standby_lacked),
        standby_test(a_synchronous_failover_loses_nothing_that_was_acknowledged),
        rig_test(ids_go_on_rising_when_the_sequence_starts_again),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
