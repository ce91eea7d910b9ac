#include "store/batch.h"

#include <stdlib.h>

#include "base/random.h"
#include "store/ordered.h"
#include "store/suspects.h"

enum { MOST_PREFETCHED_BYTES = 32 << 20, REWIND_SHARE = 20, LEASES_BETWEEN_REPAIRS = 120 };

static const int64_t AFTER_LOCK = 50 * HR_MS;
static const int64_t LONGEST_DEAFNESS = 50 * HR_MS;
static const int64_t HEAD_START = 100 * HR_MS; /* for other replicas, on a job left to them */
static const int64_t SMALLEST_CORRECTION = 60 * HR_SECOND; /* that a repair mends */

void hr_batcher_init(hr_batcher *self, hr_replica *replica, bool manual)
{
    *self = (hr_batcher){.replica = replica,
                         .poll_every = manual ? HR_NEVER : HR_SECOND,
                         .write_delay = manual ? 0 : 10 * HR_MS,
                         .soonest = HR_NEVER,
                         .poll_at = HR_AT_ONCE,
                         .rewind_at = HR_AT_ONCE,
                         .heed_at = HR_AT_ONCE,
                         .left_until = HR_AT_ONCE,
                         .clock_offset = INT64_MIN,
                         .repair_at = HR_AT_ONCE};
}

/* ---- when a batch is due ---- */

static hr_demand demand_of(const hr_batcher *self, int64_t now)
{
    hr_replica *const replica = self->replica;
    if (hr_replica_is_barred(replica) || replica->prefetched_bytes >= MOST_PREFETCHED_BYTES)
        return (hr_demand){0};
    return hr_prefetch_demand(replica, self->batch_takes, now);
}

/* When a lease is next to be renewed. If that is after `now`, the result may be earlier than need
 * be. */
static int64_t renewal_time(hr_replica *replica, int64_t now)
{
    const int64_t first = hr_renewal_time(replica, hr_first_lease_end(replica, now));
    if (first > now && replica->probations == 0)
        return first;
    int64_t earliest = HR_NEVER;
    HR_EACH_CLAIM (claim, replica, HR_LEASED_STATES) {
        const int64_t regular = hr_renewal_time(replica, claim->lease_ends);
        const int64_t time = hr_min(regular, hr_next_hearing(replica, claim));
        earliest = hr_min(earliest, hr_max(time, claim->locked_until));
    }
    return earliest;
}

/* While jobs are prefetched, the workers have enough to do, and writes wait to share a batch. */
static int64_t write_time(const hr_batcher *self)
{
    const hr_replica *const replica = self->replica;
    int64_t earliest = HR_NEVER;
    HR_EACH_CLAIM (claim, replica, HR_UNWRITTEN_STATES) {
        earliest = hr_min(earliest, claim->locked_until);
        if (earliest == HR_AT_ONCE)
            break;
    }
    return replica->counts[HR_CLAIM_PREFETCHED] > 0
               ? hr_max(earliest, replica->unwritten_since + self->write_delay)
               : earliest;
}

/* When to claim if no hint comes. */
static int64_t survey_time(const hr_batcher *self, hr_demand demand)
{
    if (demand.backlogged || self->has_more)
        return HR_AT_ONCE;
    return hr_min(hr_min(self->soonest, self->poll_at), self->unsure ? self->rewind_at : HR_NEVER);
}

static int64_t claim_time(const hr_batcher *self, int64_t now)
{
    const hr_demand demand =
        self->replica->counts[HR_CLAIM_PREFETCHED] > 0 ? (hr_demand){0} : demand_of(self, now);
    if (demand.total == 0)
        return HR_NEVER;
    return hr_min(survey_time(self, demand), self->hint != 0 ? self->heed_at : HR_NEVER);
}

int64_t hr_batch_due(hr_batcher *self, int64_t now)
{
    if (hr_batcher_owes_repair(self) || self->must_renew)
        return HR_AT_ONCE;
    return hr_min(hr_min(renewal_time(self->replica, now), write_time(self)),
                  claim_time(self, now));
}

/* ---- planning it ---- */

static void add_write(hr_batch_plan *plan, hr_planned_write planned, hr_write write)
{
    write.result = HR_WRITTEN;
    write.has_no_key = !planned.claim->info.job.key;
    plan->planned[plan->batch.write_count] = planned;
    plan->batch.writes[plan->batch.write_count++] = write;
}

static void add_renewal(hr_batch_plan *plan, hr_planned_write planned, int64_t crashes)
{
    const hr_write *const own = &planned.claim->write;
    add_write(plan, planned,
              (hr_write){.id = own->id,
                         .fence = own->fence,
                         .action = HR_RENEW,
                         .progress = {.crashes = crashes}});
}

/* When one lease is due for renewal, all are renewed, so that renewals need few batches. */
static void plan_renewals(const hr_replica *replica, hr_batch_plan *plan, int64_t now)
{
    const hr_lineup lineup = hr_line_up(replica, now);
    HR_EACH_CLAIM (claim, replica, HR_LEASED_STATES) {
        hr_planned_write planned = {claim, HR_TO_RENEW};
        if (hr_may_admit(replica, claim, now))
            planned.purpose = HR_TO_ADMIT;
        else if (hr_may_acquit(replica, claim, now))
            planned.purpose = HR_TO_ACQUIT;
        add_renewal(plan, planned, hr_crashes_to_store(replica, &lineup, claim, now));
    }
}

static void plan_writes(const hr_batcher *self, hr_batch_plan *plan, int64_t now)
{
    hr_replica *const replica = self->replica;
    HR_EACH_CLAIM (claim, replica, HR_UNWRITTEN_STATES) {
        /* If its handler committed the completion, then a renewal finds no job. */
        if (claim->state == HR_CLAIM_VERIFYING)
            add_renewal(plan, (hr_planned_write){claim, HR_TO_VERIFY}, 0);
        else
            add_write(plan, (hr_planned_write){claim, HR_TO_SETTLE}, claim->write);
        /* A job that is given back must not be passed over by those behind it. */
        hr_cursor *const cursor = &claim->handler->cursor;
        if (claim->write.action == HR_REQUEUE && claim->write.due <= cursor->due)
            cursor->due = INT64_MIN;
    }
    if (plan->new_holder || self->must_renew || renewal_time(replica, now) <= now)
        plan_renewals(replica, plan, now);
    plan->deadline = hr_first_lease_end(replica, now);
}

/* Whether a write may leave a job to claim. The row may be waiting again, may hold a job that was
 * promoted, or may have been holding up other jobs. */
static bool may_free_jobs(const hr_claim *claim, const hr_write *write)
{
    return write->action == HR_REQUEUE || write->action == HR_MARK_DEAD || claim->info.job.key ||
           !hr_claim_is_plain(claim);
}

/* Whether the batch must ask for every kind. While jobs come one at a time, each with a hint, it
 * need ask only for the hinted kinds. If jobs come without hints, every batch is a survey, which
 * finds them sooner than the next poll would. */
static bool needs_survey(const hr_batcher *self, const hr_batch_plan *plan, hr_demand demand)
{
    bool needs = !self->all_plain || self->hint == HR_ANY_NEWS ||
                 (self->hint == 0 && !self->follows_hints) ||
                 survey_time(self, demand) <= plan->began;
    for (size_t i = 0; i < plan->batch.write_count && !needs; i++)
        needs = plan->planned[i].purpose < HR_TO_RENEW &&
                may_free_jobs(plan->planned[i].claim, &plan->batch.writes[i]);
    return needs;
}

/* The jobs that a hint tells of are newer than the last survey's and the last claim's, give or take
 * the time that a put needs to commit. */
static void plan_narrow_claims(const hr_batcher *self, hr_batch_plan *plan, int64_t now)
{
    hr_batch *const batch = &plan->batch;
    batch->is_narrow = true;
    hr_prefetch_plan(self->replica, self->hint, batch, plan->asked, now);
    for (hr_cursor *each = batch->cursors; each < batch->cursors + batch->cursor_count; each++)
        each->due = hr_max(each->due, self->surveyed_at) - hr_to_micros(HR_SLOW_PUT);
}

/* A claim searches from the last job that was claimed, since under an old snapshot a database
 * cannot forget the deleted rows before that. But a put that commits late may land among those
 * rows, so the cursors go back to the start whenever that is cheap. A batch looks for suspects only
 * then, or while it keeps finding them. */
static void plan_survey(const hr_batcher *self, hr_batch_plan *plan, hr_demand demand, int64_t now)
{
    hr_replica *const replica = self->replica;
    hr_batch *const batch = &plan->batch;
    plan->rewound = now >= hr_min(self->rewind_at, self->poll_at);
    for (hr_link *link = replica->handlers.next; link != &replica->handlers && plan->rewound;
         link = link->next)
        hr_handler_of(link)->cursor.due = INT64_MIN;
    batch->rescues = plan->rewound || self->has_more;
    batch->wants_soonest = !demand.backlogged;
    hr_prefetch_plan(replica, HR_ANY_NEWS, batch, plan->asked, now);
    batch->keep_history = plan->asked[0]->keep_history;
}

static void plan_claims(hr_batcher *self, hr_batch_plan *plan, int64_t now)
{
    const hr_demand demand = demand_of(self, now);
    if (demand.total == 0)
        return;
    plan->batch.total = plan->wanted = demand.total;
    if (needs_survey(self, plan, demand))
        plan_survey(self, plan, demand, now);
    else if (self->hint != 0)
        plan_narrow_claims(self, plan, now);
    if (plan->batch.cursor_count == 0)
        plan->batch.total = 0;
    self->hint = 0;
}

static bool take_row(void *context, const hr_value columns[])
{
    hr_batch_plan *const plan = context;
    const hr_value kind = columns[HR_COLUMN_KIND];
    hr_handler *handler = /* a kind's rows come together */
        plan->claim_count == 0 ? NULL : plan->claimed[plan->claim_count - 1]->handler;
    for (size_t i = 0; !handler || strlen(handler->kind) != kind.size ||
                       memcmp(handler->kind, kind.bytes, kind.size) != 0;
         i++) {
        if (i == plan->batch.cursor_count)
            return false;
        handler = plan->asked[i];
    }
    hr_claim *const claim = plan->claim_count < (size_t)plan->batch.total
                                ? hr_claim_new(handler, plan->batch.fence, columns)
                                : NULL;
    if (claim)
        plan->claimed[plan->claim_count++] = claim;
    return claim != NULL;
}

bool hr_batch_plan_next(hr_batcher *self, hr_batch_plan *plan, int64_t now)
{
    hr_replica *const replica = self->replica;
    const size_t writes =
        (size_t)hr_count_in(replica->counts, HR_CLAIM_SUSPECT, HR_CLAIM_TO_WRITE) + 1;
    const size_t kinds = replica->handler_count + 1;
    const bool new_holder = now >= replica->holder_ends;
    if (new_holder)
        replica->holder = hr_fence_from(hr_random(&replica->random));
    *plan = (hr_batch_plan){.new_holder = new_holder,
                            .batch = {.writes = malloc(writes * sizeof(hr_write)),
                                      .lease = hr_to_micros(replica->lease),
                                      .holder = replica->holder,
                                      .fence = hr_fence_from(hr_random(&replica->random)),
                                      .cursors = malloc(kinds * sizeof(hr_cursor)),
                                      .bytes = MOST_PREFETCHED_BYTES - replica->prefetched_bytes,
                                      .take = take_row,
                                      .context = plan,
                                      .soonest = INT64_MAX},
                            .began = now,
                            .planned = malloc(writes * sizeof(hr_planned_write)),
                            .asked = malloc(kinds * sizeof(hr_handler *))};
    plan->repairs = replica->closing ? hr_batcher_owes_repair(self) : self->repair_at <= now;
    if (!plan->batch.writes || !plan->planned || !plan->asked || !plan->batch.cursors)
        return false;
    plan_writes(self, plan, now);
    plan_claims(self, plan, now);
    plan->claimed = malloc(((size_t)plan->batch.total + 1) * sizeof(hr_claim *));
    return plan->claimed != NULL;
}

static void free_plan(hr_batch_plan *plan)
{
    free(plan->batch.writes);
    free(plan->planned);
    free(plan->asked);
    free(plan->batch.cursors);
    free(plan->claimed);
}

/* ---- applying its writes ---- */

/* What is known once a batch has been committed. */
typedef struct {
    int64_t now, offset;
    int64_t lease_ends; /* of the leases that it took or renewed */
} outcome;

/* The row is locked by another transaction. The pause allows several tries within a lease. */
static int64_t next_try(const hr_replica *replica, int64_t now)
{
    return now + hr_min(AFTER_LOCK, replica->lease / 10);
}

static void apply_renewal(hr_replica *replica, hr_planned_write planned, const hr_write *write,
                          const outcome *after)
{
    hr_claim *const claim = planned.claim;
    if (!hr_claim_is_in(claim, HR_LEASED_STATES)) /* its run has ended meanwhile */
        return;
    /* A handler that completes its own job locks the row, and then leaves no lease to renew. */
    if (write->result > HR_WRITTEN_BUT_CANCELLED && !claim->completing) {
        claim->locked_until = next_try(replica, after->now);
        if (write->result == HR_LOST)
            hr_replica_lose(replica, claim, after->now);
        return;
    }
    claim->lease_ends = after->lease_ends;
    if (planned.purpose == HR_TO_ACQUIT)
        hr_acquit(replica, claim);
    if (write->result == HR_WRITTEN_BUT_CANCELLED && claim->state == HR_CLAIM_SUSPECT) {
        hr_replica_give_back(replica, claim, after->now);
        return;
    }
    if (write->result == HR_WRITTEN_BUT_CANCELLED)
        hr_replica_stop(replica, claim, HR_CANCEL_BRIEFLY);
    if (planned.purpose == HR_TO_ADMIT)
        hr_replica_move(replica, claim, HR_CLAIM_PREFETCHED, after->now);
}

/* The job is still there, so its handler did not commit the completion, and the run has failed. */
static void fail_uncommitted(hr_replica *replica, hr_claim *claim, const outcome *after)
{
    hr_attempt_result *const result = &claim->result;
    claim->lease_ends = after->lease_ends;
    claim->news.forgot_commit = result->status == HORAE_OK;
    result->error = result->status == HORAE_OK ? HORAE_STORE_FAILED : result->error;
    result->status = HORAE_FAILED;
    claim->news.wait = hr_claim_end(claim, hr_add(after->now, after->offset));
    claim->news.retries =
        claim->news.wait != HR_GIVE_UP && !result->advice.snoozes && claim->handler->on_retry;
    hr_replica_move(replica, claim, HR_CLAIM_TO_WRITE, after->now);
}

/* A stale holder's write does not count, so it has nothing to tell. But if the lease has yet to
 * end, a write that finds no job was most likely made already, by a batch that seemed to fail. */
static bool has_news(const hr_claim *claim, const hr_write *write, int64_t now)
{
    const hr_news *const news = &claim->news;
    const bool counted =
        write->result != HR_LOST || (claim->maybe_written && now < claim->lease_ends);
    return counted && (news->failure || news->retries || news->forgot_commit || news->lacks_zone);
}

static void call_for_repair(hr_batcher *self)
{
    self->repair_at = self->rewind_at = HR_AT_ONCE;
    self->unsure = true;
}

static void apply_write(hr_batcher *self, hr_claim *claim, const hr_write *write,
                        const outcome *after)
{
    hr_replica *const replica = self->replica;
    if (write->result == HR_LOCKED_OUT) {
        claim->locked_until = next_try(replica, after->now);
        return;
    }
    if (write->action == HR_RENEW && write->result != HR_LOST) {
        fail_uncommitted(replica, claim, after);
        return;
    }
    self->unsure |= may_free_jobs(claim, write);
    const int64_t time = hr_add(after->now, after->offset);
    if (write->action == HR_REQUEUE &&
        hr_subtract(hr_from_micros(write->as_of), time) > SMALLEST_CORRECTION)
        call_for_repair(self); /* it was worked out by a clock that has since been corrected */
    hr_replica_move(replica, claim,
                    has_news(claim, write, after->now) ? HR_CLAIM_TO_REPORT : HR_CLAIM_DONE,
                    after->now);
}

/* ---- applying its claims ---- */

static int compare(int64_t one, int64_t other)
{
    return (one > other) - (one < other);
}

/* The order in which claims start, as store/sql/claim.h defines it: by priority, then by kind, and
 * then by time. */
static int by_start_order(const void *one, const void *other)
{
    const hr_claim *const first = *(hr_claim *const *)one;
    const hr_claim *const second = *(hr_claim *const *)other;
    const int orders[] = {compare(second->info.job.priority, first->info.job.priority),
                          compare((int64_t)first->handler->rank, (int64_t)second->handler->rank),
                          compare(second->progress.crashes > 0, first->progress.crashes > 0),
                          compare(first->due, second->due)};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        if (orders[i] != 0)
            return orders[i];
    return compare(first->write.id, second->write.id);
}

void hr_batch_load(hr_batch_plan *plan, int64_t time)
{
    qsort((void *)plan->claimed, plan->claim_count, sizeof(hr_claim *), by_start_order);
    for (size_t i = 0; i < plan->claim_count; i++)
        hr_claim_begin(plan->claimed[i], time);
}

/* Puts off a job whose zone this machine lacks, so that a replica which has it gets a chance. The
 * longer no replica has run it, the less often it is tried. The user is told once an hour. */
static void leave_to_others(hr_batcher *self, hr_claim *claim, int64_t now)
{
    hr_handler *const handler = claim->handler;
    const int64_t slot = claim->progress.slot != 0 ? claim->progress.slot : claim->due;
    const int64_t late = hr_from_micros(hr_subtract(claim->claimed_at, slot));
    const int64_t delay = hr_max(HR_SECOND, hr_min(late / 4, self->replica->lease));
    hr_claim_give_back(claim, delay);
    self->left_until = hr_max(self->left_until, now + delay);
    claim->news.lacks_zone = now >= handler->quiet_until;
    if (claim->news.lacks_zone)
        handler->quiet_until = now + horae_hours(1).ns;
}

/* What a batch may still keep of the jobs that it has claimed. */
typedef struct {
    int64_t claims, suspects;
} allowance;

/* Which state a new claim starts in. It is given back if it cannot be used. */
static hr_claim_state place_claim(hr_batcher *self, hr_claim *claim, allowance *left, int64_t now)
{
    if (claim->news.lacks_zone)
        leave_to_others(self, claim, now);
    if (claim->write.action != HR_RENEW)
        return HR_CLAIM_TO_WRITE;
    const bool suspect = hr_is_suspect(claim->crashes);
    const int64_t delay = suspect ? hr_suspect_delay(self->replica, claim, now) : 0;
    const bool has_space = left->claims > 0 && (!suspect || left->suspects > 0);
    if (delay > 0 || !has_space || !hr_ordered_may_keep(claim) ||
        !hr_prefetch_take_room(claim->handler)) {
        hr_claim_give_back(claim, delay);
        self->rewind_at = HR_AT_ONCE;
        return HR_CLAIM_TO_WRITE;
    }
    left->claims--;
    left->suspects -= suspect;
    if (suspect)
        hr_put_on_probation(self->replica, claim);
    self->must_renew |= suspect;
    return suspect ? HR_CLAIM_SUSPECT : HR_CLAIM_PREFETCHED;
}

/* Moves the cursors, and learns which kinds may have more jobs. */
static void note_claims(hr_batcher *self, const hr_batch_plan *plan)
{
    const hr_batch *const batch = &plan->batch;
    const bool is_full = plan->claim_count == (size_t)batch->total;
    int64_t bytes = 0;
    self->has_more = batch->cut_short;
    for (size_t i = 0; i < plan->claim_count; i++) {
        const hr_claim *const claim = plan->claimed[i];
        hr_cursor *const cursor = &claim->handler->cursor;
        const bool is_plain = hr_claim_is_plain(claim);
        claim->handler->claimed++;
        if (is_plain && claim->progress.crashes <= 0 && cursor->only == 0) {
            cursor->due = claim->due;
            cursor->id = claim->write.id;
        }
        bytes += hr_claim_bytes(claim);
        self->has_more |=
            hr_is_suspect(claim->crashes) || bytes >= batch->bytes || (is_full && !is_plain);
    }
    hr_prefetch_learn(batch, plan->asked);
    self->has_more |= hr_ordered_begin_placing(self->replica, batch, plan->asked);
}

static void apply_claims(hr_batcher *self, const hr_batch_plan *plan, const outcome *after)
{
    allowance left = {.claims = plan->wanted, .suspects = hr_replica_capacity(self->replica)};
    note_claims(self, plan);
    for (size_t i = 0; i < plan->claim_count; i++) {
        hr_claim *const claim = plan->claimed[i];
        claim->since = after->now;
        claim->locked_until = HR_AT_ONCE;
        claim->lease_ends = after->lease_ends;
        const bool is_to_run = claim->write.action == HR_RENEW;
        const hr_claim_state state = place_claim(self, claim, &left, after->now);
        hr_ordered_note_placed(claim, is_to_run && state == HR_CLAIM_TO_WRITE);
        hr_replica_move(self->replica, claim, state, after->now);
    }
}

/* Sets the times at which to look for jobs again. */
static void note_search(hr_batcher *self, const hr_batch_plan *plan, const outcome *after)
{
    const hr_batch *const batch = &plan->batch;
    const int64_t took = after->now - plan->began;
    self->batch_takes = hr_max(took, self->batch_takes / 4 * 3);
    self->follows_hints = batch->is_narrow;
    if (batch->is_narrow)
        return;
    self->all_plain = batch->all_plain;
    for (size_t i = 0; i < batch->cursor_count; i++)
        self->all_plain &= !plan->asked[i]->ordered;
    self->surveyed_at = hr_to_micros(hr_add(plan->began, after->offset));
    self->unsure = !plan->rewound || !batch->wants_soonest;
    self->soonest = batch->soonest == INT64_MAX
                        ? HR_NEVER
                        : hr_subtract(hr_from_micros(batch->soonest), after->offset);
    if (self->soonest <= hr_add(self->left_until, HEAD_START))
        self->soonest += HEAD_START;
    if (plan->rewound) {
        self->rewind_at = plan->began + hr_min(REWIND_SHARE * took, HR_SECOND);
        self->poll_at = hr_add(plan->began, self->poll_every);
    }
}

/* A hint may come from another program's unrelated writes, and each look for jobs keeps that
 * program from writing. So while hints lead to no job, they are acted on less and less often. That
 * does not apply if a look takes no time, as under a manual clock. */
static void note_fruit(hr_batcher *self, bool fruitful, int64_t took, int64_t now)
{
    const int64_t longest = took > 0 ? LONGEST_DEAFNESS : 0;
    self->heed_after = fruitful ? 0 : hr_min(2 * self->heed_after + HR_MS / 4, longest);
    self->heed_at = now + self->heed_after - HR_MS;
}

void hr_batch_apply(hr_batcher *self, hr_batch_plan *plan, int64_t now, int64_t offset)
{
    const hr_batch *const batch = &plan->batch;
    const outcome after = {now, offset, hr_add(plan->began, self->replica->lease)};
    if (batch->total > 0)
        note_search(self, plan, &after);
    if (hr_subtract(self->clock_offset, offset) > SMALLEST_CORRECTION)
        call_for_repair(self);
    self->clock_offset = offset;
    self->must_renew = false;
    /* The few runs that ended meanwhile wait for those of the new claims. */
    self->replica->unwritten_since = now;
    if (plan->new_holder)
        self->replica->holder_ends = after.lease_ends;
    for (size_t i = 0; i < batch->write_count; i++) {
        const hr_planned_write planned = plan->planned[i];
        if (planned.purpose >= HR_TO_RENEW)
            apply_renewal(self->replica, planned, &batch->writes[i], &after);
        else
            apply_write(self, planned.claim, &batch->writes[i], &after);
    }
    if (batch->total > 0) {
        apply_claims(self, plan, &after);
        note_fruit(self, plan->claim_count > 0 || batch->write_count > 0, now - plan->began, now);
    }
    free_plan(plan);
}

void hr_batch_abandon(hr_batcher *self, hr_batch_plan *plan)
{
    for (size_t i = 0; i < plan->batch.write_count; i++)
        plan->planned[i].claim->maybe_written |= plan->planned[i].purpose == HR_TO_SETTLE;
    for (size_t i = 0; i < plan->claim_count; i++)
        hr_claim_free(plan->claimed[i]);
    self->replica->holder_ends = HR_AT_ONCE; /* it may have claimed jobs without hearing of it */
    self->unsure = true;
    free_plan(plan);
}

/* A clock may be ahead only between two of this replica's batches, while another process writes. So
 * a repair is also run now and then with no cause. A repair reads every row, so it gets at most a
 * thousandth of the time, or a twentieth while it keeps failing. */
void hr_batcher_note_repair(hr_batcher *self, bool succeeded, int64_t began, int64_t now)
{
    const int64_t took = now - began;
    const int64_t routine = hr_max(LEASES_BETWEEN_REPAIRS * self->replica->lease, 1000 * took);
    self->repair_at = began + (succeeded ? routine : hr_max(20 * took, HR_SECOND));
    self->repair_failed = !succeeded;
    self->unsure = true;
}
