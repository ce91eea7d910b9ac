/* What a scheduler with nothing to do costs, counted in context switches and thread starts. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "tests/scheduled/rig.h"

typedef struct {
    int threads, awake;
    long switches;
} activity;

static void add_thread(activity *total, FILE *status)
{
    char line[256];
    if (!fgets(line, sizeof line, status) || strncmp(line, "Name:\thorae", 11) != 0)
        return;
    total->threads++;
    while (fgets(line, sizeof line, status)) {
        const char *const switches = strstr(line, "ctxt_switches:");
        if (switches)
            total->switches += strtol(switches + strlen("ctxt_switches:"), NULL, 10);
        total->awake += strncmp(line, "State:\tR", 8) == 0;
    }
}

/* Of the library's threads only: a sanitizer has its own. */
static activity measure(void)
{
    activity total = {0};
    DIR *const tasks = opendir("/proc/self/task");
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        char path[320];
        (void)snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
        FILE *const status = entry->d_name[0] != '.' ? fopen(path, "r") : NULL;
        if (status) {
            add_thread(&total, status);
            (void)fclose(status);
        }
    }
    if (tasks)
        closedir(tasks);
    return total;
}

/* Whether this many threads sleep through that time, while `meanwhile` is repeated. */
static bool stays_quiet_for(int64_t time, int threads, void (*meanwhile)(void))
{
    const activity before = measure();
    if (before.threads != threads || before.awake > 0)
        return false;
    for (const int64_t until = horae_clock_now(NULL).ns + time; keep_waiting(until);)
        if (meanwhile)
            meanwhile();
    const activity after = measure();
    return after.threads == threads && after.awake == 0 && after.switches == before.switches;
}

static bool stays_quiet(int threads, void (*meanwhile)(void))
{
    return stays_quiet_for(250 * MS, threads, meanwhile);
}

static void with_nothing_to_fire_nobody_wakes(void **state)
{
    (void)state;
    START_REAL(.threads = 3);
    assert_ok(horae_executor_prestart(rig.executor));
    logbook *const log = JOB(PLAIN, .trigger = HORAE_TRIGGER_FIXED_RATE, .period = horae_ms(1));
    assert_eventually(log->record.runs >= 3);
    assert_ok(horae_series_pause(log->future));
    assert_eventually(stays_quiet(3, NULL));
}

static void distant_timers_and_wall_jobs_wake_nobody(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    once(PLAIN, HOUR);
    on_cron(PLAIN, "0 0 0 1 1 * 2199");
    on_cron(PLAIN, "0 0 0 2 1 * 2199");
    assert_eventually(stays_quiet(3, NULL)); /* one thread watches for steps */
    destroy_scheduler();
    assert_eventually(measure().threads == 0);
}

/* The portable build looks for steps once a second, for as long as it has a wall job. */
static void nobody_looks_for_steps_once_the_wall_jobs_are_gone(void **state)
{
    (void)state;
    for (int driven = 0; driven <= 1; driven++) {
        START_REAL(.threads = !driven, .caller_driven = driven);
        once(PLAIN, HOUR);
        assert_ok(horae_future_cancel_and_wait(on_cron(PLAIN, "0 0 0 1 1 * 2199")->future));
        assert_eventually(stays_quiet_for(1250 * MS, driven ? PORTABLE : 2, NULL));
        close_rig(NULL);
    }
}

static void set_and_cancel_a_timeout(void)
{
    horae_future *future;
    static probe record;
    assert_ok(horae_schedule(rig.scheduler, probe_task(&record), horae_hours(2), &future));
    horae_future_cancel(future);
    horae_future_release(future);
}

static void timeouts_behind_the_earliest_deadline_wake_nobody(void **state)
{
    (void)state;
    START_REAL(.threads = 2);
    once(PLAIN, HOUR);
    assert_ok(horae_executor_prestart(rig.executor));
    assert_eventually(stays_quiet(2, set_and_cancel_a_timeout));
}

static void count_start(void *starts)
{
    ++*(atomic_int *)starts;
}

static void threads_that_may_time_out_and_a_distant_timer_leave_one_sleeper(void **state)
{
    (void)state;
    static atomic_int starts;
    START_REAL(.threads = 4, .keep_alive = horae_ms(1),
               .thread = {.on_start = count_start, .context = &starts});
    logbook *const distant = once(PLAIN, HOUR);
    assert_ok(horae_executor_prestart(rig.executor));
    assert_eventually(stays_quiet(1, NULL));
    const int settled = starts;
    assert_eventually(stays_quiet(1, NULL));
    assert_int_equal(starts, settled);

    horae_future_cancel(distant->future);
    assert_eventually(measure().threads == 0);
    logbook *const later = JOB(PLAIN, .delay = horae_ms(20));
    await_done(later);
    assert_true(starts > settled);
}

static atomic_int slack_seen;

static int timer_slack(void)
{
    return prctl(PR_GET_TIMERSLACK, 0UL, 0UL, 0UL, 0UL);
}

static void read_slack(logbook *self, horae_run *run)
{
    (void)self;
    (void)run;
    slack_seen = timer_slack();
}

static void tasks_have_the_timer_slack_of_the_program(void **state)
{
    (void)state;
    const int slack = timer_slack();
    if (slack <= 1)
        skip(); /* an emulator that does not pass the call on */
    START_REAL(.threads = 1);
    for (int i = 0; i < 5; i++) {
        logbook *const log = JOB(LOG(.during = read_slack), .delay = horae_ms(3));
        await_done(log);
        assert_int_equal(slack_seen, slack);
    }
    assert_int_equal(timer_slack(), slack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(with_nothing_to_fire_nobody_wakes),
        rig_test(distant_timers_and_wall_jobs_wake_nobody),
        rig_test(nobody_looks_for_steps_once_the_wall_jobs_are_gone),
        rig_test(timeouts_behind_the_earliest_deadline_wake_nobody),
        rig_test(threads_that_may_time_out_and_a_distant_timer_leave_one_sleeper),
        rig_test(tasks_have_the_timer_slack_of_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
