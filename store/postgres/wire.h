/* Talking to PostgreSQL. An *exchange* sends several statements in one round trip, and never waits
 * past its deadline. Unless it is given `names` it leaves nothing in the session, and so works
 * through a pooler. */
#ifndef HORAE_STORE_POSTGRES_WIRE_H
#define HORAE_STORE_POSTGRES_WIRE_H

#include "store/postgres/statement.h"

enum { HR_PG_MOST_NAMES = 40 };

/* The statements that a session has prepared, each named after its index here. A statement's text
 * is a constant, and always has the same parameters. Starts zeroed. */
typedef struct {
    const char *sql[HR_PG_MOST_NAMES];
} hr_pg_names;

typedef struct {
    PGconn *db;
    hr_pg_names *names; /* may be NULL */
    bool has_begin;     /* the statements begin a transaction, and commit it */
} hr_pg_route;

/* An expression that is NULL, or that fails if the tables are of a newer format. Plain SQL cannot
 * raise an error, so this is a cast that fails. A migration locks horae_schema, and so waits for
 * every transaction that has made this check. */
#define HR_PG_CHECK_FORMAT \
    "CAST((SELECT CAST('" HR_TOO_NEW "' AS text) FROM horae_schema WHERE version > 2) AS boolean)"
_Static_assert(HR_STORE_FORMAT == 2, "in SQL");

/* Sends the statements. If they all succeed, each one's `take` gets its rows. The statements are
 * cleared in either case. */
bool hr_pg_exchange(hr_pg_route route, hr_call *call, hr_pg_statement statements[], size_t count);

/* Runs one statement that has no parameters. `answers` gets the first `count` columns of its row,
 * which are integers; a NULL leaves its answer as it is. */
bool hr_pg_ask(PGconn *db, hr_call *call, const char *sql, int64_t answers[], size_t count);

/* Whether the connection is there and idle. Reads, and drops, whatever has come for it. */
bool hr_pg_is_usable(PGconn *db);

/* True if `fd`, which may be -1, is ready for `events` before the deadline or `stop`. */
bool hr_pg_await(int fd, short events, int64_t deadline, int stop);

/* Says why a call failed, and returns false. */
bool hr_pg_refuse(hr_call *call, const char *why);

#endif
