/* The phrases that the store's statements share. This folder has the SQL that both engines run,
 * which is all of the tables' policy.
 *
 * Parameters are written :name, as the shells sqlite3 and psql take them. :now is the time. Where
 * the engines' SQL differs, each defines these in its dialect.h:
 *
 *     HR_PAYLOAD_SIZE         the size of the payload in the row `j`
 *     HR_LEAST, HR_GREATEST   the functions; no argument is NULL
 *     HR_NEW_ID               an id that no job has had
 *     HR_IS_LOCKED            (alias): whether another transaction is changing that job
 *     HR_JOIN, HR_LEFT_JOIN   (table, alias, condition): a join that looks up each row on its left
 *     HR_LEFT_JOIN_FIRST      (alias, from): one with the `due` and `id` of the first job `j` */
#ifndef HORAE_STORE_SQL_WORDS_H
#define HORAE_STORE_SQL_WORDS_H

/* ISO C promises only 4,095 bytes in a string, and some statements are longer. */
#pragma GCC diagnostic ignored "-Woverlength-strings"

/* clang-format off */

/* A clock that goes back by more than a minute is taken to have been wrong. A cron ignores a step
 * back of less than three hours. */
#define HR_MINUTE "60000000"
#define HR_THREE_HOURS "10800000000"

#define HR_LARGEST "9223372036854775807"
#define HR_SMALLEST "-9223372036854775807"

#define HR_RECURS "(j.cron IS NOT NULL OR j.period IS NOT NULL)"

/* A *plain* job has no priority, order or group. Any other job is claimed through its *lane*. A job
 * is in its lane while it waits, unless it is behind another job in its order. See lanes.h.
 *
 * `row` is a prefix, such as "j.". These are conditions of partial indexes, and a database uses
 * such an index only for a statement that repeats its condition. */
#define HR_IS_PLAIN(row)                                                                           \
    row "priority = 0 AND " row "order_name IS NULL AND " row "group_name IS NULL"
#define HR_IS_IN_LANE(row)                                                                         \
    row "state = 'waiting' AND (" row "has_turn OR (" row "order_name IS NULL"                     \
    " AND (" row "priority <> 0 OR " row "group_name IS NOT NULL)))"

/* Drops the job that was put behind the one in the row. See put.h. */
#define HR_FORGET_NEXT                                                                             \
    " next_id = NULL, next_due = NULL, next_priority = NULL, next_order = NULL,"                   \
    " next_group = NULL, next_last = NULL"

/* A cancel marks the jobs `which`, and then deletes them unless they are running. */
#define HR_MARK_CANCELLED(which)                                                                   \
    "UPDATE horae_jobs AS j SET cancelled = 1," HR_FORGET_NEXT                                     \
    " WHERE " which " AND (cancelled = 0 OR next_due IS NOT NULL)"
#define HR_DELETE_CANCELLED(which)                                                                 \
    "DELETE FROM horae_jobs AS j WHERE " which " AND state <> 'running'"

/* clang-format on */

#endif
