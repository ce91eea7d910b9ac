/* Cancelling, retrying and removing stored jobs. */
#include "store/database.h"
#include "store/sql/words.h"

/* clang-format off */

#define HAS_KEY "kind = :kind AND key = :key"

/* A recurring job that is due before its next tick gets a run out of turn. */
#define NEXT_TICK "CASE WHEN j.slot = 0 THEN j.due ELSE j.slot END"
static const char retry[] =
    "UPDATE horae_jobs AS j"
    " SET state = 'waiting', due = :now, written = :now, reason = NULL, rescued = false,"
    "   started = 0, attempts = 0, missed = 0, crashes = 0,"
    "   slot = CASE WHEN " HR_RECURS " AND " NEXT_TICK " > :now THEN " NEXT_TICK
    "               WHEN j.cron IS NOT NULL THEN :now + 1"
    "               ELSE :now END"
    " WHERE id = :id AND state <> 'running'";

/* clang-format on */

static hr_value id_value(uint64_t id)
{
    return hr_integer(id > INT64_MAX ? INT64_MAX : (int64_t)id);
}

static horae_status change(horae_store *store, hr_query query, const hr_parameter parameters[],
                           size_t count)
{
    query.parameters = parameters;
    query.parameter_count = count;
    horae_status status = hr_check_store(store);
    if (status == HORAE_OK)
        status = hr_database_change(store, &query);
    return status == HORAE_OK && !hr_query_changed(&query) ? HORAE_TOO_LATE : status;
}

/* The second statement also sees a row that was put while the first one waited. */
horae_status horae_store_cancel(horae_store *store, const char *kind, const char *key)
{
    const char *const problem = hr_check_kind(kind) ? hr_check_kind(kind) : hr_check_key(key);
    if (problem)
        return store ? hr_complain(&store->options, HORAE_INVALID, "cannot cancel: %s", problem)
                     : HORAE_INVALID;
    return change(store,
                  (hr_query){HR_STATEMENTS({.sql = HR_MARK_CANCELLED(HAS_KEY)},
                                           {.sql = HR_DELETE_CANCELLED(HAS_KEY)})},
                  HR_WITH({":kind", hr_text(kind)}, {":key", hr_text(key)}));
}

horae_status horae_store_retry(horae_store *store, uint64_t id)
{
    return change(store, (hr_query){HR_STATEMENTS({.sql = retry})}, HR_WITH({":id", id_value(id)}));
}

horae_status horae_store_remove(horae_store *store, uint64_t id)
{
    return change(store,
                  (hr_query){HR_STATEMENTS({.sql = "DELETE FROM horae_jobs WHERE id = :id"})},
                  HR_WITH({":id", id_value(id)}));
}
