#include <stdio.h>

#include "store/database.h"
#include "store/ordered.h"
#include "store/repair.h"
#include "tests/store/simulation/simulation.h"

process processes[PROCESSES];

static bool process_handles(const process *self, int kind)
{
    return kind < world.kind_count && (kind != OTHER || self != &processes[PROCESSES - 1]);
}

static int64_t permits_of(const horae_group *group)
{
    return group == world.limited ? GROUP_LIMIT : 1;
}

/* With three groups, it takes more slots before any of them may prefetch. */
static int64_t some_slots(void)
{
    return world.kind_count == KINDS ? 8 + roll(16) : 5 + roll(4);
}

/* With this many kinds, a batch looks only at those that have something due. */
static void handle_idle_kinds(hr_replica *own)
{
    for (int i = 0; i < 8; i++) {
        const char name[] = {'i', 'd', 'l', 'e', (char)('0' + i), '\0'};
        hr_handler *const handler =
            hr_handler_new(&(horae_task){.name = name}, &(horae_job_options){0}, HORAE_LATE_MERGE);
        handler->keep_history = 24 * HOUR_US;
        assert_ok(hr_replica_add_handler(own, handler));
    }
}

void process_start(process *self)
{
    *self = (process){0};
    hr_replica *const own = &self->replica;
    const int64_t concurrency = some_slots();
    hr_replica_init(own, concurrency, LEASE, hr_random(&world.dice));
    hr_batcher_init(&self->batcher, own, !world.polls);
    own->workers = some_slots();
    for (int kind = 0; kind < KINDS; kind++) {
        if (!process_handles(self, kind))
            continue;
        const horae_retry_policy policy = {.max_attempts = MOST_ATTEMPTS,
                                           .seed = hr_random(&world.dice)};
        const horae_job_options options = {.retry = &policy, .group = world_group_of(kind)};
        hr_handler *const handler =
            hr_handler_new(&(horae_task){.name = kinds[kind]}, &options, HORAE_LATE_MERGE);
        handler->keep_history = 24 * HOUR_US;
        handler->records_successes = world.records_successes;
        assert_ok(hr_replica_add_handler(own, handler));
        if (handler->group)
            handler->group_use->capacity.permits = (unsigned)permits_of(handler->group);
    }
    if (self != &processes[1])
        handle_idle_kinds(own);
}

void process_end(process *self)
{
    if (self->batch != NO_BATCH)
        hr_batch_abandon(&self->batcher, &self->plan);
    hr_replica_destroy(&self->replica);
}

void process_kill(process *self)
{
    process_end(self);
    process_start(self);
}

static bool faults_strike(int64_t one_in)
{
    return !world.calm && roll(one_in) == 0;
}

void hint_all(void)
{
    for (int i = 0; i < PROCESSES; i++)
        processes[i].batcher.hint |= world.polls && faults_strike(4) ? 0 : HR_ANY_NEWS;
}

/* ---- its poller ---- */

static void repair(process *self)
{
    bool changed = false;
    const bool succeeded =
        !faults_strike(8) && hr_repair(world.store, false, HR_NEVER, &changed) == HORAE_OK;
    hr_batcher_note_repair(&self->batcher, succeeded, world_now(), world_now());
    if (changed) {
        table_read();
        hint_all();
    }
}

/* A batch may fail before its commit, or be committed and seem to fail. */
static void commit(process *self)
{
    hr_batch_plan *const plan = &self->plan;
    int64_t time;
    if (plan->repairs)
        repair(self);
    world_spoil_commit(faults_strike(20));
    const bool made = hr_database_batch(world.store, &plan->batch, HR_NEVER, &time) == HORAE_OK;
    world_spoil_commit(false);
    if (made && (plan->batch.write_count > 0 || plan->claim_count > 0))
        hint_all();
    check_batch(plan, made);
    self->committed_at = made ? world_now() : self->committed_at;
    self->batch = made && !faults_strike(30) ? COMMITTED : FAILED;
    self->offset = hr_clock_offset(world.clock);
    if (self->batch == COMMITTED) {
        hr_batch_load(plan, time);
        check_saved(plan);
    }
}

static void finish_batch(process *self)
{
    if (self->batch == COMMITTED) {
        hr_batch_apply(&self->batcher, &self->plan, world_now(), self->offset);
    } else {
        hr_batch_abandon(&self->batcher, &self->plan);
        self->try_again_at = world_now() + 250 * HR_MS;
    }
    self->batch = NO_BATCH;
    HR_EACH_CLAIM (claim, &self->replica, HR_CLAIM_TO_REPORT, HR_CLAIM_TO_REPORT) {
        if (claim->news.failure != 0)
            model_note_failure(claim);
        hr_replica_move(&self->replica, claim, HR_CLAIM_DONE, world_now());
    }
}

/* A suspect goes first whatever its priority. */
static void check_submitted(const process *self, const hr_claim *claim)
{
    require(claim->lease_ends > world_now(), "a claim was submitted after its lease ended");
    HR_EACH_CLAIM (other, &self->replica, HR_CLAIM_PREFETCHED, HR_CLAIM_PREFETCHED)
        require(claim->on_probation || other->info.job.priority <= claim->info.job.priority,
                "job %d was submitted before one of a higher priority",
                number_of(model_job_of(claim)));
}

static bool dispatch(process *self)
{
    bool any = false;
    for (hr_claim *claim; (claim = hr_replica_take_next(&self->replica, world_now())); any = true)
        check_submitted(self, claim);
    return any;
}

static int64_t batch_time(process *self)
{
    return hr_max(hr_batch_due(&self->batcher, world_now()), self->try_again_at);
}

static bool has_closed(const process *self)
{
    const hr_replica *const own = &self->replica;
    return own->closing && !hr_batcher_owes_repair(&self->batcher) &&
           hr_count_in(own->counts, HR_CLAIM_PREFETCHED, HR_CLAIM_TO_WRITE) == 0;
}

bool process_poll(process *self)
{
    if (self->frozen_until > world_now())
        return false;
    if (self->batch == PLANNED) {
        commit(self);
    } else if (self->batch != NO_BATCH) {
        finish_batch(self);
    } else if (has_closed(self)) {
        process_kill(self);
    } else {
        const bool dispatched = dispatch(self);
        self->check_at = hr_replica_check(&self->replica, world_now());
        if (batch_time(self) > world_now())
            return dispatched;
        assert_true(hr_batch_plan_next(&self->batcher, &self->plan, world_now()));
        self->batch = PLANNED;
    }
    return true;
}

/* ---- its scheduler ---- */

static bool has_begun(const hr_claim *claim)
{
    return claim->attempt.task != NULL;
}

static int64_t end_time(const hr_claim *claim)
{
    return has_begun(claim) ? claim->attempt.started.ns + model_job_of(claim)->duration : HR_NEVER;
}

static bool may_begin(const hr_claim *claim)
{
    const hr_group_use *const use = claim->handler->group_use;
    return !use || hr_count_in(use->counts, HR_STARTED_STATES) < permits_of(use->group);
}

/* NULL unless the job's handler has an ordered group. */
static const model_job **turn_of(process *self, const model_job *job)
{
    return job->kind < SOLO ? NULL : &self->turns[job->kind != SOLO];
}

static bool fell_due_before(const hr_claim *one, const hr_claim *other)
{
    return one->due != other->due ? one->due < other->due : one->write.id < other->write.id;
}

/* A job keeps its turn through its retries. It loses that if it dies or goes, or if it has to wait
 * for other jobs, which may be the very ones that it would hold up. Where no other process can hand
 * a job back, the rest start as they fell due. */
static void check_turn(process *self, const hr_claim *claim)
{
    const model_job *const job = model_job_of(claim);
    const model_job **const turn = turn_of(self, job);
    if (!turn)
        return;
    const model_job *const holder = *turn;
    *turn = NULL;
    const table_row *const row = holder ? table_row_of(holder) : NULL;
    require(!row || holder == job || row->state == HORAE_STORED_DEAD || holder->stored.revived ||
                holder->last || holder->put_at <= world.last_jump,
            "job %d took the turn of job %d in its ordered group", number_of(job),
            number_of(holder));
    if (job->starts > 0 || world.live > 1 || !is_plain(job) || claim->on_probation)
        return;
    HR_EACH_CLAIM (other, &self->replica, HR_CLAIM_PREFETCHED, HR_CLAIM_TO_WRITE) {
        const model_job *const rival = model_job_of(other);
        require(other->handler->group != claim->handler->group || rival->starts > 0 ||
                    other->superseded || other->rescued || !is_plain(rival) ||
                    (other->claimed_at >= claim->claimed_at &&
                     other->write.fence != claim->write.fence) ||
                    !fell_due_before(other, claim) || rival->put_at <= world.last_jump,
                "job %d starts before job %d in its ordered group", number_of(job),
                number_of(rival));
    }
}

static void begin(process *self, hr_claim *claim)
{
    claim->attempt.task = &claim->handler->task;
    claim->attempt.started = horae_ns(world_now());
    hr_replica_began(&self->replica, claim, world_now());
    check_turn(self, claim);
    model_note_start(claim);
    if (roll(8) == 0)
        save_progress(claim);
}

/* `result` is NULL if it never began. */
static void end(process *self, hr_claim *claim, const hr_attempt_result *result)
{
    hr_replica_record(&self->replica, claim, result, world_now(), hr_clock_wall(world.clock));
    hr_replica_ended(&self->replica, claim, world_now());
    dispatch(self);
}

/* Returns whether the completion was committed. */
static bool complete(hr_claim *claim, bool commits)
{
    if (claim->state == HR_CLAIM_LOST)
        return false;
    hr_write write =
        hr_claim_completion(claim, world_now() - claim->since, hr_clock_wall(world.clock));
    sql("BEGIN IMMEDIATE");
    assert_ok(hr_database_complete(world.store, rig_db(), &write));
    claim->completing = write.result != HR_LOST;
    sql(commits ? "COMMIT" : "ROLLBACK");
    check_completion(claim, &write, commits);
    hint_all();
    return commits && claim->completing;
}

static void finish(process *self, hr_claim *claim)
{
    model_job *const job = model_job_of(claim);
    const bool first = claim->attempt.plan.number == 1;
    if (job->does == CRASHES) {
        job->crashes++;
        process_kill(self);
        return;
    }
    if (roll(8) == 0)
        save_progress(claim);
    if (job->does == ADDS_MEMBER)
        put((model_job){.kind = (int)roll(world.kind_count),
                        .group = job->group,
                        .does = roll(3) ? SUCCEEDS : ADDS_MEMBER});
    const bool succeeds = job->does == COMMITS_ITSELF ? complete(claim, !first)
                          : job->does == FAILS_ONCE   ? !first
                                                      : job->does != ALWAYS_FAILS;
    const bool says_so = succeeds || (claim->completing && roll(2)); /* it may be careless */
    const model_job **const turn = turn_of(self, job);
    if (turn && !succeeds && claim->state != HR_CLAIM_LOST && job->does != COMMITS_ITSELF &&
        claim->attempt.plan.number < MOST_ATTEMPTS)
        *turn = job;
    char explanation[16];
    (void)snprintf(explanation, sizeof explanation, "%d", number_of(job));
    job->successes += succeeds;
    note_run(claim, !says_so);
    end(self, claim,
        &(hr_attempt_result){.status = says_so ? HORAE_OK : HORAE_FAILED,
                             .error = !says_so,
                             .explanation = explanation});
}

/* While faults strike, a handler is slow to see that it should stop. */
bool process_work(process *self)
{
    if (self->frozen_until > world_now())
        return false;
    HR_EACH_CLAIM (claim, &self->replica, HR_SCHEDULED_STATES) {
        const hr_cancellation stop = self->replica.closing ? HR_CANCEL_FULLY : claim->stop;
        if (!has_begun(claim) && stop != HR_KEEP_GOING)
            end(self, claim, NULL);
        else if (!has_begun(claim) && may_begin(claim))
            begin(self, claim);
        else if (end_time(claim) <= world_now())
            finish(self, claim);
        else if (stop > HR_WITHDRAW && !faults_strike(2))
            end(self, claim, &(hr_attempt_result){.status = HORAE_CANCELLED});
        else
            continue;
        return true;
    }
    return false;
}

bool process_would_take(const process *self, const model_job *job)
{
    const hr_link *const handlers = &self->replica.handlers;
    bool takes = false;
    for (hr_link *link = handlers->next; link != handlers; link = link->next) {
        const hr_handler *const handler = hr_handler_of(link);
        const hr_group_use *const use = handler->group_use;
        const int64_t only = hr_ordered_only(handler);
        if (handler->group == world_group_of(job->kind) && handler->rests_until > world_now())
            return false;
        takes |= strcmp(handler->kind, kinds[job->kind]) == 0 && (only == 0 || only == job->id) &&
                 (!use || hr_count_in(use->counts, HR_HELD_STATES) < permits_of(use->group));
    }
    return takes;
}

int64_t process_next_time(process *self)
{
    if (self->frozen_until > world_now())
        return self->frozen_until;
    int64_t next = hr_min(self->check_at, batch_time(self));
    HR_EACH_CLAIM (claim, &self->replica, HR_SCHEDULED_STATES)
        next = hr_min(next, end_time(claim));
    return next;
}

static void check_group(const hr_replica *own, const hr_group_use *use)
{
    int64_t counts[HR_CLAIM_STATES] = {0};
    HR_EACH_CLAIM (claim, own, HR_CLAIM_PREFETCHED, HR_CLAIM_DONE)
        counts[claim->state] += claim->handler->group == use->group;
    require(memcmp(counts, use->counts, sizeof counts) == 0,
            "a group's counters do not match its replica's lists");
    const int64_t slots = hr_min(own->concurrency, own->workers);
    const int64_t permits = permits_of(use->group);
    const int64_t ahead =
        use->group == world.limited ? (slots - permits) / 2 : 2 * (int64_t)use->pace.finished;
    require(hr_count_in(counts, HR_HELD_STATES) <= permits + ahead,
            "a replica hoards its group's jobs");
    require(use->group == world.limited || hr_count_in(counts, HR_SCHEDULED_STATES) <= 1,
            "the scheduler has two jobs of an ordered group, and so might start either");
}

void process_check(const process *self)
{
    const hr_replica *const own = &self->replica;
    int64_t counts[HR_CLAIM_STATES] = {0}, bytes = 0;
    bool holds_trial = false;
    HR_EACH_CLAIM (claim, own, HR_CLAIM_PREFETCHED, HR_CLAIM_DONE) {
        counts[claim->state]++;
        bytes += hr_claim_is_in(claim, HR_WAITING_STATES) ? hr_claim_bytes(claim) : 0;
        require(claim->completing || claim->lease_ends <= self->committed_at + LEASE,
                "a replica believes in a longer lease than the table has");
        model_check_claim(claim);
        holds_trial |= claim == own->trial && claim->state <= HR_CLAIM_DEFERRED;
    }
    require(memcmp(counts, own->counts, sizeof counts) == 0 && bytes == own->prefetched_bytes &&
                holds_trial == (own->trial != NULL),
            "a replica's counters do not match its lists");
    require(hr_count_in(counts, HR_SCHEDULED_STATES) <= hr_min(own->concurrency, own->workers),
            "a replica gave its scheduler more than it can start");
    for (hr_link *link = own->groups.next; link != &own->groups; link = link->next)
        check_group(own, hr_group_use_of(link));
}
