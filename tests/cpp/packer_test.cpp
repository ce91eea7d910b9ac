/* Small callables that go straight to an executor share blocks of memory. LeakSanitizer shows that
 * every block is freed. */
#include <algorithm>
#include <array>
#include <thread>
#include <vector>

#include "tests/cpp/support.hpp"

static thread_local std::vector<horae_task> kept;

/* Stands in for horae_execute, so that a test decides when each task runs and ends. */
static horae_status keep(horae_executor *, horae_task task)
{
    kept.push_back(task);
    return HORAE_OK;
}

/* Returns the task's error. */
static int run_and_end(const horae_task &task)
{
    const int error = task.fn(task.arg, nullptr);
    task.cleanup(task.arg);
    return error;
}

/* Returns a lambda of `Size` bytes that fails if any of them has changed. */
template <size_t Size> static auto self_checking(size_t seed)
{
    std::array<unsigned char, Size> bytes;
    bytes.fill(static_cast<unsigned char>(seed % 255 + 1));
    return [bytes]() mutable {
        return int(!bytes[0] || size_t(std::count(bytes.begin(), bytes.end(), bytes[0])) != Size);
    };
}

static void callables_of_every_size_outlive_their_neighbours(void **)
{
    kept.clear();
    for (size_t i = 0; i < 500; i++) {
        assert_ok(horae::call(keep, nullptr, self_checking<3>(i)));
        assert_ok(horae::call(keep, nullptr, self_checking<24>(i + 1)));
        assert_ok(horae::call(keep, nullptr, self_checking<120>(i + 2)));
        assert_ok(horae::call(keep, nullptr, self_checking<121>(i + 3)));
    }
    enum { STRIDE = 7 };
    for (size_t first = 0; first < STRIDE; first++)
        for (size_t i = first; i < kept.size(); i += STRIDE)
            assert_int_equal(run_and_end(kept[i]), 0);
}

static void most_small_callables_follow_the_one_before(void **)
{
    kept.clear();
    for (size_t i = 0; i < 300; i++)
        assert_ok(horae::call(keep, nullptr, self_checking<32>(i)));
    int adjacent = 0; /* malloc's blocks are a multiple of 16 bytes apart */
    for (size_t i = 1; i < kept.size(); i++)
        adjacent += uintptr_t(kept[i].arg) - uintptr_t(kept[i - 1].arg) == 40;
    for (const horae_task &task : kept)
        run_and_end(task);
    assert_true(adjacent > 290);
}

static void a_callable_gets_the_alignment_that_it_needs(void **)
{
    struct alignas(32) wide {
        int state = 0;

        int operator()() const
        {
            return int(uintptr_t(&state) % 32);
        }
    };
    kept.clear();
    for (size_t i = 0; i < 8; i++) {
        assert_ok(horae::call(keep, nullptr, self_checking<9>(i)));
        assert_ok(horae::call(keep, nullptr, wide{}));
    }
    for (const horae_task &task : kept)
        assert_int_equal(run_and_end(task), 0);
}

static void a_copy_that_throws_submits_nothing(void **)
{
    struct uncopyable {
        uncopyable() = default;

        uncopyable(const uncopyable &)
        {
            throw std::length_error("no copy");
        }

        void operator()() const
        {
        }
    };
    kept.clear();
    const uncopyable callable;
    bool threw = false;
    try {
        assert_ok(horae::call(keep, nullptr, callable));
    } catch (const std::length_error &) {
        threw = true;
    }
    assert_true(threw);
    assert_true(kept.empty());
}

/* There are more threads than cursors, and each exits before its tasks are sure to have run. */
static void many_threads_submit_and_exit(void **)
{
    enum { THREADS = 24, EACH = 300 };
    probe record;
    horae::handle<horae_executor> pool;
    const horae_executor_options options = horae_fixed_pool(2);
    assert_ok(horae_executor_create(&options, pool.out()));
    std::vector<std::thread> threads(THREADS);
    for (std::thread &thread : threads)
        thread = std::thread([&] {
            for (int i = 0; i < EACH; i++)
                (void)horae::call(horae_execute, pool.get(), record.lambda());
        });
    for (std::thread &thread : threads)
        thread.join();
    pool.reset();
    assert_probe(record, THREADS * EACH, THREADS * EACH);
}

static horae_status run_now(horae_executor *, horae_task task)
{
    return run_and_end(task) == 0 ? HORAE_OK : HORAE_FAILED;
}

/* This is made before the packer's own static object, and so is destroyed after it. */
static const struct late_submitter {
    ~late_submitter()
    {
        if (horae::call(run_now, nullptr, self_checking<24>(0)) != HORAE_OK)
            std::abort();
    }
} submits_at_exit __attribute__((init_priority(1000)));

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(callables_of_every_size_outlive_their_neighbours),
        cmocka_unit_test(most_small_callables_follow_the_one_before),
        cmocka_unit_test(a_callable_gets_the_alignment_that_it_needs),
        cmocka_unit_test(a_copy_that_throws_submits_nothing),
        cmocka_unit_test(many_threads_submit_and_exit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
