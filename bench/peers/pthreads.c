/* The pool that a C programmer writes by hand: a ring, a mutex and two condition variables. */
#include "contender.h"

#include <pthread.h>
#include <stddef.h>

enum { DEFAULT_CAPACITY = 1024 };

const program *const contender_programs[] = {pool_programs, NULL};

typedef struct {
    void (*fn)(void *arg);
    void *arg;
} task;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_task, has_room;
    task *ring;
    size_t capacity, first, count;
    bool caller_runs;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .has_task = PTHREAD_COND_INITIALIZER,
    .has_room = PTHREAD_COND_INITIALIZER,
};

void contender_await(sem_t *done)
{
    sem_wait(done);
}

static void *work(void *unused)
{
    (void)unused;
    for (;;) {
        pthread_mutex_lock(&pool.lock);
        while (pool.count == 0)
            pthread_cond_wait(&pool.has_task, &pool.lock);
        const task next = pool.ring[pool.first];
        pool.first = (pool.first + 1) % pool.capacity;
        pool.count--;
        pthread_cond_signal(&pool.has_room);
        pthread_mutex_unlock(&pool.lock);
        next.fn(next.arg);
    }
    return NULL;
}

static void submit(task next)
{
    pthread_mutex_lock(&pool.lock);
    if (pool.caller_runs && pool.count == pool.capacity) {
        pthread_mutex_unlock(&pool.lock);
        next.fn(next.arg);
        return;
    }
    while (pool.count == pool.capacity)
        pthread_cond_wait(&pool.has_room, &pool.lock);
    pool.ring[(pool.first + pool.count++) % pool.capacity] = next;
    pthread_cond_signal(&pool.has_task);
    pthread_mutex_unlock(&pool.lock);
}

void pool_start(unsigned workers)
{
    pool.capacity = param("capacity") ? (size_t)param("capacity") : DEFAULT_CAPACITY;
    pool.caller_runs = param("caller_runs");
    pool.ring = allocate_touched((int64_t)pool.capacity, sizeof *pool.ring);
    for (pthread_t thread; workers > 0; workers--)
        require(pthread_create(&thread, NULL, work, NULL) == 0, "a thread starts");
}

static void count_task(void *unused)
{
    (void)unused;
    task_ran();
}

void pool_execute(void)
{
    submit((task){.fn = count_task});
}

typedef struct {
    int64_t value;
    sem_t done;
} sum;

static void increment(void *arg)
{
    sum *const asked = arg;
    asked->value++;
    sem_post(&asked->done);
}

int64_t pool_round_trip(int64_t value)
{
    sum asked = {.value = value};
    sem_init(&asked.done, 0, 0);
    submit((task){.fn = increment, .arg = &asked});
    sem_wait(&asked.done);
    sem_destroy(&asked.done);
    return asked.value;
}
