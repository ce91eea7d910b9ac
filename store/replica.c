#include "store/replica.h"

#include <stdlib.h>

#include "store/ordered.h"

static const int64_t LONGEST_PREFETCHED = 250 * HR_MS;
static const int64_t ASK_PAUSED_GROUP_EVERY = 250 * HR_MS;
static const int64_t REST = 2 * HR_SECOND; /* long enough for every other replica to poll */

void hr_replica_init(hr_replica *self, int64_t concurrency, int64_t lease, uint64_t seed)
{
    *self = (hr_replica){.concurrency = concurrency,
                         .lease = lease,
                         .first_lease_end = HR_NEVER,
                         .rests_until = HR_AT_ONCE,
                         .holder_ends = HR_AT_ONCE,
                         .random = seed};
    hr_list_init(&self->handlers);
    hr_list_init(&self->groups);
    for (int state = 0; state < HR_CLAIM_STATES; state++)
        hr_list_init(&self->claims[state]);
}

void hr_replica_destroy(hr_replica *self)
{
    HR_EACH_CLAIM (claim, self, HR_CLAIM_PREFETCHED, HR_CLAIM_DONE)
        hr_claim_free(claim);
    for (hr_link *link = self->handlers.next, *next; link != &self->handlers; link = next) {
        next = link->next;
        free(hr_handler_of(link));
    }
    for (hr_link *link = self->groups.next, *next; link != &self->groups; link = next) {
        next = link->next;
        free(hr_group_use_of(link));
    }
}

/* ---- handlers and their groups ---- */

static hr_group_use *find_group(hr_replica *self, const horae_group *group)
{
    for (hr_link *link = self->groups.next; link != &self->groups; link = link->next)
        if (hr_group_use_of(link)->group == group)
            return hr_group_use_of(link);
    return NULL;
}

/* Sets `*use` for a group, which may be NULL. False, with nothing added, if memory ran out. */
static bool use_group(hr_replica *self, horae_group *group, hr_group_use **use)
{
    hr_link added;
    hr_list_init(&added);
    for (; group && !(*use = find_group(self, group)); group = hr_group_parent(group)) {
        if (!(*use = calloc(1, sizeof **use)))
            break;
        (*use)->group = group;
        hr_list_append(&added, &(*use)->link);
        use = &(*use)->parent;
    }
    if (!group || *use) {
        hr_list_splice(&self->groups, &added);
        return true;
    }
    for (hr_link *link = added.next, *next; link != &added; link = next) {
        next = link->next;
        free(hr_group_use_of(link));
    }
    return false;
}

horae_status hr_replica_add_handler(hr_replica *self, hr_handler *handler)
{
    for (hr_link *link = self->handlers.next; link != &self->handlers; link = link->next)
        if (strcmp(hr_handler_of(link)->kind, handler->kind) == 0)
            return HORAE_INVALID;
    if (!use_group(self, handler->group, &handler->group_use))
        return HORAE_NO_MEMORY;
    handler->replica = self;
    hr_ordered_add(handler);
    handler->patience = self->lease / 3;
    hr_list_append(&self->handlers, &handler->link);
    self->handler_count++;
    return HORAE_OK;
}

static bool has_rate(const hr_handler *handler)
{
    const hr_group_use *use = handler->group_use;
    while (use && !use->capacity.has_rate)
        use = use->parent;
    return use != NULL;
}

static bool is_paused(const hr_handler *handler)
{
    const hr_group_use *use = handler->group_use;
    while (use && use->capacity.permits > 0)
        use = use->parent;
    return use != NULL;
}

/* Whether the claim waits among prefetched ones in one of its groups. If a newer claim has started
 * in a group, then that group is not what holds it back. */
static bool is_surplus(const hr_claim *claim)
{
    const hr_group_use *use = claim->handler->group_use;
    while (use && (hr_count_in(use->counts, HR_SCHEDULED_STATES) <= hr_permits_of(use) ||
                   use->started_up_to > claim->since))
        use = use->parent;
    return use != NULL;
}

int64_t hr_replica_capacity(const hr_replica *self)
{
    return hr_min(self->concurrency, self->workers + self->counts[HR_CLAIM_THROTTLED] +
                                         self->counts[HR_CLAIM_DEFERRED]);
}

/* ---- moving a claim ---- */

hr_claim *hr_next_claim(const hr_replica *self, const hr_claim *claim, hr_claim_state first,
                        hr_claim_state last)
{
    unsigned state = claim ? claim->state : first;
    hr_link *link = claim ? claim->link.next : self->claims[state].next;
    while (link == &self->claims[state] && state < last)
        link = self->claims[++state].next;
    return link == &self->claims[state] ? NULL : hr_claim_of(link);
}

static void count(hr_replica *self, const hr_claim *claim, int64_t change)
{
    self->counts[claim->state] += change;
    for (hr_group_use *use = claim->handler->group_use; use; use = use->parent)
        use->counts[claim->state] += change;
    if (hr_claim_is_in(claim, HR_WAITING_STATES))
        self->prefetched_bytes += change * hr_claim_bytes(claim);
}

/* The rank of a claim among those that wait to be submitted. A suspect goes first, since a crash
 * while it waited would count against it. */
static int urgency_of(const hr_claim *claim)
{
    return claim->on_probation ? HR_HIGHEST_PRIORITY + 1 : claim->info.job.priority;
}

/* The link that a claim goes before, in a list of those that wait to be submitted. */
static hr_link *successor_in(hr_link *list, const hr_claim *claim)
{
    hr_link *link = list;
    while (link->prev != list && urgency_of(hr_claim_of(link->prev)) < urgency_of(claim))
        link = link->prev;
    return link;
}

void hr_replica_move(hr_replica *self, hr_claim *claim, hr_claim_state state, int64_t now)
{
    if (hr_linked(&claim->link)) {
        hr_unlink(&claim->link);
        count(self, claim, -1);
        hr_ordered_note_move(claim, state);
    }
    claim->state =
        state == HR_CLAIM_PREFETCHED && claim->handler->ordered ? HR_CLAIM_QUEUED : state;
    if (hr_claim_is_in(claim, HR_UNWRITTEN_STATES)) {
        claim->locked_until = HR_AT_ONCE;
        if (hr_count_in(self->counts, HR_UNWRITTEN_STATES) == 0)
            self->unwritten_since = now;
    }
    if (claim == self->trial && state > HR_CLAIM_DEFERRED)
        self->trial = NULL;
    count(self, claim, 1);
    if (hr_claim_is_in(claim, HR_LEASED_STATES))
        self->first_lease_end = hr_min(self->first_lease_end, claim->lease_ends);
    else if (hr_count_in(self->counts, HR_LEASED_STATES) == 0)
        self->first_lease_end = HR_NEVER;
    hr_link *const list = &self->claims[claim->state];
    hr_list_append(hr_claim_is_in(claim, HR_WAITING_STATES) ? successor_in(list, claim) : list,
                   &claim->link);
}

void hr_replica_give_back(hr_replica *self, hr_claim *claim, int64_t now)
{
    hr_claim_give_back(claim, 0);
    hr_replica_move(self, claim, HR_CLAIM_TO_WRITE, now);
}

void hr_replica_lose(hr_replica *self, hr_claim *claim, int64_t now)
{
    hr_replica_stop(self, claim, HR_CANCEL_BRIEFLY);
    hr_replica_move(self, claim, claim->state == HR_CLAIM_SUSPECT ? HR_CLAIM_DONE : HR_CLAIM_LOST,
                    now);
}

/* A lease only ever gets longer, so the last result stays a lower bound. */
int64_t hr_first_lease_end(hr_replica *self, int64_t now)
{
    if (hr_renewal_time(self, self->first_lease_end) <= now) {
        self->first_lease_end = HR_NEVER;
        HR_EACH_CLAIM (claim, self, HR_LEASED_STATES)
            self->first_lease_end = hr_min(self->first_lease_end, claim->lease_ends);
    }
    return self->first_lease_end;
}

/* ---- a claim's attempt ---- */

static bool may_start(const hr_replica *self, const hr_claim *claim)
{
    return !self->closing && !self->refused && (!self->trial || self->trial == claim);
}

static bool has_room_for(const hr_replica *self, const hr_claim *claim)
{
    /* Room is kept for the suspects that the next batch will let start. */
    const int64_t kept = claim->on_probation ? 0 : self->counts[HR_CLAIM_SUSPECT];
    return hr_count_in(self->counts, HR_SCHEDULED_STATES) + kept < hr_replica_capacity(self);
}

/* Returns the claim to submit next, or NULL. A claim whose lease is nearly over, because its batch
 * or this process was held up, is not submitted. A prefetched one is given back here. A queued one
 * stays, so that it goes back together with those behind it. */
static hr_claim *first_to_submit(hr_replica *self, int64_t now)
{
    hr_claim *queued = NULL;
    const bool any_free = self->counts[HR_CLAIM_QUEUED] > 0 && hr_ordered_any_is_free(self);
    HR_EACH_CLAIM (claim, self, HR_CLAIM_QUEUED, HR_CLAIM_QUEUED) {
        if (!any_free || hr_give_up_time(self, claim->lease_ends) <= now)
            break;
        if (hr_ordered_may_start(claim)) {
            queued = claim;
            break;
        }
    }
    HR_EACH_CLAIM (claim, self, HR_CLAIM_PREFETCHED, HR_CLAIM_PREFETCHED) {
        if (hr_give_up_time(self, claim->lease_ends) > now)
            return queued && urgency_of(queued) >= urgency_of(claim) ? queued : claim;
        hr_replica_give_back(self, claim, now);
    }
    return queued;
}

hr_claim *hr_replica_take_next(hr_replica *self, int64_t now)
{
    hr_claim *const claim = first_to_submit(self, now);
    if (!claim || !may_start(self, claim) || !has_room_for(self, claim))
        return NULL;
    claim->since = now;
    hr_replica_move(self, claim, has_rate(claim->handler) ? HR_CLAIM_THROTTLED : HR_CLAIM_SUBMITTED,
                    now);
    return claim;
}

/* The kinds are served round robin. A kind goes to the back when one of its jobs starts, and not
 * when one is claimed, since a claim may be given back. */
void hr_replica_began(hr_replica *self, hr_claim *claim, int64_t now)
{
    hr_handler *const handler = claim->handler;
    hr_unlink(&handler->link);
    hr_list_append(&self->handlers, &handler->link);
    handler->patience = hr_max(handler->patience - handler->patience / 16, self->lease / 3);
    for (hr_group_use *use = handler->group_use; use; use = use->parent)
        use->started_up_to = hr_max(use->started_up_to, claim->since);
    claim->since = now;
    if (claim->state != HR_CLAIM_LOST)
        hr_replica_move(self, claim, HR_CLAIM_RUNNING, now);
}

void hr_replica_deferred(hr_replica *self, hr_claim *claim, int64_t now)
{
    if (claim->state != HR_CLAIM_LOST)
        hr_replica_move(self, claim, HR_CLAIM_DEFERRED, now);
}

int64_t hr_replica_record(hr_replica *self, hr_claim *claim, const hr_attempt_result *result,
                          int64_t now, int64_t time)
{
    if (claim->state == HR_CLAIM_LOST)
        return HR_GIVE_UP;
    if (!result) {
        hr_claim_give_back(claim, 0);
        return HR_GIVE_UP;
    }
    if (result->status == HORAE_CANCELLED) {
        hr_claim_interrupt(claim);
        return HR_GIVE_UP;
    }
    self->pace.finished++;
    for (hr_group_use *use = claim->handler->group_use; use; use = use->parent)
        use->pace.finished++;
    hr_claim_keep_result(claim, result, now - claim->since, time);
    if (claim->completing) /* only the table knows how it ended, so its write stays a renewal */
        return HR_GIVE_UP;
    const int64_t wait = hr_claim_end(claim, time);
    return result->advice.snoozes ? HR_GIVE_UP : wait;
}

void hr_replica_ended(hr_replica *self, hr_claim *claim, int64_t now)
{
    hr_replica_move(self, claim,
                    claim->state == HR_CLAIM_LOST     ? HR_CLAIM_DONE
                    : claim->write.action == HR_RENEW ? HR_CLAIM_VERIFYING
                                                      : HR_CLAIM_TO_WRITE,
                    now);
}

/* ---- as time passes. Each of these returns when it must be called again ---- */

static int64_t check_leases(hr_replica *self, int64_t now)
{
    const int64_t first = hr_give_up_time(self, hr_first_lease_end(self, now));
    if (first > now && self->counts[HR_CLAIM_SUSPECT] == 0)
        return first;
    int64_t next = HR_NEVER;
    HR_EACH_CLAIM (claim, self, HR_LEASED_STATES) {
        if (hr_give_up_time(self, claim->lease_ends) <= now) {
            hr_replica_lose(self, claim, now);
            self->holder_ends = HR_AT_ONCE; /* so that it can rescue that job itself */
        } else if (claim->state == HR_CLAIM_SUSPECT && !may_start(self, claim)) {
            hr_replica_give_back(self, claim, now);
        } else {
            next = hr_min(next, hr_give_up_time(self, claim->lease_ends));
        }
    }
    return next;
}

static int64_t longest_prefetched(const hr_replica *self)
{
    return hr_min(LONGEST_PREFETCHED, self->lease / 3);
}

/* Takes back all the claims of a kind that have yet to start, so that none overtakes another. */
static void withdraw_kind(hr_replica *self, const hr_handler *handler, bool with_suspects,
                          int64_t now)
{
    HR_EACH_CLAIM (claim, self, HR_CLAIM_PREFETCHED, HR_CLAIM_THROTTLED) {
        if (claim->handler != handler || (claim->on_probation && !with_suspects))
            continue;
        if (hr_claim_is_in(claim, HR_WAITING_STATES))
            hr_replica_give_back(self, claim, now);
        else if (claim->state != HR_CLAIM_SUSPECT && claim->stop == HR_KEEP_GOING)
            hr_replica_stop(self, claim, HR_WITHDRAW);
    }
}

/* The kind gives back its claims and rests, to let other replicas have them. If none does, the next
 * claims wait for twice as long, so a scheduler that is always behind still gets to them. */
static void lose_patience(hr_replica *self, hr_handler *handler, int64_t now)
{
    const bool for_trial = self->trial && self->trial->handler == handler;
    handler->rests_until = now + (for_trial ? hr_max(REST, self->lease) : REST);
    self->rests_until = hr_max(self->rests_until, handler->rests_until);
    handler->patience = hr_add(handler->patience, handler->patience);
    withdraw_kind(self, handler, true, now);
}

/* Withdraws the claims that have waited too long in the scheduler, which may be busy with other
 * work than this store's, as may a group. A claim that was prefetched into a group may wait there
 * only as long as it would outside. That shorter limit does not apply to a suspect: it is submitted
 * one batch after the jobs that were claimed with it, so it would never be first. */
static int64_t check_submitted(hr_replica *self, int64_t now)
{
    int64_t next = HR_NEVER;
    HR_EACH_CLAIM (claim, self, HR_CLAIM_SUBMITTED, HR_CLAIM_THROTTLED) {
        hr_handler *const handler = claim->handler;
        const bool surplus = !claim->on_probation && is_surplus(claim);
        const int64_t patience = claim == self->trial ? self->lease / 3 : handler->patience;
        const int64_t limit = hr_add(claim->since, surplus ? longest_prefetched(self) : patience);
        if (claim->stop != HR_KEEP_GOING)
            continue;
        if (is_paused(handler) || (self->trial && self->trial != claim))
            hr_replica_stop(self, claim, HR_WITHDRAW);
        else if (limit > now)
            next = hr_min(next, limit);
        else if (surplus)
            withdraw_kind(self, handler, false, now);
        else
            lose_patience(self, handler, now);
    }
    return next;
}

/* Checks the claims in one of the waiting states. When the oldest has waited for too long, all go
 * back, so that none overtakes another. */
static int64_t check_waiting(hr_replica *self, hr_claim_state state, int64_t now)
{
    int64_t oldest = HR_NEVER;
    HR_EACH_CLAIM (claim, self, state, state)
        oldest = hr_min(oldest, claim->lease_ends - self->lease);
    const int64_t limit = hr_add(oldest, longest_prefetched(self));
    if (limit > now && !hr_replica_is_barred(self) && state != HR_CLAIM_QUEUED)
        return limit;
    HR_EACH_CLAIM (claim, self, state, state)
        if (limit <= now || !may_start(self, claim) || hr_ordered_is_out_of_turn(claim))
            hr_replica_give_back(self, claim, now);
    return self->counts[state] > 0 ? limit : HR_NEVER;
}

/* Returns when to look again at the kinds that may not claim now. */
static int64_t check_handlers(const hr_replica *self, int64_t now)
{
    if (self->rests_until <= now && hr_list_empty(&self->groups))
        return HR_NEVER;
    int64_t next = HR_NEVER;
    for (hr_link *link = self->handlers.next; link != &self->handlers; link = link->next) {
        const hr_handler *const handler = hr_handler_of(link);
        if (handler->rests_until > now)
            next = hr_min(next, handler->rests_until);
        else if (is_paused(handler))
            next = hr_min(next, now + ASK_PAUSED_GROUP_EVERY);
    }
    return next;
}

int64_t hr_replica_check(hr_replica *self, int64_t now)
{
    int64_t next = check_leases(self, now);
    next = hr_min(next, check_submitted(self, now));
    next = hr_min(next, check_waiting(self, HR_CLAIM_PREFETCHED, now));
    next = hr_min(next, check_waiting(self, HR_CLAIM_QUEUED, now));
    HR_EACH_CLAIM (claim, self, HR_CLAIM_DONE, HR_CLAIM_DONE) {
        hr_unlink(&claim->link);
        count(self, claim, -1);
        self->probations -= claim->on_probation;
        hr_claim_free(claim);
    }
    return hr_min(next, check_handlers(self, now));
}
