#include "store/database.h"
#include "store/repair.h"
#include "tests/store/simulation/simulation.h"

process processes[PROCESSES];

void process_start(process *self)
{
    *self = (process){0};
    hr_replica *const own = &self->replica;
    hr_replica_init(own, 5 + roll(4), LEASE, hr_random(&world.dice));
    hr_batcher_init(&self->batcher, own, !world.polls);
    own->workers = 5 + roll(4);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const horae_retry_policy policy = {.max_attempts = MOST_ATTEMPTS,
                                           .seed = hr_random(&world.dice)};
        const horae_job_options options = {.retry = &policy, .group = i > 0 ? world.group : NULL};
        hr_handler *const handler =
            hr_handler_new(&(horae_task){.name = kinds[i]}, &options, HORAE_LATE_MERGE);
        assert_ok(hr_replica_add_handler(own, handler));
    }
    hr_group_use_of(own->groups.next)->capacity.permits = GROUP_LIMIT;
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
        processes[i].batcher.hinted |= !(world.polls && faults_strike(4));
}

/* ---- its poller ---- */

static void repair(process *self)
{
    bool changed = false;
    const bool succeeded =
        !faults_strike(8) && hr_repair(world.store, false, HR_NEVER, &changed) == HORAE_OK;
    hr_batcher_note_repair(&self->batcher, succeeded, world_now(), world_now());
    if (changed)
        hint_all();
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
    for (size_t i = 0; i < plan->batch.write_count && made; i++)
        model_note_write(plan->planned[i].claim, &plan->batch.writes[i]);
    self->committed_at = made ? world_now() : self->committed_at;
    self->batch = made && !faults_strike(30) ? COMMITTED : FAILED;
    self->offset = hr_clock_offset(world.clock);
    if (self->batch == COMMITTED)
        hr_batch_load(plan, time);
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

static bool dispatch(process *self)
{
    bool any = false;
    for (hr_claim *claim; (claim = hr_replica_take_next(&self->replica, world_now())); any = true)
        require(claim->lease_ends > world_now(), "a claim was submitted after its lease ended");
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
    return !use || hr_count_in(use->counts, HR_STARTED_STATES) < GROUP_LIMIT;
}

static void begin(process *self, hr_claim *claim)
{
    claim->attempt.task = &claim->handler->task;
    claim->attempt.started = horae_ns(world_now());
    hr_replica_began(&self->replica, claim, world_now());
    model_note_start(claim);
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
    const bool succeeds = job->does == COMMITS_ITSELF ? complete(claim, !first)
                          : job->does == FAILS_ONCE   ? !first
                                                      : job->does == SUCCEEDS;
    const bool says_so = succeeds || (claim->completing && roll(2)); /* it may be careless */
    job->successes += succeeds;
    end(self, claim,
        &(hr_attempt_result){.status = says_so ? HORAE_OK : HORAE_FAILED, .error = !says_so});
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

int64_t process_next_time(process *self)
{
    if (self->frozen_until > world_now())
        return self->frozen_until;
    int64_t next = hr_min(self->check_at, batch_time(self));
    HR_EACH_CLAIM (claim, &self->replica, HR_SCHEDULED_STATES)
        next = hr_min(next, end_time(claim));
    return next;
}

void process_check(const process *self)
{
    const hr_replica *const own = &self->replica;
    const hr_group_use *const use = hr_group_use_of(own->groups.next);
    int64_t counts[HR_CLAIM_STATES] = {0}, in_group[HR_CLAIM_STATES] = {0}, bytes = 0;
    bool holds_trial = false;
    HR_EACH_CLAIM (claim, own, HR_CLAIM_PREFETCHED, HR_CLAIM_DONE) {
        counts[claim->state]++;
        in_group[claim->state] += claim->handler->group != NULL;
        bytes += claim->state == HR_CLAIM_PREFETCHED ? hr_claim_bytes(claim) : 0;
        require(claim->completing || claim->lease_ends <= self->committed_at + LEASE,
                "a replica believes in a longer lease than the table has");
        model_check_claim(claim);
        holds_trial |= claim == own->trial && claim->state <= HR_CLAIM_DEFERRED;
    }
    require(memcmp(counts, own->counts, sizeof counts) == 0 &&
                memcmp(in_group, use->counts, sizeof counts) == 0 &&
                bytes == own->prefetched_bytes && holds_trial == (own->trial != NULL),
            "a replica's counters do not match its lists");
    const int64_t slots = hr_min(own->concurrency, own->workers);
    require(hr_count_in(counts, HR_SCHEDULED_STATES) <= slots,
            "a replica gave its scheduler more than it can start");
    require(hr_count_in(in_group, HR_HELD_STATES) <= GROUP_LIMIT + (slots - GROUP_LIMIT) / 2,
            "a replica hoards its group's jobs");
}
