/* The SQL that both engines share, which is all of the table's policy. An engine first defines
 * HR_PAYLOAD_SIZE, as the size of the payload in the row `j`.
 *
 * Parameters are written :name, as the shells sqlite3 and psql take them. :now is the time. */
#ifndef HORAE_STORE_SQL_H
#define HORAE_STORE_SQL_H

#include <stdio.h>

#include "store/engine.h"

/* clang-format off */

#define HR_READ_VERSION "SELECT coalesce(max(version), 0) FROM horae_schema"

/* A clock that goes back by more than the first was wrong. A cron ignores less than the second. */
#define HR_MINUTE "60000000"
#define HR_THREE_HOURS "10800000000"

/* ---- putting ----
 *
 * A put whose key is taken has two steps. First its job is put *behind* the one in the row: the row
 * gets the new payload and schedule, and three columns describe the job that is to come.
 *
 *     next_due  when it is due
 *     started   when it was put; 0 if it was put for a given time
 *     slot      1 if the job before it may owe a slot
 *
 * Then that job is *promoted*, and takes the row under a new id. That happens at once, or when the
 * run in progress ends. The id must be new, because a handler may have used the old one as an
 * idempotency key, and somebody may be about to remove the dead job that had it. */

#define HR_INSERT_ONE                                                                              \
    "INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written) "
#define HR_ONE_JOB                                                                                 \
    ":kind, :key, :payload, :cron, :zone, nullif(:period, 0),"                                     \
    " :due + :relative * :now, :timed * :now"

#define HR_RECURS "(j.cron IS NOT NULL OR j.period IS NOT NULL)"
#define HR_HAS_SCHEDULE                                                                            \
    "(" HR_RECURS " AND j.state <> 'dead' AND (j.cancelled = 0 OR j.next_due IS NOT NULL))"
#define HR_SAME_SCHEDULE                                                                           \
    "(" HR_HAS_SCHEDULE                                                                            \
    " AND coalesce(j.cron, '') = coalesce(excluded.cron, '')"                                      \
    " AND coalesce(j.zone, 'UTC') = coalesce(excluded.zone, 'UTC')"                                \
    " AND coalesce(j.period, 0) = coalesce(excluded.period, 0))"

/* The first step. An unchanged schedule gets only the payload. A one-off job on a recurring job's
 * key changes nothing: `refusal` is a condition that is false, or that fails the statement.
 *
 * A cron that another program inserted is due at once, but owes nothing until it has a slot. */
#define HR_PUT_BEHIND(refusal)                                                                     \
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE"                                     \
    " SET payload = excluded.payload,"                                                             \
    "   cron = excluded.cron, zone = excluded.zone, period = excluded.period,"                     \
    "   (next_due, started, slot) = ("                                                             \
    "     SELECT"                                                                                  \
    "       CASE WHEN same THEN j.next_due"                                                        \
    "            WHEN one_off AND j.next_due < excluded.due AND excluded.due <= :now"              \
    "              THEN j.next_due"                                                                \
    "            ELSE excluded.due END,"                                                           \
    "       CASE WHEN same THEN j.started ELSE excluded.written END,"                              \
    "       CASE WHEN same OR j.next_due IS NOT NULL THEN j.slot"                                  \
    "            WHEN NOT " HR_HAS_SCHEDULE " THEN 0"                                              \
    "            WHEN j.state = 'running' OR j.attempts > 0 OR j.started < 0 THEN 1"               \
    "            WHEN j.cron IS NOT NULL AND j.slot = 0 AND j.due <= j.written THEN 0"             \
    "            WHEN j.due <= :now THEN 1"                                                        \
    "            ELSE 0 END"                                                                       \
    "     FROM (SELECT " HR_SAME_SCHEDULE " AS same,"                                              \
    "             excluded.cron IS NULL AND excluded.period IS NULL AS one_off) put)"              \
    " WHERE CASE WHEN " HR_SAME_SCHEDULE " THEN j.payload <> excluded.payload"                     \
    "            WHEN " HR_HAS_SCHEDULE " AND excluded.cron IS NULL AND excluded.period IS NULL"   \
    "              THEN " refusal                                                                  \
    "            ELSE true END"

/* The second step, but for the new id. `waits`, `old_due` and `owes` say whether the old job was
 * still to run, when, and whether that was for a slot that has come.
 *
 * The new job keeps the old one's place in the queue if it is due now, as a periodic job is. A
 * cron keeps it if a slot is owed. It is then due before its first tick, which makes a run out of
 * turn, and `missed` marks that run as a slot's.
 *
 * If the clock has been set back since the put, the new job is moved as HR_REPAIR would move it.
 *
 * If a put has only just committed, PostgreSQL first tries this on the row as it was before, where
 * `next_due` is NULL. */
#define HR_PROMOTE(waits, old_due, owes)                                                           \
    " state = 'waiting', next_due = NULL, cancelled = 0, fence = 0, reason = NULL,"                \
    " started = 0, attempts = 0, crashes = 0, streak = 0, last_error = 0,"                         \
    " (due, slot, missed, written) = ("                                                            \
    "   SELECT"                                                                                    \
    "     CASE WHEN keeps THEN " old_due " ELSE new_due END,"                                      \
    "     CASE WHEN keeps AND j.cron IS NOT NULL THEN new_due ELSE 0 END,"                         \
    "     CASE WHEN keeps AND j.cron IS NOT NULL THEN 1 ELSE 0 END,"                               \
    "     CASE WHEN keeps AND j.cron IS NULL THEN " old_due                                        \
    "          WHEN j.started = 0 AND NOT " HR_RECURS " THEN 0"                                    \
    "          ELSE :now END"                                                                      \
    "   FROM ("                                                                                    \
    "     SELECT new_due, " waits " AND " old_due " < new_due"                                     \
    "       AND CASE WHEN j.cron IS NULL THEN new_due <= :now"                                     \
    "                ELSE j.slot <> 0 AND " owes " END AS keeps"                                   \
    "     FROM (SELECT"                                                                            \
    "       CASE WHEN j.next_due IS NULL THEN j.due"                                               \
    "            WHEN j.started <= :now + " HR_MINUTE " THEN j.next_due"                           \
    "            WHEN j.cron IS NULL AND j.next_due > j.started"                                   \
    "              THEN j.next_due - j.started + :now"                                             \
    "            WHEN j.cron IS NULL OR j.started > :now + " HR_THREE_HOURS " THEN :now"           \
    "            ELSE j.next_due END AS new_due"                                                   \
    "     ) put) place)"

#define HR_PROMOTE_AT_ONCE HR_PROMOTE("j.state = 'waiting'", "j.due", "true")
#define HR_CAN_PROMOTE "j.state <> 'running' AND j.next_due IS NOT NULL"

/* ---- writing about a run ---- */

/* What a write does to a row that it holds: an hr_write's action, or HR_PROMOTE_NEXT. A job that
 * was put behind the run beats a cancel, since a later cancel would have cleared `next_due`. */
enum { HR_PROMOTE_NEXT = 4 };
_Static_assert(HR_RENEW == 0 && HR_DELETE == 1 && HR_REQUEUE == 2 && HR_MARK_DEAD == 3, "in SQL");
#define HR_OUTCOME(action)                                                                         \
    "CASE WHEN " action " = 0 THEN 0"                                                              \
    "     WHEN j.next_due IS NOT NULL THEN 4"                                                      \
    "     WHEN j.cancelled = 1 THEN 1"                                                             \
    "     ELSE " action " END"

#define HR_RENEW_LEASE " due = :now + :lease, holder = :holder, crashes = :crashes, written = :now"

#define HR_AS_ASSIGNMENT(column) ", " #column " = :" #column
#define HR_END_RUN                                                                                 \
    " state = CASE WHEN :requeues = 1 THEN 'waiting' ELSE 'dead' END,"                             \
    " due = :due, reason = :reason, written = CASE WHEN :as_of > :now THEN :as_of ELSE :now END"   \
    HR_PROGRESS(HR_AS_ASSIGNMENT)

#define HR_PROMOTE_AFTER_RUN                                                                       \
    HR_PROMOTE(":requeues = 1 AND j.cancelled = 0", ":due",                                        \
               "(:due <= :now OR :attempts > 0 OR :started < 0)")

/* ---- claiming ---- */

#define HR_IS_CLAIMABLE                                                                            \
    "j.state <> 'dead' AND j.due <= :now AND NOT (j.state = 'running' AND j.holder = :holder)"

/* No number that another program has left in a row can make this overflow. */
#define HR_CRASHES_ONCE_CLAIMED                                                                    \
    "j.crashes + CASE WHEN j.state = 'running' AND j.crashes < 1000000000 THEN 1 ELSE 0 END"

/* The lease's end takes the place of `due`. Until a cron's first run only `due` has its slot, so
 * that is moved to `slot`. */
#define HR_TAKE_LEASE                                                                              \
    " state = 'running', fence = :fence, holder = :holder, due = :now + :lease, written = :now,"   \
    " crashes = " HR_CRASHES_ONCE_CLAIMED ","                                                      \
    " slot = CASE WHEN j.slot = 0 AND j.cron IS NOT NULL AND j.next_due IS NULL THEN j.due"        \
    "             ELSE j.slot END"

/* ---- the queries ---- */

#define HR_DUE_SINCE "CASE WHEN j.due = 0 THEN j.written ELSE j.due END"
#define HR_NEXT_TICK "CASE WHEN j.slot = 0 THEN j.due ELSE j.slot END"
#define HR_IS_IDLE_CRON                                                                            \
    "(j.cron IS NOT NULL AND j.state = 'waiting' AND j.attempts = 0 AND j.started >= 0)"

typedef struct {
    const char *names[HR_MOST_QUERY_PARAMETERS]; /* of an hr_query's parameters */
    const char *statements[2];                   /* one or two, which commit together */
} hr_query_text;

static const hr_query_text hr_queries[] = {
    [HR_CANCEL] = {{":kind", ":key"}, {
        "UPDATE horae_jobs SET cancelled = 1, next_due = NULL"
        " WHERE kind = :kind AND key = :key AND (cancelled = 0 OR next_due IS NOT NULL)",

        "DELETE FROM horae_jobs WHERE kind = :kind AND key = :key AND state <> 'running'"}},

    /* A recurring job that is due before its next tick gets a run out of turn. */
    [HR_RETRY] = {{":id"}, {
        "UPDATE horae_jobs AS j"
        " SET state = 'waiting', due = :now, written = :now, reason = NULL,"
        "   started = 0, attempts = 0, missed = 0, crashes = 0,"
        "   slot = CASE WHEN " HR_RECURS " AND " HR_NEXT_TICK " > :now THEN " HR_NEXT_TICK
        "               WHEN j.cron IS NOT NULL THEN :now + 1"
        "               ELSE :now END"
        " WHERE id = :id AND state <> 'running'"}},

    [HR_REMOVE] = {{":id"}, {"DELETE FROM horae_jobs WHERE id = :id"}},

    [HR_COUNT] = {{NULL}, {
        "SELECT kind,"
        "   count(CASE WHEN state = 'waiting' THEN 1 END),"
        "   count(CASE WHEN state = 'running' THEN 1 END),"
        "   count(CASE WHEN state = 'dead' THEN 1 END),"
        "   min(CASE WHEN state = 'waiting' THEN " HR_DUE_SINCE " END)"
        " FROM horae_jobs j GROUP BY kind ORDER BY kind"}},

    [HR_LIST] = {{":kind", ":after", ":limit"}, {
        "SELECT " HR_DESCRIPTION(HR_AS_SQL) HR_DUE_SINCE ", j.state, j.reason"
        " FROM horae_jobs j"
        " WHERE id > :after AND (:kind = '' OR kind = :kind)"
        " ORDER BY id LIMIT :limit"}},

    /* A row that was written by a clock that has since been set back is due as long from now as it
     * was from then. A cron's times are absolute, so it starts afresh instead.
     *
     * With state <> 'dead', SQLite would read the whole table in the order of an index. */
    [HR_REPAIR] = {{NULL}, {
        "UPDATE horae_jobs AS j"
        " SET written = :now,"
        "   due = CASE WHEN " HR_IS_IDLE_CRON " OR due < written THEN :now"
        "              ELSE due - written + :now END,"
        "   slot = CASE WHEN next_due IS NOT NULL THEN slot"
        "               WHEN cron IS NOT NULL AND written > :now + " HR_THREE_HOURS " THEN 0"
        "               WHEN cron IS NULL AND slot > :now + " HR_MINUTE
        "                 THEN slot - written + :now"
        "               ELSE slot END"
        " WHERE state IN ('waiting', 'running')"
        "   AND written > :now + CASE WHEN " HR_IS_IDLE_CRON " THEN " HR_THREE_HOURS
        "                             ELSE " HR_MINUTE " END"}},
};

/* clang-format on */

/* ---- the values for those statements ---- */

enum { HR_PUT_PARAMETERS = 9, HR_WRITE_PARAMETERS = 11 };

static inline void hr_put_parameters(const hr_put *put, hr_parameter out[HR_PUT_PARAMETERS])
{
    const horae_stored_job *const job = put->job;
    const hr_parameter all[] = {
        {":kind", hr_text(job->kind)},
        {":key", hr_text(job->key)},
        {":payload", {.type = HR_BYTES, .bytes = job->payload, .size = job->size}},
        {":cron", hr_text(job->cron)},
        {":zone", hr_text(job->zone)},
        {":period", hr_integer(put->period)},
        {":due", hr_integer(put->due)},
        {":relative", hr_integer(put->relative)},
        {":timed", hr_integer(job->at.unix_ns == 0)}};
    _Static_assert(sizeof all == HR_PUT_PARAMETERS * sizeof *all, "count them again");
    memcpy(out, all, sizeof all);
}

/* All but the id, the fence and the action, which are enough for a delete. */
static inline void hr_write_parameters(const hr_write *write, hr_parameter out[HR_WRITE_PARAMETERS])
{
#define HR_AS_PARAMETER(column) {":" #column, hr_integer(write->progress.column)},
    const hr_parameter all[] = {
        {":requeues", hr_integer(write->action == HR_REQUEUE)},
        {":due", hr_integer(write->due)},
        {":as_of", hr_integer(write->as_of)},
        {":reason", hr_text(write->action == HR_MARK_DEAD ? write->reason : NULL)},
        HR_PROGRESS(HR_AS_PARAMETER)};
    _Static_assert(sizeof all == HR_WRITE_PARAMETERS * sizeof *all, "count them again");
    memcpy(out, all, sizeof all);
}

/* Returns how many there are. */
static inline size_t hr_query_parameters(const hr_query *query,
                                         hr_parameter out[HR_MOST_QUERY_PARAMETERS])
{
    const char *const *const names = hr_queries[query->kind].names;
    size_t count = 0;
    for (; count < HR_MOST_QUERY_PARAMETERS && names[count]; count++)
        out[count] = (hr_parameter){names[count], query->parameters[count]};
    return count;
}

static inline bool hr_put_recurs(const hr_put *put)
{
    return put->job->cron || put->period != 0;
}

/* Fails a put whose job of that index is a one-off on a recurring job's key. Returns false. */
static inline bool hr_refuse_one_off(hr_call *call, size_t index)
{
    call->rejected = call->invalid = true;
    (void)snprintf(call->why, sizeof call->why,
                   "cannot put job %zu: it does not recur, and a recurring job has its key: retry "
                   "that job to run it now, or cancel it first",
                   index);
    return false;
}

/* NULL if tables of that version can be used, or else why not. */
static inline const char *hr_check_version(int64_t version)
{
    if (version > HR_STORE_FORMAT)
        return HR_TOO_NEW;
    return version < 1 ? "its table horae_schema holds no version" : NULL;
}

#endif
