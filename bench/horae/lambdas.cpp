/* horae's pool from C++: each task is a lambda that has captured `words` words. */
#include "contender.h"

#include <horae/horae.hpp>

const program *const contender_programs[] = {pool_programs, nullptr};

static horae_executor *executor;
static bool captures_three_words;

void contender_await(sem_t *done)
{
    sem_wait(done);
}

void pool_start(unsigned workers)
{
    require(param("words") == 1 || param("words") == 3, "words is 1 or 3");
    captures_three_words = param("words") == 3;
    const horae_executor_options options = horae_fixed_pool(workers);
    require(horae_executor_create(&options, &executor) == HORAE_OK, "the pool starts");
}

template <typename Body> static void execute(const Body &body)
{
    require(horae::call(horae_execute, executor, body) == HORAE_OK, "a task is accepted");
}

void pool_execute()
{
    if (captures_three_words) {
        execute([pool = executor, first = int64_t{1}, second = int64_t{2}] {
            require(pool != nullptr && first < second, "a lambda keeps what it captured");
            task_ran();
        });
    } else {
        execute([pool = executor] {
            require(pool != nullptr, "a lambda keeps what it captured");
            task_ran();
        });
    }
}

int64_t pool_round_trip(int64_t value)
{
    return horae::async(horae_submit, executor, [value] { return value + 1; }).get();
}
