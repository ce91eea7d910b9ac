/* The migration changes only the catalogue and builds indexes: no row is rewritten. It is sent
 * whole with its commit, so a client that dies or freezes leaves no lock behind.
 *
 * While it waits for a lock, every other use of the table queues behind it. So it waits only
 * briefly, and tries again until the call's deadline. */
#include "store/postgres/migrate.h"

#include <stdio.h>

#include "store/postgres/ids.h"

/* clang-format off */

/* Whatever the server's defaults, these hold until the commit. */
static const char read_committed[] = "SET transaction_isolation = 'read committed'";
static const char limit_only_locks[] =
    "SELECT set_config(name, CASE name WHEN 'lock_timeout' THEN '1s' ELSE '0' END, true)"
    " FROM pg_settings WHERE name IN ('lock_timeout', 'statement_timeout', 'transaction_timeout')";

/* Logical replication may bring the new version number to a subscriber's old tables. */
#define IS_BEHIND                                                                                  \
    "(" HR_READ_VERSION ") IN (1, 2) AND EXISTS (SELECT FROM pg_attribute"                         \
    "   WHERE attrelid = to_regclass('horae_jobs') AND attname = 'holder')"                        \
    " AND NOT EXISTS (SELECT FROM pg_attribute"                                                    \
    "   WHERE attrelid = to_regclass('horae_jobs') AND attname = 'held_by')"
#define LACKS_TRIGGERS                                                                             \
    "(" HR_READ_VERSION ") = 2 AND to_regclass('horae_jobs') IS NOT NULL"                          \
    " AND (SELECT count(*) FROM pg_trigger WHERE tgrelid = to_regclass('horae_jobs') AND tgname"   \
    "      IN ('horae_inserted', 'horae_updated', 'horae_deleted', 'horae_advance_ids')) < 4"
enum { NOTHING, MIGRATE, RESTORE };
static const char find_need[] =
    "SELECT CASE WHEN " IS_BEHIND " THEN 1 WHEN " LACKS_TRIGGERS " THEN 2 ELSE 0 END";

/* Only a migration holds both of these locks. */
static const char is_migrating[] =
    "SELECT count(*) FROM (SELECT FROM pg_locks"
    "   WHERE granted AND mode = 'AccessExclusiveLock'"
    "     AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    "     AND relation IN (to_regclass('horae_schema'), to_regclass('horae_jobs'))"
    "   GROUP BY pid HAVING count(DISTINCT relation) = 2) holders";

/* Opens a block that changes the tables if `is_needed`, in their own schema. `what` says why. Every
 * commit of a store reads horae_schema first, so that is locked first. */
#define BEGIN_CHANGE(is_needed, what)                                                              \
    "DO $change$ DECLARE jobs record; old_tables oid[]; command text;"                             \
    "   triggers text = $triggers$" HR_CREATE_TRIGGERS HR_CREATE_ID_TRIGGER "$triggers$;"          \
    " BEGIN"                                                                                       \
    " SELECT oid, relowner, relnamespace, relacl INTO jobs"                                        \
    "   FROM pg_class WHERE oid = to_regclass('horae_jobs');"                                      \
    " IF current_setting('transaction_read_only') = 'on' THEN"                                     \
    "   RAISE '" what ", and the server is read-only: open a store on the primary once';"          \
    " ELSIF NOT pg_has_role(jobs.relowner, 'USAGE') THEN"                                          \
    "   RAISE '" what ", and only their owner can: as the role %, open a store once or run"        \
           " horae-jobs DATABASE init', jobs.relowner::regrole;"                                   \
    " ELSIF NOT has_schema_privilege(jobs.relnamespace, 'CREATE') THEN"                            \
    "   RAISE '" what ": first GRANT CREATE ON SCHEMA % TO %',"                                    \
    "     jobs.relnamespace::regnamespace, jobs.relowner::regrole;"                                \
    " END IF;"                                                                                     \
    " PERFORM set_config('search_path', jobs.relnamespace::regnamespace || ', pg_temp', true),"    \
    "   set_config('client_min_messages', 'error', true);"                                         \
    " LOCK horae_schema;"                                                                          \
    " IF NOT (" is_needed ") THEN RETURN; END IF;"                                                 \
    " LOCK horae_jobs;"                                                                            \
    " old_tables = ARRAY(SELECT oid FROM pg_class WHERE relnamespace = jobs.relnamespace);"

/* The new columns are read from an empty table of the new format. A column that the application has
 * added under one of their names fails the migration. */
#define MODEL "horae_jobs_of_format_2"
#define OLD_COLUMNS                                                                                \
    "'{id, kind, key, payload, due, cron, zone, period, state, attempts, last_error, reason,"      \
    " slot, started, missed, streak, crashes, fence, held_by, cancelled, next_due, written}'"
#define CHANGE_COLUMNS                                                                             \
    " ALTER TABLE horae_jobs RENAME holder TO held_by;"                                            \
    " EXECUTE replace($jobs$" HR_CREATE_JOBS "$jobs$, 'horae_jobs', '" MODEL "');"                 \
    " EXECUTE (SELECT 'ALTER TABLE horae_jobs ' || string_agg(concat_ws(' ',"                      \
    "     'ADD', quote_ident(attname), format_type(atttypid, atttypmod),"                          \
    "     'COLLATE ' || quote_ident(collname), CASE WHEN attnotnull THEN 'NOT NULL' END,"          \
    "     'DEFAULT ' || pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum)"                       \
    "   FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)"           \
    "     LEFT JOIN pg_collation c ON c.oid = attcollation AND collname <> 'default'"              \
    "   WHERE attrelid = to_regclass('" MODEL "') AND attnum > 0"                                  \
    "     AND attname <> ALL (" OLD_COLUMNS "));"                                                  \
    " DROP TABLE " MODEL ";"                                                                       \
    " IF EXISTS (SELECT FROM pg_attribute"                                                         \
    "            WHERE attrelid = jobs.oid AND attname = 'id' AND attidentity = 'a') THEN"         \
    "   ALTER TABLE horae_jobs ALTER id SET GENERATED BY DEFAULT;"                                 \
    " END IF;"

#define REPLACE_TRIGGERS                                                                           \
    " FOR command IN SELECT format('DROP TRIGGER %I ON horae_jobs', tgname) FROM pg_trigger"       \
    "   WHERE tgrelid = jobs.oid AND strpos(triggers, 'CREATE TRIGGER ' || tgname || ' ') > 0"     \
    " LOOP EXECUTE command; END LOOP;"                                                             \
    " EXECUTE triggers;"

/* These find the tables and the functions that this transaction made: their catalogue rows have the
 * same `xmin` as the row of horae_schema. */
#define NEW_TABLES                                                                                 \
    "SELECT oid::regclass::text AS name FROM pg_class"                                             \
    " WHERE relnamespace = jobs.relnamespace AND relkind = 'r' AND oid <> ALL (old_tables)"        \
    "   AND xmin = (SELECT xmin FROM horae_schema)"
#define NEW_FUNCTIONS                                                                              \
    "SELECT oid::regprocedure::text AS name, prorettype FROM pg_proc"                              \
    " WHERE pronamespace = jobs.relnamespace AND xmin = (SELECT xmin FROM horae_schema)"
#define GRANTS_ON_JOBS                                                                             \
    "SELECT privilege_type, whom,"                                                                 \
    "   CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END AS option,"                           \
    "   has_table_privilege(role, jobs.oid, 'UPDATE') AS runs_jobs"                                \
    " FROM aclexplode(jobs.relacl) LEFT JOIN pg_roles r ON r.oid = grantee,"                       \
    "   coalesce(rolname, 'public') role, coalesce(quote_ident(rolname), 'PUBLIC') whom"

/* A role that may only put gets no INSERT on the new tables, or it could pause any kind. A
 * publication of both old tables is a copy of the whole store, and stays one. */
#define END_CHANGE                                                                                 \
    " UPDATE horae_schema SET version = 2;"                                                        \
    " FOR command IN"                                                                              \
    "   WITH t AS (" NEW_TABLES "), f AS (" NEW_FUNCTIONS "), g AS (" GRANTS_ON_JOBS ")"           \
    "   SELECT format('ALTER TABLE %s OWNER TO %s', name, jobs.relowner::regrole) FROM t"          \
    "   UNION ALL"                                                                                 \
    "   SELECT format('ALTER FUNCTION %s OWNER TO %s', name, jobs.relowner::regrole) FROM f"       \
    "   UNION ALL"                                                                                 \
    "   SELECT format('GRANT %s ON %s TO %s%s', privilege_type, name, whom, option) FROM t, g"     \
    "   WHERE runs_jobs OR privilege_type <> 'INSERT'"                                             \
    "   UNION ALL"                                                                                 \
    "   SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', name, whom) FROM f, g"                 \
    "   WHERE privilege_type = 'UPDATE' AND prorettype <> 'trigger'::regtype"                      \
    "   UNION ALL"                                                                                 \
    "   SELECT format('ALTER PUBLICATION %I ADD TABLE %s', pubname, name)"                         \
    "   FROM t, pg_publication p"                                                                  \
    "   WHERE pg_has_role(pubowner, 'USAGE') AND (SELECT count(*) FROM pg_publication_rel"         \
    "     WHERE prpubid = p.oid AND prrelid IN (jobs.oid, to_regclass('horae_schema'))) = 2"       \
    " LOOP EXECUTE command; END LOOP;"                                                             \
    " ANALYZE horae_jobs;"                                                                         \
    " END $change$"
_Static_assert(HR_STORE_FORMAT == 2, "in SQL");

/* A table that was partitioned may have its indexes under other names. */
#define BEHIND "its horae tables are of format 1, which this version must migrate"
static const char migrate[] =
    BEGIN_CHANGE(IS_BEHIND, BEHIND)
    CHANGE_COLUMNS
    " DROP INDEX IF EXISTS horae_jobs_due, horae_jobs_crashed;"
    HR_CREATE_INDEXES HR_CREATE_OTHER_TABLES REPLACE_TRIGGERS
    END_CHANGE;

/* A copy of horae_jobs that was made by hand, as for partitions, has no triggers, and perhaps no
 * indexes. */
#define BARE "its horae tables lack triggers, which this version must put back"
static const char restore[] =
    BEGIN_CHANGE(LACKS_TRIGGERS, BARE)
    " EXECUTE replace($indexes$" HR_CREATE_INDEXES "$indexes$, 'INDEX', 'INDEX IF NOT EXISTS');"
    REPLACE_TRIGGERS
    " UPDATE horae_jobs SET due = due WHERE " HR_IS_SPECIAL("") ";" /* so that they are noticed */
    END_CHANGE;

/* clang-format on */

static bool run(PGconn *db, hr_call *call, hr_pg_statement statement)
{
    hr_pg_statement statements[] = {{.sql = read_committed}, {.sql = limit_only_locks}, statement};
    call->busy = false;
    return hr_pg_exchange((hr_pg_route){.db = db}, call, statements, 3);
}

static bool explain_failure(hr_call *call, const char *what)
{
    const size_t used = strlen(call->why);
    if (!strstr(call->why, what))
        (void)snprintf(call->why + used, sizeof call->why - used, "; %s%s", what,
                       call->busy ? ": end the long transaction that is using them" : "");
    return false;
}

/* `patience` is how long a call may take. */
static bool try_to_migrate(PGconn *db, hr_call *call, int64_t patience)
{
    int64_t need = NOTHING;
    if (!run(db, call,
             (hr_pg_statement){.sql = find_need, .take = hr_keep_integer, .context = &need}))
        return false;
    if (need == NOTHING)
        return true;
    if (need == MIGRATE && call->keeps_format)
        return hr_pg_refuse(call, HR_NOT_MIGRATED);
    const int64_t deadline = call->deadline;
    call->deadline = horae_clock_now(NULL).ns + HR_LONGEST_MIGRATION;
    const bool well = run(db, call, (hr_pg_statement){.sql = need == MIGRATE ? migrate : restore});
    call->deadline = well ? horae_clock_now(NULL).ns + patience : deadline;
    return well || explain_failure(call, need == MIGRATE ? BEHIND : BARE);
}

/* This starts no try that the deadline could cut short, because the error would then name a timeout
 * and not the lock. */
bool hr_pg_migrate(PGconn *db, hr_call *call)
{
    const int64_t began = horae_clock_now(NULL).ns, patience = call->deadline - began;
    while (!try_to_migrate(db, call, patience)) {
        const int64_t now = horae_clock_now(NULL).ns;
        int64_t migrating = 0;
        if (!call->busy || !hr_pg_ask(db, call, is_migrating, &migrating, 1))
            return false;
        if (migrating && now < began + HR_LONGEST_MIGRATION)
            call->deadline = now + patience;
        else if (now + horae_ms(2500).ns > call->deadline)
            return false;
    }
    return true;
}
