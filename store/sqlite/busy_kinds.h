/* Which kinds may have a job to rescue or to claim now. A store may handle thousands of kinds, and
 * this saves a batch from running its statements for all the others. */
#ifndef HORAE_STORE_SQLITE_BUSY_KINDS_H
#define HORAE_STORE_SQLITE_BUSY_KINDS_H

#include "store/sqlite/jobs.h"

/* Lists the batch's cursors in `busy`, in order, less some whose kinds have nothing due. `*soonest`
 * gets the first time at which one of those will have, or INT64_MAX. A lane counts only once it has
 * been worked out. */
bool hr_sqlite_find_busy_kinds(hr_sqlite_jobs *jobs, const hr_batch *batch, hr_cursor *busy[],
                               size_t *count, int64_t *soonest);

#endif
