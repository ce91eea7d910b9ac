#include "store/repair.h"

#include "store/database.h"
#include "store/sql/lanes.h"

/* clang-format off */

#define IS_IDLE_CRON                                                                               \
    "(j.cron IS NOT NULL AND j.state = 'waiting' AND j.attempts = 0 AND j.started >= 0)"

/* A row that was written by a clock that has since been set back is due as long from now as it was
 * from then. A cron's times are absolute, so it starts afresh instead.
 *
 * With state <> 'dead', SQLite would read the whole table in the order of an index. */
static const char repair_jobs[] =
    "UPDATE horae_jobs AS j"
    " SET written = :now,"
    "   due = CASE WHEN " IS_IDLE_CRON " OR due < written THEN :now"
    "              ELSE due - written + :now END,"
    "   slot = CASE WHEN next_due IS NOT NULL THEN slot"
    "               WHEN cron IS NOT NULL AND written > :now + " HR_THREE_HOURS " THEN 0"
    "               WHEN cron IS NULL AND slot > :now + " HR_MINUTE
    "                 THEN slot - written + :now"
    "               ELSE slot END"
    " WHERE state IN ('waiting', 'running')"
    "   AND written > :now + CASE WHEN " IS_IDLE_CRON " THEN " HR_THREE_HOURS
    "                             ELSE " HR_MINUTE " END";

static const char wake_groups[] =
    "INSERT INTO " HR_WOKEN_LANES " SELECT " HR_WHOLE_GROUP("group_name") " FROM horae_rules"
    HR_IF_RULE_IS_AHEAD " AND group_name <> '' ON CONFLICT DO NOTHING";

/* clang-format on */

horae_status hr_repair(horae_store *store, bool failed_before, int64_t deadline, bool *changed)
{
    hr_query query = {
        HR_STATEMENTS({.sql = repair_jobs}, {.sql = wake_groups}, {.sql = HR_REPAIR_RULES}),
        .writes = true, .of_poller = true, .failed_before = failed_before};
    const horae_status status = hr_database_query(store, &query, deadline);
    if (changed)
        *changed = status == HORAE_OK && hr_query_changed(&query);
    return status;
}
