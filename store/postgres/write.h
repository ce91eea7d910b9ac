/* A batch's writes in PostgreSQL, and a completion in the caller's transaction. */
#ifndef HORAE_STORE_POSTGRES_WRITE_H
#define HORAE_STORE_POSTGRES_WRITE_H

#include "store/postgres/sessions.h"

/* clang-format off */

/* Whether the row `j` is that job's, and is running under that fence. The CASE leaves the planner no
 * way to the row but by its id. */
#define HR_PG_IS_HELD(id, fence)                                                                   \
    "j.id = " id " AND " fence " = CASE WHEN j.state = 'running' THEN j.fence END"

/* A completion locks its row until the commit, so a process that froze then would keep the job for
 * ever. So the server is to end a transaction that idles for a lease, unless it would do so
 * sooner. */
#define HR_PG_LIMIT_IDLING(ms)                                                                     \
    "set_config('idle_in_transaction_session_timeout', CAST(" ms " AS text), true)"
#define HR_PG_MAY_IDLE_LONGER(ms)                                                                  \
    "current_setting('idle_in_transaction_session_timeout')::interval"                             \
    " NOT BETWEEN '1ms' AND " ms " * interval '1ms'"

/* clang-format on */

/* Fills in a zeroed statement to make all of a batch's writes. The batch must have at least one. On
 * failure it clears the statement. */
bool hr_pg_add_writes(hr_pg_statement *statement, PGconn *db, hr_call *call, const hr_batch *batch);

/* Does hr_engine_ops.complete. */
bool hr_pg_complete(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease);

#endif
