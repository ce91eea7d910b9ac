/* horae's pool from C++: each task is a lambda that has captured a value. */
#include "contender.h"

#include <horae/horae.hpp>

const program *const contender_programs[] = {pool_programs, nullptr};

static horae_executor *executor;

void contender_await(sem_t *done)
{
    sem_wait(done);
}

void pool_start(unsigned workers)
{
    const horae_executor_options options = horae_fixed_pool(workers);
    require(horae_executor_create(&options, &executor) == HORAE_OK, "the pool starts");
}

void pool_execute()
{
    const auto body = [pool = executor] {
        require(pool != nullptr, "a lambda keeps what it captured");
        task_ran();
    };
    require(horae::call(horae_execute, executor, body) == HORAE_OK, "a task is accepted");
}

int64_t pool_round_trip(int64_t value)
{
    return horae::async(horae_submit, executor, [value] { return value + 1; }).get();
}
