/* What becomes of a job whose lease was lost. There is no lock, thread or clock here.
 *
 * A process that dies takes all its runs with it, and nothing says which of them killed it. So each
 * of those jobs becomes a *suspect*. A suspect's next run is *on probation* for its first lease.
 *
 * A loss on probation is *prompt*. After the second and the third, the job is put off by a random
 * time, so that a crasher and its neighbours drift apart. After the fourth it gets a *trial*: its
 * replica starts nothing else from a lease before that run until its probation ends. A fifth prompt
 * loss is therefore the job's own doing, and marks it dead.
 *
 * A run that outlasts its probation clears its prompt losses. If it is lost after all, that loss is
 * *late*. Late losses have a much higher limit, and none is counted while another run of the
 * replica is on probation. Near the limit, such jobs start further and further apart, and a loss
 * counts only against the one that started last.
 *
 * A dead process can write nothing, so a replica keeps in each row what its death would mean. */
#ifndef HORAE_STORE_CRASHES_H
#define HORAE_STORE_CRASHES_H

#include <stdbool.h>
#include <stdint.h>

/* The leases that a job has lost since a run of it last ended. */
typedef struct {
    int64_t prompt, late;
} hr_crashes;

/* The column `crashes` holds `prompt`, less ten times `late`. So a rescue, which adds 1, counts a
 * prompt loss. Version 0.2 gives up on a job at 5, and sees no harm in a negative number. */
hr_crashes hr_crashes_from_column(int64_t column);
int64_t hr_crashes_to_column(hr_crashes crashes);

bool hr_is_suspect(hr_crashes crashes);
bool hr_needs_trial(hr_crashes crashes);

/* NULL, or why the job has lost too many leases to run again. */
const char *hr_crashes_verdict(hr_crashes crashes);

/* How long to put off a job that has just been rescued. It may be 0. */
int64_t hr_crashes_backoff(hr_crashes crashes, int64_t lease, uint64_t random);

/* How long must pass between this job's start and that of another job near the limit of late
 * losses. 0 if this job is not near that limit. */
int64_t hr_crashes_spacing(hr_crashes crashes, int64_t lease);

/* The value of `crashes` for a suspect that is claimed but may not start yet. If the lease is lost
 * then, the rescue restores the old value. */
int64_t hr_column_before_start(hr_crashes crashes);

/* The value of `crashes` for a run that is past its probation. If the run is `excused`, a loss is
 * not counted against it. */
int64_t hr_column_after_probation(hr_crashes crashes, bool excused);

#endif
