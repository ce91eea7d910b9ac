/* The PostgreSQL engine: what a store calls, and the plain queries. */
#include <horae/postgres.h>
#include <horae/version.h>
#include <stdlib.h>

#include "store/postgres/announcer.h"
#include "store/postgres/batch.h"
#include "store/postgres/conninfo.h"
#include "store/postgres/dialect.h"
#include "store/postgres/put.h"
#include "store/postgres/write.h"

typedef struct {
    hr_engine engine;
    hr_pg_sessions sessions;
    hr_pg_announcer announcer;
} postgres_engine;

static hr_pg_sessions *sessions_of(hr_engine *engine)
{
    return &((postgres_engine *)engine)->sessions;
}

static bool open_engine(hr_engine *engine, hr_call *call, bool may_create)
{
    return hr_pg_sessions_open(sessions_of(engine), call, may_create);
}

static bool commit_batch(hr_engine *engine, hr_call *call, hr_batch *batch)
{
    return hr_pg_batch(sessions_of(engine), call, batch);
}

static bool put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count,
                const char *whole_kind)
{
    postgres_engine *const self = (postgres_engine *)engine;
    int64_t transaction;
    if (!call->db)
        return hr_pg_put(&self->sessions, call, puts, count, whole_kind);
    if (!hr_pg_put_for_caller(&self->sessions, call, puts, count, &transaction))
        return false;
    hr_pg_announce_after(&self->announcer, transaction);
    return true;
}

static bool complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease)
{
    return hr_pg_complete(sessions_of(engine), call, write, lease);
}

/* Only the server can say which table the connection leads to, so the call itself checks that. */
static const char *check_callers(const hr_engine *engine, void *db, bool completes)
{
    (void)engine;
    return completes && PQtransactionStatus(db) == PQTRANS_IDLE ? HR_NO_TRANSACTION : NULL;
}

/* The most statements that are added to a query's own. */
enum { AROUND_QUERY = HR_PG_MOST_TO_BEGIN + 3 };

static bool run_query(hr_pg_session *session, hr_call *call, hr_query *query,
                      hr_pg_statement statements[])
{
    const hr_pg_settings settings = query->by_index ? HR_PG_BY_INDEX : HR_PG_BY_STATISTICS;
    hr_pg_statement *first = hr_pg_begin(statements, session, settings, call);
    if (query->gives_way) /* well before the server would look for a deadlock */
        first++->sql = "SET LOCAL lock_timeout = '50ms'";
    hr_pg_statement *next = first;
    for (const hr_statement *each = query->statements; next < first + query->count; each++) {
        hr_parameter all[HR_MOST_QUERY_PARAMETERS];
        *next = (hr_pg_statement){.sql = each->sql, .take = each->take, .context = each->context};
        hr_pg_add(next++, all, hr_parameters_of(query, each, all));
    }
    *next++ = HR_PG_COMMIT;
    if (query->frees_jobs)
        *next++ = HR_PG_NOTIFY;
    const hr_pg_plans plans = query->keeps_plans ? HR_PG_KEEP_PLANS : HR_PG_PLAN_AFRESH;
    const bool well = hr_pg_transact(session, settings, plans, call, statements, next);
    for (size_t i = 0; i < query->count; i++)
        query->statements[i].changes = first[i].take ? 0 : first[i].changes;
    return well;
}

static bool query(hr_engine *engine, hr_call *call, hr_query *query)
{
    const hr_pg_purpose purpose = query->of_poller ? HR_PG_BATCH
                                  : query->writes  ? HR_PG_WRITE
                                                   : HR_PG_READ;
    hr_pg_statement *const statements = calloc(query->count + AROUND_QUERY, sizeof *statements);
    if (!statements)
        return hr_pg_refuse(call, "out of memory");
    hr_pg_session *const session = hr_pg_take(sessions_of(engine), purpose, call);
    const bool well = session && run_query(session, call, query, statements);
    if (session)
        hr_pg_leave(session);
    free(statements);
    return well;
}

static hr_hint listen_for_jobs(hr_engine *engine, int stop)
{
    return hr_pg_listen(sessions_of(engine), stop);
}

static void free_engine(hr_engine *engine)
{
    postgres_engine *const self = (postgres_engine *)engine;
    hr_pg_announcer_destroy(&self->announcer);
    hr_pg_sessions_destroy(&self->sessions);
    free(self);
}

static const hr_engine_ops ops = {
    .open = open_engine,
    .batch = commit_batch,
    .put = put,
    .complete = complete,
    .check_callers = check_callers,
    .query = query,
    .listen = listen_for_jobs,
    .free = free_engine,
    .payload_size = HR_PAYLOAD_SIZE,
    .id_list = {"id = ANY (CAST((SELECT CAST('{", "}' AS bigint[])) AS bigint[]))"}};

horae_status horae_postgres_open(const char *conninfo, const horae_store_options *options,
                                 horae_store **store)
{
    postgres_engine *self = calloc(1, sizeof *self);
    if (self && hr_pg_sessions_init(&self->sessions, conninfo ? conninfo : "")) {
        self->engine = (hr_engine){.ops = &ops, .refusal = hr_pg_check_conninfo(conninfo)};
        hr_pg_announcer_init(&self->announcer, &self->sessions);
    } else {
        free(self);
        self = NULL;
    }
    return horae_store_open_(HORAE_VERSION, self ? &self->engine : NULL, options, store);
}

horae_status horae_postgres_put(horae_store *store, PGconn *db, const horae_stored_job jobs[],
                                size_t count)
{
    return horae_store_put_(store, &ops, db, jobs, count);
}

horae_status horae_postgres_complete(horae_run *run, PGconn *db)
{
    return horae_store_complete_(run, &ops, db);
}
