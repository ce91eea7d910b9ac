/* Steps of the system's wall clock. The machine's clock is never set: this program stands in for
 * three libc calls, and behaves as timerfd_create(2) says the kernel does after a step. The
 * portable build is told nothing, and must notice by itself. */
#undef _FORTIFY_SOURCE /* it has its own definition of read */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/scheduled/rig.h"

/* On a 32-bit system, these are the calls that take a 64-bit time_t. */
#ifdef SYS_clock_gettime64
enum { GET_TIME = SYS_clock_gettime64, SET_TIMER = SYS_timerfd_settime64 };
#else
enum { GET_TIME = SYS_clock_gettime, SET_TIMER = SYS_timerfd_settime };
#endif

static _Atomic int64_t wall_offset, time_suspended;
static atomic_int watched_fd = -1; /* the timerfd that asked to hear of steps */
static atomic_bool step_unread;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    const int result = (int)syscall(GET_TIME, clock, time);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME)) {
        const int64_t ns = time->tv_sec * SECOND + time->tv_nsec + time_suspended +
                           (clock == CLOCK_REALTIME ? wall_offset : 0);
        *time = (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = (long)(ns % SECOND)};
    }
    return result;
}

int timerfd_settime(int fd, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
    if (flags == (TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
        watched_fd = fd;
    return (int)syscall(SET_TIMER, fd, flags, setting, old);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    const ssize_t result = syscall(SYS_read, fd, buffer, size);
    if (result < 0 || fd != watched_fd || !atomic_exchange(&step_unread, false))
        return result;
    errno = ECANCELED;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void drift_to(int64_t since_origin_ns)
{
    wall_offset += ORIGIN * SECOND + since_origin_ns - horae_clock_wall(NULL).unix_ns;
}

static void report_step(void)
{
    if (PORTABLE)
        return;
    step_unread = true;
    const struct itimerspec at_once = {.it_value.tv_nsec = 1};
    assert_int_equal(timerfd_settime(watched_fd, 0, &at_once, NULL), 0);
}

static void step_to(int64_t since_origin_ns)
{
    drift_to(since_origin_ns);
    report_step();
}

static void suspend_until(int64_t since_origin_ns)
{
    time_suspended += ORIGIN * SECOND + since_origin_ns - horae_clock_wall(NULL).unix_ns;
    report_step();
}

static bool driven;

static int start_at_origin(void **state)
{
    driven = *state != NULL;
    watched_fd = -1;
    step_unread = false;
    drift_to(0);
    START_REAL(.threads = !driven, .caller_driven = driven);
    return 0;
}

/* A loop runs the scheduler only when its descriptor says so. */
static bool has_run(const logbook *log, int runs)
{
    if (driven && is_readable(horae_scheduler_fd(rig.scheduler)))
        run_due(0);
    return log->record.runs >= runs;
}

static void pass_time(int64_t ms)
{
    logbook *const log = JOB(PLAIN, .delay = horae_ms(ms));
    assert_eventually(has_run(log, 1));
}

static void the_kernel_is_asked_to_report_steps(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    at_wall(PLAIN, HOUR);
    char path[64];
    char info[512] = "";
    (void)snprintf(path, sizeof path, "/proc/self/fdinfo/%d", watched_fd);
    FILE *const file = fopen(path, "r");
    assert_non_null(file);
    assert_true(fread(info, 1, sizeof info - 1, file) > 0);
    (void)fclose(file);
    assert_non_null(strstr(info, "clockid: 0\n"));        /* CLOCK_REALTIME */
    assert_non_null(strstr(info, "settime flags: 03\n")); /* absolute, and cancel on set */
    assert_false(is_readable(watched_fd));
    destroy_scheduler();
    assert_null(fopen(path, "r"));
}

static void each_suspend_is_followed(void **state)
{
    (void)state;
    logbook *const cron = on_cron(PLAIN, "@daily");
    logbook *const at = at_wall(PLAIN, 3 * DAY);
    pass_time(1);
    suspend_until(DAY * SECOND - 20 * MS);
    assert_eventually(has_run(cron, 1));
    assert_true(cron->wall[0] >= DAY * SECOND);
    assert_int_equal(at->record.runs, 0);
    suspend_until((3 * DAY + HOUR) * SECOND);
    assert_eventually(has_run(cron, 2) && has_run(at, 1));
    assert_slots(cron, DAY, 3 * DAY);
    assert_missed(cron, 0, 1);
}

static void a_step_back_repeats_no_slot_and_moves_no_delay(void **state)
{
    (void)state;
    logbook *const cron = on_cron(PLAIN, "@daily");
    suspend_until(DAY * SECOND);
    assert_eventually(has_run(cron, 1));
    const int64_t before = horae_clock_now(NULL).ns;
    logbook *const delay = JOB(PLAIN, .delay = horae_ms(50));
    step_to(DAY * SECOND - 10 * MS);
    pass_time(30);
    step_to(-DAY * SECOND + HOUR * SECOND);
    assert_eventually(has_run(delay, 1));
    assert_true(delay->start[0] - before >= 50 * MS);
    assert_slots(cron, DAY);
}

static void a_job_that_comes_after_a_time_with_none_is_followed_too(void **state)
{
    (void)state;
    for (int day = 1; day <= 2; day++) {
        logbook *const at = at_wall(PLAIN, day * DAY);
        pass_time(1);
        suspend_until(day * DAY * SECOND);
        assert_eventually(has_run(at, 1));
        pass_time(day == 1 ? 1100 : 1); /* long enough to stop looking */
    }
}

static void a_correction_owes_no_slot_but_a_run_at_job_runs(void **state)
{
    (void)state;
    if (PORTABLE)
        skip();
    logbook *const cron = on_cron(PLAIN, "@daily");
    logbook *const at = at_wall(PLAIN, 3 * DAY);
    step_to((3 * DAY + HOUR) * SECOND);
    assert_eventually(has_run(at, 1));
    assert_true(horae_future_delay(cron->future).ns > 22 * HOUR * SECOND);
    assert_int_equal(cron->record.runs, 0);
}

static void where_the_two_look_alike_a_step_forward_counts_as_a_suspend(void **state)
{
    (void)state;
    if (!PORTABLE)
        skip();
    logbook *const cron = on_cron(PLAIN, "@daily");
    step_to((3 * DAY + HOUR) * SECOND);
    assert_eventually(has_run(cron, 1));
    assert_slots(cron, 3 * DAY);
    assert_missed(cron, 2);
}

static void a_job_filed_between_a_step_and_its_undoing_is_on_time(void **state)
{
    (void)state;
    at_wall(PLAIN, DAY);
    pass_time(10);
    wall_offset -= 2 * HOUR * SECOND;
    logbook *const at = at_wall(PLAIN, 0);
    wall_offset += 2 * HOUR * SECOND;
    report_step();
    assert_eventually(has_run(at, 1));
}

static void a_suspend_that_a_step_back_undoes_runs_nothing(void **state)
{
    (void)state;
    logbook *const cron = on_cron(PLAIN, "@hourly");
    pass_time(10);
    wall_offset -= 2 * HOUR * SECOND;
    logbook *const at = at_wall(PLAIN, 0);
    time_suspended += 2 * HOUR * SECOND + 20 * MS;
    report_step();
    assert_eventually(has_run(at, 1));
    pass_time(10);
    assert_int_equal(cron->record.runs, 0);
    assert_between(horae_future_delay(cron->future).ns, HOUR * SECOND / 2, HOUR * SECOND);
}

static void a_step_back_finds_an_earlier_slot(void **state)
{
    (void)state;
    logbook *const cron = on_cron(PLAIN, "@daily");
    /* A watcher that is slow to hear of the step finds the slot gone: step again until it is not.
     */
    for (const int64_t give_up = patience_ends(); !has_run(cron, 1); pass_time(100)) {
        assert_true(keep_waiting(give_up));
        step_to(-DAY * SECOND - 50 * MS);
    }
    assert_slots(cron, -DAY);
}

static bool skip_while_the_clock_drifts(void *log, horae_wall_time slot)
{
    (void)log;
    (void)slot;
    wall_offset -= MS / 5;
    return false;
}

static void drift_does_not_starve_a_job_that_has_a_skip(void **state)
{
    (void)state;
    horae_cron *daily;
    assert_ok(horae_cron_parse("@daily", &(horae_cron_options){.zone = "UTC"}, &daily, NULL));
    logbook *const cron = JOB(PLAIN, .trigger = HORAE_TRIGGER_CRON, .cron = daily,
                              .skip = skip_while_the_clock_drifts);
    horae_cron_destroy(daily);
    suspend_until((DAY + HOUR) * SECOND);
    assert_eventually(has_run(cron, 1));
    assert_slots(cron, DAY);
}

/* On the only worker, so never between the start of another run and its reading of the clock. */
static void drift_back(logbook *self, horae_run *run)
{
    (void)self;
    (void)run;
    wall_offset -= 50 * MS;
}

/* The clocks part with nobody told, so the job's timer expires before its slot. */
static void a_job_that_wakes_just_before_its_slot_runs_once_and_not_early(void **state)
{
    (void)state;
    logbook *const cron = on_cron(PLAIN, "@daily");
    suspend_until(DAY * SECOND - 100 * MS);
    JOB(LOG(.during = drift_back), .delay = horae_ms(10));
    assert_eventually(has_run(cron, 1));
    pass_time(60);
    assert_slots(cron, DAY);
    assert_true(cron->wall[0] >= DAY * SECOND);
}

#define both_ways(test)                                                   \
    {#test "/threaded", test, start_at_origin, close_rig, NULL},          \
    {                                                                     \
#test "/caller_driven", test, start_at_origin, close_rig, &driven \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        both_ways(the_kernel_is_asked_to_report_steps),
        both_ways(each_suspend_is_followed),
        both_ways(a_step_back_repeats_no_slot_and_moves_no_delay),
        both_ways(a_job_that_comes_after_a_time_with_none_is_followed_too),
        both_ways(a_correction_owes_no_slot_but_a_run_at_job_runs),
        both_ways(where_the_two_look_alike_a_step_forward_counts_as_a_suspend),
        both_ways(a_job_filed_between_a_step_and_its_undoing_is_on_time),
        both_ways(a_suspend_that_a_step_back_undoes_runs_nothing),
        both_ways(a_step_back_finds_an_earlier_slot),
        both_ways(drift_does_not_starve_a_job_that_has_a_skip),
        both_ways(a_job_that_wakes_just_before_its_slot_runs_once_and_not_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
