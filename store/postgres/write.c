#include "store/postgres/write.h"

#include <stdlib.h>

#include "store/postgres/dialect.h"
#include "store/postgres/encoding.h"
#include "store/sql/write.h"

/* clang-format off */

#define IS_STILL_HELD(id, fence) "(SELECT true FROM horae_jobs j WHERE " HR_PG_IS_HELD(id, fence) ")"

/* Makes a batch's writes. The arrays :id, :fence, :action and :item have an element for each write.
 * If a write needs its other values, `item` is their index in the remaining arrays. An `outcome` of
 * -1 means that the row could not be locked under that fence. The statement returns the number and
 * the result of each write whose result is not HR_WRITTEN.
 *
 * Comparing the id with ANY of a one-element array keeps the planner to the primary key. */
#define WRITE(lock, record)                                                                        \
    "WITH seen AS MATERIALIZED ("                                                                  \
    "   SELECT w.id AS job, w.fence AS lease, w.item, w.number, held.cancelled AS stopped,"        \
    "     coalesce(held.outcome, -1) AS outcome"                                                   \
    "   FROM unnest(:id, :fence, :action, :item)"                                                  \
    "     WITH ORDINALITY AS w (id, fence, action, item, number)"                                  \
    "   LEFT JOIN LATERAL ("                                                                       \
    "     SELECT j.cancelled, " HR_OUTCOME("w.action") " AS outcome FROM horae_jobs j"             \
    "     WHERE " HR_PG_IS_HELD("w.id", "w.fence") " " lock ") held ON true),"                     \
    record                                                                                         \
    " renewed AS ("                                                                                \
    "   UPDATE horae_jobs j SET" HR_RENEW_LEASE                                                    \
    "   FROM seen WHERE j.id = ANY (ARRAY[job]) AND outcome = 0),"                                 \
    " deleted AS ("                                                                                \
    "   DELETE FROM horae_jobs WHERE id = ANY (ARRAY(SELECT job FROM seen WHERE outcome = 1))),"   \
    " ended AS ("                                                                                  \
    "   UPDATE horae_jobs j SET" HR_END_RUN                                                        \
    "   FROM seen WHERE j.id = ANY (ARRAY[job]) AND outcome IN (2, 3)),"                           \
    " promoted AS ("                                                                               \
    "   UPDATE horae_jobs j SET" HR_PROMOTE_AFTER_RUN                                              \
    "   FROM seen WHERE j.id = ANY (ARRAY[job]) AND outcome = 4)"                                  \
    " SELECT number,"                                                                              \
    "   CASE WHEN outcome = 0 THEN 1"                                                              \
    "        WHEN " IS_STILL_HELD("job", "lease") " THEN 2"                                        \
    "        ELSE 3 END"                                                                           \
    " FROM seen WHERE outcome = -1 OR (outcome = 0 AND stopped = 1)"
_Static_assert(HR_WRITTEN_BUT_CANCELLED == 1 && HR_LOCKED_OUT == 2 && HR_LOST == 3, "in SQL");

#define RECORD                                                                                     \
    " recorded AS ("                                                                               \
        HR_RECORD_RUN " FROM seen" HR_JOIN("horae_jobs", "j", "j.id = seen.job")                   \
    "   WHERE outcome > 0 AND :expires <> 0),"

/* In each pair, the first statement is for writes that record no run, and the second is for any
 * writes. A batch skips a row that another transaction has locked, so that it does not hold up the
 * rest. */
static const char *const write_all[] = {WRITE("FOR UPDATE SKIP LOCKED", ""),
                                        WRITE("FOR UPDATE SKIP LOCKED", RECORD)};
static const char *const write_one[] = {WRITE("FOR UPDATE", ""), WRITE("FOR UPDATE", RECORD)};

/* Replaces write_all when every write only deletes a job that has no key. Most batches are like
 * that, and this statement costs half as much. */
#define DELETE_HELD                                                                                \
    "WITH deleted AS ("                                                                            \
    "   DELETE FROM horae_jobs gone"                                                               \
    "   USING unnest(:id, :fence) WITH ORDINALITY AS w (id, fence, number), LATERAL ("             \
    "     SELECT j.tableoid AS part, j.ctid AS spot FROM horae_jobs j"                             \
    "     WHERE " HR_PG_IS_HELD("w.id", "w.fence") " FOR UPDATE SKIP LOCKED) held"                 \
    "   WHERE gone.ctid = spot AND gone.tableoid = part"
#define LIST_THE_REST                                                                              \
    " SELECT number, CASE WHEN " IS_STILL_HELD("w.id", "w.fence") " THEN 2 ELSE 3 END"             \
    " FROM unnest(:id, :fence) WITH ORDINALITY AS w (id, fence, number)"                           \
    " WHERE number NOT IN (SELECT number FROM deleted)"
static const char delete_all[] = DELETE_HELD " RETURNING number)" LIST_THE_REST;

/* Replaces delete_all when the jobs may have orders or groups. It appends the rows that the trigger
 * would, but with two inserts in all, and not with one or two for each job. A running job is in no
 * lane, and one with no key has no job behind it, so there is nothing else to wake. */
static const char delete_and_wake[] =
    DELETE_HELD " AND " HR_PG_WILL_WAKE
    "   RETURNING number, " HR_LANE ", order_name),"
    " orders AS ("
    "   INSERT INTO " HR_WOKEN_ORDERS " SELECT priority, order_name FROM deleted"
    "   WHERE order_name IS NOT NULL ON CONFLICT DO NOTHING),"
    " lanes AS ("
    "   INSERT INTO " HR_WOKEN_LANES " SELECT DISTINCT " HR_LANE ", " HR_LARGEST " FROM deleted"
    "   WHERE group_name IS NOT NULL ON CONFLICT DO NOTHING)"
    LIST_THE_REST;

static const char check_format[] = "SELECT " HR_PG_CHECK_FORMAT;

static const char limit_idling[] =
    "SELECT " HR_PG_LIMIT_IDLING(":ms") " WHERE " HR_PG_MAY_IDLE_LONGER(":ms");
static const char complete_simply[] = "SELECT horae_complete(:id, :fence, :ms, :table)";

/* clang-format on */

static bool note_result(void *writes, const hr_value columns[])
{
    hr_write *const write = (hr_write *)writes + (columns[0].integer - 1);
    write->result = columns[1].integer == HR_WRITTEN_BUT_CANCELLED ? HR_WRITTEN_BUT_CANCELLED
                    : columns[1].integer == HR_LOCKED_OUT          ? HR_LOCKED_OUT
                                                                   : HR_LOST;
    return true;
}

static bool append_values(hr_pg_parameter arrays[], PGconn *db, hr_call *call, hr_write write)
{
    hr_parameter values[HR_WRITE_PARAMETERS];
    char *reason = NULL, *explanation = NULL;
    const bool well =
        (write.action != HR_MARK_DEAD || hr_pg_make_storable(db, call, write.reason, &reason)) &&
        (!write.run.explanation ||
         hr_pg_make_storable(db, call, write.run.explanation, &explanation));
    write.reason = reason ? reason : write.reason;
    write.run.explanation = explanation ? explanation : write.run.explanation;
    hr_write_parameters(&write, values);
    hr_pg_append(arrays, values, HR_WRITE_PARAMETERS);
    free(reason);
    free(explanation);
    return well;
}

static bool only_deletes(const hr_write *write)
{
    return write->action == HR_DELETE && write->run.expires == 0;
}

/* On failure it clears the statement. */
static bool add_writes(hr_pg_statement *statement, const char *const pair[], PGconn *db,
                       hr_call *call, const hr_batch *batch)
{
    hr_write *const writes = batch->writes;
    statement->sql = pair[0];
    statement->take = note_result;
    statement->context = writes;
    hr_pg_add(statement, HR_WITH({":lease", hr_integer(batch->lease)},
                                 {":holder", hr_integer(batch->holder)}));
    hr_parameter like[HR_WRITE_PARAMETERS];
    hr_write_parameters(writes, like);
    hr_pg_parameter *const values = hr_pg_add_arrays(statement, true, like, HR_WRITE_PARAMETERS);
    hr_pg_parameter *heads = NULL;
    int64_t items = 0;
    for (const hr_write *each = writes; each < writes + batch->write_count; each++) {
        const bool has_values = !only_deletes(each);
        if (each->run.expires != 0)
            statement->sql = pair[1];
        const hr_parameter head[] = {{":id", hr_integer(each->id)},
                                     {":fence", hr_integer(each->fence)},
                                     {":action", hr_integer(each->action)},
                                     {":item", hr_integer(has_values ? ++items : 0)}};
        heads = heads ? heads : hr_pg_add_arrays(statement, false, head, 4);
        hr_pg_append(heads, head, 4);
        if (has_values && !append_values(values, db, call, *each)) {
            hr_pg_clear(statement);
            return false;
        }
    }
    return true;
}

bool hr_pg_add_writes(hr_pg_statement *statement, PGconn *db, hr_call *call, const hr_batch *batch,
                      bool expects_lanes)
{
    const hr_write *const end = batch->writes + batch->write_count;
    for (const hr_write *each = batch->writes; each < end; each++)
        if (!only_deletes(each) || !each->has_no_key)
            return add_writes(statement, write_all, db, call, batch);
    *statement = (hr_pg_statement){.sql = expects_lanes ? delete_and_wake : delete_all,
                                   .take = note_result,
                                   .context = batch->writes};
    hr_pg_parameter *arrays = NULL;
    for (const hr_write *each = batch->writes; each < end; each++) {
        const hr_parameter lease[] = {{":id", hr_integer(each->id)},
                                      {":fence", hr_integer(each->fence)}};
        arrays = arrays ? arrays : hr_pg_add_arrays(statement, false, lease, 2);
        hr_pg_append(arrays, lease, 2);
    }
    return true;
}

/* Tries to complete a job through horae_complete. `*deleted` stays 0 if that changed nothing. */
static bool try_simply(const hr_pg_sessions *sessions, hr_call *call, const hr_write *write,
                       int64_t lease, int64_t *deleted)
{
    hr_pg_statement statement = {.sql = complete_simply, .take = hr_keep_integer};
    statement.context = deleted;
    hr_pg_add(&statement,
              HR_WITH({":id", hr_integer(write->id)}, {":fence", hr_integer(write->fence)},
                      {":ms", hr_integer(lease / 1000)}, {":table", hr_integer(sessions->table)}));
    return hr_pg_exchange((hr_pg_route){.db = call->db}, call, &statement, 1);
}

/* The table is checked first, since in another database the write could end the transaction. */
static bool complete_fully(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease)
{
    int64_t table = 0;
    hr_pg_statement statements[] = {{.sql = limit_idling}, {.sql = check_format}, {0}};
    if (!hr_pg_ask(call->db, call, "SELECT :this_table", &table, 1) ||
        !hr_pg_check_table(sessions, call, table) ||
        !add_writes(&statements[2], write_one, call->db, call,
                    &(hr_batch){.writes = write, .write_count = 1, .lease = lease}))
        return false;
    hr_pg_add(&statements[0], HR_WITH({":ms", hr_integer(lease / 1000)}));
    const bool well = hr_pg_exchange((hr_pg_route){.db = call->db}, call, statements, 3);
    if (write->result == HR_LOCKED_OUT) /* it waited for the lock, and then the row had changed */
        write->result = HR_LOST;
    return well;
}

bool hr_pg_complete(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease)
{
    int64_t deleted = 0;
    if (only_deletes(write) && hr_pg_has_same_name(sessions, call->db) &&
        !try_simply(sessions, call, write, lease, &deleted))
        return false;
    return deleted != 0 || complete_fully(sessions, call, write, lease);
}
