/* The thread options. */
#include "tests/executor/support.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
    char name[16];
    size_t stack_size;
    int nice;
    cpu_set_t cpus;
    sigset_t mask;
} portrait;

static int portray(void *arg, horae_run *run)
{
    (void)run;
    portrait *const self = arg;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 1;
    pthread_attr_getstacksize(&attributes, &self->stack_size);
    pthread_attr_destroy(&attributes);
    self->nice = getpriority(PRIO_PROCESS, (id_t)this_thread_id());
    return prctl(PR_GET_NAME, self->name) || sched_getaffinity(0, sizeof self->cpus, &self->cpus) ||
           pthread_sigmask(SIG_SETMASK, NULL, &self->mask);
}

static portrait own_portrait(void)
{
    portrait seen = {0};
    assert_int_equal(portray(&seen, NULL), 0);
    return seen;
}

static portrait portrait_from(horae_executor *pool)
{
    portrait seen = {0};
    assert_ok(run_on(pool, (horae_task){.fn = portray, .arg = &seen}));
    return seen;
}

static horae_executor *new_pool(horae_thread_options thread)
{
    return new_executor((horae_executor_options){.core_threads = 10, .thread = thread});
}

static portrait portrait_with(horae_thread_options thread)
{
    horae_executor *const pool = new_pool(thread);
    const portrait seen = portrait_from(pool);
    horae_executor_destroy(pool);
    return seen;
}

static void assert_next_name(horae_executor *pool, const char *name)
{
    const portrait seen = portrait_from(pool);
    assert_string_equal(seen.name, name);
}

static void workers_are_numbered_under_a_copy_of_the_name(void **state)
{
    (void)state;
    char name[] = "io%s";
    horae_executor *const pool = new_pool((horae_thread_options){.name = name});
    horae_executor *const unnamed = new_pool((horae_thread_options){0});
    name[0] = 'X';
    assert_next_name(pool, "io%s-1");
    assert_next_name(pool, "io%s-2");
    assert_next_name(unnamed, "horae-1");
    horae_executor_destroy(pool);
    horae_executor_destroy(unnamed);
}

static void a_long_name_is_cut_and_keeps_its_number(void **state)
{
    (void)state;
    horae_executor *const pool =
        new_pool((horae_thread_options){.name = "abcdefghijklmnopqrstuvwxyz0123456789"});
    assert_next_name(pool, "abcdefghijklm-1");
    for (int i = 2; i < 10; i++)
        portrait_from(pool);
    assert_next_name(pool, "abcdefghijkl-10");
    horae_executor_destroy(pool);
}

static void the_stack_is_as_large_as_asked(void **state)
{
    (void)state;
    const size_t size = 24 << 20;
    assert_between(portrait_with((horae_thread_options){.stack_size = size}).stack_size, size,
                   2 * size);
}

static void nice_applies_to_the_workers_alone(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    const int before = own_portrait().nice;
    assert_int_equal(portrait_with((horae_thread_options){.nice = 19}).nice, 19);
    assert_int_equal(portrait_with((horae_thread_options){0}).nice, before);
    assert_int_equal(own_portrait().nice, before);
}

static void workers_are_bound_to_a_copy_of_the_cpus(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    const unsigned cpu = (unsigned)sched_getcpu();
    unsigned cpus[] = {cpu};
    horae_executor *const pool = new_pool((horae_thread_options){.cpus = cpus, .cpu_count = 1});
    cpus[0]++;
    const portrait seen = portrait_from(pool);
    assert_int_equal(CPU_COUNT(&seen.cpus), 1);
    assert_true(CPU_ISSET(cpu, &seen.cpus));
    horae_executor_destroy(pool);
}

static void a_thread_that_cannot_be_set_up_counts_as_not_started(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    static const unsigned absent[] = {8191};
    atomic_int hooks = 0;
    probe record = {0};
    horae_executor *const pool = new_pool((horae_thread_options){.cpus = absent,
                                                                 .cpu_count = 1,
                                                                 .context = &hooks,
                                                                 .on_start = count_call,
                                                                 .on_exit = count_call});
    assert_status(horae_execute(pool, probe_task(&record)), HORAE_NO_THREAD);
    horae_executor_destroy(pool);
    assert_untouched(&record);
    assert_int_equal(hooks, 0);
}

static void block_only(int signal)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, signal);
    assert_int_equal(pthread_sigmask(SIG_SETMASK, &mask, NULL), 0);
}

static void a_worker_has_the_creators_mask_and_cpus_whoever_starts_it(void **state)
{
    (void)state;
    const portrait creator = own_portrait();
    block_only(SIGUSR1);
    horae_executor *const pool = new_pool((horae_thread_options){0});
    portrait_from(pool); /* so that pinning this thread does not move the whole process */

    block_only(SIGUSR2);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    const portrait worker = portrait_from(pool), starter = own_portrait();
    sched_setaffinity(0, sizeof creator.cpus, &creator.cpus);
    pthread_sigmask(SIG_SETMASK, &creator.mask, NULL);
    horae_executor_destroy(pool);

    assert_true(PORTABLE || CPU_EQUAL(&worker.cpus, &creator.cpus));
    for (int signal = 1; signal < 32; signal++) {
        assert_int_equal(sigismember(&worker.mask, signal), signal == SIGUSR1);
        assert_int_equal(sigismember(&starter.mask, signal), signal == SIGUSR2);
    }
}

static void streams_and_lone_tasks_all_run_on_one_cpu(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    const unsigned cpu = (unsigned)sched_getcpu();
    horae_executor *const pool = new_executor(
        (horae_executor_options){.core_threads = 1, .thread = {.cpus = &cpu, .cpu_count = 1}});
    probe record = {0};
    for (int stream = 1; stream <= 5; stream++) {
        test_gate gate = {0};
        assert_ok(
            horae_execute(pool, (horae_task){.fn = succeed, .arg = &gate, .cleanup = pass_gate}));
        for (int i = 0; i < 5000; i++)
            assert_ok(horae_execute(pool, probe_task(&record)));
        gate_open(&gate);
        assert_eventually(record.cleanups == stream * 5000);
        assert_ok(run_on(pool, (horae_task){.fn = succeed}));
    }
    horae_executor_destroy(pool);
}

static void block_signals_blocks_all_but_faults(void **state)
{
    (void)state;
    const int blocked[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGCHLD, SIGALRM, SIGRTMIN + 1};
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    const portrait worker = portrait_with((horae_thread_options){.block_signals = true});
    for (size_t i = 0; i < COUNT_OF(blocked); i++)
        assert_true(sigismember(&worker.mask, blocked[i]));
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        assert_false(sigismember(&worker.mask, faults[i]));
}

static void no_signal_handler_is_installed(void **state)
{
    (void)state;
    struct sigaction before[32] = {0};
    for (int signal = 1; signal < 32; signal++)
        sigaction(signal, NULL, &before[signal]);
    horae_executor *const pool = new_pool((horae_thread_options){0});
    assert_ok(horae_execute(pool, (horae_task){.fn = sleep_until_stopped}));
    horae_executor_shutdown_now(pool);
    for (int signal = 1; signal < 32; signal++) {
        struct sigaction after = {0};
        sigaction(signal, NULL, &after);
        assert_true(after.sa_handler == before[signal].sa_handler);
    }
    horae_executor_destroy(pool);
}

static _Thread_local char mark = '?';

static int create_and_note(void *book, pthread_t *thread, pthread_attr_t *attributes,
                           void *(*start)(void *), void *arg)
{
    size_t stack_size = 0;
    pthread_attr_getstacksize(attributes, &stack_size);
    write_down(book, stack_size == 2 << 20 ? 'c' : '?');
    return pthread_create(thread, attributes, start, arg);
}

static void note_start(void *book)
{
    mark = 't';
    write_down(book, 's');
}

static int note_task(void *book, horae_run *run)
{
    (void)run;
    write_down(book, mark);
    return 0;
}

static void note_exit(void *book)
{
    write_down(book, mark == 't' ? 'e' : '?');
}

static void create_then_on_start_then_tasks_then_on_exit_on_one_thread(void **state)
{
    (void)state;
    journal book = {0};
    horae_executor *const pool =
        new_executor((horae_executor_options){.core_threads = 1,
                                              .thread = {.stack_size = 2 << 20,
                                                         .context = &book,
                                                         .create = create_and_note,
                                                         .on_start = note_start,
                                                         .on_exit = note_exit}});
    for (int i = 0; i < 3; i++)
        assert_ok(horae_execute(pool, (horae_task){.fn = note_task, .arg = &book}));
    horae_executor_destroy(pool);
    assert_string_equal(book.text, "csttte");
}

typedef struct {
    horae_executor *pool;
    horae_status status;
} reentry;

static int create_after_submitting(void *context, pthread_t *thread, pthread_attr_t *attributes,
                                   void *(*start)(void *), void *arg)
{
    reentry *const self = context;
    self->status = horae_execute(self->pool, (horae_task){.fn = succeed});
    return pthread_create(thread, attributes, start, arg);
}

static void a_submit_from_create_does_not_wait_for_the_thread_being_created(void **state)
{
    (void)state;
    reentry made = {0};
    made.pool = new_executor((horae_executor_options){
        .core_threads = 1, .thread = {.context = &made, .create = create_after_submitting}});
    assert_ok(run_on(made.pool, (horae_task){.fn = succeed}));
    assert_status(made.status, HORAE_NO_THREAD);
    horae_executor_destroy(made.pool);
}

static test_gate in_handler;

static void hold_in_handler(int number)
{
    (void)number;
    gate_pass(&in_handler);
}

static horae_status execute_nothing(void *pool)
{
    return horae_execute(pool, (horae_task){.fn = succeed});
}

/* Two submitters block after they fail to start a second worker. The first is woken when there is
 * room, but the only worker has left by the time it looks. */
static void expect_after_the_last_worker_leaves(int threads_to_be_had, horae_status status)
{
    atomic_int ration = 1;
    in_handler = (test_gate){0};
    blocker busy = {0};
    horae_executor *const pool = new_executor(
        (horae_executor_options){.max_threads = 2,
                                 .keep_alive = horae_ns(1),
                                 .queue = HORAE_QUEUE_SYNCHRONOUS,
                                 .rejection = HORAE_REJECT_BLOCK,
                                 .thread = {.context = &ration, .create = create_rationed}});
    occupy(pool, &busy, 1);
    side_call blocked[2];
    for (size_t i = 0; i < COUNT_OF(blocked); i++) {
        start_blocking(&blocked[i], execute_nothing, pool);
        assert_eventually(STATS(pool).saturated == i + 1 && is_asleep(blocked[i].thread_id));
    }
    assert_int_equal(pthread_kill(blocked[0].thread, SIGUSR1), 0);
    gate_await(&in_handler, 1);
    gate_open(&busy.gate);
    assert_eventually(STATS(pool).threads == 0);

    ration = threads_to_be_had;
    gate_open(&in_handler);
    for (size_t i = 0; i < COUNT_OF(blocked); i++)
        assert_status(join_call(&blocked[i]), status);
    finish(pool, &busy);
}

static void blocked_submitters_are_not_stranded_when_the_last_worker_leaves(void **state)
{
    (void)state;
    struct sigaction before;
    assert_int_equal(
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold_in_handler}, &before), 0);
    expect_after_the_last_worker_leaves(0, HORAE_NO_THREAD);
    expect_after_the_last_worker_leaves(2, HORAE_OK);
    assert_int_equal(sigaction(SIGUSR1, &before, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_are_numbered_under_a_copy_of_the_name),
        cmocka_unit_test(a_long_name_is_cut_and_keeps_its_number),
        cmocka_unit_test(the_stack_is_as_large_as_asked),
        cmocka_unit_test(nice_applies_to_the_workers_alone),
        cmocka_unit_test(workers_are_bound_to_a_copy_of_the_cpus),
        cmocka_unit_test(a_thread_that_cannot_be_set_up_counts_as_not_started),
        cmocka_unit_test(a_worker_has_the_creators_mask_and_cpus_whoever_starts_it),
        cmocka_unit_test(streams_and_lone_tasks_all_run_on_one_cpu),
        cmocka_unit_test(block_signals_blocks_all_but_faults),
        cmocka_unit_test(no_signal_handler_is_installed),
        cmocka_unit_test(create_then_on_start_then_tasks_then_on_exit_on_one_thread),
        cmocka_unit_test(a_submit_from_create_does_not_wait_for_the_thread_being_created),
        cmocka_unit_test(blocked_submitters_are_not_stranded_when_the_last_worker_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
