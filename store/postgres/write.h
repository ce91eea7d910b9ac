/* A batch's writes in PostgreSQL, and a completion in the caller's transaction. */
#ifndef HORAE_STORE_POSTGRES_WRITE_H
#define HORAE_STORE_POSTGRES_WRITE_H

#include "store/postgres/sessions.h"

/* Makes a zeroed statement into one for all of a batch's writes, which are at least one. On failure
 * it clears the statement. */
bool hr_pg_add_writes(hr_pg_statement *statement, PGconn *db, hr_call *call, const hr_batch *batch);

/* As in hr_engine_ops. */
bool hr_pg_complete(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease);

#endif
