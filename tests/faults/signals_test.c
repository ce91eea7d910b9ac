/* Under a storm of signals without SA_RESTART, no wait ends early or fails, and no task is lost. */
#include "tests/faults/child.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LEAST_ROUNDS = 30, LEAST_SIGNALS = 2000 };

static const horae_duration WAIT = HORAE_MS_INIT(2);
static atomic_int signals;
static atomic_bool calm;

static void count_signal(int number)
{
    (void)number;
    signals++;
}

/* Signals every other thread of this process, the library's too. */
static void *storm(void *arg)
{
    while (!calm) {
        DIR *const threads = opendir("/proc/self/task");
        CHECK(threads);
        for (const struct dirent *entry; (entry = readdir(threads));) {
            const long thread = strtol(entry->d_name, NULL, 10);
            if (thread > 0 && thread != this_thread_id())
                syscall(SYS_tgkill, getpid(), thread, SIGUSR1);
        }
        closedir(threads);
        keep_waiting(INT64_MAX);
    }
    return arg;
}

static int64_t now(void)
{
    return horae_clock_now(NULL).ns;
}

#define CHECK_WAITS(call, status)        \
    do {                                 \
        const int64_t began = now();     \
        CHECK((call) == (status));       \
        CHECK(now() - began >= WAIT.ns); \
    } while (0)

static int sleep_and_put(void *queue, horae_run *run)
{
    CHECK_WAITS(horae_run_sleep(run, WAIT), HORAE_OK);
    return (int)horae_queue_put(queue, queue, HORAE_FOREVER);
}

static void wait_on_queues(horae_executor *pool)
{
    horae_queue *meeting, *delays;
    const horae_queue_options synchronous = {.kind = HORAE_QUEUE_SYNCHRONOUS};
    CHECK(horae_queue_create(&synchronous, &meeting) == HORAE_OK);
    CHECK(horae_delay_queue_create(NULL, &delays) == HORAE_OK);
    void *item;
    CHECK_WAITS(horae_queue_take(meeting, WAIT, &item), HORAE_TIMED_OUT);
    CHECK_WAITS(horae_queue_put(meeting, meeting, WAIT), HORAE_TIMED_OUT);
    CHECK_WAITS(horae_delay_queue_put(delays, delays, WAIT) == HORAE_OK &&
                    horae_queue_take(delays, HORAE_FOREVER, &item) == HORAE_OK,
                true);

    horae_future *putter;
    CHECK(horae_submit(pool, (horae_task){.fn = sleep_and_put, .arg = meeting}, &putter) ==
          HORAE_OK);
    CHECK(horae_queue_take(meeting, HORAE_FOREVER, &item) == HORAE_OK);
    CHECK(await_and_release(putter) == HORAE_OK);
    horae_queue_destroy(meeting, NULL);
    horae_queue_destroy(delays, NULL);
}

static void wait_on_timers(horae_scheduler *scheduler)
{
    probe timer = {0}, cron = {0};
    horae_future *future;
    CHECK_WAITS(horae_schedule(scheduler, probe_task(&timer), WAIT, &future) == HORAE_OK &&
                    await_and_release(future) == HORAE_OK,
                true);
    CHECK(horae_schedule_cron(scheduler, probe_task(&cron), "0 0 0 1 1 * 2199", "Europe/Paris",
                              &future) == HORAE_OK);
    CHECK_WAITS(horae_future_get(future, WAIT, NULL), HORAE_TIMED_OUT);
    CHECK_WAITS(horae_future_cancel_after(future, scheduler, WAIT) == HORAE_OK &&
                    await_and_release(future) == HORAE_CANCELLED,
                true);
    CHECK(timer.runs == 1 && cron.runs == 0 && cron.cleanups == 1);
}

static void weather_a_round(void)
{
    horae_scheduler *scheduler;
    const horae_scheduler_options options = {
        .threads = 2, .max_pending = 2, .rejection = HORAE_REJECT_BLOCK};
    CHECK(horae_scheduler_create(&options, &scheduler) == HORAE_OK);
    horae_executor *const pool = horae_scheduler_executor(scheduler);
    wait_on_queues(pool);
    wait_on_timers(scheduler);
    CHECK_WAITS(horae_executor_await_termination(pool, WAIT), HORAE_TIMED_OUT);
    probe flood = {0};
    for (int i = 0; i < 100; i++)
        CHECK(horae_execute(pool, probe_task(&flood)) == HORAE_OK);
    horae_scheduler_destroy(scheduler);
    CHECK(flood.runs == 100 && flood.cleanups == 100);
}

static void weather_the_storm(void)
{
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    pthread_t stormer;
    CHECK(pthread_create(&stormer, NULL, storm, NULL) == 0);
    for (int round = 0; round < LEAST_ROUNDS || signals < LEAST_SIGNALS; round++)
        weather_a_round();
    calm = true;
    pthread_join(stormer, NULL);
}

static void waits_outlast_signals(void **state)
{
    (void)state;
    run_in_child(weather_the_storm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(waits_outlast_signals)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
