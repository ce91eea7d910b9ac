/* How many jobs a replica claims, and of which kinds. There is no lock, thread or clock here.
 *
 * A replica claims as many jobs as it can start now, and prefetches twice as many as it has just
 * finished. So tiny jobs go in large batches, and slow ones are never hoarded. The kinds in a group
 * share that group's permits under the same rule, so that their backlog does not keep other kinds
 * out. */
#ifndef HORAE_STORE_PREFETCH_H
#define HORAE_STORE_PREFETCH_H

#include "store/replica.h"

typedef struct {
    int64_t total;   /* how many more claims the replica can use */
    bool backlogged; /* a kind that has room may have jobs that are due */
} hr_demand;

/* Works out how many claims the replica can use, and sets each group's `room`. `batch_takes` is how
 * long a batch has lately taken. */
hr_demand hr_prefetch_demand(hr_replica *replica, int64_t batch_takes, int64_t now);

/* Shares the batch's `total` among the kinds that the hint `kinds` names. Call it straight after
 * hr_prefetch_demand. It may raise `total` for an ordered group: see ordered.h. The batch's
 * `cursors` and `asked` must each have space for every handler, and `asked` gets the handler of
 * each cursor. */
void hr_prefetch_plan(hr_replica *replica, hr_hint kinds, hr_batch *batch, hr_handler *asked[],
                      int64_t now);

/* Uses up the room for one claim of that batch. False if its groups have none left. That happens
 * when several kinds in one group get jobs at once, after they had none. */
bool hr_prefetch_take_room(hr_handler *handler);

/* Notes which kinds may have more jobs, after a batch. Each handler's `claimed` must say how many
 * it got. */
void hr_prefetch_learn(const hr_batch *batch, hr_handler *const asked[]);

#endif
