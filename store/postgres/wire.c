#include "store/postgres/wire.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/postgres/encoding.h"

/* In bytes. libpq sends in pieces of 8 KiB, and this leaves room for what follows a commit. */
enum { PIECE = 7 << 10, MESSAGE_OVERHEAD = 100 };

enum { NAME_SIZE = 20 };

/* libpq's messages can be several lines long. */
bool hr_pg_refuse(hr_call *call, const char *why)
{
    (void)snprintf(call->why, sizeof call->why, "PostgreSQL: %.*s", (int)strcspn(why, "\n"), why);
    return false;
}

/* ---- waiting ---- */

bool hr_pg_await(int fd, short events, int64_t deadline, int stop)
{
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = stop, .events = POLLIN}};
    for (int64_t left; (left = deadline - horae_clock_now(NULL).ns) > 0;) {
        const int64_t ms = left / 1000000 + 1;
        const int ready = poll(fds, 2, ms < INT_MAX ? (int)ms : INT_MAX);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready > 0 && fds[1].revents == 0;
    }
    return false;
}

/* Sends what libpq has buffered, and reads what arrives. It returns once all is sent or, with
 * `for_result`, once a result can be taken without blocking. */
static bool pump(PGconn *db, hr_call *call, bool for_result)
{
    for (;;) {
        const int unsent = PQflush(db);
        if (unsent >= 0 && (for_result ? !PQisBusy(db) : unsent == 0))
            return true;
        if (unsent >= 0 &&
            !hr_pg_await(PQsocket(db), unsent ? POLLIN | POLLOUT : POLLIN, call->deadline, -1))
            return hr_pg_refuse(call, "the server did not answer in time");
        if (unsent < 0 || !PQconsumeInput(db))
            return hr_pg_refuse(call, PQerrorMessage(db));
    }
}

/* ---- sending ---- */

typedef struct {
    hr_pg_route route;
    hr_call *call;
    size_t syncs;
    size_t unsent;    /* bytes since the last sync */
    bool holds_locks; /* in a transaction of the engine's own */
} sender;

static bool send_sync(sender *self)
{
    self->syncs++;
    self->unsent = 0;
    return PQpipelineSync(self->route.db) ||
           hr_pg_refuse(self->call, PQerrorMessage(self->route.db));
}

/* A process may freeze between two pieces. After a sync the server counts the transaction as idle
 * until a whole message has come, and so can time it out and free its locks. So a sync goes before
 * each message that could be cut in two, and after it. */
static bool before_message(sender *self, size_t size)
{
    size += MESSAGE_OVERHEAD;
    const bool well = !self->holds_locks || self->unsent + size < PIECE || send_sync(self);
    self->unsent += size;
    return well;
}

/* Returns the statement's index among the names, or else a free index, or else -1. */
static int index_of(const hr_pg_names *names, const char *sql)
{
    int index = -1;
    for (int i = 0; names && i < HR_PG_MOST_NAMES; i++)
        if (names->sql[i] == sql || (index < 0 && !names->sql[i]))
            index = i;
    return index;
}

/* Prepares the statement, unless the session has it already, and sets `name`. The name is left
 * empty unless the session is to keep the statement. */
static bool parse(sender *self, hr_pg_statement *statement, char *name)
{
    const hr_pg_route route = self->route;
    hr_call *const call = self->call;
    const int index = index_of(route.names, statement->sql);
    if (index >= 0)
        (void)snprintf(name, NAME_SIZE, "horae_%d", index);
    if (index >= 0 && route.names->sql[index])
        return true;
    Oid types[HR_PG_MOST_PARAMETERS];
    for (int i = 0; i < statement->parameter_count; i++)
        types[i] = statement->parameters[i].type;
    char *const text = hr_pg_expand(statement, route.has_begin);
    if (!text)
        return hr_pg_refuse(call, "out of memory");
    statement->parsing = before_message(self, strlen(text) + sizeof types) &&
                         PQsendPrepare(route.db, name, text, statement->parameter_count, types);
    free(text);
    if (statement->parsing && index >= 0) {
        statement->naming = &route.names->sql[index];
        *statement->naming = statement->sql;
    }
    return statement->parsing || hr_pg_refuse(call, PQerrorMessage(route.db));
}

static bool send_statement(sender *self, hr_pg_statement *statement)
{
    PGconn *const db = self->route.db;
    const char *values[HR_PG_MOST_PARAMETERS];
    int lengths[HR_PG_MOST_PARAMETERS];
    int formats[HR_PG_MOST_PARAMETERS];
    size_t size = 0;
    for (int i = 0; i < statement->parameter_count; i++) {
        const hr_pg_parameter *const parameter = &statement->parameters[i];
        values[i] = parameter->is_null ? NULL : parameter->bytes;
        lengths[i] = (int)parameter->size;
        formats[i] = 1;
        size += parameter->size + 6; /* with its length and its format */
    }
    char name[NAME_SIZE] = "";
    if (!parse(self, statement, name) || !before_message(self, size))
        return false;
    if (!PQsendQueryPrepared(db, name, statement->parameter_count, values, lengths, formats, 1))
        return hr_pg_refuse(self->call, PQerrorMessage(db));
    /* After the commit, a sync would let a pooler give the session to another client. */
    self->holds_locks &= strcmp(statement->sql, "COMMIT") != 0;
    /* After each send libpq moves all that is left, so that must not pile up. */
    return size < PIECE || (before_message(self, 0) && pump(db, self->call, false));
}

/* ---- receiving ---- */

static bool note_error(const PGresult *result, hr_call *call)
{
    const char *const code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *const message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (message && strstr(message, HR_TOO_NEW)) /* see HR_PG_CHECK_FORMAT */
        return hr_pg_refuse(call, HR_TOO_NEW);
    /* A lock that was not got, a deadlock, or a failure to serialise. */
    call->busy = code && (strcmp(code, "55P03") == 0 || strncmp(code, "40", 2) == 0) &&
                 strcmp(code, "40003") != 0;
    /* Bad data, a constraint, a row's security policy, a limit on size, or a trigger's error. */
    static const char *const rejections[] = {"22", "23", "42501", "54", "P0"};
    for (size_t i = 0; code && i < sizeof rejections / sizeof *rejections; i++)
        call->rejected |= strncmp(code, rejections[i], strlen(rejections[i])) == 0;
    return hr_pg_refuse(call, message ? message : PQresultErrorMessage(result));
}

/* Keeps or clears one of the statement's results. Returns false if the result is an error and
 * `counts` as the exchange's failure. */
static bool note_result(PGresult *result, hr_call *call, hr_pg_statement *statement, bool counts)
{
    const ExecStatusType status = PQresultStatus(result);
    const bool failed = status == PGRES_FATAL_ERROR || status == PGRES_PIPELINE_ABORTED;
    if (failed && statement->parsing && statement->naming)
        *statement->naming = NULL;
    const bool well = !failed || !counts || note_error(result, call);
    if (!failed && !statement->parsing)
        statement->changes = strtoll(PQcmdTuples(result), NULL, 10);
    if (!failed && !statement->parsing && statement->take && !statement->rows)
        statement->rows = result;
    else
        PQclear(result);
    return well;
}

/* Takes results until `syncs` have been answered. The first error is the one that counts. A commit
 * may fail after its last statement has succeeded, so that is the exchange's error too. */
static bool receive(PGconn *db, hr_call *call, hr_pg_statement statements[], size_t count,
                    size_t syncs)
{
    bool well = true;
    hr_call later = *call;
    for (size_t at = 0; syncs > 0;) {
        hr_pg_statement *const statement = &statements[at < count ? at : count - 1];
        const bool counts = well && !statement->is_hint;
        if (!pump(db, counts ? call : &later, true))
            return well && !counts;
        PGresult *const result = PQgetResult(db);
        if (!result && PQstatus(db) != CONNECTION_OK)
            return counts ? hr_pg_refuse(call, PQerrorMessage(db)) : well;
        if (!result) {
            at += !statement->parsing; /* else its own results are next */
            statement->parsing = false;
        } else if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            syncs--;
            PQclear(result);
        } else {
            well &= note_result(result, call, statement, counts);
        }
    }
    return well;
}

static bool hand_over_rows(PGconn *db, hr_call *call, const hr_pg_statement *statement)
{
    const PGresult *const rows = statement->rows;
    hr_pg_decoder decoder = hr_pg_decoder_for(db);
    bool well = true;
    for (int row = 0; rows && row < PQntuples(rows) && well; row++) {
        hr_value columns[HR_PG_MOST_COLUMNS];
        for (int i = 0; i < PQnfields(rows); i++)
            columns[i] = hr_pg_column(rows, row, i);
        well =
            hr_pg_decode(&decoder, call, columns, PQnfields(rows)) &&
            (statement->take(statement->context, columns) || hr_pg_refuse(call, "out of memory"));
    }
    hr_pg_decoder_free(&decoder);
    return well;
}

/* ---- an exchange ---- */

static bool check_parameters(hr_call *call, const hr_pg_statement statements[], size_t count)
{
    for (const hr_pg_statement *each = statements; each < statements + count; each++)
        for (int i = 0; i < each->parameter_count; i++)
            if (each->parameters[i].failed)
                return hr_pg_refuse(call, "out of memory");
    return true;
}

bool hr_pg_exchange(hr_pg_route route, hr_call *call, hr_pg_statement statements[], size_t count)
{
    PGconn *const db = route.db;
    const bool was_nonblocking = PQisnonblocking(db);
    bool well = check_parameters(call, statements, count) &&
                ((PQpipelineStatus(db) == PQ_PIPELINE_OFF && PQenterPipelineMode(db)) ||
                 hr_pg_refuse(call, "the connection is in the middle of another command"));
    if (well) {
        sender out = {.route = route, .call = call, .holds_locks = route.has_begin};
        PQsetnonblocking(db, 1);
        for (size_t i = 0; i < count && well; i++)
            well = send_statement(&out, &statements[i]);
        well = well && send_sync(&out) && receive(db, call, statements, count, out.syncs);
        /* If that fails, the connection is no longer usable. */
        if (PQexitPipelineMode(db))
            PQsetnonblocking(db, was_nonblocking);
    }
    for (size_t i = 0; i < count; i++) {
        well = well && hand_over_rows(db, call, &statements[i]);
        hr_pg_clear(&statements[i]);
    }
    return well;
}

typedef struct {
    int64_t *values;
    size_t count;
} integers;

static bool keep_integers(void *context, const hr_value columns[])
{
    const integers *const self = context;
    for (size_t i = 0; i < self->count; i++)
        hr_keep_integer(&self->values[i], &columns[i]);
    return true;
}

bool hr_pg_ask(PGconn *db, hr_call *call, const char *sql, int64_t answers[], size_t count)
{
    integers wanted = {.count = count};
    wanted.values = answers;
    hr_pg_statement statement = {.sql = sql, .take = keep_integers, .context = &wanted};
    return hr_pg_exchange((hr_pg_route){.db = db}, call, &statement, 1);
}

bool hr_pg_is_usable(PGconn *db)
{
    if (!db || PQpipelineStatus(db) != PQ_PIPELINE_OFF)
        return false;
    /* A server that has gone away sends its reason first, and then the end of the stream. */
    struct pollfd readable = {.fd = PQsocket(db), .events = POLLIN};
    while (PQstatus(db) == CONNECTION_OK && poll(&readable, 1, 0) > 0 && PQconsumeInput(db)) {
    }
    /* Through a pooler, it may get the notifications that another client has listened for. */
    for (PGnotify *notice; (notice = PQnotifies(db));)
        PQfreemem(notice);
    return PQstatus(db) == CONNECTION_OK && PQtransactionStatus(db) == PQTRANS_IDLE;
}
