/* A worker's CPUs, nice value and policy, when threads or the process change theirs. Each case has
 * a process of its own, since such changes cannot always be taken back. */
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/faults/child.h"

typedef struct {
    cpu_set_t cpus;
    int nice, policy;
} settings;

static horae_executor *pool;
static cpu_set_t all, one;

static int note(void *arg, horae_run *run)
{
    (void)run;
    settings *const seen = arg;
    seen->nice = getpriority(PRIO_PROCESS, 0);
    seen->policy = (int)syscall(SYS_sched_getscheduler, 0);
    return sched_getaffinity(0, sizeof seen->cpus, &seen->cpus);
}

static void create_pool(void)
{
    CHECK(horae_executor_create(&(horae_executor_options){.core_threads = 10}, &pool) == HORAE_OK);
}

static settings of_a_new_worker(void)
{
    settings seen;
    horae_future *future;
    CHECK(horae_submit(pool, (horae_task){.fn = note, .arg = &seen}, &future) == HORAE_OK);
    CHECK(await_and_release(future) == HORAE_OK);
    return seen;
}

static void check_new_worker_runs_on(const cpu_set_t *cpus)
{
    const settings seen = of_a_new_worker();
    CHECK(CPU_EQUAL(&seen.cpus, cpus));
}

static void find_cpus(void)
{
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    if (CPU_COUNT(&all) < 2)
        skip_child();
    CPU_SET((size_t)sched_getcpu(), &one);
}

static void pin(pid_t thread, const cpu_set_t *cpus)
{
    CHECK(sched_setaffinity(thread, sizeof *cpus, cpus) == 0);
}

/* As `taskset -a` does. */
static void move_process(const cpu_set_t *cpus)
{
    DIR *const threads = opendir("/proc/self/task");
    CHECK(threads);
    for (const struct dirent *entry; (entry = readdir(threads));)
        pin((pid_t)strtol(entry->d_name, NULL, 10), cpus);
    closedir(threads);
}

static void set_policy(int policy)
{
    const struct sched_param none = {0};
    /* The portable build asks libc, which knows only what was set through it. */
    if (PORTABLE ? pthread_setschedparam(pthread_self(), policy, &none)
                 : syscall(SYS_sched_setscheduler, 0, policy, &none))
        skip_child();
}

static void on_another_thread(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

#define KILL_ON(call)                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

/* As systemd's SystemCallFilter=~@resources does, for the calls that concern scheduling. */
static void harden(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        KILL_ON(SYS_sched_setaffinity),
        KILL_ON(SYS_sched_setattr),
        KILL_ON(SYS_sched_setparam),
        KILL_ON(SYS_sched_setscheduler),
        KILL_ON(SYS_setpriority),
        KILL_ON(SYS_ioprio_set),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT_OF(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) != 0 ||
        prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &program) != 0)
        skip_child();
}

static void a_hardened_service_starts_workers(void)
{
    CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
    set_policy(SCHED_BATCH | SCHED_RESET_ON_FORK);
    harden();
    create_pool();
    const settings seen = of_a_new_worker();
    CHECK(seen.nice == 19 && seen.policy == SCHED_BATCH);
    horae_scheduler *scheduler;
    CHECK(horae_scheduler_create(NULL, &scheduler) == HORAE_OK);
    CHECK(horae_schedule_cron(scheduler, (horae_task){.fn = succeed}, "@yearly", "UTC", NULL) ==
          HORAE_OK);
    check_pool_works(horae_scheduler_executor(scheduler));
    horae_scheduler_destroy(scheduler);
}

static void new_workers_follow_a_process_that_is_moved(void)
{
    find_cpus();
    create_pool();
    check_new_worker_runs_on(&all);
    move_process(&one);
    harden();
    check_new_worker_runs_on(&one);
}

static void new_workers_follow_a_process_that_is_given_more_cpus(void)
{
    find_cpus();
    move_process(&one);
    create_pool();
    move_process(&all);
    check_new_worker_runs_on(&all);
}

static void *start_worker_while_pinned(void *arg)
{
    pin(0, &one);
    check_new_worker_runs_on(&all);
    return arg;
}

static void a_pinned_starter_does_not_pin_the_worker(void)
{
    if (PORTABLE)
        skip_child();
    find_cpus();
    create_pool();
    on_another_thread(start_worker_while_pinned);
    start_worker_while_pinned(NULL);
}

static void *create_pool_in_the_background(void *arg)
{
    pin(0, &one);
    set_policy(SCHED_BATCH);
    CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
    create_pool();
    return arg;
}

static void a_worker_is_like_a_creator_that_has_ended(void)
{
    find_cpus();
    on_another_thread(create_pool_in_the_background);
    const settings seen = of_a_new_worker();
    CHECK(seen.policy == SCHED_BATCH);
    CHECK(PORTABLE || (seen.nice == 19 && CPU_EQUAL(&seen.cpus, &one)));
}

static void a_worker_sheds_what_it_may_of_a_background_starter(void)
{
    settings creator;
    CHECK(note(&creator, NULL) == 0);
    create_pool();
    CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
    set_policy(SCHED_BATCH);
    const settings seen = of_a_new_worker();
    const bool permitted = setpriority(PRIO_PROCESS, 0, creator.nice) == 0;
    CHECK(seen.policy == creator.policy);
    CHECK(PORTABLE || seen.nice == (permitted ? creator.nice : 19));
}

typedef struct {
    void (*body)(void);
} child_case;

static void in_child(void **state)
{
    run_in_child(((const child_case *)*state)->body);
}

#define IN_CHILD(body)                                                       \
    {                                                                        \
        .name = #body, .test_func = in_child, .initial_state = &(child_case) \
        {                                                                    \
            body                                                             \
        }                                                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CHILD(a_hardened_service_starts_workers),
        IN_CHILD(new_workers_follow_a_process_that_is_moved),
        IN_CHILD(new_workers_follow_a_process_that_is_given_more_cpus),
        IN_CHILD(a_pinned_starter_does_not_pin_the_worker),
        IN_CHILD(a_worker_is_like_a_creator_that_has_ended),
        IN_CHILD(a_worker_sheds_what_it_may_of_a_background_starter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
