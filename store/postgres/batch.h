/* Writing about runs, and claiming jobs, in PostgreSQL. Both calls are as in hr_engine_ops. */
#ifndef HORAE_STORE_POSTGRES_BATCH_H
#define HORAE_STORE_POSTGRES_BATCH_H

#include "store/postgres/sessions.h"

bool hr_pg_batch(hr_pg_sessions *sessions, hr_call *call, hr_batch *batch);
bool hr_pg_complete(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease);

#endif
