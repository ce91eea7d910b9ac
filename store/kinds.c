/* How the jobs of each kind stand. One statement adds up *parts*, each of which counts the entries
 * in a range of an index. Only jobs of which there are few as a rule are read from the table. */
#include "store/sql/lanes.h"
#include "store/summaries.h"

/* clang-format off */

/* These two are the conditions of the indexes horae_jobs_due and horae_jobs_lane. */
#define IS_PLAIN "j.state = 'waiting' AND " HR_IS_PLAIN("j.") " AND j.crashes <= 0"
#define IS_IN_LANE HR_IS_IN_LANE("j.") " AND j.kind IS NOT NULL"

/* A relation of the kinds in an index, and a NULL. It leaps from each kind to the next. */
#define FIRST_KIND(table, condition)                                                               \
    "(SELECT j.kind FROM " table " j WHERE " condition " ORDER BY j.kind LIMIT 1)"
#define KINDS_IN(name, table, condition)                                                           \
    name " (kind) AS (SELECT " FIRST_KIND(table, condition " AND j.kind IS NOT NULL")              \
    " UNION ALL SELECT " FIRST_KIND(table, condition " AND j.kind > k.kind")                       \
    " FROM " name " k WHERE k.kind IS NOT NULL), "

/* For the kind `k`. */
#define OF_KIND(condition) " FROM horae_jobs j WHERE j.kind = k.kind AND " condition
#define COUNT(condition) "(SELECT count(*)" OF_KIND(condition) ")"

#define COUNT_IF(condition) "count(CASE WHEN " condition " THEN 1 END)"

#define PART(kind, due, future, retrying, blocked, running, dead, since, replicas)                 \
    " UNION ALL SELECT " kind ", " due ", " future ", " retrying ", " blocked ", " running ", "    \
    dead ", " since ", " replicas
#define NO_TIME "CAST(NULL AS bigint)"
#define NAME_PART(from) PART("kind", "0", "0", "0", "0", "0", "0", NO_TIME, "0") " FROM " from

/* ---- jobs that wait only for their time, or for a rule ---- */

/* Another program may have given 0 for "now", so the first job may not be the oldest. */
#define SINCE_FIRST(condition)                                                                     \
    "(SELECT " HR_DUE_SINCE OF_KIND(IS_PLAIN) " AND " condition " ORDER BY j.due, j.id LIMIT 1)"
#define PLAIN_PARTS                                                                                \
    PART("kind", COUNT(IS_PLAIN " AND j.due <= :now"), COUNT(IS_PLAIN " AND j.due > :now"),        \
         "0", "0", "0", "0", SINCE_FIRST("j.due <= 0"), "0") " FROM plain_kinds k"                 \
    PART("kind", "0", "0", "0", "0", "0", "0", SINCE_FIRST("j.due > 0"), "0") " FROM plain_kinds k"

#define IS_LANES_OWN IS_IN_LANE " AND j.is_last = false"
#define LANE_SUMS                                                                                  \
    "lane_sums AS (SELECT kind, count(*) AS jobs, " COUNT_IF("due > :now") " AS future,"           \
    "   min(due) AS since FROM horae_jobs j WHERE " IS_LANES_OWN " GROUP BY kind), "
#define LANE_PART                                                                                  \
    PART("kind", "jobs - future", "future", "0", "0", "0", "0",                                    \
         "CASE WHEN since <> 0 THEN since"                                                         \
         "     ELSE (SELECT j.written" OF_KIND(IS_LANES_OWN) " AND j.due = 0 LIMIT 1) END", "0")   \
    " FROM lane_sums k"

/* ---- moving some of those to another count ---- */

#define RETRYING_PART                                                                              \
    PART("kind", "0", "-count(*)", "count(*)", "0", "0", "0", NO_TIME, "0")                        \
    " FROM horae_jobs j WHERE " HR_IS_APART("j.", HR_HAS_FAILED) " AND j.due > :now GROUP BY kind"

#define PAUSED_JOBS                                                                                \
    "(SELECT count(*) FROM horae_jobs j WHERE "                                                    \
        HR_IS_IN("p.level", "k.kind", "r.group_name", "false") " AND j.due <= :now)"
#define PAUSED_SUMS                                                                                \
    "priorities (level) AS (VALUES (-2), (-1), (0), (1), (2)), "                                   \
    "paused_sums AS (SELECT k.kind, sum(" PAUSED_JOBS ") AS jobs"                                  \
    "   FROM lane_sums k CROSS JOIN horae_rules r CROSS JOIN priorities p"                         \
    "   WHERE r.kind = '' AND r.paused_until > :now GROUP BY k.kind), "
#define PAUSED_PART                                                                                \
    PART("kind", "-jobs", "0", "0", "jobs", "0", "0", NO_TIME, "0") " FROM paused_sums"

/* ---- jobs that are read one by one ---- */

/* The first job of an order has no turn until a replica gives it one, so it has been counted as
 * being behind another. */
#define SINGLE(was_behind)                                                                         \
    "SELECT j.kind, " was_behind " AS was_behind,"                                                 \
    "   CASE WHEN j.is_last THEN NULL ELSE " HR_DUE_SINCE " END AS since,"                         \
    "   CASE WHEN j.due > :now THEN CASE WHEN j.attempts > 0 THEN 'retrying' ELSE 'future' END"    \
    "        WHEN j.is_last AND " HR_HAS_MEMBERS("j.group_name") " THEN 'blocked'"                 \
    "        WHEN (SELECT r.paused_until FROM horae_rules r"                                       \
    "              WHERE " HR_IS_GROUPS_RULE("j.group_name") ") > :now THEN 'blocked'"             \
    "        ELSE 'due' END AS standing FROM horae_jobs j"
#define SINGLES                                                                                    \
    "singles AS (" SINGLE("0") " WHERE " HR_IS_APART("j.", HR_IS_LAST) " AND j.kind IS NOT NULL"   \
    " UNION ALL " SINGLE("1") " WHERE j.state = 'waiting' AND j.id IN ("                           \
    "   SELECT " HR_NEXT_IN_ORDER("w.order_name") " FROM ("                                        \
    "     SELECT DISTINCT priority, order_name FROM horae_woken_orders"                            \
    "     ORDER BY priority, order_name LIMIT 10000) w)), "
#define STANDING(name) COUNT_IF("standing = '" name "'")
#define SINGLES_PART                                                                               \
    PART("kind", STANDING("due"), STANDING("future"), STANDING("retrying"),                        \
         STANDING("blocked") " - sum(was_behind)", "0", "0", "min(since)", "0")                    \
    " FROM singles GROUP BY kind"

/* ---- the rest ---- */

#define CRASHED_PART                                                                               \
    PART("kind", COUNT_IF("due <= :now"), COUNT_IF("due > :now"),                                  \
         "0", "0", "0", "0", "min(due)", "0")                                                      \
    " FROM horae_jobs j WHERE j.crashes > 0 AND j.state = 'waiting' AND " HR_IS_PLAIN("j.")        \
    " AND j.kind IS NOT NULL GROUP BY kind"
#define BEHIND_PART                                                                                \
    PART("kind", "0", "0", "0", COUNT(HR_IS_APART("j.", HR_IS_BEHIND)), "0", "0", NO_TIME, "0")    \
    " FROM behind_kinds k"
/* A job whose lease has ended is due again, though no replica may be left to rescue it. */
#define RUNNING_PART                                                                               \
    PART("kind", COUNT_IF("due <= :now"), "0", "0", "0", COUNT_IF("due > :now"), "0", "min(due)",  \
         "0")                                                                                      \
    " FROM horae_jobs WHERE state = 'running' AND kind IS NOT NULL GROUP BY kind"
#define DEAD_PART                                                                                  \
    PART("kind", "0", "0", "0", "0", "0", COUNT(HR_IS_APART("j.", HR_IS_DEAD)), NO_TIME, "0")      \
    " FROM dead_kinds k"
#define REPLICAS_PART                                                                              \
    PART("kind", "0", "0", "0", "0", "0", "0", NO_TIME, "count(*)")                                \
    " FROM horae_replicas WHERE " HR_IS_LIVE " GROUP BY kind"

#define SUM(column) "CAST(sum(" column ") AS bigint), "

static const char count_kinds[] =
    "WITH RECURSIVE "
    KINDS_IN("plain_kinds", "horae_jobs", IS_PLAIN)
    KINDS_IN("behind_kinds", "horae_jobs", HR_IS_APART("j.", HR_IS_BEHIND))
    KINDS_IN("dead_kinds", "horae_jobs", HR_IS_APART("j.", HR_IS_DEAD))
    KINDS_IN("recorded_kinds", "horae_history", "true")
    LANE_SUMS PAUSED_SUMS SINGLES
    "parts (kind, due, future, retrying, blocked, running, dead, since, replicas) AS ("
    "  SELECT kind, 0, 0, 0, 0, 0, 0, " NO_TIME ", 0 FROM recorded_kinds"
       PLAIN_PARTS CRASHED_PART LANE_PART RETRYING_PART PAUSED_PART SINGLES_PART BEHIND_PART
       RUNNING_PART DEAD_PART REPLICAS_PART
       NAME_PART("horae_rules r WHERE r.kind > '' AND " HR_RULE_HOLDS)
       NAME_PART("(SELECT DISTINCT kind FROM horae_tallies) tallied") ")"
    " SELECT kind, " SUM("due") SUM("future") SUM("retrying") SUM("blocked") SUM("running")
    SUM("dead") SUM("replicas") "min(since), :now,"
    "   (SELECT r.paused_until FROM horae_rules r WHERE " HR_IS_KINDS_RULE("parts.kind") ")"
    " FROM parts WHERE kind IS NOT NULL GROUP BY kind ORDER BY kind";

/* clang-format on */

enum { KIND, DUE, FUTURE, RETRYING, BLOCKED, RUNNING, DEAD, REPLICAS, SINCE, NOW, PAUSE, WIDTH };

static void read_kind(const hr_value columns[], void *item, char **space)
{
    const int64_t now = columns[NOW].integer;
    const int64_t since = columns[SINCE].type == HR_NULL ? now : columns[SINCE].integer;
    const int64_t paused = columns[PAUSE].integer > now ? columns[DUE].integer : 0;
    *(horae_stored_kind *)item =
        (horae_stored_kind){.kind = hr_copy_text(columns[KIND], space),
                            .due = (uint64_t)(columns[DUE].integer - paused),
                            .future = (uint64_t)columns[FUTURE].integer,
                            .retrying = (uint64_t)columns[RETRYING].integer,
                            .blocked = (uint64_t)(columns[BLOCKED].integer + paused),
                            .running = (uint64_t)columns[RUNNING].integer,
                            .dead = (uint64_t)columns[DEAD].integer,
                            .oldest_wait = horae_us(hr_max(hr_subtract(now, since), 0)),
                            .replicas = (uint64_t)columns[REPLICAS].integer};
}

horae_status horae_store_kinds(horae_store *store, horae_stored_kind **kinds, size_t *count)
{
    horae_status status = HR_BEGIN_LIST(store, kinds, count);
    if (status == HORAE_OK)
        *kinds =
            hr_list_rows(store, (hr_query){HR_STATEMENTS({.sql = count_kinds}), .by_index = true},
                         (hr_row_form){WIDTH, sizeof **kinds, read_kind}, count, &status);
    return status;
}
