/* The SQL of an hr_write: a renewal, or the end of a run. */
#ifndef HORAE_STORE_SQL_WRITE_H
#define HORAE_STORE_SQL_WRITE_H

#include "store/sql/claim.h"
#include "store/sql/put.h"

/* clang-format off */

/* What a write does to a row that it holds: an hr_write's action, or HR_PROMOTE_NEXT. A job that
 * was put behind the run beats a cancel, since a later cancel would have cleared `next_due`. */
enum { HR_PROMOTE_NEXT = 4 };
_Static_assert(HR_RENEW == 0 && HR_DELETE == 1 && HR_REQUEUE == 2 && HR_MARK_DEAD == 3, "in SQL");
#define HR_OUTCOME(action)                                                                         \
    "CASE WHEN " action " = 0 THEN 0"                                                              \
    "     WHEN j.next_due IS NOT NULL THEN 4"                                                      \
    "     WHEN j.cancelled = 1 THEN 1"                                                             \
    "     ELSE " action " END"

#define HR_RENEW_LEASE                                                                             \
    " due = :now + :lease, held_by = :holder, crashes = :crashes, written = :now,"                 \
    " claimed_at = coalesce(claimed_at, written)"

_Static_assert(HR_NO_RUN == 0 && HR_RUN_SUCCEEDED == 1, "in SQL");
#define HR_AS_ASSIGNMENT(column) ", " #column " = :" #column
#define HR_END_RUN                                                                                 \
    " state = CASE WHEN :requeues = 1 THEN 'waiting' ELSE 'dead' END,"                             \
    " has_turn = j.has_turn AND :requeues = 1, rescued = false,"                                   \
    " explanation = CASE WHEN :run_outcome = 0 THEN j.explanation ELSE :explanation END,"          \
    " saved = CASE WHEN :ends_slot = 0 THEN j.saved END,"                                          \
    " due = :due, reason = :reason, written = CASE WHEN :as_of > :now THEN :as_of ELSE :now END"   \
    HR_PROGRESS(HR_AS_ASSIGNMENT)

#define HR_PROMOTE_AFTER_RUN                                                                       \
    HR_PROMOTE(":requeues = 1 AND j.cancelled = 0", ":due",                                        \
               "(:due <= :now OR :attempts > 0 OR :started < 0)")

/* Adds a run to the history. Use it if the run's `expires` is not 0, and `j` is the row that the
 * write holds. */
#define HR_RECORD_RUN                                                                              \
    HR_INSERT_HISTORY ":run_attempt, :run_slot, :run_due, :run_started, :run_ended,"               \
    "   CASE WHEN :run_outcome = 1 THEN 'ok' ELSE 'failed' END, :last_error, :explanation, :expires"

/* clang-format on */

enum { HR_WRITE_PARAMETERS = 20 };

/* Lists a write's parameters, other than its id, its fence and its action. A delete that is not
 * recorded in the history needs only those three. */
static inline void hr_write_parameters(const hr_write *write, hr_parameter out[HR_WRITE_PARAMETERS])
{
#define HR_AS_PARAMETER(column) {":" #column, hr_integer(write->progress.column)},
    const hr_run_record *const run = &write->run;
    const hr_parameter all[] = {
        {":requeues", hr_integer(write->action == HR_REQUEUE)},
        {":due", hr_integer(write->due)},
        {":as_of", hr_integer(write->as_of)},
        {":reason", hr_text(write->action == HR_MARK_DEAD ? write->reason : NULL)},
        {":ends_slot", hr_integer(write->ends_slot)},
        {":run_outcome", hr_integer(run->outcome)},
        {":run_attempt", hr_integer(run->attempt)},
        {":run_slot", hr_integer(run->slot)},
        {":run_due", hr_integer(run->due)},
        {":run_started", hr_integer(run->started)},
        {":run_ended", hr_integer(run->ended)},
        {":explanation", hr_text(run->explanation)},
        {":expires", hr_integer(run->expires)},
        HR_PROGRESS(HR_AS_PARAMETER)};
    _Static_assert(sizeof all == HR_WRITE_PARAMETERS * sizeof *all, "count them again");
    memcpy(out, all, sizeof all);
}

#endif
