#include "tests/executor/support.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sleep_until_stopped(void *gate_to_pass_first, horae_run *run)
{
    if (gate_to_pass_first)
        gate_pass(gate_to_pass_first);
    return (int)horae_run_sleep(run, HORAE_FOREVER);
}

static void open_gate(void *gate)
{
    gate_open(gate);
}

int wait_for_own_hook(void *gate, horae_run *run)
{
    horae_run_on_stop(run, open_gate, gate);
    gate_pass(gate);
    return 1;
}

horae_future *submit(horae_executor *pool, horae_task task)
{
    horae_future *future;
    assert_ok(horae_submit(pool, task, &future));
    return future;
}

horae_future *then_on(horae_future *source, horae_executor *pool, horae_task task)
{
    horae_future *future;
    assert_ok(horae_future_then(source, pool, task, &future));
    return future;
}

horae_status run_on(horae_executor *pool, horae_task task)
{
    return await_and_release(submit(pool, task));
}

void occupy(horae_executor *pool, blocker *busy, int count)
{
    const int before = busy->gate.arrived;
    if (before == 0)
        busy->record.gate = &busy->gate;
    for (int i = 1; i <= count; i++) {
        assert_ok(horae_execute(pool, probe_task(&busy->record)));
        gate_await(&busy->gate, before + i);
    }
}

void finish(horae_executor *pool, blocker *busy)
{
    gate_open(&busy->gate);
    horae_executor_destroy(pool);
    assert_int_equal(busy->record.cleanups, busy->gate.arrived);
}

static bool is_quiet(horae_stats stats)
{
    return stats.active_threads == 0 &&
           stats.submitted == stats.completed + stats.failed + stats.cancelled + stats.rejected;
}

void assert_totals(horae_executor *pool, uint64_t completed, uint64_t failed, uint64_t cancelled,
                   uint64_t rejected)
{
    assert_eventually(is_quiet(STATS(pool)));
    const horae_stats stats = STATS(pool);
    assert_int_equal(stats.completed, completed);
    assert_int_equal(stats.failed, failed);
    assert_int_equal(stats.cancelled, cancelled);
    assert_int_equal(stats.rejected, rejected);
    assert_int_equal(stats.queued, 0);
}

static void *make_call(void *arg)
{
    side_call *const side = arg;
    side->thread_id = this_thread_id();
    side->status = side->call(side->arg);
    side->returned = true;
    return NULL;
}

bool is_asleep(int thread_id)
{
    char text[128];
    (void)snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread_id);
    FILE *const file = fopen(text, "r");
    if (!file)
        return false;
    const bool asleep = fgets(text, sizeof text, file) && strstr(text, ") S ");
    (void)fclose(file);
    return asleep;
}

void start_blocking(side_call *side, horae_status (*call)(void *arg), void *arg)
{
    *side = (side_call){.call = call, .arg = arg};
    assert_int_equal(pthread_create(&side->thread, NULL, make_call, side), 0);
    assert_eventually(side->returned || is_asleep(side->thread_id));
    assert_false(side->returned);
}

horae_status join_call(side_call *side)
{
    assert_eventually(side->returned);
    assert_int_equal(pthread_join(side->thread, NULL), 0);
    return side->status;
}

void write_down(journal *book, char letter)
{
    book->text[book->length++] = letter;
}

static int write_entry(void *arg, horae_run *run)
{
    (void)run;
    const journal_entry *const entry = arg;
    write_down(entry->book, entry->letter);
    return 0;
}

horae_task journal_task(journal *book, char letter, int priority)
{
    journal_entry *const entry = &book->entries[book->tasks++];
    *entry = (journal_entry){book, letter};
    return (horae_task){.fn = write_entry, .arg = entry, .priority = priority};
}

int create_rationed(void *ration, pthread_t *thread, pthread_attr_t *attributes,
                    void *(*start)(void *), void *arg)
{
    atomic_int *const left = ration;
    if (*left == 0)
        return EAGAIN;
    --*left;
    return pthread_create(thread, attributes, start, arg);
}
