#include "store/turn.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "store/database.h"
#include "store/runs.h"

enum { MOST_QUEUED_BYTES = 32 << 20 };

static const int64_t POLL_EVERY = HR_SECOND;
static const int64_t AFTER_FAILURE = 250 * HR_MS;
static const int64_t AFTER_LOCK = 50 * HR_MS;
static const int64_t LONGEST_QUEUED = 250 * HR_MS;
static const int64_t LONGEST_UNWRITTEN = 10 * HR_MS;

typedef struct {
    horae_store *store;
    hr_batch turn;
    hr_claim **written;    /* one for each write */
    size_t settling_count; /* the first so many are of runs that have ended */
    hr_handler **handlers;
    size_t handler_count;
    hr_cursor *cursors;
    hr_link claimed;
    int64_t bytes;
} this_turn;

/* The times of claims are on the store's clock. */

static int64_t renewal_time(const horae_store *store, const hr_claim *claim)
{
    return hr_max(claim->lease_ends - store->options.lease.ns / 3 * 2, claim->locked_until);
}

static int64_t lease_end(const horae_store *store, const hr_claim *claim)
{
    (void)store;
    return claim->lease_ends;
}

/* The earliest such time of the leases that it holds for runs. */
static int64_t first(const horae_store *store,
                     int64_t (*time)(const horae_store *, const hr_claim *))
{
    int64_t earliest = HR_NEVER;
    for (hr_link *link = store->running.next; link != &store->running; link = link->next)
        if (hr_claim_of(link)->standing != HR_LEASE_LOST)
            earliest = hr_min(earliest, time(store, hr_claim_of(link)));
    return earliest;
}

/* When the database may take any of the claims that wait to be written. */
static int64_t first_writable(const horae_store *store)
{
    int64_t earliest = HR_NEVER;
    for (hr_link *link = store->settling.next; link != &store->settling && earliest != HR_AT_ONCE;
         link = link->next)
        earliest = hr_min(earliest, hr_claim_of(link)->locked_until);
    return earliest;
}

/* A queued claim is never renewed: it is given back first. */
static int64_t give_back_time(const horae_store *store, const hr_claim *claim)
{
    const int64_t lease = store->options.lease.ns;
    return claim->lease_ends - lease + hr_min(LONGEST_QUEUED, lease / 3);
}

void hr_check_claims(horae_store *store, hr_turn_state *state)
{
    const int64_t now = hr_clock_now(store->clock);
    for (hr_link *link = store->queued.next, *next; link != &store->queued; link = next) {
        next = link->next;
        if (hr_runs_are_barred(store) || give_back_time(store, hr_claim_of(link)) <= now)
            hr_runs_unqueue(store, hr_claim_of(link));
    }
    for (hr_link *link = store->running.next; link != &store->running; link = link->next) {
        hr_claim *const claim = hr_claim_of(link);
        if (claim->standing != HR_LEASE_LOST && hr_give_up_time(store, claim) <= now) {
            claim->standing = HR_LEASE_LOST;
            state->holder++; /* so that it can rescue that job itself */
        }
    }
    hr_runs_tell(store);
}

static int64_t free_places(const horae_store *store)
{
    return (int64_t)store->options.concurrency -
           (int64_t)(store->running_count + store->queued_count);
}

/* A poll needs a free place, for a suspect. Jobs that are claimed ahead would never leave one. */
static int64_t wanted(horae_store *store, const hr_turn_state *state)
{
    const int64_t now = hr_now();
    if (hr_runs_are_barred(store) || store->queued_bytes >= MOST_QUEUED_BYTES ||
        (now >= state->poll_at && free_places(store) <= 0))
        return 0;
    return hr_appetite_total(&state->appetite, store->handlers, store->handler_count,
                             store->options.concurrency, free_places(store), &store->pace, now);
}

hr_limit hr_next_turn(horae_store *store, hr_turn_state *state)
{
    const hr_appetite *const appetite = &state->appetite;
    const int64_t give_up = first(store, hr_give_up_time);
    const int64_t writable = first_writable(store);
    int64_t on_clock = hr_min(give_up, first(store, renewal_time));
    int64_t on_system = HR_NEVER;
    if (writable == HR_AT_ONCE)
        on_system = store->queued_count > 0 ? store->settling_since + LONGEST_UNWRITTEN : 0;
    else
        on_clock = hr_min(on_clock, writable);
    if (store->refused_until > hr_now()) {
        on_system = hr_min(on_system, store->refused_until);
    } else if (store->queued_count > 0) {
        on_clock = hr_min(on_clock, give_back_time(store, hr_claim_of(store->queued.prev)));
    } else if (wanted(store, state) > 0) {
        on_clock = hr_min(on_clock, state->soonest);
        on_system = hr_min(on_system, appetite->backlogged ? 0 : state->poll_at);
        if (store->hinted)
            on_system = hr_min(on_system, store->clock ? 0 : appetite->heed_at);
        if (state->unsure)
            on_system = hr_min(on_system, store->clock ? 0 : appetite->rewind_at);
    }
    if (state->try_again_at > hr_now()) { /* until then, only a lease's end is worth waking for */
        const bool needed = on_system != HR_NEVER || on_clock != HR_NEVER;
        on_system = needed ? state->try_again_at : HR_NEVER;
        on_clock = give_up;
    }
    hr_limit limit = hr_until_on(store->clock, on_clock);
    limit.until = hr_min(limit.until, on_system);
    return limit;
}

/* ---- before the commit ---- */

static size_t length_of(const hr_link *list)
{
    size_t length = 0;
    for (const hr_link *link = list->next; link != list; link = link->next)
        length++;
    return length;
}

static void add_write(this_turn *self, hr_claim *claim, hr_write write)
{
    claim->holds++;
    write.result = HR_WRITTEN;
    self->written[self->turn.write_count] = claim;
    self->turn.writes[self->turn.write_count++] = write;
}

/* When one lease is to be renewed all are, so that they need few turns between them. */
static void plan_writes(this_turn *self)
{
    horae_store *const store = self->store;
    for (hr_link *link = store->settling.next; link != &store->settling; link = link->next)
        add_write(self, hr_claim_of(link), hr_claim_of(link)->write);
    self->settling_count = self->turn.write_count;
    const bool renews = first(store, renewal_time) <= hr_clock_now(store->clock);
    for (hr_link *link = store->running.next; link != &store->running && renews;
         link = link->next) {
        hr_claim *const claim = hr_claim_of(link);
        if (claim->standing != HR_LEASE_LOST)
            add_write(self, claim,
                      (hr_write){.id = claim->write.id,
                                 .fence = claim->write.fence,
                                 .action = HR_RENEW,
                                 .progress.crashes = claim->progress.crashes});
    }
}

static bool take_row(void *context, const hr_value columns[])
{
    this_turn *const self = context;
    const hr_value kind = columns[HR_COLUMN_KIND];
    hr_handler *handler = /* a kind's rows come together */
        hr_list_empty(&self->claimed) ? NULL : hr_claim_of(self->claimed.prev)->handler;
    for (size_t i = 0; !handler || strlen(handler->kind) != kind.size ||
                       memcmp(handler->kind, kind.bytes, kind.size) != 0;
         i++) {
        if (i == self->handler_count)
            return false;
        handler = self->handlers[i];
    }
    hr_claim *const claim = hr_claim_new(handler, columns);
    if (claim)
        hr_list_append(&self->claimed, &claim->link);
    return claim != NULL;
}

static bool make_room(this_turn *self)
{
    const horae_store *const store = self->store;
    const size_t writes = length_of(&store->settling) + store->running_count + 1;
    self->handler_count = store->handler_count;
    self->turn.writes = malloc(writes * sizeof(hr_write));
    self->written = malloc(writes * sizeof(hr_claim *));
    self->handlers = malloc((self->handler_count + 1) * sizeof(hr_handler *));
    self->cursors = malloc((self->handler_count + 1) * sizeof(hr_cursor));
    if (!self->turn.writes || !self->written || !self->handlers || !self->cursors)
        return false;
    memcpy(self->handlers, store->handlers, self->handler_count * sizeof(hr_handler *));
    return true;
}

/* ---- after it ---- */

static void note_renewal(hr_claim *claim, const hr_write *write, int64_t lease_ends)
{
    /* A handler that completes its own job locks the row, and then leaves no lease to renew. */
    if (write->result <= HR_WRITTEN_BUT_CANCELLED || claim->completing)
        claim->lease_ends = lease_ends;
    if (write->result == HR_WRITTEN_BUT_CANCELLED && claim->standing == HR_HOLDING)
        claim->standing = HR_TOLD_TO_STOP;
    else if (write->result == HR_LOST && !claim->completing)
        claim->standing = HR_LEASE_LOST;
}

/* Short enough for several tries within a lease. */
static int64_t pause_of(const horae_store *store, int64_t longest)
{
    return hr_min(longest, store->options.lease.ns / 10);
}

/* A renewal here asks whether a handler has committed its completion: if so, it finds no job. If
 * not, and another thread is still at the claim's last run, the next turn asks again. */
static void note_settled(horae_store *store, hr_turn_state *state, hr_claim *claim,
                         const hr_write *write, int64_t lease_ends)
{
    if (write->action != HR_RENEW || write->result == HR_LOST) {
        state->unsure |=
            write->action == HR_REQUEUE || write->action == HR_MARK_DEAD || claim->info.job.key;
        hr_unlink(&claim->link);
        hr_claim_release(claim);
    } else if (claim->holds == 1) {
        claim->lease_ends = lease_ends;
        hr_unlink(&claim->link);
        hr_runs_fail_uncommitted(store, claim);
    }
}

static void note_writes(const this_turn *self, hr_turn_state *state, bool succeeded,
                        int64_t lease_ends)
{
    const int64_t unlocked = hr_clock_now(self->store->clock) + pause_of(self->store, AFTER_LOCK);
    for (size_t i = 0; i < self->turn.write_count; i++) {
        hr_claim *const claim = self->written[i];
        const hr_write *const write = &self->turn.writes[i];
        claim->locked_until = write->result == HR_LOCKED_OUT ? unlocked : HR_AT_ONCE;
        if (succeeded && i < self->settling_count && write->result != HR_LOCKED_OUT) {
            claim->holds--;
            note_settled(self->store, state, claim, write, lease_ends);
            continue;
        }
        if (succeeded && i >= self->settling_count)
            note_renewal(claim, write, lease_ends);
        hr_claim_release(claim);
    }
}

/* No lock held. Works out which of the new claims are for the scheduler, and leaves the rest in
 * `idle`. */
static void begin_claims(this_turn *self, int64_t now, int64_t lease_ends, hr_link *idle)
{
    for (hr_link *link = self->claimed.next, *next; link != &self->claimed; link = next) {
        next = link->next;
        hr_claim *const claim = hr_claim_of(link);
        hr_handler *const handler = claim->handler;
        claim->lease_ends = lease_ends;
        self->bytes += (int64_t)hr_claim_bytes(claim);
        if (!hr_claim_is_suspect(claim)) {
            handler->claimed++;
            handler->cursor.due = claim->due;
            handler->cursor.id = claim->write.id;
        }
        const bool runs = hr_claim_begin(claim, now);
        claim->only_reports = claim->failure != 0;
        if (!runs && !claim->only_reports) {
            hr_unlink(link);
            hr_list_append(idle, link);
        }
    }
}

static void add_claims(horae_store *store, hr_link *claims, bool run)
{
    while (!hr_list_empty(claims)) {
        hr_claim *const claim = hr_claim_of(claims->next);
        hr_unlink(&claim->link);
        hr_runs_add(store, claim, run);
    }
}

static void forget_claims(hr_link *claims)
{
    for (hr_link *link = claims->next, *next; link != claims; link = next) {
        next = link->next;
        hr_claim_free(hr_claim_of(link));
    }
    hr_list_init(claims);
}

static void learn(const this_turn *self, hr_turn_state *state, bool rewound, int64_t began,
                  int64_t offset)
{
    const hr_batch *const turn = &self->turn;
    hr_appetite *const appetite = &state->appetite;
    hr_appetite_learn(appetite, self->handlers, self->handler_count, turn, rewound, began,
                      hr_now());
    appetite->backlogged |= self->bytes >= turn->bytes;
    state->unsure = !rewound || (!turn->wants_soonest && !appetite->backlogged);
    state->soonest = turn->wants_soonest && turn->soonest != INT64_MAX
                         ? hr_subtract(hr_from_micros(turn->soonest), offset)
                         : HR_NEVER;
}

/* No lock held. A clock that was ahead has left leases and schedules in the future. This reads
 * every row, so it leaves half the time until the `deadline` for renewals, and while it fails it
 * gets only a small share of the keeper's time. */
static void repair(horae_store *store, hr_turn_state *state, int64_t deadline)
{
    const int64_t began = hr_now();
    if (began < state->repair_at)
        return;
    hr_query query = {.kind = HR_REPAIR, .failed_before = state->repair_at != 0};
    const horae_status status = hr_database_query(store, &query, began + (deadline - began) / 2);
    state->repair_at =
        status == HORAE_OK ? HR_NEVER : began + hr_max(20 * (hr_now() - began), POLL_EVERY);
}

static void note_clock(hr_turn_state *state, int64_t offset)
{
    if (hr_subtract(state->clock_offset, offset) > 60 * HR_SECOND) {
        state->repair_at = 0;
        state->unsure = true;
        state->appetite.rewind_at = 0;
    }
    state->clock_offset = offset;
}

/* Lock held; releases it meanwhile. */
static bool commit(this_turn *self, hr_turn_state *state)
{
    horae_store *const store = self->store;
    const int64_t began = hr_now();
    const int64_t lease_ends = hr_add(hr_clock_now(store->clock), store->options.lease.ns);
    const int64_t deadline = store->clock ? HR_NEVER : first(store, lease_end);
    const bool claims = self->turn.total > 0;
    if (store->clock || began >= state->poll_at) /* a test must not depend on the system's clock */
        state->appetite.rewind_at = 0;
    const bool rewound =
        claims && hr_appetite_plan(&state->appetite, self->handlers, self->handler_count,
                                   self->cursors, &self->turn, began);
    const bool polls = rewound && free_places(store) > 0;
    self->turn.total_crashed = polls && store->suspects == 0;
    const bool repairs = !store->closing;
    store->hinted &= !claims;
    hr_wake_all(&store->hinter, &store->lock);
    hr_unlock(&store->lock);

    int64_t now;
    hr_link idle;
    hr_list_init(&idle);
    if (repairs)
        repair(store, state, deadline);
    const bool succeeded = hr_database_batch(store, &self->turn, deadline, &now) == HORAE_OK;
    const int64_t offset =
        store->engine->ops->uses_callers_clock ? hr_clock_offset(store->clock) : now - hr_now();
    if (succeeded)
        begin_claims(self, now, lease_ends, &idle);
    else
        forget_claims(&self->claimed);

    hr_lock(&store->lock);
    if (succeeded && claims)
        learn(self, state, rewound, began, offset);
    if (succeeded && polls)
        state->poll_at = began + POLL_EVERY;
    if (succeeded)
        note_clock(state, offset);
    note_writes(self, state, succeeded, lease_ends);
    add_claims(store, &idle, false);
    add_claims(store, &self->claimed, true);
    return succeeded;
}

bool hr_take_turn(horae_store *store, hr_turn_state *state)
{
    this_turn self = {.store = store,
                      .turn = {.lease = hr_to_micros(store->options.lease.ns),
                               .holder = state->holder,
                               .fence = hr_fence_from(hr_random_seed()),
                               .total = wanted(store, state),
                               .bytes = MOST_QUEUED_BYTES - (int64_t)store->queued_bytes,
                               .take = take_row,
                               .context = &self,
                               .soonest = INT64_MAX}};
    hr_list_init(&self.claimed);
    bool succeeded = make_room(&self);
    if (succeeded) {
        plan_writes(&self);
        succeeded = commit(&self, state);
    }
    state->holder += !succeeded; /* it may have claimed jobs without hearing of it */
    state->unsure |= !succeeded;
    state->try_again_at = succeeded ? 0 : hr_now() + pause_of(store, AFTER_FAILURE);
    free(self.turn.writes);
    free(self.written);
    free(self.handlers);
    free(self.cursors);
    return succeeded;
}
