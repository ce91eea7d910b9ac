/* An exception fails the run, and leaves a line on stderr. */
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cpp/support.hpp"

/* Runs `body`, and returns what was written to stderr meanwhile. */
template <class Body> static std::string stderr_of(Body body)
{
    const int saved = dup(STDERR_FILENO), file = memfd_create("stderr", 0);
    assert_true(saved >= 0 && file >= 0);
    dup2(file, STDERR_FILENO);
    body();
    dup2(saved, STDERR_FILENO);
    char text[4096];
    const ssize_t size = pread(file, text, sizeof text, 0);
    close(file);
    close(saved);
    assert_true(size >= 0);
    return {text, static_cast<size_t>(size)};
}

/* Runs a task that throws, and returns its line. */
static std::string line_of(horae::task task)
{
    rig rig;
    future done;
    assert_ok(horae::call(horae_schedule, rig.scheduler.get(), std::move(task), 1s, done.out()));
    std::string line = stderr_of([&] { rig.advance(1s); });
    assert_outcome(done, HORAE_FAILED);
    assert_true(horae_future_error(done.get()) == horae::threw);
    return line;
}

static void an_exception_fails_the_task_and_its_text_is_shown(void **)
{
    probe record;
    const std::string line =
        line_of({[self = record.token()] { throw std::runtime_error("disk full"); }, "backup"});
    assert_string_equal(line.c_str(), "horae: task \"backup\" threw: disk full\n");
    assert_probe(record, 0, 1);
}

static void anything_may_be_thrown(void **)
{
    const std::string line = line_of([](horae_run *) -> int { throw 42; });
    assert_string_equal(line.c_str(),
                        "horae: an unnamed task threw: something that is not a std::exception\n");
}

static void the_report_is_one_line_of_bounded_length(void **)
{
    std::string line = line_of({[] { throw std::runtime_error("a\nb\033c%s\u2028"); }, "x\r\"y"});
    assert_string_equal(line.c_str(),
                        "horae: task \"x\\x0d\\x22y\" threw: a\\x0ab\\x1bc%s\\xe2\\x80\\xa8\n");

    const std::string name(5000, 'n'), what(5000, 'w');
    line = line_of({[&] { throw std::runtime_error(what); }, name.c_str()});
    const std::string expected =
        "horae: task \"" + name.substr(0, 200) + "...\" threw: " + what.substr(0, 800) + "...\n";
    assert_string_equal(line.c_str(), expected.c_str());
}

static void a_series_goes_on_and_shows_each_exception_that_is_not_a_repeat(void **)
{
    rig rig;
    auto tick = [ticks = 0]() mutable {
        if (++ticks != 3)
            throw std::runtime_error(ticks < 5 ? "busy" : "gone");
    };
    assert_ok(horae::call(horae_schedule_at_fixed_rate, rig.scheduler.get(), {tick, "tick"}, 1s, 1s,
                          nullptr));
    const std::string lines = stderr_of([&] { rig.advance(5s); });
    assert_string_equal(lines.c_str(),
                        "horae: task \"tick\" threw: busy\nhorae: task \"tick\" threw: busy\n"
                        "horae: task \"tick\" threw: gone\n");
    assert_int_equal(rig.failures.load(), 4);
    assert_true(rig.last_error == horae::threw);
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
        cmocka_unit_test(the_report_is_one_line_of_bounded_length),
        cmocka_unit_test(a_series_goes_on_and_shows_each_exception_that_is_not_a_repeat),
        cmocka_unit_test(an_attempt_that_throws_is_retried),
        cmocka_unit_test(an_exception_does_not_reach_a_caller_that_runs_the_task),
        cmocka_unit_test(a_copy_that_throws_does_so_before_anything_is_submitted),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
