#include "store/postgres/connect.h"

#include <poll.h>
#include <string.h>

#include "store/postgres/hosts.h"

enum { OLDEST_SERVER = 120000 };

typedef struct {
    const char *conninfo;
    const char *encoding;
    const char *attributes; /* for target_session_attrs; NULL leaves it to the user */
    int stop;
} request;

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static PGconn *start(const request *asked, const hr_pg_hosts *hosts)
{
    /* Later ones win, so the user may name the application but not choose the encoding. */
    const char *const settings[][2] = {{"fallback_application_name", "horae"},
                                       {"keepalives_idle", "30"},
                                       {"dbname", asked->conninfo},
                                       {"client_encoding", asked->encoding},
                                       {"target_session_attrs", asked->attributes},
                                       {"host", hosts->lists[HR_PG_NAMES]},
                                       {"hostaddr", hosts->lists[HR_PG_ADDRESSES]},
                                       {"port", hosts->lists[HR_PG_PORTS]}};
    enum { COUNT = sizeof settings / sizeof *settings };
    const char *keys[COUNT + 1] = {0};
    const char *values[COUNT + 1] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    PGconn *const db = PQconnectStartParams(keys, values, 1);
    if (db)
        PQsetNoticeProcessor(db, ignore_notice, NULL);
    return db;
}

/* Goes on connecting from `*state`. False if the wait ended before it had connected or failed. */
static bool go_on(PGconn *db, PostgresPollingStatusType *state, int64_t deadline, int stop)
{
    while (PQstatus(db) != CONNECTION_BAD && *state != PGRES_POLLING_OK &&
           *state != PGRES_POLLING_FAILED) {
        if (!hr_pg_await(PQsocket(db), *state == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline,
                         stop))
            return false;
        *state = PQconnectPoll(db);
    }
    return true;
}

/* libpq heeds connect_timeout, and moves on from an address that does not answer, only in its
 * blocking calls. So this moves such an address to the end of the list, and has libpq start again.
 * Each try leaves at least half of the time for the tries after it, and the last has all that is
 * left. */
static PGconn *reach(const request *asked, hr_call *call)
{
    hr_pg_hosts hosts = {0};
    PGconn *db = start(asked, &hosts);
    PostgresPollingStatusType state = PGRES_POLLING_WRITING;
    const int64_t patience = hr_pg_connect_timeout(db);
    bool answered = false;
    for (size_t tries = 1; !answered; tries++) {
        const int64_t now = horae_clock_now(NULL).ns;
        const int64_t half = (call->deadline - now) / 2;
        if (half <= 0)
            break;
        const int64_t until = now + (patience < half ? patience : half);
        answered = go_on(db, &state, until, asked->stop);
        if (answered || horae_clock_now(NULL).ns < until ||
            (tries == 1 && !hr_pg_list_addresses(&hosts, db)) || tries >= hosts.count)
            break;
        hr_pg_put_last(&hosts, db);
        PQfinish(db);
        db = start(asked, &hosts);
        state = PGRES_POLLING_WRITING;
    }
    answered = answered || go_on(db, &state, call->deadline, asked->stop);
    hr_pg_hosts_free(&hosts);
    if (answered && PQstatus(db) == CONNECTION_OK)
        return db;
    hr_pg_refuse(call, answered ? PQerrorMessage(db) : "could not connect in time");
    PQfinish(db);
    return NULL;
}

static PGconn *connect_as(request asked, hr_call *call)
{
    asked.encoding = "UTF8";
    PGconn *const db = reach(&asked, call);
    if (db && PQserverVersion(db) < OLDEST_SERVER) {
        hr_pg_refuse(call, "the server is too old: horae needs version 12 or later");
        PQfinish(db);
        return NULL;
    }
    const char *const encoding = db ? PQparameterStatus(db, "server_encoding") : NULL;
    if (!encoding || strcmp(encoding, "UTF8") == 0)
        return db;
    PQfinish(db);
    asked.encoding = "SQL_ASCII"; /* which has the server convert nothing: see encoding.h */
    return reach(&asked, call);
}

PGconn *hr_pg_connect(const char *conninfo, hr_call *call, int stop)
{
    return connect_as((request){.conninfo = conninfo, .stop = stop}, call);
}

PGconn *hr_pg_connect_writable(const char *conninfo, PGconn *read_only, int64_t deadline, int stop)
{
    const request asked = {.conninfo = conninfo, .attributes = "read-write", .stop = stop};
    return hr_pg_takes_any_server(read_only) ? connect_as(asked, &(hr_call){.deadline = deadline})
                                             : NULL;
}
