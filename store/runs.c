#include "store/runs.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "futures/report.h"
#include "scheduled/timeouts.h"
#include "store/database.h"

static const int64_t AFTER_REFUSAL = 250 * HR_MS;

void hr_claim_release(hr_claim *claim)
{
    if (--claim->holds == 0)
        hr_claim_free(claim);
}

/* In place of a failure hook. Of a series that goes on, only a streak's first failure is shown. */
static void print_failure(const hr_claim *claim, const char *explanation)
{
    enum { LONGEST_REASON = 300 };
    const hr_write *const write = &claim->write;
    const bool dead = write->action == HR_MARK_DEAD;
    if (!dead && claim->series.streak > 1)
        return;
    char kind[HR_ESCAPED_SIZE(HORAE_STORE_MAX_KIND)];
    char reason[HR_ESCAPED_SIZE(LONGEST_REASON)];
    char error[32] = "";
    hr_escape(claim->handler->kind, HORAE_STORE_MAX_KIND, true, kind);
    hr_escape(dead ? write->reason : "it goes on to its next slot", LONGEST_REASON, false, reason);
    if (!dead || write->progress.attempts > 0)
        (void)snprintf(error, sizeof error, " (last error %d)", (int)write->progress.last_error);
    char cause[HR_CAUSE_SIZE];
    hr_write_cause(explanation, cause);
    hr_log("job %" PRIu64 " of kind \"%s\" %s: %s%s%s", claim->info.id, kind,
           dead ? "is dead" : "failed", reason, error, cause);
}

/* No lock held. Tells the scheduler's failure hook, if the claim has a `failure`. */
static void report(const hr_claim *claim, const char *explanation)
{
    const hr_handler *const handler = claim->handler;
    const horae_hooks *const hooks = &handler->store->options.scheduler->pool.hooks;
    const horae_run_info info = {.name = handler->kind,
                                 .arg = handler->task.arg,
                                 .error = claim->failure,
                                 .explanation = explanation,
                                 .streak = claim->series.streak > 0 ? claim->series.streak : 1};
    if (claim->failure != 0 && hooks->failed)
        hooks->failed(hooks->context, &info);
    else if (claim->failure != 0)
        print_failure(claim, explanation);
}

/* Lock held. The claim is in no list. */
static void settle(horae_store *store, hr_claim *claim)
{
    if (claim->standing == HR_LEASE_LOST) {
        hr_claim_release(claim);
        return;
    }
    if (hr_list_empty(&store->settling))
        store->settling_since = hr_now();
    hr_list_append(&store->settling, &claim->link);
}

void hr_runs_add(horae_store *store, hr_claim *claim, bool runs)
{
    claim->holds = 1;
    claim->locked_until = HR_AT_ONCE;
    if (!runs) {
        settle(store, claim);
        return;
    }
    store->suspects += hr_claim_is_suspect(claim);
    claim->handler->held++;
    store->queued_count++;
    store->queued_bytes += hr_claim_bytes(claim);
    const bool urgent = hr_claim_is_suspect(claim) || claim->uncommitted;
    hr_list_append(urgent ? store->queued.next : &store->queued, &claim->link);
}

static void dequeue(horae_store *store, hr_claim *claim)
{
    hr_unlink(&claim->link);
    store->queued_count--;
    store->queued_bytes -= hr_claim_bytes(claim);
}

/* Lock held. For a claim that is no longer queued or running. */
static void let_go(horae_store *store, hr_claim *claim)
{
    store->suspects -= hr_claim_is_suspect(claim);
    claim->handler->held--;
    claim->handler->started -= claim->started;
    settle(store, claim);
}

void hr_runs_unqueue(horae_store *store, hr_claim *claim)
{
    dequeue(store, claim);
    hr_claim_give_back(claim);
    let_go(store, claim);
}

/* Lock held. While others are queued, the keeper need not hurry to write this one. */
static void leave_running(horae_store *store, hr_claim *claim)
{
    const bool first = hr_list_empty(&store->settling);
    hr_unlink(&claim->link);
    store->running_count--;
    horae_future_release(claim->future);
    claim->future = NULL;
    let_go(store, claim);
    if (first)
        hr_store_wake(store);
    if (store->running_count == 0)
        hr_wake_all(&store->waiters, &store->lock);
}

void hr_runs_fail_uncommitted(horae_store *store, hr_claim *claim)
{
    horae_future_release(claim->future);
    claim->future = NULL;
    claim->only_reports = claim->uncommitted = true;
    claim->started = claim->completing = false;
    hr_runs_add(store, claim, true);
}

/* No lock held. Works out what to write, and tells `on_retry`. */
static void record(hr_claim *claim, horae_status status, int error, hr_advice advice)
{
    const hr_handler *const handler = claim->handler;
    const unsigned number = claim->series.attempts;
    const int64_t wait = hr_claim_end(claim, status, error, advice, hr_store_time(handler->store));
    if (wait != HR_GIVE_UP && !advice.snoozes && handler->on_retry)
        handler->on_retry(handler->task.arg, number, error, horae_ns(wait));
}

/* No lock held. A handler that returned 0 does not know that it failed, so its user is told. */
static void record_uncommitted(hr_claim *claim)
{
    if (claim->error == 0)
        hr_complain(
            &claim->handler->store->options, HORAE_STORE_FAILED,
            "job %" PRIu64
            " of kind %s has failed: its handler returned 0, but did not commit its completion",
            claim->info.id, claim->handler->kind);
    record(claim, HORAE_FAILED, claim->error ? claim->error : HORAE_STORE_FAILED, claim->advice);
}

static void ended(hr_attempt *attempt, const hr_outcome *outcome, hr_advice advice)
{
    hr_claim *const claim = HR_CONTAINER(attempt, hr_claim, attempt);
    hr_handler *const handler = claim->handler;
    horae_store *const store = handler->store;
    hr_lock(&store->lock);
    const bool counts =
        outcome && outcome->status != HORAE_CANCELLED && claim->standing != HR_LEASE_LOST;
    const bool completed = claim->completing;
    hr_unlock(&store->lock);
    if (!counts) {
        hr_claim_give_back(claim);
    } else if (completed) {
        claim->error = outcome->status == HORAE_OK ? 0 : outcome->error;
        claim->advice = advice;
        claim->write.action = HR_RENEW;
    } else if (claim->uncommitted) {
        record_uncommitted(claim);
    } else if (!claim->only_reports) {
        record(claim, outcome->status, outcome->error, advice);
    }
    if (counts) {
        report(claim, outcome->explanation);
        hr_claim_explain(claim, outcome->explanation);
    }
    hr_lock(&store->lock);
    store->pace.finished += counts;
    handler->pace.finished += counts;
    leave_running(store, claim);
    hr_runs_start(store);
    if (store->queued_count == 0)
        hr_store_wake(store);
    hr_unlock(&store->lock);
}

/* Under a rate, it is a run's start that makes room for the next claim. */
static int start_and_run(void *arg, horae_run *run)
{
    hr_claim *const claim = hr_claim_of_task(hr_run_task(run));
    hr_handler *const handler = claim->handler;
    horae_store *const store = handler->store;
    hr_lock(&store->lock);
    claim->started = true;
    handler->started++;
    hr_store_hint(store);
    hr_unlock(&store->lock);
    return handler->task.fn(arg, run);
}

static int do_nothing(void *arg, horae_run *run)
{
    (void)arg, (void)run;
    return 0;
}

/* No lock held. */
static horae_status submit(const horae_store *store, hr_claim *claim, horae_future **future)
{
    if (claim->only_reports) {
        claim->attempt = (hr_attempt){.ended = ended};
        return hr_schedule_attempt(store->options.scheduler,
                                   &(horae_task){.fn = do_nothing, .name = "horae-store"},
                                   &(horae_job_options){0}, &claim->attempt, future);
    }
    const hr_series *const series = &claim->series;
    horae_job_options options = {.run_timeout = claim->handler->options.run_timeout,
                                 .group = claim->handler->options.group};
    if (series->give_up != HR_NEVER) {
        const int64_t left = hr_max(series->give_up - hr_store_time(store), 1);
        options.run_timeout.ns =
            options.run_timeout.ns ? hr_min(options.run_timeout.ns, left) : left;
    }
    claim->attempt = (hr_attempt){
        .number = series->attempts, .slot = series->slot, .missed = series->merged, .ended = ended};
    const hr_handler *const handler = claim->handler;
    const horae_task task = {.fn = handler->has_rate ? start_and_run : handler->task.fn,
                             .arg = handler->task.arg,
                             .name = handler->kind};
    return hr_schedule_attempt(store->options.scheduler, &task, &options, &claim->attempt, future);
}

/* An uncommitted claim runs no handler, and so needs no place. If it waited for one it could be
 * given back, with its attempt not counted. */
static bool has_place(const horae_store *store, const hr_claim *claim)
{
    return store->running_count < store->options.concurrency || claim->uncommitted;
}

void hr_runs_start(horae_store *store)
{
    bool started = false;
    store->starters++;
    while (store->queued_count > 0 && has_place(store, hr_claim_of(store->queued.next)) &&
           !hr_runs_are_barred(store)) {
        hr_claim *const claim = hr_claim_of(store->queued.next);
        if (hr_give_up_time(store, claim) <= hr_clock_now(store->clock)) {
            hr_runs_unqueue(store, claim); /* its turn, or this process, was held up */
            continue;
        }
        dequeue(store, claim);
        hr_list_append(&store->running, &claim->link);
        store->running_count++;
        claim->holds++;
        started = true;
        hr_unlock(&store->lock);
        horae_future *future;
        const horae_status status = submit(store, claim, &future);
        hr_lock(&store->lock);
        claim->future = future;
        store->refusal = status;
        if (status != HORAE_OK) {
            store->refused_until = status == HORAE_SHUT_DOWN ? HR_NEVER : hr_now() + AFTER_REFUSAL;
            hr_claim_give_back(claim);
            leave_running(store, claim);
        }
        if (status != HORAE_OK || claim->standing != HR_HOLDING)
            hr_store_wake(store);
        hr_claim_release(claim);
    }
    store->starters--;
    if (store->closing && started) {
        hr_store_wake(store);
        hr_wake_all(&store->waiters, &store->lock);
    }
}

/* Calls `act` on the future of each running claim that `pick` chooses, with the lock released. If
 * that claim has ended meanwhile it starts over, so it may come to one twice but misses none. */
static void for_running(horae_store *store, bool (*pick)(hr_claim *claim),
                        void (*act)(horae_store *, horae_future *))
{
    for (hr_link *link = store->running.next; link != &store->running;) {
        hr_claim *const claim = hr_claim_of(link);
        claim->holds++;
        const bool picked = claim->future && pick(claim);
        if (picked) {
            horae_future *const future = horae_future_retain(claim->future);
            hr_unlock(&store->lock);
            act(store, future);
            horae_future_release(future);
            hr_lock(&store->lock);
        }
        link = picked && !claim->future ? store->running.next : link->next;
        hr_claim_release(claim);
    }
}

static bool any(hr_claim *claim)
{
    (void)claim;
    return true;
}

static bool is_yet_to_be_told(hr_claim *claim)
{
    const bool tells = claim->standing != HR_HOLDING && !claim->stop_sent;
    claim->stop_sent |= tells;
    return tells;
}

static void cancel_briefly(horae_store *store, horae_future *future)
{
    hr_cancel_briefly(store->options.scheduler, future);
}

static void cancel_here(horae_store *store, horae_future *future)
{
    (void)store;
    horae_future_cancel(future);
}

static void cancel_if_waiting(horae_store *store, horae_future *future)
{
    (void)store;
    horae_future_cancel_if_waiting(future);
}

void hr_runs_tell(horae_store *store)
{
    for_running(store, is_yet_to_be_told, cancel_briefly);
}

void hr_runs_cancel(horae_store *store, bool only_waiting)
{
    for_running(store, any, only_waiting ? cancel_if_waiting : cancel_here);
}

hr_claim *hr_claim_of_task(const hr_task *task)
{
    const hr_job *const job = task ? hr_job_of(task) : NULL;
    return job && job->attempt ? HR_CONTAINER(job->attempt, hr_claim, attempt) : NULL;
}

const horae_stored_info *horae_run_stored(const horae_run *run)
{
    const hr_claim *const claim = run ? hr_claim_of_task(hr_run_task(run)) : NULL;
    return claim ? &claim->info : NULL;
}
