/* The columns of horae_jobs: the table, what is read from a row, and what is written to one.
 * docs/databases.md says what the public columns mean. */
#ifndef HORAE_STORE_COLUMNS_H
#define HORAE_STORE_COLUMNS_H

/* clang-format off */

/* The table. An engine defines the types, as its own SQL. The payload comes last, since SQLite
 * reads all of a large value to get to the columns after it. */
#define HR_CREATE_TABLES                                                                           \
    "CREATE TABLE horae_jobs ("                                                                    \
        HR_ID("id") ", "                                                                           \
        HR_NAME("kind") " NOT NULL, "                                                              \
        HR_NAME("key") ", "                                                                        \
        HR_TIME("due") ", "                                                                        \
        "cron TEXT, "                                                                              \
        "zone TEXT, "                                                                              \
        HR_NUMBER("period") ", "                                                                   \
        "state TEXT NOT NULL DEFAULT 'waiting'"                                                    \
        "  CHECK (state = 'waiting' OR state = 'running' OR state = 'dead'), "                     \
        HR_COUNTER("attempts") ", "                                                                \
        HR_COUNTER("last_error") ", "                                                              \
        "reason TEXT, "                                                                            \
        HR_COUNTER("slot") ", "      /* these five are in hr_job_progress */                       \
        HR_COUNTER("started") ", "                                                                 \
        HR_COUNTER("missed") ", "                                                                  \
        HR_COUNTER("streak") ", "                                                                  \
        HR_COUNTER("crashes") ", "                                                                 \
        HR_COUNTER("fence") ", "     /* names the latest lease */                                  \
        HR_COUNTER("holder") ", "    /* names the replica that took it */                          \
        HR_COUNTER("cancelled") ", " /* 1 if the running job is to stop */                         \
        HR_NUMBER("next_due") ", "   /* the `due` of a job that was put behind the running one */  \
        HR_TIME("written") ", "      /* the clock when `due` was set; 0 if `due` was given */      \
        HR_BLOB("payload") ");"                                                                    \
    "CREATE INDEX horae_jobs_due ON horae_jobs (kind, due, id) WHERE state <> 'dead';"             \
    "CREATE UNIQUE INDEX horae_jobs_key ON horae_jobs (kind, key) WHERE key IS NOT NULL;"          \
    "CREATE INDEX horae_jobs_crashed ON horae_jobs (kind, due)"                                    \
    " WHERE crashes > 0 AND state <> 'dead';"                                                      \
    "CREATE TABLE horae_schema (version integer PRIMARY KEY);"                                     \
    "INSERT INTO horae_schema VALUES (1);"

/* What is read from the row `j`. Each list gives both a column's place and its SQL. */

/* A listed row and a claimed one both begin with these. A payload past the limit reads as NULL. */
#define HR_DESCRIPTION(X)                                                                          \
    X(HR_COLUMN_ID, "j.id")                                                                        \
    X(HR_COLUMN_KIND, "j.kind")                                                                    \
    X(HR_COLUMN_KEY, "j.key")                                                                      \
    X(HR_COLUMN_PAYLOAD, "CASE WHEN " HR_PAYLOAD_SIZE " <= 16777216 THEN j.payload END")           \
    X(HR_COLUMN_CRON, "j.cron")                                                                    \
    X(HR_COLUMN_ZONE, "j.zone")                                                                    \
    X(HR_COLUMN_PERIOD, "j.period")                                                                \
    X(HR_COLUMN_ATTEMPTS, "j.attempts")                                                            \
    X(HR_COLUMN_LAST_ERROR, "j.last_error")

/* A claimed row goes on with these. It is superseded if its job was cancelled or replaced under a
 * lease that was then lost. */
#define HR_CLAIMED(X)                                                                              \
    HR_DESCRIPTION(X)                                                                              \
    X(HR_COLUMN_SLOT, "j.slot")                                                                    \
    X(HR_COLUMN_STARTED, "j.started")                                                              \
    X(HR_COLUMN_MISSED, "j.missed")                                                                \
    X(HR_COLUMN_STREAK, "j.streak")                                                                \
    X(HR_COLUMN_SUPERSEDED, "CASE WHEN j.cancelled = 1 OR j.next_due IS NOT NULL THEN 1 ELSE 0 END")

#define HR_AS_PLACE(place, sql) place,
#define HR_AS_SQL(place, sql) sql ", "

/* A claimed row ends with what the claim changed. A FORMER value is as it was before the claim. */
enum {
    HR_CLAIMED(HR_AS_PLACE)
    HR_COLUMN_CRASHES,      /* as now stored: one more than before if the row was rescued */
    HR_COLUMN_FENCE,
    HR_COLUMN_RESCUED,      /* 1 if its former state was 'running', and 0 if it was 'waiting' */
    HR_COLUMN_FORMER_FENCE, /* 0 if the job has never been claimed */
    HR_COLUMN_FORMER_HOLDER,
    HR_COLUMN_FORMER_DUE,
    HR_COLUMN_FORMER_WRITTEN,
    HR_MOST_COLUMNS,
};

/* A listed row ends with these. */
enum { HR_COLUMN_LISTED_DUE = HR_COLUMN_LAST_ERROR + 1, HR_COLUMN_STATE, HR_COLUMN_REASON };

/* What the end of a run writes: the fields of hr_job_progress, each to the column of its name. */
#define HR_PROGRESS(X) X(slot) X(started) X(attempts) X(missed) X(crashes) X(streak) X(last_error)

/* clang-format on */

#endif
