/* A batch's rescues and claims in SQLite. store/sql/claim.h says which jobs it takes. */
#ifndef HORAE_STORE_SQLITE_CLAIM_H
#define HORAE_STORE_SQLITE_CLAIM_H

#include "store/sqlite/jobs.h"

/* Rescues and claims the batch's jobs. Each stage touches at most `most_rows` jobs. `*count` gets
 * how many rows it has handed to the batch's `take`, even if it fails. */
bool hr_sqlite_claim(hr_sqlite_jobs *jobs, hr_batch *batch, int64_t most_rows, int64_t *count);

#endif
