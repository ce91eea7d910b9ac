#include "store/dispatch.h"

#include "store/database.h"

static const int64_t AFTER_REFUSAL = 250 * HR_MS;

/* ---- what the scheduler tells of an attempt. No lock is held ---- */

static void began(hr_attempt *attempt)
{
    hr_claim *const claim = hr_claim_of_attempt(attempt);
    horae_store *const store = hr_store_of(claim);
    const int64_t now = hr_clock_now(store->clock);
    hr_lock(&store->lock);
    if (claim->state == HR_CLAIM_THROTTLED) /* under a rate, a start makes room for a claim */
        hr_store_wake(store);
    hr_replica_began(&store->replica, claim, now);
    hr_unlock(&store->lock);
}

/* Starts the next claim now that there is room. The poller is woken to claim more only if none is
 * left prefetched. The lock is held, and released meanwhile. */
static void use_room(horae_store *store)
{
    hr_dispatch(store);
    if (store->replica.counts[HR_CLAIM_PREFETCHED] == 0)
        hr_store_wake(store);
}

static void deferred(hr_attempt *attempt)
{
    hr_claim *const claim = hr_claim_of_attempt(attempt);
    horae_store *const store = hr_store_of(claim);
    hr_lock(&store->lock);
    hr_replica_deferred(&store->replica, claim, hr_clock_now(store->clock));
    if (store->replica.workers < store->replica.concurrency) /* otherwise this makes no room */
        use_room(store);
    hr_unlock(&store->lock);
}

/* Lock held. From here on the poller may free the claim. */
static void end_attempt(horae_store *store, hr_claim *claim, int64_t now)
{
    hr_replica *const replica = &store->replica;
    if (store->submitting == claim)
        store->submitting = NULL;
    horae_future_release(claim->future);
    claim->future = NULL;
    if (hr_count_in(replica->counts, HR_UNWRITTEN_STATES) == 0)
        hr_store_wake(store);
    hr_replica_ended(replica, claim, now);
    if (replica->closing)
        hr_wake_all(&store->waiters, &store->lock);
}

static void ended(hr_attempt *attempt, const hr_attempt_result *result)
{
    hr_claim *const claim = hr_claim_of_attempt(attempt);
    const hr_handler *const handler = claim->handler;
    horae_store *const store = hr_store_of(claim);
    const int64_t now = hr_clock_now(store->clock);
    const int64_t time = hr_store_time(store);
    hr_lock(&store->lock);
    const int64_t wait = hr_replica_record(&store->replica, claim, result, now, time);
    if (wait != HR_GIVE_UP && handler->on_retry) {
        hr_unlock(&store->lock);
        handler->on_retry(handler->task.arg, attempt->plan.number, claim->result.error,
                          horae_ns(wait));
        hr_lock(&store->lock);
    }
    end_attempt(store, claim, now);
    use_room(store);
    hr_unlock(&store->lock);
}

/* ---- submitting ---- */

/* No lock held. */
static horae_status submit(const horae_store *store, hr_claim *claim, horae_future **future)
{
    static const hr_attempt_ops ops = {.began = began, .deferred = deferred, .ended = ended};
    const hr_handler *const handler = claim->handler;
    hr_attempt *const attempt = &claim->attempt;
    const int64_t time = hr_store_time(store);
    const int64_t due = hr_from_micros(hr_claim_due_since(claim));
    attempt->ops = &ops;
    attempt->task = &handler->task;
    attempt->group = handler->group;
    attempt->waited = hr_max(hr_subtract(time, due), 0);
    attempt->timeout = handler->run_timeout;
    if (attempt->plan.deadline != HR_NEVER) {
        const int64_t left = hr_max(attempt->plan.deadline - time, 1);
        attempt->timeout.ns = attempt->timeout.ns ? hr_min(attempt->timeout.ns, left) : left;
    }
    return hr_schedule_attempt(store->options.scheduler, attempt, future);
}

static void note_refusal(horae_store *store, hr_claim *claim)
{
    store->replica.refused = true;
    store->refused_until = store->refusal == HORAE_SHUT_DOWN ? HR_NEVER : hr_now() + AFTER_REFUSAL;
    hr_replica_record(&store->replica, claim, NULL, 0, 0);
    end_attempt(store, claim, hr_clock_now(store->clock));
    hr_store_wake(store);
}

static void dispatch_one(horae_store *store, hr_claim *claim)
{
    horae_future *future;
    store->submitting = claim;
    hr_unlock(&store->lock);
    const horae_status status = submit(store, claim, &future);
    hr_lock(&store->lock);
    store->refusal = status;
    if (status != HORAE_OK) {
        note_refusal(store, claim);
    } else if (!store->submitting) { /* it has ended already, and may have been freed */
        horae_future_release(future);
    } else {
        claim->future = future;
        if (claim->stop != HR_KEEP_GOING) {
            store->replica.has_stops = true;
            hr_store_wake(store);
        }
    }
    store->submitting = NULL;
}

void hr_dispatch(horae_store *store)
{
    hr_replica *const replica = &store->replica;
    if (store->dispatching || hr_count_in(replica->counts, HR_WAITING_STATES) == 0)
        return;
    store->dispatching = true;
    for (hr_claim *claim; (claim = hr_replica_take_next(replica, hr_clock_now(store->clock)));)
        dispatch_one(store, claim);
    store->dispatching = false;
    if (replica->closing) {
        hr_store_wake(store);
        hr_wake_all(&store->waiters, &store->lock);
    }
}

/* ---- stopping ---- */

typedef struct {
    horae_future *future;
    hr_cancellation how;
} stop_request;

enum { MOST_STOPS_AT_ONCE = 256 };

static size_t gather_stops(horae_store *store, hr_cancellation least, hr_cancellation most,
                           stop_request requests[])
{
    size_t count = 0;
    if (most == HR_CANCEL_FULLY)
        store->replica.has_stops = false;
    HR_EACH_CLAIM (claim, &store->replica, HR_SCHEDULED_STATES) {
        const hr_cancellation how = claim->stop > least ? claim->stop : least;
        if (claim->future && how > claim->stop_sent && how <= most && count < MOST_STOPS_AT_ONCE) {
            claim->stop_sent = how;
            requests[count++] = (stop_request){horae_future_retain(claim->future), how};
        }
    }
    return count;
}

/* No lock held. */
static void send_stop(const horae_store *store, stop_request request)
{
    if (request.how == HR_WITHDRAW)
        horae_future_cancel_if_waiting(request.future);
    else if (request.how == HR_CANCEL_BRIEFLY)
        hr_cancel_briefly(store->options.scheduler, request.future);
    else
        horae_future_cancel(request.future);
    horae_future_release(request.future);
}

/* The newest claim is stopped first, so that its group does not start it when an older one is
 * stopped. */
static void send_stops(horae_store *store, hr_cancellation least, hr_cancellation most)
{
    stop_request requests[MOST_STOPS_AT_ONCE];
    for (size_t count; (count = gather_stops(store, least, most, requests)) > 0;) {
        hr_unlock(&store->lock);
        while (count > 0)
            send_stop(store, requests[--count]);
        hr_lock(&store->lock);
    }
}

void hr_send_stops(horae_store *store, hr_cancellation least)
{
    if (least != HR_KEEP_GOING || store->replica.has_stops)
        send_stops(store, least, HR_CANCEL_FULLY);
}

void hr_send_withdrawals(horae_store *store)
{
    send_stops(store, HR_KEEP_GOING, HR_WITHDRAW);
}
