/* How a job with a priority, an order or a group comes to be claimed, without any claim having to
 * read past the jobs that must wait.
 *
 * Only the first job of an order *has the turn*. The rest are in no index that a claim reads.
 *
 * A *lane* is the waiting jobs that have the same kind, priority, group and `is_last`, but for
 * those behind another in their order. All of a lane's jobs are held up by the same things, so a
 * claim can pass over a million of them by one row of horae_lanes. That row has the lane's first
 * job, and `opens_at`: 0 if that job can be claimed, and else when to look again.
 *
 * Whatever changes such a job, or a group's rule, *wakes* its order and its lane, by appending a
 * row to horae_woken_orders or horae_woken_lanes. Those rows commit with the change, so none is
 * lost, and no two transactions append the same one, so none waits for another. Before a batch
 * claims, it takes those rows, gives turns, and works out the lanes again. Only one batch at a time
 * does so.
 *
 *     a change --> woken orders --> turns --> woken lanes --> lanes --> claims
 *         \---------------------------------------^    ^------------------/                  */
#ifndef HORAE_STORE_SQL_LANES_H
#define HORAE_STORE_SQL_LANES_H

#include "store/engine.h"
#include "store/sql/rules.h"

/* clang-format off */

#define HR_LANE "priority, kind, group_name, is_last"
#define HR_LANE_OF(row)                                                                            \
    row "priority, " row "kind, coalesce(" row "group_name, ''), " row "is_last"

/* A woken lane's `due` is no later than that of any job that has just joined the lane. Waking any
 * lane of a group wakes all of the group's lanes, so HR_WHOLE_GROUP can name a lane that does not
 * exist. */
#define HR_WOKEN_ORDERS "horae_woken_orders (priority, order_name)"
#define HR_WOKEN_LANES "horae_woken_lanes (" HR_LANE ", due)"
#define HR_WHOLE_GROUP(group) "2, '', " group ", false, " HR_LARGEST

/* The id of the job that is to be given an order's turn. It is NULL if a job already has the turn,
 * or if the order's next job was put behind a run that has yet to end. */
#define HR_NEXT_IN_ORDER(name)                                                                     \
    "(SELECT CASE WHEN NOT o.has_turn AND ("                                                       \
    "     SELECT true FROM horae_jobs n WHERE n.next_order = o.order_name AND n.next_id < o.id"    \
    "     LIMIT 1) IS NULL THEN o.id END"                                                          \
    " FROM horae_jobs o WHERE o.order_name = " name " AND o.state <> 'dead'"                       \
    " ORDER BY o.has_turn DESC, o.id LIMIT 1)"

/* Selects the lanes of a kind whose `opens_at` has come, with the columns of horae_woken_lanes.
 *
 * Every search of a kind's lanes has an ORDER BY. Without one, PostgreSQL may plan to use the
 * primary key while the table is empty, and would later read that whole index. */
#define HR_RIPE_LANES(kind)                                                                        \
    "SELECT " HR_LANE ", " HR_LARGEST " FROM horae_lanes l"                                        \
    " WHERE l.kind = " kind " AND opens_at BETWEEN 1 AND :now AND first_due IS NOT NULL"           \
    " ORDER BY opens_at"

/* Whether the job `j` is in that lane. SQLite would not use the index on that expression if it were
 * compared with a bare column, which has a type. */
#define HR_IS_IN(priority, kind, group, is_last)                                                   \
    "j.kind = " kind " AND j.priority = " priority " AND j.is_last = " is_last                     \
    " AND coalesce(j.group_name, '') = (" group " || '') AND " HR_IS_IN_LANE("j.")

/* The jobs of the lane `l`, as `j`, in order, starting from that `due` and `id`. */
#define HR_LANES_JOBS(due, id, more)                                                               \
    " FROM horae_jobs j WHERE " HR_IS_IN("l.priority", "l.kind", "l.group_name", "l.is_last")      \
    "   AND (j.due, j.id) >= (" due ", " id ")" more                                               \
    " ORDER BY j.due, j.id"

/* Updates horae_lanes for the lanes in the relation `woken`, and for the other lanes of their
 * groups. The search for a lane's first job starts from the previous first job, because under an
 * old snapshot PostgreSQL keeps the deleted rows before it.
 *
 * A group that is at its limit is woken when one of its runs ends. It is also looked at again after
 * one lease, in case such a run is lost and no replica rescues its kind. */
#define HR_WORK_OUT_LANES                                                                          \
    "INSERT INTO horae_lanes AS stored (" HR_LANE ", first_due, first_id, opens_at)"               \
    " SELECT l.priority, l.kind, l.group_name, l.is_last, head.due, head.id,"                      \
    "   CASE WHEN head.id IS NULL THEN " HR_LARGEST                                                \
    "        WHEN l.is_last AND " HR_HAS_MEMBERS("l.group_name") " THEN " HR_LARGEST               \
    "        WHEN r.most > 0 AND r.most <= " HR_RUNNING_IN("group_name") " THEN :now + :lease"     \
    "        WHEN " HR_RULE_OPENS_AT " > " HR_GREATEST "(head.due, :now) THEN " HR_RULE_OPENS_AT   \
    "        WHEN head.due > :now THEN head.due"                                                   \
    "        ELSE 0 END"                                                                           \
    " FROM ("                                                                                      \
    "   SELECT " HR_LANE ", min(due) AS due FROM ("                                                \
    "     SELECT " HR_LANE ", due FROM woken"                                                      \
    "     UNION ALL"                                                                               \
    "     SELECT s.priority, s.kind, s.group_name, s.is_last, " HR_LARGEST                         \
    "     FROM (SELECT DISTINCT group_name AS name FROM woken WHERE group_name <> '') g"           \
          HR_JOIN("horae_lanes", "s", "s.group_name = g.name")                                     \
    "   ) every GROUP BY " HR_LANE ") l"                                                           \
      HR_LEFT_JOIN("horae_lanes", "was",                                                           \
                   "was.group_name = l.group_name AND was.kind = l.kind"                           \
                   " AND was.priority = l.priority AND was.is_last = l.is_last")                   \
      HR_LEFT_JOIN("horae_rules", "r", HR_IS_GROUPS_RULE("l.group_name"))                          \
      HR_LEFT_JOIN_FIRST("head", HR_LANES_JOBS(                                                    \
          "CASE WHEN was.first_due < l.due THEN was.first_due ELSE l.due END",                     \
          "CASE WHEN was.first_due < l.due THEN was.first_id ELSE " HR_SMALLEST " END", ""))       \
    " WHERE head.id IS NOT NULL OR was.kind IS NOT NULL"                                           \
    " ON CONFLICT (group_name, kind, priority, is_last) DO UPDATE"                                 \
    " SET first_due = excluded.first_due, first_id = excluded.first_id,"                           \
    "   opens_at = excluded.opens_at"                                                              \
    " WHERE excluded.first_due IS NULL OR (stored.first_due, stored.first_id, stored.opens_at)"    \
    "   <> (excluded.first_due, excluded.first_id, excluded.opens_at)"

#define HR_DROP_EMPTY_LANES "DELETE FROM horae_lanes WHERE first_due IS NULL"

/* clang-format on */

/* How many woken orders a batch takes, highest priority first. The number covers all that the
 * batch's own writes can wake. It also works off part of any backlog, but not so much that the
 * batch's renewals wait long. */
static inline int64_t hr_most_woken_orders(const hr_batch *batch)
{
    return (int64_t)batch->write_count + 1000;
}

/* How many woken lanes a batch takes. A lane may be woken by each turn that the batch gives, by
 * each of its writes, and by each claim of the batch before it. */
static inline int64_t hr_most_woken_lanes(const hr_batch *batch)
{
    return 3 * hr_most_woken_orders(batch);
}

#endif
