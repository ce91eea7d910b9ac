#include "sessions.h"

#include <stdatomic.h>

enum { MOST_SESSIONS = 64 };

static PGconn *sessions[MOST_SESSIONS];
static _Atomic int64_t sessions_taken, numbers;
static write_fn *chosen_write;

PGconn *open_session(void)
{
    PGconn *const session = PQconnectdb(param_text("database"));
    require(PQstatus(session) == CONNECTION_OK, PQerrorMessage(session));
    return session;
}

void run_command(PGconn *session, const char *sql)
{
    PGresult *const result = PQexec(session, sql);
    require(PQresultStatus(result) == PGRES_COMMAND_OK, PQerrorMessage(session));
    PQclear(result);
}

void transact(PGconn *session, write_fn *write, int64_t number)
{
    run_command(session, "BEGIN");
    write(session, number);
    run_command(session, "COMMIT");
}

static void transact_many(int64_t count)
{
    PGconn *const session = sessions[sessions_taken++ % param("threads")];
    while (count-- > 0)
        transact(session, chosen_write, numbers++);
}

void transact_on_threads(void (*prepare)(PGconn *session), write_fn *write)
{
    require(param("threads") <= MOST_SESSIONS, "threads is at most 64");
    for (int64_t i = 0; i < param("threads"); i++) {
        sessions[i] = open_session();
        if (prepare)
            prepare(sessions[i]);
    }
    chosen_write = write;
    run_on_threads(transact_many, param("warmup"));

    const int64_t count = param("count");
    mark(0, 0);
    const int64_t began = now_ns();
    run_on_threads(transact_many, count);
    report("wall_ns", (double)(now_ns() - began) / (double)count);
    mark(count, 0);
}
