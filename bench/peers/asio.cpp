// Asio: a thread_pool for tasks, and steady_timers on an io_context that the workers run.
#include "contender.h"

#include <asio.hpp>

#include <new>
#include <optional>
#include <thread>
#include <vector>

const program *const contender_programs[] = {pool_programs,   strand_programs,     pending_programs,
                                             firing_programs, connection_programs, nullptr};

// Naming the executor's type spares each timer a type-erased one.
using steady_timer = asio::steady_timer::rebind_executor<asio::io_context::executor_type>::other;
using std::chrono::nanoseconds;

static std::optional<asio::thread_pool> pool;
static std::optional<asio::io_context> context;

void contender_await(sem_t *done)
{
    sem_wait(done);
}

void pool_start(unsigned workers)
{
    pool.emplace(workers);
}

void pool_execute()
{
    asio::post(*pool, [] { task_ran(); });
}

int64_t pool_round_trip(int64_t value)
{
    return asio::post(*pool, asio::use_future([value] { return value + 1; })).get();
}

static std::vector<asio::strand<asio::thread_pool::executor_type>> strands;

void strands_start(unsigned count)
{
    while (strands.size() < count)
        strands.push_back(asio::make_strand(*pool));
}

void strand_execute(unsigned strand, uint32_t number)
{
    asio::post(strands[strand], [strand, number] { strand_task_ran(strand, number); });
}

void timers_start(unsigned workers)
{
    context.emplace(static_cast<int>(workers));
    for (unsigned i = 0; i < workers; i++)
        std::thread([guard = asio::make_work_guard(*context)] { context->run(); }).detach();
}

static void await_expiry(steady_timer *timer)
{
    timer->async_wait([](const asio::error_code &error) {
        if (!error)
            timer_expired();
    });
}

const int64_t slot_size = sizeof(steady_timer);

void timer_schedule(void *slot, int64_t delay)
{
    await_expiry(new (slot) steady_timer(*context, nanoseconds(delay)));
}

bool timer_cancel(void *slot)
{
    auto *timer = static_cast<steady_timer *>(slot);
    bool was_pending = timer->cancel() == 1;
    timer->~steady_timer();
    return was_pending;
}

bool timer_reset(void *slot, int64_t delay)
{
    auto *timer = static_cast<steady_timer *>(slot);
    bool was_pending = timer->expires_after(nanoseconds(delay)) == 1;
    await_expiry(timer);
    return was_pending;
}

// The wait is stored next to its timer, which saves an allocation and a cache miss.
struct timed_probe {
    steady_timer timer;
    alignas(void *) char wait[96];
};

const int64_t probe_size = sizeof(timed_probe);

template <typename T> struct probe_allocator {
    using value_type = T;
    timed_probe *owner;

    explicit probe_allocator(timed_probe *probe) : owner(probe)
    {
    }
    template <typename U> probe_allocator(const probe_allocator<U> &other) : owner(other.owner)
    {
    }

    T *allocate(size_t count)
    {
        require(count * sizeof(T) <= sizeof owner->wait, "a wait fits in its probe");
        return reinterpret_cast<T *>(owner->wait);
    }
    void deallocate(T *, size_t)
    {
    }
};

void probe_schedule(void *probe, int64_t delay, int64_t due)
{
    auto *self = new (probe) timed_probe{steady_timer(*context, nanoseconds(delay)), {}};
    auto record = [self, due](const asio::error_code &) {
        self->~timed_probe();
        probe_fired(due);
    };
    self->timer.async_wait(asio::bind_allocator(probe_allocator<char>(self), record));
}

static void await_timeout(steady_timer *timer)
{
    timer->async_wait([timer](const asio::error_code &error) {
        if (!error)
            timeout_expired(timer);
    });
}

void timeout_open(void *slot, int64_t length)
{
    await_timeout(new (slot) steady_timer(*context, nanoseconds(length)));
}

bool timeout_restart(void *slot, int64_t length)
{
    auto *timer = static_cast<steady_timer *>(slot);
    if (timer->expires_after(nanoseconds(length)) == 0)
        return false;
    await_timeout(timer);
    return true;
}

void timeout_close(void *slot)
{
    static_cast<steady_timer *>(slot)->~steady_timer();
}

void timeouts_turn()
{
}
