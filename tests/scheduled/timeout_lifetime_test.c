/* Timeouts that fire as their futures, their thread or their scheduler go away. Best run with a
 * sanitizer. */
#include "scheduled/timeouts.h"
#include "tests/scheduled/rig.h"

static atomic_int cleanups;

static void release_own_future(void *future)
{
    horae_future_release(*(horae_future **)future);
    cleanups++;
}

static void the_cleanup_that_a_timeout_sets_off_may_release_the_callers_reference(void **state)
{
    (void)state;
    START_REAL(.threads = 1);
    static horae_future *future;
    /* With a name, the task has a block of its own. */
    const horae_task task = {
        .fn = succeed, .arg = &future, .cleanup = release_own_future, .name = "self-owning"};
    for (int round = 1; round <= 20000; round++) {
        assert_ok(horae_schedule(rig.scheduler, task, horae_seconds(DAY), &future));
        assert_ok(horae_future_cancel_after(future, rig.scheduler, NOW));
        assert_eventually(cleanups == round);
    }
}

enum { RACERS = 3, REPLIES = 12 };

typedef struct {
    horae_promise *promises[REPLIES];
    horae_future *futures[REPLIES];
} racer;

static atomic_int racers_done, surprises;

/* Every third timeout is left to expire, and the others race with a reply. */
static void *set_and_answer(void *arg)
{
    racer *const self = arg;
    for (int i = 0; i < REPLIES; i++) {
        surprises += horae_promise_create(&self->promises[i], &self->futures[i]) != HORAE_OK;
        surprises += horae_future_cancel_after(self->futures[i], rig.scheduler,
                                               horae_ns(i % 4 * 9000)) != HORAE_OK;
        if (i % 3 != 0)
            (void)!horae_promise_set(self->promises[i], NULL, NULL);
        else
            surprises += horae_future_get(self->futures[i], HORAE_FOREVER, NULL) != HORAE_CANCELLED;
    }
    horae_promise *last;
    horae_future *raced;
    surprises += horae_promise_create(&last, &raced) != HORAE_OK;
    surprises += horae_future_cancel_after(raced, rig.scheduler, horae_ns(50000)) != HORAE_OK;
    racers_done++;
    horae_future_release(raced);
    horae_promise_release(last); /* this races with destroy too */
    for (int i = 0; i < REPLIES; i++) {
        surprises += !horae_future_is_done(self->futures[i]);
        horae_future_release(self->futures[i]);
        horae_promise_release(self->promises[i]);
    }
    return NULL;
}

static atomic_int threads_alive;

static void count_in(void *context)
{
    (void)context;
    threads_alive++;
}

static void count_out(void *context)
{
    (void)context;
    threads_alive--;
}

static void leave_at_once_when_idle(void)
{
    horae_promise *promise;
    horae_future *future;
    assert_ok(horae_promise_create(&promise, &future));
    assert_ok(horae_future_cancel_after(future, rig.scheduler, HORAE_FOREVER));
    hr_timeouts *const queue = hr_timeouts_of(rig.scheduler, false);
    hr_lock(&queue->lock);
    queue->keep_alive = 0;
    hr_unlock(&queue->lock);
    horae_future_release(future);
    horae_promise_release(promise);
}

static void no_timeout_is_lost_as_threads_come_and_go_and_none_outlives_destroy(void **state)
{
    (void)state;
    for (int round = 0; round < 50; round++) {
        const bool driven = round % 2;
        START_REAL(.threads = !driven, .caller_driven = driven,
                   .thread = {.on_start = count_in, .on_exit = count_out});
        if (!driven)
            leave_at_once_when_idle();
        static racer racers[RACERS];
        pthread_t threads[RACERS];
        racers_done = 0;
        for (int i = 0; i < RACERS; i++)
            threads[i] = spawn(set_and_answer, &racers[i]);
        for (const int64_t give_up = patience_ends();
             racers_done < RACERS && keep_waiting(give_up);)
            if (driven && is_readable(horae_scheduler_fd(rig.scheduler)))
                run_due(0);
        assert_int_equal(racers_done, RACERS);
        destroy_scheduler();
        assert_int_equal(threads_alive, 0);
        for (int i = 0; i < RACERS; i++)
            pthread_join(threads[i], NULL);
        assert_int_equal(surprises, 0);
        assert_int_equal(close_rig(NULL), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(the_cleanup_that_a_timeout_sets_off_may_release_the_callers_reference),
        rig_test(no_timeout_is_lost_as_threads_come_and_go_and_none_outlives_destroy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
