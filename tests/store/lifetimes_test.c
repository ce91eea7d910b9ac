/* Stopping runs and closing a store, from and in awkward places. */
#include "tests/store/rig.h"

/* The tests that have a short lease pass even if a stall of the machine makes it run out. */
#define SHORT_LEASE horae_seconds(3)

static replica *start_in_loop(horae_duration lease)
{
    return start_replica((horae_store_options){.lease = lease},
                         (horae_scheduler_options){.caller_driven = true});
}

#define drive_until(replica, condition) \
    assert_eventually((horae_scheduler_run_due((replica)->scheduler, 0, NULL), condition))

static void handle_with(const replica *self, int (*fn)(void *, horae_run *), void *arg)
{
    assert_ok(
        horae_store_handle(self->store, (horae_task){.fn = fn, .arg = arg, .name = "k"}, NULL));
}

typedef struct {
    horae_store *store;
    horae_future *awaited;
    atomic_int runs, stops, cleanups;
} record;

static void note_cleanup(void *self)
{
    ((record *)self)->cleanups++;
}

static int cancel_own_job(void *context, horae_run *run)
{
    record *const self = context;
    if (horae_run_on_stop(run, count_call, &self->stops) != HORAE_OK ||
        horae_store_cancel(self->store, "k", "a") != HORAE_OK)
        return 1;
    for (const int64_t give_up = patience_ends(); self->stops == 0 && keep_waiting(give_up);) {
    }
    self->runs++;
    return 1;
}

static void a_run_that_blocks_the_callers_loop_is_asked_to_stop(void **state)
{
    (void)state;
    replica *const one = start_in_loop(SHORT_LEASE);
    static record self;
    self.store = one->store;
    handle_with(one, cancel_own_job, &self);
    PUT(one, .kind = "k", .key = "a");
    drive_until(one, self.runs == 1);
    assert_int_equal(self.stops, 1);
}

static int defer(void *context, horae_run *run)
{
    record *const self = context;
    self->runs++;
    return horae_run_finish_with(run, self->awaited) != HORAE_OK;
}

static _Thread_local int cleanups_here;

static void clean_up_here(void *arg)
{
    (void)arg;
    cleanups_here++;
}

/* Starts a run in the loop, and leaves it deferred to a task there that is never due. */
static replica *defer_in_loop(record *self)
{
    replica *const one = start_in_loop(horae_hours(1));
    cleanups_here = 0;
    assert_ok(horae_schedule(one->scheduler, (horae_task){.fn = succeed, .cleanup = clean_up_here},
                             horae_hours(9), &self->awaited));
    handle_with(one, defer, self);
    PUT(one, .kind = "k", .key = "a");
    drive_until(one, self->runs == 1);
    return one;
}

static void a_deferred_runs_future_is_cancelled_in_the_loop(void **state)
{
    (void)state;
    static record self;
    replica *const one = defer_in_loop(&self);
    assert_ok(horae_store_cancel(one->store, "k", "a"));
    ask_for_renewal(one);
    drive_until(one, count_jobs("true") == 0);
    assert_int_equal(cleanups_here, 1);
    horae_future_release(self.awaited);
}

static void close_does_not_wait_for_the_loop_to_do_that(void **state)
{
    (void)state;
    static record self;
    replica *const one = defer_in_loop(&self);
    assert_ok(horae_store_cancel(one->store, "k", "a"));

    /* The renewal finds the cancel. The poller then submits the rig's job, and sends the stop. */
    horae_executor *const executor = horae_scheduler_executor(one->scheduler);
    const uint64_t submitted = horae_executor_stats(executor).submitted;
    ask_for_renewal(one);
    assert_eventually(horae_executor_stats(executor).submitted > submitted);
    close_replica(one, NOW);
    assert_true(cleanups_here == 1 && count_jobs("kind = 'k'") == 0);
    horae_future_release(self.awaited);
}

static void a_loop_that_is_destroyed_first_loses_no_deferred_job(void **state)
{
    (void)state;
    static record self;
    replica *const one = defer_in_loop(&self);
    horae_scheduler_destroy(one->scheduler);
    one->scheduler = NULL;
    close_replica(one, HORAE_FOREVER);
    assert_int_equal(count_jobs("state = 'waiting'"), 1);
    horae_future_release(self.awaited);
}

static void put_another(void *self)
{
    ((record *)self)->cleanups +=
        horae_store_put(((record *)self)->store, JOB(.kind = "other"), 1) == HORAE_OK;
}

static int leave_result(void *self, horae_run *run)
{
    horae_run_set_result(run, self, put_another);
    return 0;
}

static void a_results_destructor_can_use_the_store(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    static record self;
    self.store = one->store;
    handle_with(one, leave_result, &self);
    PUT(one, .kind = "k");
    assert_eventually(self.cleanups == 1);
}

static bool take_everything(void *offers, const horae_task *task)
{
    (void)task;
    ++*(int *)offers;
    return true;
}

static void take_back_leaves_a_stored_job_to_its_table(void **state)
{
    (void)state;
    replica *const one = start_in_loop(SHORT_LEASE);
    horae_executor *const executor = horae_scheduler_executor(one->scheduler);
    HANDLE(one, "k", new_log(NULL, false), PLAINLY);
    PUT(one, .kind = "k");
    assert_eventually(horae_executor_stats(executor).submitted > 0);
    int offers = 0;
    horae_executor_take_back(executor, take_everything, &offers);
    assert_int_equal(offers, 0);
    assert_eventually(count_jobs("state = 'waiting' AND attempts = 0") == 1);
}

static int close_store(void *context, horae_run *run)
{
    (void)run;
    record *const self = context;
    self->runs++;
    horae_store_close(self->store, HORAE_FOREVER);
    return 0;
}

static pthread_key_t thread_exit;

/* The store's thread closes the database after the cleanups. The next test must not clear it before
 * then, so this cleanup counts only once that thread has ended. */
static void note_cleanup_at_exit(void *self)
{
    pthread_setspecific(thread_exit, self);
}

/* Hands the store to a handler that closes it. */
static void close_on_first_run(replica *one, record *self)
{
    *self = (record){.store = one->store};
    one->store = NULL;
    assert_ok(horae_store_handle(
        self->store,
        (horae_task){.fn = close_store, .arg = self, .cleanup = note_cleanup_at_exit, .name = "k"},
        NULL));
}

static void no_run_starts_after_a_handler_has_closed_the_store(void **state)
{
    (void)state;
    replica *const one =
        start_replica((horae_store_options){0}, (horae_scheduler_options){.threads = 1});
    static record self;
    sql("INSERT INTO horae_jobs (kind) VALUES ('k'), ('k'), ('k'), ('k')");
    close_on_first_run(one, &self);
    assert_eventually(self.cleanups == 1);
    assert_int_equal(self.runs, 1);
    assert_int_equal(count_jobs("state = 'waiting'"), 3);
}

static void a_job_can_close_the_store_before_its_put_returns(void **state)
{
    (void)state;
    static record self;
    for (int i = 0; i < 8; i++) {
        close_on_first_run(DEFAULT_REPLICA, &self);
        assert_ok(horae_store_put(self.store, JOB(.kind = "k"), 1));
        assert_eventually(self.cleanups == 1);
    }
}

static void close_on_error(void *store, const char *message)
{
    (void)message;
    horae_store_close(*(horae_store **)store, NOW);
}

static void on_error_can_close_the_store(void **state)
{
    (void)state;
    static horae_store *store;
    const horae_store_options options = {.on_error = close_on_error, .context = &store};
    assert_ok(database_open(database_name(), &options, &store));
    assert_status(horae_store_put(store, JOB(.kind = ""), 1), HORAE_INVALID);
    assert_ok(database_open(database_name(), &options, &store));
    sql("DROP TABLE horae_jobs");
    assert_status(horae_store_remove(store, 1), HORAE_STORE_FAILED);
}

int main(void)
{
    if (pthread_key_create(&thread_exit, note_cleanup) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        rig_test(a_run_that_blocks_the_callers_loop_is_asked_to_stop),
        rig_test(a_deferred_runs_future_is_cancelled_in_the_loop),
        rig_test(close_does_not_wait_for_the_loop_to_do_that),
        rig_test(a_loop_that_is_destroyed_first_loses_no_deferred_job),
        rig_test(a_results_destructor_can_use_the_store),
        rig_test(take_back_leaves_a_stored_job_to_its_table),
        rig_test(no_run_starts_after_a_handler_has_closed_the_store),
        rig_test(a_job_can_close_the_store_before_its_put_returns),
        rig_test(on_error_can_close_the_store),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
