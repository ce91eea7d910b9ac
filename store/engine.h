/* What a store needs of a database. An engine holds SQL and no policy. It is a library of its own,
 * and so uses nothing of horae's but the public calls, this header, columns.h, sql.h and chore.h.
 *
 * Times in the table, and so here, are microseconds since 1970. A `deadline` is as
 * horae_clock_now(NULL) reads. */
#ifndef HORAE_STORE_ENGINE_H
#define HORAE_STORE_ENGINE_H

#include <horae/store.h>
#include <string.h>

#include "store/columns.h"

typedef struct horae_engine_ hr_engine;

enum { HR_STORE_FORMAT = 1, HR_MOST_QUERY_PARAMETERS = 3 };

#define HR_NO_SCHEMA "the database has no horae tables"
#define HR_NO_TRANSACTION "the connection has no open transaction: BEGIN one first"
#define HR_TOO_NEW "its horae tables are of a newer format: upgrade this program"

/* A parameter or a column. */
typedef struct {
    enum { HR_NULL, HR_INTEGER, HR_TEXT, HR_BYTES } type;
    int64_t integer;
    const char *bytes; /* as a column, valid during the call that is given it */
    size_t size;
} hr_value;

static inline hr_value hr_integer(int64_t value)
{
    return (hr_value){.type = HR_INTEGER, .integer = value};
}

static inline hr_value hr_text(const char *text)
{
    return text ? (hr_value){.type = HR_TEXT, .bytes = text, .size = strlen(text)} : (hr_value){0};
}

/* A value for the parameter of that name, such as ":kind". Only text may be NULL. */
typedef struct {
    const char *name;
    hr_value value;
} hr_parameter;

/* A list of them, and its length, as two arguments. */
#define HR_WITH(...)                       \
    ((const hr_parameter[]){__VA_ARGS__}), \
        sizeof((const hr_parameter[]){__VA_ARGS__}) / sizeof(hr_parameter)

/* False if memory ran out, which fails the call. */
typedef bool (*hr_take_row)(void *context, const hr_value columns[]);

/* Keeps the first column in an int64_t, unless it is NULL. */
static inline bool hr_keep_integer(void *value, const hr_value columns[])
{
    if (columns[0].type != HR_NULL)
        *(int64_t *)value = columns[0].integer;
    return true;
}

/* One use of the database. */
typedef struct {
    int64_t deadline;
    int64_t now;     /* given, if the engine `uses_callers_clock`; else the engine may set it */
    bool clock_runs; /* so a wait is to be added to a `now` that was given */
    void *db;        /* for a put or a completion: the caller's own connection, or NULL */
    bool busy;       /* it failed only for another's lock, and changed nothing */
    bool rejected;   /* it failed for what it would have written, and changed nothing */
    bool invalid;    /* it was rejected for the caller's mistake, and `why` is the whole message */
    char why[400];   /* it failed */
} hr_call;

/* A job to put. */
typedef struct {
    const horae_stored_job *job;
    int64_t due; /* from now, if `relative` */
    bool relative;
    int64_t period; /* 0 for none */
} hr_put;

/* What a job's row keeps between runs. Zero is none. */
typedef struct {
    int64_t slot;    /* its next tick, or with `attempts` the one in hand */
    int64_t started; /* the first of those attempts */
    int64_t attempts, missed, crashes, streak, last_error;
} hr_job_progress;

/* A change to a claimed job. It counts only if the job is running under that fence.
 *
 * HR_RENEW extends the lease, and stores only `progress.crashes` and the batch's `holder`. Any
 * other action ends the run. If a job was put behind the run, that job is then promoted: it takes
 * the row, under a new id. Otherwise a job that was cancelled is deleted. Only if neither happened
 * is the action done. */
typedef struct {
    int64_t id, fence;
    enum { HR_RENEW, HR_DELETE, HR_REQUEUE, HR_MARK_DEAD } action;
    int64_t due;
    /* The time by which `due` and `slot` were worked out, or 0. The row's `written` is no earlier,
     * so a repair still finds the row if the clock was set back before this write was made. */
    int64_t as_of;
    hr_job_progress progress;
    const char *reason; /* for HR_MARK_DEAD */
    /* Set by the engine, if it is not HR_WRITTEN. */
    enum {
        HR_WRITTEN,
        HR_WRITTEN_BUT_CANCELLED, /* a renewal, of a run that should stop */
        HR_LOCKED_OUT,            /* another transaction has the row: try again */
        HR_LOST,
    } result;
} hr_write;

/* What to claim of one kind. */
typedef struct {
    const char *kind;
    int64_t due, id;      /* an engine may skip the ordinary jobs up to this place in the queue */
    int64_t most;         /* ordinary jobs; may be 0 */
    int64_t most_crashed; /* crashed jobs; may be 0 */
} hr_cursor;

/* Makes the writes, and then claims jobs that are due. That is one commit as a rule. If an engine
 * takes several and a later one fails, the batch has failed, and its writes may have been made.
 *
 * A row is *crashed* if its stored `crashes` is above 0, and *ordinary* if not. A running row is
 * due when its lease has ended. To claim it is to rescue it, which adds 1 to its `crashes`. A batch
 * never rescues a row of its own `holder`. What `crashes` means beyond that is up to the caller. */
typedef struct {
    hr_write *writes;
    size_t write_count;
    int64_t lease, holder;
    int64_t fence; /* for every job that it claims: a fresh hr_fence_from() for each batch */

    /* It claims up to `total_crashed` crashed jobs, and then up to `total` ordinary ones. Each
     * claim goes through the cursors in order, and takes a kind's jobs in order of `due`. It takes
     * no more once it has `bytes` of payloads. */
    const hr_cursor *cursors;
    size_t cursor_count;
    int64_t total, total_crashed, bytes;
    hr_take_row take; /* gets each claimed row; they count only if the batch succeeds */
    void *context;

    /* If wanted, gets the first time after now at which a job of those kinds is due, if any is. */
    bool wants_soonest;
    int64_t soonest;
} hr_batch;

/* A fence is random, because a counter would repeat after a restore or a failover. It is never 0,
 * which marks a job that has not been claimed, and it leaves room for version 0.2 to count on. */
static inline int64_t hr_fence_from(uint64_t random)
{
    return (int64_t)(random >> 3) + 2;
}

typedef enum { HR_CANCEL, HR_RETRY, HR_REMOVE, HR_COUNT, HR_LIST, HR_REPAIR } hr_query_kind;

/* One of sql.h's plain statements. */
typedef struct {
    hr_query_kind kind;
    hr_value parameters[HR_MOST_QUERY_PARAMETERS];
    hr_take_row take; /* may be NULL */
    void *context;
    bool failed_before; /* and that was reported, so another failure is no news */
    bool changed;       /* set by the engine: whether it changed a row */
} hr_query;

/* Each that can fail returns false and says why. Batches and repairs come from one thread at a
 * time, and so do the other calls that have no `db`. */
typedef struct {
    /* Connects, and checks or makes the schema. */
    bool (*open)(hr_engine *engine, hr_call *call, bool may_create);
    bool (*batch)(hr_engine *engine, hr_call *call, hr_batch *batch);
    bool (*put)(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count);
    bool (*complete)(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease);
    /* NULL, or why the caller's connection will not do for a put, or else for a completion. */
    const char *(*check_callers)(const hr_engine *engine, void *db, bool completes);
    bool (*query)(hr_engine *engine, hr_call *call, hr_query *query);
    /* Optional. Blocks until there may be new jobs, or the descriptor `stop` is readable. */
    void (*listen)(hr_engine *engine, int stop);
    void (*free)(hr_engine *engine);

    bool one_connection; /* so batches and other calls must also come one at a time */
    bool uses_callers_clock;
} hr_engine_ops;

struct horae_engine_ {
    const hr_engine_ops *ops;
    const char *refusal;  /* if set, why it cannot be opened as it was asked to */
    const char *files[2]; /* without `listen`, and once open: a write to either may be a new job */
};

/* How an engine's library reaches libhorae. These are exported, but are not for programs. `version`
 * must be libhorae's own, and `ops` says which engine `db` is a connection of. */
HORAE_BEGIN_API
horae_status horae_store_open_(int version, hr_engine *engine, const horae_store_options *options,
                               horae_store **store);
horae_status horae_store_put_(horae_store *store, const void *ops, void *db,
                              const horae_stored_job jobs[], size_t count);
horae_status horae_store_complete_(horae_run *run, const void *ops, void *db);
HORAE_END_API

#endif
