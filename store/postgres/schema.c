#include "store/postgres/schema.h"

#include <stdio.h>

#include "store/postgres/ids.h"
#include "store/postgres/migrate.h"

/* clang-format off */

/* The lock is for two processes that come to an empty database at once. */
static const char create_tables[] =
    "DO $$ BEGIN"
    " PERFORM pg_advisory_xact_lock(448479256933);"
    " IF NOT EXISTS (SELECT FROM pg_tables"
    "                WHERE tablename = 'horae_schema' AND schemaname = current_schema()) THEN "
        HR_CREATE_TABLES HR_CREATE_TRIGGERS HR_CREATE_ID_TRIGGER
    " END IF;"
    " END $$";

/* Finds where the tables are on the search_path. The default path begins with the role's own
 * schema, which nobody need have chosen for horae, so tables after that one count as FOUND. */
enum { MISSING, FOUND, FURTHER_ON };
static const char find_tables[] =
    "SELECT CASE WHEN to_regclass('horae_schema') IS NULL THEN 0"
    "   WHEN to_regclass(quote_ident(current_schema()) || '.horae_schema') IS NOT NULL THEN 1"
    "   WHEN current_schema() = current_user"
    "     AND strpos(current_setting('search_path'), '$user') > 0 THEN 1"
    "   ELSE 2 END";

/* If this role may do all that a store does to horae_jobs, but lacks other rights that a store
 * needs, this returns a message with the GRANTs to run. A role with fewer rights to horae_jobs may
 * only read or put, and needs no more for that. */
#define NAMED_IN(sql, pattern) "(SELECT (regexp_matches(" sql ", '" pattern "', 'g'))[1])"
#define MAY_USE(table)                                                                             \
    "(SELECT bool_and(has_table_privilege(" table ", privilege))"                                  \
    " FROM unnest('{SELECT, INSERT, UPDATE, DELETE}'::text[]) privilege)"
static const char find_missing_grants[] =
    "SELECT 'this role lacks rights that the store needs, so have the owner run: ' ||"
    "   concat_ws('; ', 'GRANT SELECT, INSERT, UPDATE, DELETE ON ' || tables || whom,"
    "                   'GRANT EXECUTE ON FUNCTION ' || functions || whom)"
    " FROM pg_class j, quote_ident(current_user) me, concat(' TO ', me) whom,"
    "   LATERAL (SELECT string_agg(relname, ', ' ORDER BY relname) AS tables FROM pg_class t"
    "            WHERE relnamespace = j.relnamespace AND NOT " MAY_USE("t.oid")
    "              AND relname IN " NAMED_IN(":tables", "CREATE TABLE[A-Z ]+([a-z_]+)") ") t,"
    "   LATERAL (SELECT string_agg(proname, ', ' ORDER BY proname) AS functions FROM pg_proc f"
    "            WHERE pronamespace = j.relnamespace AND prorettype <> 'trigger'::regtype"
    "              AND NOT has_function_privilege(f.oid, 'EXECUTE')"
    "              AND proname IN " NAMED_IN(":functions", "CREATE[A-Z ]+FUNCTION ([a-z_]+)") ") f"
    " WHERE j.oid = to_regclass('horae_jobs') AND " MAY_USE("j.oid")
    "   AND coalesce(tables, functions) IS NOT NULL";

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
    int64_t found = MISSING;
    return hr_pg_ask(db, call, find_tables, &found, 1) &&
           (found == MISSING ? hr_pg_refuse(call, HR_NO_SCHEMA) : check_version(db, call));
}

/* Outside a BEGIN, SET TRANSACTION would put a warning in the server's log. */
static bool create(PGconn *db, hr_call *call)
{
    hr_pg_statement statements[] = {{.sql = "SET transaction_isolation = 'read committed'"},
                                    {.sql = create_tables}};
    return hr_pg_exchange((hr_pg_route){.db = db}, call, statements, 2);
}

typedef struct {
    char text[sizeof(hr_call){0}.why];
} advice;

static bool keep_advice(void *context, const hr_value columns[])
{
    advice *const self = context;
    (void)snprintf(self->text, sizeof self->text, "%.*s", (int)columns[0].size, columns[0].bytes);
    return true;
}

static bool check_grants(PGconn *db, hr_call *call)
{
    advice missing = {""};
    hr_pg_statement statement = {
        .sql = find_missing_grants, .take = keep_advice, .context = &missing};
    hr_pg_add(&statement, HR_WITH({":tables", hr_text(HR_CREATE_OTHER_TABLES)},
                                  {":functions", hr_text(HR_CREATE_TRIGGERS)}));
    return hr_pg_exchange((hr_pg_route){.db = db}, call, &statement, 1) &&
           (!*missing.text || hr_pg_refuse(call, missing.text));
}

/* To make new tables in front of others on the path would hide the jobs in those. */
bool hr_pg_prepare_schema(PGconn *db, hr_call *call, bool may_create)
{
    int64_t found = MISSING;
    if (!hr_pg_ask(db, call, find_tables, &found, 1))
        return false;
    if (found == FURTHER_ON)
        return hr_pg_refuse(call, "the first schema of the search_path has no horae tables, but a "
                                  "later one has: to use those put their schema first, or to make "
                                  "new ones open once with only the first schema on the path");
    if (found == MISSING && !may_create)
        return hr_pg_refuse(call, HR_NO_SCHEMA);
    return (found != MISSING || create(db, call)) && hr_pg_migrate(db, call) &&
           check_version(db, call) && check_grants(db, call);
}
