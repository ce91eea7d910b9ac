/* What the triggers on horae_jobs do. They cover every program's changes, and callers' own
 * transactions. None fires for a plain job, nor for a claim or a renewal.
 *
 * An engine defines these, as its own SQL:
 *
 *     HR_REFUSE_IF(condition, message)         fails the statement
 *     HR_APPEND_IF(condition, table, values)   inserts a row, unless it is there
 *     HR_LENGTH(text)                          in bytes
 *     HR_NO_LATER_THAN(due)                    any such time, which many rows had better share */
#ifndef HORAE_STORE_SQL_TRIGGERS_H
#define HORAE_STORE_SQL_TRIGGERS_H

#include "store/sql/lanes.h"

/* clang-format off */

#define HR_IS_SPECIAL(row) "NOT (" HR_IS_PLAIN(row) ")"

/* PostgreSQL parses a trigger's condition for each statement, so these are as short as can be. */
#define HR_ON_INSERT "AFTER INSERT ON horae_jobs FOR EACH ROW WHEN ("                              \
    " NEW.priority <> 0 OR coalesce(NEW.order_name, NEW.group_name) IS NOT NULL"                   \
    " OR NEW.is_last <> false)"
#define HR_ON_UPDATE                                                                               \
    "AFTER UPDATE OF state, due, next_due, kind, priority, order_name, group_name, is_last"        \
    " ON horae_jobs FOR EACH ROW WHEN (coalesce(OLD.next_order, OLD.next_group) IS NOT NULL"       \
    "   OR (NEW.state <> 'running' AND ((OLD.priority | NEW.priority) <> 0 OR coalesce("           \
    "     OLD.order_name, OLD.group_name, NEW.order_name, NEW.group_name) IS NOT NULL)))"
#define HR_ON_DELETE HR_ON_DELETE_IF("")
#define HR_ON_DELETE_IF(also) "AFTER DELETE ON horae_jobs FOR EACH ROW WHEN (("                    \
    " coalesce(OLD.order_name, OLD.group_name, OLD.next_order, OLD.next_group) IS NOT NULL"        \
    " OR (OLD.priority <> 0 AND OLD.state = 'waiting'))" also ")"

/* Applies the rules of hr_check_job to a row that another program inserts. */
#define HR_NEW_RECURS "(NEW.cron IS NOT NULL OR NEW.period IS NOT NULL)"
#define HR_CHECK_NEW                                                                               \
    HR_REFUSE_IF("NEW.priority NOT IN (-2, -1, 0, 1, 2)", "a priority must be from -2 to 2")       \
    HR_REFUSE_IF(HR_LENGTH("NEW.order_name") " NOT BETWEEN 1 AND 500",                             \
                 "an order_name must be 1 to 500 bytes, or NULL")                                  \
    HR_REFUSE_IF(HR_LENGTH("NEW.group_name") " NOT BETWEEN 1 AND 500",                             \
                 "a group_name must be 1 to 500 bytes, or NULL")                                   \
    HR_REFUSE_IF("NEW.order_name IS NOT NULL AND " HR_NEW_RECURS,                                  \
                 "a recurring job cannot have an order")                                           \
    HR_REFUSE_IF("NEW.is_last <> false AND NEW.is_last <> true", "is_last must be true or false")  \
    HR_REFUSE_IF("NEW.is_last AND NEW.group_name IS NULL", "a last job needs a group")             \
    HR_REFUSE_IF("NEW.is_last AND (NEW.order_name IS NOT NULL OR " HR_NEW_RECURS ")",              \
                 "a last job cannot recur or have an order")

#define HR_WAKE_ORDER_IF(condition, row, name)                                                     \
    HR_APPEND_IF(row name " IS NOT NULL" condition, HR_WOKEN_ORDERS, row "priority, " row name)
#define HR_WAKE_LANE_OF(row, due)                                                                  \
    HR_APPEND_IF("(" row "group_name IS NOT NULL OR (" HR_IS_IN_LANE(row) "))", HR_WOKEN_LANES,    \
                 HR_LANE_OF(row) ", " due)

/* HR_WAKE_FOR_OLD wakes the order, the lane and the group that a job has left. HR_WAKE_FOR_NEW
 * wakes those that it has joined. */
#define HR_WAKE_FOR_OLD                                                                            \
    HR_WAKE_ORDER_IF("", "OLD.", "order_name")                                                     \
    HR_WAKE_ORDER_IF("", "OLD.", "next_order")                                                     \
    HR_WAKE_LANE_OF("OLD.", HR_LARGEST)                                                            \
    HR_APPEND_IF("OLD.next_group IS NOT NULL", HR_WOKEN_LANES, HR_WHOLE_GROUP("OLD.next_group"))
#define HR_WAKE_FOR_NEW                                                                            \
    HR_WAKE_ORDER_IF(" AND NOT NEW.has_turn", "NEW.", "order_name")                                \
    HR_WAKE_LANE_OF("NEW.", HR_NO_LATER_THAN("NEW.due"))

/* clang-format on */

#endif
