/* The engine's connections: one for calls, one for batches, and one that listens for new jobs.
 *
 * If the server has no room for one of the first two, its work borrows the other. The listener
 * connects only after a batch has had a connection of its own. So listening never keeps a job from
 * being claimed, whichever replica's listener has taken the last connection. */
#ifndef HORAE_STORE_POSTGRES_SESSIONS_H
#define HORAE_STORE_POSTGRES_SESSIONS_H

#include <pthread.h>
#include <stdatomic.h>

#include "store/postgres/wire.h"

/* The planner's settings. HR_PG_BY_INDEX forbids all plans but index scans and nested loops, and
 * suits SQL that leads to the right indexes whatever the statistics say. */
typedef enum { HR_PG_UNKNOWN_SETTINGS, HR_PG_BY_INDEX, HR_PG_BY_STATISTICS } hr_pg_settings;

typedef struct {
    pthread_mutex_t lock; /* held from hr_pg_take to hr_pg_leave; guards all but `waiting` */
    atomic_int waiting;   /* threads that want the lock */
    PGconn *db;           /* may be NULL */
    hr_pg_names names;
    hr_pg_settings settings;
    int64_t backend;        /* its process on the server */
    int64_t former_backend; /* that of the connection before it */
    int64_t refused_until;  /* it could not connect, and until then prefers to borrow */
    bool pooled;            /* it leads to a pooler, such as PgBouncer, which shares the session */
    bool read_only;
    bool may_stall;   /* its commits need a synchronous standby, which it has yet to ask after */
    bool puts_slowly; /* its last put took HR_SLOW_PUT or more */
} hr_pg_session;

typedef enum { HR_PG_READ, HR_PG_WRITE, HR_PG_BATCH } hr_pg_purpose;

typedef struct {
    char *conninfo;
    hr_pg_session calls, batches, listener;
    atomic_bool may_listen;
    _Atomic int64_t putter; /* the process on the server that made this store's last put */
    bool needs_full_claim;  /* as the last batch found; see claim.h */
    bool claims_are_large;  /* as the last batch found */

    char *database;        /* its name, as the first connection had it; fixed once open */
    _Atomic int64_t table; /* :this_table, as it was last seen */
} hr_pg_sessions;

/* False if memory ran out. Otherwise destroy them, even if they never open. */
bool hr_pg_sessions_init(hr_pg_sessions *self, const char *conninfo);
void hr_pg_sessions_destroy(hr_pg_sessions *self);

/* Connects, checks or makes the schema, and sets the call's time. */
bool hr_pg_sessions_open(hr_pg_sessions *self, hr_call *call, bool may_create);

/* Returns a connected session, which this thread alone uses until hr_pg_leave. NULL on failure. */
hr_pg_session *hr_pg_take(hr_pg_sessions *self, hr_pg_purpose purpose, hr_call *call);
void hr_pg_leave(hr_pg_session *session);

/* Adds the statements that begin a transaction, and returns the next. They set the call's time. */
enum { HR_PG_MOST_TO_BEGIN = 3 };
hr_pg_statement *hr_pg_begin(hr_pg_statement *next, const hr_pg_session *session,
                             hr_pg_settings settings, hr_call *call);

/* HR_PG_COMMIT ends such a transaction, and HR_PG_NOTIFY may follow it to tell the listeners.
 * NOTIFY holds a lock on the whole server through its commit, so it is never part of a commit that
 * is synced. */
#define HR_PG_COMMIT ((hr_pg_statement){.sql = hr_pg_commit})
#define HR_PG_NOTIFY ((hr_pg_statement){.sql = hr_pg_notify, .is_hint = true})
extern const char hr_pg_commit[], hr_pg_notify[];

/* Adds a NOTIFY that carries a put's hint, to follow the commit. Returns the next statement. */
hr_pg_statement *hr_pg_add_hint(hr_pg_statement *next, hr_hint hint);

/* Parsing and planning cost more than a put or a small batch does. But a plan that is kept must be
 * right at every size of the table. */
typedef enum { HR_PG_PLAN_AFRESH, HR_PG_KEEP_PLANS } hr_pg_plans;

/* Runs the statements from `first` up to `end`, which hr_pg_begin began with those `settings`. */
bool hr_pg_transact(hr_pg_session *session, hr_pg_settings settings, hr_pg_plans plans,
                    hr_call *call, hr_pg_statement *first, const hr_pg_statement *end);

/* Whether the caller's connection is to a database of the store's name. Any other may lack the
 * stored functions. To call one there would be an error, and would end the caller's transaction. */
bool hr_pg_has_same_name(const hr_pg_sessions *self, const PGconn *db);

/* Fails a call on the caller's connection as invalid, unless `table`, which is that connection's
 * :this_table, is the store's. */
bool hr_pg_check_table(hr_pg_sessions *self, hr_call *call, int64_t table);

/* Does hr_engine_ops.listen. */
hr_hint hr_pg_listen(hr_pg_sessions *self, int stop);

#endif
