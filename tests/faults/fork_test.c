/* Forking while pools are busy, so that the child inherits locks that nobody will release. */
#include "tests/faults/child.h"

#include <stdlib.h>
#include <unistd.h>

enum { FORKS = 40 };

static horae_executor *pool;
static horae_scheduler *scheduler, *loop;
static horae_promise *promise;
static horae_future *promised, *series, *timer, *finished;
static probe ticks, distant, churned;
static horae_timer own_timer;
static atomic_bool resting;
static atomic_int churns;
static pthread_t churner;

/* Keeps every lock in use. It allocates nothing once it is warm: a sanitizer's allocator can be
 * inherited locked too. */
static void *churn(void *arg)
{
    while (!resting) {
        horae_future *future;
        if (horae_submit(pool, probe_task(&churned), &future) != HORAE_OK ||
            horae_future_reschedule(timer, horae_hours(1)) != HORAE_OK ||
            horae_timer_start(&own_timer, horae_hours(1)) != HORAE_OK ||
            horae_scheduler_run_due(loop, 0, NULL) != HORAE_OK ||
            await_and_release(future) != HORAE_OK)
            return NULL;
        horae_future_release(horae_future_retain(promised));
        horae_executor_stats(horae_scheduler_executor(scheduler));
        churns++;
    }
    return arg;
}

static void never_called(horae_timer *unused)
{
    (void)unused;
    abort();
}

static int get_busy(void **state)
{
    ticks = distant = churned = (probe){0};
    resting = false;
    churns = 0;
    pool = new_executor(horae_fixed_pool(2));
    scheduler = new_scheduler((horae_scheduler_options){.threads = 2});
    loop = new_scheduler((horae_scheduler_options){.caller_driven = true});
    horae_timer_init(&own_timer, scheduler, never_called);
    assert_ok(horae_promise_create(&promise, &promised));
    assert_ok(horae_schedule(scheduler, probe_task(&distant), horae_hours(1), &timer));
    assert_ok(horae_schedule_at_fixed_rate(scheduler, probe_task(&ticks), horae_ns(0),
                                           horae_us(100), &series));
    assert_ok(horae_submit(pool, probe_task(&churned), &finished));
    assert_ok(horae_future_get(finished, HORAE_FOREVER, NULL));
    assert_int_equal(pthread_create(&churner, NULL, churn, state), 0);
    assert_eventually(churns > 100 && ticks.runs > 10);
    return 0;
}

/* Whatever the children did, the parent's pools go on. */
static int wind_down(void **state)
{
    const int runs = ticks.runs;
    assert_eventually(ticks.runs > runs);
    resting = true;
    void *churned_to_the_end;
    pthread_join(churner, &churned_to_the_end);
    assert_ptr_equal(churned_to_the_end, state);
    assert_ok(horae_promise_set(promise, NULL, NULL));
    horae_promise_release(promise);
    horae_executor_destroy(pool);
    horae_scheduler_destroy(scheduler);
    horae_scheduler_destroy(loop);
    assert_ok(await_and_release(promised));
    assert_ok(await_and_release(finished));
    assert_status(await_and_release(series), HORAE_CANCELLED);
    assert_status(await_and_release(timer), HORAE_CANCELLED);
    assert_ended(&distant, 0, HORAE_CANCELLED);
    return 0;
}

static void check_inherited_future(horae_future *future, horae_task task)
{
    CHECK(horae_future_get(future, HORAE_FOREVER, NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_future_cancel(future) == HORAE_CANCEL_TOO_LATE);
    CHECK(horae_future_cancel_and_wait(future) == HORAE_SHUT_DOWN);
    CHECK(horae_future_reschedule(future, horae_ns(0)) != HORAE_OK);
    CHECK(horae_future_then(future, NULL, task, NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_series_run_now(future) != HORAE_OK);
    CHECK(horae_future_error(future) == 0 && horae_future_delay(future).ns == 0);
    CHECK(!horae_future_is_done(future));
    horae_future_release(horae_future_retain(future));
}

static void check_inherited_scheduler(horae_scheduler *inherited, horae_task task)
{
    horae_job_info *jobs;
    size_t count;
    CHECK(horae_schedule(inherited, task, horae_ns(0), NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_schedule_retry(inherited, task, NULL, NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_schedule_cron(inherited, task, "@daily", "UTC", NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_future_cancel_after(promised, inherited, horae_ns(0)) == HORAE_SHUT_DOWN);
    CHECK(horae_scheduler_jobs(inherited, &jobs, &count) == HORAE_SHUT_DOWN);
    CHECK(horae_timer_start(&own_timer, horae_ns(0)) == HORAE_SHUT_DOWN);
    CHECK(!horae_timer_stop(&own_timer) &&
          horae_timer_stop_and_wait(&own_timer) == HORAE_SHUT_DOWN);
}

static void check_inherited_pool(horae_executor *inherited, horae_task task)
{
    CHECK(horae_execute(inherited, task) == HORAE_SHUT_DOWN);
    CHECK(horae_future_then(finished, inherited, task, NULL) == HORAE_SHUT_DOWN);
    probe batched = {0};
    const horae_task batch = probe_task(&batched);
    CHECK(horae_invoke_all(inherited, &batch, 1, HORAE_FOREVER, NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_invoke_any(inherited, &batch, 1, HORAE_FOREVER, NULL) == HORAE_SHUT_DOWN);
    CHECK(batched.runs == 0 && batched.cleanups == 2);
    CHECK(horae_executor_resize(inherited, 4, 4) != HORAE_OK);
    CHECK(horae_executor_prestart(inherited) != HORAE_OK);
    CHECK(horae_executor_stats(inherited).threads == 0);
    horae_executor_shutdown(inherited);
    CHECK(horae_executor_shutdown_now(inherited) == 0);
    CHECK(horae_executor_await_termination(inherited, HORAE_FOREVER) == HORAE_SHUT_DOWN);
    horae_executor_destroy(inherited);
}

static void check_new_pools(void)
{
    /* Neither ThreadSanitizer nor qemu can start a thread in the child of a threaded process. */
    const bool threadless = UNDER_TSAN || is_emulated();
    if (threadless && PORTABLE) /* where even a caller-driven scheduler has one */
        return;
    horae_scheduler *fresh;
    CHECK(horae_scheduler_create(&(horae_scheduler_options){.caller_driven = threadless}, &fresh) ==
          HORAE_OK);
    probe record = {0};
    CHECK(horae_schedule(fresh, probe_task(&record), horae_ns(0), NULL) == HORAE_OK);
    if (!threadless) {
        horae_executor *plain;
        CHECK(horae_executor_create(NULL, &plain) == HORAE_OK);
        check_pool_works(plain);
        horae_executor_destroy(plain);
        check_pool_works(horae_scheduler_executor(fresh));
    }
    horae_scheduler_destroy(fresh);
    CHECK(record.runs == 1 && record.cleanups == 1);
}

static void be_the_child(void)
{
    probe refused = {0};
    const horae_task task = probe_task(&refused);
    CHECK(horae_promise_set(promise, NULL, NULL) != HORAE_OK);
    horae_promise_release(promise);
    check_inherited_future(promised, task);
    check_inherited_future(series, task);
    check_inherited_future(timer, task);
    CHECK(horae_future_get(finished, HORAE_FOREVER, NULL) == HORAE_OK);
    check_inherited_scheduler(scheduler, task);
    check_inherited_scheduler(loop, task);
    CHECK(horae_scheduler_run_due(loop, 0, NULL) == HORAE_SHUT_DOWN);
    check_inherited_pool(pool, task);
    check_inherited_pool(horae_scheduler_executor(scheduler), task);
    check_inherited_pool(horae_scheduler_executor(loop), task);
    CHECK(refused.runs == 0 && refused.cleanups == 0 && distant.cleanups == 0);
    check_new_pools();
}

static void inherited_pools_fail_fast_and_new_ones_work(void **state)
{
    (void)state;
    for (int i = 0; i < FORKS; i++)
        run_in_child(be_the_child);
}

static int fork_and_exit(void *arg, horae_run *run)
{
    (void)run;
    pid_t *const child = arg;
    *child = fork_child();
    if (*child == 0) {
        be_the_child();
        _exit(EXIT_SUCCESS);
    }
    return 0;
}

static void a_task_forks(void **state)
{
    (void)state;
    for (int i = 0; i < FORKS; i++) {
        pid_t child = -1;
        horae_future *future;
        assert_ok(horae_submit(i % 2 ? pool : horae_scheduler_executor(scheduler),
                               (horae_task){.fn = fork_and_exit, .arg = &child}, &future));
        assert_ok(await_and_release(future));
        assert_child_succeeds(child);
    }
}

static pid_t parent;

static int require_parent(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    CHECK(getpid() == parent);
    return 0;
}

/* Stands in for the process's exit, where a leak checker would count what was inherited. */
static void leave_quietly(void *arg)
{
    (void)arg;
    _exit(EXIT_SUCCESS);
}

typedef struct {
    test_gate gate;
    pid_t child;
} forker;

static int fork_and_return(void *arg, horae_run *run)
{
    (void)run;
    forker *const self = arg;
    gate_pass(&self->gate);
    self->child = fork_child();
    if (self->child == 0) {
        pthread_key_t key;
        CHECK(pthread_key_create(&key, leave_quietly) == 0 && pthread_setspecific(key, arg) == 0);
    }
    return 0;
}

static void a_child_that_returns_from_the_task_runs_no_other(void **state)
{
    (void)state;
    parent = getpid();
    horae_executor *const single = new_executor(horae_single_thread());
    forker task = {0};
    horae_future *next;
    assert_ok(horae_execute(single, (horae_task){.fn = fork_and_return, .arg = &task}));
    assert_ok(horae_submit(single, (horae_task){.fn = require_parent}, &next));
    gate_open(&task.gate);
    assert_ok(await_and_release(next));
    assert_child_succeeds(task.child);
    horae_executor_destroy(single);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(inherited_pools_fail_fast_and_new_ones_work, get_busy,
                                        wind_down),
        cmocka_unit_test_setup_teardown(a_task_forks, get_busy, wind_down),
        cmocka_unit_test(a_child_that_returns_from_the_task_runs_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
