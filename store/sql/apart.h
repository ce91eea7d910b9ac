/* A job *stands apart* if the indexes that claims read cannot count it: it is dead, behind another
 * job in its order, `last`, or waiting for a retry. Such jobs have an index of their own, and so do
 * recurring jobs. A job that only waits and runs is in neither index. */
#ifndef HORAE_STORE_SQL_APART_H
#define HORAE_STORE_SQL_APART_H

/* clang-format off */

#define HR_IS_DEAD "1"
#define HR_IS_BEHIND "2"  /* it waits, and does not have its order's turn */
#define HR_IS_LAST "3"    /* it waits, and is `last` */
#define HR_HAS_FAILED "4" /* it waits for another attempt */

/* Gives one of the numbers above, or NULL if the job does not stand apart. `row` is a prefix, such
 * as "j.". */
#define HR_APART(row)                                                                              \
    "(CASE WHEN " row "state = 'running' THEN NULL"                                                \
    "      WHEN " row "state = 'dead' THEN " HR_IS_DEAD                                            \
    "      WHEN " row "order_name IS NOT NULL AND NOT " row "has_turn THEN " HR_IS_BEHIND          \
    "      WHEN " row "is_last THEN " HR_IS_LAST                                                   \
    "      WHEN " row "attempts > 0 THEN " HR_HAS_FAILED " END)"
#define HR_IS_APART(row, how) HR_APART(row) " = " how

/* The four sorts share one index, because each index slows every write, even a write of a row that
 * is not in it. */
#define HR_CREATE_APART_INDEX                                                                      \
    "CREATE INDEX horae_jobs_apart ON horae_jobs (" HR_APART("") ", kind, last_error, due)"        \
    HR_KEY_IS_MADE_OF("state, order_name, has_turn, is_last, attempts")                            \
    " WHERE " HR_APART("") " IS NOT NULL;"

/* Recurring jobs need a separate index, because such a job may also stand apart in one of those
 * ways. */
#define HR_IS_RECURRING "coalesce(cron, CAST(period AS text)) IS NOT NULL"
#define HR_CREATE_RECURRING_INDEX                                                                  \
    "CREATE INDEX horae_jobs_recurring ON horae_jobs (id) WHERE " HR_IS_RECURRING ";"

/* clang-format on */

#endif
