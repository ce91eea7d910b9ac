/* The SQL of a put.
 *
 * A put whose key is taken has two stages. First its job is put *behind* the one in the row: the
 * row gets the new payload and schedule, and these columns describe the job that is to come.
 *
 *     next_id, next_due, next_priority, next_order, next_group, next_last
 *     started   when it was put; 0 if it was put for a given time
 *     slot      1 if the job before it may owe a slot
 *
 * Then that job is *promoted*, and takes the row under its own id. That happens at once, or when
 * the run in progress ends. The id must be new, because a handler may have used the old one as an
 * idempotency key, and somebody may be about to remove the dead job that had it. */
#ifndef HORAE_STORE_SQL_PUT_H
#define HORAE_STORE_SQL_PUT_H

#include <stdio.h>

#include "store/engine.h"
#include "store/sql/words.h"

/* clang-format off */

#define HR_INSERT_JOBS                                                                             \
    "INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written,"           \
    "   priority, order_name, group_name, is_last, if_present) "
#define HR_ONE_JOB                                                                                 \
    ":kind, :key, :payload, :cron, :zone, nullif(:period, 0),"                                     \
    " :due + :relative * :now, :timed * :now, :priority, :order, :group, :last = 1, :if_present"

_Static_assert(HORAE_PUT_KEEP == 1 && HORAE_PUT_UPDATE == 2, "in SQL");

#define HR_IS_PRESENT "(j.state <> 'dead' AND (j.cancelled = 0 OR j.next_due IS NOT NULL))"
#define HR_HAS_SCHEDULE "(" HR_RECURS " AND " HR_IS_PRESENT ")"
#define HR_SAME_SCHEDULE                                                                           \
    "(" HR_HAS_SCHEDULE                                                                            \
    " AND coalesce(j.cron, '') = coalesce(excluded.cron, '')"                                      \
    " AND coalesce(j.zone, 'UTC') = coalesce(excluded.zone, 'UTC')"                                \
    " AND coalesce(j.period, 0) = coalesce(excluded.period, 0)"                                    \
    " AND coalesce(j.next_priority, j.priority) = excluded.priority"                               \
    " AND coalesce(CASE WHEN j.next_due IS NULL THEN j.group_name ELSE j.next_group END, '')"      \
    "   = coalesce(excluded.group_name, ''))"
#define HR_UPDATES_WAITING                                                                         \
    "(excluded.if_present = 2"                                                                     \
    " AND (j.next_due IS NOT NULL OR (j.state = 'waiting' AND j.cancelled = 0)))"

/* Puts a job behind the one that has its key. If the put leaves the job the `same`, only the
 * payload changes. A schedule that is put again with the same payload is written only if `anyway`
 * is true. A one-off job on a recurring job's key changes nothing: `refusal` is a condition that is
 * false, or that fails the statement.
 *
 * A cron that another program inserted is due at once, but owes no run until it has a slot. */
#define HR_PUT_BEHIND(anyway, refusal)                                                             \
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE"                                     \
    " SET payload = excluded.payload,"                                                             \
    "   cron = excluded.cron, zone = excluded.zone, period = excluded.period,"                     \
    "   (next_id, next_priority, next_order, next_group, next_last, next_due, started, slot) = ("  \
    "     SELECT"                                                                                  \
    "       CASE WHEN same THEN j.next_id ELSE excluded.id END,"                                   \
    "       CASE WHEN same THEN j.next_priority ELSE excluded.priority END,"                       \
    "       CASE WHEN same THEN j.next_order ELSE excluded.order_name END,"                        \
    "       CASE WHEN same THEN j.next_group ELSE excluded.group_name END,"                        \
    "       CASE WHEN same THEN j.next_last ELSE excluded.is_last END,"                            \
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
    "     FROM (SELECT " HR_SAME_SCHEDULE " OR " HR_UPDATES_WAITING " AS same,"                    \
    "             excluded.cron IS NULL AND excluded.period IS NULL AS one_off) put)"              \
    " WHERE CASE WHEN excluded.if_present = 1 AND " HR_IS_PRESENT " THEN false"                    \
    "            WHEN " HR_SAME_SCHEDULE " THEN j.payload <> excluded.payload OR " anyway          \
    "            WHEN " HR_HAS_SCHEDULE " AND excluded.cron IS NULL AND excluded.period IS NULL"   \
    "              THEN " refusal                                                                  \
    "            ELSE true END"

/* After HR_PUT_BEHIND, this is the id of the job that was put. */
#define HR_ID_OF_PUT "coalesce(j.next_id, j.id)"

/* Clears what the old job has left in a row that a new job takes. */
#define HR_START_AFRESH                                                                            \
    " state = 'waiting', cancelled = 0, fence = 0, has_turn = false, rescued = false,"             \
    " reason = NULL, explanation = NULL, saved = NULL,"                                            \
    " started = 0, attempts = 0, crashes = 0, streak = 0, last_error = 0"

/* Promotes the job that was put behind the one in the row. `waits` says whether the old job was
 * still to run, `old_due` when, and `owes` whether that was for a slot that has come.
 *
 * The new job keeps the old one's position in the queue if it is due now, as a periodic job is. A
 * cron keeps the position if a slot is owed. The cron is then due before its first tick, which
 * makes an extra run, and `missed` marks that run as being for a slot.
 *
 * If the clock has been set back since the put, the new job is moved as a repair would move it.
 *
 * A job that version 0.2 put behind a run has no `next_id`, so it gets a new id here.
 *
 * If a put has only just committed, PostgreSQL first evaluates this on the row as it was before the
 * put. So it must not fail where `next_due` is NULL. */
#define HR_PROMOTE(waits, old_due, owes)                                                           \
    " id = coalesce(j.next_id, " HR_NEW_ID "), priority = coalesce(j.next_priority, 0),"           \
    " order_name = j.next_order, group_name = j.next_group,"                                       \
    " is_last = coalesce(j.next_last, false)," HR_FORGET_NEXT ","                                  \
    HR_START_AFRESH ","                                                                            \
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
    "     ) put) queued)"

#define HR_PROMOTE_AT_ONCE HR_PROMOTE("j.state = 'waiting'", "j.due", "true")
#define HR_CAN_PROMOTE "j.state <> 'running' AND j.next_due IS NOT NULL"

/* What both stages come to when a one-off job replaces a one-off job that is waiting. It changes
 * nothing if the row holds any other sort of job. */
#define HR_IF_KEEPS_POSITION(otherwise)                                                            \
    "CASE WHEN j.due < excluded.due AND excluded.due <= :now THEN j.due ELSE " otherwise " END"
#define HR_REPLACE_WAITING                                                                         \
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE"                                     \
    " SET id = excluded.id, payload = excluded.payload, zone = excluded.zone,"                     \
    "   priority = excluded.priority, order_name = excluded.order_name,"                           \
    "   group_name = excluded.group_name, is_last = excluded.is_last,"                             \
        HR_START_AFRESH ", slot = 0, missed = 0,"                                                  \
    "   due = " HR_IF_KEEPS_POSITION("excluded.due") ","                                           \
    "   written = " HR_IF_KEEPS_POSITION("excluded.written")                                       \
    " WHERE " HR_IS_REPLACEABLE
#define HR_IS_REPLACEABLE "j.state = 'waiting' AND j.next_due IS NULL AND NOT " HR_RECURS

/* clang-format on */

enum { HR_PUT_PARAMETERS = 14 };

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
        {":timed", hr_integer(job->at.unix_ns == 0)},
        {":priority", hr_integer(job->priority)},
        {":order", hr_text(job->order)},
        {":group", hr_text(job->group)},
        {":last", hr_integer(job->last)},
        {":if_present", hr_integer(job->if_present)}};
    _Static_assert(sizeof all == HR_PUT_PARAMETERS * sizeof *all, "count them again");
    memcpy(out, all, sizeof all);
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

#endif
