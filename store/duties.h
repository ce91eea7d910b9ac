/* Running the slices of upkeep that upkeep.h schedules. The poller calls these, with no lock
 * held. */
#ifndef HORAE_STORE_DUTIES_H
#define HORAE_STORE_DUTIES_H

#include "store/notes.h"
#include "store/sweep.h"
#include "store/upkeep.h"

typedef struct {
    horae_store *store;
    hr_upkeep upkeep;
    hr_identity identity;
    hr_bookmark pruned;
    hr_sweep sweep;
} hr_duties;

/* `self` needs no freeing until its `upkeep` has been told of a batch. */
void hr_duties_init(hr_duties *self, horae_store *store);

/* Runs the slice that is due. `deadline` is on the system's clock. Returns true if a batch should
 * now look for jobs. */
bool hr_duties_run_slice(hr_duties *self, int64_t deadline);

/* Call this after the last batch. It writes the tallies and removes the replica from
 * horae_replicas, unless the database is failing or slow. Then it frees what `self` holds. */
void hr_duties_finish(hr_duties *self);

#endif
