/* Deleting what is no longer wanted from the history, the tallies and the rules. Each of these is
 * one slice of upkeep. */
#ifndef HORAE_STORE_PRUNING_H
#define HORAE_STORE_PRUNING_H

#include "store/slice.h"
#include "store/tallies.h"

enum { HR_MOST_RUNS_OF_KIND = 10000 };

/* Prunes the history of the next kind after `done`, and moves `done` on once that kind is
 * finished. */
bool hr_prune_history(hr_slice *slice, hr_bookmark *done);

/* Prunes the kind that the tallies show to be the most crowded, if any is. */
bool hr_prune_crowded(hr_slice *slice, hr_tallies *tallies);

bool hr_prune_tallies(hr_slice *slice);
bool hr_prune_rules(hr_slice *slice);

#endif
