/* What a store needs of a database. An engine holds SQL and no policy. It is a library of its own,
 * and so uses nothing of horae's but the public calls, this header, chore.h and sql/.
 *
 * Times in the table, and so here, are microseconds since 1970. A `deadline` is as
 * horae_clock_now(NULL) reads. */
#ifndef HORAE_STORE_ENGINE_H
#define HORAE_STORE_ENGINE_H

#include <horae/store.h>
#include <string.h>

#include "store/sql/columns.h"

typedef struct horae_engine_ hr_engine;

enum { HR_STORE_FORMAT = 2 };
enum { HR_LOWEST_PRIORITY = -2, HR_HIGHEST_PRIORITY = 2 };

#define HR_NO_SCHEMA "the database has no horae tables"
#define HR_NO_TRANSACTION "the connection has no open transaction: BEGIN one first"
#define HR_NOT_MIGRATED "its horae tables are of an older format, and have not been migrated"
#define HR_TOO_NEW "its horae tables are of a newer format: upgrade this program"

/* A parameter or a column. */
typedef struct {
    enum { HR_NULL, HR_INTEGER, HR_TEXT, HR_BYTES } type;
    int64_t integer;
    const char *bytes; /* in a column, valid only during the call that is given the row */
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

/* Expands to two arguments: an array of parameters, and its length. */
#define HR_WITH(...)                       \
    ((const hr_parameter[]){__VA_ARGS__}), \
        sizeof((const hr_parameter[]){__VA_ARGS__}) / sizeof(hr_parameter)

/* Receives one row of a result. Returns false if memory ran out, which fails the call. */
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
    int64_t now;       /* given, if the engine `uses_callers_clock`; else the engine may set it */
    bool clock_runs;   /* the engine must add its wait for a lock to a `now` that was given */
    void *db;          /* for a put or a completion: the caller's own connection, or NULL */
    bool keeps_format; /* for an open: it must not migrate */
    bool busy;         /* it failed only because of another's lock, and changed nothing */
    bool rejected;     /* the database refused the data, and nothing changed */
    bool invalid;  /* it was rejected for the caller's mistake, and `why` is the whole message */
    char why[400]; /* the reason for a failure */
} hr_call;

/* A job to put. The engine stores its id where the job says, even if the put then fails. */
typedef struct {
    const horae_stored_job *job;
    int64_t due; /* from now, if `relative` */
    bool relative;
    int64_t period; /* 0 for none */
} hr_put;

/* A *hint* says that there may be jobs to claim. If the only news is of plain jobs that were due
 * when they were put, the hint has the bits of their kinds, as in a Bloom filter. Any other news is
 * HR_ANY_NEWS. Two hints merge by `|`, and the result may seem to name more kinds than it
 * should. */
typedef uint64_t hr_hint;
#define HR_ANY_NEWS UINT64_MAX

/* The FNV-1a hash. */
static inline uint64_t hr_hash_of_kind(const char *kind)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *kind; kind++)
        hash = (hash ^ (unsigned char)*kind) * UINT64_C(0x100000001b3);
    return hash;
}

/* The hint for one kind: three bits, chosen by its hash. Replicas send these to each other. */
static inline hr_hint hr_hint_of_kind(const char *kind)
{
    const uint64_t hash = hr_hash_of_kind(kind);
    const hr_hint one = 1;
    return one << (hash & 63) | one << (hash >> 6 & 63) | one << (hash >> 40 & 63);
}

/* A hint of kinds leads a replica only to jobs that are at most about this old, in nanoseconds. A
 * job's age counts from the start of its put, so a slower put must be announced as HR_ANY_NEWS. */
#define HR_SLOW_PUT INT64_C(100000000)

/* The hint that announces these puts. A put with a key is HR_ANY_NEWS, since it may end another job
 * or replace it in the queue. */
static inline hr_hint hr_hint_of_puts(const hr_put puts[], size_t count)
{
    hr_hint hint = count > 0 ? 0 : HR_ANY_NEWS;
    for (const hr_put *each = puts; each < puts + count && hint != HR_ANY_NEWS; each++) {
        const horae_stored_job *const job = each->job;
        const bool is_plain = job->priority == 0 && !job->order && !job->group;
        const bool is_due = each->relative && each->due == 0;
        hint |= is_plain && is_due && !job->key ? hr_hint_of_kind(job->kind) : HR_ANY_NEWS;
    }
    return hint;
}

/* What a job's row keeps between runs. Zero is none. */
typedef struct {
    int64_t slot;    /* the next fire time; the current one while `attempts` is above 0 */
    int64_t started; /* when the first of those attempts started */
    int64_t attempts, missed, crashes, streak, last_error;
} hr_job_progress;

/* A run that has ended, for the job's row and the history. */
typedef struct {
    enum { HR_NO_RUN, HR_RUN_SUCCEEDED, HR_RUN_FAILED } outcome;
    int64_t attempt, slot, due, started, ended;
    const char *explanation; /* UTF-8, or NULL */
    int64_t expires;         /* when it may leave the history; 0 if it is not to go in */
} hr_run_record;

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
    hr_run_record run;
    bool ends_slot;  /* a recurring job goes on to its next slot, and forgets what it saved */
    bool has_no_key; /* so no job can have been put behind it */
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
    int64_t due, id;      /* an engine may skip the plain jobs up to this position in the queue */
    int64_t share;        /* how many to take before going on to the next kind; may be 0 */
    int64_t most;         /* how many in all, if the other kinds' jobs are of a lower priority */
    int64_t most_crashed; /* how many of them may be plain jobs that have crashed */
    int64_t only;         /* unless this is 0, it takes no job but the one with this id */
    bool only_is_gone;    /* set by the engine: that job is gone or dead, or waits for others */
} hr_cursor;

/* Makes the writes, and then claims jobs that are due. That is one commit as a rule. If an engine
 * takes several and a later one fails, the batch has failed, and its writes may have been made.
 *
 * To rescue a job whose lease has ended is to make it wait again, at its old position in the queue,
 * with 1 added to its `crashes`. A batch never rescues a row of its own `holder`. A job *has
 * crashed* if its `crashes` is above 0. What that number means beyond this is up to the caller. */
typedef struct {
    hr_write *writes;
    size_t write_count;
    int64_t lease, holder;
    int64_t fence;        /* for every job that it claims: a fresh hr_fence_from() for each batch */
    bool rescues;         /* it rescues jobs of the cursors' kinds before it claims */
    int64_t keep_history; /* of the leases that it finds lost; 0: they are not recorded */

    /* The batch claims up to `total` jobs, and stops once it has `bytes` of payloads. sql/claim.h
     * says which jobs it takes. */
    hr_cursor *cursors;
    size_t cursor_count;
    int64_t total, bytes;
    hr_take_row
        take; /* gets each claimed row, in any order; they count only if the batch succeeds */
    void *context;
    bool cut_short; /* set by the engine: another batch, at once, might claim more */

    /* An engine may set `all_plain` if those kinds have no rule, and no job to claim that is not
     * plain. A *narrow* batch may then follow, which has only the kinds that a hint names. If they
     * are no longer so plain, it takes nothing and is cut short. */
    bool all_plain, is_narrow;

    /* If wanted, gets the first time after now at which a job of those kinds may be claimed. */
    bool wants_soonest;
    int64_t soonest;
} hr_batch;

/* A *fence* names one lease. It is random, because a counter would repeat after a restore or a
 * failover. It is never 0, which marks a job that has not been claimed, and it is small enough for
 * version 0.2 to go on adding 1 to it. */
static inline int64_t hr_fence_from(uint64_t random)
{
    return (int64_t)(random >> 3) + 2;
}

/* A statement in the SQL that the engines have in common. It may name :now. */
typedef struct {
    const char *sql;
    hr_take_row take; /* may be NULL */
    void *context;
    const hr_parameter *own; /* parameters that it has beside the query's */
    size_t own_count;
    int64_t changes; /* set by the engine: how many rows it inserted, updated or deleted */
} hr_statement;

/* Statements that commit together. They share the parameters, and each uses those that it names. */
typedef struct {
    hr_statement *statements;
    size_t count;
    const hr_parameter *parameters;
    size_t parameter_count;
    bool writes;
    bool frees_jobs;     /* it may let a job start, so other processes should hear of it */
    bool of_poller;      /* it uses the batches' connection, so it waits for no other call */
    bool failed_before;  /* an earlier failure was reported, so another one is not */
    bool by_index;       /* its SQL leads to the right indexes, whatever the statistics say */
    bool keeps_plans;    /* it is `by_index`, its SQL is constant, and it is run often */
    bool is_dispensable; /* on a full disk it fails, and takes no room that jobs need */
    bool gives_way;      /* it fails, unreported, rather than wait long for a row's lock */
    bool gave_way;       /* set by the store: it failed for a lock, and changed nothing */
} hr_query;

/* Initializes a query's `statements` and `count` from a list of hr_statement. */
#define HR_STATEMENTS(...)                         \
    .statements = ((hr_statement[]){__VA_ARGS__}), \
    .count = sizeof((hr_statement[]){__VA_ARGS__}) / sizeof(hr_statement)

enum { HR_MOST_QUERY_PARAMETERS = 24 }; /* for one statement, with its own */

/* Fills `all` with the query's parameters and the statement's own, and returns how many there
 * are. */
static inline size_t hr_parameters_of(const hr_query *query, const hr_statement *statement,
                                      hr_parameter all[HR_MOST_QUERY_PARAMETERS])
{
    const size_t shared = query->parameter_count;
    for (size_t i = 0; i < shared + statement->own_count; i++)
        all[i] = i < shared ? query->parameters[i] : statement->own[i - shared];
    return shared + statement->own_count;
}

static inline bool hr_query_changed(const hr_query *query)
{
    for (size_t i = 0; i < query->count && query->writes; i++)
        if (query->statements[i].changes > 0)
            return true;
    return false;
}

/* An operation that fails returns false, and says why in the call. Batches and the poller's queries
 * come from one thread at a time, and so do the other calls that have no `db`. */
typedef struct {
    /* Connects, and checks or makes the schema. */
    bool (*open)(hr_engine *engine, hr_call *call, bool may_create);
    bool (*batch)(hr_engine *engine, hr_call *call, hr_batch *batch);
    /* Unless `whole_kind` is NULL, it also cancels that kind's other recurring jobs. */
    bool (*put)(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count,
                const char *whole_kind);
    bool (*complete)(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease);
    /* NULL, or why the caller's connection will not do for a put, or else for a completion. */
    const char *(*check_callers)(const hr_engine *engine, void *db, bool completes);
    bool (*query)(hr_engine *engine, hr_call *call, hr_query *query);
    /* Optional. Gives a little free space back to the system, if much is free. */
    bool (*shrink)(hr_engine *engine, hr_call *call, bool *has_more);
    /* Optional. Blocks until there may be new jobs, or the descriptor `stop` is readable. */
    hr_hint (*listen)(hr_engine *engine, int stop);
    void (*free)(hr_engine *engine);

    const char *payload_size; /* SQL for the bytes in the payload of the row `j` */
    const char *id_list[2];   /* SQL around numbers with commas, to test if `id` is among them */
    bool one_connection;      /* so batches and other calls must also come one at a time */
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
