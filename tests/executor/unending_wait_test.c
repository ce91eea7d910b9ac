/* Every worker waits for the pool's own queued work, but some of them only indirectly. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/executor/support.h"

typedef struct {
    test_gate gate;
    horae_status (*wait)(void);
    atomic_int thread_id;
    atomic_bool returned;
} waiter;

static struct scene {
    horae_executor *pool;
    waiter first, second;
    horae_future *first_future, *queued;
    atomic_int deadlocks;
    test_gate held_up;
    side_call outsider;
} the;

static void wait_in_cleanup(void *arg)
{
    waiter *const self = arg;
    gate_pass(&self->gate);
    self->thread_id = this_thread_id();
    the.deadlocks += self->wait() == HORAE_DEADLOCK;
    self->returned = true;
}

static int wait_in_task(void *arg, horae_run *run)
{
    (void)run;
    wait_in_cleanup(arg);
    return 0;
}

static horae_future *start_task(waiter *self, horae_status (*wait)(void))
{
    self->wait = wait;
    horae_future *const future = submit(the.pool, (horae_task){.fn = wait_in_task, .arg = self});
    gate_await(&self->gate, 1);
    return future;
}

static void let_wait(waiter *self)
{
    gate_open(&self->gate);
    assert_eventually(self->returned || (self->thread_id && is_asleep(self->thread_id)));
}

static horae_status for_queued(void)
{
    return horae_future_get(the.queued, HORAE_FOREVER, NULL);
}

static horae_status for_first(void)
{
    return horae_future_get(the.first_future, HORAE_FOREVER, NULL);
}

static horae_status for_all_of_queued(void)
{
    horae_future *all;
    horae_status status = horae_future_all(&the.queued, 1, &all);
    if (status == HORAE_OK)
        status = horae_future_get(all, HORAE_FOREVER, NULL);
    horae_future_release(all);
    return status;
}

static horae_status for_room(void)
{
    return horae_submit(the.pool, (horae_task){.fn = succeed}, NULL);
}

static horae_status outsider_submits(void *arg)
{
    (void)arg;
    return for_room();
}

static void hold_up(int signal)
{
    (void)signal;
    gate_pass(&the.held_up);
}

static int close_scene(void **state)
{
    (void)state;
    horae_executor_shutdown_now(the.pool);
    if (the.outsider.call)
        join_call(&the.outsider);
    horae_executor_destroy(the.pool);
    horae_future_release(the.first_future);
    horae_future_release(the.queued);
    the = (struct scene){0};
    return 0;
}

static void free_room_is_promised_to_a_submitter_from_outside(void **state)
{
    (void)state;
    the.pool = new_executor((horae_executor_options){
        .core_threads = 2, .queue_capacity = 2, .rejection = HORAE_REJECT_BLOCK});
    the.first_future = start_task(&the.first, for_room);
    horae_future_release(start_task(&the.second, for_queued));
    the.queued = submit(the.pool, (horae_task){.fn = succeed});
    horae_future *const filler = submit(the.pool, (horae_task){.fn = succeed});
    start_blocking(&the.outsider, outsider_submits, NULL);
    let_wait(&the.first);

    /* The outsider is first in line, and is slow to take the room that it is woken for. */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_up}, NULL);
    pthread_kill(the.outsider.thread, SIGUSR1);
    gate_await(&the.held_up, 1);
    horae_future_cancel(filler);
    horae_future_release(filler);
    let_wait(&the.second);
    gate_open(&the.held_up);
    assert_eventually(the.deadlocks > 0);
}

static void a_worker_waits_for_a_task_whose_cleanup_waits_for_queued_work(void **state)
{
    (void)state;
    the.pool = new_executor((horae_executor_options){.core_threads = 2});
    the.first.wait = for_queued;
    the.first_future = submit(
        the.pool, (horae_task){.fn = succeed, .arg = &the.first, .cleanup = wait_in_cleanup});
    gate_await(&the.first.gate, 1);
    horae_future_release(start_task(&the.second, for_first));
    the.queued = submit(the.pool, (horae_task){.fn = succeed});
    let_wait(&the.first);
    let_wait(&the.second);
    assert_eventually(the.deadlocks > 0);
}

static void the_only_worker_waits_for_all_of_its_queued_work(void **state)
{
    (void)state;
    the.pool = new_executor((horae_executor_options){.core_threads = 1});
    the.first_future = start_task(&the.first, for_all_of_queued);
    the.queued = submit(the.pool, (horae_task){.fn = succeed});
    let_wait(&the.first);
    assert_eventually(the.deadlocks > 0);
}

static void a_resize_sends_the_only_free_worker_away(void **state)
{
    (void)state;
    the.pool = new_executor((horae_executor_options){.core_threads = 2});
    static blocker busy;
    occupy(the.pool, &busy, 1);
    the.first_future = start_task(&the.first, for_queued);
    the.queued = submit(the.pool, (horae_task){.fn = succeed});
    let_wait(&the.first);
    assert_ok(horae_executor_resize(the.pool, 1, 1));
    gate_open(&busy.gate);
    assert_eventually(the.first.returned);
}

static void the_only_free_worker_has_been_told_to_leave(void **state)
{
    (void)state;
    the.pool = new_executor((horae_executor_options){.core_threads = 2});
    static blocker busy;
    occupy(the.pool, &busy, 1);
    the.first_future = start_task(&the.first, for_queued);
    the.queued = submit(the.pool, (horae_task){.fn = succeed});
    assert_ok(horae_executor_resize(the.pool, 1, 1));
    let_wait(&the.first);
    gate_open(&busy.gate);
    assert_eventually(the.first.returned);
}

#define scene_test(test) cmocka_unit_test_teardown(test, close_scene)

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(free_room_is_promised_to_a_submitter_from_outside),
        scene_test(a_worker_waits_for_a_task_whose_cleanup_waits_for_queued_work),
        scene_test(the_only_worker_waits_for_all_of_its_queued_work),
        scene_test(a_resize_sends_the_only_free_worker_away),
        scene_test(the_only_free_worker_has_been_told_to_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
