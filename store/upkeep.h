/* Upkeep: the *duties* that every replica does between its batches. There is no leader, since it
 * does no harm to do one twice. A duty goes in short *steps*, each with a commit of its own. So one
 * that fails stops no batch and no other duty, and a batch waits for one step at most.
 *
 * This decides which step is due, and when; duties.h takes it. There is no lock, thread or clock
 * here. `now` is on the replica's clock. */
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
    int64_t delay; /* from a new handler until the note, so that several share one */
    hr_tallies tallies;
    int64_t due[HR_DUTIES];
    enum { HR_DUTY_WORKS, HR_DUTY_FAILED, HR_DUTY_REPORTED } health[HR_DUTIES];
    size_t kinds;      /* that the replica had when it was last looked at */
    bool batches_work; /* the last one succeeded */
    bool has_turn;     /* there has been a batch since the last step */
} hr_upkeep;

/* How a step went. */
typedef enum {
    HR_STEP_ENDED_DUTY,
    HR_STEP_LEFT_MORE,
    HR_STEP_GAVE_WAY, /* to another transaction's lock */
    HR_STEP_FAILED,
    HR_STEP_WAS_REJECTED, /* as for a missing grant, which will not pass by itself */
} hr_step_result;

/* Under a `manual` clock no time passes by itself, so nothing is delayed. */
void hr_upkeep_init(hr_upkeep *self, const hr_replica *replica, bool manual, int64_t now);
void hr_upkeep_destroy(hr_upkeep *self);

/* For each batch, before it is applied or abandoned. It reads only what is fixed about the claims
 * that the batch wrote. */
void hr_upkeep_note_batch(hr_upkeep *self, const hr_batch_plan *plan, bool succeeded, int64_t now);

/* When the next step is due; HR_NEVER if a batch must come first. */
int64_t hr_upkeep_due(hr_upkeep *self, int64_t now, bool batch_is_due);

/* That step's duty, and when it must be over for the leases' sake. */
hr_duty hr_upkeep_next(const hr_upkeep *self);
int64_t hr_upkeep_deadline(const hr_upkeep *self, int64_t now);

/* After a step. True if the user is to be told that it failed, which is once for each spell. */
bool hr_upkeep_note_step(hr_upkeep *self, hr_duty duty, hr_step_result result, int64_t began,
                         int64_t now);

#endif
