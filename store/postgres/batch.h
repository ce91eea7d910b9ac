/* A batch in PostgreSQL. */
#ifndef HORAE_STORE_POSTGRES_BATCH_H
#define HORAE_STORE_POSTGRES_BATCH_H

#include "store/postgres/sessions.h"

/* Does hr_engine_ops.batch. */
bool hr_pg_batch(hr_pg_sessions *sessions, hr_call *call, hr_batch *batch);

#endif
