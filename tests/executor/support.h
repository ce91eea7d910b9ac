/* What the executor's tests share. Each function that is not a task asserts that it succeeds. */
#ifndef HORAE_TESTS_EXECUTOR_SUPPORT_H
#define HORAE_TESTS_EXECUTOR_SUPPORT_H

#include "tests/support/support.h"

#define STATS(pool) horae_executor_stats(pool)
#define assert_pending(future) assert_outcome(future, HORAE_TIMED_OUT)

/* Long enough for a thread that wrongly does not wait to show it. No test depends on it to pass. */
#define A_MOMENT horae_ms(5)

/* Tasks that end only when asked to stop, and then give up. */
int sleep_until_stopped(void *gate_to_pass_first, horae_run *run);
int wait_for_own_hook(void *gate, horae_run *run);

horae_future *submit(horae_executor *pool, horae_task task);
horae_future *then_on(horae_future *source, horae_executor *pool, horae_task task);

/* Submits the task, and returns its outcome. */
horae_status run_on(horae_executor *pool, horae_task task);

/* Tasks that keep workers busy until the gate is opened. Starts zeroed. */
typedef struct {
    test_gate gate;
    probe record;
} blocker;

/* Submits `count` such tasks, and returns once they are running. */
void occupy(horae_executor *pool, blocker *busy, int count);

/* Opens the gate, and destroys the pool. */
void finish(horae_executor *pool, blocker *busy);

/* Waits for the pool to be quiet, and checks what became of everything submitted. */
void assert_totals(horae_executor *pool, uint64_t completed, uint64_t failed, uint64_t cancelled,
                   uint64_t rejected);

/* A call on a thread of its own. */
typedef struct {
    horae_status (*call)(void *arg);
    void *arg;
    horae_status status;
    atomic_int thread_id;
    atomic_bool returned;
    pthread_t thread;
} side_call;

/* Returns once the call is asleep, and asserts that it has not returned. */
void start_blocking(side_call *side, horae_status (*call)(void *arg), void *arg);
horae_status join_call(side_call *side);

/* Tasks that write down their letter, in the order they run. Starts zeroed. */
typedef struct journal journal;
typedef struct {
    journal *book;
    char letter;
} journal_entry;

struct journal {
    char text[64];
    atomic_size_t length;
    journal_entry entries[64];
    size_t tasks;
};

void write_down(journal *book, char letter);
horae_task journal_task(journal *book, char letter, int priority);

/* A thread factory that fails once the atomic_int that is its context has counted down to 0. */
int create_rationed(void *ration, pthread_t *thread, pthread_attr_t *attributes,
                    void *(*start)(void *), void *arg);

bool is_asleep(int thread_id);

#endif
