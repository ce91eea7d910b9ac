/* Handlers whose group is ordered. There is no lock, thread or clock here.
 *
 * Such a group runs its jobs one at a time, as they fell due, and a job keeps its turn through its
 * retries. A stored job waits for a retry in the table, where the group cannot see it. So the
 * replica keeps the order itself:
 *
 * - Its claims wait as QUEUED, and go to the scheduler one at a time.
 * - If one goes back to the table unfinished, it has the *turn*. The rest go back too, and the
 *   group's kinds claim no job but that one, until they get it or it is gone. It also loses the
 *   turn if its `order` or `last` makes it wait for other jobs, which it might be holding up.
 * - If several kinds are in the group, a batch claims from each, and their jobs are merged. Where
 *   one kind's claims end and it may have more, the rest of the merged jobs go back.
 *
 * A batch takes one lane after another, so the order is not exact among jobs of different lanes.
 *
 * This holds within one process. A job's `order` holds across replicas and restarts. */
#ifndef HORAE_STORE_ORDERED_H
#define HORAE_STORE_ORDERED_H

#include "store/replica.h"

/* Sets a new handler's `ordered`. Its `group_use` must be set already. */
void hr_ordered_add(hr_handler *handler);

/* Whether other kinds are in its ordered group. */
static inline bool hr_ordered_with_others(const hr_handler *handler)
{
    return handler->ordered && handler->ordered->kinds > 1;
}

/* The id of the one job that the kind may claim; 0 if it may claim any, or -1 if none. */
int64_t hr_ordered_only(const hr_handler *handler);

/* False if no queued claim can start, which saves going through them. */
bool hr_ordered_any_is_free(const hr_replica *replica);

/* Whether a queued claim may be submitted now. Ask only about the first of its group in the
 * queue. */
bool hr_ordered_may_start(const hr_claim *claim);

/* Whether another job of its group has the turn. */
bool hr_ordered_is_out_of_turn(const hr_claim *claim);

/* Call this just before a claim changes state. It keeps track of which job has the turn. */
void hr_ordered_note_move(const hr_claim *claim, hr_claim_state state);

/* Call this after a batch has claimed, once each handler has its `claimed` and `may_have_jobs`.
 * Returns whether a job that had the turn is gone, so that the rest can now be claimed. */
bool hr_ordered_begin_placing(hr_replica *replica, const hr_batch *batch,
                              hr_handler *const asked[]);

/* Then call these for each of the batch's claims, in order. The first says whether the claim may be
 * kept, and the second is told whether it was given back for lack of room. */
bool hr_ordered_may_keep(const hr_claim *claim);
void hr_ordered_note_placed(const hr_claim *claim, bool had_no_room);

#endif
