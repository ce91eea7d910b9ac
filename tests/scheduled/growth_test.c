/* When a scheduler adds threads, when it must not, and the spare that watches for a stall. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "tests/scheduled/rig.h"

#define STATS horae_executor_stats(rig.executor)
#define STALL (100 * MS)

enum { MOST_THREADS = 256, EXTRA = 3 };

/* What has become of the scheduler's threads, the spare among them. */
typedef struct {
    atomic_int allowed; /* no more than this many can be created in all */
    atomic_int created, refused, alive, starts, exits;
} thread_census;

static thread_census census;
static probe slow; /* of all the tasks that wait at the rig's gate */
static atomic_int sleeping;

typedef struct {
    void *(*start)(void *);
    void *arg;
} thread_body;

static void *live_counted(void *arg)
{
    const thread_body body = *(thread_body *)arg;
    free(arg);
    void *const result = body.start(body.arg);
    census.alive--;
    return result;
}

static int create_counted(void *context, pthread_t *thread, pthread_attr_t *attributes,
                          void *(*start)(void *), void *arg)
{
    (void)context;
    thread_body *const body = census.created < census.allowed ? malloc(sizeof *body) : NULL;
    if (!body) {
        census.refused++;
        return EAGAIN;
    }
    *body = (thread_body){start, arg};
    census.created++;
    census.alive++;
    return pthread_create(thread, attributes, live_counted, body);
}

static void count_start(void *context)
{
    (void)context;
    census.starts++;
}

static void count_exit(void *context)
{
    (void)context;
    census.exits++;
}

#define COUNTED .thread = {.create = create_counted, .on_start = count_start, .on_exit = count_exit}

static int reset(void **state)
{
    (void)state;
    census = (thread_census){.allowed = INT_MAX};
    slow = (probe){.gate = &rig.gate};
    sleeping = 0;
    return 0;
}

#define growth_test(test) cmocka_unit_test_setup_teardown(test, reset, close_rig)

/* Skips the test on a machine with so many CPUs that a default scheduler has no room to grow. */
static int core_threads(void)
{
    const horae_stats stats = STATS;
    if (stats.core_threads + EXTRA + 1 > MOST_THREADS)
        skip();
    return (int)stats.core_threads;
}

static void add_slow(int count)
{
    for (int i = 0; i < count; i++)
        assert_ok(horae_execute(rig.executor, probe_task(&slow)));
}

static int sleep_a_minute(void *arg, horae_run *run)
{
    (void)arg;
    sleeping++;
    const horae_status status = horae_run_sleep(run, horae_seconds(MINUTE));
    sleeping--;
    return (int)status;
}

/* Returns how many are asleep once the manual clock has settled. */
static int add_sleepers(int count)
{
    for (int i = 0; i < count; i++)
        assert_ok(horae_execute(rig.executor, (horae_task){.fn = sleep_a_minute}));
    advance(0);
    return sleeping;
}

/* Leaves every worker at the gate, and a spare watching a distant timer. Returns how many workers
 * there are: on a loaded machine, one that is slow to start counts as a stall. */
static int call_up_spare(void)
{
    const int core = core_threads();
    int workers = 0;
    while (workers < core || workers < (int)STATS.threads) {
        add_slow(1);
        gate_await(&rig.gate, ++workers);
    }
    assert_ok(horae_schedule(rig.scheduler, (horae_task){.fn = succeed}, horae_hours(1), NULL));
    assert_eventually(census.alive == workers + 1);
    return workers;
}

static void slow_jobs_do_not_stop_a_default_scheduler(void **state)
{
    (void)state;
    START_REAL(COUNTED);
    const int jobs = core_threads() + EXTRA;
    add_slow(jobs);
    logbook *const ticker = JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_RATE, .period = horae_ms(1));
    gate_await(&rig.gate, jobs);
    assert_eventually(ticker->record.runs >= 3);
    assert_int_equal(slow.finishes, 0);
}

static void a_timer_that_falls_due_during_a_stall_runs(void **state)
{
    (void)state;
    START_REAL(COUNTED);
    call_up_spare();
    logbook *const log = JOB(PLAIN, .delay = horae_ns(2 * STALL));
    await_done(log);
}

static int compute_until_the_gate_opens(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    rig.gate.arrived++;
    while (!atomic_load_explicit(&rig.gate.is_open, memory_order_relaxed)) {
    }
    return 0;
}

static void add_computing(int count)
{
    for (int i = 0; i < count; i++)
        assert_ok(horae_execute(rig.executor, (horae_task){.fn = compute_until_the_gate_opens}));
    gate_await(&rig.gate, count);
}

/* The portable back end cannot tell a thread that other programs keep from a CPU from one that is
 * blocked. Under an emulator or a sanitizer, threads also block in the runtime's own locks. */
static bool tells_computing_for_sure(void)
{
    const bool is_sanitized = UNDER_TSAN + UNDER_ASAN > 0;
    return !PORTABLE && !is_sanitized && !is_emulated();
}

static void computing_workers_get_help_only_once_they_are_stuck(void **state)
{
    (void)state;
    const int64_t began = horae_clock_now(NULL).ns;
    START_REAL(COUNTED);
    add_computing(core_threads() + 1);
    if (tells_computing_for_sure())
        assert_true(horae_clock_now(NULL).ns - began >= STALL);
}

/* Requests that block briefly and come again, so that runs keep ending and no worker is stuck. */
static atomic_int in_flight;
static atomic_int most_in_flight;

static int block_briefly(void *length, horae_run *run)
{
    const int count = ++in_flight;
    for (int most = most_in_flight;
         count > most && !atomic_compare_exchange_weak(&most_in_flight, &most, count);) {
    }
    (void)horae_run_sleep(run, *(const horae_duration *)length);
    in_flight--;
    return 0;
}

static void start_requests(int count, const horae_duration *length, horae_group *group)
{
    most_in_flight = 0;
    const horae_job_options options = {
        .trigger = HORAE_TRIGGER_FIXED_DELAY, .period = horae_ns(1), .group = group};
    for (int i = 0; i < count; i++)
        assert_ok(horae_schedule_job(rig.scheduler,
                                     (horae_task){.fn = block_briefly, .arg = (void *)length},
                                     &options, NULL));
}

/* On a loaded machine the rule for stuck workers may add a few threads, but not this many. */
enum { REQUESTS = 40 };

static void it_grows_for_workers_that_block_though_runs_keep_ending(void **state)
{
    static const horae_duration lengths[] = {HORAE_MS_INIT(1), HORAE_MS_INIT(30)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        START_REAL(COUNTED);
        const int wanted = core_threads() + (i == 0 ? EXTRA : REQUESTS);
        start_requests(8 * wanted, &lengths[i], NULL);
        assert_eventually(most_in_flight >= wanted || most_in_flight == MOST_THREADS);
        assert_int_equal(close_rig(state), 0);
    }
}

static void long_computations_do_not_keep_requests_on_one_thread(void **state)
{
    (void)state;
    static const horae_duration length = HORAE_MS_INIT(30);
    START_REAL(COUNTED);
    add_computing(core_threads());
    start_requests(REQUESTS, &length, NULL);
    assert_eventually(most_in_flight > EXTRA);
}

static void it_shrinks_again_under_a_light_steady_load(void **state)
{
    (void)state;
    static const horae_duration length = HORAE_MS_INIT(30);
    START_REAL(COUNTED);
    const int core = core_threads();
    horae_group *group;
    assert_ok(horae_group_create(rig.executor, NULL, &group));
    start_requests(MOST_THREADS, &length, group);
    JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_RATE, .period = horae_ms(1));
    assert_eventually(most_in_flight >= core + EXTRA);
    horae_group_cancel(group);
    horae_group_destroy(group);
    assert_ok(horae_executor_set_keep_alive(rig.executor, horae_ms(50), false));
    assert_eventually(census.alive == core);
}

static void on_a_manual_clock_every_job_starts_on_time(void **state)
{
    (void)state;
    START(COUNTED);
    const int jobs = core_threads() + EXTRA;
    assert_int_equal(add_sleepers(jobs), jobs);
    logbook *const ticker = at_rate(PLAIN, 10, 10);
    advance(30);
    assert_starts(ticker, 10, 20, 30);
    assert_int_equal(sleeping, jobs);
}

static void jobs_that_block_elsewhere_are_a_stall_on_a_manual_clock_too(void **state)
{
    (void)state;
    START(COUNTED);
    const int jobs = core_threads() + EXTRA;
    add_slow(jobs);
    gate_await(&rig.gate, jobs);
}

static void it_grows_to_256_threads_and_no_further(void **state)
{
    (void)state;
    START(COUNTED);
    core_threads();
    assert_int_equal(add_sleepers(MOST_THREADS + EXTRA), MOST_THREADS);
    assert_int_equal(STATS.queued, EXTRA);
    advance(MINUTE);
    assert_int_equal(sleeping, EXTRA);
    assert_int_equal(STATS.largest_threads, MOST_THREADS);
    assert_int_equal(census.created, MOST_THREADS);
}

/* Tasks that each queue another. A loaded machine can stall them in earnest, so they keep evidence:
 * at most one run on each worker ends within a stall, so some `span` ends in a row cover it. */
static struct {
    pthread_mutex_t lock;
    int64_t ends[MOST_THREADS], longest_span, until;
    int span, count;
    atomic_int chains;
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int work_briefly(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    for (const int64_t end = horae_clock_now(NULL).ns + MS / 10; horae_clock_now(NULL).ns < end;) {
    }
    pthread_mutex_lock(&backlog.lock);
    const int64_t now = horae_clock_now(NULL).ns;
    int64_t *const oldest = &backlog.ends[backlog.count++ % backlog.span];
    if (now - *oldest > backlog.longest_span)
        backlog.longest_span = now - *oldest;
    *oldest = now;
    pthread_mutex_unlock(&backlog.lock);
    if (now < backlog.until)
        return (int)horae_execute(rig.executor, (horae_task){.fn = work_briefly});
    backlog.chains--;
    return 0;
}

static void a_backlog_of_short_tasks_does_not_grow_it(void **state)
{
    (void)state;
    const int64_t began = horae_clock_now(NULL).ns;
    START_REAL(COUNTED);
    const int core = core_threads();
    backlog.span = core + 1;
    for (int i = 0; i < backlog.span; i++)
        backlog.ends[i] = began;
    backlog.until = began + 5 * STALL;
    backlog.chains = 20 * core;
    for (int i = 0; i < 20 * core; i++)
        assert_ok(horae_execute(rig.executor, (horae_task){.fn = work_briefly}));
    assert_eventually(backlog.chains == 0);
    /* They block now and then on their own lock, but a few more workers make up for that. */
    if (backlog.longest_span < STALL && tells_computing_for_sure())
        assert_between(STATS.largest_threads, core, 4 * core);
}

static void added_threads_leave_after_keep_alive(void **state)
{
    (void)state;
    START_REAL(COUNTED, .keep_alive = horae_ms(1));
    const int jobs = core_threads() + EXTRA;
    for (int round = 1; round <= 2; round++) {
        rig.gate = (test_gate){0};
        add_slow(jobs);
        gate_await(&rig.gate, jobs);
        gate_open(&rig.gate);
        assert_eventually(slow.cleanups == round * jobs && census.alive == 0);
        assert_int_equal(census.exits, census.starts);
    }
}

static void with_no_keep_alive_only_added_threads_leave_and_after_a_minute(void **state)
{
    (void)state;
    START(COUNTED);
    const int core = core_threads();
    add_sleepers(core + EXTRA);
    advance(MINUTE);
    assert_int_equal(STATS.keep_alive.ns, MINUTE * SECOND);
    assert_false(STATS.core_threads_time_out);

    assert_ok(horae_executor_set_keep_alive(rig.executor, horae_ms(1), false));
    assert_eventually(census.alive == core);
    assert_int_equal(STATS.threads, core);
    assert_int_equal(add_sleepers(core + EXTRA), core + EXTRA);
}

static void a_stated_number_of_threads_stays_fixed(void **state)
{
    (void)state;
    START(COUNTED, .threads = 2);
    assert_int_equal(add_sleepers(2 + EXTRA), 2);
    assert_int_equal(STATS.max_threads, 2);
    assert_int_equal(census.created, 2);
}

static void so_does_the_size_that_a_resize_gives(void **state)
{
    (void)state;
    START(COUNTED);
    assert_ok(horae_executor_resize(rig.executor, 3, 3));
    assert_int_equal(add_sleepers(3 + EXTRA), 3);
    assert_int_equal(census.created, 3);
}

static void a_spare_from_before_the_resize_does_not_exceed_it(void **state)
{
    (void)state;
    START(COUNTED);
    const int core = core_threads();
    add_sleepers(core);
    once(PLAIN, HOUR);
    advance(0);
    const unsigned workers = STATS.threads;
    assert_ok(horae_executor_resize(rig.executor, workers, workers));
    assert_int_equal(add_sleepers((int)workers), workers);
    assert_int_equal(STATS.largest_threads, workers);
}

static void a_spare_is_no_worker_and_calls_neither_hook(void **state)
{
    (void)state;
    START_REAL(COUNTED);
    const int workers = call_up_spare();
    assert_int_equal(STATS.threads, workers);
    assert_int_equal(STATS.largest_threads, workers);
    horae_executor_shutdown_now(rig.executor);
    gate_open(&rig.gate);
    destroy_scheduler();
    assert_int_equal(census.alive, 0);
    assert_int_equal(census.created, workers + 1);
    assert_int_equal(census.starts, workers);
    assert_int_equal(census.exits, workers);
}

static void a_spare_that_is_no_longer_needed_leaves(void **state)
{
    (void)state;
    START(COUNTED);
    const int core = core_threads();
    call_up_spare();
    gate_open(&rig.gate);
    assert_ok(horae_executor_set_keep_alive(rig.executor, horae_ms(1), false));
    assert_eventually(census.alive == core);
    assert_int_equal(census.starts, census.created - 1);
    assert_int_equal(census.exits, census.starts - core);
}

static void destroy_waits_for_the_spare_to_go(void **state)
{
    for (int manual = 0; manual < 2; manual++) {
        start_rig((horae_scheduler_options){COUNTED, .clock = manual ? new_clock(ORIGIN) : NULL,
                                            .keep_alive = horae_hours(1)});
        call_up_spare();
        gate_open(&rig.gate);
        destroy_scheduler();
        assert_int_equal(census.alive, 0);
        assert_int_equal(close_rig(state), 0);
    }
}

static void it_still_grows_after_shutdown_and_then_terminates(void **state)
{
    (void)state;
    START_REAL(COUNTED, .keep_alive = horae_hours(1), .shutdown_cancels_delayed = true);
    const int jobs = call_up_spare() + EXTRA;
    add_slow(EXTRA);
    horae_executor_shutdown(rig.executor);
    gate_await(&rig.gate, jobs);
    gate_open(&rig.gate);
    assert_eventually(STATS.state == HORAE_STATE_TERMINATED);
    assert_int_equal(census.exits, census.starts);
    assert_eventually(census.alive == 0);
}

static int destroy_own_scheduler(void *arg, horae_run *run)
{
    (void)run;
    horae_scheduler_destroy(arg);
    return 0;
}

static void a_task_may_destroy_it_with_the_spare_about(void **state)
{
    (void)state;
    START_REAL(COUNTED, .keep_alive = horae_hours(1));
    call_up_spare();
    horae_future *destroyed;
    assert_ok(horae_submit(
        rig.executor, (horae_task){.fn = destroy_own_scheduler, .arg = rig.scheduler}, &destroyed));
    rig.scheduler = NULL;
    rig.executor = NULL;
    assert_ok(await_and_release(destroyed));
    gate_open(&rig.gate);
    assert_eventually(census.alive == 0);
}

static void with_no_thread_for_a_spare_the_workers_come_to_the_task_later(void **state)
{
    (void)state;
    START(COUNTED);
    const int core = core_threads();
    census.allowed = core;
    add_sleepers(core);
    logbook *const log = once(PLAIN, 1);
    advance(MINUTE);
    assert_starts(log, MINUTE);
    assert_true(census.refused > 0);
    assert_int_equal(STATS.largest_threads, core);
}

static void and_the_next_submit_tries_again(void **state)
{
    (void)state;
    START(COUNTED);
    const int core = core_threads();
    census.allowed = core;
    assert_int_equal(add_sleepers(core + EXTRA), core);
    census.allowed = INT_MAX;
    assert_int_equal(add_sleepers(1), core + EXTRA + 1);
}

static void a_resize_starts_no_thread_that_has_nothing_to_do(void **state)
{
    (void)state;
    START(COUNTED, .threads = 2);
    for (int i = 0; i < 10; i++)
        once(PLAIN, HOUR);
    advance(0);
    assert_ok(horae_executor_resize(rig.executor, 200, 200));
    advance(0);
    assert_int_equal(census.created, 2);
}

static void it_starts_one_for_each_task_that_is_due(void **state)
{
    (void)state;
    START(COUNTED, .threads = 2);
    assert_int_equal(add_sleepers(2 + EXTRA), 2);
    assert_ok(horae_executor_resize(rig.executor, 200, 200));
    advance(0);
    assert_int_equal(sleeping, 2 + EXTRA);
    assert_int_equal(census.created, 2 + EXTRA);
}

static void and_one_to_watch_the_timers_if_the_rest_are_busy(void **state)
{
    (void)state;
    START(COUNTED, .threads = 2);
    add_sleepers(2);
    logbook *const first = once(PLAIN, 10);
    logbook *const second = once(PLAIN, 20);
    assert_ok(horae_executor_resize(rig.executor, 200, 200));
    advance(0);
    assert_int_equal(census.created, 3);
    advance(20);
    assert_starts(first, 10);
    assert_starts(second, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        growth_test(slow_jobs_do_not_stop_a_default_scheduler),
        growth_test(a_timer_that_falls_due_during_a_stall_runs),
        growth_test(computing_workers_get_help_only_once_they_are_stuck),
        growth_test(it_grows_for_workers_that_block_though_runs_keep_ending),
        growth_test(long_computations_do_not_keep_requests_on_one_thread),
        growth_test(it_shrinks_again_under_a_light_steady_load),
        growth_test(on_a_manual_clock_every_job_starts_on_time),
        growth_test(jobs_that_block_elsewhere_are_a_stall_on_a_manual_clock_too),
        growth_test(it_grows_to_256_threads_and_no_further),
        growth_test(a_backlog_of_short_tasks_does_not_grow_it),
        growth_test(added_threads_leave_after_keep_alive),
        growth_test(with_no_keep_alive_only_added_threads_leave_and_after_a_minute),
        growth_test(a_stated_number_of_threads_stays_fixed),
        growth_test(so_does_the_size_that_a_resize_gives),
        growth_test(a_spare_from_before_the_resize_does_not_exceed_it),
        growth_test(a_spare_is_no_worker_and_calls_neither_hook),
        growth_test(a_spare_that_is_no_longer_needed_leaves),
        growth_test(destroy_waits_for_the_spare_to_go),
        growth_test(it_still_grows_after_shutdown_and_then_terminates),
        growth_test(a_task_may_destroy_it_with_the_spare_about),
        growth_test(with_no_thread_for_a_spare_the_workers_come_to_the_task_later),
        growth_test(and_the_next_submit_tries_again),
        growth_test(a_resize_starts_no_thread_that_has_nothing_to_do),
        growth_test(it_starts_one_for_each_task_that_is_due),
        growth_test(and_one_to_watch_the_timers_if_the_rest_are_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
