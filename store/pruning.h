/* Deleting what is no longer wanted from the history, the tallies and the rules. Each of these is
 * one step. */
#ifndef HORAE_STORE_PRUNING_H
#define HORAE_STORE_PRUNING_H

#include "store/step.h"
#include "store/tallies.h"

enum { HR_MOST_RUNS_OF_KIND = 10000 };

/* Goes through every kind that has a history. Those up to `done` have been pruned in this round. */
bool hr_prune_history(hr_step *step, hr_bookmark *done);

/* Prunes the kind that the tallies show to be the most crowded, if any is. */
bool hr_prune_crowded(hr_step *step, hr_tallies *tallies);

bool hr_prune_tallies(hr_step *step);
bool hr_prune_rules(hr_step *step);

#endif
