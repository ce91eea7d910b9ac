/* The lock, waits and the stop token. */
#include "base/stop.h"
#include "tests/base/support.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

static hr_mutex lock = {.rank = HR_RANK_TASK_SET};
static hr_link waiters = {&waiters, &waiters};

enum { ROUNDS = 20000 };

static void *add_under_lock(void *total)
{
    for (int i = 0; i < ROUNDS; i++) {
        hr_lock(&lock);
        ++*(int *)total;
        if (i % 1000 == 0)
            hr_unlock_and_give_way(&lock);
        else
            hr_unlock(&lock);
    }
    return NULL;
}

static void the_lock_excludes(void **state)
{
    (void)state;
    int total = 0;
    pthread_t threads[4];
    hr_lock(&lock);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(add_under_lock, &total);
    AWAIT(lock.contenders == COUNT_OF(threads) && lock.state == HR_LOCKED_WITH_SLEEPERS);
    assert_int_equal(total, 0);
    hr_unlock(&lock);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join(threads[i]);
    assert_int_equal(total, COUNT_OF(threads) * ROUNDS);
    assert_int_equal(lock.contenders, 0);
}

static void trying_takes_only_a_free_lock_and_in_any_order(void **state)
{
    (void)state;
    hr_mutex peer = HR_MUTEX_INIT(HR_RANK_TASK_SET);
    hr_mutex earlier = HR_MUTEX_INIT(HR_RANK_POOL);
    hr_lock(&lock);
    assert_false(hr_try_lock(&lock));
    assert_true(hr_try_lock(&peer));
    assert_true(hr_try_lock(&earlier));
    assert_false(hr_try_lock(&peer));
    hr_unlock(&lock);
    hr_unlock(&earlier);
    hr_unlock(&peer);
    hr_witness_no_locks();
}

static void *take_and_free(void *mutex)
{
    hr_lock(mutex);
    hr_unlock(mutex);
    free(mutex);
    return NULL;
}

static void the_next_holder_may_free_the_lock(void **state)
{
    (void)state;
    for (int race = 0; race < 100; race++) {
        hr_mutex *const mutex = malloc(sizeof *mutex);
        assert_non_null(mutex);
        *mutex = HR_MUTEX_INIT(HR_RANK_TASK_SET);
        hr_lock(mutex);
        const pthread_t thread = spawn(take_and_free, mutex);
        AWAIT(mutex->contenders == 1);
        hr_unlock(mutex);
        join(thread);
    }
}

static horae_status wait_in_run(hr_stop *stop, hr_limit limit)
{
    hr_stop_current = stop;
    hr_lock(&lock);
    const horae_status status = hr_wait_in(&waiters, &lock, limit);
    hr_unlock(&lock);
    hr_stop_current = NULL;
    return status;
}

static void a_wait_times_out_no_earlier_than_its_limit_and_leaves_no_trace(void **state)
{
    (void)state;
    assert_int_equal(wait_in_run(NULL, hr_until(HR_AT_ONCE)), HORAE_TIMED_OUT);
    assert_int_equal(wait_in_run(NULL, hr_until(-1)), HORAE_TIMED_OUT);
    const int slack = prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL);
    for (int punctual = 0; punctual < 2; punctual++) {
        const hr_limit limit = {.until = hr_now() + HR_MS, .punctual = punctual};
        errno = EDOM;
        assert_int_equal(wait_in_run(NULL, limit), HORAE_TIMED_OUT);
        assert_int_equal(errno, EDOM);
        assert_true(hr_now() >= limit.until);
    }
    assert_int_equal(prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL), slack);
    assert_true(hr_list_empty(&waiters));
}

typedef struct {
    hr_stop stop;
    hr_limit limit;
    horae_status status;
    pthread_t thread;
} sleeper;

static void *sleep_in_run(void *arg)
{
    sleeper *const self = arg;
    self->status = wait_in_run(&self->stop, self->limit);
    return NULL;
}

static size_t length_of(const hr_link *list, hr_mutex *guard)
{
    size_t length = 0;
    hr_lock(guard);
    for (const hr_link *link = list->next; link != list; link = link->next)
        length++;
    hr_unlock(guard);
    return length;
}

static void start_sleeper(sleeper *self, hr_limit limit)
{
    const size_t before = length_of(&waiters, &lock);
    hr_stop_init(&self->stop, NULL);
    self->limit = limit;
    self->thread = spawn(sleep_in_run, self);
    AWAIT(length_of(&waiters, &lock) > before);
}

static horae_status outcome(sleeper *self)
{
    join(self->thread);
    return self->status;
}

static bool wake_first(void)
{
    hr_lock(&lock);
    const bool woken = hr_wake_first(&waiters, &lock);
    hr_unlock(&lock);
    return woken;
}

static void the_longest_waiter_wakes_first(void **state)
{
    (void)state;
    sleeper sleepers[4];
    for (size_t i = 0; i < COUNT_OF(sleepers); i++)
        start_sleeper(&sleepers[i], hr_until(HR_NEVER - (int64_t)(i % 2)));
    assert_true(wake_first());
    assert_int_equal(outcome(&sleepers[0]), HORAE_OK);
    assert_int_equal(length_of(&waiters, &lock), 3);
    hr_lock(&lock);
    hr_wake_all(&waiters, &lock);
    hr_unlock(&lock);
    for (size_t i = 1; i < COUNT_OF(sleepers); i++)
        assert_int_equal(outcome(&sleepers[i]), HORAE_OK);
    assert_false(wake_first());
}

static void a_stop_ends_this_wait_and_later_ones_until_it_is_reset(void **state)
{
    (void)state;
    sleeper stopped;
    start_sleeper(&stopped, hr_until(HR_NEVER));
    assert_false(hr_stop_request(&stopped.stop, HR_STOP_CANCELLED));
    assert_int_equal(outcome(&stopped), HORAE_INTERRUPTED);
    assert_int_equal(wait_in_run(&stopped.stop, hr_until(HR_NEVER)), HORAE_INTERRUPTED);
    assert_int_equal(hr_stop_reset(&stopped.stop), HR_STOP_CANCELLED);
    assert_int_equal(wait_in_run(&stopped.stop, hr_until(0)), HORAE_TIMED_OUT);
}

static void a_halt_outlasts_the_reset(void **state)
{
    (void)state;
    hr_stop stop;
    hr_stop_init(&stop, NULL);
    hr_stop_request(&stop, HR_STOP_CANCELLED);
    hr_stop_request(&stop, HR_STOP_HALTED);
    assert_int_equal(hr_stop_reset(&stop), HR_STOP_CANCELLED | HR_STOP_HALTED);
    assert_int_equal(hr_stop_reasons(&stop), HR_STOP_HALTED);
    assert_false(hr_interrupted());
}

static void a_waiter_that_is_picked_is_told_so_despite_a_stop(void **state)
{
    (void)state;
    sleeper picked;
    start_sleeper(&picked, hr_until(HR_NEVER));
    hr_lock(&lock);
    hr_stop_request(&picked.stop, HR_STOP_CANCELLED);
    hr_wake_first(&waiters, &lock);
    hr_unlock(&lock);
    assert_int_equal(outcome(&picked), HORAE_OK);
}

static void an_uninterruptible_wait_ignores_a_stop(void **state)
{
    (void)state;
    hr_stop stop;
    hr_stop_init(&stop, NULL);
    hr_stop_request(&stop, HR_STOP_CANCELLED);
    const hr_limit limit = {.until = hr_now() + HR_MS, .uninterruptible = true};
    assert_int_equal(wait_in_run(&stop, limit), HORAE_TIMED_OUT);
}

static void a_run_timeout_ends_a_wait(void **state)
{
    (void)state;
    hr_stop stop;
    hr_stop_init(&stop, NULL);
    stop.deadline = hr_now() + HR_MS;
    assert_int_equal(wait_in_run(&stop, hr_until(HR_NEVER)), HORAE_INTERRUPTED);
    assert_true(hr_now() >= stop.deadline);
    assert_int_equal(hr_stop_reasons(&stop), HR_STOP_TIMED_OUT);
}

static void a_hook_is_called_once_whether_set_before_or_after_the_stop(void **state)
{
    (void)state;
    hr_stop stop;
    atomic_int calls = 0;
    hr_stop_init(&stop, NULL);
    hr_stop_set_hook(&stop, count_call, &calls);
    assert_true(hr_stop_request(&stop, HR_STOP_CANCELLED));
    assert_false(hr_stop_request(&stop, HR_STOP_CANCELLED));
    assert_int_equal(calls, 0);
    hr_stop_call_hook(&stop);
    assert_int_equal(calls, 1);
    assert_false(hr_stop_request(&stop, HR_STOP_CANCELLED));
    hr_stop_set_hook(&stop, count_call, &calls);
    assert_int_equal(calls, 2);
    assert_false(hr_stop_request(&stop, HR_STOP_CANCELLED));
}

static void *call_hook_once_awaited(void *arg)
{
    hr_stop *const stop = arg;
    AWAIT(length_of(&stop->clearers, &stop->lock) == 1);
    hr_stop_call_hook(stop);
    return NULL;
}

static void clearing_a_hook_waits_for_its_call(void **state)
{
    (void)state;
    hr_stop stop;
    int calls = 0;
    hr_stop_init(&stop, NULL);
    hr_stop_set_hook(&stop, count_call, &calls);
    assert_true(hr_stop_request(&stop, HR_STOP_CANCELLED));
    const pthread_t caller = spawn(call_hook_once_awaited, &stop);
    hr_stop_set_hook(&stop, NULL, NULL);
    assert_int_equal(calls, 1);
    assert_false(stop.hooked);
    join(caller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lock_excludes),
        cmocka_unit_test(trying_takes_only_a_free_lock_and_in_any_order),
        cmocka_unit_test(the_next_holder_may_free_the_lock),
        cmocka_unit_test(a_wait_times_out_no_earlier_than_its_limit_and_leaves_no_trace),
        cmocka_unit_test(the_longest_waiter_wakes_first),
        cmocka_unit_test(a_stop_ends_this_wait_and_later_ones_until_it_is_reset),
        cmocka_unit_test(a_halt_outlasts_the_reset),
        cmocka_unit_test(a_waiter_that_is_picked_is_told_so_despite_a_stop),
        cmocka_unit_test(an_uninterruptible_wait_ignores_a_stop),
        cmocka_unit_test(a_run_timeout_ends_a_wait),
        cmocka_unit_test(a_hook_is_called_once_whether_set_before_or_after_the_stop),
        cmocka_unit_test(clearing_a_hook_waits_for_its_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
