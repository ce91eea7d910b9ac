/* Cancelling, retrying and removing stored jobs. */
#include "store/bulk.h"
#include "store/database.h"
#include "store/filter.h"
#include "store/sql/words.h"

/* clang-format off */

#define HAS_KEY "kind = :kind AND key = :key"

/* A recurring job that is due before its next tick gets an extra run. If a job was put behind this
 * one, `started` and `slot` are that job's: see sql/put.h. */
#define NEXT_TICK "CASE WHEN j.slot = 0 THEN j.due ELSE j.slot END"
#define RETRY                                                                                      \
    "UPDATE horae_jobs AS j"                                                                       \
    " SET state = 'waiting', due = :now, written = :now, reason = NULL, rescued = false,"          \
    "   started = CASE WHEN j.next_due IS NULL THEN 0 ELSE j.started END,"                         \
    "   attempts = 0, missed = 0, crashes = 0,"                                                    \
    "   slot = CASE WHEN j.next_due IS NOT NULL THEN j.slot"                                       \
    "               WHEN " HR_RECURS " AND " NEXT_TICK " > :now THEN " NEXT_TICK                   \
    "               WHEN j.cron IS NOT NULL THEN :now + 1"                                         \
    "               ELSE :now END"
#define REMOVE "DELETE FROM horae_jobs"

static const char retry[] = RETRY " WHERE id = :id AND state <> 'running'";

/* clang-format on */

static horae_status change(horae_store *store, hr_query query, const hr_parameter parameters[],
                           size_t count)
{
    query.parameters = parameters;
    query.parameter_count = count;
    query.by_index = query.keeps_plans = true;
    horae_status status = hr_check_store(store);
    if (status == HORAE_OK)
        status = hr_database_change(store, &query);
    return status == HORAE_OK && !hr_query_changed(&query) ? HORAE_TOO_LATE : status;
}

/* The first statement is for the usual case, and saves marking a job that is then deleted. Each of
 * the others also sees a row that changed while the one before it waited. */
horae_status horae_store_cancel(horae_store *store, const char *kind, const char *key)
{
    const char *const problem = hr_check_kind(kind) ? hr_check_kind(kind) : hr_check_key(key);
    if (problem)
        return store ? hr_complain(&store->options, HORAE_INVALID, "cannot cancel: %s", problem)
                     : HORAE_INVALID;
    return change(store,
                  (hr_query){HR_STATEMENTS({.sql = HR_DELETE_CANCELLED(HAS_KEY)},
                                           {.sql = HR_MARK_CANCELLED(HAS_KEY)},
                                           {.sql = HR_DELETE_CANCELLED(HAS_KEY)})},
                  HR_WITH({":kind", hr_text(kind)}, {":key", hr_text(key)}));
}

horae_status horae_store_retry(horae_store *store, uint64_t id)
{
    return change(store, (hr_query){HR_STATEMENTS({.sql = retry})},
                  HR_WITH({":id", hr_unsigned(id)}));
}

horae_status horae_store_remove(horae_store *store, uint64_t id)
{
    return change(store, (hr_query){HR_STATEMENTS({.sql = REMOVE " WHERE id = :id"})},
                  HR_WITH({":id", hr_unsigned(id)}));
}

/* `possible` has the states of the jobs to which the change can be made. */
static horae_status change_all(horae_store *store, const horae_store_filter *filter,
                               const char *sql, bool newest_first, const char *verb,
                               unsigned possible, size_t *count)
{
    size_t unwanted;
    count = count ? count : &unwanted;
    *count = 0;
    const horae_status status = hr_check_filter(store, &filter, HR_OF_JOBS, verb);
    if (status != HORAE_OK)
        return status;
    horae_store_filter narrowed = *filter;
    narrowed.states = filter->states == 0 ? HR_DEAD_JOBS : filter->states & possible;
    if (narrowed.states == 0)
        return hr_complain(&store->options, HORAE_INVALID,
                           "cannot %s: states selects only jobs that are running", verb);
    return hr_change_in_bulk(store, sql, newest_first, &narrowed, count);
}

horae_status horae_store_retry_all(horae_store *store, const horae_store_filter *filter,
                                   size_t *count)
{
    return change_all(store, filter, RETRY, false, "retry jobs", HR_WAITING_JOBS | HR_DEAD_JOBS,
                      count);
}

/* The newest jobs are removed first. Otherwise the later jobs of an order would start before the
 * removal reached them. */
horae_status horae_store_remove_all(horae_store *store, const horae_store_filter *filter,
                                    size_t *count)
{
    return change_all(store, filter, REMOVE, true, "remove jobs", HR_ALL_JOBS, count);
}
