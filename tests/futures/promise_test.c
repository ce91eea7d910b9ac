/* Promises, and through them the calls on any future: get, take, references. */
#include "tests/futures/support.h"

static void a_set_promise_lends_its_result_until_the_last_release(void **state)
{
    (void)state;
    atomic_int destroyed = 0;
    const promised both = new_promise();
    assert_false(horae_future_is_done(both.future));
    assert_ok(horae_promise_set(both.promise, &destroyed, count_call));
    assert_true(horae_future_is_done(both.future));
    assert_int_equal(horae_future_error(both.future), 0);
    assert_ptr_equal(horae_future_retain(both.future), both.future);
    release_promise(both);

    for (int i = 0; i < 2; i++) {
        void *result;
        assert_ok(horae_future_get(both.future, HORAE_FOREVER, &result));
        assert_ptr_equal(result, &destroyed);
    }
    assert_int_equal(destroyed, 0);
    horae_future_release(both.future);
    assert_int_equal(destroyed, 1);
}

static void the_first_ending_wins_and_the_loser_keeps_its_result(void **state)
{
    (void)state;
    static const horae_status outcomes[] = {HORAE_OK, HORAE_FAILED, HORAE_CANCELLED};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        atomic_int destroyed = 0;
        const promised both = new_promise();
        end_as(both, outcomes[i], -7);
        assert_status(horae_promise_set(both.promise, &destroyed, count_call), HORAE_TOO_LATE);
        assert_status(horae_promise_fail(both.promise, 9), HORAE_TOO_LATE);
        assert_int_equal(horae_future_cancel(both.future), HORAE_CANCEL_TOO_LATE);
        assert_ok(horae_future_cancel_and_wait(both.future));
        horae_promise_release(both.promise);

        void *result = &result;
        assert_status(horae_future_get(both.future, NOW, &result), outcomes[i]);
        assert_null(result);
        assert_int_equal(horae_future_error(both.future), outcomes[i] == HORAE_FAILED ? -7 : 0);
        horae_future_release(both.future);
        assert_int_equal(destroyed, 0);
    }
}

typedef struct {
    horae_promise *promise;
    test_gate *gate;
    atomic_int destroyed;
} setter;

static int set_after_gate(void *arg, horae_run *run)
{
    (void)run;
    setter *const self = arg;
    gate_pass(self->gate);
    return (int)horae_promise_set(self->promise, &self->destroyed, count_call);
}

static void of_two_racing_setters_exactly_one_wins(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        test_gate gate = {0};
        const promised both = new_promise();
        setter a = {both.promise, &gate, 0}, b = {both.promise, &gate, 0};
        const wrapped first = start((horae_task){.fn = set_after_gate, .arg = &a});
        const wrapped second = start((horae_task){.fn = set_after_gate, .arg = &b});
        gate_await(&gate, 2);
        gate_open(&gate);
        const bool a_won = join(first) == HORAE_OK, b_won = join(second) == HORAE_OK;
        release_promise(both);
        assert_true(a_won != b_won);
        assert_int_equal(a.destroyed, a_won);
        assert_int_equal(b.destroyed, b_won);
    }
}

static int expect_cancelled(void *future, horae_run *run)
{
    (void)run;
    return horae_future_get(future, HORAE_FOREVER, NULL) != HORAE_CANCELLED;
}

static void a_promise_released_unset_wakes_every_waiter_as_cancelled(void **state)
{
    (void)state;
    const promised both = new_promise();
    wrapped waiters[4];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = start((horae_task){.fn = expect_cancelled, .arg = both.future});
    /* A wait that comes and goes among the others must not disturb them. */
    assert_status(horae_future_get(both.future, horae_ms(5), NULL), HORAE_TIMED_OUT);
    horae_promise_release(both.promise);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        assert_ok(join(waiters[i]));
    horae_future_release(both.future);
}

static void releasing_the_future_does_not_cancel(void **state)
{
    (void)state;
    atomic_int destroyed = 0;
    const promised both = new_promise();
    horae_future_release(both.future);
    assert_ok(horae_promise_set(both.promise, &destroyed, count_call));
    horae_promise_release(both.promise);
    assert_int_equal(destroyed, 1);
}

static void get_with_a_timeout_of_zero_or_less_times_out_at_once(void **state)
{
    (void)state;
    static const int64_t timeouts[] = {0, -1, INT64_MIN};
    const promised both = new_promise();
    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        void *result = &result;
        assert_status(horae_future_get(both.future, horae_ns(timeouts[i]), &result),
                      HORAE_TIMED_OUT);
        assert_null(result);
    }
    end_as(both, HORAE_OK, 0);
    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        assert_ok(horae_future_get(both.future, horae_ns(timeouts[i]), NULL));
    release_promise(both);
}

static void a_timed_get_does_not_end_early_and_leaves_the_future_alone(void **state)
{
    (void)state;
    const promised both = new_promise();
    const int64_t began = horae_clock_now(NULL).ns;
    assert_status(horae_future_get(both.future, horae_ms(10), NULL), HORAE_TIMED_OUT);
    assert_true(horae_clock_now(NULL).ns - began >= horae_ms(10).ns);
    end_as(both, HORAE_OK, 0);
    release_promise(both);
}

static void take_hands_the_result_over_once(void **state)
{
    (void)state;
    atomic_int destroyed = 0;
    void *result;
    const promised both = new_promise();
    assert_status(horae_future_take(both.future, NOW, &result), HORAE_TIMED_OUT);
    assert_ok(horae_promise_set(both.promise, &destroyed, count_call));
    assert_ok(horae_future_get(both.future, NOW, &result));

    assert_ok(horae_future_take(both.future, NOW, &result));
    assert_ptr_equal(result, &destroyed);
    assert_ok(horae_future_get(both.future, NOW, &result));
    assert_null(result);
    assert_status(horae_future_take(both.future, NOW, &result), HORAE_TOO_LATE);
    assert_null(result);
    release_promise(both);
    assert_int_equal(destroyed, 0);
}

static void bad_input_is_refused_and_changes_nothing(void **state)
{
    (void)state;
    const promised both = new_promise();
    horae_future *future = both.future;
    void *result = &result;
    assert_status(horae_promise_create(NULL, &future), HORAE_INVALID);
    assert_null(future);
    assert_status(horae_promise_set(NULL, NULL, NULL), HORAE_INVALID);
    assert_status(horae_promise_fail(NULL, 1), HORAE_INVALID);
    assert_status(horae_promise_fail(both.promise, 0), HORAE_INVALID);
    assert_status(horae_future_take(both.future, NOW, NULL), HORAE_INVALID);
    assert_pending(both.future);
    release_promise(both);

    assert_status(horae_future_get(NULL, NOW, &result), HORAE_INVALID);
    assert_null(result);
    assert_status(horae_future_take(NULL, NOW, &result), HORAE_INVALID);
    assert_status(horae_future_cancel_and_wait(NULL), HORAE_INVALID);
    assert_int_equal(horae_future_cancel(NULL), HORAE_CANCEL_TOO_LATE);
    assert_int_equal(horae_future_error(NULL), 0);
    assert_false(horae_future_is_done(NULL));
    assert_null(horae_future_retain(NULL));
    horae_future_release(NULL);
    horae_promise_release(NULL);
}

static void *get_until_taken(void *future)
{
    void *result, *seen = NULL;
    while (horae_future_get(future, HORAE_FOREVER, &result) == HORAE_OK && result)
        seen = result;
    return seen;
}

static void a_get_beside_a_take_sees_the_result_or_null(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        const promised both = new_promise();
        void *taken, *seen;
        const pthread_t getter = spawn(get_until_taken, both.future);
        assert_ok(horae_promise_set(both.promise, &round, NULL));
        assert_ok(horae_future_take(both.future, NOW, &taken));
        pthread_join(getter, &seen);
        assert_ptr_equal(taken, &round);
        assert_true(!seen || seen == &round);
        release_promise(both);
    }
}

/* Each side writes its own field, with no lock, just before it releases its end. */
typedef struct {
    promised both;
    bool setter_has_finished, getter_has_finished;
    int destroyed_after_both;
} handover;

static void destroy_handover(void *arg)
{
    handover *const self = arg;
    self->destroyed_after_both += self->setter_has_finished && self->getter_has_finished ? 1 : 100;
}

enum { HANDOVERS = 2000 };

static void *set_and_release_each(void *arg)
{
    for (handover *self = arg; self < (handover *)arg + HANDOVERS; self++) {
        horae_promise_set(self->both.promise, self, destroy_handover);
        self->setter_has_finished = true;
        horae_promise_release(self->both.promise);
    }
    return NULL;
}

static void whichever_end_is_released_last_destroys_the_result_once(void **state)
{
    (void)state;
    static handover all[HANDOVERS];
    for (size_t i = 0; i < HANDOVERS; i++)
        all[i].both = new_promise();
    const pthread_t thread = spawn(set_and_release_each, all);
    for (size_t i = 0; i < HANDOVERS; i++) {
        assert_ok(horae_future_get(all[i].both.future, HORAE_FOREVER, NULL));
        all[i].getter_has_finished = true;
        horae_future_release(all[i].both.future);
    }
    pthread_join(thread, NULL);
    for (size_t i = 0; i < HANDOVERS; i++)
        assert_int_equal(all[i].destroyed_after_both, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_get_beside_a_take_sees_the_result_or_null),
        cmocka_unit_test(whichever_end_is_released_last_destroys_the_result_once),
        cmocka_unit_test(a_set_promise_lends_its_result_until_the_last_release),
        cmocka_unit_test(the_first_ending_wins_and_the_loser_keeps_its_result),
        cmocka_unit_test(of_two_racing_setters_exactly_one_wins),
        cmocka_unit_test(a_promise_released_unset_wakes_every_waiter_as_cancelled),
        cmocka_unit_test(releasing_the_future_does_not_cancel),
        cmocka_unit_test(get_with_a_timeout_of_zero_or_less_times_out_at_once),
        cmocka_unit_test(a_timed_get_does_not_end_early_and_leaves_the_future_alone),
        cmocka_unit_test(take_hands_the_result_over_once),
        cmocka_unit_test(bad_input_is_refused_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
