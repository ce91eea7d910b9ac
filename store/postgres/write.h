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

/* A condition, always true, for a DELETE that itself wakes the orders and the lanes of its jobs. It
 * turns the trigger horae_deleted off until the commit, so the transaction must have no other DELETE
 * of jobs. The setting holds a trigger depth, so horae_deleted still fires for the jobs that an
 * application's trigger deletes. */
#define HR_PG_WILL_WAKE "(SELECT set_config('horae.wakes_at_depth', '0', true)) = '0'"
#define HR_PG_TRIGGER_MUST_WAKE                                                                    \
    "current_setting('horae.wakes_at_depth', true) IS DISTINCT FROM pg_trigger_depth()::text"

/* clang-format on */

/* Fills in a zeroed statement to make all of a batch's writes. The batch must have at least one.
 * `expects_lanes` picks the statement that is quicker if many of the jobs have an order or a group.
 * On failure it clears the statement. */
bool hr_pg_add_writes(hr_pg_statement *statement, PGconn *db, hr_call *call, const hr_batch *batch,
                      bool expects_lanes);

/* Does hr_engine_ops.complete. */
bool hr_pg_complete(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease);

#endif
