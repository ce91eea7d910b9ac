/* The SQL of a rescue and of a claim.
 *
 * A batch goes through the priorities from the highest. At each, it gives every kind its `share`,
 * in the order of the cursors. If there are jobs of a lower priority, it then goes round again for
 * each kind's `most`.
 *
 * A kind's jobs of one priority come from these *sources*, each in order of `due`:
 *
 *     the plain jobs that have crashed, first, so that no backlog holds them up
 *     the other plain jobs, and each open lane, in the order of their first jobs
 *
 * It takes no more from a kind or a group than rules.h allows, and wakes each lane that it takes
 * from. */
#ifndef HORAE_STORE_SQL_CLAIM_H
#define HORAE_STORE_SQL_CLAIM_H

#include "store/sql/lanes.h"

/* clang-format off */

/* ---- rescuing ---- */

#define HR_HAS_LAPSED(kind)                                                                        \
    "j.kind = " kind " AND j.state = 'running' AND j.due <= :now AND j.held_by <> :holder"

#define HR_INSERT_HISTORY                                                                          \
    "INSERT INTO horae_history (kind, job, fence, key, order_name, group_name,"                    \
    "   attempt, slot, due, started, ended, outcome, error, explanation, expires)"                 \
    " SELECT j.kind, j.id, j.fence, j.key, j.order_name, j.group_name, "

#define HR_DUE_BEFORE_LEASE HR_LEAST "(coalesce(j.claimed_due, j.due), :now)"

/* HR_RECORD_LOSS and HR_RESCUE cap a count before they add to it, so that no number that another
 * program has left in a row can make them overflow. */
#define HR_RECORD_LOSS                                                                             \
    HR_INSERT_HISTORY HR_LEAST "(j.attempts, " HR_ANY_NUMBER ") + 1,"                              \
    "   CASE WHEN NOT " HR_RECURS " THEN 0"                                                        \
    "        WHEN j.slot = 0 OR j.next_due IS NOT NULL THEN " HR_DUE_BEFORE_LEASE                  \
    "        ELSE " HR_LEAST "(j.slot, :now) END,"                                                 \
        HR_DUE_BEFORE_LEASE ", " HR_LEAST "(coalesce(j.claimed_at, j.written), :now), :now,"       \
    "   'lost', 0, 'its process died or stalled, and its lease ran out', :now + :keep_history"

/* A job that was cancelled or replaced under the lost lease is claimed once more, only to be
 * deleted or to hand its row to its replacement. The rescue takes it out of its order and its
 * group, so that it neither waits for them nor holds them up. */
#define HR_UNLESS_SUPERSEDED(column, otherwise)                                                    \
    ", " column " = CASE WHEN j.cancelled = 0 AND j.next_due IS NULL THEN j." column               \
    "                    ELSE " otherwise " END"
#define HR_RESCUE                                                                                  \
    " state = 'waiting', rescued = true, due = " HR_DUE_BEFORE_LEASE ", written = :now,"           \
    " crashes = " HR_LEAST "(j.crashes, " HR_ANY_NUMBER ") + 1"                                    \
    HR_UNLESS_SUPERSEDED("priority", "coalesce(j.next_priority, 0)")                               \
    HR_UNLESS_SUPERSEDED("order_name", "NULL") HR_UNLESS_SUPERSEDED("has_turn", "false")           \
    HR_UNLESS_SUPERSEDED("group_name", "NULL") HR_UNLESS_SUPERSEDED("is_last", "false")

/* ---- the sources ---- */

#define HR_PLAIN_WAITING(kind)                                                                     \
    " FROM horae_jobs j WHERE j.kind = " kind " AND j.state = 'waiting' AND " HR_IS_PLAIN("j.")
#define HR_PLAIN_JOBS(kind, more)                                                                  \
    HR_PLAIN_WAITING(kind) " AND j.crashes <= 0 AND j.due <= :now" more " ORDER BY j.due, j.id"
#define HR_CRASHED_JOBS(kind)                                                                      \
    HR_PLAIN_WAITING(kind) " AND j.crashes > 0 AND j.due <= :now ORDER BY j.due, j.id"

#define HR_OPEN_LANES(kind)                                                                        \
    " FROM horae_lanes l WHERE l.kind = " kind " AND l.opens_at = 0 AND l.first_due IS NOT NULL"

/* These two test the job that a cursor names as its `only` one, which is treated as a lane of one
 * job. They check the kind too, because after a restore the id may belong to a job of another
 * kind. */
#define HR_ONLY_JOB_IS_DUE(kind)                                                                   \
    "j.kind = " kind " AND j.state = 'waiting' AND j.due <= :now"                                  \
    " AND (j.has_turn OR j.order_name IS NULL)"
#define HR_IS_GONE(kind, id)                                                                       \
    "(SELECT true FROM horae_jobs j WHERE j.id = " id " AND j.state <> 'dead'"                     \
    "   AND j.kind = " kind " AND (j.has_turn OR j.order_name IS NULL)"                            \
    "   AND NOT (j.is_last AND " HR_HAS_MEMBERS("j.group_name") ")) IS NULL"

/* If nothing is woken, and none of a batch's kinds has a rule or a lane, the batch need only claim
 * plain jobs. */
#define HR_ANYTHING_IS_WOKEN                                                                       \
    "((SELECT true FROM horae_woken_orders LIMIT 1)"                                               \
    " OR (SELECT true FROM horae_woken_lanes LIMIT 1))"
#define HR_HAS_RULE_OR_LANE(kind)                                                                  \
    "((SELECT true FROM horae_rules r WHERE " HR_IS_KINDS_RULE(kind) " AND " HR_RULE_HOLDS ")"     \
    " OR (SELECT true FROM horae_lanes l"                                                          \
    "     WHERE l.kind = " kind " AND l.opens_at <= :now AND l.first_due IS NOT NULL"              \
    "     ORDER BY l.opens_at LIMIT 1))"

/* ---- claiming ---- */

/* Gives the row's `written`, or NULL if the job has been claimed before. */
#define HR_WRITTEN_IF_NEW "CASE WHEN j.fence = 0 THEN j.written END"

/* While a job runs, `due` holds the end of its lease. Before a cron's first run its slot is stored
 * only in `due`, so the claim copies that to `slot`. */
#define HR_TAKE_LEASE                                                                              \
    " state = 'running', fence = :fence, held_by = :holder, due = :now + :lease, written = :now,"  \
    " claimed_at = NULL, claimed_due = j.due,"                                                     \
    " slot = CASE WHEN j.slot = 0 AND j.cron IS NOT NULL AND j.next_due IS NULL THEN j.due"        \
    "             ELSE j.slot END"

/* HR_SOONEST is the first time after now at which a job of the kind may be claimed, or one of the
 * kind's leases ends. It looks up the `only` job by itself, because a lane's row describes only the
 * lane's first job. */
#define HR_FIRST_AFTER_NOW(time, from)                                                             \
    "coalesce((SELECT " time from " AND " time " > :now ORDER BY 1 LIMIT 1), " HR_LARGEST ")"
#define HR_SOONEST(kind, only)                                                                     \
    HR_LEAST "("                                                                                   \
    HR_FIRST_AFTER_NOW("j.due", HR_PLAIN_WAITING(kind) " AND j.crashes <= 0") ", "                 \
    HR_FIRST_AFTER_NOW("j.due", HR_PLAIN_WAITING(kind) " AND j.crashes > 0") ", "                  \
    HR_FIRST_AFTER_NOW("j.due", " FROM horae_jobs j WHERE j.kind = " kind                          \
                                " AND j.state = 'running'") ", "                                   \
    HR_FIRST_AFTER_NOW("j.due", " FROM horae_jobs j WHERE j.id = " only) ", "                      \
    HR_FIRST_AFTER_NOW("l.opens_at", " FROM horae_lanes l WHERE l.kind = " kind                    \
                                     " AND l.first_due IS NOT NULL") ", "                          \
    HR_FIRST_AFTER_NOW(HR_RULE_OPENS_AT, " FROM horae_rules r WHERE " HR_IS_KINDS_RULE(kind)) ")"

/* clang-format on */

#endif
