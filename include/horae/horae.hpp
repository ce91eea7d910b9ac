/* horae from C++17: lambdas as tasks, std::chrono durations, and handles that release themselves.
 * The calls are still those of <horae/horae.h>, with the same contracts. */
#ifndef HORAE_HORAE_HPP
#define HORAE_HORAE_HPP

#include <horae/horae.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

/* Lets any std::chrono::duration stand for a horae_duration. It is rounded up to the nanosecond, so
 * that nothing runs early, and saturates. Its type's max() is HORAE_FOREVER. NaN is negative, as it
 * is for horae_seconds. */
template <class Rep, class Period>
struct horae_duration_needs_horae_hpp<std::chrono::duration<Rep, Period>> {
    static constexpr int64_t ns(std::chrono::duration<Rep, Period> duration)
    {
        using tick = std::ratio_divide<Period, std::nano>;
        constexpr int64_t num = tick::num, den = tick::den;
        if (duration.count() >= std::chrono::duration_values<Rep>::max())
            return INT64_MAX;
        if constexpr (std::is_integral_v<Rep> && num <= INT64_MAX / den) {
            /* count * num / den, in two parts so that nothing overflows on the way. */
            using wide = std::common_type_t<Rep, int64_t>;
            const wide count = duration.count(), whole = count / wide{den};
            const int64_t rest = static_cast<int64_t>(count % wide{den}) * num;
            const int64_t part = rest / den + (rest % den > 0);
            if (count > 0 && whole > static_cast<wide>((INT64_MAX - part) / num))
                return INT64_MAX;
            if constexpr (std::is_signed_v<wide>)
                if (count < 0 && whole < (INT64_MIN - part) / num)
                    return INT64_MIN;
            return static_cast<int64_t>(whole) * num + part;
        } else {
            using real = std::common_type_t<Rep, double>;
            const real exact = static_cast<real>(duration.count()) * real(num) / real(den);
            if (!(exact > real(INT64_MIN) && exact < -real(INT64_MIN)))
                return exact > 0 ? INT64_MAX : INT64_MIN;
            const auto cut = static_cast<int64_t>(exact);
            return cut + (static_cast<real>(cut) < exact && cut < INT64_MAX);
        }
    }
};

namespace horae
{

/* A time of the system's clock, rounded and saturated as a duration is. */
template <class Duration>
constexpr horae_wall_time wall_time(std::chrono::time_point<std::chrono::system_clock, Duration> at)
{
    return {horae_duration(at.time_since_epoch()).ns};
}

/* The error of a run that threw. */
inline constexpr int threw = INT_MIN;

class task;

/* Not for programs. */
namespace detail
{

#ifdef __cpp_exceptions
#define HORAE_CATCHES_ true
#else
#define HORAE_CATCHES_ false
#endif

/* A task's `arg`: the callable, and what is needed to report its exceptions. `Catches` keeps the
 * linker from taking this from a file that was compiled with -fno-exceptions. */
template <class Callable, bool Catches> struct closure {
    Callable callable;
    const std::string name;
    /* A hash of what the last run threw, or 0. A store's handler runs on several threads at once.
     */
    std::atomic<size_t> last_thrown{0};

    template <class... Run> int invoke(Run... run)
    {
        static_assert(std::is_invocable_v<Callable &, Run...>,
                      "a task takes no argument, or a horae_run *");
        using result = decltype(callable(run...));
        static_assert(std::is_void_v<result> || std::is_same_v<result, int> ||
                          std::is_same_v<result, horae_status>,
                      "a task returns void, int or horae_status, and 0 is success");
        int error = 0;
        if constexpr (std::is_void_v<result>)
            callable(run...);
        else
            error = callable(run...);
        last_thrown.store(0, std::memory_order_relaxed);
        return error;
    }

    /* An error code cannot carry the exception's text, so that goes to stderr, as one line. */
    int report(const char *what) noexcept
    {
        const size_t hash = std::hash<std::string_view>()(what) | 1;
        if (last_thrown.exchange(hash, std::memory_order_relaxed) != hash)
            horae_report_exception_(name.empty() ? nullptr : name.c_str(), what);
        return threw;
    }

    static int fn(void *arg, [[maybe_unused]] horae_run *run) noexcept
    {
        closure &self = *static_cast<closure *>(arg);
#ifdef __cpp_exceptions
        try {
#endif
            if constexpr (std::is_invocable_v<Callable &, horae_run *>)
                return self.invoke(run);
            else
                return self.invoke();
#ifdef __cpp_exceptions
        } catch (const std::exception &exception) {
            return self.report(exception.what());
        } catch (...) {
            return self.report("something that is not a std::exception");
        }
#endif
    }

    static void cleanup(void *arg) noexcept
    {
        delete static_cast<closure *>(arg);
    }
};

/* What horae::call takes for a C function's parameter. */
template <class T> using parameter = std::conditional_t<std::is_same_v<T, horae_task>, task &&, T>;

/* What it passes on for that parameter. */
template <class T, class Argument> T pass(Argument &argument, const horae_task &offered)
{
    if constexpr (std::is_same_v<T, horae_task>)
        return offered;
    else
        return std::forward<T>(argument);
}

// clang-format off
inline void dispose(horae_clock *clock) { horae_clock_destroy(clock); }
inline void dispose(horae_cron *cron) { horae_cron_destroy(cron); }
inline void dispose(horae_executor *executor) { horae_executor_destroy(executor); }
inline void dispose(horae_future *future) { horae_future_release(future); }
inline void dispose(horae_future_task *runnable) { horae_future_task_release(runnable); }
inline void dispose(horae_group *group) { horae_group_destroy(group); }
inline void dispose(horae_promise *promise) { horae_promise_release(promise); }
inline void dispose(horae_queue *queue) { horae_queue_destroy(queue, nullptr); }
inline void dispose(horae_scheduler *scheduler) { horae_scheduler_destroy(scheduler); }
inline void dispose(horae_store *store) { horae_store_close(store, HORAE_FOREVER); }
inline void dispose(horae_job_info *jobs) { std::free(jobs); }
inline void dispose(horae_stored_count *counts) { std::free(counts); }
inline void dispose(horae_stored_info *jobs) { std::free(jobs); }
// clang-format on

} // namespace detail

/* Owns a callable until horae::call hands it to the library. The callable takes nothing or a
 * horae_run *, and returns void, int or horae_status. If it throws, the run fails with the error
 * horae::threw, and the exception is one line on stderr unless the last run threw the same. */
class task
{
  public:
    /* Copies or moves the callable, and copies the name. It can throw std::bad_alloc. A null
     * function pointer makes an empty task. */
    template <class Callable,
              class = std::enable_if_t<!std::is_same_v<std::decay_t<Callable>, task>>,
              bool Catches = HORAE_CATCHES_>
    task(Callable &&callable, const char *name = nullptr, int priority = 0)
    {
        if constexpr (std::is_pointer_v<std::remove_reference_t<Callable>>)
            if (!callable)
                return;
        using closure = detail::closure<std::decay_t<Callable>, Catches>;
        auto *const arg = new closure{std::forward<Callable>(callable), name ? name : ""};
        owned_ = {closure::fn,
                  arg,
                  nullptr,
                  closure::cleanup,
                  arg->name.empty() ? nullptr : arg->name.c_str(),
                  priority};
    }

    task(task &&other) noexcept : owned_(std::exchange(other.owned_, {}))
    {
    }

    task &operator=(task other) noexcept
    {
        std::swap(owned_, other.owned_);
        return *this;
    }

    ~task()
    {
        if (owned_.cleanup)
            owned_.cleanup(owned_.arg);
    }

    /* A C task that runs the callable but does not own it, so the callable must outlive its runs.
     * It suits horae_invoke_all and horae_invoke_any, which wait for theirs. */
    horae_task borrow() &
    {
        horae_task borrowed = owned_;
        borrowed.cleanup = nullptr;
        return borrowed;
    }

  private:
    template <class... Parameters>
    friend horae_status call(horae_status (*)(Parameters...), detail::parameter<Parameters>...);

    horae_task owned_{};
};

/* Calls a function that takes a horae_task, with a callable or a horae::task in its place:
 *
 *     horae::call(horae_schedule, scheduler, [text] { send(text); }, 5s, nullptr)
 *
 * On HORAE_OK the library owns the callable, and destroys it as the task's cleanup. Otherwise it is
 * still in the horae::task, which destroys it. A task that was handed over before is HORAE_INVALID.
 */
template <class... Parameters>
[[nodiscard]] horae_status call(horae_status (*function)(Parameters...),
                                detail::parameter<Parameters>... arguments)
{
    static_assert((std::is_same_v<Parameters, horae_task> + ... + 0) == 1,
                  "horae::call is for a function that takes one horae_task");
    /* The task can end before the call returns. That frees its name, which a rejection hook may yet
     * read, and may destroy whatever holds `given`. So neither is used once it is accepted. */
    task &given = std::get<task &>(std::tie(arguments...));
    const std::string name = given.owned_.name ? given.owned_.name : "";
    const horae_task owned = std::exchange(given.owned_, {});
    horae_task offered = owned;
    offered.name = owned.name ? name.c_str() : nullptr;
    const horae_status status = function(detail::pass<Parameters>(arguments, offered)...);
    if (status != HORAE_OK)
        given.owned_ = owned;
    return status;
}

/* Owns a horae_scheduler, a horae_future or anything else that a call makes, as std::unique_ptr
 * would. A queue's items are left alone, and a store waits for its runs with no limit. */
template <class T> class handle
{
    /* Keeps the old value until the statement ends, since it may be another of the arguments. It
     * does not look at the handle again, which by then a task may have changed or destroyed. */
    struct out_parameter {
        T **const slot, *old;

        out_parameter(T **to, T *was) noexcept : slot(to), old(was)
        {
        }

        out_parameter(out_parameter &&other) noexcept
            : slot(other.slot), old(std::exchange(other.old, nullptr))
        {
        }

        operator T **() const &&
        {
            return slot;
        }

        ~out_parameter()
        {
            if (old)
                detail::dispose(old);
        }
    };

  public:
    handle() = default;

    explicit handle(T *owned) noexcept : owned_(owned)
    {
    }

    handle(handle &&other) noexcept : owned_(other.release())
    {
    }

    handle &operator=(handle other) noexcept
    {
        std::swap(owned_, other.owned_);
        return *this;
    }

    ~handle()
    {
        if (owned_)
            detail::dispose(owned_);
    }

    /* Empties the handle, for a call to write straight into it. To pass the old value to the same
     * call, get() it in an earlier statement. */
    [[nodiscard]] out_parameter out() &noexcept
    {
        return {&owned_, release()};
    }

    T *get() const noexcept
    {
        return owned_;
    }

    explicit operator bool() const noexcept
    {
        return owned_ != nullptr;
    }

    /* Hands the pointer to the caller, who must dispose of it. */
    [[nodiscard]] T *release() noexcept
    {
        return std::exchange(owned_, nullptr);
    }

    void reset(T *owned = nullptr) noexcept
    {
        *this = handle(owned);
    }

  private:
    T *owned_ = nullptr;
};

} // namespace horae

#endif
