/* Which kinds have any job that waits or runs. A store may handle thousands of kinds, and this
 * spares a batch its statements for all the others. */
#ifndef HORAE_STORE_SQLITE_BUSY_KINDS_H
#define HORAE_STORE_SQLITE_BUSY_KINDS_H

#include "store/sqlite/jobs.h"

/* Lists the batch's cursors in `busy`, in order, less some for which there is nothing to rescue,
 * claim or wait for. It sees a lane only once that has been worked out. */
bool hr_sqlite_find_busy_kinds(hr_sqlite_jobs *jobs, const hr_batch *batch, hr_cursor *busy[],
                               size_t *count);

#endif
