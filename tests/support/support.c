#include "tests/support/support.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129 };

int64_t patience_ends(void)
{
    return horae_clock_now(NULL).ns + horae_seconds(120).ns;
}

bool keep_waiting(int64_t give_up)
{
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    return horae_clock_now(NULL).ns < give_up;
}

void gate_pass(test_gate *gate)
{
    gate->arrived++;
    while (!gate->is_open)
        syscall(SYS_futex, &gate->is_open, FUTEX_WAIT_PRIVATE, 0, NULL);
}

void gate_open(test_gate *gate)
{
    gate->is_open = true;
    syscall(SYS_futex, &gate->is_open, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void gate_await(const test_gate *gate, int count)
{
    assert_eventually(gate->arrived >= count);
}

int this_thread_id(void)
{
    return (int)syscall(SYS_gettid);
}

int succeed(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    return 0;
}

void count_call(void *counter)
{
    ++*(atomic_int *)counter;
}

void pass_gate(void *gate)
{
    gate_pass(gate);
}

pthread_t spawn(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, arg), 0);
    return thread;
}

static int run_probe(void *arg, horae_run *run)
{
    probe *const record = arg;
    if (record->finishes > 0)
        record->out_of_order = true;
    record->runs++;
    if (record->gate)
        gate_pass(record->gate);
    return record->gives_up && horae_run_should_stop(run) ? -1 : record->error;
}

static void finish_probe(void *arg, horae_status outcome, int error)
{
    probe *const record = arg;
    record->outcome = outcome;
    record->finished_error = error;
    record->finishes++;
}

static void clean_up_probe(void *arg)
{
    probe *const record = arg;
    if (record->finishes == 0)
        record->out_of_order = true;
    record->cleanups++;
}

horae_task probe_task(probe *record)
{
    return (horae_task){
        .fn = run_probe, .arg = record, .finished = finish_probe, .cleanup = clean_up_probe};
}

void assert_ended(const probe *record, int runs, horae_status outcome)
{
    assert_int_equal(record->runs, runs);
    assert_int_equal(record->finishes, 1);
    assert_int_equal(record->cleanups, 1);
    assert_status(record->outcome, outcome);
    assert_false(record->out_of_order);
}

void assert_untouched(const probe *record)
{
    assert_int_equal(record->runs, 0);
    assert_int_equal(record->finishes, 0);
    assert_int_equal(record->cleanups, 0);
}

horae_status await_and_release(horae_future *future)
{
    const horae_status status = horae_future_get(future, HORAE_FOREVER, NULL);
    horae_future_release(future);
    return status;
}

horae_executor *new_executor(horae_executor_options options)
{
    horae_executor *executor;
    assert_ok(horae_executor_create(&options, &executor));
    return executor;
}

horae_scheduler *new_scheduler(horae_scheduler_options options)
{
    horae_scheduler *scheduler;
    assert_ok(horae_scheduler_create(&options, &scheduler));
    return scheduler;
}

horae_clock *new_clock(int64_t unix_seconds)
{
    horae_clock *clock;
    assert_ok(horae_clock_create((horae_wall_time){horae_seconds(unix_seconds).ns}, &clock));
    return clock;
}

int thread_count(void)
{
    DIR *const tasks = opendir("/proc/self/task");
    if (!tasks)
        return -1;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

bool is_emulated(void)
{
    return getenv("HORAE_TEST_EMULATED") != NULL;
}

uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *const text = getenv(variable);
    if (!text)
        return otherwise;
    char *end;
    const uint64_t number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end != '\0') {
        (void)fprintf(stderr, "%s must be a whole number\n", variable);
        exit(2);
    }
    return number;
}

static char captured[16 << 10];

static void capture_line(void *text, const char *line)
{
    const size_t length = strlen(text);
    (void)snprintf((char *)text + length, sizeof captured - length, "%s\n", line);
}

void capture_log(void)
{
    captured[0] = '\0';
    horae_set_log(capture_line, captured);
}

const char *end_capture(void)
{
    horae_set_log(NULL, NULL);
    return captured;
}
