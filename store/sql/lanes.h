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

/* A woken lane's `due` is no later than that of any job that has just joined it. A change to any
 * lane of a group wakes them all, so a lane that does not exist will do to wake a whole group. */
#define HR_WOKEN_ORDERS "horae_woken_orders (priority, order_name)"
#define HR_WOKEN_LANES "horae_woken_lanes (" HR_LANE ", due)"
#define HR_WHOLE_GROUP(group) "2, '', " group ", false, " HR_LARGEST

/* The id of the job that is to be given an order's turn. NULL if a job has the turn, or if the next
 * was put behind a run that has yet to end. */
#define HR_NEXT_IN_ORDER(name)                                                                     \
    "(SELECT CASE WHEN NOT o.has_turn AND ("                                                       \
    "     SELECT true FROM horae_jobs n WHERE n.next_order = o.order_name AND n.next_id < o.id"    \
    "     LIMIT 1) IS NULL THEN o.id END"                                                          \
    " FROM horae_jobs o WHERE o.order_name = " name " AND o.state <> 'dead'"                       \
    " ORDER BY o.has_turn DESC, o.id LIMIT 1)"

/* The lanes of a kind whose time has come, as rows of woken lanes.
 *
 * A search of a kind's lanes always has an ORDER BY. It keeps PostgreSQL from the primary key,
 * which it would read whole, and which it may prefer while the table is empty. */
#define HR_RIPE_LANES(kind)                                                                        \
    "SELECT " HR_LANE ", " HR_LARGEST " FROM horae_lanes l"                                        \
    " WHERE l.kind = " kind " AND opens_at BETWEEN 1 AND :now AND first_due IS NOT NULL"           \
    " ORDER BY opens_at"

/* Whether the job `j` is in that lane. SQLite would not use the index on that expression if it were
 * compared with a bare column, which has a type. */
#define HR_IS_IN(priority, kind, group, is_last)                                                   \
    "j.kind = " kind " AND j.priority = " priority " AND j.is_last = " is_last                     \
    " AND coalesce(j.group_name, '') = (" group " || '') AND " HR_IS_IN_LANE("j.")

/* The jobs of the lane `l`, as `j`, in order from a place on. */
#define HR_LANES_JOBS(due, id, more)                                                               \
    " FROM horae_jobs j WHERE " HR_IS_IN("l.priority", "l.kind", "l.group_name", "l.is_last")      \
    "   AND (j.due, j.id) >= (" due ", " id ")" more                                               \
    " ORDER BY j.due, j.id"

/* Works out the lanes in the relation `woken`, and the others of their groups. A lane's first job
 * is sought from where it was, since PostgreSQL may be unable to forget the rows before that.
 *
 * A group that is at its limit is woken when one of its runs ends. It is also looked at after a
 * lease, in case such a run is lost and is of a kind that nobody rescues. */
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

/* How many woken orders a batch takes, highest priority first. It keeps up with what its own writes
 * wake, and gains on a backlog without holding up its renewals for long. */
static inline int64_t hr_most_woken_orders(const hr_batch *batch)
{
    return (int64_t)batch->write_count + 1000;
}

/* Each turn that is given may wake a lane, and so may each write and each of the last claims. */
static inline int64_t hr_most_woken_lanes(const hr_batch *batch)
{
    return 3 * hr_most_woken_orders(batch);
}

#endif
