/* What the C++ tests share. Include it last, since cmocka's macros clash with the standard headers.
 */
#ifndef HORAE_TESTS_CPP_SUPPORT_HPP
#define HORAE_TESTS_CPP_SUPPORT_HPP

#include <horae/horae.hpp>

#include <atomic>
#include <csetjmp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <memory>

extern "C" {
#include <cmocka.h>
}

using namespace std::chrono_literals;

#define assert_status(actual, expected) \
    assert_string_equal(horae_status_string(actual), horae_status_string(expected))
#define assert_ok(actual) assert_status(actual, HORAE_OK)
#define assert_outcome(future, expected) \
    assert_status(horae_future_get((future).get(), 60s, nullptr), expected)

using future = horae::handle<horae_future>;

/* What became of a task. */
struct probe {
    std::atomic<int> runs{0}, destroyed{0};

    struct count_destruction {
        void operator()(probe *record) const
        {
            record->destroyed++;
        }
    };

    /* For a lambda to capture. It can only be moved. */
    std::unique_ptr<probe, count_destruction> token()
    {
        return std::unique_ptr<probe, count_destruction>(this);
    }

    auto lambda()
    {
        return [self = token()] { self->runs++; };
    }
};

#define assert_probe(record, expected_runs, expected_destroyed)          \
    do {                                                                 \
        assert_int_equal((record).runs.load(), expected_runs);           \
        assert_int_equal((record).destroyed.load(), expected_destroyed); \
    } while (0)

/* A scheduler on a manual clock. Its failure hook counts, and keeps the last error. */
struct rig {
    std::atomic<int> failures{0}, last_error{0};
    std::string explanations; /* each with a semicolon; for one task at a time */
    horae::handle<horae_clock> clock;
    horae::handle<horae_scheduler> scheduler;

    explicit rig(horae_scheduler_options options = {})
    {
        assert_ok(horae_clock_create({}, clock.out()));
        options.clock = clock.get();
        options.hooks.context = this;
        options.hooks.failed = [](void *self, const horae_run_info *run) {
            static_cast<rig *>(self)->last_error = run->error;
            if (run->explanation)
                static_cast<rig *>(self)->explanations += run->explanation + std::string(";");
            static_cast<rig *>(self)->failures++;
        };
        assert_ok(horae_scheduler_create(&options, scheduler.out()));
    }

    horae_executor *executor() const
    {
        return horae_scheduler_executor(scheduler.get());
    }

    void advance(horae_duration duration) const
    {
        assert_ok(horae_clock_advance(clock.get(), duration));
    }
};

#endif
