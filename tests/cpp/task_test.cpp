/* A lambda is destroyed exactly once, whatever becomes of its task. */
#include <functional>
#include <string>
#include <typeinfo>

#include "tests/cpp/support.hpp"

static void a_lambda_is_gone_when_its_future_is_done(void **)
{
    probe record;
    rig rig;
    future done;
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), record.lambda(), 5s, done.out()));
    rig.advance(5s - 1ns);
    assert_probe(record, 0, 0);
    rig.advance(1ns);
    assert_outcome(done, HORAE_OK);
    assert_probe(record, 1, 1);
}

static int seven()
{
    return 7;
}

static void each_shape_of_callable_gives_its_error(void **)
{
    rig rig;
    const auto error_of = [&](horae::task task) {
        future done;
        assert_ok(horae::call(horae_submit, rig.executor(), std::move(task), done.out()));
        const horae_status outcome = horae_future_get(done.get(), 60s, nullptr);
        const int error = horae_future_error(done.get());
        assert_status(outcome, error ? HORAE_FAILED : HORAE_OK);
        return error;
    };
    assert_int_equal(error_of([] {}), 0);
    assert_int_equal(error_of([](horae_run *) {}), 0);
    assert_int_equal(error_of([] { return 3; }), 3);
    assert_int_equal(error_of([](horae_run *run) { return int(horae_run_attempt(run)); }), 1);
    assert_int_equal(error_of([](auto *run) { return int(horae_run_attempt(run)); }), 1);
    assert_int_equal(error_of([] { return HORAE_TOO_LATE; }), HORAE_TOO_LATE);
    assert_int_equal(error_of(seven), 7);
    assert_int_equal(error_of(std::function<int()>(seven)), 7);
}

static void a_named_lambda_is_copied(void **)
{
    rig rig;
    const auto runs = std::make_shared<std::atomic<int>>(0);
    auto count = [runs] { ++*runs; };
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), count, 1s, nullptr));
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), count, 1s, NULL));
    assert_int_equal(runs.use_count(), 4);
    rig.advance(1s);
    assert_int_equal(runs->load(), 2);
    assert_int_equal(runs.use_count(), 2);
}

static void a_cancel_destroys_it(void **)
{
    probe record;
    rig rig;
    future done;
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), record.lambda(), 1s, done.out()));
    assert_int_equal(horae_future_cancel(done.get()), HORAE_CANCEL_PREVENTED);
    assert_probe(record, 0, 1);
}

/* Submits to a scheduler that is full. */
static horae_status overfill(horae_rejection rejection, probe &first, probe &second)
{
    horae_scheduler_options options{};
    options.max_pending = 1;
    options.rejection = rejection;
    rig rig(options);
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), first.lambda(), 1s, nullptr));
    const horae_status status = horae::call(horae_execute, rig.executor(), second.lambda());
    rig.advance(1s);
    return status;
}

static void each_rejection_policy_destroys_both(void **)
{
    const struct {
        horae_rejection rejection;
        horae_status status;
        int first_runs, second_runs;
    } cases[] = {
        {HORAE_REJECT_ABORT, HORAE_REJECTED, 1, 0},
        {HORAE_REJECT_DISCARD, HORAE_OK, 1, 0},
        {HORAE_REJECT_DISCARD_OLDEST, HORAE_OK, 0, 1},
        {HORAE_REJECT_CALLER_RUNS, HORAE_OK, 1, 1},
    };
    for (const auto &each : cases) {
        probe first, second;
        assert_status(overfill(each.rejection, first, second), each.status);
        assert_probe(first, each.first_runs, 1);
        assert_probe(second, each.second_runs, 1);
    }
}

static void a_rejection_hook_may_end_the_task_and_then_read_its_name(void **)
{
    static std::string seen;
    probe record;
    horae_scheduler_options options{};
    options.max_pending = 1;
    options.rejection = HORAE_REJECT_CUSTOM;
    options.hooks.rejected = [](void *, const horae_rejected_task *rejected) {
        rejected->task.cleanup(rejected->task.arg);
        seen = rejected->task.name;
        return HORAE_OK;
    };
    rig rig(options);
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), record.lambda(), 1s, nullptr));
    assert_ok(horae::call(horae_execute, rig.executor(), {record.lambda(), "late"}));
    assert_probe(record, 0, 1);
    assert_string_equal(seen.c_str(), "late");
}

static void a_shutdown_destroys_the_dropped_and_the_refused(void **)
{
    probe dropped, refused;
    rig rig;
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), dropped.lambda(), 1s, nullptr));
    assert_int_equal(horae_executor_shutdown_now(rig.executor()), 1);
    assert_probe(dropped, 0, 1);
    assert_status(horae::call(horae_execute, rig.executor(), refused.lambda()), HORAE_SHUT_DOWN);
    assert_probe(refused, 0, 1);
}

static void a_task_that_is_taken_back_can_run_elsewhere(void **)
{
    probe record;
    rig from, to;
    assert_ok(horae::call(horae_schedule, from.scheduler.get(), record.lambda(), 1s, nullptr));
    const auto move = [](void *executor, const horae_task *task) {
        return horae_execute(static_cast<horae_executor *>(executor), *task) == HORAE_OK;
    };
    assert_int_equal(horae_executor_take_back(from.executor(), move, to.executor()), 1);
    to.advance(0s);
    assert_probe(record, 1, 1);
}

static void a_task_that_is_never_submitted_destroys_it(void **)
{
    probe first, second;
    {
        horae::task task = first.lambda();
        task = second.lambda();
        assert_probe(first, 0, 1);
        const horae::task moved = std::move(task);
        assert_probe(second, 0, 0);
    }
    assert_probe(first, 0, 1);
    assert_probe(second, 0, 1);
}

static void a_refused_task_can_be_offered_again_but_an_accepted_one_cannot(void **)
{
    probe record;
    rig closed, open;
    horae_executor_shutdown(closed.executor());
    horae::task task = record.lambda();
    const auto offer = [&](const rig &to) {
        return horae::call(horae_execute, to.executor(), std::move(task));
    };
    assert_status(offer(closed), HORAE_SHUT_DOWN);
    assert_probe(record, 0, 0);
    assert_ok(offer(open));
    assert_status(offer(open), HORAE_INVALID);
    open.advance(0s);
    assert_probe(record, 1, 1);
}

/* With no executor, a continuation of a done future runs inside the call. */
static void a_task_may_destroy_what_held_it_before_the_call_returns(void **)
{
    future source;
    assert_ok(horae_future_all(nullptr, 0, source.out()));
    struct owner {
        horae::task task = [] {};
        future result;
    };
    auto held = std::make_unique<owner>();
    held->task = [&held] { held.reset(); };
    held->result.reset(horae_future_retain(source.get()));
    assert_ok(horae::call(horae_future_then, source.get(), nullptr, std::move(held->task),
                          held->result.out()));
    assert_null(held.get());
}

static void a_series_keeps_one_mutable_lambda(void **)
{
    probe record;
    rig rig;
    future series;
    auto tick = [self = record.token(), ticks = 0]() mutable { self->runs = ++ticks; };
    assert_ok(horae::call(horae_schedule_at_fixed_rate, rig.scheduler.get(), std::move(tick), 1s,
                          1s, series.out()));
    rig.advance(3s);
    assert_probe(record, 3, 0);
    assert_ok(horae_series_end(series.get()));
    assert_probe(record, 3, 1);
}

static void a_retry_keeps_it_until_the_last_attempt(void **)
{
    probe record;
    rig rig;
    future done;
    auto attempt = [self = record.token()] { return ++self->runs < 3 ? 1 : 0; };
    assert_ok(horae::call(horae_schedule_retry, rig.scheduler.get(), std::move(attempt), nullptr,
                          done.out()));
    rig.advance(0s);
    assert_probe(record, 1, 0);
    rig.advance(1min);
    assert_outcome(done, HORAE_OK);
    assert_probe(record, 3, 1);
}

static void a_continuation_keeps_it_until_it_runs_or_is_cancelled(void **)
{
    probe ran, cancelled;
    rig rig;
    horae::handle<horae_promise> promise;
    future source, first, second;
    assert_ok(horae_promise_create(promise.out(), source.out()));
    assert_ok(
        horae::call(horae_future_then, source.get(), rig.executor(), ran.lambda(), first.out()));
    assert_ok(
        horae::call(horae_future_then, source.get(), nullptr, cancelled.lambda(), second.out()));
    horae_future_cancel(second.get());
    assert_probe(ran, 0, 0);
    assert_ok(horae_promise_set(promise.get(), nullptr, nullptr));
    assert_outcome(first, HORAE_OK);
    assert_probe(ran, 1, 1);
    assert_probe(cancelled, 0, 1);
}

static void a_borrowed_task_leaves_the_lambda_with_its_owner(void **)
{
    probe first, second;
    rig rig;
    {
        horae::task a = first.lambda(), b = second.lambda();
        const horae_task tasks[] = {a.borrow(), b.borrow()};
        assert_ok(horae_invoke_all(rig.executor(), tasks, 2, 60s, nullptr));
        assert_ok(horae_invoke_any(rig.executor(), tasks, 1, 60s, nullptr));
        assert_probe(first, 2, 0);
    }
    assert_probe(first, 2, 1);
    assert_probe(second, 1, 1);
}

static void a_name_is_copied_and_a_priority_is_passed_on(void **)
{
    rig rig;
    std::string name = "a name too long to be kept inside the string";
    horae::task task([] {}, name.c_str(), 4);
    name.assign(name.size(), 'x');
    assert_int_equal(task.borrow().priority, 4);
    future done;
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), std::move(task), 1s, done.out()));
    horae_job_info info;
    assert_ok(horae_future_info(done.get(), &info));
    assert_string_equal(info.name, "a name too long to be kept inside the string");
    task = [] {};
    assert_null(task.borrow().name);
}

static void a_null_function_is_refused(void **)
{
    rig rig;
    void (*const none)() = nullptr;
    assert_status(horae::call(horae_execute, rig.executor(), none), HORAE_INVALID);
}

/* This callable's state must outlast each run, though it is small and is called as const. */
struct tally {
    mutable int calls = 0;

    int operator()() const
    {
        return ++calls < 3;
    }
};

static horae_status refuse_and_tell(horae_task offered)
{
    return offered.cleanup ? HORAE_NO_MEMORY : HORAE_REJECTED;
}

static bool is_on_heap(horae::task task)
{
    return horae::call(refuse_and_tell, std::move(task)) == HORAE_NO_MEMORY;
}

static void only_a_callable_with_nothing_to_lose_goes_without_the_heap(void **)
{
    int a = 0, b = 0;
    assert_false(is_on_heap([] {}));
    assert_false(is_on_heap([](horae_run *) {}));
    assert_false(is_on_heap(seven));
    assert_false(is_on_heap([p = &a] { ++*p; }));
    assert_false(is_on_heap([a] { return a; }));
    assert_true(is_on_heap([a]() mutable { return ++a; }));
    assert_true(is_on_heap([a](horae_run *) { return a; }));
    assert_true(is_on_heap([p = &a, q = &b] { *p = *q; }));
    assert_true(is_on_heap([owned = std::make_unique<int>()] { return *owned; }));
    assert_true(is_on_heap(tally{}));
}

static void a_small_callable_keeps_its_captures_and_its_state(void **)
{
    rig rig;
    int runs = 0;
    const short error = 1234;
    future counted, failed, changed, tallied;
    const auto retry = [&](horae::task task, future &done) {
        assert_ok(horae::call(horae_schedule_retry, rig.scheduler.get(), std::move(task), nullptr,
                              done.out()));
    };
    retry({[&runs] { return int(++runs < 3); }, "named"}, counted);
    retry([kept = error] { return int(kept); }, failed);
    retry([calls = 0]() mutable { return int(++calls < 3); }, changed);
    retry(tally{}, tallied);
    rig.advance(1h);
    assert_int_equal(runs, 3);
    assert_outcome(counted, HORAE_OK);
    assert_int_equal(horae_future_error(failed.get()), error);
    assert_outcome(changed, HORAE_OK);
    assert_outcome(tallied, HORAE_OK);
}

static void a_refused_task_keeps_its_name_when_it_moves(void **)
{
    horae::task task([] {}, "kept");
    assert_status(horae::call(horae_execute, nullptr, std::move(task)), HORAE_INVALID);
    horae::task moved = std::move(task); // NOLINT(bugprone-use-after-move): it was refused
    assert_string_equal(moved.borrow().name, "kept");
}

/* In 0.2.0 these had other layouts, and a library that was built with it may be in the process. */
static void the_linker_cannot_mistake_a_task_for_that_of_an_earlier_release(void **)
{
    using closure = horae::detail::closure<void (*)(), true>;
    assert_string_not_equal(typeid(horae::task).name(), "N5horae4taskE");
    assert_string_not_equal(typeid(closure).name(), "N5horae6detail7closureIPFvvELb1EEE");
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_lambda_is_gone_when_its_future_is_done),
        cmocka_unit_test(each_shape_of_callable_gives_its_error),
        cmocka_unit_test(a_named_lambda_is_copied),
        cmocka_unit_test(a_cancel_destroys_it),
        cmocka_unit_test(each_rejection_policy_destroys_both),
        cmocka_unit_test(a_rejection_hook_may_end_the_task_and_then_read_its_name),
        cmocka_unit_test(a_shutdown_destroys_the_dropped_and_the_refused),
        cmocka_unit_test(a_task_that_is_taken_back_can_run_elsewhere),
        cmocka_unit_test(a_task_that_is_never_submitted_destroys_it),
        cmocka_unit_test(a_refused_task_can_be_offered_again_but_an_accepted_one_cannot),
        cmocka_unit_test(a_task_may_destroy_what_held_it_before_the_call_returns),
        cmocka_unit_test(a_series_keeps_one_mutable_lambda),
        cmocka_unit_test(a_retry_keeps_it_until_the_last_attempt),
        cmocka_unit_test(a_continuation_keeps_it_until_it_runs_or_is_cancelled),
        cmocka_unit_test(a_borrowed_task_leaves_the_lambda_with_its_owner),
        cmocka_unit_test(a_name_is_copied_and_a_priority_is_passed_on),
        cmocka_unit_test(a_null_function_is_refused),
        cmocka_unit_test(only_a_callable_with_nothing_to_lose_goes_without_the_heap),
        cmocka_unit_test(a_small_callable_keeps_its_captures_and_its_state),
        cmocka_unit_test(a_refused_task_keeps_its_name_when_it_moves),
        cmocka_unit_test(the_linker_cannot_mistake_a_task_for_that_of_an_earlier_release),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
