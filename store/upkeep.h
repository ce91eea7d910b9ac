/* Upkeep is the *duties* that every replica does between its batches. There is no leader, since it
 * does no harm to do a duty twice. A duty is done in short *slices*, each with a commit of its own.
 * So a duty that fails stops no batch and no other duty, and a batch waits for one slice at most.
 *
 * This module decides which slice is due, and when; duties.h runs it. It uses no lock, thread or
 * clock. `now` is on the replica's clock. */
#ifndef HORAE_STORE_UPKEEP_H
#define HORAE_STORE_UPKEEP_H

#include "store/batch.h"
#include "store/tallies.h"

typedef enum {
    HR_NOTE_REPLICA,
    HR_WRITE_TALLIES,
    HR_PRUNE_CROWDED, /* the history of a kind to which this replica has just added much */
    HR_PRUNE_HISTORY, /* that of every kind */
    HR_PRUNE_TALLIES,
    HR_PRUNE_RULES,
    HR_SHRINK_FILE,
    HR_SWEEP,
    HR_DUTIES,
} hr_duty;

/* A kind is crowded once a replica has recorded this many of its runs within a minute. */
enum { HR_CROWD = 2500 };

typedef struct {
    const hr_replica *replica;
    int64_t delay; /* from a new handler until HR_NOTE_REPLICA, so that several share it */
    hr_tallies tallies;
    int64_t due[HR_DUTIES];
    enum { HR_DUTY_WORKS, HR_DUTY_FAILED, HR_DUTY_REPORTED } health[HR_DUTIES];
    size_t kinds;         /* that the replica had when it was last looked at */
    bool batches_work;    /* the last one succeeded */
    bool batch_came_last; /* there has been a batch since the last slice */
} hr_upkeep;

/* How a slice went. */
typedef enum {
    HR_SLICE_ENDED_DUTY,
    HR_SLICE_LEFT_MORE,
    HR_SLICE_GAVE_WAY, /* to another transaction's lock */
    HR_SLICE_FAILED,
    HR_SLICE_WAS_REJECTED, /* as for a missing grant, which will not pass by itself */
} hr_slice_result;

/* Under a `manual` clock no time passes by itself, so nothing is delayed. */
void hr_upkeep_init(hr_upkeep *self, const hr_replica *replica, bool manual, int64_t now);
void hr_upkeep_destroy(hr_upkeep *self);

/* Counts a batch's runs. Call it for each batch, before that is applied or abandoned. It reads only
 * what is fixed about the claims that the batch wrote. */
void hr_upkeep_note_batch(hr_upkeep *self, const hr_batch_plan *plan, bool succeeded, int64_t now);

/* When the next slice is due; HR_NEVER if a batch must come first. */
int64_t hr_upkeep_due(hr_upkeep *self, int64_t now, bool batch_is_due);

/* The duty of the next slice, and the time by which the slice must end so that leases can be
 * renewed. */
hr_duty hr_upkeep_next(const hr_upkeep *self);
int64_t hr_upkeep_deadline(const hr_upkeep *self, int64_t now);

/* Notes how a slice went. Returns true if the user is to be told that it failed, which happens once
 * until the duty works again. */
bool hr_upkeep_note_slice(hr_upkeep *self, hr_duty duty, hr_slice_result result, int64_t began,
                          int64_t now);

#endif
