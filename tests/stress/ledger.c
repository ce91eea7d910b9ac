/* An entry's life, as its task's callbacks see it. */
#include "tests/stress/ledger.h"

#include <sched.h>
#include <stdlib.h>

static void *allocate(size_t size)
{
    void *const block = malloc(size);
    REQUIRE(block);
    return block;
}

entry *new_entry(entry_kind kind)
{
    entry *const record = allocate(sizeof *record);
    *record = (entry){.kind = kind,
                      .seed = roll_seed(),
                      .created = now_ns(),
                      .mover = PTHREAD_MUTEX_INITIALIZER,
                      .too_late_at = INT64_MAX,
                      .holders = 1};
    record->lingers = kind >= FIXED_RATE;
    ADD(this_round.entries, 1);
    return record;
}

static void free_entry(entry *record)
{
    free(record);
    /* Pairs with the wait at the end of the round. */
    atomic_fetch_sub_explicit(&this_round.entries, 1, memory_order_release);
}

void *new_result(void)
{
    ADD(this_round.results, 1);
    return allocate(1);
}

void destroy_result(void *result)
{
    free(result);
    REQUIRE(atomic_fetch_sub_explicit(&this_round.results, 1, memory_order_release) > 0);
}

bool is_series(const entry *record)
{
    return record->kind >= FIXED_RATE && record->kind <= CRON;
}

static void require_pool_alive(const entry *record)
{
    REQUIRE(record->off_pool || record->in_batch || record->handed_over ||
            !PEEK(this_round.terminated));
}

static bool has_cause_to_stop(const entry *record)
{
    return PEEK(record->may_cancel) || record->in_batch || group_was_cancelled(record) ||
           PEEK(this_round.closing_began);
}

static bool has_cause_to_cancel(const entry *record)
{
    const horae_rejection rejection = this_round.plan.rejection;
    return has_cause_to_stop(record) || record->handed_over || rejection == HORAE_REJECT_DISCARD ||
           rejection == HORAE_REJECT_DISCARD_OLDEST;
}

/* A deferred run whose future was cancelled has one of two errors, by who did that. */
bool is_last_error(const entry *record, int error)
{
    if (record->must_time_out && !has_cause_to_stop(record))
        return error == HORAE_TIMED_OUT;
    return error == record->last_error || (record->may_time_out && error == HORAE_TIMED_OUT);
}

/* ---- the run ---- */

/* A one-shot can be moved at this very moment, so close_entry checks its time. */
static void check_time(entry *record, const horae_run *run)
{
    record->started = now_ns();
    if (PEEK(record->disturbed))
        return;
    if (horae_run_attempt(run) > 1 || record->snoozed) {
        REQUIRE(record->started >= record->next_attempt);
    } else if (record->kind == CRON || record->kind == RUN_AT) {
        check_slot(record, run);
    } else if (is_series(record)) {
        record->next_tick += (int64_t)horae_run_missed(run) * record->period;
        REQUIRE(record->started >= record->next_tick);
        record->next_tick += record->period;
    }
}

static void begin_run(entry *record, const horae_run *run)
{
    REQUIRE(!atomic_exchange_explicit(&record->running, true, memory_order_relaxed));
    REQUIRE(record->finishes == 0 && !record->taken_back && !PEEK(record->asking));
    REQUIRE(record->runs++ == 0 || record->kind >= RETRY);
    REQUIRE(horae_run_attempt(run) == 1 || !record->refused_retry);
    ADD(record->runs_begun, 1);
    record->may_time_out = record->must_time_out = record->refused_retry = false;
    record->retry_after = NOW;
    enter_groups(record);
    if (horae_run_attempt(run) == 1)
        count_tick(record);
    require_pool_alive(record);
    /* The run that a cancel or an end found in progress may only now have got here. */
    const bool stopping = atomic_load(&record->stopping);
    if (stopping || PEEK(record->ending))
        REQUIRE(record->runs_after_last++ == 0);
    REQUIRE(!stopping || horae_run_should_stop(run));
    REQUIRE(horae_future_is_done(horae_run_source(run)) == (record->kind == CONTINUATION));
    check_time(record, run);
    REQUIRE(!record->snoozed || horae_run_attempt(run) == 1);
    record->snoozed = false;
}

static void on_stop(void *arg)
{
    entry *const record = arg;
    REQUIRE(PEEK(record->running));
    REQUIRE(ADD(record->hook_calls, 1) == 0);
}

static int wait_under_hook(entry *record, horae_run *run)
{
    POKE(record->hook_calls, 0);
    REQUIRE(horae_run_on_stop(run, on_stop, record) == HORAE_OK);
    if (record->has_limit && !this_round.clock) {
        while (PEEK(record->hook_calls) == 0)
            sched_yield();
    }
    const horae_status slept = horae_run_sleep(run, record->has_limit ? HORAE_FOREVER : soon());
    REQUIRE(slept == HORAE_OK ? !record->has_limit : slept == HORAE_INTERRUPTED);
    REQUIRE(slept == HORAE_OK || horae_run_should_stop(run));
    REQUIRE(horae_run_on_stop(run, NULL, NULL) == HORAE_OK);
    return slept == HORAE_OK ? 0 : -1;
}

static void meddle_with_self(entry *record)
{
    const horae_status moved = horae_future_reschedule(record->future, soon());
    REQUIRE(moved == HORAE_TOO_LATE || moved == HORAE_INVALID);
    REQUIRE(horae_future_get(record->future, HORAE_FOREVER, NULL) == HORAE_DEADLOCK);
    if (one_in(2)) {
        cancel_entry(record);
        REQUIRE(horae_future_cancel_and_wait(record->future) == HORAE_DEADLOCK);
    }
}

static void call_back_in(void)
{
    if (!borrow_pool())
        return;
    if (!this_round.blocks_for_ever)
        submit_and_forget();
    if (PEEK(this_round.closing_began))
        close_pool();
    return_pool();
}

static int act(entry *record, horae_run *run)
{
    if (record->destroys == DESTROY_IN_TASK)
        destroy_pool();
    if (record->jams)
        sit_in_jam(run);
    if (one_in(16))
        wait_for_own_group(record);
    if (record->group && one_in(32))
        throttle_group(record);
    if (one_in(8))
        horae_run_set_result(run, new_result(), destroy_result);
    if (one_in(32))
        call_back_in();
    if (record->future && one_in(32))
        meddle_with_self(record);
    if (one_in(this_round.plan.brisk ? 4096 : record->group ? 8 : 32))
        sched_yield();
    if (one_in(record->has_limit ? 8 : this_round.plan.brisk ? 8192 : 64))
        return wait_under_hook(record, run);
    return one_in(record->kind == RETRY ? 2 : 8) ? 1 + (int)roll(100) : 0;
}

void end_run(entry *record, const horae_run *run, int error)
{
    REQUIRE(!atomic_load(&record->stopping) || horae_run_should_stop(run));
    record->last_error = error;
    record->errors += error != 0 && !record->snoozed;
    if (record->kind == FIXED_DELAY)
        record->next_tick = now_ns() + record->period;
    record->next_attempt = now_ns();
    REQUIRE(!PEEK(record->prevented));
    leave_groups(record);
    POKE(record->running, false);
}

/* The test's thread drives a scheduler until it is destroyed, so no other thread may do that. */
static bool may_defer(const entry *record)
{
    return record->destroys != DESTROY_IN_CLEANUP || !this_round.plan.driven;
}

static int snooze(entry *record, horae_run *run)
{
    const horae_duration wait = soon();
    horae_run_snooze(run, wait);
    record->snoozed = true;
    end_run(record, run, 1);
    record->next_attempt += wait.ns;
    return 1;
}

static int run_entry(void *arg, horae_run *run)
{
    entry *const record = arg;
    begin_run(record, run);
    seed_thread(record->seed + record->runs);
    const int error = act(record, run);
    if (one_in(this_round.plan.brisk ? 256 : 4))
        horae_run_explain(run, "explained");
    if (record->snoozes && record->runs == 1)
        return snooze(record, run);
    if (may_defer(record) && one_in(this_round.plan.brisk ? 256 : 5)) {
        defer_run(record, run);
        return 0;
    }
    end_run(record, run, error);
    return error;
}

/* ---- the end ---- */

static void count_runs(const entry *record, horae_status outcome)
{
    /* A run that gives up on being cancelled has not failed, and is the last. */
    const bool doubtful = record->last_error != 0 && !record->snoozed && outcome != HORAE_FAILED &&
                          has_cause_to_stop(record);
    ADD(this_round.runs, record->runs);
    ADD(this_round.failed_runs, record->errors - doubtful);
    ADD(this_round.maybe_failed_runs, doubtful && record->kind >= RETRY);
}

static void count_outcome(entry *record, horae_status outcome)
{
    record->outcome = outcome;
    if (record->off_pool || record->handed_over)
        return;
    count_runs(record, outcome);
    if (outcome == HORAE_OK)
        ADD(this_round.completed, 1);
    else if (outcome == HORAE_FAILED)
        ADD(this_round.failed, 1);
    else if (record->in_batch)
        ADD(this_round.maybe_cancelled, 1);
    else
        ADD(this_round.cancelled, 1);
}

static void finish_entry(void *arg, horae_status outcome, int error)
{
    entry *const record = arg;
    REQUIRE(!PEEK(record->running) && !PEEK(record->asking) && !record->taken_back);
    REQUIRE(record->finishes++ == 0);
    if (outcome == HORAE_OK) {
        REQUIRE(is_last_error(record, error));
        if (is_series(record))
            check_series_ran_out(record);
        REQUIRE(is_series(record) || (record->runs > 0 && record->last_error == 0));
    } else if (outcome == HORAE_FAILED) {
        REQUIRE(error != 0 && is_last_error(record, error));
    } else {
        REQUIRE(outcome == HORAE_CANCELLED && has_cause_to_cancel(record));
        REQUIRE(is_series(record) || record->runs == 0 || record->last_error != 0);
    }
    finish_in_order(record, outcome);
    count_outcome(record, outcome);
}

static void clean_up_entry(void *arg)
{
    entry *const record = arg;
    REQUIRE(record->finishes == 1);
    if (record->destroys == DESTROY_IN_CLEANUP)
        destroy_pool();
    if (one_in(64))
        call_back_in();
    require_pool_alive(record);
    REQUIRE(record->handed_over || !horae_future_is_done(record->future));
    give_up_turn(record);
    REQUIRE(ADD(record->cleanups, 1) == 0);
    if (record->forgotten)
        close_entry(record);
}

horae_task task_of(entry *record)
{
    return (horae_task){.fn = run_entry,
                        .arg = record,
                        .finished = finish_entry,
                        .cleanup = clean_up_entry,
                        .name = one_in(16) ? "entry" : NULL,
                        .priority = (int)roll(4)};
}

bool take_entry_back(void *context, const horae_task *task)
{
    (void)context;
    REQUIRE(task->fn == run_entry);
    entry *const record = task->arg;
    REQUIRE(!PEEK(record->running) && record->finishes == 0 && !record->taken_back);
    if (one_in(2))
        return false;
    record->taken_back = true;
    give_up_turn(record);
    count_outcome(record, HORAE_CANCELLED);
    if (record->forgotten)
        close_entry(record);
    return true;
}

horae_status handle_rejection(void *context, const horae_rejected_task *rejected)
{
    (void)context;
    REQUIRE(rejected->task.fn == run_entry);
    if (one_in(2))
        return HORAE_REJECTED;
    entry *const record = rejected->task.arg;
    record->handed_over = true;
    ADD(this_round.refused, 1);
    finish_entry(record, HORAE_CANCELLED, 0);
    clean_up_entry(record);
    return HORAE_OK;
}

/* ---- the books ---- */

static bool has_cause_to_refuse(const entry *record, horae_status status)
{
    const horae_rejection rejection = this_round.plan.rejection;
    if (status == HORAE_SHUT_DOWN)
        return PEEK(this_round.closing_began);
    if (status == HORAE_REJECTED && group_may_be_full(record))
        return true;
    if (!this_round.plan.bounded)
        return false;
    if (rejection == HORAE_REJECT_BLOCK)
        return status == HORAE_INTERRUPTED ||
               (status == HORAE_TIMED_OUT && !this_round.blocks_for_ever);
    return status == HORAE_REJECTED &&
           (rejection == HORAE_REJECT_ABORT || rejection == HORAE_REJECT_CUSTOM ||
            (rejection == HORAE_REJECT_CALLER_RUNS && (this_round.plan.timed || record->group)));
}

void book(entry *record, bool forgotten, horae_status status)
{
    if (status == HORAE_OK) {
        ADD(this_round.accepted, 1);
        if (!forgotten)
            post(record);
        return;
    }
    REQUIRE(has_cause_to_refuse(record, status));
    REQUIRE(!record->future && record->runs == 0 && record->finishes == 0);
    ADD(this_round.refused, 1);
    free_entry(record);
}

void audit_done(entry *record)
{
    REQUIRE(horae_future_is_done(record->future));
    void *result;
    const horae_status outcome = horae_future_get(record->future, horae_ns(0), &result);
    REQUIRE(!PEEK(record->prevented) || outcome == HORAE_CANCELLED);
    if (record->kind < PROMISE) {
        REQUIRE(PEEK(record->cleanups) == !record->taken_back);
        REQUIRE(outcome == record->outcome);
    } else if (record->kind == ALL && outcome != HORAE_CANCELLED) {
        REQUIRE(horae_future_is_done(record->parts[0]) && horae_future_is_done(record->parts[1]));
    } else if (record->kind == ANY && outcome != HORAE_CANCELLED) {
        REQUIRE(result == record->parts[0] || result == record->parts[1]);
        REQUIRE(horae_future_get(result, horae_ns(0), NULL) == outcome);
    }
}

void close_entry(entry *record)
{
    if (record->kind < PROMISE)
        REQUIRE(PEEK(record->cleanups) == !record->taken_back);
    if (record->kind == ONE_SHOT && record->runs > 0)
        REQUIRE(record->started >= record->not_before && record->too_late_at >= record->not_before);
    if (record->kind <= RETRY && PEEK(record->found_running))
        REQUIRE(record->runs > 0);
    if (record->kind == PROMISE) {
        const horae_status outcome = horae_future_get(record->future, horae_ns(0), NULL);
        REQUIRE(PEEK(record->completions) == (outcome != HORAE_CANCELLED));
    }
    horae_future_release(record->parts[0]);
    horae_future_release(record->parts[1]);
    horae_future_release(record->future);
    free_entry(record);
}
