/* The PostgreSQL engine: a connection for calls, one for batches, and one that listens. */
#include <horae/postgres.h>
#include <horae/version.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "store/postgres/connect.h"

#define MICROS(time) "((extract(epoch FROM " time ") * 1000000)::bigint)"
#define ONCE(value) "(SELECT " value ")" /* rather than for each row */
#define STATEMENT_TIME MICROS("statement_timestamp()")
#define HR_NOW ONCE(STATEMENT_TIME)
#define HR_SIZE "octet_length(j.payload)"
#include "store/sql.h"

/* clang-format off */
#define COUNT(column) column " bigint NOT NULL DEFAULT 0, "
/* The lock is for two processes that come to an empty database at once. Names are compared as bytes,
 * which is quick, and keeps the indexes valid when the system's locales change. */
static const char create_schema[] =
    "DO $$ BEGIN PERFORM pg_advisory_xact_lock(448479256933); "
    "IF NOT EXISTS (SELECT FROM pg_tables WHERE tablename = 'horae_schema' AND schemaname = current_schema()) THEN "
    "CREATE TABLE horae_jobs (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "
    "kind text COLLATE \"C\" NOT NULL, key text COLLATE \"C\", payload bytea NOT NULL DEFAULT '', "
    "due bigint NOT NULL DEFAULT " STATEMENT_TIME ", cron text, zone text, period bigint, "
    "state text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'dead')), "
    COUNT("attempts") COUNT("last_error") "reason text, "
    COUNT("slot") COUNT("started") COUNT("missed") COUNT("streak") COUNT("crashes") COUNT("fence")
    COUNT("holder") COUNT("cancelled") "next_due bigint, written bigint NOT NULL DEFAULT " STATEMENT_TIME ");"
    HR_INDEXES " END IF; END $$";

/* Whatever the server's defaults, these hold until the commit. Outside a BEGIN, SET TRANSACTION would
 * put a warning in the server's log each time. */
static const char read_committed[] = "SET transaction_isolation = 'read committed'";
#define SET(name, value) "set_config('" name "', '" value "', true)"
#define LOCAL(name, value) ", " SET(name, value)
#define PREPARE "SELECT " MICROS("now()") LOCAL("lock_timeout", "2s") LOCAL("statement_timeout", "10s") \
    ", CASE current_setting('synchronous_commit') WHEN 'off' THEN " SET("synchronous_commit", "local") " END"
static const char prepare_call[] = PREPARE;
/* A queue's statistics are always out of date, so the planner is left only the plan that is right at
 * every size. */
static const char prepare_batch[] =
    PREPARE LOCAL("enable_seqscan", "off") LOCAL("enable_bitmapscan", "off")
    LOCAL("enable_hashjoin", "off") LOCAL("enable_mergejoin", "off") LOCAL("enable_sort", "off")
    LOCAL("enable_material", "off") LOCAL("jit", "off") LOCAL("plan_cache_mode", "force_generic_plan");
static const char notify[] = "NOTIFY horae_jobs";

/* Text goes as bytes, so that the encoding of the caller's connection does not matter. */
#define UTF8(column) "convert_from(" column ", 'UTF8')"
#define PUT HR_INSERT "SELECT " UTF8("kind") ", " UTF8("key") ", payload, " UTF8("cron") ", " UTF8("zone") \
    ", period, due + relative * " HR_NOW ", timed * " HR_NOW " FROM ROWS FROM (unnest($1), unnest($2), unnest($3), unnest($4), "  \
    "unnest($5), unnest($6), unnest($7), unnest($8), unnest($9)) AS p (kind, key, payload, cron, zone, period, due, relative, timed)"
static const char put_unkeyed[] = PUT;
static const char put_keyed[] = PUT HR_ON_SAME_KEY;
/* A statement of its own, since an identity column can be set to DEFAULT but not to a CASE. Every key
 * is there by now. An UPDATE would read the index, and so make SERIALIZABLE callers fail each other. */
static const char renumber[] =
    "INSERT INTO horae_jobs AS j (kind, key) SELECT DISTINCT " UTF8("kind") ", " UTF8("key")
    " FROM unnest($1, $2) AS p (kind, key) WHERE key IS NOT NULL ON CONFLICT (kind, key) WHERE key IS NOT NULL "
    "DO UPDATE SET id = DEFAULT, fence = 0 WHERE j.fence = " HR_REPLACED;

/* Returns the writes that were not simply made, by number, with their results. `action` is as in
 * hr_write, or 4 for making way. Only those that store more have a `place` in the arrays from $5 on.
 *
 * IS_HELD and the ANY of one id leave the planner no way to a row but by its id. */
#define IS_HELD(given) "id = " given ".id AND " given ".fence = CASE WHEN state = 'running' THEN fence END "
#define WRITE(lock)                                                                                \
    "WITH seen AS MATERIALIZED (SELECT g.*, h.cancelled, CASE WHEN h.cancelled IS NULL THEN -1 WHEN asked = 0 THEN 0 "  \
    "WHEN h.next_due IS NOT NULL THEN 4 WHEN h.cancelled = 1 THEN 1 ELSE asked END AS action "      \
    "FROM unnest($1, $2, $3, $4) WITH ORDINALITY AS g (id, fence, asked, place, number) "           \
    "LEFT JOIN LATERAL (SELECT cancelled, next_due FROM horae_jobs WHERE " IS_HELD("g") lock ") h ON true), " \
    "renewed AS (UPDATE horae_jobs j SET crashes = $11[place], due = " HR_NOW " + $14, written = " HR_NOW                   \
    " FROM seen s WHERE j.id = ANY (ARRAY[s.id]) AND action = 0), "                              \
    "deleted AS (DELETE FROM horae_jobs WHERE id = ANY (ARRAY(SELECT id FROM seen WHERE action = 1))), " \
    "promoted AS (UPDATE horae_jobs SET id = DEFAULT, " HR_PROMOTE " WHERE id = ANY (ARRAY(SELECT id FROM seen WHERE action = 4))), " \
    "changed AS (UPDATE horae_jobs j SET state = CASE WHEN action = 3 THEN 'dead' ELSE 'waiting' END, " \
    "reason = $5[place], due = $6[place], slot = $7[place], started = $8[place], attempts = $9[place], " \
    "missed = $10[place], crashes = $11[place], streak = $12[place], last_error = $13[place], "     \
    "written = " HR_NOW " FROM seen s WHERE j.id = ANY (ARRAY[s.id]) AND action IN (2, 3)) "        \
    "SELECT number, CASE WHEN action = 0 THEN 1 "                                                   \
    "WHEN (SELECT 1 FROM horae_jobs WHERE " IS_HELD("s") ") = 1 THEN 2 ELSE 3 END "                 \
    "FROM seen s WHERE action = -1 OR (action = 0 AND cancelled = 1)"
/* A row that another transaction has locked must not hold up the rest. */
static const char write_all[] = WRITE("FOR UPDATE SKIP LOCKED");
static const char write_one[] = WRITE("FOR UPDATE");
/* A completion locks its row until the commit, so a process that froze then would keep the job for
 * ever. This has the server end a transaction that idles for $1 ms, unless it would do so sooner. */
#define IDLE_LIMIT "'idle_in_transaction_session_timeout'"
static const char limit_idling[] =
    "SELECT set_config(" IDLE_LIMIT ", $1::text, true) "
    "WHERE current_setting(" IDLE_LIMIT ")::interval NOT BETWEEN '1ms' AND $1 * interval '1ms'";

/* The rest use the time at which the batch began, so that no job falls due between two of them. */
#undef HR_NOW
#define HR_NOW ONCE(MICROS("now()"))

/* `ctid` is where a row is stored. One that changed just as it was found waits for a later batch. */
#define CLAIM(which)                                                                                \
    "WITH found AS MATERIALIZED (SELECT f.* FROM unnest($1, $2, $3, $4) AS k (kind, due, id, most), LATERAL (" \
    "SELECT j.ctid, j.state, j.fence, j.holder, j.due, j.written, " HR_SIZE " AS size FROM horae_jobs j WHERE j.kind = k.kind AND " HR_IS_DUE("$5") \
    " AND " which " LIMIT k.most FOR UPDATE SKIP LOCKED) f LIMIT $6), "                                 \
    "kept AS (SELECT ctid, state, fence, holder, due, written, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM found) " \
    "UPDATE horae_jobs j SET crashes = " HR_CRASHES ", state = 'running', fence = $9, holder = $5, " \
    "slot = " HR_KEPT_SLOT ", due = " HR_NOW " + $7, written = " HR_NOW " FROM kept WHERE j.ctid = kept.ctid AND before < $8 "   \
    "RETURNING " HR_CLAIM_COLUMNS("j.crashes") "j.fence, (kept.state = 'running')::integer, kept.fence, kept.holder, kept.due, kept.written"
static const char claim_next[] = CLAIM("(j.due, j.id) > (k.due, k.id) AND j.crashes <= 0 ORDER BY j.due, j.id");
static const char claim_crashed[] = CLAIM("j.crashes > 0 ORDER BY j.due");
static const char find_soonest[] =
    "SELECT min((SELECT min(due) FROM horae_jobs WHERE kind = k AND state <> 'dead' AND due > " HR_NOW ")) FROM unnest($1) AS k";
/* clang-format on */

enum { MOST_BYTES_IN_PUT = 1 << 20, MOST_JOBS_IN_PUT = 1024 };

typedef struct {
    PGconn *db;  /* may be NULL */
    bool pooled; /* it leads to a pooler, such as PgBouncer, so the session may be shared */
    hr_pg_names names;
} connection;

typedef struct {
    hr_engine engine;
    char *conninfo;
    connection calls, batches, listener;
} postgres_engine;

static bool ask(PGconn *db, hr_call *call, const char *sql, int64_t *answer)
{
    return hr_pg_exchange(
        db, NULL, call,
        &(hr_pg_statement){.sql = sql, .take = answer ? hr_keep_integer : NULL, .context = answer},
        1);
}

/* ---- connections ---- */

static void hang_up(connection *self)
{
    PQfinish(self->db);
    self->db = NULL;
    self->names = (hr_pg_names){0};
}

/* A pooler makes up the process id that it gives its client. */
static bool dial(connection *self, const char *conninfo, hr_call *call, int stop)
{
    int64_t backend = 0;
    self->db = hr_pg_connect(conninfo, call, stop);
    if (!self->db || !ask(self->db, call, "SELECT pg_backend_pid()", &backend))
        return false;
    self->pooled = backend != PQbackendPID(self->db);
    return true;
}

static bool check_schema(PGconn *db, hr_call *call, bool may_create)
{
    int64_t version = 0;
    if (!ask(db, call, "SELECT (to_regclass('horae_schema') IS NOT NULL)::integer", &version))
        return false;
    if (version == 0 && !may_create)
        return hr_pg_refuse(call, HR_NO_SCHEMA);
    hr_pg_statement create[] = {{.sql = read_committed}, {.sql = create_schema}};
    if ((version == 0 && !hr_pg_exchange(db, NULL, call, create, 2)) ||
        !ask(db, call, HR_READ_VERSION, &version))
        return false;
    const char *const problem = hr_check_version(version);
    return !problem || hr_pg_refuse(call, problem);
}

static bool is_connected(const postgres_engine *self, connection *own, hr_call *call,
                         bool may_create)
{
    if (hr_pg_is_usable(own->db))
        return true;
    hang_up(own);
    if (dial(own, self->conninfo, call, -1) && check_schema(own->db, call, may_create))
        return true;
    hang_up(own);
    return false;
}

/* Parsing and planning cost more than a put or a small batch does. But a plan that is kept must be
 * right at every size of the table. */
typedef enum { PLAN_AFRESH, KEEP_PLANS } plans;

/* After a failure the next call gets a new session. This one may be on a server that a failover has
 * left read-only, or may hold locks while it waits for the rest of what was sent. */
static bool exchange(connection *own, plans how, hr_call *call, hr_pg_statement *first,
                     hr_pg_statement *end)
{
    hr_pg_names *const names = how == KEEP_PLANS && !call->db && !own->pooled ? &own->names : NULL;
    const bool well =
        hr_pg_exchange(call->db ? call->db : own->db, names, call, first, (size_t)(end - first));
    if (!well && !call->busy && !call->db)
        hang_up(own);
    return well;
}

static bool open_engine(hr_engine *engine, hr_call *call, bool may_create)
{
    postgres_engine *const self = (postgres_engine *)engine;
    return is_connected(self, &self->calls, call, may_create) &&
           ask(self->calls.db, call, "SELECT " HR_NOW, &call->now);
}

/* Through a pooler, a LISTEN would stay in a session that others go on to use. */
static void listen_for_jobs(hr_engine *engine, int stop)
{
    postgres_engine *const self = (postgres_engine *)engine;
    connection *const own = &self->listener;
    hr_call call = {.deadline = horae_clock_now(NULL).ns + horae_seconds(10).ns};
    if (own->db) {
        if (hr_pg_await(PQsocket(own->db), POLLIN, INT64_MAX, stop) && hr_pg_is_usable(own->db))
            return;
    } else if (dial(own, self->conninfo, &call, stop) && !own->pooled &&
               ask(own->db, &call, "LISTEN horae_jobs", NULL)) {
        return;
    }
    hang_up(own);
    hr_pg_await(-1, 0, own->pooled ? INT64_MAX : horae_clock_now(NULL).ns + horae_ms(500).ns, stop);
}

static void free_engine(hr_engine *engine)
{
    postgres_engine *const self = (postgres_engine *)engine;
    hang_up(&self->calls);
    hang_up(&self->batches);
    hang_up(&self->listener);
    free(self->conninfo);
    free(self);
}

/* The start of a transaction of the engine's own. Returns the next statement. */
static hr_pg_statement *begin(hr_pg_statement *first, const char *settings, hr_call *call)
{
    first[0] = (hr_pg_statement){.sql = read_committed};
    first[1] = (hr_pg_statement){.sql = settings, .take = hr_keep_integer, .context = &call->now};
    return first + 2;
}

/* NOTIFY holds a lock on the whole server through its commit, so where it can it has one of its
 * own. A pooler may give the session away after the first, with half of the second in it. */
static hr_pg_statement *add_notify(hr_pg_statement *next, const connection *own,
                                   const hr_call *call)
{
    next[-1].commits = !call->db && !own->pooled;
    *next = (hr_pg_statement){.sql = notify};
    return next + 1;
}

/* ---- puts ---- */

/* FNV-1a. Never 0. */
static uint32_t hash_of(const char *key)
{
    uint32_t hash = 2166136261U;
    for (; *key; key++)
        hash = (hash ^ (unsigned char)*key) * 16777619U;
    return hash ? hash : 1;
}

/* Adds it to a set that has room. False if it, or another with the same hash, was there. */
static bool is_new(uint32_t set[2 * MOST_JOBS_IN_PUT], const char *key)
{
    const uint32_t hash = hash_of(key);
    size_t place = hash % (2 * MOST_JOBS_IN_PUT);
    while (set[place] != 0 && set[place] != hash)
        place = (place + 1) % (2 * (size_t)MOST_JOBS_IN_PUT);
    const bool absent = set[place] == 0;
    set[place] = hash;
    return absent;
}

/* How many go in one statement. It cannot change a row twice, so it ends before a key comes again.
 */
static size_t run_length(const hr_put puts[], size_t count)
{
    uint32_t keys[2 * MOST_JOBS_IN_PUT] = {0};
    size_t length = 0;
    for (size_t bytes = 0;
         length < count && length < MOST_JOBS_IN_PUT && bytes < MOST_BYTES_IN_PUT &&
         (!puts[length].job->key || is_new(keys, puts[length].job->key));
         length++)
        bytes += puts[length].job->size;
    return length;
}

static bool has_key(const hr_put puts[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (puts[i].job->key)
            return true;
    return false;
}

static void add_puts(hr_pg_statement *statement, const char *sql, const hr_put puts[], size_t count)
{
    enum { COLUMNS = 9, TEXTS = 5 };
    statement->sql = sql;
    for (int i = 0; i < COLUMNS; i++)
        hr_pg_add_array(statement, i < TEXTS ? HR_PG_BYTES : HR_PG_INTEGER, count);
    for (const hr_put *each = puts; each < puts + count; each++) {
        const horae_stored_job *const job = each->job;
        const hr_value values[COLUMNS] = {
            hr_text(job->kind),
            hr_text(job->key),
            {.type = HR_BYTES, .bytes = job->payload, .size = job->size},
            hr_text(job->cron),
            hr_text(job->zone),
            each->period ? hr_integer(each->period) : (hr_value){0},
            hr_integer(each->due),
            hr_integer(each->relative),
            hr_integer(job->at.unix_ns == 0)};
        for (int i = 0; i < COLUMNS; i++)
            hr_pg_append(&statement->parameters[i], values[i]);
    }
}

static void add_renumbering(hr_pg_statement *statement, const hr_put puts[], size_t count)
{
    statement->sql = renumber;
    hr_pg_parameter *const kinds = hr_pg_add_array(statement, HR_PG_BYTES, count);
    hr_pg_parameter *const keys = hr_pg_add_array(statement, HR_PG_BYTES, count);
    for (size_t i = 0; i < count; i++) {
        hr_pg_append(kinds, hr_text(puts[i].job->kind));
        hr_pg_append(keys, hr_text(puts[i].job->key));
    }
}

static bool put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count)
{
    postgres_engine *const self = (postgres_engine *)engine;
    if (!call->db && !is_connected(self, &self->calls, call, false))
        return false;
    size_t runs = 0;
    for (size_t i = 0; i < count; i += run_length(puts + i, count - i))
        runs++;
    hr_pg_statement *const statements = calloc(runs + 4, sizeof *statements);
    if (!statements)
        return hr_pg_refuse(call, "out of memory");
    const bool keyed = has_key(puts, count);
    hr_pg_statement *next = call->db ? statements : begin(statements, prepare_call, call);
    for (size_t i = 0, length; i < count; i += length)
        add_puts(next++, keyed ? put_keyed : put_unkeyed, puts + i,
                 length = run_length(puts + i, count - i));
    if (keyed)
        add_renumbering(next++, puts, count);
    next = add_notify(next, &self->calls, call);
    const bool well = exchange(&self->calls, KEEP_PLANS, call, statements, next);
    free(statements);
    return well;
}

/* ---- batches ---- */

static bool note_result(void *writes, const hr_value columns[])
{
    hr_write *const write = (hr_write *)writes + (columns[0].integer - 1);
    write->result = columns[1].integer == 1   ? HR_WRITTEN_BUT_CANCELLED
                    : columns[1].integer == 2 ? HR_LOCKED_OUT
                                              : HR_LOST;
    return true;
}

static bool stores_more(const hr_write *write)
{
    return write->action != HR_DELETE;
}

static void add_writes(hr_pg_statement *statement, const char *sql, hr_write writes[], size_t count,
                       int64_t lease)
{
    enum { COLUMNS = 13, REASON = 4 /* the first of those that only some have */ };
    *statement = (hr_pg_statement){.sql = sql, .take = note_result, .context = writes};
    size_t places = 0;
    for (size_t i = 0; i < count; i++)
        places += stores_more(&writes[i]);
    for (int i = 0; i < COLUMNS; i++)
        hr_pg_add_array(statement, i == REASON ? HR_PG_TEXT : HR_PG_INTEGER,
                        i < REASON ? count : places);
    hr_pg_add(statement, hr_integer(lease));
    int64_t place = 0;
    for (const hr_write *each = writes; each < writes + count; each++) {
        const hr_job_progress *const progress = &each->progress;
        place += stores_more(each);
        const hr_value values[COLUMNS] = {
            hr_integer(each->id),
            hr_integer(each->fence),
            hr_integer(each->action),
            hr_integer(place),
            hr_text(each->action == HR_MARK_DEAD ? each->reason : NULL),
            hr_integer(each->due),
            hr_integer(progress->slot),
            hr_integer(progress->started),
            hr_integer(progress->attempts),
            hr_integer(progress->missed),
            hr_integer(progress->crashes),
            hr_integer(progress->streak),
            hr_integer(progress->last_error)};
        for (int i = 0; i < (stores_more(each) ? COLUMNS : REASON); i++)
            hr_pg_append(&statement->parameters[i], values[i]);
    }
}

static const char *check_callers(const hr_engine *engine, void *db, bool completes)
{
    (void)engine;
    return completes && PQtransactionStatus(db) == PQTRANS_IDLE ? HR_NO_TRANSACTION : NULL;
}

static bool complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease)
{
    (void)engine;
    hr_pg_statement statements[2] = {{.sql = limit_idling}};
    hr_pg_add(&statements[0], hr_integer(lease / 1000));
    add_writes(&statements[1], write_one, write, 1, lease);
    const bool well = hr_pg_exchange(call->db, NULL, call, statements, 2);
    if (write->result == HR_LOCKED_OUT) /* it waited for the lock, and then the row had changed */
        write->result = HR_LOST;
    return well;
}

static void add_kinds(hr_pg_statement *statement, const hr_batch *batch)
{
    hr_pg_parameter *const kinds = hr_pg_add_array(statement, HR_PG_TEXT, batch->cursor_count);
    for (size_t i = 0; i < batch->cursor_count; i++)
        hr_pg_append(kinds, hr_text(batch->cursors[i].kind));
}

static void add_claim(hr_pg_statement *statement, const hr_batch *batch, bool crashed)
{
    *statement = (hr_pg_statement){.sql = crashed ? claim_crashed : claim_next,
                                   .take = batch->take,
                                   .context = batch->context};
    add_kinds(statement, batch);
    hr_pg_parameter *const dues = hr_pg_add_array(statement, HR_PG_INTEGER, batch->cursor_count);
    hr_pg_parameter *const ids = hr_pg_add_array(statement, HR_PG_INTEGER, batch->cursor_count);
    hr_pg_parameter *const mosts = hr_pg_add_array(statement, HR_PG_INTEGER, batch->cursor_count);
    for (size_t i = 0; i < batch->cursor_count; i++) {
        hr_pg_append(mosts,
                     hr_integer(crashed ? batch->cursors[i].most_crashed : batch->cursors[i].most));
        hr_pg_append(dues, hr_integer(batch->cursors[i].due));
        hr_pg_append(ids, hr_integer(batch->cursors[i].id));
    }
    const int64_t rest[] = {batch->holder, crashed ? batch->total_crashed : batch->total,
                            batch->lease, batch->bytes, batch->fence};
    for (size_t i = 0; i < sizeof rest / sizeof *rest; i++)
        hr_pg_add(statement, hr_integer(rest[i]));
}

static bool gives_any_back(const hr_batch *batch)
{
    for (size_t i = 0; i < batch->write_count; i++)
        if (batch->writes[i].action == HR_REQUEUE && batch->total == 0)
            return true;
    return false;
}

static bool commit_batch(hr_engine *engine, hr_call *call, hr_batch *batch)
{
    postgres_engine *const self = (postgres_engine *)engine;
    if (!is_connected(self, &self->batches, call, false))
        return false;
    hr_pg_statement statements[7];
    hr_pg_statement *next = begin(statements, prepare_batch, call);
    if (batch->write_count > 0)
        add_writes(next++, write_all, batch->writes, batch->write_count, batch->lease);
    if (batch->total_crashed > 0)
        add_claim(next++, batch, true);
    if (batch->total > 0)
        add_claim(next++, batch, false);
    if (batch->wants_soonest) {
        *next = (hr_pg_statement){
            .sql = find_soonest, .take = hr_keep_integer, .context = &batch->soonest};
        add_kinds(next++, batch);
    }
    if (gives_any_back(batch)) /* and takes no more, so it is for others to run them */
        next = add_notify(next, &self->batches, call);
    return exchange(&self->batches, KEEP_PLANS, call, statements, next);
}

static bool query(hr_engine *engine, hr_call *call, hr_query *query)
{
    postgres_engine *const self = (postgres_engine *)engine;
    connection *const own = query->kind == HR_REPAIR ? &self->batches : &self->calls;
    if (!is_connected(self, own, call, false))
        return false;
    hr_pg_statement statements[5] = {0};
    hr_pg_statement *const first = begin(statements, prepare_call, call);
    hr_pg_statement *next = first;
    for (int i = 0; i < 2 && hr_queries[query->kind][i]; i++, next++) {
        *next = (hr_pg_statement){
            .sql = hr_queries[query->kind][i], .take = query->take, .context = query->context};
        for (int j = 0; j < 3 && query->parameters[j].type != HR_NULL; j++)
            hr_pg_add(next, query->parameters[j]);
    }
    if (query->kind == HR_RETRY)
        next = add_notify(next, own, call);
    const bool well = exchange(own, PLAN_AFRESH, call, statements, next);
    /* The second statement sees a row that was put while the first one waited. */
    query->changed = well && !query->take && (first[0].changed || first[1].changed);
    return well;
}

static const hr_engine_ops ops = {.open = open_engine,
                                  .batch = commit_batch,
                                  .put = put,
                                  .complete = complete,
                                  .check_callers = check_callers,
                                  .query = query,
                                  .listen = listen_for_jobs,
                                  .free = free_engine};

horae_status horae_postgres_open(const char *conninfo, const horae_store_options *options,
                                 horae_store **store)
{
    postgres_engine *self = calloc(1, sizeof *self);
    if (self) {
        self->engine = (hr_engine){.ops = &ops, .refusal = hr_pg_check_conninfo(conninfo)};
        if (conninfo && !(self->conninfo = strdup(conninfo))) {
            free(self);
            self = NULL;
        }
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
