/* Taking the steps that upkeep.h calls for. This is for the poller, with no lock held. */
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

/* It holds no memory until it has been told of a batch. */
void hr_duties_init(hr_duties *self, horae_store *store);

/* Takes the step that is due. `deadline` is on the system's clock. True if a batch should now look
 * for jobs. */
bool hr_duties_step(hr_duties *self, int64_t deadline);

/* After the last batch: writes the tallies and takes the replica off the list, unless the database
 * is failing or slow. Then it frees what it holds. */
void hr_duties_finish(hr_duties *self);

#endif
