#include "store/postgres/schema.h"

#include "store/postgres/tables.h"

/* clang-format off */

/* The lock is for two processes that come to an empty database at once. */
static const char create_tables[] =
    "DO $$ BEGIN"
    " PERFORM pg_advisory_xact_lock(448479256933);"
    " IF NOT EXISTS (SELECT FROM pg_tables"
    "                WHERE tablename = 'horae_schema' AND schemaname = current_schema()) THEN "
        HR_CREATE_TABLES HR_CREATE_TRIGGERS
    " END IF;"
    " END $$";

/* A sequence goes back with a restore or a failover, and starts again after a move by logical
 * replication. So before any statement that takes ids, this trigger moves the sequence forward to
 * the time in microseconds, if it lags by more than 100 ms. Ids are taken more slowly than one a
 * microsecond, so none that was given out before can be ahead of the time.
 *
 * It runs as the table's owner, since other roles have no right to the sequence. The exception frees
 * the lock, which would otherwise last until the caller commits. To look up the table's sequence
 * costs more than all the rest, so it first tries the usual name. */
#define CLOCK "date_part('epoch', clock_timestamp()) * 1000000"
#define LAGS(sequence) "coalesce(pg_sequence_last_value(" sequence "), 0) < " CLOCK " - 100000"
#define HAS_TRIGGER                                                                                \
    "EXISTS (SELECT FROM pg_trigger"                                                               \
    "        WHERE tgrelid = to_regclass('horae_jobs') AND tgname = 'horae_advance_ids')"
static const char create_trigger[] =
    "DO $$ BEGIN"
    " PERFORM set_config('lock_timeout', '200ms', true);"
    " PERFORM pg_advisory_xact_lock(448479256933);"
    " IF NOT " HAS_TRIGGER " THEN"
    "   CREATE OR REPLACE FUNCTION horae_advance_ids() RETURNS trigger"
    "   LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $body$"
    "   DECLARE ids regclass;"
    "   BEGIN"
    "     IF " LAGS("to_regclass(quote_ident(TG_TABLE_SCHEMA) || '.horae_jobs_id_seq')") " THEN"
    "       ids = pg_get_serial_sequence(TG_RELID::regclass::text, 'id');"
    "       IF " LAGS("ids") " THEN"
    "         PERFORM pg_advisory_xact_lock(448479256934);"
    "         PERFORM setval(ids, (" CLOCK ")::bigint) WHERE " LAGS("ids") ";"
    "         RAISE SQLSTATE 'HR000';"
    "       END IF;"
    "     END IF;"
    "     RETURN NULL;"
    "   EXCEPTION"
    "     WHEN SQLSTATE 'HR000' THEN RETURN NULL;"
    "     WHEN insufficient_privilege THEN"
    "       RAISE WARNING 'horae_advance_ids needs the same owner as horae_jobs';"
    "       RETURN NULL;"
    "   END $body$;"
    "   CREATE TRIGGER horae_advance_ids BEFORE INSERT ON horae_jobs"
    "   FOR EACH STATEMENT EXECUTE FUNCTION horae_advance_ids();"
    "   REVOKE ALL ON FUNCTION horae_advance_ids() FROM PUBLIC;"
    " END IF;"
    " END $$";

static const char may_add_trigger[] =
    "SELECT (pg_has_role(relowner, 'USAGE') AND NOT " HAS_TRIGGER
    "        AND current_setting('transaction_read_only') = 'off')::integer"
    " FROM pg_class WHERE oid = to_regclass('horae_jobs')";

/* The default path begins with the role's own schema, which nobody need have chosen for horae. */
enum { MISSING, FOUND, FURTHER_ON };
static const char find_tables[] =
    "SELECT CASE WHEN to_regclass('horae_schema') IS NULL THEN 0"
    "   WHEN to_regclass(quote_ident(current_schema()) || '.horae_schema') IS NOT NULL THEN 1"
    "   WHEN current_schema() = current_user"
    "     AND strpos(current_setting('search_path'), '$user') > 0 THEN 1"
    "   ELSE 2 END";

/* clang-format on */

static bool check_version(PGconn *db, hr_call *call)
{
    int64_t version = 0;
    if (!hr_pg_ask(db, call, HR_READ_VERSION, &version, 1))
        return false;
    const char *const problem = hr_check_version(version);
    return !problem || hr_pg_refuse(call, problem);
}

bool hr_pg_check_schema(PGconn *db, hr_call *call)
{
    int64_t place = MISSING;
    return hr_pg_ask(db, call, find_tables, &place, 1) &&
           (place == MISSING ? hr_pg_refuse(call, HR_NO_SCHEMA) : check_version(db, call));
}

/* Outside a BEGIN, SET TRANSACTION would put a warning in the server's log. */
static bool create(PGconn *db, hr_call *call, const char *sql)
{
    hr_pg_statement statements[] = {{.sql = "SET transaction_isolation = 'read committed'"},
                                    {.sql = sql}};
    return hr_pg_exchange((hr_pg_route){.db = db}, call, statements, 2);
}

/* Tables from version 0.2 lack the trigger. If they are in use it is left to a later open. */
static void add_trigger(PGconn *db, int64_t deadline)
{
    hr_call call = {.deadline = deadline};
    int64_t may = 0;
    if (hr_pg_ask(db, &call, may_add_trigger, &may, 1) && may)
        create(db, &call, create_trigger);
}

/* To make new tables in front of others on the path would hide the jobs in those. */
bool hr_pg_prepare_schema(PGconn *db, hr_call *call, bool may_create)
{
    int64_t place = MISSING;
    if (!hr_pg_ask(db, call, find_tables, &place, 1))
        return false;
    if (place == FURTHER_ON)
        return hr_pg_refuse(call, "the first schema of the search_path has no horae tables, but a "
                                  "later one has: to use those put their schema first, or to make "
                                  "new ones open once with only the first schema on the path");
    if (place == MISSING && !may_create)
        return hr_pg_refuse(call, HR_NO_SCHEMA);
    if ((place == MISSING && !create(db, call, create_tables)) || !check_version(db, call))
        return false;
    if (may_create)
        add_trigger(db, call->deadline);
    return true;
}
