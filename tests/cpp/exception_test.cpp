/* An exception fails the run, and explains it. */
#include <stdexcept>
#include <string>

#include "tests/cpp/support.hpp"

/* Runs a task that throws, with no future, and returns what the default failure hook logs. */
static std::string line_of(horae::task task)
{
    std::string lines;
    horae_set_log([](void *text, const char *line) { *static_cast<std::string *>(text) += line; },
                  &lines);
    horae::handle<horae_executor> pool;
    assert_ok(horae_executor_create(nullptr, pool.out()));
    assert_ok(horae::call(horae_execute, pool.get(), std::move(task)));
    pool.reset();
    horae_set_log(nullptr, nullptr);
    return lines;
}

static void an_exception_fails_the_task_and_its_text_is_shown(void **)
{
    probe record;
    const std::string line =
        line_of({[self = record.token()] { throw std::runtime_error("disk\nfull"); }, "backup"});
    assert_string_equal(line.c_str(),
                        "horae: task \"backup\" failed with error -2147483648: disk\\x0afull");
    assert_probe(record, 0, 1);
}

static void anything_may_be_thrown(void **)
{
    const std::string line = line_of([](horae_run *) -> int { throw 42; });
    assert_string_equal(line.c_str(), "horae: an unnamed task failed with error -2147483648: "
                                      "it threw something that is not a std::exception");
}

static void a_series_goes_on_and_the_hook_is_shown_each_exception(void **)
{
    rig rig;
    auto tick = [ticks = 0]() mutable {
        if (++ticks != 3)
            throw std::runtime_error(ticks < 5 ? "busy" : "gone");
    };
    assert_ok(horae::call(horae_schedule_at_fixed_rate, rig.scheduler.get(), {tick, "tick"}, 1s, 1s,
                          nullptr));
    rig.advance(5s);
    assert_string_equal(rig.explanations.c_str(), "busy;busy;busy;gone;");
    assert_true(rig.last_error == horae::threw);
}

static void a_program_built_with_the_last_release_can_still_log_one(void **)
{
    const std::string line = line_of([] { horae_report_exception_("old", "a\nb"); });
    assert_string_equal(line.c_str(), "horae: task \"old\" threw: a\\x0ab");
}

static void an_attempt_that_throws_is_retried(void **)
{
    rig rig;
    future done;
    const auto attempt = [](horae_run *run) {
        if (horae_run_attempt(run) < 3)
            throw std::runtime_error("not yet");
    };
    assert_ok(horae::call(horae_schedule_retry, rig.scheduler.get(), attempt, nullptr, done.out()));
    rig.advance(1min);
    assert_outcome(done, HORAE_OK);
}

static void an_exception_does_not_reach_a_caller_that_runs_the_task(void **)
{
    horae::handle<horae_future_task> runnable;
    future done;
    const auto body = [] { throw std::logic_error("here"); };
    assert_ok(horae::call(horae_future_task_create, body, runnable.out(), done.out()));
    assert_ok(horae_future_task_run(runnable.get()));
    assert_outcome(done, HORAE_FAILED);
}

static void a_copy_that_throws_does_so_before_anything_is_submitted(void **)
{
    struct uncopiable {
        uncopiable() = default;
        uncopiable(const uncopiable &)
        {
            throw std::length_error("copy");
        }
        void operator()() const
        {
        }
    } body;
    rig rig;
    bool caught = false;
    try {
        (void)horae::call(horae_execute, rig.executor(), body);
    } catch (const std::length_error &) {
        caught = true;
    }
    assert_true(caught);
    assert_int_equal(horae_executor_stats(rig.executor()).submitted, 0);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(an_exception_fails_the_task_and_its_text_is_shown),
        cmocka_unit_test(anything_may_be_thrown),
        cmocka_unit_test(a_program_built_with_the_last_release_can_still_log_one),
        cmocka_unit_test(a_series_goes_on_and_the_hook_is_shown_each_exception),
        cmocka_unit_test(an_attempt_that_throws_is_retried),
        cmocka_unit_test(an_exception_does_not_reach_a_caller_that_runs_the_task),
        cmocka_unit_test(a_copy_that_throws_does_so_before_anything_is_submitted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
