#include "tests/scheduled/rig.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

test_rig rig;

static logbook logbooks[256];
static size_t logbook_count;
static horae_cron *parsed;

static void note_failure(void *context, const horae_run_info *run)
{
    (void)context;
    const int index = rig.reports++;
    if (index < MOST_LOGGED) {
        rig.reported_error[index] = run->error;
        rig.reported_streak[index] = (int64_t)run->streak;
    }
}

void start_rig(horae_scheduler_options options)
{
    if (!options.hooks.failed)
        options.hooks.failed = note_failure;
    rig.clock = options.clock;
    rig.scheduler = new_scheduler(options);
    rig.executor = horae_scheduler_executor(rig.scheduler);
}

void destroy_scheduler(void)
{
    horae_scheduler_destroy(rig.scheduler);
    rig.scheduler = NULL;
    rig.executor = NULL;
}

int close_rig(void **state)
{
    (void)state;
    horae_executor_shutdown_now(rig.executor);
    gate_open(&rig.gate);
    destroy_scheduler();
    int faults = 0;
    for (; logbook_count > 0; logbook_count--) {
        logbook *const log = &logbooks[logbook_count - 1];
        faults += log->overlapped || log->record.out_of_order;
        faults += log->future && (!horae_future_is_done(log->future) || log->record.cleanups != 1);
        horae_future_release(log->future);
        log->future = NULL;
    }
    horae_clock_destroy(rig.clock);
    horae_cron_destroy(parsed);
    parsed = NULL;
    rig = (test_rig){0};
    return faults;
}

logbook *new_logbook(const logbook *script)
{
    assert_true(logbook_count < COUNT_OF(logbooks));
    return memcpy(&logbooks[logbook_count++], script, sizeof *script);
}

static int scripted_error(const char *errors, size_t index)
{
    return errors ? errors[index < strlen(errors) ? index : strlen(errors) - 1] - '0' : 0;
}

static int follow_script(void *arg, horae_run *run)
{
    logbook *const log = arg;
    if (log->inside++ > 0)
        log->overlapped = true;
    const int index = log->record.runs;
    const int row = index < MOST_LOGGED ? index : MOST_LOGGED - 1;
    const int64_t slot = horae_run_slot(run).unix_ns;
    log->turn = rig.turns++;
    log->start[row] = horae_clock_now(rig.clock).ns;
    log->wall[row] = horae_clock_wall(rig.clock).unix_ns - ORIGIN * SECOND;
    log->slot[row] = slot != 0 ? slot - ORIGIN * SECOND : 0;
    log->missed[row] = (int64_t)horae_run_missed(run);
    log->attempt[row] = horae_run_attempt(run);

    int error = probe_task(&log->record).fn(&log->record, run);
    if (log->during)
        log->during(log, run);
    const int64_t takes = index == 0 && log->first_takes ? log->first_takes : log->takes;
    if (takes > 0 && horae_run_sleep(run, horae_seconds(takes)) == HORAE_INTERRUPTED) {
        log->interruptions++;
        error = log->stubborn ? 0 : GAVE_UP;
    }
    log->end[row] = horae_clock_now(rig.clock).ns;
    log->inside--;
    return error != 0 ? error : scripted_error(log->errors, (size_t)index);
}

horae_task task_of(logbook *log)
{
    horae_task task = probe_task(&log->record); /* the first member, so `arg` serves both */
    task.fn = follow_script;
    task.name = log->name;
    return task;
}

horae_task body_of(logbook *log)
{
    return (horae_task){.fn = follow_script, .arg = log};
}

logbook *add_job(logbook *log, horae_job_options options)
{
    assert_ok(horae_schedule_job(rig.scheduler, task_of(log), &options, &log->future));
    return log;
}

logbook *once(logbook *log, int64_t delay)
{
    assert_ok(horae_schedule(rig.scheduler, task_of(log), horae_seconds(delay), &log->future));
    return log;
}

logbook *at_rate(logbook *log, int64_t initial_delay, int64_t period)
{
    assert_ok(horae_schedule_at_fixed_rate(rig.scheduler, task_of(log),
                                           horae_seconds(initial_delay), horae_seconds(period),
                                           &log->future));
    return log;
}

logbook *with_delay(logbook *log, int64_t initial_delay, int64_t delay)
{
    assert_ok(horae_schedule_with_fixed_delay(rig.scheduler, task_of(log),
                                              horae_seconds(initial_delay), horae_seconds(delay),
                                              &log->future));
    return log;
}

logbook *on_cron(logbook *log, const char *expression)
{
    assert_ok(horae_schedule_cron(rig.scheduler, task_of(log), expression, "UTC", &log->future));
    return log;
}

logbook *at_wall(logbook *log, int64_t since_origin)
{
    assert_ok(
        horae_schedule_at(rig.scheduler, task_of(log), wall_time(since_origin), &log->future));
    return log;
}

const horae_cron *utc_cron(const char *expression)
{
    horae_cron_destroy(parsed);
    assert_ok(horae_cron_parse(expression, &(horae_cron_options){.zone = "UTC"}, &parsed, NULL));
    return parsed;
}

horae_wall_time wall_time(int64_t since_origin)
{
    return (horae_wall_time){(ORIGIN + since_origin) * SECOND};
}

void advance_ns(int64_t ns)
{
    assert_ok(horae_clock_advance(rig.clock, horae_ns(ns)));
}

void advance(int64_t seconds)
{
    advance_ns(seconds * SECOND);
}

void jump(int64_t seconds)
{
    assert_ok(horae_clock_jump(rig.clock, horae_seconds(seconds)));
}

void set_wall(int64_t since_origin)
{
    assert_ok(horae_clock_set_wall(rig.clock, wall_time(since_origin)));
}

void suspend(int64_t seconds)
{
    assert_ok(horae_clock_suspend(rig.clock, horae_seconds(seconds)));
}

size_t run_due(size_t limit)
{
    size_t ran = SIZE_MAX;
    assert_ok(horae_scheduler_run_due(rig.scheduler, limit, &ran));
    return ran;
}

bool is_readable(int fd)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    return poll(&wanted, 1, 0) == 1 && wanted.revents == POLLIN;
}

horae_job_info info_of(const logbook *log)
{
    horae_job_info info;
    assert_ok(horae_future_info(log->future, &info));
    return info;
}

void check_values(const int64_t *actual, int count, int64_t unit, const int64_t *expected,
                  int expected_count, const char *file, int line)
{
    bool same = count == expected_count;
    for (int i = 0; same && i < count; i++)
        same = actual[i] == expected[i] * unit;
    if (same)
        return;
    print_error("%d values were logged:", count);
    for (int i = 0; i < count && i < MOST_LOGGED; i++)
        print_error(" %" PRId64 "%s", actual[i] / unit, actual[i] % unit ? "+" : "");
    print_error("\n");
    _fail(file, line);
}

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

int64_t allocated_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (int64_t)__sanitizer_get_current_allocated_bytes();
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
    return (int64_t)mallinfo2().uordblks;
#else
    return 0;
#endif
}

int64_t footprint(void)
{
    if (is_emulated()) /* the mappings would be the emulator's */
        return allocated_bytes();
    char pages[128] = "";
    const int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    assert_true(read(statm, pages, sizeof pages - 1) > 0);
    close(statm);
    return allocated_bytes() + strtoll(pages, NULL, 10) * sysconf(_SC_PAGESIZE);
}
