#include "store/poller.h"

#include <stdlib.h>

#include "store/batch.h"
#include "store/database.h"
#include "store/dispatch.h"
#include "store/duties.h"
#include "store/hints.h"
#include "store/pauses.h"
#include "store/repair.h"
#include "store/report.h"

static const int64_t AFTER_FAILURE = 250 * HR_MS;

/* The poller wakes at least this often, because a group's limit may have risen. Under a manual
 * clock, which may stand still, these wake-ups also stand in for the polls. */
static const int64_t LONGEST_SLEEP = HR_SECOND;

typedef struct hr_store_poller {
    hr_thread thread;
    horae_store *store;
    void (*dispose)(horae_store *store);
    hr_batcher batcher;
    hr_duties duties;
    hr_hints hints;
    hr_step_observer observer; /* of a manual clock */

    horae_status reported; /* the scheduler's refusal that the user last heard of */
    int64_t try_again_at;  /* after a failed batch, on the system's clock */
    int64_t awake_since;   /* on the system's clock; it has acted on every time up to then */
} hr_store_poller;

static _Thread_local const horae_store *polled;

bool hr_store_poller_is_here(const horae_store *store)
{
    return polled == store;
}

static void stepped(hr_step_observer *observer)
{
    horae_store *const store = HR_CONTAINER(observer, hr_store_poller, observer)->store;
    hr_lock(&store->lock);
    hr_store_hint(store, HR_ANY_NEWS);
    hr_unlock(&store->lock);
}

/* ---- a batch ---- */

/* No lock held. A repair reads every row, so it leaves half the time until the `deadline` for the
 * batch that renews the leases. */
static void repair(hr_store_poller *self, int64_t deadline)
{
    const horae_store *const store = self->store;
    const int64_t began = hr_clock_now(store->clock);
    const int64_t halfway = deadline == HR_NEVER ? HR_NEVER : began + (deadline - began) / 2;
    const bool succeeded =
        hr_repair(self->store, self->batcher.repair_failed, halfway, NULL) == HORAE_OK;
    hr_batcher_note_repair(&self->batcher, succeeded, began, hr_clock_now(store->clock));
}

/* No lock held. Sets `*offset` to the database's time less that of the store's clock. */
static bool commit(hr_store_poller *self, hr_batch_plan *plan, int64_t *offset)
{
    horae_store *const store = self->store;
    const int64_t deadline = store->clock ? HR_NEVER : plan->deadline;
    int64_t time;
    if (plan->repairs)
        repair(self, deadline);
    if (hr_database_batch(store, &plan->batch, deadline, &time) != HORAE_OK)
        return false;
    *offset =
        store->engine->ops->uses_callers_clock ? hr_clock_offset(store->clock) : time - hr_now();
    hr_batch_load(plan, time);
    return true;
}

/* The functions below are called with the store's lock held, and most release it meanwhile. */

static bool run_batch(hr_store_poller *self)
{
    horae_store *const store = self->store;
    hr_batch_plan plan;
    int64_t offset = 0;
    bool succeeded = hr_batch_plan_next(&self->batcher, &plan, hr_clock_now(store->clock));
    store->hint = self->batcher.hint;
    hr_wake_all(&store->hinter, &store->lock);
    hr_unlock(&store->lock);
    succeeded = succeeded && commit(self, &plan, &offset);
    hr_upkeep_note_batch(&self->duties.upkeep, &plan, succeeded, hr_clock_now(store->clock));
    hr_lock(&store->lock);
    if (succeeded)
        hr_batch_apply(&self->batcher, &plan, hr_clock_now(store->clock), offset);
    else
        hr_batch_abandon(&self->batcher, &plan);
    /* The pause is short enough for several tries within a lease. */
    self->try_again_at =
        succeeded ? HR_AT_ONCE : hr_now() + hr_min(AFTER_FAILURE, store->replica.lease / 10);
    return succeeded;
}

/* ---- between batches ---- */

static void run_upkeep(hr_store_poller *self, int64_t now)
{
    horae_store *const store = self->store;
    const int64_t deadline =
        store->clock ? HR_NEVER : hr_upkeep_deadline(&self->duties.upkeep, now);
    hr_unlock(&store->lock);
    const bool woke_jobs = hr_duties_run_slice(&self->duties, deadline);
    hr_lock(&store->lock);
    store->hint |= woke_jobs ? HR_ANY_NEWS : 0;
}

/* A shutdown is no trouble: the user asked for it. */
static void report_refusal(hr_store_poller *self)
{
    horae_store *const store = self->store;
    const horae_status before = self->reported;
    const horae_status status = self->reported = store->refusal;
    if (status == before || status == HORAE_OK || status == HORAE_SHUT_DOWN)
        return;
    hr_unlock(&store->lock);
    hr_complain(&store->options, status, "the scheduler cannot run a stored job: %s",
                horae_status_string(status));
    hr_lock(&store->lock);
}

/* Keeps the lock. Tells the replica what the scheduler and its groups can start now. */
static void ask_scheduler(horae_store *store)
{
    hr_replica *const replica = &store->replica;
    if (replica->closing)
        return;
    replica->refused = replica->refused && hr_now() < store->refused_until;
    replica->workers = hr_scheduler_workers(store->options.scheduler);
    for (hr_link *link = replica->groups.next; link != &replica->groups; link = link->next)
        hr_group_use_of(link)->capacity = hr_group_capacity_of(hr_group_use_of(link)->group);
}

/* After a close from inside, it is for the poller to stop the runs when their grace ends. */
static bool grace_is_over(const horae_store *store)
{
    return store->closer == HR_CLOSER_LEFT && store->stop_at <= hr_now();
}

static bool has_no_runs_left(const horae_store *store)
{
    return store->closer >= HR_CLOSER_WAITS && !store->dispatching &&
           hr_count_in(store->replica.counts, HR_HELD_STATES) == 0;
}

/* Does all that needs no database. Returns when to do so again, on the store's clock. */
static int64_t tend_claims(hr_store_poller *self)
{
    horae_store *const store = self->store;
    hr_heed_pauses(store);
    report_refusal(self);
    ask_scheduler(store);
    hr_dispatch(store);
    const int64_t next = hr_replica_check(&store->replica, hr_clock_now(store->clock));
    hr_send_stops(store, grace_is_over(store) ? HR_CANCEL_BRIEFLY : HR_KEEP_GOING);
    if (!has_no_runs_left(store))
        hr_start_reports(store);
    return next;
}

/* Keeps the lock. When to wake by the system's clock, whatever the store's clock does. */
static int64_t system_limit(const hr_store_poller *self)
{
    const horae_store *const store = self->store;
    const int64_t now = hr_now();
    const int64_t times[] = {self->try_again_at,
                             store->replica.refused ? store->refused_until : HR_NEVER,
                             store->closer == HR_CLOSER_LEFT ? store->stop_at : HR_NEVER};
    int64_t limit = now + LONGEST_SLEEP;
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        limit = times[i] > self->awake_since ? hr_min(limit, times[i]) : limit;
    return limit;
}

static void sleep_until(hr_store_poller *self, int64_t time)
{
    horae_store *const store = self->store;
    const int64_t on_system = system_limit(self);
    hr_limit limit = hr_until_on(store->clock, time);
    limit.until = hr_min(limit.until, on_system);
    hr_wait_in(&store->sleeper, &store->lock, limit);
    store->hint |= store->clock && hr_now() >= on_system ? HR_ANY_NEWS : 0;
}

/* The poller's loop. When the store closes, a write whose row is locked is retried until the grace
 * ends, for at most a lease, and then a few more times. A job that still cannot be written is
 * rescued when its lease ends. */
static void run_until_closed(hr_store_poller *self)
{
    enum { LAST_TRIES = 3 };
    horae_store *const store = self->store;
    int64_t patient_until = HR_NEVER;
    for (int last_tries = 0; last_tries < LAST_TRIES;) {
        store->stirred = false;
        self->awake_since = hr_now();
        const int64_t check_at = tend_claims(self);
        const bool ending = has_no_runs_left(store);
        if (ending && hr_count_in(store->replica.counts, HR_UNWRITTEN_STATES) == 0 &&
            !hr_batcher_owes_repair(&self->batcher))
            return;
        if (ending && patient_until == HR_NEVER)
            patient_until = hr_min(store->stop_at, hr_deadline(store->options.lease));
        const int64_t now = hr_clock_now(store->clock);
        self->batcher.hint = store->hint;
        const int64_t due =
            self->awake_since < self->try_again_at ? HR_NEVER : hr_batch_due(&self->batcher, now);
        const int64_t upkeep_due = hr_upkeep_due(&self->duties.upkeep, now, due <= now);
        if (upkeep_due <= now) {
            run_upkeep(self, now);
        } else if (due <= now) {
            const bool succeeded = run_batch(self);
            if (ending)
                last_tries += succeeded ? hr_now() >= patient_until : LAST_TRIES;
        } else if (!store->stirred) {
            /* A manual clock may be advanced by years, and need not stop each minute for upkeep. */
            sleep_until(self, hr_min(hr_min(due, check_at), store->clock ? HR_NEVER : upkeep_due));
        }
    }
}

/* ---- the thread ---- */

static void close_helpers(hr_store_poller *self)
{
    if (self->store->clock)
        hr_clock_unobserve(self->store->clock, &self->observer);
    hr_hints_stop(&self->hints);
}

static void run_poller(hr_thread *thread)
{
    hr_store_poller *const self = HR_CONTAINER(thread, hr_store_poller, thread);
    horae_store *const store = self->store;
    horae_clock *const clock = hr_clock_served = hr_clock_retain(store->clock); /* it is engaged */
    polled = store;
    hr_lock(&store->lock);
    run_until_closed(self);
    hr_heed_pauses(store);
    hr_finish_reports(store);
    const bool disposes = store->closer == HR_CLOSER_LEFT;
    hr_unlock(&store->lock);
    hr_duties_finish(&self->duties);
    close_helpers(self);
    if (disposes) {
        pthread_detach(pthread_self());
        self->dispose(store);
        free(self);
    }
    hr_clock_dismiss(clock);
    horae_clock_destroy(clock);
}

horae_status hr_store_poller_start(horae_store *store, void (*dispose)(horae_store *store))
{
    hr_store_poller *const self = calloc(1, sizeof *self);
    if (!self)
        return HORAE_NO_MEMORY;
    self->store = store;
    self->dispose = dispose;
    self->observer.stepped = stepped;
    hr_batcher_init(&self->batcher, &store->replica, store->clock != NULL);
    hr_duties_init(&self->duties, store);
    const horae_status status = hr_hints_start(&self->hints, store);
    if (status != HORAE_OK) {
        free(self);
        return status;
    }
    if (store->clock)
        hr_clock_observe(store->clock, &self->observer);
    hr_clock_engage(store->clock);
    if (hr_thread_start(&self->thread, &store->thread_plan, 1, run_poller)) {
        store->poller = self;
        return HORAE_OK;
    }
    hr_clock_dismiss(store->clock);
    close_helpers(self);
    free(self);
    return HORAE_NO_THREAD;
}

void hr_store_poller_join(horae_store *store)
{
    pthread_join(store->poller->thread.id, NULL);
    free(store->poller);
}
