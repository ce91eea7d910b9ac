/* A program's own connections to PostgreSQL, for putting or completing jobs inside its own
 * transactions. */
#ifndef BENCH_SESSIONS_H
#define BENCH_SESSIONS_H

#include <libpq-fe.h>

#include "stored.h"

/* Connects to `database`. */
PGconn *open_session(void);

/* Runs a statement that gives no rows, such as BEGIN. */
void run_command(PGconn *session, const char *sql);

typedef void write_fn(PGconn *session, int64_t number);

/* Calls `write` between a BEGIN and a COMMIT. */
void transact(PGconn *session, write_fn *write, int64_t number);

/* Times `count` such transactions after a warm-up of `warmup`, on `threads` threads with a session
 * each. It calls mark() before and after the timed ones. `prepare` is called once for each session,
 * and may be NULL. */
void transact_on_threads(void (*prepare)(PGconn *session), write_fn *write);

#endif
