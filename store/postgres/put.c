#include "store/postgres/put.h"

#include <stdlib.h>

#include "store/postgres/schema.h"

#define REFUSAL "horae refuses job "

/* clang-format off */

/* One new job, which is the usual put, and is far cheaper to plan than the rest. On a caller's
 * connection it gives no row if that leads to another table, or if the key is taken. */
static const char put_new[] = HR_INSERT_ONE "VALUES (" HR_ONE_JOB ")";
#define PUT_NEW_FOR_CALLER HR_INSERT_ONE "SELECT " HR_ONE_JOB " WHERE :this_table = :table"
static const char put_new_for_caller[] = PUT_NEW_FOR_CALLER " RETURNING txid_current()";
static const char put_new_key_for_caller[] =
    PUT_NEW_FOR_CALLER
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO NOTHING RETURNING txid_current()";

/* On a caller's connection a statement is parsed and planned each time. So a job with no key that is
 * due now, which is the commonest, leaves all it can to the table's defaults. */
static const char put_plain_for_caller[] =
    "INSERT INTO horae_jobs (kind, payload) SELECT :kind, :payload WHERE :this_table = :table"
    " RETURNING txid_current()";

/* A new job that is not going in in the order given is stored as if it were behind another. So it
 * is promoted too, and that gives it an id in the right order. */
#define INSERT_MANY                                                                                \
    "INSERT INTO horae_jobs AS j"                                                                  \
    "   (kind, key, payload, cron, zone, period, due, written, next_due, started)"                 \
    " SELECT convert_from(kind, 'UTF8'), convert_from(key, 'UTF8'), payload,"                      \
    "   convert_from(cron, 'UTF8'), convert_from(zone, 'UTF8'), nullif(period, 0),"                \
    "   due + relative * :now, timed * :now,"                                                      \
    "   CASE WHEN :reordered = 1 AND key IS NOT NULL THEN due + relative * :now END,"              \
    "   CASE WHEN :reordered = 1 AND key IS NOT NULL THEN timed * :now ELSE 0 END"                 \
    " FROM unnest(:kind, :key, :payload, :cron, :zone, :period, :due, :relative, :timed)"          \
    "   AS p (kind, key, payload, cron, zone, period, due, relative, timed)"
static const char put_unkeyed[] = INSERT_MANY;

/* Plain SQL cannot raise an error, so a refusal is a cast that fails, and quotes the job's index. */
static const char put_keyed[] =
    INSERT_MANY
    HR_PUT_BEHIND(
        "CAST((SELECT '" REFUSAL "' || min(number)"
        "      FROM unnest(:kind, :key, :number) AS p (kind, key, number)"
        "      WHERE convert_from(p.kind, 'UTF8') = j.kind AND convert_from(p.key, 'UTF8') = j.key)"
        "     AS boolean)");

/* Every key is there by now. An UPDATE would read the index, and so make SERIALIZABLE callers fail
 * each other. */
static const char promote[] =
    "INSERT INTO horae_jobs AS j (kind, key)"
    " SELECT convert_from(kind, 'UTF8'), convert_from(key, 'UTF8')"
    " FROM unnest(:kind, :key) AS p (kind, key)"
    " ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE"
    " SET id = DEFAULT," HR_PROMOTE_AT_ONCE
    " WHERE " HR_CAN_PROMOTE;

/* clang-format on */

enum { MOST_BYTES_IN_STATEMENT = 1 << 20, MOST_JOBS_IN_STATEMENT = 1024 };

/* ---- the order of the rows ----
 *
 * A put locks the row of each of its keys. Every put takes them in the order of their bytes, so no
 * two can deadlock. */

typedef struct {
    const hr_put *puts;
    const hr_put **given;   /* the jobs that count, in the order given: the last with each key */
    const hr_put **locking; /* the same jobs, in the order in which they go in */
    size_t count, keyed;
    bool reordered;
} plan;

static int compare_keys(const hr_put *one, const hr_put *other)
{
    const int by_kind = strcmp(one->job->kind, other->job->kind);
    return by_kind ? by_kind : strcmp(one->job->key, other->job->key);
}

static int by_place(const void *one, const void *other)
{
    const hr_put *const first = *(const hr_put *const *)one;
    const hr_put *const second = *(const hr_put *const *)other;
    return (first > second) - (first < second);
}

/* Jobs with no key come first. */
static int by_key(const void *one, const void *other)
{
    const hr_put *const first = *(const hr_put *const *)one;
    const hr_put *const second = *(const hr_put *const *)other;
    const int order = first->job->key && second->job->key
                          ? compare_keys(first, second)
                          : (first->job->key != NULL) - (second->job->key != NULL);
    return order ? order : by_place(one, other);
}

/* Keeps the last job with each key, since a statement cannot change a row twice. */
static bool drop_overtaken(plan *self, hr_call *call, size_t count)
{
    const hr_put *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        const hr_put *const each = self->locking[i];
        const bool repeats = latest && compare_keys(latest, each) == 0;
        if (repeats && hr_put_recurs(latest) && !hr_put_recurs(each))
            return hr_refuse_one_off(call, (size_t)(each - self->puts));
        self->reordered |= latest && each < latest;
        self->count -= repeats;
        self->keyed += each->job->key && !repeats;
        self->locking[self->count++] = each;
        latest = each->job->key ? each : NULL;
    }
    return true;
}

/* Free `given`, even if this fails. */
static bool make_plan(plan *self, hr_call *call, const hr_put puts[], size_t count)
{
    const size_t size = sizeof(const hr_put *);
    *self = (plan){.puts = puts, .given = (const hr_put **)calloc(2 * count, size)};
    if (!self->given)
        return hr_pg_refuse(call, "out of memory");
    self->locking = self->given + count;
    for (size_t i = 0; i < count; i++)
        self->locking[i] = &puts[i];
    qsort((void *)self->locking, count, size, by_key);
    if (!drop_overtaken(self, call, count))
        return false;
    memcpy((void *)self->given, (const void *)self->locking, self->count * size);
    qsort((void *)self->given, self->count, size, by_place);
    if (!self->reordered)
        self->locking = self->given;
    return true;
}

/* ---- the statements ---- */

/* How many go in one statement, from `first` on. */
static size_t run_length(const plan *self, size_t first)
{
    size_t length = 0;
    for (size_t bytes = 0; first + length < self->count && length < MOST_JOBS_IN_STATEMENT &&
                           bytes < MOST_BYTES_IN_STATEMENT;
         length++)
        bytes += self->locking[first + length]->job->size;
    return length;
}

static size_t most_statements(const plan *self)
{
    enum { AROUND = 5 };
    size_t runs = 0;
    for (size_t i = 0; i < self->count; i += run_length(self, i))
        runs++;
    return runs + self->keyed / MOST_JOBS_IN_STATEMENT + AROUND;
}

static void add_run(hr_pg_statement *statement, const plan *self, size_t first, size_t length)
{
    enum { COUNT = HR_PUT_PARAMETERS + 1 };
    statement->sql = self->keyed > 0 ? put_keyed : put_unkeyed;
    hr_pg_add(statement, HR_WITH({":reordered", hr_integer(self->reordered)}));
    hr_pg_parameter *arrays = NULL;
    for (size_t i = first; i < first + length; i++) {
        hr_parameter job[COUNT] = {{":number", hr_integer(self->locking[i] - self->puts)}};
        hr_put_parameters(self->locking[i], job + 1);
        arrays = arrays ? arrays : hr_pg_add_arrays(statement, false, job, COUNT);
        hr_pg_append(arrays, job, COUNT);
    }
}

/* These return the next statement. */

static hr_pg_statement *add_promotions(hr_pg_statement *next, const plan *self)
{
    hr_pg_parameter *arrays = NULL;
    for (size_t i = 0, keys = 0; i < self->count; i++) {
        const horae_stored_job *const job = self->given[i]->job;
        const hr_parameter names[] = {{":kind", hr_text(job->kind)}, {":key", hr_text(job->key)}};
        if (!job->key)
            continue;
        if (keys++ % MOST_JOBS_IN_STATEMENT == 0) {
            next->sql = promote;
            arrays = hr_pg_add_arrays(next++, false, names, 2);
        }
        hr_pg_append(arrays, names, 2);
    }
    return next;
}

static hr_pg_statement *add_one(hr_pg_statement *next, const char *sql, const hr_put *put)
{
    hr_parameter job[HR_PUT_PARAMETERS];
    hr_put_parameters(put, job);
    next->sql = sql;
    hr_pg_add(next, job, HR_PUT_PARAMETERS);
    return next + 1;
}

static hr_pg_statement *add_jobs(hr_pg_statement *next, const plan *self)
{
    if (self->count == 1 && self->keyed == 0)
        return add_one(next, put_new, self->given[0]);
    for (size_t i = 0, length; i < self->count; i += length)
        add_run(next++, self, i, length = run_length(self, i));
    return add_promotions(next, self);
}

/* ---- putting ---- */

/* For a put that has failed. Returns false. */
static bool note_refusal(hr_call *call)
{
    const char *const quoted = call->rejected ? strstr(call->why, REFUSAL) : NULL;
    return quoted && hr_refuse_one_off(call, strtoul(quoted + strlen(REFUSAL), NULL, 10));
}

static bool put_on_own(hr_pg_sessions *sessions, hr_call *call, const plan *jobs,
                       hr_pg_statement statements[])
{
    hr_pg_session *const session = hr_pg_take(sessions, HR_PG_WRITE, call);
    if (!session)
        return false;
    hr_pg_statement *next = add_jobs(hr_pg_begin(statements, hr_pg_call_settings, call), jobs);
    *next++ = HR_PG_COMMIT;
    *next++ = HR_PG_NOTIFY;
    const bool well = hr_pg_transact(session, HR_PG_KEEP_PLANS, call, statements, next);
    hr_pg_leave(session);
    return well || note_refusal(call);
}

/* A refusal is an error on the server. A savepoint keeps it from ending the caller's transaction.
 */
static bool put_on_callers(hr_call *call, const plan *jobs, hr_pg_statement statements[])
{
    const hr_pg_route route = {.db = call->db};
    bool saves = false;
    for (size_t i = 0; i < jobs->count && PQtransactionStatus(route.db) == PQTRANS_INTRANS; i++)
        saves |= jobs->given[i]->job->key && !hr_put_recurs(jobs->given[i]);
    hr_pg_statement *next = statements;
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

bool hr_pg_put(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[], size_t count)
{
    plan jobs;
    hr_pg_statement *statements = NULL;
    bool well = make_plan(&jobs, call, puts, count);
    if (well && !(statements = calloc(most_statements(&jobs), sizeof *statements)))
        hr_pg_refuse(call, "out of memory");
    well = statements && (call->db ? put_on_callers(call, &jobs, statements)
                                   : put_on_own(sessions, call, &jobs, statements));
    free(statements);
    free((void *)jobs.given);
    return well;
}

/* `*transaction` stays 0 if that changed nothing. */
static bool try_as_new(const hr_pg_sessions *sessions, hr_call *call, const hr_put *put,
                       int64_t *transaction)
{
    hr_pg_statement statement = {.take = hr_keep_integer};
    statement.context = transaction;
    const char *const sql = put->job->key                    ? put_new_key_for_caller
                            : put->relative && put->due == 0 ? put_plain_for_caller
                                                             : put_new_for_caller;
    add_one(&statement, sql, put);
    hr_pg_add(&statement, HR_WITH({":table", hr_integer(sessions->table)}));
    return hr_pg_exchange((hr_pg_route){.db = call->db}, call, &statement, 1);
}

/* A database of another name may have no table at all. To try an insert there would be an error,
 * and would end the caller's transaction. */
bool hr_pg_put_for_caller(hr_pg_sessions *sessions, hr_call *call, const hr_put puts[],
                          size_t count, int64_t *transaction)
{
    const char *const name = PQdb(call->db);
    *transaction = 0;
    if (count == 1 && name && strcmp(name, sessions->database) == 0 &&
        !try_as_new(sessions, call, puts, transaction))
        return false;
    if (*transaction != 0)
        return true;
    int64_t answers[2] = {0};
    if (!hr_pg_ask(call->db, call, "SELECT :this_table, txid_current()", answers, 2))
        return false;
    *transaction = answers[1];
    return hr_pg_check_table(sessions, call, answers[0]) && hr_pg_put(sessions, call, puts, count);
}
