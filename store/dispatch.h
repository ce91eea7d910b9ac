/* Handing claims to the scheduler, and hearing how their attempts go. Call these with the store's
 * lock held. They release it while they call the scheduler. */
#ifndef HORAE_STORE_DISPATCH_H
#define HORAE_STORE_DISPATCH_H

#include "store/store.h"

/* Submits prefetched claims while the replica has room for them. Only one thread at a time does so,
 * which keeps the claims in order. If another thread is submitting, this returns at once and leaves
 * the work to that thread. */
void hr_dispatch(horae_store *store);

/* Cancels each attempt as hard as its claim's `stop` says, and no less than `least`. Each level is
 * sent to an attempt once. */
void hr_send_stops(horae_store *store, hr_cancellation least);

/* Sends only the stops that are HR_WITHDRAW, and so calls no run's stop hook. */
void hr_send_withdrawals(horae_store *store);

static inline hr_claim *hr_claim_of_attempt(hr_attempt *attempt)
{
    return attempt ? HR_CONTAINER(attempt, hr_claim, attempt) : NULL;
}

static inline horae_store *hr_store_of(const hr_claim *claim)
{
    return HR_CONTAINER(claim->handler->replica, horae_store, replica);
}

#endif
