/* Waits that involve groups and deferred runs return HORAE_DEADLOCK if they cannot end, and only
 * then. The tasks' arguments are static, so that a failure leaves no thread with a dead stack
 * frame. */
#include <signal.h>
#include <unistd.h>

#include "tests/executor/support.h"

typedef struct {
    horae_future *future; /* what it waits for; if NULL, the group */
    horae_group *group;
    test_gate *gate; /* if set, it passes this first */
    pthread_t thread;
    atomic_int thread_id;
    horae_status status;
    atomic_bool returned;
} waiter;

static void wait_in_cleanup(void *arg)
{
    waiter *const self = arg;
    if (self->gate)
        gate_pass(self->gate);
    self->thread = pthread_self();
    self->thread_id = this_thread_id();
    self->status = self->future ? horae_future_get(self->future, HORAE_FOREVER, NULL)
                                : horae_group_wait(self->group, HORAE_FOREVER);
    self->returned = true;
}

static int wait_in_run(void *arg, horae_run *run)
{
    (void)run;
    wait_in_cleanup(arg);
    return 0;
}

static horae_task waiting_task(waiter *self)
{
    return (horae_task){.fn = wait_in_run, .arg = self};
}

static void await_sleep(waiter *self)
{
    assert_eventually(self->returned || (self->thread_id && is_asleep(self->thread_id)));
}

static horae_status outcome_of(waiter *self)
{
    assert_eventually(self->returned);
    return self->status;
}

static horae_group *new_group(horae_executor *pool, bool ordered)
{
    horae_group *group;
    assert_ok(horae_group_create(pool, &(horae_group_options){.ordered = ordered}, &group));
    return group;
}

static int finish_with(void *future, horae_run *run)
{
    return (int)horae_run_finish_with(run, future);
}

/* Returns once the run has been left to `reply`. The pool has one thread. */
static horae_future *defer_to(horae_executor *pool, horae_future *reply)
{
    horae_future *const future = submit(pool, (horae_task){.fn = finish_with, .arg = reply});
    assert_ok(run_on(pool, (horae_task){.fn = succeed}));
    return future;
}

static void *keep(void *promise)
{
    horae_promise_set(promise, NULL, NULL);
    horae_promise_release(promise);
    return NULL;
}

static void what_follows_one_run_may_wait_for_another_that_ends_with_the_same_future(void **state)
{
    (void)state;
    static waiter follower;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    horae_future *const first = defer_to(pool, reply);
    follower.future = defer_to(pool, reply);
    horae_future_release(then_on(first, NULL, waiting_task(&follower)));

    const pthread_t keeper = spawn(keep, promise);
    assert_ok(outcome_of(&follower));
    pthread_join(keeper, NULL);
    horae_executor_destroy(pool);
    horae_future_release(follower.future);
    horae_future_release(first);
    horae_future_release(reply);
}

static void a_continuation_cannot_wait_for_the_run_that_waits_for_it(void **state)
{
    (void)state;
    static waiter follower;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    follower.future = defer_to(pool, reply);
    horae_future_release(then_on(reply, NULL, waiting_task(&follower)));

    const pthread_t keeper = spawn(keep, promise);
    assert_status(outcome_of(&follower), HORAE_DEADLOCK);
    pthread_join(keeper, NULL);
    horae_executor_destroy(pool);
    horae_future_release(follower.future);
    horae_future_release(reply);
}

static atomic_bool destroyed;

static int destroy_pool(void *pool, horae_run *run)
{
    (void)run;
    horae_executor_destroy(pool);
    destroyed = true;
    return 0;
}

static void a_continuation_may_destroy_the_pool_of_the_run_that_waits_for_it(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    horae_future *const deferred = defer_to(pool, reply);
    horae_future_release(then_on(reply, NULL, (horae_task){.fn = destroy_pool, .arg = pool}));

    const pthread_t keeper = spawn(keep, promise);
    assert_eventually(destroyed);
    pthread_join(keeper, NULL);
    assert_ok(await_and_release(deferred));
    horae_future_release(reply);
}

static int finish_with_next_in_group(void *group, horae_run *run)
{
    horae_future *next;
    horae_status status = horae_group_submit(group, (horae_task){.fn = succeed}, &next);
    if (status == HORAE_OK)
        status = horae_run_finish_with(run, next);
    horae_future_release(next);
    return (int)status;
}

static void a_run_cannot_finish_with_a_task_that_is_behind_it(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    horae_group *const group = new_group(pool, true);
    const horae_task task = {.fn = finish_with_next_in_group, .arg = group};
    horae_future *future;
    assert_ok(horae_group_submit(group, task, &future));
    assert_eventually(horae_future_is_done(future));
    assert_int_equal(horae_future_error(future), HORAE_DEADLOCK);
    horae_future_release(future);
    horae_group_destroy(group);
    horae_executor_destroy(pool);
}

static void *cancel(void *future)
{
    horae_future_cancel(future);
    return NULL;
}

static void a_worker_may_wait_for_a_group_whose_last_task_is_being_cancelled(void **state)
{
    (void)state;
    static test_gate start, cleaning;
    static waiter worker = {.gate = &start};
    horae_executor *const pool = new_executor(horae_single_thread());
    worker.group = new_group(pool, false);
    assert_ok(horae_execute(pool, waiting_task(&worker)));
    const horae_task task = {.fn = succeed, .arg = &cleaning, .cleanup = pass_gate};
    horae_future *member;
    assert_ok(horae_group_submit(worker.group, task, &member));
    const pthread_t canceller = spawn(cancel, member);
    gate_await(&cleaning, 1);

    gate_open(&start);
    await_sleep(&worker);
    gate_open(&cleaning);
    pthread_join(canceller, NULL);
    assert_ok(outcome_of(&worker));
    horae_future_release(member);
    horae_group_destroy(worker.group);
    horae_executor_destroy(pool);
}

static void *shut_down_now(void *pool)
{
    horae_executor_shutdown_now(pool);
    return NULL;
}

static void a_cleanup_may_wait_for_a_group_that_is_dropped_along_with_it(void **state)
{
    (void)state;
    static blocker busy;
    static waiter owner;
    horae_executor *const pool = new_executor(horae_single_thread());
    owner.group = new_group(pool, false);
    occupy(pool, &busy, 1);
    const horae_task task = {.fn = succeed, .arg = &owner, .cleanup = wait_in_cleanup};
    assert_ok(horae_execute(pool, task));
    assert_ok(horae_group_submit(owner.group, (horae_task){.fn = succeed}, NULL));

    const pthread_t closer = spawn(shut_down_now, pool);
    assert_ok(outcome_of(&owner));
    pthread_join(closer, NULL);
    horae_group_destroy(owner.group);
    finish(pool, &busy);
}

static void a_deferred_run_outside_the_group_hides_no_deadlock(void **state)
{
    (void)state;
    static test_gate start;
    static waiter worker = {.gate = &start};
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    horae_future_release(defer_to(pool, reply));
    worker.group = new_group(pool, false);
    assert_ok(horae_execute(pool, waiting_task(&worker)));
    assert_ok(horae_group_submit(worker.group, (horae_task){.fn = succeed}, NULL));

    gate_open(&start);
    await_sleep(&worker);
    keep(promise);
    assert_status(outcome_of(&worker), HORAE_DEADLOCK);
    horae_group_destroy(worker.group);
    horae_executor_destroy(pool);
    horae_future_release(reply);
}

static test_gate preempted;

static void preempt(int signal)
{
    (void)signal;
    gate_pass(&preempted);
}

static void a_worker_whose_continuation_was_cancelled_is_not_stuck(void **state)
{
    (void)state;
    static test_gate starts[2];
    static waiter first = {.gate = &starts[0]}, second = {.gate = &starts[1]};
    horae_executor *const pool = new_executor(horae_fixed_pool(2));
    assert_ok(horae_execute(pool, waiting_task(&first)));
    assert_ok(horae_execute(pool, waiting_task(&second)));
    second.future = submit(pool, (horae_task){.fn = succeed});
    first.future = then_on(second.future, NULL, (horae_task){.fn = succeed});
    gate_open(&starts[0]);
    await_sleep(&first);
    assert_int_equal(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = preempt}, NULL), 0);
    assert_int_equal(pthread_kill(first.thread, SIGUSR1), 0);
    gate_await(&preempted, 1);

    horae_future_cancel(first.future);
    gate_open(&starts[1]);
    await_sleep(&second);
    gate_open(&preempted);
    assert_status(outcome_of(&first), HORAE_CANCELLED);
    assert_ok(outcome_of(&second));
    horae_executor_destroy(pool);
    horae_future_release(first.future);
    horae_future_release(second.future);
}

/* Like defer_to, but the task belongs to the group. */
static horae_future *defer_in(horae_executor *pool, horae_group *group, horae_future *reply)
{
    horae_future *future;
    assert_ok(horae_group_submit(group, (horae_task){.fn = finish_with, .arg = reply}, &future));
    assert_ok(run_on(pool, (horae_task){.fn = succeed}));
    return future;
}

static void a_continuation_cannot_wait_for_the_group_of_the_run_that_waits_for_it(void **state)
{
    (void)state;
    static waiter follower;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    follower.group = new_group(pool, false);
    horae_future_release(defer_in(pool, follower.group, reply));
    horae_future_release(then_on(reply, NULL, waiting_task(&follower)));

    const pthread_t keeper = spawn(keep, promise);
    assert_status(outcome_of(&follower), HORAE_DEADLOCK);
    pthread_join(keeper, NULL);
    horae_group_destroy(follower.group);
    horae_executor_destroy(pool);
    horae_future_release(reply);
}

static void a_continuation_cannot_wait_for_a_task_behind_the_run_that_waits_for_it(void **state)
{
    (void)state;
    static waiter follower;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    horae_group *const group = new_group(pool, true);
    horae_future_release(defer_in(pool, group, reply));
    assert_ok(horae_group_submit(group, (horae_task){.fn = succeed}, &follower.future));
    horae_future_release(then_on(reply, NULL, waiting_task(&follower)));

    const pthread_t keeper = spawn(keep, promise);
    assert_status(outcome_of(&follower), HORAE_DEADLOCK);
    pthread_join(keeper, NULL);
    assert_ok(await_and_release(follower.future));
    horae_group_destroy(group);
    horae_executor_destroy(pool);
    horae_future_release(reply);
}

static void what_follows_one_run_may_wait_for_a_group_that_ends_with_the_same_future(void **state)
{
    (void)state;
    static waiter follower;
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_promise *promise;
    horae_future *reply;
    assert_ok(horae_promise_create(&promise, &reply));
    follower.group = new_group(pool, false);
    horae_future *const first = defer_in(pool, follower.group, reply);
    for (int i = 0; i < 2; i++)
        horae_future_release(defer_in(pool, follower.group, reply));
    horae_future_release(then_on(first, NULL, waiting_task(&follower)));

    const pthread_t keeper = spawn(keep, promise);
    assert_ok(outcome_of(&follower));
    pthread_join(keeper, NULL);
    horae_group_destroy(follower.group);
    horae_executor_destroy(pool);
    horae_future_release(first);
    horae_future_release(reply);
}

static void *cancel_group(void *group)
{
    horae_group_cancel(group);
    return NULL;
}

static void *halt(void *pool)
{
    horae_executor_shutdown_now(pool);
    return NULL;
}

/* Two runs of a group are deferred, and what follows the first waits for the second. */
static void wait_for_run_yet_to_be_stopped(waiter *follower, bool by_shutdown, bool by_future)
{
    horae_executor *const pool = new_executor(horae_single_thread());
    follower->group = new_group(pool, false);
    horae_promise *promises[2];
    horae_future *runs[2];
    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        horae_future *reply;
        assert_ok(horae_promise_create(&promises[i], &reply));
        runs[i] = defer_in(pool, follower->group, reply);
        horae_future_release(reply);
    }
    follower->future = by_future ? runs[1] : NULL;
    horae_future_release(then_on(runs[0], NULL, waiting_task(follower)));

    const pthread_t stopper =
        by_shutdown ? spawn(halt, pool) : spawn(cancel_group, follower->group);
    assert_status(outcome_of(follower), by_future ? HORAE_CANCELLED : HORAE_OK);
    pthread_join(stopper, NULL);
    for (size_t i = 0; i < COUNT_OF(promises); i++) {
        horae_promise_release(promises[i]);
        horae_future_release(runs[i]);
    }
    horae_group_destroy(follower->group);
    horae_executor_destroy(pool);
}

static void what_a_cancel_sets_off_may_wait_for_the_runs_that_it_has_yet_to_stop(void **state)
{
    (void)state;
    static waiter follower;
    wait_for_run_yet_to_be_stopped(&follower, false, false);
}

static void what_a_cancel_sets_off_may_wait_for_one_of_those_runs(void **state)
{
    (void)state;
    static waiter follower;
    wait_for_run_yet_to_be_stopped(&follower, false, true);
}

static void what_a_shutdown_sets_off_may_wait_for_the_runs_that_it_has_yet_to_stop(void **state)
{
    (void)state;
    static waiter follower;
    wait_for_run_yet_to_be_stopped(&follower, true, false);
}

static void what_a_shutdown_sets_off_may_wait_for_one_of_those_runs(void **state)
{
    (void)state;
    static waiter follower;
    wait_for_run_yet_to_be_stopped(&follower, true, true);
}

static horae_executor *full_pool;
static horae_future *inner;

/* The first submit fills the pool, so this thread runs the second itself. */
static int have_another_finish_with_next_in_group(void *group, horae_run *run)
{
    (void)run;
    horae_future *next;
    horae_status status = horae_group_submit(group, (horae_task){.fn = succeed}, &next);
    if (status == HORAE_OK)
        status = horae_submit(full_pool, (horae_task){.fn = finish_with, .arg = next}, &inner);
    horae_future_release(next);
    return (int)status;
}

static void a_run_may_finish_with_a_task_that_is_only_behind_its_caller(void **state)
{
    (void)state;
    full_pool = new_executor((horae_executor_options){
        .core_threads = 1, .queue_capacity = 1, .rejection = HORAE_REJECT_CALLER_RUNS});
    horae_group *const group = new_group(full_pool, true);
    const horae_task task = {.fn = have_another_finish_with_next_in_group, .arg = group};
    horae_future *outer;
    assert_ok(horae_group_submit(group, task, &outer));
    assert_ok(await_and_release(outer));
    assert_ok(await_and_release(inner));
    horae_group_destroy(group);
    horae_executor_destroy(full_pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_follows_one_run_may_wait_for_another_that_ends_with_the_same_future),
        cmocka_unit_test(a_continuation_cannot_wait_for_the_run_that_waits_for_it),
        cmocka_unit_test(a_continuation_may_destroy_the_pool_of_the_run_that_waits_for_it),
        cmocka_unit_test(a_run_cannot_finish_with_a_task_that_is_behind_it),
        cmocka_unit_test(a_worker_may_wait_for_a_group_whose_last_task_is_being_cancelled),
        cmocka_unit_test(a_cleanup_may_wait_for_a_group_that_is_dropped_along_with_it),
        cmocka_unit_test(a_deferred_run_outside_the_group_hides_no_deadlock),
        cmocka_unit_test(a_worker_whose_continuation_was_cancelled_is_not_stuck),
        cmocka_unit_test(a_continuation_cannot_wait_for_the_group_of_the_run_that_waits_for_it),
        cmocka_unit_test(a_continuation_cannot_wait_for_a_task_behind_the_run_that_waits_for_it),
        cmocka_unit_test(what_follows_one_run_may_wait_for_a_group_that_ends_with_the_same_future),
        cmocka_unit_test(what_a_cancel_sets_off_may_wait_for_the_runs_that_it_has_yet_to_stop),
        cmocka_unit_test(what_a_cancel_sets_off_may_wait_for_one_of_those_runs),
        cmocka_unit_test(what_a_shutdown_sets_off_may_wait_for_the_runs_that_it_has_yet_to_stop),
        cmocka_unit_test(what_a_shutdown_sets_off_may_wait_for_one_of_those_runs),
        cmocka_unit_test(a_run_may_finish_with_a_task_that_is_only_behind_its_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
