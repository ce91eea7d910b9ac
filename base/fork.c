#include "base/fork.h"

#include <pthread.h>

#include "base/cold.h"

unsigned hr_generation;
hr_mutex hr_process_lock = {.rank = HR_RANK_PROCESS};

/* Two threads may both register the handlers, and a fork then calls each twice. */
static _Thread_local unsigned prepared;

HR_COLD static void before_fork(void)
{
    if (prepared++ == 0)
        hr_lock(&hr_process_lock);
}

HR_COLD static void after_fork(void)
{
    if (--prepared == 0)
        hr_unlock(&hr_process_lock);
}

HR_COLD static void in_child(void)
{
    hr_generation++;
    /* The threads that waited for the lock are gone. */
    hr_process_lock = (hr_mutex){.state = HR_LOCKED, .rank = HR_RANK_PROCESS};
    after_fork();
}

bool hr_count_forks(void)
{
    static atomic_bool registered;
    /* Pairs with the store below: whoever goes on to take the lock does so after registration. */
    if (atomic_load_explicit(&registered, memory_order_acquire))
        return true;
    if (pthread_atfork(before_fork, after_fork, in_child) != 0)
        return false;
    atomic_store_explicit(&registered, true, memory_order_release);
    return true;
}
