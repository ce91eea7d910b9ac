/* Inline continuations. */
#include "tests/futures/support.h"

typedef struct {
    horae_future *source;
    horae_status outcome;
    int error;
    void *result;
    pthread_t thread;
} reading;

static int read_source(void *arg, horae_run *run)
{
    reading *const seen = arg;
    seen->source = horae_run_source(run);
    seen->outcome = horae_future_get(seen->source, NOW, &seen->result);
    seen->error = horae_future_error(seen->source);
    seen->thread = pthread_self();
    return 0;
}

static void it_runs_on_every_outcome_whether_added_before_or_after(void **state)
{
    (void)state;
    static const horae_status outcomes[] = {HORAE_OK, HORAE_FAILED, HORAE_CANCELLED};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        const promised source = new_promise();
        reading seen[2] = {0};
        horae_future *next[2];
        next[0] = then(source.future, (horae_task){.fn = read_source, .arg = &seen[0]});
        assert_pending(next[0]);
        end_as(source, outcomes[i], 5);
        next[1] = then(source.future, (horae_task){.fn = read_source, .arg = &seen[1]});
        for (size_t j = 0; j < 2; j++) {
            assert_outcome(next[j], HORAE_OK);
            assert_ptr_equal(seen[j].source, source.future);
            assert_status(seen[j].outcome, outcomes[i]);
            assert_int_equal(seen[j].error, outcomes[i] == HORAE_FAILED ? 5 : 0);
            horae_future_release(next[j]);
        }
        release_promise(source);
    }
}

static void it_runs_on_the_thread_that_ends_the_source(void **state)
{
    (void)state;
    test_gate gate = {0};
    probe record = {.gate = &gate};
    reading seen = {0};
    const wrapped source = start(probe_task(&record));
    horae_future *const next = then(source.future, (horae_task){.fn = read_source, .arg = &seen});
    gate_open(&gate);
    assert_ok(await_and_release(next));
    assert_true(pthread_equal(seen.thread, source.thread));
    assert_ok(join(source));
}

typedef struct {
    atomic_int destroyed;
    int destroyed_by_cleanup;
} loan;

static void note_destruction(void *arg)
{
    loan *const self = arg;
    self->destroyed_by_cleanup = self->destroyed;
}

static int lend(void *arg, horae_run *run)
{
    horae_run_set_result(run, &((loan *)arg)->destroyed, count_call);
    return 0;
}

static void the_source_is_kept_until_cleanup_has_returned_and_no_longer(void **state)
{
    (void)state;
    loan made = {.destroyed_by_cleanup = -1};
    const promised first = new_promise();
    horae_future *const source = then(first.future, (horae_task){.fn = lend, .arg = &made});
    horae_future *const next =
        then(source, (horae_task){.fn = succeed, .arg = &made, .cleanup = note_destruction});
    horae_future_release(source);
    release_promise(first);
    assert_int_equal(made.destroyed_by_cleanup, 0);
    assert_int_equal(made.destroyed, 1);
    assert_ok(await_and_release(next));
}

typedef struct {
    int *next, got;
} ticket;

static int draw_ticket(void *arg, horae_run *run)
{
    (void)run;
    ticket *const self = arg;
    self->got = ++*self->next;
    return 0;
}

static void several_run_in_the_order_they_were_added(void **state)
{
    (void)state;
    const promised source = new_promise();
    int drawn = 0;
    ticket tickets[20];
    for (size_t i = 0; i < COUNT_OF(tickets); i++) {
        tickets[i] = (ticket){.next = &drawn};
        const horae_task task = {.fn = draw_ticket, .arg = &tickets[i]};
        assert_ok(horae_future_then(source.future, NULL, task, NULL));
    }
    release_promise(source);
    for (size_t i = 0; i < COUNT_OF(tickets); i++)
        assert_int_equal(tickets[i].got, i + 1);
}

static void cancelling_it_spares_the_source_and_sets_off_its_own(void **state)
{
    (void)state;
    probe cancelled = {0}, sibling = {0}, follower = {.error = 4};
    const promised source = new_promise();
    horae_future *const middle = then(source.future, probe_task(&cancelled));
    horae_future *const last = then(middle, probe_task(&follower));
    horae_future_release(then(source.future, probe_task(&sibling)));
    assert_int_equal(horae_future_cancel(middle), HORAE_CANCEL_PREVENTED);
    assert_ended(&follower, 1, HORAE_FAILED);
    assert_pending(source.future);
    assert_untouched(&sibling);

    end_as(source, HORAE_OK, 0);
    assert_ended(&sibling, 1, HORAE_OK);
    assert_ended(&cancelled, 0, HORAE_CANCELLED);
    assert_status(await_and_release(middle), HORAE_CANCELLED);
    assert_status(await_and_release(last), HORAE_FAILED);
    release_promise(source);
}

static int cancel_sibling(void *future, horae_run *run)
{
    (void)run;
    return horae_future_cancel(*(horae_future **)future) != HORAE_CANCEL_PREVENTED;
}

static void one_can_cancel_another_that_was_about_to_run(void **state)
{
    (void)state;
    probe record = {0};
    const promised source = new_promise();
    horae_future *second;
    horae_future *const first =
        then(source.future, (horae_task){.fn = cancel_sibling, .arg = &second});
    second = then(source.future, probe_task(&record));
    release_promise(source);
    assert_ok(await_and_release(first));
    assert_status(await_and_release(second), HORAE_CANCELLED);
    assert_ended(&record, 0, HORAE_CANCELLED);
}

static void added_and_cancelled_as_the_source_ends_it_ends_once(void **state)
{
    (void)state;
    for (int round = 0; round < 300; round++) {
        test_gate gate = {0};
        probe first = {.gate = &gate}, record = {0};
        const wrapped source = start(probe_task(&first));
        gate_await(&gate, 1);
        gate_open(&gate);
        horae_future *const next = then(source.future, probe_task(&record));
        const bool prevented = horae_future_cancel(next) == HORAE_CANCEL_PREVENTED;
        assert_ok(join(source));
        assert_status(await_and_release(next), prevented ? HORAE_CANCELLED : HORAE_OK);
        assert_ended(&record, !prevented, prevented ? HORAE_CANCELLED : HORAE_OK);
    }
}

static void bad_input_is_refused_and_the_task_is_not_kept(void **state)
{
    (void)state;
    probe record = {0};
    horae_task task = probe_task(&record);
    const promised source = new_promise();
    horae_future *next = source.future;
    assert_status(horae_future_then(NULL, NULL, task, &next), HORAE_INVALID);
    assert_null(next);
    task.fn = NULL;
    assert_status(horae_future_then(source.future, NULL, task, NULL), HORAE_INVALID);
    release_promise(source);
    assert_untouched(&record);
}

static int sleep_no_time(void *arg, horae_run *run)
{
    (void)arg;
    return (int)horae_run_sleep(run, NOW);
}

static void it_may_outlive_the_manual_clock_that_drove_its_source(void **state)
{
    (void)state;
    for (int gathered = 0; gathered < 2; gathered++) {
        horae_clock *const clock = new_clock(0);
        horae_scheduler *const scheduler = new_scheduler((horae_scheduler_options){.clock = clock});
        horae_future *timer, *middle;
        assert_ok(horae_schedule(scheduler, (horae_task){.fn = succeed}, horae_hours(1), &timer));
        if (gathered)
            assert_ok(horae_future_all(&timer, 1, &middle));
        else
            middle = then(timer, (horae_task){.fn = succeed});
        horae_future_release(timer);
        horae_scheduler_destroy(scheduler);
        horae_clock_destroy(clock);

        assert_ok(await_and_release(then(middle, (horae_task){.fn = sleep_no_time})));
        horae_future_release(middle);
    }
}

typedef struct {
    horae_future *awaited;
    horae_status status;
    probe bystander;
    int bystander_runs; /* when the wait ended */
} sibling_wait;

static int await_sibling(void *arg, horae_run *run)
{
    (void)run;
    sibling_wait *const self = arg;
    self->status = horae_future_get(self->awaited, HORAE_FOREVER, NULL);
    self->bystander_runs = self->bystander.runs;
    return 0;
}

/* Each of these replaces `*future` with a future that depends on it. */
static void follow(horae_future **future, horae_executor *executor)
{
    horae_future *const source = *future;
    assert_ok(horae_future_then(source, executor, (horae_task){.fn = succeed}, future));
    horae_future_release(source);
}

static void gather_twice(horae_future **future)
{
    horae_future *const twice[] = {*future, *future};
    assert_ok(horae_future_all(twice, 2, future));
    horae_future_release(twice[0]);
}

static void a_continuation_waits_for_whatever_depends_on_a_later_sibling(void **state)
{
    (void)state;
    horae_executor *const pool = new_executor(horae_single_thread());
    for (int shape = 0; shape < 16; shape++) {
        horae_promise *promise;
        horae_future *source;
        sibling_wait wait = {.status = HORAE_INVALID};
        assert_ok(horae_promise_create(&promise, &source));
        assert_ok(
            horae_future_then(source, NULL, (horae_task){.fn = await_sibling, .arg = &wait}, NULL));
        assert_ok(horae_future_then(source, NULL, probe_task(&wait.bystander), NULL));
        wait.awaited = source;
        if (shape & 1)
            gather_twice(&wait.awaited);
        follow(&wait.awaited, shape & 2 ? pool : NULL);
        for (int i = 0; shape & 4 && i < 1000; i++)
            follow(&wait.awaited, NULL);
        if (shape & 8)
            gather_twice(&wait.awaited);
        assert_ok(horae_promise_set(promise, NULL, NULL));
        assert_ok(wait.status);
        assert_int_equal(wait.bystander_runs, 0);
        assert_ended(&wait.bystander, 1, HORAE_OK);
        horae_future_release(wait.awaited);
        horae_promise_release(promise);
    }
    horae_executor_destroy(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_runs_on_every_outcome_whether_added_before_or_after),
        cmocka_unit_test(it_runs_on_the_thread_that_ends_the_source),
        cmocka_unit_test(the_source_is_kept_until_cleanup_has_returned_and_no_longer),
        cmocka_unit_test(several_run_in_the_order_they_were_added),
        cmocka_unit_test(cancelling_it_spares_the_source_and_sets_off_its_own),
        cmocka_unit_test(one_can_cancel_another_that_was_about_to_run),
        cmocka_unit_test(added_and_cancelled_as_the_source_ends_it_ends_once),
        cmocka_unit_test(bad_input_is_refused_and_the_task_is_not_kept),
        cmocka_unit_test(it_may_outlive_the_manual_clock_that_drove_its_source),
        cmocka_unit_test(a_continuation_waits_for_whatever_depends_on_a_later_sibling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
