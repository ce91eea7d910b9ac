/* Hands a plain int from thread to thread in each way that horae orders, for ThreadSanitizer to
 * judge. With an argument it also has a real race, which must still be reported. */
#include <horae/horae.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

static int value;
static atomic_bool started; /* only ever relaxed, so that it orders nothing */

static void check(bool condition)
{
    if (!condition)
        abort();
}

static int add(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    value++;
    return 0;
}

static int add_when_stopped(void *arg, horae_run *run)
{
    atomic_store_explicit(&started, true, memory_order_relaxed);
    while (!horae_run_should_stop(run))
        sched_yield();
    return add(arg, run);
}

static int add_when_told(void *queue, horae_run *run)
{
    void *item;
    check(horae_queue_take(queue, HORAE_FOREVER, &item) == HORAE_OK);
    return add(item, run);
}

/* It only polls, so that no lock orders what the task did before what follows. */
static void await(horae_future *future)
{
    while (!horae_future_is_done(future))
        sched_yield();
    value++;
    horae_future_release(future);
}

int main(int argc, char **argv)
{
    (void)argv;
    horae_scheduler *scheduler;
    horae_queue *queue;
    horae_future *future;
    check(horae_scheduler_create(NULL, &scheduler) == HORAE_OK);
    check(horae_queue_create(NULL, &queue) == HORAE_OK);
    horae_executor *const pool = horae_scheduler_executor(scheduler);
    check(horae_executor_prestart(pool) == HORAE_OK);

    for (int i = 0; i < 100; i++) {
        value++;
        check(horae_schedule(scheduler, (horae_task){.fn = add}, horae_us(i), &future) == HORAE_OK);
        await(future);

        check(horae_submit(pool, (horae_task){.fn = add_when_told, .arg = queue}, &future) ==
              HORAE_OK);
        value++;
        check(horae_queue_put(queue, &value, HORAE_FOREVER) == HORAE_OK);
        await(future);

        check(horae_submit(pool, (horae_task){.fn = add_when_stopped}, &future) == HORAE_OK);
        while (!atomic_exchange_explicit(&started, false, memory_order_relaxed))
            sched_yield();
        value++;
        horae_future_cancel(future);
        if (argc > 1)
            value++;
        await(future);
    }
    horae_scheduler_destroy(scheduler);
    horae_queue_destroy(queue, NULL);
    return value != 900;
}
