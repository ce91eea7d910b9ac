/* What the scheduler's hooks and statistics say of stored jobs. */
#include <stdio.h>

#include "tests/store/rig.h"

/* What one hook was last told. The rest may be read once `calls` has risen. */
typedef struct {
    uint64_t id; /* 0 if it was no stored job */
    horae_stored_state state;
    unsigned attempts;
    int64_t waited, due;
    char key[16], reason[100];
    atomic_int calls;
} sighting;

static struct {
    replica replica;
    sighting before, after, failed;
} watched;

static void note(sighting *self, const horae_run_info *run)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const horae_stored_info *const info = horae_run_info_stored(run);
    pthread_mutex_lock(&lock);
    self->id = info ? info->id : 0;
    self->waited = run->started.ns - run->due.ns;
    if (info) {
        self->state = info->state;
        self->attempts = info->attempts;
        self->due = info->due.unix_ns;
        (void)snprintf(self->key, sizeof self->key, "%s", info->job.key ? info->job.key : "");
        (void)snprintf(self->reason, sizeof self->reason, "%s", info->reason ? info->reason : "");
    }
    self->calls++;
    pthread_mutex_unlock(&lock);
}

static void before_run(void *context, const horae_run_info *run)
{
    (void)context;
    note(&watched.before, run);
}

static void after_run(void *context, const horae_run_info *run)
{
    (void)context;
    note(&watched.after, run);
}

static void failed(void *context, const horae_run_info *run)
{
    (void)context;
    note(&watched.failed, run);
}

static replica *start_watched(void)
{
    memset(&watched, 0, sizeof watched);
    replica *const self = &watched.replica;
    self->scheduler = new_scheduler((horae_scheduler_options){
        .threads = 2,
        .hooks = {.before_run = before_run, .after_run = after_run, .failed = failed}});
    const horae_store_options options = {.scheduler = self->scheduler, .lease = horae_hours(1)};
    assert_ok(database_open(database_name(), &options, &self->store));
    return self;
}

/* Returns its scheduler's last statistics. */
static horae_stats finish(replica *self)
{
    horae_executor *const executor = horae_scheduler_executor(self->scheduler);
    close_replica(self, HORAE_FOREVER);
    horae_executor_shutdown(executor);
    assert_ok(horae_executor_await_termination(executor, HORAE_FOREVER));
    const horae_stats stats = horae_executor_stats(executor);
    horae_scheduler_destroy(self->scheduler);
    assert_int_equal(stats.submitted, stats.completed + stats.failed + stats.cancelled);
    return stats;
}

static void hooks_see_the_wait_in_the_table_and_which_job_it_is(void **state)
{
    (void)state;
    replica *const one = start_watched();
    PUT(one, .kind = "k", .key = "mine", .at = {(now_us() - HOUR_US) * 1000});
    const uint64_t id = (uint64_t)column("id");
    HANDLE(one, "k", new_log("7", false), POLICY(.max_attempts = 1));
    assert_eventually(watched.failed.calls == 1);
    assert_int_equal(count_jobs("state = 'dead'"), 1);
    finish(one);
    const sighting *const all[] = {&watched.before, &watched.after, &watched.failed};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        assert_true(all[i]->calls == 1 && all[i]->id == id);
        assert_string_equal(all[i]->key, "mine");
        assert_between(all[i]->waited, horae_minutes(59).ns, horae_minutes(70).ns);
    }
    assert_int_equal(watched.after.state, HORAE_STORED_RUNNING);
    assert_true(watched.failed.state == HORAE_STORED_DEAD && watched.failed.attempts == 1);
    assert_mentions(watched.failed.reason, "gave up");
}

static void the_failure_hook_sees_a_recurring_job_at_its_next_slot(void **state)
{
    (void)state;
    replica *const one = start_watched();
    PUT(one, .kind = "k", .key = "mine", .period = horae_hours(1));
    HANDLE(one, "k", new_log("7", false), POLICY(.max_attempts = 1));
    assert_eventually(watched.failed.calls == 1);
    finish(one);
    assert_true(watched.failed.state == HORAE_STORED_WAITING && watched.failed.attempts == 0);
    assert_int_equal(watched.failed.due, column("due") * 1000);
}

static int fail_with_3(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    return 3;
}

static void a_task_in_memory_is_no_stored_job(void **state)
{
    (void)state;
    replica *const one = start_watched();
    assert_ok(
        horae_schedule(one->scheduler, (horae_task){.fn = fail_with_3, .name = "k"}, NOW, NULL));
    finish(one);
    assert_true(watched.failed.calls == 1 && watched.failed.id == 0);
    assert_true(watched.after.calls == 1 && watched.after.id == 0);
    assert_null(horae_run_info_stored(NULL));
}

static void the_statistics_count_a_job_once_however_many_attempts_it_takes(void **state)
{
    (void)state;
    replica *const one = start_watched();
    const horae_job_options thrice = {POLICY(.max_attempts = 3, .first_backoff = horae_ms(1))};
    handle(one, "dies", new_log("1", false), thrice);
    handle(one, "recovers", new_log("110", false), thrice);
    sql("INSERT INTO horae_jobs (kind, cron) VALUES ('dies', NULL), ('recovers', NULL), "
        "('dies', 'malformed')");
    nudge(one);
    assert_eventually(count_jobs("state <> 'dead'") == 0 && watched.failed.calls == 2);
    const horae_stats stats = finish(one);
    assert_true(stats.failed == 2 && stats.completed == 1);
    assert_true(stats.runs == 6 && stats.failed_runs == 5 && watched.after.calls == 6);
}

static void a_stale_holder_reports_no_failure(void **state)
{
    (void)state;
    replica *const one = start_watched();
    run_log *const log = new_log("1", true);
    HANDLE(one, "k", log, POLICY(.max_attempts = 1));
    PUT(one, .kind = "k");
    assert_eventually(log->started == 1);
    sql("UPDATE horae_jobs SET fence = fence + 1, held_by = 7"); /* and it does not know */
    log->let_go++;
    const horae_stats stats = finish(one);
    assert_true(stats.failed == 0 && stats.failed_runs == 1 && watched.failed.calls == 0);
}

static void a_close_tells_of_a_failure_though_the_loop_no_longer_runs(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.caller_driven = true});
    sql("INSERT INTO horae_jobs (kind, cron) VALUES ('k', 'malformed')");
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    assert_eventually(count_jobs("state = 'dead'") == 1);
    assert_int_equal(one->failures, 0);
    close_replica(one, NOW);
    assert_int_equal(one->failures, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(hooks_see_the_wait_in_the_table_and_which_job_it_is),
        rig_test(the_failure_hook_sees_a_recurring_job_at_its_next_slot),
        rig_test(a_task_in_memory_is_no_stored_job),
        rig_test(the_statistics_count_a_job_once_however_many_attempts_it_takes),
        rig_test(a_stale_holder_reports_no_failure),
        rig_test(a_close_tells_of_a_failure_though_the_loop_no_longer_runs),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
