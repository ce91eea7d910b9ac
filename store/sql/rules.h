/* What the limits, the rate and the pause of a kind or a group allow. `r` is a row of horae_rules.
 *
 * A limit keeps no counter, since crashes would make that drift: it counts the live leases. A rate
 * has the arithmetic of a group in memory. Each claim adds `spacing` to `paid_until`, which may be
 * up to `burst` spacings ahead of the time. */
#ifndef HORAE_STORE_SQL_RULES_H
#define HORAE_STORE_SQL_RULES_H

#include "store/sql/words.h"

/* clang-format off */

#define HR_ANY_NUMBER "1000000000"

#define HR_IS_KINDS_RULE(kind) "r.kind = " kind " AND r.group_name = ''"
#define HR_IS_GROUPS_RULE(group) "r.kind = '' AND r.group_name = " group
#define HR_RULE_HOLDS "(r.most > 0 OR r.spacing > 0 OR r.paused_until > :now)"

/* Counts the live leases under a rule. A batch's own leases count whatever the clock says, since
 * the batch does not rescue them. A lease also counts if its handler has locked the row in order to
 * complete the job, since it cannot be renewed meanwhile. */
#define HR_COUNT_LEASES(column, also)                                                              \
    "(SELECT count(*) FROM horae_jobs m WHERE m." column " = r." column                            \
    "   AND m.state = 'running' AND (m.due > :now OR " also "))"
#define HR_RUNNING_IN(column) HR_COUNT_LEASES(column, "m.held_by = :holder OR " HR_IS_LOCKED("m"))

/* When the rate next allows a start, and when both it and the pause do. */
#define HR_RATE_OPENS_AT "r.paid_until - (r.burst - 1) * r.spacing"
#define HR_RULE_OPENS_AT                                                                           \
    HR_GREATEST "(r.paused_until, " HR_RATE_OPENS_AT ")"

#define HR_ALLOWANCE(column, which)                                                                \
    "coalesce(("                                                                                   \
    "  SELECT CASE WHEN " HR_RULE_OPENS_AT " > :now THEN 0 ELSE " HR_LEAST "("                     \
    "    CASE WHEN r.most = 0 THEN " HR_ANY_NUMBER                                                 \
    "         ELSE " HR_GREATEST "(r.most - " HR_RUNNING_IN(column) ", 0) END,"                    \
    "    CASE WHEN r.spacing = 0 THEN " HR_ANY_NUMBER                                              \
    "         ELSE r.burst"                                                                        \
    "           - (" HR_GREATEST "(r.paid_until - :now, 0) + r.spacing - 1) / r.spacing"           \
    "    END) END"                                                                                 \
    "  FROM horae_rules r WHERE " which "), " HR_ANY_NUMBER ")"

/* Whether a `last` job of the group has to wait. A job that was put behind a run counts too. */
#define HR_HAS_MEMBERS(group)                                                                      \
    "(coalesce((SELECT true FROM horae_jobs m WHERE m.group_name = " group                         \
    "           AND m.is_last = false LIMIT 1),"                                                   \
    "          (SELECT true FROM horae_jobs m WHERE m.next_group = " group                         \
    "           AND m.next_last = false LIMIT 1), false))"

/* How many more jobs of a kind, and of a group, may be claimed now. The empty group has no rule. */
#define HR_KINDS_ALLOWANCE(kind) HR_ALLOWANCE("kind", HR_IS_KINDS_RULE(kind))
#define HR_GROUPS_ALLOWANCE(group, is_last)                                                        \
    "CASE WHEN " group " = '' THEN " HR_ANY_NUMBER                                                 \
    "     WHEN " is_last " AND " HR_HAS_MEMBERS(group) " THEN 0"                                   \
    "     ELSE " HR_ALLOWANCE("group_name", HR_IS_GROUPS_RULE(group)) " END"

/* Charges a rule that has a rate for that many claims, which are made at `time`. */
#define HR_CHARGE(claims, time)                                                                    \
    " paid_until = " HR_GREATEST "(r.paid_until, " time ") + " claims " * r.spacing, written = :now"

/* HR_REPAIR_RULES moves a rule's times back, if they were written by a clock that has since been
 * set back. */
#define HR_IF_RULE_IS_AHEAD " WHERE written > :now + " HR_MINUTE
#define HR_MOVE_BACK(time)                                                                         \
    time " = CASE WHEN " time " <= written THEN 0"                                                 \
    "             WHEN " time " = " HR_LARGEST " THEN " time                                       \
    "             ELSE " time " - written + :now END"
#define HR_REPAIR_RULES                                                                            \
    "UPDATE horae_rules SET written = :now,"                                                       \
    HR_MOVE_BACK("paused_until") ", " HR_MOVE_BACK("paid_until") HR_IF_RULE_IS_AHEAD

/* clang-format on */

#endif
