/* What is read from a row of horae_jobs, and what is written to one. tables.h has the table. */
#ifndef HORAE_STORE_SQL_COLUMNS_H
#define HORAE_STORE_SQL_COLUMNS_H

/* clang-format off */

/* These lists name what is read from the row `j`. Each entry has a column's index and its SQL. */

/* A listed row and a claimed one both begin with these. A payload past the limit reads as NULL. */
#define HR_DESCRIPTION(X)                                                                          \
    HR_DESCRIPTION_WITH(X, "CASE WHEN " HR_PAYLOAD_SIZE " <= 16777216 THEN j.payload END",         \
                        "j.saved")
#define HR_DESCRIPTION_WITH(X, payload, saved)                                                     \
    X(HR_COLUMN_ID, "j.id")                                                                        \
    X(HR_COLUMN_KIND, "j.kind")                                                                    \
    X(HR_COLUMN_KEY, "j.key")                                                                      \
    X(HR_COLUMN_PAYLOAD, payload)                                                                  \
    X(HR_COLUMN_SAVED, saved)                                                                      \
    X(HR_COLUMN_ORDER, "j.order_name")                                                             \
    X(HR_COLUMN_GROUP, "j.group_name")                                                             \
    X(HR_COLUMN_EXPLANATION, "j.explanation")                                                      \
    X(HR_COLUMN_CRON, "j.cron")                                                                    \
    X(HR_COLUMN_ZONE, "j.zone")                                                                    \
    X(HR_COLUMN_PERIOD, "j.period")                                                                \
    X(HR_COLUMN_PRIORITY, "j.priority")                                                            \
    X(HR_COLUMN_LAST, "CASE WHEN j.is_last THEN 1 ELSE 0 END")                                     \
    X(HR_COLUMN_ATTEMPTS, "j.attempts")                                                            \
    X(HR_COLUMN_LAST_ERROR, "j.last_error")

/* A claimed row has these columns next. A row is *superseded* if its job was cancelled or replaced
 * under a lease that was then lost. */
#define HR_CLAIMED(X)                                                                              \
    HR_DESCRIPTION(X)                                                                              \
    X(HR_COLUMN_SLOT, "j.slot")                                                                    \
    X(HR_COLUMN_STARTED, "j.started")                                                              \
    X(HR_COLUMN_MISSED, "j.missed")                                                                \
    X(HR_COLUMN_STREAK, "j.streak")                                                                \
    X(HR_COLUMN_CRASHES, "j.crashes")                                                              \
    X(HR_COLUMN_SAVED_SLOT, "j.saved_slot")                                                        \
    X(HR_COLUMN_RESCUED, "CASE WHEN j.rescued THEN 1 ELSE 0 END")                                  \
    X(HR_COLUMN_SUPERSEDED, "CASE WHEN j.cancelled = 1 OR j.next_due IS NOT NULL THEN 1 ELSE 0 END")

#define HR_AS_PLACE(place, sql) place,
#define HR_AS_SQL(place, sql) sql ", "

/* A claimed row ends with its `due` from before the claim, and with HR_WRITTEN_IF_NEW. */
enum {
    HR_CLAIMED(HR_AS_PLACE)
    HR_COLUMN_CLAIMED_DUE,
    HR_COLUMN_CLAIMED_WRITTEN,
    HR_MOST_COLUMNS,
};

/* A listed row ends with these. */
enum {
    HR_COLUMN_LISTED_DUE = HR_COLUMN_LAST_ERROR + 1,
    HR_COLUMN_STATE,
    HR_COLUMN_REASON,
    HR_COLUMN_LISTED_STREAK,
    HR_LISTED_COLUMNS,
};

/* What the end of a run writes: the fields of hr_job_progress, each to the column of its name. */
#define HR_PROGRESS(X) X(slot) X(started) X(attempts) X(missed) X(crashes) X(streak) X(last_error)

/* clang-format on */

#endif
