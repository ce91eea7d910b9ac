/* .ci/steps/headers compiles this file and never runs it. It must compile as it is, and must fail
 * to with any one WRONG statement switched on. */
#include <horae/horae.hpp>

#include <memory>

using namespace std::chrono_literals;

static_assert(std::is_trivial_v<horae_duration> && std::is_standard_layout_v<horae_duration>);
static_assert(std::is_trivially_copyable_v<horae_job_options> &&
              std::is_aggregate_v<horae_job_options>);
static_assert(sizeof(horae_duration) == sizeof(int64_t));
static_assert(alignof(horae_duration) == alignof(horae_wall_time));

constexpr horae_duration whole = HORAE_MINUTES_INIT(1), fraction = HORAE_SECONDS_INIT(0.5);
static_assert(whole.ns == horae_duration(1min).ns && fraction.ns == horae_duration(0.5s).ns);
static_assert(horae_duration{}.ns == 0 && horae_job_options{}.run_timeout.ns == 0);
static_assert(horae_duration(std::chrono::duration<unsigned>(1)).ns == 1000000000);
static_assert(horae_duration(std::chrono::duration<uint64_t, std::pico>(1)).ns == 1);
static_assert(horae_duration(std::chrono::duration<float>(1.0F)).ns == 1000000000);

#if __cplusplus >= 202002L
/* None of these draws a warning of the fields that it leaves out. */
[[maybe_unused]] constexpr std::tuple partly_stated{
    horae_task{.name = "name"},
    horae_executor_options{.thread = {.nice = 1}, .hooks = {.failed = nullptr}},
    horae_scheduler_options{.threads = 1, .slack = 4ms},
    horae_retry_policy{.max_attempts = HORAE_RETRY_FOREVER},
    horae_group_options{.limit = 1},
    horae_limits{.interval = 1s},
    horae_cron_options{.zone = "UTC"},
    horae_queue_options{.capacity = 1},
    horae_store_options{.concurrency = 1},
    horae_stored_job{.kind = "kind"},
};
constexpr horae_job_options designated{.delay = HORAE_MS_INIT(1), .period = {}, .run_timeout = 2ms};
static_assert(designated.delay.ns == 1000000 && designated.run_timeout.ns == 2000000);
static_assert(designated.period.ns == 0 && designated.jitter.ns == 0);
static_assert(horae::wall_time(std::chrono::sys_days(std::chrono::days(1))).unix_ns ==
              86400000000000);
#endif

horae_status use(horae_scheduler *scheduler, horae_executor *pool);

horae_status use(horae_scheduler *scheduler, horae_executor *pool)
{
    horae_job_options options{};
    options.delay = horae_seconds(0.5);
    options.period = {};
    options.jitter = HORAE_MS_INIT(5);
    options.run_timeout = HORAE_FOREVER;
    options.run_timeout = 60s;

    horae::handle<horae_future> future;
    horae::task task = [count = std::make_unique<int>()](horae_run *) mutable { return ++*count; };
#ifdef WRONG
    WRONG;
#endif
    horae::future<long> answer = horae::async(
        horae_schedule, scheduler, [] { return 42L; }, 1s);
    if (answer.wait() != HORAE_OK || answer.get() != 42)
        horae::async(horae_submit, pool, std::pair([] {}, "name")).get();
    const horae_status status = horae::call(horae_submit, pool, std::move(task), future.out());
    if (status != HORAE_OK)
        return status;
    if (horae::call(horae_execute, pool, [pool, scheduler] { use(scheduler, pool); }) != HORAE_OK)
        return HORAE_REJECTED;
    return horae::call(horae_schedule_job, scheduler, {[] {}, "name"}, &options, nullptr);
}
