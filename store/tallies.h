/* Sums of a replica's runs for each kind and minute, until they are in horae_tallies. There is no
 * lock, thread or clock here. Times are the database's, in microseconds. */
#ifndef HORAE_STORE_TALLIES_H
#define HORAE_STORE_TALLIES_H

#include "store/handler.h"

/* Tallies are kept for 25 hours, so that a chart of the last day is complete. */
#define HR_KEEP_TALLIES (INT64_C(25) * 3600 * 1000000)

typedef struct {
    int64_t minute;
    const hr_handler *handler;
    int64_t part; /* no other tally of this replica has it */
    int64_t runs, failures, total_wait, longest_wait, total_run, longest_run;
    bool is_written;  /* the table has these sums */
    int64_t recorded; /* how many went into the history since it was last pruned for them */
} hr_run_tally;

/* Starts zeroed. Free `items` at the end. */
typedef struct {
    hr_run_tally *items; /* by minute, and then by handler */
    size_t count, room;
    int64_t parts;
} hr_tallies;

/* Returns the tally that now has the run, which is valid until the next of these calls. NULL if
 * memory ran out. Tallies that could not be written for as long as they are kept are dropped. */
const hr_run_tally *hr_tally_run(hr_tallies *self, const hr_handler *handler,
                                 const hr_run_record *run);

/* Drops those that are written, but for the latest minute's, which may get more runs. */
void hr_drop_written_tallies(hr_tallies *self);

#endif
