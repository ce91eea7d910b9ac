/* horae::async: a typed result, through retries, series and exceptions. */
#include <future>
#include <stdexcept>
#include <string>

#include "tests/cpp/support.hpp"

/* What `get` throws: a status, or an exception's text. */
template <class T> static std::string thrown_by(horae::future<T> &result)
{
    try {
        result.get(0s);
    } catch (const horae::error &error) {
        return std::string("status ") + horae_status_string(error.status);
    } catch (const std::domain_error &error) {
        return error.what();
    }
    return "nothing";
}

#define assert_throws(result, text) assert_true(thrown_by(result) == (text))

static std::string status_text(horae_status status)
{
    return std::string("status ") + horae_status_string(status);
}

static void a_value_of_any_type_comes_back(void **)
{
    rig rig;
    assert_int_equal(horae::async(horae_submit, rig.executor(), [] { return 42; }).get(), 42);
    const auto make = [] { return std::make_unique<std::string>("owned"); };
    auto pointer = horae::async(horae_submit, rig.executor(), make);
    assert_true(*pointer.get() == "owned");
    const std::unique_ptr<std::string> taken = std::move(pointer).get();
    assert_true(*taken == "owned");

    probe record;
    horae::future<void> nothing = horae::async(horae_submit, rig.executor(), record.lambda());
    nothing.get();
    assert_probe(record, 1, 1);
}

static std::string third_time_lucky(horae_run *run)
{
    const std::string attempt = "attempt " + std::to_string(horae_run_attempt(run));
    if (horae_run_attempt(run) < 3)
        throw std::domain_error(attempt);
    return attempt + " worked";
}

static void a_retry_gives_its_last_value_or_exception(void **)
{
    rig rig;
    horae_retry_policy twice;
    twice.max_attempts = 2;
    auto lucky = horae::async(horae_schedule_retry, rig.scheduler.get(), third_time_lucky, nullptr);
    auto not_so = horae::async(horae_schedule_retry, rig.scheduler.get(), third_time_lucky, &twice);
    assert_throws(lucky, status_text(HORAE_TIMED_OUT));
    rig.advance(1min);
    assert_true(lucky.get() == "attempt 3 worked");
    assert_status(not_so.wait(), HORAE_FAILED);
    assert_throws(not_so, "attempt 2");
}

static void a_snooze_is_thrown_too(void **)
{
    rig rig;
    auto count = [runs = 0](horae_run *run) mutable {
        horae_run_snooze(run, 1s);
        return ++runs < 5 ? throw std::domain_error("not yet") : runs;
    };
    auto runs = horae::async(horae_schedule, rig.scheduler.get(), count, 0s);
    rig.advance(4s);
    assert_int_equal(runs.get(0s), 5);
}

static void a_series_gives_that_of_its_last_run(void **)
{
    rig rig;
    auto tick = [ticks = 0]() mutable {
        return ++ticks % 2 ? throw std::domain_error("odd") : ticks;
    };
    const auto start = [&](horae_duration delay) {
        return horae::async(horae_schedule_at_fixed_rate, rig.scheduler.get(),
                            std::pair(tick, "tick"), delay, 10s);
    };
    auto even = start(0s), odd = start(30s), never = start(1h), cancelled = start(60s);
    rig.advance(30s);
    horae_job_info info;
    assert_ok(horae_future_info(even.c_future(), &info));
    assert_string_equal(info.name, "tick");
    for (const auto *each : {&even, &odd, &never})
        assert_ok(horae_series_end(each->c_future()));
    horae_future_cancel(cancelled.c_future());
    assert_int_equal(even.get(), 4);
    assert_throws(odd, "odd");
    assert_throws(never, status_text(HORAE_CANCELLED));
    assert_throws(cancelled, status_text(HORAE_CANCELLED));
}

static void a_refusal_is_in_the_future(void **)
{
    rig rig;
    probe record;
    horae_executor_shutdown(rig.executor());
    auto refused = horae::async(horae_submit, rig.executor(), record.lambda());
    assert_probe(record, 0, 1);
    assert_null(refused.c_future());
    assert_status(refused.wait(), HORAE_SHUT_DOWN);
    assert_throws(refused, status_text(HORAE_SHUT_DOWN));
    horae::future<int> empty;
    assert_throws(empty, status_text(HORAE_INVALID));
}

static void an_exception_that_no_future_can_show_goes_to_the_hook(void **)
{
    rig rig;
    (void)horae::async(horae_schedule, rig.scheduler.get(), third_time_lucky, 1s);
    rig.advance(1s);
    assert_string_equal(rig.explanations.c_str(), "attempt 1;");
}

static void a_packaged_task_runs_once_or_is_refused(void **)
{
    rig rig;
    horae_scheduler *const scheduler = rig.scheduler.get();
    std::packaged_task<int()> work([] { return 42; });
    std::future<int> result = work.get_future();
    assert_status(horae::call(horae_schedule_retry, scheduler, std::ref(work), nullptr, nullptr),
                  HORAE_INVALID);
    horae::task task = std::move(work);
    const horae_retry_policy policy;
    horae_job_options retried, periodic;
    retried.retry = &policy;
    periodic.trigger = HORAE_TRIGGER_FIXED_DELAY;
    periodic.period = 1s;
    const horae_status refusals[] = {
        horae::call(horae_schedule_retry, scheduler, std::move(task), nullptr, nullptr),
        /* NOLINTBEGIN(bugprone-use-after-move): a task that is refused is not moved from */
        horae::call(horae_schedule_job, scheduler, std::move(task), &retried, nullptr),
        horae::call(horae_schedule_job, scheduler, std::move(task), &periodic, nullptr),
        horae::call(horae_schedule_at_fixed_rate, scheduler, std::move(task), 1s, 1s, nullptr),
        horae::call(horae_schedule_cron, scheduler, std::move(task), "* * * * *", "UTC", nullptr),
    };
    for (const horae_status status : refusals)
        assert_status(status, HORAE_INVALID);
    assert_ok(horae::call(horae_schedule, scheduler, std::move(task), 0s, nullptr));
    /* NOLINTEND(bugprone-use-after-move) */
    assert_int_equal(result.get(), 42);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_value_of_any_type_comes_back),
        cmocka_unit_test(a_retry_gives_its_last_value_or_exception),
        cmocka_unit_test(a_snooze_is_thrown_too),
        cmocka_unit_test(a_series_gives_that_of_its_last_run),
        cmocka_unit_test(a_refusal_is_in_the_future),
        cmocka_unit_test(an_exception_that_no_future_can_show_goes_to_the_hook),
        cmocka_unit_test(a_packaged_task_runs_once_or_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
