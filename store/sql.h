/* The SQL that both engines share. An engine first defines HR_NOW, as the time, and HR_SIZE, as the
 * size of the payload in the row `j`. docs/durable.md says what each column means. */
#ifndef HORAE_STORE_SQL_H
#define HORAE_STORE_SQL_H

#include "store/engine.h"

/* clang-format off */

#define HR_INDEXES                                                                                \
    "CREATE INDEX horae_jobs_due ON horae_jobs (kind, due, id) WHERE state <> 'dead';"            \
    "CREATE UNIQUE INDEX horae_jobs_key ON horae_jobs (kind, key) WHERE key IS NOT NULL;"         \
    "CREATE INDEX horae_jobs_crashed ON horae_jobs (kind, due) WHERE crashes > 0 AND state <> 'dead';" \
    "CREATE TABLE horae_schema (version integer PRIMARY KEY);"                                     \
    "INSERT INTO horae_schema VALUES (1);"

#define HR_READ_VERSION "SELECT coalesce(max(version), 0) FROM horae_schema"

#define HR_PAYLOAD "CASE WHEN " HR_SIZE " <= 16777216 THEN j.payload END"
#define HR_DESCRIPTION "j.id, j.kind, j.key, " HR_PAYLOAD ", j.cron, j.zone, j.period, j.attempts, j.last_error, "

/* No number that another program has left in a row can make this overflow. */
#define HR_CRASHES "(j.crashes + CASE WHEN j.state = 'running' AND j.crashes < 1000000000 THEN 1 ELSE 0 END)"
#define HR_CLAIM_COLUMNS(crashes)                                                                 \
    HR_DESCRIPTION "j.slot, j.started, j.missed, j.streak, " crashes ", "                         \
    "CASE WHEN j.cancelled = 1 OR j.next_due IS NOT NULL THEN 1 ELSE 0 END, "
/* A lease's end takes the place of `due`, which until a cron's first run is all that has its slot. */
#define HR_KEPT_SLOT "CASE WHEN j.slot = 0 AND j.cron IS NOT NULL THEN j.due ELSE j.slot END"
#define HR_IS_DUE(holder) \
    "j.state <> 'dead' AND j.due <= " HR_NOW " AND NOT (j.state = 'running' AND j.holder = " holder ")"

#define HR_FRESH "slot = 0, started = 0, attempts = 0, missed = 0, crashes = 0, reason = NULL"

/* A job that replaces another takes its row, and must then get a new id: a handler may have used the
 * old one as an idempotency key, and somebody may be about to remove the dead job that had it. Each
 * engine does that in its own way, after HR_PROMOTE and for a row that a put has left with this fence. */
#define HR_REPLACED "-1"

/* A job that was put while the one before it ran takes the row. If that put has only just committed,
 * PostgreSQL first tries this on the row as it was before, and there `due` must not come out NULL. */
#define HR_PROMOTE                                                                               \
    "state = 'waiting', due = coalesce(next_due, due), next_due = NULL, cancelled = 0, "          \
    "streak = 0, last_error = 0, written = " HR_NOW ", " HR_FRESH

#define HR_SAME_SCHEDULE                                                                          \
    "((excluded.cron IS NOT NULL OR excluded.period IS NOT NULL) AND j.state <> 'dead' "          \
    "AND (j.cancelled = 0 OR j.next_due IS NOT NULL) "                                            \
    "AND coalesce(j.cron, '') = coalesce(excluded.cron, '') "                                     \
    "AND coalesce(j.zone, 'UTC') = coalesce(excluded.zone, 'UTC') "                               \
    "AND coalesce(j.period, 0) = coalesce(excluded.period, 0))"
#define HR_NEW(column) "CASE WHEN same OR j.state = 'running' THEN j." column " ELSE excluded." column " END"

#define HR_INSERT "INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written) "
#define HR_ON_SAME_KEY                                                                            \
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE SET payload = excluded.payload, "   \
    "cron = excluded.cron, zone = excluded.zone, period = excluded.period, reason = NULL, "       \
    "state = CASE WHEN j.state = 'dead' THEN 'waiting' ELSE j.state END, "                        \
    "(fence, next_due, due, written, slot, attempts, crashes, streak, last_error) = (SELECT "     \
    "CASE WHEN same OR j.state = 'running' THEN j.fence ELSE " HR_REPLACED " END, "               \
    "CASE WHEN same THEN j.next_due WHEN j.state = 'running' THEN excluded.due END, "             \
    HR_NEW("due") ", " HR_NEW("written") ", " HR_NEW("slot") ", " HR_NEW("attempts") ", "         \
    HR_NEW("crashes") ", " HR_NEW("streak") ", " HR_NEW("last_error")                             \
    " FROM (SELECT " HR_SAME_SCHEDULE " AS same) s)"                                              \
    " WHERE NOT " HR_SAME_SCHEDULE " OR j.payload <> excluded.payload"

#define HR_DUE_SINCE "CASE WHEN j.due = 0 THEN j.written ELSE j.due END"
#define HR_NEXT_TICK "CASE WHEN slot = 0 THEN due ELSE slot END"
#define HR_CORRECTION "10800000000"
#define HR_IS_IDLE_CRON "(cron IS NOT NULL AND state = 'waiting' AND attempts = 0)"

/* For each hr_query_kind, one or two statements that commit together. */
static const char *const hr_queries[][2] = {
    [HR_CANCEL] = {
        "UPDATE horae_jobs SET cancelled = 1, next_due = NULL "
        "WHERE kind = $1 AND key = $2 AND (cancelled = 0 OR next_due IS NOT NULL)",
        "DELETE FROM horae_jobs WHERE kind = $1 AND key = $2 AND state <> 'running'"},
    /* A recurring job that is due before its next tick gets a run out of turn. */
    [HR_RETRY] = {
        "UPDATE horae_jobs SET state = 'waiting', due = " HR_NOW ", written = " HR_NOW ", "
        "slot = CASE WHEN (cron IS NOT NULL OR period IS NOT NULL) AND " HR_NEXT_TICK " > " HR_NOW
        " THEN " HR_NEXT_TICK " WHEN cron IS NOT NULL THEN " HR_NOW " + 1 ELSE " HR_NOW " END, "
        "started = 0, attempts = 0, missed = 0, crashes = 0, reason = NULL "
        "WHERE id = $1 AND state <> 'running'"},
    [HR_REMOVE] = {"DELETE FROM horae_jobs WHERE id = $1"},
    [HR_COUNT] = {
        "SELECT kind, count(CASE WHEN state = 'waiting' THEN 1 END), "
        "count(CASE WHEN state = 'running' THEN 1 END), count(CASE WHEN state = 'dead' THEN 1 END), "
        "min(CASE WHEN state = 'waiting' THEN " HR_DUE_SINCE " END) "
        "FROM horae_jobs j GROUP BY kind ORDER BY kind"},
    [HR_LIST] = {
        "SELECT " HR_DESCRIPTION HR_DUE_SINCE ", j.state, j.reason FROM horae_jobs j "
        "WHERE id > $2 AND ($1 = '' OR kind = $1) ORDER BY id LIMIT $3"},
    /* What was written by a clock that has since been set back is due as long from now as it was from
     * then. A cron's times are absolute, so it starts afresh, and only after a correction. */
    [HR_REPAIR] = {
        "UPDATE horae_jobs SET written = " HR_NOW ", "
        "due = CASE WHEN " HR_IS_IDLE_CRON " OR due < written THEN " HR_NOW
        " ELSE due - written + " HR_NOW " END, "
        "slot = CASE WHEN cron IS NOT NULL AND written > " HR_NOW " + " HR_CORRECTION " THEN 0 "
        "WHEN cron IS NULL AND slot > " HR_NOW " + 60000000 THEN slot - written + " HR_NOW " ELSE slot END "
        /* With <> 'dead', SQLite would read the whole table in the order of an index. */
        "WHERE state IN ('waiting', 'running') AND written > " HR_NOW " + "
        "CASE WHEN " HR_IS_IDLE_CRON " THEN " HR_CORRECTION " ELSE 60000000 END"},
};

/* clang-format on */

/* NULL if tables of that version can be used, or else why not. */
static inline const char *hr_check_version(int64_t version)
{
    if (version > HR_STORE_FORMAT)
        return HR_TOO_NEW;
    return version < 1 ? "its table horae_schema holds no version" : NULL;
}

#endif
