/* The tables. docs/durable-reference.md says what the public columns mean.
 *
 * An engine defines the types, as its own SQL: HR_ID, HR_NAME, HR_NUMBER, HR_COUNTER, HR_TIME,
 * HR_BLOB and HR_PAYLOAD. It also defines these:
 *
 *     HR_STATE_IS_VALID   whether `state` is waiting, running or dead
 *     HR_WRITER           a number for the transaction, which no concurrent one has
 *     HR_KEYED            what ends a table that is read only by its primary key
 *     HR_BY_KIND          more of an index's condition, which holds for every row
 *     HR_KEY_IS_MADE_OF(columns)   lets an index on an expression of them be read by itself */
#ifndef HORAE_STORE_SQL_TABLES_H
#define HORAE_STORE_SQL_TABLES_H

#include "store/engine.h"
#include "store/sql/apart.h"
#include "store/sql/words.h"

/* clang-format off */

#define HR_FLAG(name) name " boolean NOT NULL DEFAULT false"

/* The payload comes last, since SQLite reads all of a large value to get to the columns after
 * it. The columns that triggers name are among the first 32, or SQLite would read every column for
 * them. */
#define HR_CREATE_JOBS                                                                             \
    "CREATE TABLE horae_jobs ("                                                                    \
        HR_ID("id") ", "                                                                           \
        HR_NAME("kind") " NOT NULL, "                                                              \
        HR_NAME("key") ", "                                                                        \
        HR_TIME("due") ", "                                                                        \
        "state TEXT NOT NULL DEFAULT 'waiting' CHECK (" HR_STATE_IS_VALID "), "                    \
        "priority integer NOT NULL DEFAULT 0, "                                                    \
        HR_NAME("order_name") ", "                                                                 \
        HR_NAME("group_name") ", "                                                                 \
        HR_FLAG("is_last") ", "                                                                    \
        HR_FLAG("has_turn") ", "     /* it is the first of its order */                            \
        "cron TEXT, "                                                                              \
        "zone TEXT, "                                                                              \
        HR_NUMBER("period") ", "                                                                   \
        HR_COUNTER("attempts") ", "                                                                \
        HR_COUNTER("last_error") ", "                                                              \
        HR_COUNTER("slot") ", "      /* these five are in hr_job_progress */                       \
        HR_COUNTER("started") ", "                                                                 \
        HR_COUNTER("missed") ", "                                                                  \
        HR_COUNTER("streak") ", "                                                                  \
        HR_COUNTER("crashes") ", "                                                                 \
        HR_COUNTER("fence") ", "     /* names the latest lease */                                  \
        HR_COUNTER("held_by") ", "   /* names the replica that took it */                          \
        HR_COUNTER("cancelled") ", " /* 1 if the running job is to stop */                         \
        HR_TIME("written") ", "      /* the clock when `due` was set; 0 if `due` was given */      \
        HR_FLAG("rescued") ", "      /* it lost a lease, and no run has been written since */      \
        HR_NUMBER("next_due") ", "   /* these six are of a job that was put behind this one */     \
        "next_id bigint, "                                                                         \
        "next_priority integer, "                                                                  \
        HR_NAME("next_order") ", "                                                                 \
        HR_NAME("next_group") ", "                                                                 \
        "next_last boolean, "                                                                      \
        "claimed_at bigint, "        /* when the lease began; NULL while `written` says so */      \
        "claimed_due bigint, "       /* the `due` before the lease */                              \
        "claimed_written bigint, "   /* how PostgreSQL's claim passes on HR_WRITTEN_IF_NEW */      \
        "if_present integer, "       /* the horae_if_present of the put that made the row */       \
        "reason TEXT, "                                                                            \
        "explanation TEXT, "                                                                       \
        "saved_slot bigint, "        /* of the run that stored `saved` */                          \
        HR_BLOB("saved") ", "                                                                      \
        HR_PAYLOAD("payload") ");"

/* A job that is not dead is in one of the first four indexes, unless it waits behind another job in
 * its order. */
#define HR_CREATE_INDEXES                                                                          \
    "CREATE INDEX horae_jobs_due ON horae_jobs (kind, due, id)"                                    \
    " WHERE state = 'waiting' AND " HR_IS_PLAIN("") " AND crashes <= 0" HR_BY_KIND ";"             \
    "CREATE INDEX horae_jobs_crashed ON horae_jobs (kind, due, id)"                                \
    " WHERE crashes > 0 AND state = 'waiting' AND " HR_IS_PLAIN("") HR_BY_KIND ";"                 \
    "CREATE INDEX horae_jobs_lane"                                                                 \
    " ON horae_jobs (kind, priority, coalesce(group_name, ''), is_last, due, id)"                  \
    " WHERE " HR_IS_IN_LANE("") HR_BY_KIND ";"                                                     \
    "CREATE INDEX horae_jobs_running ON horae_jobs (kind, due)"                                    \
    " WHERE state = 'running'" HR_BY_KIND ";"                                                      \
    "CREATE INDEX horae_jobs_order ON horae_jobs (order_name, has_turn DESC, id)"                  \
    " WHERE order_name IS NOT NULL AND state <> 'dead';"                                           \
    "CREATE INDEX horae_jobs_group ON horae_jobs (group_name, state, is_last)"                     \
    " WHERE group_name IS NOT NULL;"                                                               \
    "CREATE INDEX horae_jobs_next ON horae_jobs (next_order, next_id)"                             \
    " WHERE next_order IS NOT NULL OR next_group IS NOT NULL;"                                     \
    HR_CREATE_APART_INDEX HR_CREATE_RECURRING_INDEX
#define HR_CREATE_KEY_INDEX                                                                        \
    "CREATE UNIQUE INDEX horae_jobs_key ON horae_jobs (kind, key) WHERE key IS NOT NULL;"

/* The limits and the pause of a kind or of a group; the other name is empty. See rules.h. */
#define HR_CREATE_RULES                                                                            \
    "CREATE TABLE IF NOT EXISTS horae_rules ("                                                     \
        HR_NAME("kind") " NOT NULL, "                                                              \
        HR_NAME("group_name") " NOT NULL, "                                                        \
        HR_COUNTER("most") ", "       /* jobs that may run at once; 0 for any number */            \
        HR_COUNTER("spacing") ", "    /* between starts, on average; 0 for no rate */              \
        HR_COUNTER("burst") ", "                                                                   \
        HR_COUNTER("paid_until") ", "                                                              \
        HR_COUNTER("paused_until") ", "                                                            \
        HR_COUNTER("written") ", "    /* the clock when those two were set */                      \
        "PRIMARY KEY (kind, group_name))" HR_KEYED ";"

/* The lanes, the woken lanes and the woken orders, which lanes.h explains. The contents of all
 * three tables can be worked out again from the jobs. */
#define HR_LANE_COLUMNS                                                                            \
    "priority integer NOT NULL, "                                                                  \
    HR_NAME("kind") " NOT NULL, "                                                                  \
    HR_NAME("group_name") " NOT NULL, "                                                            \
    "is_last boolean NOT NULL, "
#define HR_CREATE_LANES                                                                            \
    "CREATE TABLE IF NOT EXISTS horae_lanes ("                                                     \
        HR_LANE_COLUMNS                                                                            \
        "first_due bigint, "                                                                       \
        "first_id bigint, "                                                                        \
        "opens_at bigint NOT NULL, "                                                               \
        "PRIMARY KEY (group_name, kind, priority, is_last))" HR_KEYED ";"                          \
    "CREATE INDEX IF NOT EXISTS horae_lanes_open"                                                  \
    " ON horae_lanes (kind, opens_at, priority, first_due, first_id) WHERE first_due IS NOT NULL;" \
    "CREATE INDEX IF NOT EXISTS horae_lanes_empty ON horae_lanes (kind) WHERE first_due IS NULL;"  \
    "CREATE TABLE IF NOT EXISTS horae_woken_lanes ("                                               \
        HR_LANE_COLUMNS                                                                            \
        "due bigint NOT NULL, "                                                                    \
        "writer bigint NOT NULL DEFAULT " HR_WRITER ", "                                           \
        "PRIMARY KEY (priority, kind, group_name, is_last, due, writer))" HR_KEYED ";"             \
    "CREATE TABLE IF NOT EXISTS horae_woken_orders ("                                              \
        "priority integer NOT NULL, "                                                              \
        HR_NAME("order_name") " NOT NULL, "                                                        \
        "writer bigint NOT NULL DEFAULT " HR_WRITER ", "                                           \
        "PRIMARY KEY (priority, order_name, writer))" HR_KEYED ";"

/* A row for each run that is recorded. Its `outcome` is 'ok', 'failed' or 'lost'. */
#define HR_CREATE_HISTORY                                                                          \
    "CREATE TABLE IF NOT EXISTS horae_history ("                                                   \
        HR_NAME("kind") " NOT NULL, "                                                              \
        "ended bigint NOT NULL, "                                                                  \
        "job bigint NOT NULL, "                                                                    \
        "fence bigint NOT NULL, "                                                                  \
        HR_NAME("key") ", "                                                                        \
        HR_NAME("order_name") ", "                                                                 \
        HR_NAME("group_name") ", "                                                                 \
        "attempt bigint NOT NULL, "                                                                \
        "slot bigint NOT NULL, "                                                                   \
        "due bigint NOT NULL, "                                                                    \
        "started bigint NOT NULL, "                                                                \
        "outcome TEXT NOT NULL, "                                                                  \
        "error bigint NOT NULL, "                                                                  \
        "explanation TEXT, "                                                                       \
        "expires bigint NOT NULL, "                                                                \
        "PRIMARY KEY (kind, ended, job, fence))" HR_KEYED ";"

/* A row for each kind that a replica handles. It sets `seen` about once a minute. */
#define HR_CREATE_REPLICAS                                                                         \
    "CREATE TABLE IF NOT EXISTS horae_replicas ("                                                  \
        "replica bigint NOT NULL, " /* random, and new each time that a store is opened */         \
        HR_NAME("kind") " NOT NULL, "                                                              \
        "host TEXT NOT NULL, "                                                                     \
        "pid bigint NOT NULL, "                                                                    \
        "since bigint NOT NULL, "                                                                  \
        "seen bigint NOT NULL, "                                                                   \
        "PRIMARY KEY (replica, kind))" HR_KEYED ";"

/* Sums over the runs of a kind that ended in the minute from `minute` on. A minute may have several
 * rows, which a reader adds up. Only one replica writes each row, and it writes totals and not
 * increments, so repeating a write does no harm. */
#define HR_CREATE_TALLIES                                                                          \
    "CREATE TABLE IF NOT EXISTS horae_tallies ("                                                   \
        "minute bigint NOT NULL, "                                                                 \
        HR_NAME("kind") " NOT NULL, "                                                              \
        "replica bigint NOT NULL, "                                                                \
        "part bigint NOT NULL, "                                                                   \
        "runs bigint NOT NULL, "                                                                   \
        "failures bigint NOT NULL, "                                                               \
        "total_wait bigint NOT NULL, " /* from when each was due until it started */               \
        "longest_wait bigint NOT NULL, "                                                           \
        "total_run bigint NOT NULL, "                                                              \
        "longest_run bigint NOT NULL, "                                                            \
        "PRIMARY KEY (minute, kind, replica, part))" HR_KEYED ";"

/* The tables of format 2 other than horae_jobs and horae_schema. They may exist already, if
 * somebody has dropped only those two in order to start afresh. */
#define HR_CREATE_OTHER_TABLES                                                                     \
    HR_CREATE_RULES HR_CREATE_LANES HR_CREATE_HISTORY HR_CREATE_REPLICAS HR_CREATE_TALLIES

#define HR_CREATE_TABLES                                                                           \
    HR_CREATE_JOBS HR_CREATE_INDEXES HR_CREATE_KEY_INDEX HR_CREATE_OTHER_TABLES                    \
    "CREATE TABLE horae_schema (version integer PRIMARY KEY);"                                     \
    "INSERT INTO horae_schema VALUES (2);"
_Static_assert(HR_STORE_FORMAT == 2, "in SQL");

#define HR_READ_VERSION "SELECT coalesce(max(version), 0) FROM horae_schema"

/* clang-format on */

/* In nanoseconds: how long an open waits for a migration. */
#define HR_LONGEST_MIGRATION horae_hours(1).ns

/* Returns NULL if tables of that version can be used, or else the reason why they cannot. */
static inline const char *hr_check_version(int64_t version)
{
    if (version > HR_STORE_FORMAT)
        return HR_TOO_NEW;
    if (version < 1)
        return "its table horae_schema holds no version";
    return version < HR_STORE_FORMAT
               ? "its horae tables are of an older format: open the store again, to migrate them"
               : NULL;
}

#endif
