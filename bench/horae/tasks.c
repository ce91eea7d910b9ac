/* horae's tasks, through the public API, with default options apart from the thread count. */
#include "contender.h"
#include "programs.h"

#include <stdlib.h>
#include <string.h>

const program *const contender_programs[] = {
    pool_programs, strand_programs, pending_programs, firing_programs,  connection_programs,
    load_programs, cron_programs,   series_programs,  promise_programs, NULL,
};

static horae_executor *executor;
static horae_scheduler *scheduler;

/* With `by_wall_clock`, how far the wall clock is ahead of the harness's; else 0. */
static int64_t wall_offset;

void contender_await(sem_t *done)
{
    sem_wait(done);
}

void pool_start(unsigned workers)
{
    horae_executor_options options = horae_fixed_pool(workers);
    options.queue_capacity = (size_t)param("capacity");
    if (options.queue_capacity > 0)
        options.rejection = param("caller_runs") ? HORAE_REJECT_CALLER_RUNS : HORAE_REJECT_BLOCK;
    require_ok(horae_executor_create(&options, &executor));
}

static int count_task(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    task_ran();
    return 0;
}

void pool_execute(void)
{
    static const horae_task task = {.fn = count_task};
    require_ok(horae_execute(executor, task));
}

static int increment(void *arg, horae_run *run)
{
    horae_run_set_result(run, (void *)((intptr_t)arg + 1), NULL);
    return 0;
}

int64_t pool_round_trip(int64_t value)
{
    horae_task task = {.fn = increment, .arg = (void *)(intptr_t)value};
    horae_future *future;
    void *result;
    require_ok(horae_submit(executor, task, &future));
    require_ok(horae_future_get(future, HORAE_FOREVER, &result));
    horae_future_release(future);
    return (intptr_t)result;
}

static horae_group **groups;

void strands_start(unsigned count)
{
    groups = calloc(count, sizeof(horae_group *));
    require(groups != NULL, "there is memory");
    for (unsigned i = 0; i < count; i++)
        require_ok(
            horae_group_create(executor, &(horae_group_options){.ordered = true}, &groups[i]));
}

static int run_in_strand(void *arg, horae_run *run)
{
    (void)run;
    const uint64_t both = (uintptr_t)arg;
    strand_task_ran((unsigned)(both >> 32), (uint32_t)both);
    return 0;
}

void strand_execute(unsigned strand, uint32_t number)
{
    const horae_task task = {.fn = run_in_strand,
                             .arg = (void *)(uintptr_t)((uint64_t)strand << 32 | number)};
    require_ok(horae_group_submit(groups[strand], task, NULL));
}

void timers_start(unsigned workers)
{
    scheduler = new_scheduler(workers);
    if (param("by_wall_clock"))
        wall_offset = horae_clock_wall(NULL).unix_ns - now_ns();
}

static int count_expiry(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    timer_expired();
    return 0;
}

const int64_t slot_size = sizeof(horae_future *);
const int64_t probe_size = 0;

void timer_schedule(void *slot, int64_t delay)
{
    static const horae_task task = {.fn = count_expiry};
    require_ok(horae_schedule(scheduler, task, horae_ns(delay), slot));
}

bool timer_cancel(void *slot)
{
    horae_future *future = *(horae_future **)slot;
    bool prevented = horae_future_cancel(future) == HORAE_CANCEL_PREVENTED;
    horae_future_release(future);
    return prevented;
}

bool timer_reset(void *slot, int64_t delay)
{
    return horae_future_reschedule(*(horae_future **)slot, horae_ns(delay)) == HORAE_OK;
}

static int record_probe(void *arg, horae_run *run)
{
    (void)run;
    probe_fired((intptr_t)arg);
    return 0;
}

void probe_schedule(void *probe, int64_t delay, int64_t due)
{
    (void)probe;
    horae_task task = {.fn = record_probe, .arg = (void *)(intptr_t)due};
    if (wall_offset != 0)
        require_ok(horae_schedule_at(scheduler, task, (horae_wall_time){due + wall_offset}, NULL));
    else
        require_ok(horae_schedule(scheduler, task, horae_ns(delay), NULL));
}

static int tick(void *slot, horae_run *run)
{
    (void)run;
    series_ticked(slot);
    return 0;
}

void series_start(void *slot, int64_t first, int64_t period)
{
    const horae_task task = {.fn = tick, .arg = slot};
    const char *const form = param_text("form");
    if (strcmp(form, "rate") == 0) {
        require_ok(
            horae_schedule_at_fixed_rate(scheduler, task, horae_ns(first), horae_ns(period), slot));
    } else if (strcmp(form, "delay") == 0) {
        require_ok(horae_schedule_with_fixed_delay(scheduler, task, horae_ns(first),
                                                   horae_ns(period), slot));
    } else {
        require(strcmp(form, "cron") == 0, "form is rate, delay or cron");
        require_ok(horae_schedule_cron(scheduler, task, "30 4 29 2 *", NULL, slot));
    }
}

static int expire_timeout(void *slot, horae_run *run)
{
    (void)run;
    timeout_expired(slot);
    return 0;
}

void timeout_open(void *slot, int64_t length)
{
    horae_task task = {.fn = expire_timeout, .arg = slot};
    require_ok(horae_schedule(scheduler, task, horae_ns(length), slot));
}

bool timeout_restart(void *slot, int64_t length)
{
    return timer_reset(slot, length);
}

void timeout_close(void *slot)
{
    timer_cancel(slot);
}

void timeouts_turn(void)
{
}
