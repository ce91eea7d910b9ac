/* Fills a throwaway database with a job for every feature, each of a kind of its own, and then runs
 * the shell command that it is given. dump_test.c says what must become of them. */
#include <stdlib.h>

#include "tests/store/rig.h"

static const char *command;
static atomic_int saves;

static int fail_for_good(void *arg, horae_run *run)
{
    (void)arg;
    horae_run_explain(run, "l'h\xc3\xb4te a dit non");
    horae_run_no_retry(run);
    return 9;
}

static int save_and_fail(void *arg, horae_run *run)
{
    (void)arg;
    saves += horae_run_save(run, "row\0007", 5) == HORAE_OK;
    horae_run_explain(run, "timed out");
    return 7;
}

static void handle_with(const replica *self, const char *kind, int (*fn)(void *, horae_run *))
{
    assert_ok(horae_store_handle(self->store, (horae_task){.fn = fn, .name = kind},
                                 &(horae_job_options){POLICY(.first_backoff = horae_hours(1),
                                                             .max_backoff = horae_hours(1))}));
}

/* Its close writes its tallies. */
static void run_a_replica_that_closes(void)
{
    replica *const one =
        REPLICA(.keep_history = horae_hours(100 * 365 * 24), .record_successes = true);
    PUT(one, .kind = "done");
    PUT(one, .kind = "dead", .group = "import", TEXT("dead"));
    PUT(one, .kind = "last", .group = "import", .last = true, TEXT("last"));
    PUT(one, .kind = "first", .order = "customer", TEXT("first"));
    PUT(one, .kind = "second", .order = "customer", .priority = 2, TEXT("second"));
    PUT(one, .kind = "periodic", .key = "a", .period = horae_hours(100 * 365 * 24));
    sql("INSERT INTO horae_jobs (kind, state, due) VALUES ('lost', 'running', 0)");
    run_log *const log = new_log(NULL, false);
    HANDLE(one, "done", log, PLAINLY);
    HANDLE(one, "periodic", log, PLAINLY);
    HANDLE(one, "lost", log, PLAINLY);
    handle_with(one, "dead", fail_for_good);
    handle_with(one, "first", save_and_fail);
    assert_eventually(log->ended == 3 && count_jobs("attempts = 1") == 2);
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(saves, 1);
}

static void make_dump(void **state)
{
    (void)state;
    run_a_replica_that_closes();
    replica *const one = REPLICA(.concurrency = 1); /* once busy, it leaves what is woken */
    horae_store *const store = one->store;
    assert_ok(horae_store_pause(store, "paused", NULL, HORAE_FOREVER));
    assert_ok(horae_store_set_limits(
        store, NULL, "host", &(horae_limits){.limit = 1, .interval = horae_ms(1), .burst = 3}));
    PUT(one, .kind = "running", .key = "a", .group = "host", TEXT("old"));
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "running", log, PLAINLY);
    assert_eventually(log->started == 1);
    PUT(one, .kind = "running", .key = "a", .priority = 1, .order = "next", .group = "host",
        TEXT("new"));
    PUT(one, .kind = "limited", .group = "host", TEXT("limited"));
    PUT(one, .kind = "paused", TEXT("paused"));
    PUT(one, .kind = "ranked", .priority = -2, TEXT("low"));
    PUT(one, .kind = "ranked", TEXT("plain"));
    PUT(one, .kind = "cron", .key = "a", .cron = "30 2 1 1 *", .zone = "Europe/Paris",
        .group = "g");
    sql("INSERT INTO horae_jobs (kind, priority, payload) VALUES ('ranked', 2, 'high')");
    sql("UPDATE horae_replicas SET host = 'web-1'");
    assert_int_equal(setenv("DATABASE", database_name(), 1), 0);
    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    command = argv[1];
    const struct CMUnitTest steps[] = {rig_test(make_dump)};
    return cmocka_run_group_tests(steps, rig_start, rig_stop);
}
