/* How much a store claims, of which kinds, and when. There is no lock, thread or clock here; times
 * are the system's monotonic ones.
 *
 * It claims for its free places, and besides twice as many as it has just finished. So tiny jobs go
 * in batches, and slow ones are never hoarded. A kind in a group is held to the same rule within
 * the places that the group allows, so that its backlog does not keep other kinds out. */
#ifndef HORAE_STORE_APPETITE_H
#define HORAE_STORE_APPETITE_H

#include "store/claim.h"

/* Starts zeroed. */
typedef struct {
    int64_t turn_takes; /* the longest lately, so that one small turn does not shrink the next */
    size_t first_kind;  /* the kinds take turns */
    bool backlogged;    /* the last claim left something behind */
    int64_t rewind_at;  /* the cursors may go back to the start from then on */
    int64_t heed_at;    /* a hint may be acted on from then on */
    int64_t heed_after; /* grows while hints come to nothing */
} hr_appetite;

/* How many more claims it could do with. `free_places` is below 0 while some are queued. Sets each
 * handler's `room`. */
int64_t hr_appetite_total(const hr_appetite *self, hr_handler *const handlers[], size_t count,
                          int64_t concurrency, int64_t free_places, hr_pace *pace, int64_t now);

/* Sets the turn's `cursors`, for which it has room. True if they were rewound.
 *
 * A claim starts after the last job claimed, since under an old snapshot a database cannot forget
 * the rows before that. But late commits land there too, so the cursors go back whenever that is
 * cheap. */
bool hr_appetite_plan(hr_appetite *self, hr_handler *const handlers[], size_t count,
                      hr_cursor cursors[], hr_batch *turn, int64_t now);

/* After a turn that was planned so. Each handler's `claimed` says how many it got. */
void hr_appetite_learn(hr_appetite *self, hr_handler *const handlers[], size_t count,
                       const hr_batch *turn, bool rewound, int64_t began, int64_t now);

#endif
