/* libuv: the calling thread is the loop's thread, since timers may be used from no other. */
#include "contender.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* How many tasks are queued between turns of the loop, which frees the finished ones. */
#define TASKS_PER_TURN 1024

const program *const contender_programs[] = {pool_programs, pending_programs, firing_programs,
                                             connection_programs, NULL};

static uv_loop_t loop;
static sem_t *awaited;

const int64_t slot_size = sizeof(uv_timer_t);
const int64_t probe_size = sizeof(uv_timer_t);

static void *allocate(size_t size)
{
    void *memory = malloc(size);
    require(memory != NULL, "memory is available");
    return memory;
}

void contender_await(sem_t *done)
{
    awaited = done;
    while (sem_trywait(done) != 0)
        uv_run(&loop, UV_RUN_ONCE);
}

void pool_start(unsigned workers)
{
    char size[16];
    snprintf(size, sizeof size, "%u", workers);
    setenv("UV_THREADPOOL_SIZE", size, 1);
    require(uv_loop_init(&loop) == 0, "the loop starts");
}

static void count_task(uv_work_t *work)
{
    (void)work;
    task_ran();
}

static void free_work(uv_work_t *work, int status)
{
    (void)status;
    free(work);
}

void pool_execute(void)
{
    static unsigned queued;
    uv_queue_work(&loop, allocate(sizeof(uv_work_t)), count_task, free_work);
    if (++queued % TASKS_PER_TURN == 0)
        uv_run(&loop, UV_RUN_NOWAIT);
}

static void increment(uv_work_t *work)
{
    ++*(int64_t *)work->data;
}

int64_t pool_round_trip(int64_t value)
{
    uv_work_t work = {.data = &value};
    uv_queue_work(&loop, &work, increment, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    return value;
}

void timers_start(unsigned workers)
{
    pool_start(workers);
}

/* Handles are reused and never closed, because closing one would cost a turn of the loop. */
static void start(uv_timer_t *timer, uv_timer_cb callback, int64_t delay)
{
    if (!timer->loop)
        uv_timer_init(&loop, timer);
    int64_t milliseconds = delay > 0 ? (delay + MILLISECOND - 1) / MILLISECOND : 0;
    uv_timer_start(timer, callback, (uint64_t)milliseconds, 0);
}

static void count_expiry(uv_timer_t *timer)
{
    (void)timer;
    timer_expired();
}

void timer_schedule(void *slot, int64_t delay)
{
    start(slot, count_expiry, delay);
}

bool timer_cancel(void *slot)
{
    bool was_pending = uv_is_active(slot);
    uv_timer_stop(slot);
    return was_pending;
}

bool timer_reset(void *slot, int64_t delay)
{
    bool was_pending = uv_is_active(slot);
    start(slot, count_expiry, delay);
    return was_pending;
}

static bool is_posted(sem_t *semaphore)
{
    int value;
    return sem_getvalue(semaphore, &value) == 0 && value > 0;
}

static void record_probe(uv_timer_t *timer)
{
    probe_fired((intptr_t)timer->data);
    /* Stop the loop. Otherwise it could go on to sleep until the next timer, an hour away. */
    if (is_posted(awaited))
        uv_stop(&loop);
}

void probe_schedule(void *probe, int64_t delay, int64_t due)
{
    uv_timer_t *timer = probe;
    timer->data = (void *)(intptr_t)due;
    uv_update_time(&loop);
    start(timer, record_probe, delay);
}

static void expire_timeout(uv_timer_t *timer)
{
    timeout_expired(timer);
}

void timeout_open(void *slot, int64_t length)
{
    start(slot, expire_timeout, length);
}

bool timeout_restart(void *slot, int64_t length)
{
    start(slot, expire_timeout, length);
    return true;
}

void timeout_close(void *slot)
{
    uv_timer_stop(slot);
}

void timeouts_turn(void)
{
    uv_run(&loop, UV_RUN_NOWAIT);
}
