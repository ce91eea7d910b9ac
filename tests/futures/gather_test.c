/* horae_future_all and horae_future_any. */
#include "tests/futures/support.h"

typedef horae_status gatherer(horae_future *const futures[], size_t count, horae_future **made);

static gatherer *const gatherers[] = {horae_future_all, horae_future_any};
static const horae_status outcomes[] = {HORAE_OK, HORAE_FAILED, HORAE_CANCELLED};

typedef struct {
    promised parts[3];
    horae_future *futures[3];
    horae_future *whole;
} trio;

static trio new_trio(gatherer *gather)
{
    trio made;
    for (size_t i = 0; i < 3; i++) {
        made.parts[i] = new_promise();
        made.futures[i] = made.parts[i].future;
    }
    assert_ok(gather(made.futures, 3, &made.whole));
    return made;
}

static void release_trio(const trio *made)
{
    for (size_t i = 0; i < 3; i++)
        release_promise(made->parts[i]);
    horae_future_release(made->whole);
}

static void all_waits_for_the_last_and_reports_the_first_in_the_array_to_fall_short(void **state)
{
    (void)state;
    for (int mix = 0; mix < 27; mix++) {
        const horae_status ends[] = {outcomes[mix % 3], outcomes[mix / 3 % 3], outcomes[mix / 9]};
        const trio made = new_trio(horae_future_all);
        horae_status expected = HORAE_OK;
        int error = 0;
        for (int i = 2; i >= 0; i--) {
            assert_pending(made.whole);
            end_as(made.parts[i], ends[i], 10 + i);
            if (ends[i] != HORAE_OK) {
                expected = ends[i];
                error = ends[i] == HORAE_FAILED ? 10 + i : 0;
            }
        }
        assert_outcome(made.whole, expected);
        assert_int_equal(horae_future_error(made.whole), error);
        release_trio(&made);
    }
}

/* Each of three parts has ended beforehand in one of the three ways, or else fails afterwards. */
static void parts_that_have_ended_already_count_in_the_order_of_the_array(void **state)
{
    (void)state;
    enum { LATER = 3 };
    for (int mix = 0; mix < 64; mix++) {
        const int ends[] = {mix % 4, mix / 4 % 4, mix / 16};
        const promised parts[] = {new_promise(), new_promise(), new_promise()};
        horae_future *const futures[] = {parts[0].future, parts[1].future, parts[2].future};
        horae_future *first_done = NULL, *first_short = NULL, *all, *any;
        for (int i = 2; i >= 0; i--) {
            if (ends[i] != LATER) {
                end_as(parts[i], outcomes[ends[i]], 10 + i);
                first_done = futures[i];
            }
            if (ends[i] == LATER || outcomes[ends[i]] != HORAE_OK)
                first_short = futures[i];
        }
        assert_ok(horae_future_all(futures, 3, &all));
        assert_ok(horae_future_any(futures, 3, &any));
        assert_int_equal(horae_future_is_done(any), first_done != NULL);
        for (int i = 0; i < 3; i++) {
            if (ends[i] == LATER) {
                assert_pending(all);
                end_as(parts[i], HORAE_FAILED, 10 + i);
            }
        }
        assert_outcome(all, first_short ? horae_future_get(first_short, NOW, NULL) : HORAE_OK);
        assert_int_equal(horae_future_error(all), horae_future_error(first_short));
        void *winner;
        horae_future_get(any, NOW, &winner);
        assert_ptr_equal(winner, first_done ? first_done : futures[0]);
        horae_future_release(all);
        horae_future_release(any);
        for (int i = 0; i < 3; i++)
            release_promise(parts[i]);
    }
}

static void all_of_none_is_done_at_once(void **state)
{
    (void)state;
    horae_future *all;
    assert_ok(horae_future_all(NULL, 0, &all));
    assert_outcome(all, HORAE_OK);
    horae_future_release(all);
}

static void any_follows_the_first_to_end_and_leaves_the_rest(void **state)
{
    (void)state;
    for (size_t first = 0; first < 3; first++) {
        const trio made = new_trio(horae_future_any);
        void *winner;
        assert_pending(made.whole);
        end_as(made.parts[first], outcomes[first], 8);
        assert_outcome(made.whole, outcomes[first]);
        end_as(made.parts[(first + 1) % 3], HORAE_FAILED, 9);
        assert_pending(made.futures[(first + 2) % 3]);

        assert_status(horae_future_get(made.whole, NOW, &winner), outcomes[first]);
        assert_ptr_equal(winner, made.futures[first]);
        assert_int_equal(horae_future_error(made.whole), outcomes[first] == HORAE_FAILED ? 8 : 0);
        release_trio(&made);
    }
}

static void any_keeps_its_winner_alive_and_can_hand_it_over(void **state)
{
    (void)state;
    for (int takes = 0; takes < 2; takes++) {
        atomic_int destroyed = 0;
        const promised parts[] = {new_promise(), new_promise(), new_promise()};
        horae_future *const futures[] = {parts[0].future, parts[1].future, parts[2].future};
        horae_future *any;
        void *winner = NULL;
        assert_ok(horae_promise_set(parts[1].promise, &destroyed, count_call));
        assert_ok(horae_future_any(futures, 3, &any));
        for (size_t i = 0; i < 3; i++)
            release_promise(parts[i]);
        if (takes)
            assert_ok(horae_future_take(any, NOW, &winner));
        assert_int_equal(destroyed, 0);
        horae_future_release(any);
        assert_int_equal(destroyed, !takes);
        horae_future_release(winner);
        assert_int_equal(destroyed, 1);
    }
}

static void cancelling_the_whole_cancels_no_part(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(gatherers); i++) {
        const trio made = new_trio(gatherers[i]);
        assert_int_equal(horae_future_cancel(made.whole), HORAE_CANCEL_PREVENTED);
        for (size_t j = 0; j < 3; j++)
            end_as(made.parts[j], HORAE_OK, 0);
        assert_outcome(made.whole, HORAE_CANCELLED);
        release_trio(&made);
    }
}

static void a_future_may_be_listed_twice_and_the_whole_released_early(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(gatherers); i++) {
        probe record = {0};
        const promised part = new_promise();
        horae_future *futures[] = {part.future, part.future};
        assert_ok(gatherers[i](futures, 2, &futures[0]));
        horae_future_release(then(futures[0], probe_task(&record)));
        horae_future_release(futures[0]);
        assert_untouched(&record);
        release_promise(part);
        assert_ended(&record, 1, HORAE_OK);
    }
}

static void parts_may_end_on_other_threads_while_they_are_gathered(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++) {
        test_gate gate = {0};
        probe record = {.gate = &gate};
        const wrapped parts[] = {start(probe_task(&record)), start(probe_task(&record))};
        horae_future *const futures[] = {parts[0].future, parts[1].future};
        horae_future *all, *any;
        gate_await(&gate, 2);
        gate_open(&gate);
        assert_ok(horae_future_any(futures, 2, &any));
        assert_ok(horae_future_all(futures, 2, &all));
        assert_ok(await_and_release(any));
        assert_true(record.cleanups >= 1);
        assert_ok(await_and_release(all));
        assert_int_equal(record.cleanups, 2);
        assert_ok(join(parts[0]));
        assert_ok(join(parts[1]));
    }
}

static void bad_input_is_refused(void **state)
{
    (void)state;
    const promised part = new_promise();
    horae_future *const futures[] = {part.future, NULL};
    horae_future *whole;
    for (size_t i = 0; i < COUNT_OF(gatherers); i++) {
        whole = part.future;
        assert_status(gatherers[i](futures, 2, &whole), HORAE_INVALID);
        assert_null(whole);
        assert_status(gatherers[i](NULL, 1, &whole), HORAE_INVALID);
        assert_status(gatherers[i](futures, SIZE_MAX, &whole), HORAE_INVALID);
        assert_status(gatherers[i](futures, 1, NULL), HORAE_INVALID);
    }
    assert_status(horae_future_any(futures, 0, &whole), HORAE_INVALID);
    assert_pending(part.future);
    release_promise(part);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_waits_for_the_last_and_reports_the_first_in_the_array_to_fall_short),
        cmocka_unit_test(parts_that_have_ended_already_count_in_the_order_of_the_array),
        cmocka_unit_test(all_of_none_is_done_at_once),
        cmocka_unit_test(any_follows_the_first_to_end_and_leaves_the_rest),
        cmocka_unit_test(any_keeps_its_winner_alive_and_can_hand_it_over),
        cmocka_unit_test(cancelling_the_whole_cancels_no_part),
        cmocka_unit_test(a_future_may_be_listed_twice_and_the_whole_released_early),
        cmocka_unit_test(parts_may_end_on_other_threads_while_they_are_gathered),
        cmocka_unit_test(bad_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
