/* Slabs go back to the system after a burst. No public call shows them. */
#include "futures/memory.h"
#include "tests/futures/support.h"

enum { BURST = 50000, MOST_KEPT = 64 << 10 };

static void little_is_kept_whichever_end_of_a_burst_is_cancelled_first(void **state)
{
    (void)state;
    static horae_future *timers[BURST];
    for (int backwards = 0; backwards < 2; backwards++) {
        horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){0});
        for (size_t i = 0; i < BURST; i++)
            assert_ok(
                horae_schedule(scheduler, (horae_task){.fn = succeed}, horae_hours(1), &timers[i]));
        const hr_arena *const arena = &hr_task_set_of(timers[0])->arena;
        for (size_t i = 0; i < BURST; i++) {
            horae_future *const timer = timers[backwards ? BURST - 1 - i : i];
            horae_future_cancel(timer);
            horae_future_release(timer);
        }
        assert_between(arena->bytes, 0, MOST_KEPT);
        horae_scheduler_destroy(scheduler);
    }
}

static void set_timer(horae_scheduler *scheduler, size_t index, horae_future **timer)
{
    const horae_task task = {.fn = succeed, .arg = timer, .name = index % 3 ? NULL : "full"};
    assert_ok(horae_schedule(scheduler, task, horae_hours(1), timer));
}

/* Short slices are what keep a snapshot from holding the lock for long. */
static void a_walk_meets_each_lasting_task_once_however_the_rest_come_and_go(void **state)
{
    (void)state;
    enum { LASTING_EVERY = 5000, CHURN = 3000 };
    static horae_future *timers[BURST];
    static int met[BURST];
    horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){0});
    for (size_t i = 0; i < BURST; i++)
        set_timer(scheduler, i, &timers[i]);
    hr_task_set *const task_set = hr_task_lock(timers[0]);
    hr_walk walk;
    hr_walk_begin(&walk, task_set, true);
    hr_task *slice[HR_LONGEST_SLICE];
    size_t victim = BURST;
    for (size_t count; (count = hr_walk_slice(&walk, task_set, slice)) > 0;
         hr_lock(&task_set->lock)) {
        for (size_t i = 0; i < count; i++)
            if (hr_task_phase(slice[i]) == HR_QUEUED)
                met[(horae_future **)slice[i]->work.arg - timers]++;
        hr_unlock(&task_set->lock);
        const size_t from = victim > CHURN ? victim - CHURN : 0;
        for (size_t i = from; i < victim; i++) {
            if (i % LASTING_EVERY != 0 && horae_future_cancel_if_waiting(timers[i]))
                horae_future_release(timers[i]);
        }
        for (; victim > from; victim--)
            if ((victim - 1) % LASTING_EVERY != 0)
                set_timer(scheduler, victim, &timers[victim - 1]);
    }
    hr_walk_end(&walk);
    hr_unlock(&task_set->lock);
    horae_scheduler_destroy(scheduler);
    for (size_t i = 0; i < BURST; i++) {
        if (i % LASTING_EVERY == 0)
            assert_int_equal(met[i], 1);
        horae_future_release(timers[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(little_is_kept_whichever_end_of_a_burst_is_cancelled_first),
        cmocka_unit_test(a_walk_meets_each_lasting_task_once_however_the_rest_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
