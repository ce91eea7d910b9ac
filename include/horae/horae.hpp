/* horae from C++17: lambdas as tasks, typed results, std::chrono durations, and handles that
 * release themselves. The calls are still those of <horae/horae.h>, with the same contracts. */
#ifndef HORAE_HORAE_HPP
#define HORAE_HORAE_HPP

#include <horae/horae.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HORAE_ASAN_
#endif
#endif
#if defined(HORAE_ASAN_) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#define HORAE_POISON_ __asan_poison_memory_region
#define HORAE_UNPOISON_ __asan_unpoison_memory_region
#else
#define HORAE_POISON_(memory, size) static_cast<void>(0)
#define HORAE_UNPOISON_(memory, size) static_cast<void>(0)
#endif

/* Lets you pass any std::chrono::duration where a horae_duration is expected. The value is rounded
 * up to the nanosecond, so that nothing runs early, and it saturates instead of overflowing. The
 * max() of its type becomes HORAE_FOREVER. NaN becomes a negative duration, as it does in
 * horae_seconds. */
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

/* Converts a time of std::chrono::system_clock to a horae_wall_time. It rounds and saturates as the
 * conversion of a duration does. */
template <class Duration>
constexpr horae_wall_time wall_time(std::chrono::time_point<std::chrono::system_clock, Duration> at)
{
    return {horae_duration(at.time_since_epoch()).ns};
}

/* The error of a run that threw an exception. */
inline constexpr int threw = INT_MIN;

/* A linker keeps one copy of each inline function, whichever release's header it came from. So a
 * type whose layout has changed has a tag, which gives it and its functions new names. */
class __attribute__((abi_tag("horae_0_3"))) task;

/* Not for programs. */
namespace detail
{

#ifdef __cpp_exceptions
#define HORAE_CATCHES_ true
#else
#define HORAE_CATCHES_ false
#endif

/* Calls a task's callable, with the run if it takes one. */
template <class Callable> decltype(auto) invoke(Callable &callable, [[maybe_unused]] horae_run *run)
{
    if constexpr (std::is_invocable_v<Callable &, horae_run *>) {
        return callable(run);
    } else {
        static_assert(std::is_invocable_v<Callable &>,
                      "a task takes no argument, or a horae_run *");
        return callable();
    }
}

template <class Callable>
using result_of = decltype(detail::invoke(std::declval<Callable &>(), nullptr));

/* Whether the callable can be stored in the bytes of a task's `arg`, with no allocation, and be
 * copied out for each run. That works for a function pointer, a callable with no state, and a small
 * lambda that is not mutable. A lambda with captures that takes the run is left out: it could lend
 * a capture to work that outlasts the call, and the copy would be gone by then. */
template <class Callable> constexpr bool fits_in_arg()
{
    constexpr bool is_small = sizeof(Callable) <= sizeof(void *) &&
                              std::is_trivially_copyable_v<Callable> &&
                              std::is_trivially_copy_constructible_v<Callable>;
    constexpr bool has_state = !std::is_pointer_v<Callable> && !std::is_empty_v<Callable>;
    constexpr bool may_be_lambda = !std::is_copy_assignable_v<Callable>;
    if constexpr (is_small && has_state && may_be_lambda &&
                  !std::is_invocable_v<Callable &, horae_run *>)
        return std::is_invocable_v<const Callable &>;
    else
        return is_small && !has_state;
}

/* Turns a callable into a task's `arg`, `fn` and `cleanup`. `Catches` makes this a different type
 * in files that are compiled with -fno-exceptions, so that the linker cannot use their version for
 * files that need exceptions caught. */
template <class Callable, bool Catches> struct __attribute__((abi_tag("horae_0_3"))) closure {
    template <class Given> static horae_task of(Given &&given)
    {
        horae_task made{};
        made.fn = fn;
        if constexpr (!fits_in_arg<Callable>()) {
            made.arg = new closure{std::forward<Given>(given)};
            made.cleanup = cleanup;
        } else if constexpr (!std::is_empty_v<Callable>) {
            const Callable copy(std::forward<Given>(given));
            std::memcpy(&made.arg, std::addressof(copy), sizeof copy);
        }
        return made;
    }

    static int error_of(Callable &callable, horae_run *run)
    {
        using result = result_of<Callable>;
        static_assert(std::is_void_v<result> || std::is_same_v<result, int> ||
                          std::is_same_v<result, horae_status>,
                      "a task returns void, int or horae_status, and 0 is success; "
                      "for a value, use horae::async");
        if constexpr (std::is_void_v<result>)
            return detail::invoke(callable, run), 0;
        else
            return detail::invoke(callable, run);
    }

    static int error_of_arg(void *arg, horae_run *run)
    {
        if constexpr (fits_in_arg<Callable>()) {
            alignas(Callable) unsigned char copy[sizeof(Callable)];
            std::memcpy(copy, &arg, sizeof copy);
            return error_of(*std::launder(reinterpret_cast<Callable *>(copy)), run);
        } else {
            return error_of(static_cast<closure *>(arg)->kept, run);
        }
    }

    static int fn(void *arg, horae_run *run) noexcept
    {
#ifdef __cpp_exceptions
        try {
            return error_of_arg(arg, run);
        } catch (const std::exception &exception) {
            horae_run_explain(run, exception.what());
        } catch (...) {
            horae_run_explain(run, "it threw something that is not a std::exception");
        }
        return threw;
#else
        return error_of_arg(arg, run);
#endif
    }

    static void cleanup(void *arg) noexcept
    {
        delete static_cast<closure *>(arg);
    }

    Callable kept;
};

/* Memory for the small callables that are given to an executor. One thread allocates those and
 * another frees them, which malloc is slow at. So they are cut one after another from a block, and
 * the block is freed with the last of them. No part of a block is used twice. Timers do not use
 * this, because one that waited for long would keep a whole block.
 *
 * No thread owns a block, so nothing has to happen when a thread exits. The class is hidden so that
 * each shared library has its own cursors, and can still be unloaded. It is a template so that only
 * a program that uses it has them. */
template <class = void> class __attribute__((visibility("hidden"), abi_tag("horae_0_3"))) packer
{
  public:
    static constexpr size_t largest = 120, alignment = 8;

    static void *allocate(size_t size)
    {
        static_cast<void>(&closer_); /* instantiates it */
        const size_t bytes = cell_size(size);
        cursor &own = own_cursor();
        /* Another thread may share the cursor, or have held it at a fork. Pairs with the unlock. */
        if (own.locked.exchange(true, std::memory_order_acquire))
            return cut(new_block(sizeof(block) + bytes, bytes), 0);
        const unlocker unlocks{own};
        if (!own.current || sizeof(block) + own.used + bytes > block_size) {
            retire(own);
            own.current = new_block(block_size, block_size);
        }
        return cut(own.current, std::exchange(own.used, own.used + bytes));
    }

    static void deallocate(void *memory, size_t size) noexcept
    {
        block *const from = (static_cast<cell *>(memory) - 1)->from;
        /* A pointer that stayed here would hide a leak from a leak checker. */
        std::memset(memory, 0, size);
        HORAE_POISON_(memory, cell_size(size) - sizeof(cell));
        release(from, cell_size(size));
    }

  private:
    static constexpr size_t block_size = 4096, cursor_count = 16;

    /* The start of a block. Its cells follow. */
    struct alignas(alignment) block {
        std::atomic<size_t> held; /* bytes in live cells, and those that its cursor has not cut */
        size_t size;
    };

    /* The start of a cell. The callable follows. */
    struct alignas(alignment) cell {
        block *from;
    };

    /* Where the next cell is cut. Each thread keeps to one cursor. */
    struct alignas(64) cursor {
        std::atomic<bool> locked; /* guards the rest; nobody ever waits for it */
        block *current;
        size_t used;
    };

    struct unlocker {
        cursor &own;

        ~unlocker()
        {
            own.locked.store(false, std::memory_order_release);
        }
    };

    /* Gives up the cursors' blocks when the program exits, or its library is unloaded. The cursors
     * stay locked, so that any later callable gets a block of its own. */
    struct closer {
        ~closer()
        {
            for (cursor &each : cursors_)
                if (!each.locked.exchange(true, std::memory_order_acquire))
                    retire(each);
        }
    };

    static constexpr size_t cell_size(size_t size)
    {
        return sizeof(cell) + (size + alignment - 1) / alignment * alignment;
    }

    static cursor &own_cursor() noexcept
    {
        static std::atomic<unsigned> threads;
        static thread_local cursor *own;
        if (!own)
            own = &cursors_[threads.fetch_add(1, std::memory_order_relaxed) % cursor_count];
        return *own;
    }

    static block *new_block(size_t size, size_t held)
    {
        return ::new (::operator new(size)) block{{held}, size};
    }

    static void *cut(block *from, size_t offset) noexcept
    {
        return ::new (reinterpret_cast<char *>(from + 1) + offset) cell{from} + 1;
    }

    static void retire(cursor &own) noexcept
    {
        if (own.current)
            release(own.current, block_size - own.used);
        own.current = nullptr;
        own.used = 0;
    }

    static void release(block *from, size_t bytes) noexcept
    {
        /* Pairs with itself, so that the block is freed after every use of it. */
        if (from->held.fetch_sub(bytes, std::memory_order_acq_rel) != bytes)
            return;
        HORAE_UNPOISON_(from, from->size);
        ::operator delete(from);
    }

    static inline cursor cursors_[cursor_count]{};
    static inline closer closer_;
};

/* A closure whose memory is from the packer. */
template <class Callable, bool Catches>
struct __attribute__((abi_tag("horae_0_3"))) packed_closure : closure<Callable, Catches> {
    using plain = closure<Callable, Catches>;

    template <class Given> static horae_task of(Given &&given)
    {
        horae_task made{};
        made.fn = plain::fn;
        made.arg = static_cast<plain *>(new packed_closure{{std::forward<Given>(given)}});
        made.cleanup = cleanup;
        return made;
    }

    static void cleanup(void *arg) noexcept
    {
        delete static_cast<packed_closure *>(static_cast<plain *>(arg));
    }

    static void *operator new(size_t size)
    {
        return packer<>::allocate(size);
    }

    static void operator delete(void *memory) noexcept
    {
        packer<>::deallocate(memory, sizeof(packed_closure));
    }
};

/* A std::packaged_task can be called only once, and keeps its exception to itself. */
template <class Callable, class = void> inline constexpr bool runs_only_once = false;
template <class Callable>
inline constexpr bool
    runs_only_once<Callable, std::void_t<decltype(std::declval<Callable &>().get_future())>> = true;
template <class Callable>
inline constexpr bool runs_only_once<std::reference_wrapper<Callable>> = runs_only_once<Callable>;

/* Whether horae::call gives this argument to an executor as a packed_closure. */
template <class Callable> constexpr bool is_packed()
{
    if constexpr (std::disjunction_v<std::is_invocable<Callable &, horae_run *>,
                                     std::is_invocable<Callable &>>)
        return !fits_in_arg<Callable>() && !runs_only_once<Callable> &&
               sizeof(Callable) <= packer<>::largest && alignof(Callable) <= packer<>::alignment;
    else
        return false;
}

/* Whether this argument of a C call shows that the call's task may run more than once. A text
 * argument means a cron job, and a store means a handler. */
template <class T> bool repeats([[maybe_unused]] const T &argument)
{
    if constexpr (std::is_same_v<T, const horae_job_options *>)
        return argument && (argument->retry || (argument->trigger != HORAE_TRIGGER_ONCE &&
                                                argument->trigger != HORAE_TRIGGER_AT));
    else
        return std::is_same_v<T, const horae_retry_policy *> || std::is_same_v<T, const char *> ||
               std::is_same_v<T, horae_store *>;
}

/* The type that horae::call takes for a C function's parameter of type T. */
template <class T> using parameter = std::conditional_t<std::is_same_v<T, horae_task>, task &&, T>;

/* The value that horae::call passes to the C function for that parameter. */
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

/* A task made from a callable. It owns the callable until horae::call hands that to the library.
 * The callable takes no argument or a horae_run *, and returns void, int or horae_status. If it
 * throws, the run fails with the error horae::threw, and the exception's what() becomes the run's
 * explanation. */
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
        runs_only_once_ = detail::runs_only_once<std::decay_t<Callable>>;
        if (name && *name)
            name_ = std::make_unique<const std::string>(name);
        owned_ =
            detail::closure<std::decay_t<Callable>, Catches>::of(std::forward<Callable>(callable));
        owned_.name = name_ ? name_->c_str() : nullptr;
        owned_.priority = priority;
    }

    task(task &&other) noexcept
        : owned_(std::exchange(other.owned_, {})), name_(std::move(other.name_)),
          runs_only_once_(other.runs_only_once_)
    {
    }

    task &operator=(task other) noexcept
    {
        std::swap(owned_, other.owned_);
        std::swap(name_, other.name_);
        runs_only_once_ = other.runs_only_once_;
        return *this;
    }

    ~task()
    {
        if (owned_.cleanup)
            owned_.cleanup(owned_.arg);
    }

    /* Returns a C task that runs the callable but does not own it, so the callable must outlive
     * that task's runs. Use it for horae_invoke_all and horae_invoke_any, which wait for their
     * tasks. */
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
    std::unique_ptr<const std::string> name_; /* the library makes its own copy */
    bool runs_only_once_ = false;
};

/* Calls a C function that takes a horae_task, with a callable or a horae::task in place of that
 * task, and returns the function's status:
 *
 *     horae::call(horae_schedule, scheduler, [text] { send(text); }, 5s, nullptr)
 *
 * On HORAE_OK the library owns the callable, and destroys it in the task's cleanup. Otherwise the
 * horae::task still owns the callable, and destroys it.
 *
 * Returns HORAE_INVALID for a horae::task that has already been handed over. It also does so for a
 * std::packaged_task in a retry, a series or a store, because that can run only once. Use
 * horae::async there. */
template <class... Parameters>
[[nodiscard]] horae_status call(horae_status (*function)(Parameters...),
                                detail::parameter<Parameters>... arguments)
{
    static_assert((std::is_same_v<Parameters, horae_task> + ... + 0) == 1,
                  "horae::call is for a function that takes one horae_task");
    /* The task can end before the call returns, and that may destroy the object that holds `given`.
     * So `given` is not used once the task is accepted. The name is kept alive here, because a
     * rejection hook may read it. */
    task &given = std::get<task &>(std::tie(arguments...));
    constexpr bool has_period = (std::is_same_v<Parameters, horae_duration> + ... + 0) == 2;
    if (given.runs_only_once_ && (has_period || ... || detail::repeats(arguments)))
        return function(
            detail::pass<Parameters>(arguments, horae_task{})...); /* which it refuses */
    auto name = std::move(given.name_);
    const horae_task offered = std::exchange(given.owned_, {});
    const horae_status status = function(detail::pass<Parameters>(arguments, offered)...);
    if (status != HORAE_OK) {
        given.owned_ = offered;
        given.name_ = std::move(name);
    }
    return status;
}

/* horae::call for a small callable that goes straight to horae_execute or horae_submit. It behaves
 * as the general one does, but allocates far less often. */
template <class Callable, class... Rest, bool Catches = HORAE_CATCHES_,
          class = std::enable_if_t<detail::is_packed<std::decay_t<Callable>>()>>
[[nodiscard]] horae_status call(horae_status (*function)(horae_executor *, horae_task, Rest...),
                                horae_executor *executor, Callable &&callable,
                                detail::parameter<Rest>... rest)
{
    const horae_task offered = detail::packed_closure<std::decay_t<Callable>, Catches>::of(
        std::forward<Callable>(callable));
    const horae_status status = function(executor, offered, std::forward<Rest>(rest)...);
    if (status != HORAE_OK)
        offered.cleanup(offered.arg);
    return status;
}

/* Owns a horae_scheduler, a horae_future or another object that a C call makes, as std::unique_ptr
 * would, and destroys or releases it at the end. Destroying a queue this way does not free its
 * items. Closing a store this way waits for its runs with no time limit. */
template <class T> class handle
{
    /* What out() returns. It keeps the handle's old object alive until the statement ends, because
     * that object may be another argument of the same call. It does not touch the handle again,
     * because by then a task may have changed or destroyed the handle. */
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

    /* Empties the handle, and returns an out parameter through which a C call writes a new object
     * into it. The old object is disposed of when the statement ends. To pass the old object to the
     * same call, get() it in an earlier statement. */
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

/* The exception that future::get throws if the task has neither a value nor an exception to give.
 * That is so if the task was refused or cancelled, or if the wait ended first. `status` says
 * which. */
class error : public std::runtime_error
{
  public:
    explicit error(horae_status why) : std::runtime_error(horae_status_string(why)), status(why)
    {
    }

    horae_status status;
};

template <class T> class future;

namespace detail
{

/* What a task's latest run returned or threw. It is read only once the task is done. */
template <class T> struct result {
    std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> value;
    std::exception_ptr exception;
};

/* A callable that calls another, and records what that returns or throws. */
template <class Callable, bool Catches> struct recorder {
    using value_type = std::decay_t<result_of<Callable>>;
    static_assert(!std::is_same_v<value_type, horae_status>,
                  "this status would be a value, and never a failure: use horae::call");
    static_assert(!runs_only_once<Callable>, "give horae::async the lambda itself");

    Callable callable;
    std::shared_ptr<result<value_type>> latest;

    void keep_value(horae_run *run)
    {
        if constexpr (std::is_void_v<value_type>)
            latest->value = (detail::invoke(callable, run), true);
        else
            latest->value.emplace(detail::invoke(callable, run));
    }

    void operator()(horae_run *run)
    {
        latest->value.reset();
        latest->exception = nullptr;
#ifdef __cpp_exceptions
        try {
            keep_value(run);
        } catch (...) {
            latest->exception = std::current_exception();
            throw;
        }
#else
        keep_value(run);
#endif
    }
};

/* A callable is given alone, or as a pair with its name. */
template <class Given> struct named {
    static_assert(!std::is_same_v<Given, task>,
                  "horae::async takes a callable, or std::pair(callable, \"name\")");
    using callable = Given;

    template <class T> static std::pair<T &&, const char *> split(T &&given)
    {
        return {std::forward<T>(given), nullptr};
    }
};

template <class Callable> struct named<std::pair<Callable, const char *>> {
    using callable = Callable;

    template <class T> static T &&split(T &&given)
    {
        return std::forward<T>(given);
    }
};

template <class... Parameters> constexpr size_t index_of_task()
{
    size_t index = 0;
    (void)((std::is_same_v<Parameters, horae_task> || (++index, false)) || ...);
    return index;
}

struct launcher {
    template <bool IsTask, class Recorder, class Argument, class Result>
    static decltype(auto) wrap(Argument &&argument, [[maybe_unused]] const Result &latest)
    {
        if constexpr (IsTask) {
            auto &&given = named<std::decay_t<Argument>>::split(std::forward<Argument>(argument));
            return task(Recorder{std::get<0>(std::forward<decltype(given)>(given)), latest},
                        given.second);
        } else {
            return std::forward<Argument>(argument);
        }
    }

    template <bool Catches, class... Parameters, size_t... Indexes, class... Arguments>
    static auto launch(horae_status (*function)(Parameters...), std::index_sequence<Indexes...>,
                       Arguments &&...arguments)
    {
        constexpr size_t index = index_of_task<Parameters...>();
        using given = std::tuple_element_t<index, std::tuple<std::decay_t<Arguments>...>>;
        using recording = recorder<typename named<given>::callable, Catches>;
        future<typename recording::value_type> made;
        made.latest_ = std::make_shared<result<typename recording::value_type>>();
        made.accepted_ = horae::call(
            function,
            wrap<Indexes == index, recording>(std::forward<Arguments>(arguments), made.latest_)...,
            made.handle_.out());
        return made;
    }
};

} // namespace detail

/* The future of a task that horae::async made. Destroying it neither cancels nor waits. */
template <class T> class future
{
  public:
    /* Waits and returns as horae_future_get does, and never throws. If the task was refused, it
     * returns the status of the call that refused it. */
    horae_status wait(horae_duration timeout = HORAE_FOREVER) const noexcept
    {
        return accepted_ == HORAE_OK ? horae_future_get(handle_.get(), timeout, nullptr)
                                     : accepted_;
    }

    /* Waits up to `timeout`, and returns what the task's last run returned, or throws what that run
     * threw. If there is neither, it throws a horae::error. In a build without exceptions it aborts
     * instead of throwing, so call `wait` first and check its status. */
    template <bool Catches = HORAE_CATCHES_>
    std::add_lvalue_reference_t<T> get(horae_duration timeout = HORAE_FOREVER) &
    {
        const horae_status status = wait(timeout);
        if (status == HORAE_OK && latest_->value)
            return static_cast<std::add_lvalue_reference_t<T>>(*latest_->value);
#ifdef __cpp_exceptions
        if (handle_ && (status == HORAE_OK || status == HORAE_FAILED) && latest_->exception)
            std::rethrow_exception(latest_->exception);
        throw error(status == HORAE_OK ? HORAE_CANCELLED : status); /* a series that never ran */
#else
        std::abort();
#endif
    }

    template <bool Catches = HORAE_CATCHES_> T get(horae_duration timeout = HORAE_FOREVER) &&
    {
        return static_cast<std::add_rvalue_reference_t<T>>(get<Catches>(timeout));
    }

    /* Returns the underlying future, for C calls such as horae_future_cancel. It is borrowed, so do
     * not release it. It is NULL if the task was refused. */
    horae_future *c_future() const noexcept
    {
        return handle_.get();
    }

  private:
    friend struct detail::launcher;

    handle<horae_future> handle_;
    horae_status accepted_ = HORAE_INVALID;
    std::shared_ptr<detail::result<T>> latest_;
};

/* Like horae::call, but for a callable that returns a value and fails by throwing. It returns a
 * horae::future for that value, so leave out the C function's last argument, the future:
 *
 *     std::string page = horae::async(horae_schedule_retry, scheduler, fetch, nullptr).get();
 *
 * To name the task, pass std::pair(callable, "name") in place of the callable. */
template <bool Catches = HORAE_CATCHES_, class... Parameters, class... Arguments>
[[nodiscard]] auto async(horae_status (*function)(Parameters...), Arguments &&...arguments)
{
    static_assert(sizeof...(Arguments) + 1 == sizeof...(Parameters),
                  "horae::async takes all of the call's arguments but its last, the future");
    return detail::launcher::launch<Catches>(function, std::index_sequence_for<Arguments...>(),
                                             std::forward<Arguments>(arguments)...);
}

} // namespace horae

#undef HORAE_ASAN_
#undef HORAE_POISON_
#undef HORAE_UNPOISON_

#endif
