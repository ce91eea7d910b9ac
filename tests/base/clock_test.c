/* The manual clock. */
#include "base/stop.h"
#include "tests/base/support.h"

static horae_clock *manual;

static int set_up(void **state)
{
    (void)state;
    return horae_clock_create((horae_wall_time){1000}, &manual) != HORAE_OK;
}

static int tear_down(void **state)
{
    (void)state;
    horae_clock_destroy(manual);
    return 0;
}

static void advance(int64_t ns)
{
    assert_int_equal(horae_clock_advance(manual, horae_ns(ns)), HORAE_OK);
}

static void both_times_move_together_until_the_wall_is_stepped(void **state)
{
    (void)state;
    assert_int_equal(horae_clock_now(manual).ns, 0);
    advance(5);
    assert_int_equal(horae_clock_wall(manual).unix_ns, 1005);
    assert_int_equal(horae_clock_set_wall(manual, (horae_wall_time){-50}), HORAE_OK);
    assert_int_equal(horae_clock_jump(manual, horae_ns(2)), HORAE_OK);
    assert_int_equal(horae_clock_now(manual).ns, 7);
    assert_int_equal(horae_clock_wall(manual).unix_ns, -48);
}

static void assert_reads(int64_t now, int64_t offset, int64_t suspended)
{
    const hr_reading reading = hr_clock_read(manual);
    assert_int_equal(reading.now, now);
    assert_int_equal(reading.offset, offset);
    assert_int_equal(reading.suspended, suspended);
}

static void a_reading_tells_a_suspend_from_a_set_clock(void **state)
{
    (void)state;
    advance(5);
    assert_reads(5, 1000, 0);
    assert_ok(horae_clock_suspend(manual, horae_ns(30)));
    assert_reads(5, 1030, 30);
    assert_ok(horae_clock_set_wall(manual, (horae_wall_time){2005}));
    assert_reads(5, 2000, 30);
    assert_status(horae_clock_suspend(manual, horae_ns(-1)), HORAE_INVALID);
    assert_status(horae_clock_suspend(NULL, horae_ns(1)), HORAE_INVALID);
    assert_ok(horae_clock_suspend(manual, HORAE_FOREVER));
    assert_reads(5, INT64_MAX, INT64_MAX);
}

enum { SUSPENDS = 20000 };

static void *suspend_often(void *arg)
{
    for (int i = 0; i < SUSPENDS; i++)
        horae_clock_suspend(manual, horae_ns(1));
    return arg;
}

static void no_reading_holds_half_a_suspend(void **state)
{
    (void)state;
    const pthread_t thread = spawn(suspend_often, NULL);
    int torn = 0;
    for (hr_reading reading = {0}; reading.suspended < SUSPENDS;) {
        reading = hr_clock_read(manual);
        torn += reading.offset - reading.suspended != 1000;
    }
    join(thread);
    assert_int_equal(torn, 0);
}

static void time_saturates_short_of_never(void **state)
{
    (void)state;
    advance(INT64_MAX);
    advance(INT64_MAX);
    assert_int_equal(horae_clock_now(manual).ns, HR_NEVER - 1);
    assert_int_equal(horae_clock_wall(manual).unix_ns, INT64_MAX);
}

static void a_null_clock_reads_the_system_and_cannot_be_moved(void **state)
{
    (void)state;
    const int64_t before = hr_now();
    const int64_t now = horae_clock_now(NULL).ns;
    assert_between(now, before, hr_now());
    assert_true(horae_clock_wall(NULL).unix_ns > now);
    assert_int_equal(horae_clock_create((horae_wall_time){0}, NULL), HORAE_INVALID);
    assert_int_equal(horae_clock_advance(NULL, horae_ns(1)), HORAE_INVALID);
    assert_int_equal(horae_clock_jump(NULL, horae_ns(1)), HORAE_INVALID);
    assert_int_equal(horae_clock_set_wall(NULL, (horae_wall_time){0}), HORAE_INVALID);
    horae_clock_destroy(NULL);
}

static void it_does_not_move_backwards_or_for_its_own_threads(void **state)
{
    (void)state;
    assert_int_equal(horae_clock_advance(manual, horae_ns(-1)), HORAE_INVALID);
    hr_clock_served = manual;
    const horae_status status = horae_clock_advance(manual, horae_ns(1));
    hr_clock_served = NULL;
    assert_int_equal(status, HORAE_DEADLOCK);
    assert_int_equal(horae_clock_now(manual).ns, 0);
}

static int64_t rung_at;
static int rings;

static void note_ring(hr_alarm *alarm)
{
    (void)alarm;
    rung_at = hr_clock_now(manual);
    rings++;
}

static void an_alarm_rings_once_where_it_was_last_set(void **state)
{
    (void)state;
    hr_alarm alarm = {.ring = note_ring};
    hr_alarm_set(manual, &alarm, 10);
    hr_alarm_set(manual, &alarm, 20);
    advance(100);
    assert_int_equal(rings, 1);
    assert_int_equal(rung_at, 20);

    hr_alarm_set(manual, &alarm, 110);
    hr_alarm_cancel(manual, &alarm);
    advance(100);
    assert_int_equal(rings, 1);

    hr_alarm_set(manual, &alarm, 200);
    assert_int_equal(rings, 2);
}

static int64_t wall_when_told;

static void note_step(hr_step_observer *observer)
{
    (void)observer;
    wall_when_told = horae_clock_wall(manual).unix_ns;
}

static void an_observer_is_told_of_each_step_until_it_leaves(void **state)
{
    (void)state;
    hr_step_observer observer = {.stepped = note_step};
    hr_clock_observe(manual, &observer);
    assert_int_equal(horae_clock_set_wall(manual, (horae_wall_time){50}), HORAE_OK);
    assert_int_equal(wall_when_told, 50);
    assert_int_equal(horae_clock_suspend(manual, horae_ns(7)), HORAE_OK);
    advance(1);
    hr_clock_unobserve(manual, &observer);
    assert_int_equal(horae_clock_suspend(manual, horae_ns(7)), HORAE_OK);
    assert_int_equal(wall_when_told, 57);
}

/* A thread that works for the clock: it sleeps for `period`, three times. */
typedef struct {
    int64_t period;
    hr_stop stop;
    int64_t woke_at[3];
    size_t wakes;
    horae_status status;
    pthread_t thread;
} ticker;

static void *tick(void *arg)
{
    ticker *const self = arg;
    hr_clock_served = manual;
    hr_stop_current = &self->stop;
    hr_mutex lock = HR_MUTEX_INIT(HR_RANK_TASK_SET);
    hr_lock(&lock);
    do {
        hr_waiter waiter = {0};
        self->status =
            hr_wait(&waiter, &lock, hr_until_on(manual, hr_clock_now(manual) + self->period));
        self->woke_at[self->wakes++] = hr_clock_now(manual);
    } while (self->status == HORAE_TIMED_OUT && self->wakes < COUNT_OF(self->woke_at));
    hr_unlock(&lock);
    hr_clock_dismiss(manual);
    return NULL;
}

static void start_ticker(ticker *self, int64_t period, int64_t run_deadline)
{
    *self = (ticker){.period = period};
    hr_stop_init(&self->stop, manual);
    self->stop.deadline = run_deadline;
    hr_clock_engage(manual);
    self->thread = spawn(tick, self);
}

static void expect_wakes(ticker *self, int64_t first, int64_t second, int64_t third)
{
    const int64_t expected[] = {first, second, third};
    assert_memory_equal(self->woke_at, expected, sizeof expected); /* settled before the join */
    join(self->thread);
}

static void advancing_visits_each_deadline_and_waits_for_its_work(void **state)
{
    (void)state;
    ticker fast, slow;
    start_ticker(&fast, 7, HR_NEVER);
    start_ticker(&slow, 10, HR_NEVER);
    advance(19);
    assert_int_equal(fast.wakes, 2);
    assert_int_equal(slow.wakes, 1);
    advance(100);
    expect_wakes(&fast, 7, 14, 21);
    expect_wakes(&slow, 10, 20, 30);
}

static void a_jump_makes_sleepers_late(void **state)
{
    (void)state;
    ticker late;
    start_ticker(&late, 10, HR_NEVER);
    assert_int_equal(horae_clock_jump(manual, horae_ns(100)), HORAE_OK);
    advance(100);
    expect_wakes(&late, 100, 110, 120);
}

static void a_run_timeout_follows_the_clock(void **state)
{
    (void)state;
    ticker limited;
    start_ticker(&limited, 10, 25);
    advance(100);
    expect_wakes(&limited, 10, 20, 25);
    assert_int_equal(limited.status, HORAE_INTERRUPTED);
}

static void a_stopped_sleeper_holds_the_clock_until_it_has_run(void **state)
{
    (void)state;
    ticker stopped;
    start_ticker(&stopped, 10, HR_NEVER);
    advance(15);
    hr_stop_request(&stopped.stop, HR_STOP_CANCELLED);
    advance(100);
    expect_wakes(&stopped, 10, 15, 0);
    assert_int_equal(stopped.status, HORAE_INTERRUPTED);
}

static void *advance_in_steps(void *unused)
{
    for (int step = 0; step < 100; step++)
        horae_clock_advance(manual, horae_ns(1));
    return unused;
}

static void concurrent_advances_add_up(void **state)
{
    (void)state;
    ticker steady;
    start_ticker(&steady, 50, HR_NEVER);
    const pthread_t other = spawn(advance_in_steps, NULL);
    advance_in_steps(NULL);
    join(other);
    assert_int_equal(horae_clock_now(manual).ns, 200);
    expect_wakes(&steady, 50, 100, 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(both_times_move_together_until_the_wall_is_stepped, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_reading_tells_a_suspend_from_a_set_clock, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(no_reading_holds_half_a_suspend, set_up, tear_down),
        cmocka_unit_test_setup_teardown(time_saturates_short_of_never, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_null_clock_reads_the_system_and_cannot_be_moved, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(it_does_not_move_backwards_or_for_its_own_threads, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_alarm_rings_once_where_it_was_last_set, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_observer_is_told_of_each_step_until_it_leaves, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(advancing_visits_each_deadline_and_waits_for_its_work,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_jump_makes_sleepers_late, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_run_timeout_follows_the_clock, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_stopped_sleeper_holds_the_clock_until_it_has_run, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(concurrent_advances_add_up, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
