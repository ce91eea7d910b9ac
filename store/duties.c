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

static bool run_slice(hr_duties *self, hr_duty duty, hr_slice *slice)
{
    switch (duty) {
    case HR_NOTE_REPLICA:
        return hr_note_replica(slice, &self->identity);
    case HR_WRITE_TALLIES:
        return hr_write_tallies(slice, &self->identity, &self->upkeep.tallies);
    case HR_PRUNE_CROWDED:
        return hr_prune_crowded(slice, &self->upkeep.tallies);
    case HR_PRUNE_HISTORY:
        return hr_prune_history(slice, &self->pruned);
    case HR_PRUNE_TALLIES:
        return hr_prune_tallies(slice);
    case HR_PRUNE_RULES:
        return hr_prune_rules(slice);
    case HR_SHRINK_FILE:
        return hr_database_shrink(self->store, &slice->call, &slice->has_more);
    default:
        return hr_sweep_on(slice, &self->sweep);
    }
}

static hr_slice_result result_of(const hr_slice *slice, bool succeeded)
{
    if (succeeded)
        return slice->has_more ? HR_SLICE_LEFT_MORE : HR_SLICE_ENDED_DUTY;
    return slice->call.busy       ? HR_SLICE_GAVE_WAY
           : slice->call.rejected ? HR_SLICE_WAS_REJECTED
                                  : HR_SLICE_FAILED;
}

bool hr_duties_run_slice(hr_duties *self, int64_t deadline)
{
    horae_store *const store = self->store;
    const hr_duty duty = hr_upkeep_next(&self->upkeep);
    const int64_t began = hr_clock_now(store->clock);
    hr_slice slice = {.store = store, .call = {.deadline = deadline}};
    const hr_slice_result result = result_of(&slice, run_slice(self, duty, &slice));
    if (hr_upkeep_note_slice(&self->upkeep, duty, result, began, hr_clock_now(store->clock)))
        hr_complain(&store->options, HORAE_STORE_FAILED,
                    "jobs go on running, but the job store cannot %s: %s", verbs[duty],
                    slice.call.why);
    return slice.woke_jobs;
}

/* A failure here is not reported. It only loses a minute's tallies, and makes the replica look as
 * if it had died. */
static void take_leave(hr_duties *self)
{
    hr_slice slice = {.store = self->store, .call = {.deadline = hr_now() + PATIENCE_AT_CLOSE}};
    while (hr_write_tallies(&slice, &self->identity, &self->upkeep.tallies) && slice.has_more &&
           hr_now() < slice.call.deadline) {
    }
    if (hr_now() < slice.call.deadline)
        hr_note_departure(&slice, &self->identity);
}

void hr_duties_finish(hr_duties *self)
{
    if (self->upkeep.batches_work)
        take_leave(self);
    hr_upkeep_destroy(&self->upkeep);
    hr_bookmark_clear(&self->pruned);
    hr_sweep_reset(&self->sweep);
}
