/* Every worker that a pool could have waits for that pool's own work, and the near misses. */
#include <unistd.h>

#include "executor/pool.h"
#include "tests/executor/support.h"

enum { MOST_WORKERS = 256 };

typedef struct member member;
typedef horae_status (*waiting)(member *self);

/* A task that waits once its cue has been opened. */
struct member {
    waiting wait;
    test_gate cue;
    horae_future *future;
    atomic_int thread_id; /* from when it is about to wait */
    horae_status status;
};

typedef struct {
    horae_executor *pool;
    int size;
    member members[MOST_WORKERS];
    probe child;
    test_gate gate, exit;
    horae_future *outside;
    hr_waiter outsiders[2];
} cast_list;

static cast_list cast;

static int play_part(void *arg, horae_run *run)
{
    (void)run;
    member *const self = arg;
    gate_pass(&self->cue);
    self->thread_id = this_thread_id();
    self->status = self->wait(self);
    return 0;
}

static horae_task next_part(waiting wait)
{
    member *const self = &cast.members[cast.size++];
    self->wait = wait;
    return (horae_task){.fn = play_part, .arg = self};
}

/* Returns once they are all running. */
static void add_members(int count, waiting wait)
{
    for (int i = 0; i < count; i++) {
        member *const self = &cast.members[cast.size];
        assert_ok(horae_submit(cast.pool, next_part(wait), &self->future));
        gate_await(&self->cue, 1);
    }
}

static void assemble(horae_executor_options options, int count, waiting wait)
{
    cast.pool = new_executor(options);
    add_members(count, wait);
}

/* A submit waits for a free worker, and no worker reaches its keep-alive during a test. */
static horae_executor_options pool_with_no_queue(unsigned threads)
{
    return (horae_executor_options){.core_threads = threads,
                                    .keep_alive = horae_hours(1),
                                    .queue = HORAE_QUEUE_SYNCHRONOUS,
                                    .rejection = HORAE_REJECT_BLOCK};
}

static void cue_all(void)
{
    for (int i = 0; i < cast.size; i++)
        gate_open(&cast.members[i].cue);
}

/* Returns once the member is asleep, or done. */
static void cue(int index)
{
    member *const self = &cast.members[index];
    gate_open(&self->cue);
    assert_eventually(horae_future_is_done(self->future) ||
                      (self->thread_id && is_asleep(self->thread_id)));
}

static void cue_in_turn(void)
{
    for (int i = 0; i < cast.size; i++)
        cue(i);
}

static int dismiss(void **state)
{
    (void)state;
    horae_executor_shutdown_now(cast.pool);
    cue_all();
    gate_open(&cast.gate);
    gate_open(&cast.exit);
    horae_executor_destroy(cast.pool);
    for (int i = 0; i < cast.size; i++)
        horae_future_release(cast.members[i].future);
    horae_future_release(cast.outside);
    cast = (cast_list){0};
    return 0;
}

#define cast_test(test) cmocka_unit_test_teardown(test, dismiss)

/* Asserts that every wait ends: this many with HORAE_DEADLOCK, and the rest well. */
static void expect_deadlocks(int expected)
{
    int deadlocks = 0;
    for (int i = 0; i < cast.size; i++) {
        const member *const self = &cast.members[i];
        assert_eventually(horae_future_is_done(self->future));
        if (self->status == HORAE_DEADLOCK)
            deadlocks++;
        else
            assert_ok(self->status);
    }
    assert_int_equal(deadlocks, expected);
    dismiss(NULL);
}

static horae_status get_child_within(horae_duration timeout)
{
    horae_future *future;
    horae_status status = horae_submit(cast.pool, probe_task(&cast.child), &future);
    if (status == HORAE_OK)
        status = horae_future_get(future, timeout, NULL);
    horae_future_release(future);
    return status;
}

static horae_status get_child(member *self)
{
    (void)self;
    return get_child_within(HORAE_FOREVER);
}

static horae_status invoke_all(member *self)
{
    (void)self;
    const horae_task tasks[] = {{.fn = succeed}, {.fn = succeed}};
    return horae_invoke_all(cast.pool, tasks, COUNT_OF(tasks), HORAE_FOREVER, NULL);
}

static horae_status invoke_any(member *self)
{
    (void)self;
    const horae_task tasks[] = {{.fn = succeed}, {.fn = succeed}};
    return horae_invoke_any(cast.pool, tasks, COUNT_OF(tasks), HORAE_FOREVER, NULL);
}

static horae_status take_room(member *self)
{
    (void)self;
    return horae_execute(cast.pool, probe_task(&cast.child));
}

static horae_status get_next_member(member *self)
{
    const member *const next = &cast.members[(self - cast.members + 1) % cast.size];
    return horae_future_get(next->future, HORAE_FOREVER, NULL);
}

static horae_status get_outside(member *self)
{
    (void)self;
    return horae_future_get(cast.outside, HORAE_FOREVER, NULL);
}

static horae_status stay_at_gate(member *self)
{
    (void)self;
    gate_pass(&cast.gate);
    return HORAE_OK;
}

/* On two workers and on three, all at once and one by one. */
static void expect_one_deadlock(void (*set_up)(int workers))
{
    for (int round = 0; round < 40; round++) {
        set_up(2 + round % 2);
        if (round < 2)
            cue_in_turn();
        cue_all();
        expect_deadlocks(1);
    }
}

static const waiting waits_for_a_task[] = {get_child, invoke_all, invoke_any};

static void all_get_a_child(int workers)
{
    assemble(horae_fixed_pool((unsigned)workers), workers, get_child);
}

static void all_invoke_all(int workers)
{
    assemble(horae_fixed_pool((unsigned)workers), workers, invoke_all);
}

static void all_invoke_any(int workers)
{
    assemble(horae_fixed_pool((unsigned)workers), workers, invoke_any);
}

static void each_in_its_own_way(int workers)
{
    cast.pool = new_executor(horae_fixed_pool((unsigned)workers));
    for (int i = 0; i < workers; i++)
        add_members(1, waits_for_a_task[(size_t)i % COUNT_OF(waits_for_a_task)]);
}

static void a_chain_ends_in_a_child(int workers)
{
    assemble(horae_fixed_pool((unsigned)workers), workers - 1, get_next_member);
    add_members(1, get_child);
}

static void a_ring(int workers)
{
    assemble(horae_fixed_pool((unsigned)workers), workers, get_next_member);
}

static horae_executor_options blocking(int workers)
{
    return (horae_executor_options){
        .core_threads = (unsigned)workers, .queue_capacity = 1, .rejection = HORAE_REJECT_BLOCK};
}

static void all_want_room(int workers)
{
    assemble(blocking(workers), workers, take_room);
    assert_ok(take_room(NULL));
}

static void every_worker_waits_for_a_queued_task(void **state)
{
    (void)state;
    expect_one_deadlock(all_get_a_child);
}

static void every_worker_invokes_a_batch(void **state)
{
    (void)state;
    expect_one_deadlock(all_invoke_all);
    expect_one_deadlock(all_invoke_any);
    expect_one_deadlock(each_in_its_own_way);
}

static void workers_wait_through_tasks_that_are_running(void **state)
{
    (void)state;
    expect_one_deadlock(a_chain_ends_in_a_child);
    expect_one_deadlock(a_ring);
}

static void every_worker_waits_for_room(void **state)
{
    (void)state;
    expect_one_deadlock(all_want_room);
}

static void one_waits_for_room_and_one_for_the_task_that_has_it(void **state)
{
    (void)state;
    for (int first = 0; first < 2; first++) {
        assemble(blocking(2), 1, take_room);
        add_members(1, get_outside);
        cast.outside = submit(cast.pool, probe_task(&cast.child));
        cue(first);
        cue_all();
        expect_deadlocks(1);
    }
}

/* The pool has no queue, so after the shrink its members fill it. One more worker is still busy. */
static void assemble_beside_a_surplus_worker(int count, waiting wait)
{
    assemble(pool_with_no_queue((unsigned)count + 1), count, wait);
    add_members(1, stay_at_gate);
    for (int i = 0; i < count; i++)
        cue(i);
    assert_ok(horae_executor_resize(cast.pool, 1, 1));
}

static void a_surplus_worker_that_falls_idle_does_not_hide_a_deadlock(void **state)
{
    (void)state;
    for (int count = 1; count <= 2; count++) {
        assemble_beside_a_surplus_worker(count, take_room);
        gate_open(&cast.gate);
        cue_all();
        expect_deadlocks(count);
    }
}

static horae_status get_outside_then_take_room(member *self)
{
    const horae_status status = get_outside(self);
    return status == HORAE_CANCELLED ? take_room(self) : HORAE_INVALID;
}

static unsigned read_under_lock(const unsigned *count)
{
    hr_lock(&cast.pool->lock);
    const unsigned value = *count;
    hr_unlock(&cast.pool->lock);
    return value;
}

/* While the member waits for a continuation, the surplus worker has to stay in order to run it. */
static void a_surplus_worker_that_is_asleep_does_not_hide_a_deadlock(void **state)
{
    (void)state;
    horae_promise *promise;
    horae_future *source;
    assert_ok(horae_promise_create(&promise, &source));
    assemble(pool_with_no_queue(2), 1, get_outside_then_take_room);
    add_members(1, stay_at_gate);
    cast.outside = then_on(source, cast.pool, (horae_task){.fn = succeed});
    cue_all();
    assert_eventually(read_under_lock(&cast.pool->waiting) == 1);
    assert_ok(horae_executor_resize(cast.pool, 1, 1));
    gate_open(&cast.gate);
    assert_eventually(read_under_lock(&cast.pool->resting) == 1);
    assert_int_equal(STATS(cast.pool).threads, 2);
    horae_future_cancel(cast.outside);
    expect_deadlocks(1);
    horae_future_release(source);
    horae_promise_release(promise);
}

static bool is_blocked_for_room(void)
{
    hr_shard *const shard = cast.pool->shards[0];
    hr_lock(&shard->task_set.lock);
    const bool blocked = !hr_list_empty(&shard->blocked);
    hr_unlock(&shard->task_set.lock);
    return blocked;
}

/* Shrinks the pool to one worker, which waits for room. A wake-up would end that wait for a moment,
 * and so let every surplus worker leave. So the next `count` go to waiters that stand for
 * submitters outside the pool. */
static void shrink_and_divert_wake_ups(int count)
{
    assert_eventually(read_under_lock(&cast.pool->waiting) == 1);
    assert_ok(horae_executor_resize(cast.pool, 1, 1));
    assert_eventually(is_blocked_for_room() && read_under_lock(&cast.pool->waiting) == 1);
    hr_shard *const shard = cast.pool->shards[0];
    hr_lock(&shard->task_set.lock);
    for (int i = 0; i < count; i++)
        hr_list_prepend(&shard->blocked, &cast.outsiders[i].link);
    hr_unlock(&shard->task_set.lock);
}

/* While one surplus worker is in its exit hook, the other cannot yet tell that it should leave. */
static void the_second_of_two_surplus_workers_does_not_hide_a_deadlock(void **state)
{
    (void)state;
    horae_executor_options options = pool_with_no_queue(3);
    options.thread = (horae_thread_options){.on_exit = pass_gate, .context = &cast.exit};
    assemble(options, 1, take_room);
    add_members(2, stay_at_gate);
    cue_all();
    shrink_and_divert_wake_ups(2);
    gate_open(&cast.gate);
    gate_await(&cast.exit, 1);
    assert_eventually(read_under_lock(&cast.pool->resting) == 1);
    gate_open(&cast.exit);
    expect_deadlocks(1);
}

static int finish_with_outside(void *arg, horae_run *run)
{
    (void)arg;
    return (int)horae_run_finish_with(run, cast.outside);
}

/* The member is not told of a deadlock while a run is deferred. That run waits for a continuation,
 * which only the surplus worker can run. */
static void a_surplus_worker_stays_until_there_is_a_deadlock_to_tell(void **state)
{
    (void)state;
    horae_promise *promise;
    horae_future *source, *deferred;
    assert_ok(horae_promise_create(&promise, &source));
    cast.pool = new_executor(pool_with_no_queue(2));
    cast.outside = then_on(source, cast.pool, (horae_task){.fn = succeed});
    assert_ok(horae_submit(cast.pool, (horae_task){.fn = finish_with_outside}, &deferred));
    add_members(1, take_room);
    add_members(1, stay_at_gate);
    cue_all();
    shrink_and_divert_wake_ups(1);
    gate_open(&cast.gate);
    assert_eventually(read_under_lock(&cast.pool->resting) == 1 || STATS(cast.pool).threads == 1);
    assert_ok(horae_promise_set(promise, NULL, NULL));
    assert_eventually(horae_future_is_done(deferred));
    assert_ok(horae_future_get(deferred, HORAE_FOREVER, NULL));
    expect_deadlocks(1);
    horae_future_release(deferred);
    horae_future_release(source);
    horae_promise_release(promise);
}

/* The member was not told of a deadlock, since another worker was free to run the continuation. */
static void a_surplus_worker_that_is_needed_outstays_its_keep_alive(void **state)
{
    (void)state;
    horae_promise *promise;
    horae_future *source;
    assert_ok(horae_promise_create(&promise, &source));
    assemble((horae_executor_options){.core_threads = 2, .keep_alive = horae_ns(1)}, 1,
             get_outside);
    add_members(1, stay_at_gate);
    cast.outside = then_on(source, cast.pool, (horae_task){.fn = succeed});
    cue_all();
    assert_eventually(read_under_lock(&cast.pool->waiting) == 1);
    assert_ok(horae_executor_resize(cast.pool, 1, 1));
    gate_open(&cast.gate);
    assert_eventually(atomic_load(&cast.pool->lingering) || STATS(cast.pool).threads == 1);
    assert_int_equal(read_under_lock(&cast.pool->threads), 2);
    assert_ok(horae_promise_set(promise, NULL, NULL));
    assert_eventually(horae_future_is_done(cast.members[0].future));
    assert_eventually(STATS(cast.pool).threads == 1);
    expect_deadlocks(0);
    horae_future_release(source);
    horae_promise_release(promise);
}

/* The worker that the shrink sends away is still in its exit hook when the member starts to wait.
 */
static void a_worker_that_is_leaving_hides_no_deadlock(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(waits_for_a_task); i++) {
        assemble((horae_executor_options){.core_threads = 2,
                                          .thread = {.on_exit = pass_gate, .context = &cast.exit}},
                 1, waits_for_a_task[i]);
        assert_ok(horae_executor_prestart(cast.pool));
        assert_ok(horae_executor_resize(cast.pool, 1, 1));
        gate_await(&cast.exit, 1);
        cue_all();
        expect_deadlocks(1);
    }
}

static void a_deferred_run_outside_the_batch_hides_no_deadlock(void **state)
{
    (void)state;
    horae_promise *promise;
    assert_ok(horae_promise_create(&promise, &cast.outside));
    cast.pool = new_executor(horae_single_thread());
    assert_ok(horae_execute(cast.pool, (horae_task){.fn = finish_with_outside}));
    add_members(1, invoke_any);
    cue_all();
    expect_deadlocks(1);
    horae_promise_release(promise);
}

static horae_status answer_with_outside(void *context, const horae_rejected_task *rejected)
{
    (void)context;
    *rejected->future = horae_future_retain(cast.outside);
    return HORAE_OK;
}

/* The batch's first task fills the queue. The rejection handler has the second done elsewhere. */
static void a_batch_may_be_won_outside_the_pool(void **state)
{
    (void)state;
    horae_promise *promise;
    assert_ok(horae_promise_create(&promise, &cast.outside));
    assemble((horae_executor_options){.core_threads = 1,
                                      .queue_capacity = 1,
                                      .rejection = HORAE_REJECT_CUSTOM,
                                      .hooks.rejected = answer_with_outside},
             1, invoke_any);
    cue_all();
    assert_eventually(read_under_lock(&cast.pool->waiting) == 1 ||
                      horae_future_is_done(cast.members[0].future));
    assert_ok(horae_promise_set(promise, NULL, NULL));
    horae_promise_release(promise);
    expect_deadlocks(0);
}

static horae_status invoke_any_with_a_deferred_run(member *self)
{
    (void)self;
    const horae_task tasks[] = {{.fn = succeed}, {.fn = finish_with_outside}};
    return horae_invoke_any(cast.pool, tasks, COUNT_OF(tasks), HORAE_FOREVER, NULL);
}

/* The batch's first task fills the queue. The second needs no worker, but does not succeed. */
static void lose_outside_the_pool(horae_executor_options options)
{
    horae_promise *promise;
    assert_ok(horae_promise_create(&promise, &cast.outside));
    options.core_threads = 1;
    options.queue_capacity = 1;
    assemble(options, 1, invoke_any_with_a_deferred_run);
    cue_all();
    assert_eventually(read_under_lock(&cast.pool->waiting) == 1);
    horae_future_cancel(cast.outside);
    horae_promise_release(promise);
    expect_deadlocks(1);
}

static void a_batch_is_judged_again_when_its_deferred_run_fails(void **state)
{
    (void)state;
    lose_outside_the_pool((horae_executor_options){.rejection = HORAE_REJECT_CALLER_RUNS});
}

static void a_batch_is_judged_again_when_a_task_fails_elsewhere(void **state)
{
    (void)state;
    lose_outside_the_pool((horae_executor_options){.rejection = HORAE_REJECT_CUSTOM,
                                                   .hooks.rejected = answer_with_outside});
}

static horae_status invoke_any_of_many_that_fail(member *self)
{
    (void)self;
    cast.child.error = 1;
    horae_task tasks[1000];
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i] = i + 1 < COUNT_OF(tasks) ? probe_task(&cast.child) : (horae_task){.fn = succeed};
    return horae_invoke_any(cast.pool, tasks, COUNT_OF(tasks), HORAE_FOREVER, NULL);
}

/* If the member stopped waiting while it judged its batch again, the surplus worker would leave. */
static void a_surplus_worker_stays_while_the_tasks_of_a_batch_fail(void **state)
{
    (void)state;
    assemble(horae_fixed_pool(2), 1, invoke_any_of_many_that_fail);
    add_members(1, stay_at_gate);
    cue_all();
    assert_eventually(read_under_lock(&cast.pool->waiting) == 1);
    assert_ok(horae_executor_resize(cast.pool, 1, 1));
    gate_open(&cast.gate);
    expect_deadlocks(0);
}

/* A run queue that can seem, once, to hold a task. That is how it looks to a resting worker if a
 * task is queued and cancelled around the worker's look. */
static struct {
    hr_run_queue queue;
    const hr_run_queue *real;
    atomic_int fooled_thread;
} fleeting;

static int64_t next_or_fleeting_task(const hr_pool *pool)
{
    if (fleeting.fooled_thread != this_thread_id() || pool->resting == 0)
        return fleeting.real->next(pool);
    fleeting.fooled_thread = 0;
    return HR_AT_ONCE;
}

static void a_task_that_is_cancelled_as_a_surplus_worker_rests_hides_no_deadlock(void **state)
{
    (void)state;
    cast.pool = new_executor(pool_with_no_queue(2));
    fleeting.real = cast.pool->run_queue;
    fleeting.queue = *fleeting.real;
    fleeting.queue.next = next_or_fleeting_task;
    cast.pool->run_queue = &fleeting.queue;
    add_members(1, take_room);
    add_members(1, stay_at_gate);
    cue_all();
    gate_await(&cast.gate, 1);
    shrink_and_divert_wake_ups(1);
    fleeting.fooled_thread = cast.members[1].thread_id;
    gate_open(&cast.gate);
    expect_deadlocks(1);
}

static void every_worker_of_a_scheduler_waits(void **state)
{
    (void)state;
    cast.pool = horae_scheduler_executor(new_scheduler((horae_scheduler_options){.threads = 3}));
    add_members(3, get_child);
    cue_all();
    expect_deadlocks(1);
}

/* Returns how many workers it starts with. */
static int use_default_scheduler(void)
{
    cast.pool = horae_scheduler_executor(new_scheduler((horae_scheduler_options){0}));
    if (STATS(cast.pool).core_threads >= MOST_WORKERS)
        skip();
    return (int)STATS(cast.pool).core_threads;
}

static void a_default_scheduler_has_grown_as_far_as_it_can(void **state)
{
    (void)state;
    use_default_scheduler();
    for (int i = 0; i < MOST_WORKERS; i++)
        cast.members[i].future = submit(cast.pool, next_part(get_child));
    for (int i = 0; i < MOST_WORKERS; i++)
        gate_await(&cast.members[i].cue, 1);
    cue_all();
    expect_deadlocks(1);
}

static void a_pool_that_can_still_grow_does(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(waits_for_a_task); i++) {
        assemble((horae_executor_options){.core_threads = 2, .max_threads = 3}, 2,
                 waits_for_a_task[i]);
        cue_all();
        expect_deadlocks(0);

        add_members(use_default_scheduler(), waits_for_a_task[i]);
        cue_all();
        expect_deadlocks(0);
    }
}

static void one_worker_is_only_slow(void **state)
{
    (void)state;
    const waiting waits[] = {get_child, invoke_all, invoke_any, get_next_member};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        assemble(horae_fixed_pool(3), 2, waits[i]);
        add_members(1, stay_at_gate);
        cue_in_turn();
        gate_open(&cast.gate);
        expect_deadlocks(0);
    }
    assemble(blocking(3), 2, take_room);
    add_members(1, stay_at_gate);
    assert_ok(take_room(NULL));
    cue_in_turn();
    gate_open(&cast.gate);
    expect_deadlocks(0);
}

static horae_status get_child_within_an_hour(member *self)
{
    (void)self;
    return get_child_within(horae_hours(1));
}

/* Both wait; a third worker then ends that. */
static void expect_no_deadlock_whichever_is_first(int first)
{
    cue(first);
    cue(1 - first);
    assert_ok(horae_executor_resize(cast.pool, 3, 3));
    expect_deadlocks(0);
}

static void one_wait_has_a_timeout(void **state)
{
    (void)state;
    for (int first = 0; first < 2; first++) {
        assemble(horae_fixed_pool(2), 1, get_child_within_an_hour);
        add_members(1, get_child);
        expect_no_deadlock_whichever_is_first(first);
    }
}

static void one_worker_waits_for_a_promise(void **state)
{
    (void)state;
    for (int first = 0; first < 2; first++) {
        horae_promise *promise;
        assert_ok(horae_promise_create(&promise, &cast.outside));
        assemble(horae_fixed_pool(2), 1, get_outside);
        add_members(1, get_child);
        cue(first);
        cue(1 - first);
        assert_ok(horae_promise_set(promise, NULL, NULL));
        horae_promise_release(promise);
        expect_deadlocks(0);
    }
}

static void one_worker_waits_for_another_pool(void **state)
{
    (void)state;
    horae_executor *const other = new_executor(horae_single_thread());
    cast.outside =
        submit(other, (horae_task){.fn = succeed, .arg = &cast.gate, .cleanup = pass_gate});
    assemble(horae_fixed_pool(2), 1, get_outside);
    add_members(1, get_child);
    cue_in_turn();
    gate_open(&cast.gate);
    horae_executor_destroy(other);
    expect_deadlocks(0);
}

static horae_status run_in_caller(void *record)
{
    return horae_submit(cast.pool, probe_task(record), &cast.outside);
}

static void the_task_that_all_wait_for_is_run_by_its_submitter(void **state)
{
    (void)state;
    horae_executor_options options = blocking(2);
    options.rejection = HORAE_REJECT_CALLER_RUNS;
    assemble(options, 2, get_outside);
    assert_ok(take_room(NULL));
    static probe record = {.gate = &cast.gate};
    static side_call side;
    start_blocking(&side, run_in_caller, &record);
    gate_await(&cast.gate, 1);
    cue_in_turn();
    gate_open(&cast.gate);
    assert_ok(join_call(&side));
    expect_deadlocks(0);
}

static horae_status get_children_one_by_one(member *self)
{
    horae_status status = HORAE_OK;
    for (int i = 0; i < 2000 && status == HORAE_OK; i++)
        status = waits_for_a_task[i % 3](self);
    return status;
}

static void waits_come_and_go_beside_one_free_worker(void **state)
{
    (void)state;
    assemble(horae_fixed_pool(3), 2, get_children_one_by_one);
    cue_all();
    expect_deadlocks(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cast_test(every_worker_waits_for_a_queued_task),
        cast_test(every_worker_invokes_a_batch),
        cast_test(workers_wait_through_tasks_that_are_running),
        cast_test(every_worker_waits_for_room),
        cast_test(one_waits_for_room_and_one_for_the_task_that_has_it),
        cast_test(a_surplus_worker_that_falls_idle_does_not_hide_a_deadlock),
        cast_test(a_surplus_worker_that_is_asleep_does_not_hide_a_deadlock),
        cast_test(the_second_of_two_surplus_workers_does_not_hide_a_deadlock),
        cast_test(a_surplus_worker_stays_until_there_is_a_deadlock_to_tell),
        cast_test(a_surplus_worker_that_is_needed_outstays_its_keep_alive),
        cast_test(a_worker_that_is_leaving_hides_no_deadlock),
        cast_test(a_deferred_run_outside_the_batch_hides_no_deadlock),
        cast_test(a_batch_may_be_won_outside_the_pool),
        cast_test(a_batch_is_judged_again_when_its_deferred_run_fails),
        cast_test(a_batch_is_judged_again_when_a_task_fails_elsewhere),
        cast_test(a_surplus_worker_stays_while_the_tasks_of_a_batch_fail),
        cast_test(a_task_that_is_cancelled_as_a_surplus_worker_rests_hides_no_deadlock),
        cast_test(every_worker_of_a_scheduler_waits),
        cast_test(a_default_scheduler_has_grown_as_far_as_it_can),
        cast_test(a_pool_that_can_still_grow_does),
        cast_test(one_worker_is_only_slow),
        cast_test(one_wait_has_a_timeout),
        cast_test(one_worker_waits_for_a_promise),
        cast_test(one_worker_waits_for_another_pool),
        cast_test(the_task_that_all_wait_for_is_run_by_its_submitter),
        cast_test(waits_come_and_go_beside_one_free_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
