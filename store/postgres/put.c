#include "store/postgres/put.h"

#include <stdlib.h>

#include "store/postgres/dialect.h"
#include "store/postgres/keys.h"
#include "store/postgres/tables.h"

#define REFUSAL "horae refuses job "

/* clang-format off */

/* These put one job in the usual cases, and cost far less than the statements for many jobs. In any
 * other case they change nothing and return no row. */
#define PUT_ONE(on_conflict) HR_INSERT_JOBS "VALUES (" HR_ONE_JOB ")" on_conflict " RETURNING id"
static const char put_new[] = PUT_ONE("");
static const char put_if_new[] = PUT_ONE(HR_UNLESS_KEY_IS_TAKEN);
static const char put_new_for_caller[] =
    "SELECT horae_put_new(:kind, :key, :payload, :cron, :zone, :period, :due, :relative, :timed,"
    "   :priority, :order, :group, :last, :if_present, :table), txid_current()";

/* A batch skips a row that is locked, so puts that queue for a job's row keep the job from being
 * claimed, renewed or completed. ON CONFLICT DO UPDATE joins that queue, and keeps the lock through
 * a synced commit even if it changes nothing. So it is used only on a row that is free to replace.
 * DO NOTHING waits outside the queue, and so lets it empty. */
static const char put_or_replace[] =
    "WITH held AS MATERIALIZED ("
    "   SELECT FROM horae_jobs j WHERE j.kind = :kind AND j.key = :key AND " HR_IS_REPLACEABLE
    "   FOR UPDATE SKIP LOCKED),"
    " replaced AS ("
        HR_INSERT_JOBS "SELECT " HR_ONE_JOB " FROM held" HR_REPLACE_WAITING " RETURNING id),"
    " added AS ("
        HR_INSERT_JOBS "SELECT " HR_ONE_JOB " WHERE NOT EXISTS (SELECT FROM held)"
        HR_UNLESS_KEY_IS_TAKEN " RETURNING id)"
    " SELECT id FROM replaced UNION ALL SELECT id FROM added";

#define INSERT_MANY                                                                                \
    HR_INSERT_JOBS                                                                                 \
    " SELECT convert_from(kind, 'UTF8'), convert_from(key, 'UTF8'), payload,"                      \
    "   convert_from(cron, 'UTF8'), convert_from(zone, 'UTF8'), nullif(period, 0),"                \
    "   due + relative * :now, timed * :now, priority, convert_from(order_name, 'UTF8'),"          \
    "   convert_from(group_name, 'UTF8'), last = 1, if_present"                                    \
    " FROM unnest(:kind, :key, :payload, :cron, :zone, :period, :due, :relative, :timed,"          \
    "             :priority, :order, :group, :last, :if_present)"                                  \
    "   AS p (kind, key, payload, cron, zone, period, due, relative, timed,"                       \
    "         priority, order_name, group_name, last, if_present)"

/* Plain SQL cannot raise an error, so a refusal is a cast that fails, and quotes the job's
 * index. */
#define REFUSE                                                                                     \
    "CAST((SELECT '" REFUSAL "' || min(number)"                                                    \
    "      FROM unnest(:kind, :key, :number) AS p (kind, key, number)"                             \
    "      WHERE convert_from(p.kind, 'UTF8') = j.kind AND convert_from(p.key, 'UTF8') = j.key)"   \
    "     AS boolean)"
static const char put_unkeyed[] = INSERT_MANY;
static const char put_keyed[] = INSERT_MANY HR_PUT_BEHIND("false", REFUSE);

/* Puts many jobs, and returns a row for each job that was put, in order. :first is the index of the
 * statement's first job, and tells the reader which statement a row is from. */
static const char put_for_ids[] =
    INSERT_MANY HR_PUT_BEHIND("true", REFUSE)
    " RETURNING " HR_ID_OF_PUT ", convert_to(j.kind, 'UTF8'), convert_to(j.key, 'UTF8'), :first";

/* lock_keys and promote find their rows through INSERT ... ON CONFLICT. An UPDATE would read the
 * index, and so make SERIALIZABLE callers fail each other. To lock a key that is free, lock_keys
 * inserts a dead job, which the put then replaces. */
#define ON_EACH_KEY                                                                                \
    "INSERT INTO horae_jobs AS j (kind, key, state)"                                               \
    " SELECT convert_from(kind, 'UTF8'), convert_from(key, 'UTF8'), 'dead'"                        \
    " FROM unnest(:kind, :key) AS p (kind, key)"                                                   \
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE SET"
static const char lock_keys[] = ON_EACH_KEY " cancelled = j.cancelled WHERE false";
static const char promote[] = ON_EACH_KEY HR_PROMOTE_AT_ONCE " WHERE " HR_CAN_PROMOTE;

/* Two deploys that set a kind's schedules at once must not each keep the other's. */
static const char lock_kind[] = "SELECT pg_advisory_xact_lock(1752134242, hashtext(:whole_kind))";
#define OTHER_SCHEDULES                                                                            \
    "kind = :whole_kind AND key IS NOT NULL AND " HR_RECURS                                        \
    " AND convert_to(key, 'UTF8') NOT IN (SELECT unnest(:key))"
static const char *const cancel_others[] = {HR_MARK_CANCELLED(OTHER_SCHEDULES),
                                            HR_DELETE_CANCELLED(OTHER_SCHEDULES)};

/* clang-format on */

enum { MOST_BYTES_IN_STATEMENT = 1 << 20, MOST_JOBS_IN_STATEMENT = 1024 };

/* ---- the statements ---- */

typedef struct {
    const hr_put *puts;
    size_t count;
    hr_pg_keys keys;
    const char *whole_kind;
    size_t answered; /* how many of the jobs that count have had their ids, or been passed over */
    /* The put has one job, and first tries a statement for one. Cleared if that works. */
    bool tries_one;
} plan;

/* How many jobs go in the statement that begins with the job `first`. */
static size_t run_length(const hr_pg_keys *keys, size_t first)
{
    size_t length = 0;
    for (size_t bytes = 0; first + length < keys->count && length < MOST_JOBS_IN_STATEMENT &&
                           bytes < MOST_BYTES_IN_STATEMENT;
         length++) {
        const hr_pg_keyed *const each = &keys->given[first + length];
        if (length > 0 && each->follows && each->follows >= keys->given[first].put)
            break;
        bytes += each->put->job->size;
    }
    return length;
}

static size_t most_statements(const hr_pg_keys *keys)
{
    enum { AROUND = HR_PG_MOST_TO_BEGIN + 6 };
    size_t runs = 0;
    for (size_t i = 0; i < keys->count; i += run_length(keys, i))
        runs++;
    return 2 * runs + keys->lock_count / MOST_JOBS_IN_STATEMENT + AROUND;
}

static bool is_text(hr_value column, const char *text)
{
    return text ? column.type != HR_NULL && column.size == strlen(text) &&
                      memcmp(column.bytes, text, column.size) == 0
                : column.type == HR_NULL;
}

/* Takes a row of put_for_ids. A job has no row only if it has HORAE_PUT_KEEP and its key was
 * taken. */
static bool note_id(void *context, const hr_value columns[])
{
    plan *const self = context;
    if (self->answered < (size_t)columns[3].integer)
        self->answered = (size_t)columns[3].integer;
    while (self->answered < self->keys.count) {
        const horae_stored_job *const job = self->keys.given[self->answered++].put->job;
        if (job->key && job->if_present == HORAE_PUT_KEEP &&
            !(is_text(columns[1], job->kind) && is_text(columns[2], job->key)))
            continue;
        if (job->id)
            *job->id = (uint64_t)columns[0].integer;
        break;
    }
    return true;
}

static bool note_one_id(void *context, const hr_value columns[])
{
    plan *const self = context;
    self->tries_one = false;
    if (self->puts->job->id)
        *self->puts->job->id = (uint64_t)columns[0].integer;
    return true;
}

/* Each add_ function fills in statements from `next` on, and returns the first that it left
 * unused. */

static hr_pg_statement *add_keys(hr_pg_statement *next, const char *sql, const hr_pg_keyed jobs[],
                                 size_t count)
{
    hr_pg_parameter *arrays = NULL;
    for (size_t i = 0, keys = 0; i < count; i++) {
        const horae_stored_job *const job = jobs[i].put->job;
        const hr_parameter names[] = {{":kind", hr_text(job->kind)}, {":key", hr_text(job->key)}};
        if (!job->key)
            continue;
        if (keys++ % MOST_JOBS_IN_STATEMENT == 0) {
            next->sql = sql;
            arrays = hr_pg_add_arrays(next++, false, names, 2);
        }
        hr_pg_append(arrays, names, 2);
    }
    return next;
}

static hr_pg_statement *add_run(hr_pg_statement *next, plan *self, size_t first, size_t length)
{
    enum { COUNT = HR_PUT_PARAMETERS + 1 };
    const hr_pg_keyed *const run = self->keys.given + first;
    *next = self->keys.wants_ids
                ? (hr_pg_statement){.sql = put_for_ids, .take = note_id, .context = self}
                : (hr_pg_statement){.sql = self->keys.any ? put_keyed : put_unkeyed};
    hr_pg_add(next, HR_WITH({":first", hr_integer((int64_t)first)}));
    hr_pg_parameter *arrays = NULL;
    for (size_t i = 0; i < length; i++) {
        hr_parameter job[COUNT] = {{":number", hr_integer(run[i].put - self->puts)}};
        hr_put_parameters(run[i].put, job + 1);
        arrays = arrays ? arrays : hr_pg_add_arrays(next, false, job, COUNT);
        hr_pg_append(arrays, job, COUNT);
    }
    return add_keys(next + 1, promote, run, length);
}

static hr_pg_statement *add_one(hr_pg_statement *next, const char *sql, const hr_put *put)
{
    hr_parameter job[HR_PUT_PARAMETERS];
    hr_put_parameters(put, job);
    next->sql = sql;
    hr_pg_add(next, job, HR_PUT_PARAMETERS);
    return next + 1;
}

static const char *statement_for_one(const hr_put *put)
{
    if (!put->job->key)
        return put_new;
    const bool replaces = put->job->if_present == HORAE_PUT_REPLACE && !hr_put_recurs(put);
    return replaces ? put_or_replace : put_if_new;
}

static hr_pg_statement *add_for_kind(hr_pg_statement *next, const char *sql, const plan *self)
{
    next->sql = sql;
    hr_pg_add(next, HR_WITH({":whole_kind", hr_text(self->whole_kind)}));
    hr_pg_parameter *const keys = hr_pg_add_arrays(next, false, HR_WITH({":key", hr_text("")}));
    for (size_t i = 0; i < self->keys.count; i++)
        hr_pg_append(keys, HR_WITH({":key", hr_text(self->keys.given[i].put->job->key)}));
    return next + 1;
}

static hr_pg_statement *add_jobs(hr_pg_statement *next, plan *self)
{
    const hr_pg_keys *const keys = &self->keys;
    if (self->tries_one) {
        *next = (hr_pg_statement){.take = note_one_id, .context = self};
        return add_one(next, statement_for_one(self->puts), self->puts);
    }
    if (self->whole_kind)
        next = add_for_kind(next, lock_kind, self);
    next = add_keys(next, lock_keys, keys->sorted, keys->lock_count);
    for (size_t i = 0, length; i < keys->count; i += length)
        next = add_run(next, self, i, length = run_length(keys, i));
    for (int i = 0; i < 2 && self->whole_kind; i++)
        next = add_for_kind(next, cancel_others[i], self);
    return next;
}

/* ---- putting ---- */

/* If the put failed on REFUSE, this gives the call the proper message. Returns false. */
static bool note_refusal(hr_call *call)
{
    const char *const quoted = call->rejected ? strstr(call->why, REFUSAL) : NULL;
    return quoted && hr_refuse_one_off(call, strtoul(quoted + strlen(REFUSAL), NULL, 10));
}

/* The hint is sent with the put, before it is known whether the put will be slow. If it was slow,
 * HR_ANY_NEWS is sent afterwards. The put after a slow one sends HR_ANY_NEWS from the start, so a
 * server on which every put is slow gets only one hint for each. */
static bool put_on_own(hr_pg_sessions *sessions, hr_call *call, plan *jobs,
                       hr_pg_statement statements[])
{
    hr_pg_session *const session = hr_pg_take(sessions, HR_PG_WRITE, call);
    if (!session)
        return false;
    hr_pg_statement *next = add_jobs(hr_pg_begin(statements, session, HR_PG_BY_INDEX, call), jobs);
    *next++ = HR_PG_COMMIT;
    const hr_hint hint =
        session->puts_slowly ? HR_ANY_NEWS : hr_hint_of_puts(jobs->puts, jobs->count);
    next = hr_pg_add_hint(next, hint);
    sessions->putter = session->pooled ? 0 : session->backend;
    const int64_t began = horae_clock_now(NULL).ns;
    const bool well =
        hr_pg_transact(session, HR_PG_BY_INDEX, HR_PG_KEEP_PLANS, call, statements, next);
    session->puts_slowly = horae_clock_now(NULL).ns - began >= HR_SLOW_PUT;
    if (well && session->puts_slowly && hint != HR_ANY_NEWS)
        hr_pg_ask(session->db, &(hr_call){.deadline = call->deadline}, hr_pg_notify, NULL, 0);
    hr_pg_leave(session);
    return well || note_refusal(call);
}

/* A refusal is an error on the server. A savepoint keeps it from ending the caller's transaction.
 */
static bool put_on_callers(hr_call *call, plan *jobs, hr_pg_statement statements[])
{
    const hr_pg_route route = {.db = call->db};
    bool saves = false;
    for (size_t i = 0; i < jobs->keys.count && PQtransactionStatus(route.db) == PQTRANS_INTRANS;
         i++)
        saves |= jobs->keys.given[i].put->job->key && !hr_put_recurs(jobs->keys.given[i].put);
    hr_pg_statement *next = statements;
    next++->sql = "SELECT " HR_PG_CHECK_FORMAT;
    if (saves)
        next++->sql = "SAVEPOINT horae";
    next = add_jobs(next, jobs);
    if (saves)
        next++->sql = "RELEASE horae";
    if (hr_pg_exchange(route, call, statements, (size_t)(next - statements)))
        return true;
    note_refusal(call);
    if (call->invalid && saves) {
        hr_pg_statement undo[] = {{.sql = "ROLLBACK TO horae"}, {.sql = "RELEASE horae"}};
        call->invalid = hr_pg_exchange(route, call, undo, 2);
    }
    return false;
}

bool hr_pg_put(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[], size_t count,
               const char *whole_kind)
{
    plan jobs = {.puts = puts, .count = count, .whole_kind = whole_kind};
    hr_pg_statement *statements = NULL;
    bool well = hr_pg_sort_keys(&jobs.keys, call, puts, count);
    if (well && !(statements = calloc(most_statements(&jobs.keys), sizeof *statements)))
        hr_pg_refuse(call, "out of memory");
    jobs.tries_one = count == 1 && !whole_kind && !call->db;
    well = statements && (call->db ? put_on_callers(call, &jobs, statements)
                                   : put_on_own(sessions, call, &jobs, statements));
    if (well && jobs.tries_one) {
        jobs.tries_one = false;
        memset(statements, 0, most_statements(&jobs.keys) * sizeof *statements);
        well = put_on_own(sessions, call, &jobs, statements);
    }
    free(statements);
    free(jobs.keys.given);
    return well;
}

typedef struct {
    int64_t transaction; /* 0 unless the job was put */
    uint64_t *id;
} new_job;

static bool note_new_job(void *context, const hr_value columns[])
{
    new_job *const self = context;
    self->transaction = columns[0].type == HR_NULL ? 0 : columns[1].integer;
    if (self->id)
        *self->id = (uint64_t)columns[0].integer;
    return true;
}

/* Tries to put one job through horae_put_new. `*transaction` gets 0 if that changed nothing. */
static bool try_as_new(const hr_pg_sessions *sessions, hr_call *call, const hr_put *put,
                       int64_t *transaction)
{
    new_job made = {.id = put->job->id};
    hr_pg_statement statement = {.take = note_new_job, .context = &made};
    add_one(&statement, put_new_for_caller, put);
    for (int i = 0; i < statement.parameter_count; i++)
        statement.parameters[i].is_text = false; /* the function converts it */
    hr_pg_add(&statement, HR_WITH({":table", hr_integer(sessions->table)}));
    const bool well = hr_pg_exchange((hr_pg_route){.db = call->db}, call, &statement, 1);
    *transaction = made.transaction;
    return well;
}

bool hr_pg_put_for_caller(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[],
                          size_t count, int64_t *transaction)
{
    *transaction = 0;
    if (count == 1 && hr_pg_has_same_name(sessions, call->db) &&
        !try_as_new(sessions, call, puts, transaction))
        return false;
    if (*transaction != 0)
        return true;
    int64_t answers[2] = {0};
    if (!hr_pg_ask(call->db, call, "SELECT :this_table, txid_current()", answers, 2))
        return false;
    *transaction = answers[1];
    return hr_pg_check_table(sessions, call, answers[0]) &&
           hr_pg_put(sessions, call, puts, count, NULL);
}
