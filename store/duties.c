#include "store/duties.h"

#include "store/database.h"
#include "store/pruning.h"

static const int64_t PATIENCE_AT_CLOSE = 2 * HR_SECOND;

static const char *const verbs[HR_DUTIES] = {[HR_NOTE_REPLICA] = "note that this replica is alive",
                                             [HR_WRITE_TALLIES] = "write its tallies",
                                             [HR_PRUNE_CROWDED] = "prune its history early",
                                             [HR_PRUNE_HISTORY] = "prune its history",
                                             [HR_PRUNE_TALLIES] = "prune its tallies",
                                             [HR_PRUNE_RULES] = "prune its pauses",
                                             [HR_SHRINK_FILE] = "shrink its file",
                                             [HR_SWEEP] = "look for lost wake-ups"};

void hr_duties_init(hr_duties *self, horae_store *store)
{
    *self = (hr_duties){.store = store};
    hr_upkeep_init(&self->upkeep, &store->replica, store->clock != NULL,
                   hr_clock_now(store->clock));
    hr_identity_init(&self->identity, store);
}

static bool take_step(hr_duties *self, hr_duty duty, hr_step *step)
{
    switch (duty) {
    case HR_NOTE_REPLICA:
        return hr_note_replica(step, &self->identity);
    case HR_WRITE_TALLIES:
        return hr_write_tallies(step, &self->identity, &self->upkeep.tallies);
    case HR_PRUNE_CROWDED:
        return hr_prune_crowded(step, &self->upkeep.tallies);
    case HR_PRUNE_HISTORY:
        return hr_prune_history(step, &self->pruned);
    case HR_PRUNE_TALLIES:
        return hr_prune_tallies(step);
    case HR_PRUNE_RULES:
        return hr_prune_rules(step);
    case HR_SHRINK_FILE:
        return hr_database_shrink(self->store, &step->call, &step->has_more);
    default:
        return hr_sweep_on(step, &self->sweep);
    }
}

static hr_step_result result_of(const hr_step *step, bool succeeded)
{
    if (succeeded)
        return step->has_more ? HR_STEP_LEFT_MORE : HR_STEP_ENDED_DUTY;
    return step->call.busy       ? HR_STEP_GAVE_WAY
           : step->call.rejected ? HR_STEP_WAS_REJECTED
                                 : HR_STEP_FAILED;
}

bool hr_duties_step(hr_duties *self, int64_t deadline)
{
    horae_store *const store = self->store;
    const hr_duty duty = hr_upkeep_next(&self->upkeep);
    const int64_t began = hr_clock_now(store->clock);
    hr_step step = {.store = store, .call = {.deadline = deadline}};
    const hr_step_result result = result_of(&step, take_step(self, duty, &step));
    if (hr_upkeep_note_step(&self->upkeep, duty, result, began, hr_clock_now(store->clock)))
        hr_complain(&store->options, HORAE_STORE_FAILED,
                    "jobs go on running, but the job store cannot %s: %s", verbs[duty],
                    step.call.why);
    return step.woke_jobs;
}

/* A failure here is not reported. It costs a minute's tallies, and the replica seems to have died.
 */
static void take_leave(hr_duties *self)
{
    hr_step step = {.store = self->store, .call = {.deadline = hr_now() + PATIENCE_AT_CLOSE}};
    while (hr_write_tallies(&step, &self->identity, &self->upkeep.tallies) && step.has_more &&
           hr_now() < step.call.deadline) {
    }
    if (hr_now() < step.call.deadline)
        hr_note_departure(&step, &self->identity);
}

void hr_duties_finish(hr_duties *self)
{
    if (self->upkeep.batches_work)
        take_leave(self);
    hr_upkeep_destroy(&self->upkeep);
    hr_bookmark_clear(&self->pruned);
    hr_sweep_reset(&self->sweep);
}
