#include "store/upkeep.h"

#include <stdlib.h>

#define MINUTE (60 * HR_SECOND)
static const int64_t AFTER_LOCK = HR_SECOND;

static const struct {
    int64_t first;  /* from the start until it is first due */
    int64_t period; /* from its last slice until it begins again */
    int64_t rest;   /* the pause between its slices, as a multiple of what a slice took */
} pace[HR_DUTIES] = {[HR_NOTE_REPLICA] = {HR_NEVER, MINUTE, 0},
                     [HR_WRITE_TALLIES] = {MINUTE, MINUTE, 1},
                     [HR_PRUNE_CROWDED] = {HR_NEVER, HR_NEVER, 0},
                     [HR_PRUNE_HISTORY] = {0, MINUTE, 0},
                     [HR_PRUNE_TALLIES] = {0, MINUTE, 1},
                     [HR_PRUNE_RULES] = {0, MINUTE, 1},
                     [HR_SHRINK_FILE] = {0, MINUTE, 3},
                     [HR_SWEEP] = {MINUTE, 60 * MINUTE, 9}};

void hr_upkeep_init(hr_upkeep *self, const hr_replica *replica, bool manual, int64_t now)
{
    *self = (hr_upkeep){.replica = replica, .delay = manual ? 0 : 100 * HR_MS};
    for (int duty = 0; duty < HR_DUTIES; duty++)
        self->due[duty] = hr_add(now, hr_max(pace[duty].first, self->delay));
}

void hr_upkeep_destroy(hr_upkeep *self)
{
    free(self->tallies.items);
}

static void bring_forward(hr_upkeep *self, hr_duty duty, int64_t time)
{
    self->due[duty] = hr_min(self->due[duty], time);
}

/* ---- counting runs ---- */

/* A write counts only if its fence held. If a handler has committed its own completion, then the
 * write that verifies that finds no job. */
static hr_run_record run_of(hr_planned_write planned, const hr_write *write)
{
    const hr_claim *const claim = planned.claim;
    if (planned.purpose == HR_TO_VERIFY && write->result == HR_LOST)
        return hr_claim_completion(claim, claim->ended - claim->began, claim->ended).run;
    return planned.purpose == HR_TO_SETTLE && write->result == HR_WRITTEN ? write->run
                                                                          : (hr_run_record){0};
}

void hr_upkeep_note_batch(hr_upkeep *self, const hr_batch_plan *plan, bool succeeded, int64_t now)
{
    self->batches_work = self->batch_came_last = succeeded;
    for (size_t i = 0; succeeded && i < plan->batch.write_count; i++) {
        const hr_run_record run = run_of(plan->planned[i], &plan->batch.writes[i]);
        if (run.outcome == HR_NO_RUN)
            continue;
        const hr_run_tally *const tally =
            hr_tally_run(&self->tallies, plan->planned[i].claim->handler, &run);
        if (tally && tally->recorded >= HR_CROWD)
            bring_forward(self, HR_PRUNE_CROWDED, now);
    }
}

/* ---- slices ---- */

/* A run that has ended needs its lease until it has been written. */
static int64_t first_lease_end(const hr_replica *replica, int64_t now)
{
    int64_t earliest = HR_NEVER;
    HR_EACH_CLAIM (claim, replica, HR_CLAIM_PREFETCHED, HR_CLAIM_TO_WRITE)
        if (claim->lease_ends > now)
            earliest = hr_min(earliest, claim->lease_ends);
    return earliest;
}

hr_duty hr_upkeep_next(const hr_upkeep *self)
{
    hr_duty next = HR_NOTE_REPLICA;
    for (hr_duty duty = next; duty < HR_DUTIES; duty++)
        next = self->due[duty] < self->due[next] ? duty : next;
    return next;
}

/* Under a backlog a batch is always due, and then batches and slices alternate. A lease is renewed
 * with two thirds of it left, so if one has less than half left, its renewal is late and no slice
 * may start. */
int64_t hr_upkeep_due(hr_upkeep *self, int64_t now, bool batch_is_due)
{
    const hr_replica *const replica = self->replica;
    if (self->kinds != replica->handler_count)
        bring_forward(self, HR_NOTE_REPLICA, now + self->delay);
    self->kinds = replica->handler_count;
    if (replica->closing || !self->batches_work || (batch_is_due && !self->batch_came_last))
        return HR_NEVER;
    const int64_t due = self->due[hr_upkeep_next(self)];
    return due <= now && first_lease_end(replica, now) < now + replica->lease / 2 ? HR_NEVER : due;
}

int64_t hr_upkeep_deadline(const hr_upkeep *self, int64_t now)
{
    const int64_t lease_ends = first_lease_end(self->replica, now);
    return lease_ends == HR_NEVER ? HR_NEVER : now + (lease_ends - now) / 2;
}

/* A slice that fails once may only be the first to meet an outage, which the next batch reports. */
static bool note_health(hr_upkeep *self, hr_duty duty, hr_slice_result result)
{
    if (result < HR_SLICE_GAVE_WAY)
        self->health[duty] = HR_DUTY_WORKS;
    if (result < HR_SLICE_FAILED || self->health[duty] == HR_DUTY_REPORTED)
        return false;
    const bool tells = result == HR_SLICE_WAS_REJECTED || self->health[duty] == HR_DUTY_FAILED;
    self->health[duty] = tells ? HR_DUTY_REPORTED : HR_DUTY_FAILED;
    return tells;
}

bool hr_upkeep_note_slice(hr_upkeep *self, hr_duty duty, hr_slice_result result, int64_t began,
                          int64_t now)
{
    self->batch_came_last = false;
    self->due[duty] = hr_add(now, result == HR_SLICE_LEFT_MORE  ? pace[duty].rest * (now - began)
                                  : result == HR_SLICE_GAVE_WAY ? AFTER_LOCK
                                                                : pace[duty].period);
    return note_health(self, duty, result);
}
