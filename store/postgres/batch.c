#include "store/postgres/batch.h"

#include <stdlib.h>

#include "store/postgres/encoding.h"
#include "store/postgres/schema.h"

/* clang-format off */

/* :id, :fence, :action and :place have an item for each write. A write that is not a delete has its
 * other values at its `place` in the remaining arrays. An `outcome` of -1 means that the row was not
 * got. This gives the writes that were not simply made, by number, each with its hr_write result.
 *
 * The CASE in the fence's test, and the ANY of one id, leave the planner no way to a row but by its
 * id. */
#define WRITE(lock)                                                                                \
    "WITH seen AS MATERIALIZED ("                                                                  \
    "   SELECT w.id AS job, w.fence AS lease, w.place, w.number, held.cancelled AS stopped,"       \
    "     coalesce(held.outcome, -1) AS outcome"                                                   \
    "   FROM unnest(:id, :fence, :action, :place)"                                                 \
    "     WITH ORDINALITY AS w (id, fence, action, place, number)"                                 \
    "   LEFT JOIN LATERAL ("                                                                       \
    "     SELECT j.cancelled, " HR_OUTCOME("w.action") " AS outcome FROM horae_jobs j"             \
    "     WHERE j.id = w.id AND w.fence = CASE WHEN j.state = 'running' THEN j.fence END "         \
          lock ") held ON true),"                                                                  \
    " renewed AS ("                                                                                \
    "   UPDATE horae_jobs j SET" HR_RENEW_LEASE                                                    \
    "   FROM seen WHERE j.id = ANY (ARRAY[job]) AND outcome = 0),"                                 \
    " deleted AS ("                                                                                \
    "   DELETE FROM horae_jobs WHERE id = ANY (ARRAY(SELECT job FROM seen WHERE outcome = 1))),"   \
    " ended AS ("                                                                                  \
    "   UPDATE horae_jobs j SET" HR_END_RUN                                                        \
    "   FROM seen WHERE j.id = ANY (ARRAY[job]) AND outcome IN (2, 3)),"                           \
    " promoted AS ("                                                                               \
    "   UPDATE horae_jobs j SET id = DEFAULT," HR_PROMOTE_AFTER_RUN                                \
    "   FROM seen WHERE j.id = ANY (ARRAY[job]) AND outcome = 4)"                                  \
    " SELECT number,"                                                                              \
    "   CASE WHEN outcome = 0 THEN 1"                                                              \
    "        WHEN (SELECT true FROM horae_jobs j WHERE j.id = job"                                 \
    "              AND lease = CASE WHEN j.state = 'running' THEN j.fence END) THEN 2"             \
    "        ELSE 3 END"                                                                           \
    " FROM seen WHERE outcome = -1 OR (outcome = 0 AND stopped = 1)"
_Static_assert(HR_WRITTEN_BUT_CANCELLED == 1 && HR_LOCKED_OUT == 2 && HR_LOST == 3, "in SQL");

/* A row that another transaction has locked must not hold up the rest. */
static const char write_all[] = WRITE("FOR UPDATE SKIP LOCKED");
static const char write_one[] = WRITE("FOR UPDATE");

/* A completion locks its row until the commit, so a process that froze then would keep the job for
 * ever. This has the server end a transaction that idles for a lease, unless it would do so sooner. */
static const char limit_idling[] =
    "SELECT set_config('idle_in_transaction_session_timeout', CAST(:ms AS text), true)"
    " WHERE current_setting('idle_in_transaction_session_timeout')::interval"
    "   NOT BETWEEN '1ms' AND :ms * interval '1ms'";

/* The rows of the kind `k` that a claim may take, in order. */
#define CLAIMABLE                                                                                  \
    " FROM horae_jobs j WHERE j.kind = convert_from(k.kind, 'UTF8') AND " HR_IS_CLAIMABLE
#define ORDINARY_JOBS                                                                              \
    CLAIMABLE " AND j.crashes <= 0 AND (j.due, j.id) > (k.due, k.id) ORDER BY j.due, j.id"
#define CRASHED_JOBS CLAIMABLE " AND j.crashes > 0 ORDER BY j.due"

/* Gives a row if a claim might take a job. It costs far less than a claim that takes none. */
static const char find_any[] =
    "SELECT 1 FROM unnest(:kind, :due, :id) AS k (kind, due, id)"
    " WHERE (SELECT true" ORDINARY_JOBS " LIMIT 1) OR (SELECT true" CRASHED_JOBS " LIMIT 1)"
    " LIMIT 1";

/* A claim sends no rows. A server that is sending to a frozen process waits, and would keep its
 * locks meanwhile. So a claim only lists six numbers for each row in the setting horae.claimed. A
 * cursor that outlasts the commit copies those rows, and they are sent once every lock is free.
 *
 * `tableoid` and `ctid` are where a row is stored, in a partitioned table too. A row that changed
 * just as it was found waits for a later batch. */
#define CLAIM(jobs)                                                                                \
    "WITH found AS MATERIALIZED ("                                                                 \
    "   SELECT due_jobs.*"                                                                         \
    "   FROM unnest(:kind, :due, :id, :most) AS k (kind, due, id, most), LATERAL ("                \
    "     SELECT j.tableoid AS part, j.ctid AS spot, " HR_PAYLOAD_SIZE " AS size,"                 \
    "       concat_ws(',', j.id, (j.state = 'running')::integer, j.fence, j.holder, j.due,"        \
    "                 j.written) AS former"                                                        \
          jobs " LIMIT k.most FOR UPDATE SKIP LOCKED) due_jobs"                                    \
    "   LIMIT :total),"                                                                            \
    " kept AS ("                                                                                   \
    "   SELECT part, spot, former, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before"     \
    "   FROM found),"                                                                              \
    " claimed AS ("                                                                                \
    "   UPDATE horae_jobs j SET" HR_TAKE_LEASE                                                     \
    "   FROM kept WHERE j.ctid = spot AND j.tableoid = part AND before < :bytes"                   \
    "   RETURNING former)"                                                                         \
    " SELECT set_config('horae.claimed',"                                                          \
    "   concat_ws(',', nullif(current_setting('horae.claimed', true), ''),"                        \
    "             string_agg(former, ',')), true) IS NULL"                                         \
    " FROM claimed"
static const char claim_ordinary[] = CLAIM(ORDINARY_JOBS);
static const char claim_crashed[] = CLAIM(CRASHED_JOBS);

static const char copy_claimed[] =
    "DECLARE horae_claimed NO SCROLL CURSOR WITH HOLD FOR"
    " SELECT " HR_CLAIMED(HR_AS_SQL) "j.crashes, j.fence,"
    "   list[i + 1], list[i + 2], list[i + 3], list[i + 4], list[i + 5]"
    " FROM CAST('{' || current_setting('horae.claimed') || '}' AS bigint[]) AS list,"
    "   generate_series(1, cardinality(list), 6) AS i,"
    "   LATERAL (SELECT * FROM horae_jobs WHERE id = list[i] OFFSET 0) j";
static const char allow_memory[] = "SELECT set_config('work_mem', '128MB', true)";
static const char fetch_claimed[] = "FETCH ALL FROM horae_claimed";

static const char find_soonest[] =
    "SELECT min((SELECT min(due) FROM horae_jobs"
    "            WHERE kind = convert_from(k, 'UTF8') AND state <> 'dead' AND due > :now))"
    " FROM unnest(:kind) AS k";

/* clang-format on */

/* ---- writes ---- */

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
    char *plain = NULL;
    if (write.action == HR_MARK_DEAD && !hr_pg_make_storable(db, call, write.reason, &plain))
        return false;
    write.reason = plain ? plain : write.reason;
    hr_write_parameters(&write, values);
    hr_pg_append(arrays, values, HR_WRITE_PARAMETERS);
    free(plain);
    return true;
}

/* On failure it clears the statement. */
static bool add_writes(hr_pg_statement *statement, PGconn *db, hr_call *call, hr_write writes[],
                       size_t count, int64_t lease, int64_t holder)
{
    statement->take = note_result;
    statement->context = writes;
    hr_pg_add(statement, HR_WITH({":lease", hr_integer(lease)}, {":holder", hr_integer(holder)}));
    hr_parameter like[HR_WRITE_PARAMETERS];
    hr_write_parameters(writes, like);
    hr_pg_parameter *const values = hr_pg_add_arrays(statement, true, like, HR_WRITE_PARAMETERS);
    hr_pg_parameter *heads = NULL;
    int64_t places = 0;
    for (const hr_write *each = writes; each < writes + count; each++) {
        const bool has_values = each->action != HR_DELETE;
        const hr_parameter head[] = {{":id", hr_integer(each->id)},
                                     {":fence", hr_integer(each->fence)},
                                     {":action", hr_integer(each->action)},
                                     {":place", hr_integer(has_values ? ++places : 0)}};
        heads = heads ? heads : hr_pg_add_arrays(statement, false, head, 4);
        hr_pg_append(heads, head, 4);
        if (has_values && !append_values(values, db, call, *each)) {
            hr_pg_clear(statement);
            return false;
        }
    }
    return true;
}

/* The table is checked first, since in another database the write could end the transaction. */
bool hr_pg_complete(hr_pg_sessions *sessions, hr_call *call, hr_write *write, int64_t lease)
{
    int64_t table = 0;
    hr_pg_statement statements[] = {{.sql = limit_idling}, {.sql = write_one}};
    if (!hr_pg_ask(call->db, call, "SELECT :this_table", &table, 1) ||
        !hr_pg_check_table(sessions, call, table) ||
        !add_writes(&statements[1], call->db, call, write, 1, lease, 0))
        return false;
    hr_pg_add(&statements[0], HR_WITH({":ms", hr_integer(lease / 1000)}));
    const bool well = hr_pg_exchange((hr_pg_route){.db = call->db}, call, statements, 2);
    if (write->result == HR_LOCKED_OUT) /* it waited for the lock, and then the row had changed */
        write->result = HR_LOST;
    return well;
}

/* ---- claims ---- */

static void add_cursors(hr_pg_statement *statement, const hr_batch *batch, bool crashed)
{
    hr_pg_parameter *arrays = NULL;
    for (const hr_cursor *each = batch->cursors; each < batch->cursors + batch->cursor_count;
         each++) {
        const hr_parameter cursor[] = {
            {":kind", hr_text(each->kind)},
            {":due", hr_integer(each->due)},
            {":id", hr_integer(each->id)},
            {":most", hr_integer(crashed ? each->most_crashed : each->most)}};
        arrays = arrays ? arrays : hr_pg_add_arrays(statement, false, cursor, 4);
        hr_pg_append(arrays, cursor, 4);
    }
}

static void add_claim(hr_pg_statement *statement, const hr_batch *batch, bool crashed)
{
    statement->sql = crashed ? claim_crashed : claim_ordinary;
    add_cursors(statement, batch, crashed);
    hr_pg_add(statement,
              HR_WITH({":total", hr_integer(crashed ? batch->total_crashed : batch->total)},
                      {":bytes", hr_integer(batch->bytes)}, {":fence", hr_integer(batch->fence)},
                      {":holder", hr_integer(batch->holder)},
                      {":lease", hr_integer(batch->lease)}));
}

static bool wants_jobs(const hr_batch *batch)
{
    return batch->cursor_count > 0 && batch->total + batch->total_crashed > 0;
}

/* Adds the claims and the commit. With `any`, it only asks whether there is a job to claim. Returns
 * the next statement. */
static hr_pg_statement *add_claims(hr_pg_statement *next, hr_batch *batch, bool pooled,
                                   int64_t *any)
{
    const bool claims = wants_jobs(batch) && !any;
    if (any) {
        *next = (hr_pg_statement){.sql = find_any, .take = hr_keep_integer};
        next->context = any;
        add_cursors(next, batch, false);
        hr_pg_add(next++, HR_WITH({":holder", hr_integer(batch->holder)}));
    }
    if (claims && pooled) /* another client may have been cut off before it closed its cursor */
        next++->sql = "CLOSE ALL";
    if (claims && batch->total_crashed > 0)
        add_claim(next++, batch, true);
    if (claims && batch->total > 0)
        add_claim(next++, batch, false);
    if (batch->cursor_count > 0 && batch->wants_soonest) {
        *next = (hr_pg_statement){
            .sql = find_soonest, .take = hr_keep_integer, .context = &batch->soonest};
        add_cursors(next++, batch, false);
    }
    if (claims)
        next++->sql = copy_claimed;
    *next++ = HR_PG_COMMIT;
    if (!claims)
        return next;
    next++->sql = allow_memory;
    *next++ =
        (hr_pg_statement){.sql = fetch_claimed, .take = batch->take, .context = batch->context};
    next++->sql = "CLOSE horae_claimed";
    return next;
}

/* Whether it gives jobs back and takes no more, so that it is for others to run them. */
static bool hands_on(const hr_batch *batch)
{
    for (size_t i = 0; i < batch->write_count && batch->total == 0; i++)
        if (batch->writes[i].action == HR_REQUEUE)
            return true;
    return false;
}

static bool commit(hr_pg_session *session, hr_call *call, hr_batch *batch, int64_t *any)
{
    hr_pg_statement statements[13] = {0};
    hr_pg_statement *next = hr_pg_begin(statements, hr_pg_batch_settings, call);
    if (batch->write_count > 0) {
        next->sql = write_all;
        if (!add_writes(next++, session->db, call, batch->writes, batch->write_count, batch->lease,
                        batch->holder))
            return false;
    }
    next = add_claims(next, batch, session->pooled, any);
    if (hands_on(batch))
        *next++ = HR_PG_NOTIFY;
    return hr_pg_transact(session, HR_PG_KEEP_PLANS, call, statements, next);
}

/* With no backlog and no news of a put, there is seldom a job. So such a batch only looks, and if
 * it sees one, claims in a second commit. */
static bool look_first(hr_pg_session *session, hr_call *call, hr_batch *batch)
{
    int64_t any = 0;
    hr_batch claims = *batch;
    claims.write_count = 0;
    if (!commit(session, call, batch, &any) || (any && !commit(session, call, &claims, NULL)))
        return false;
    batch->soonest = any ? claims.soonest : batch->soonest;
    return true;
}

bool hr_pg_batch(hr_pg_sessions *sessions, hr_call *call, hr_batch *batch)
{
    hr_pg_session *const session = hr_pg_take(sessions, HR_PG_BATCH, call);
    if (!session)
        return false;
    const bool doubtful = wants_jobs(batch) && !atomic_exchange(&sessions->heard_of_put, false) &&
                          batch->wants_soonest;
    const bool well =
        doubtful ? look_first(session, call, batch) : commit(session, call, batch, NULL);
    hr_pg_leave(session);
    return well;
}
