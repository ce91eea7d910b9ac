/* The kernel's own limits on memory, threads and descriptors, each in a child process. */
#include "tests/faults/child.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NOBODY = 65534 };

/* Sets the soft limit, and returns what it was. A byte fits both glibc's enum and musl's int. */
static rlim_t cap(uint8_t resource, rlim_t most)
{
    struct rlimit limit;
    CHECK(getrlimit(resource, &limit) == 0);
    const rlim_t before = limit.rlim_cur;
    limit.rlim_cur = most;
    CHECK(setrlimit(resource, &limit) == 0);
    return before;
}

static horae_scheduler *scheduler_with(horae_scheduler_options options)
{
    horae_scheduler *scheduler;
    CHECK(horae_scheduler_create(&options, &scheduler) == HORAE_OK);
    return scheduler;
}

static rlim_t address_space(void)
{
    char pages[64] = "";
    const int statm = open("/proc/self/statm", O_RDONLY);
    CHECK(statm >= 0 && read(statm, pages, sizeof pages - 1) > 0);
    close(statm);
    return strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
}

static void fill_memory(void)
{
    horae_scheduler *const scheduler = scheduler_with((horae_scheduler_options){.threads = 2});
    horae_scheduler *const threadless =
        scheduler_with((horae_scheduler_options){.thread.stack_size = 64 << 20});
    horae_executor *const pool = horae_scheduler_executor(scheduler);
    CHECK(horae_executor_prestart(pool) == HORAE_OK);
    check_pool_works(pool);
    probe moved = {0}, waiting = {0}, refused = {0};
    horae_future *future;
    CHECK(horae_schedule(scheduler, probe_task(&moved), horae_hours(1), &future) == HORAE_OK);

    cap(RLIMIT_AS, address_space() + (24 << 20));
    CHECK(horae_schedule(threadless, probe_task(&refused), horae_ns(0), NULL) == HORAE_NO_THREAD);
    int count = 0;
    horae_status status;
    while ((status = horae_schedule(scheduler, probe_task(&waiting), horae_hours(1), NULL)) ==
           HORAE_OK)
        CHECK(++count < 10000000);
    CHECK(status == HORAE_NO_MEMORY && count > 1000);

    CHECK(horae_future_reschedule(future, horae_ns(0)) == HORAE_OK);
    CHECK(await_and_release(future) == HORAE_OK);
    horae_scheduler_destroy(scheduler);
    horae_scheduler_destroy(threadless);
    CHECK(waiting.runs == 0 && waiting.cleanups == count && refused.cleanups == 0);

    /* Under the same cap: what the timers held has been given back. */
    horae_scheduler *const next =
        scheduler_with((horae_scheduler_options){.threads = 1, .thread.stack_size = 12 << 20});
    check_pool_works(horae_scheduler_executor(next));
    horae_scheduler_destroy(next);
}

static void under_a_cap_on_memory(void **state)
{
    (void)state;
    /* A sanitizer dies when its own mappings fail, and qemu ignores this limit. */
    if (UNDER_ASAN || UNDER_TSAN || is_emulated())
        skip();
    run_in_child(fill_memory);
}

static void run_out_of_threads(void)
{
    /* Root is exempt. In a user namespace there may be no other user to become. */
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        skip_child();
    horae_executor *pool;
    const horae_executor_options options = horae_fixed_pool(8);
    CHECK(horae_executor_create(&options, &pool) == HORAE_OK);
    horae_scheduler *const scheduler = scheduler_with((horae_scheduler_options){0});

    probe refused = {0};
    const rlim_t before = cap(RLIMIT_NPROC, 1);
    CHECK(horae_execute(pool, probe_task(&refused)) == HORAE_NO_THREAD);
    CHECK(horae_executor_prestart(pool) == HORAE_NO_THREAD);
    CHECK(horae_schedule(scheduler, probe_task(&refused), horae_ns(0), NULL) == HORAE_NO_THREAD);
    CHECK(horae_schedule_cron(scheduler, probe_task(&refused), "@daily", "UTC", NULL) ==
          HORAE_NO_THREAD);

    cap(RLIMIT_NPROC, before);
    check_pool_works(pool);
    check_pool_works(horae_scheduler_executor(scheduler));

    cap(RLIMIT_NPROC, 1);
    test_gate gate = {0};
    probe backlog = {.gate = &gate};
    for (int i = 0; i < 100; i++)
        CHECK(horae_execute(pool, probe_task(&backlog)) == HORAE_OK);
    gate_open(&gate);
    CHECK(horae_executor_stats(pool).largest_threads == 1);
    horae_executor_destroy(pool);
    horae_scheduler_destroy(scheduler);
    CHECK(backlog.runs == 100 && backlog.cleanups == 100);
    CHECK(refused.runs == 0 && refused.cleanups == 0);
}

static void under_a_cap_on_threads(void **state)
{
    (void)state;
    run_in_child(run_out_of_threads);
}

static int lowest_free_descriptor(void)
{
    const int fd = dup(STDERR_FILENO);
    CHECK(fd >= 0);
    close(fd);
    return fd;
}

/* The cap rises one descriptor at a time, until the call has all that it needs. */
static void starve_of_descriptors(horae_status (*call)(horae_scheduler **), horae_scheduler **arg)
{
    const int lowest = lowest_free_descriptor();
    for (rlim_t most = (rlim_t)lowest;; most++) {
        const rlim_t before = cap(RLIMIT_NOFILE, most);
        const horae_status status = call(arg);
        cap(RLIMIT_NOFILE, before);
        if (status == HORAE_OK) {
            CHECK(most > (rlim_t)lowest);
            return;
        }
        CHECK(status == HORAE_NO_MEMORY && lowest_free_descriptor() == lowest);
    }
}

static probe yearly;

static horae_status create_loop(horae_scheduler **scheduler)
{
    return horae_scheduler_create(&(horae_scheduler_options){.caller_driven = true}, scheduler);
}

static horae_status schedule_cron(horae_scheduler **scheduler)
{
    return horae_schedule_cron(*scheduler, probe_task(&yearly), "@yearly", "Europe/Paris", NULL);
}

static horae_status schedule_at(horae_scheduler **scheduler)
{
    return horae_schedule_at(*scheduler, probe_task(&yearly), (horae_wall_time){INT64_MAX}, NULL);
}

static void run_out_of_descriptors(void)
{
    /* A pool needs none, not even to count its CPUs. */
    const rlim_t before = cap(RLIMIT_NOFILE, (rlim_t)lowest_free_descriptor());
    horae_scheduler *const threaded = scheduler_with((horae_scheduler_options){0});
    check_pool_works(horae_scheduler_executor(threaded));
    cap(RLIMIT_NOFILE, before);

    horae_scheduler *schedulers[2] = {threaded};
    if (PORTABLE) /* its wall watch has no descriptor */
        CHECK(schedule_at(&schedulers[0]) == HORAE_OK);
    else
        starve_of_descriptors(schedule_at, &schedulers[0]);
    starve_of_descriptors(create_loop, &schedulers[1]);
    starve_of_descriptors(schedule_cron, &schedulers[1]);
    for (size_t i = 0; i < COUNT_OF(schedulers); i++)
        horae_scheduler_destroy(schedulers[i]);
    CHECK(yearly.cleanups == 2);
}

static void under_a_cap_on_descriptors(void **state)
{
    (void)state;
    run_in_child(run_out_of_descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_a_cap_on_memory),
        cmocka_unit_test(under_a_cap_on_threads),
        cmocka_unit_test(under_a_cap_on_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
