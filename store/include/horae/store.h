/* Durable jobs: rows in a database, which survive a restart and run once across replicas. Open a
 * store with <horae/sqlite.h> or <horae/postgres.h>; the manual's "Durable jobs" describes the
 * table.
 *
 * A job runs at least once, and under one live lease at a time. Every call is safe on any thread,
 * a handler's included, and all but a close may block on the database for up to about ten seconds.
 * It then returns HORAE_STORE_FAILED; if the connection was lost during a commit, the change may
 * have been made all the same. `on_error` says why a call failed or was HORAE_INVALID. In a forked
 * child an inherited store returns HORAE_SHUT_DOWN, and touches nothing. */
#ifndef HORAE_STORE_H
#define HORAE_STORE_H

#include <horae/job.h>

HORAE_BEGIN_API

/* The most bytes in a kind, a key and a payload. Kinds and keys are UTF-8, and not empty. */
#define HORAE_STORE_MAX_KIND 200
#define HORAE_STORE_MAX_KEY 1000
#define HORAE_STORE_MAX_PAYLOAD 16777216

typedef struct horae_store horae_store;

/* Zero is the default for every field. */
typedef struct horae_store_options {
    /* Runs the handlers. NULL: this store only puts, cancels and lists. */
    horae_scheduler *scheduler HORAE_ZERO_;
    unsigned concurrency HORAE_ZERO_; /* jobs in progress at once in this process; 0: 16 */
    /* How soon a dead process's jobs run elsewhere; 0: 30 s. At least 100 ms. */
    horae_duration lease HORAE_ZERO_;
    bool must_exist HORAE_ZERO_; /* refuse to create the database or the schema */
    /* Told why a call failed, and of trouble in the background: once for each spell of trouble with
     * the database. It gets one line, and must be brief: it may be on the thread that renews the
     * leases. NULL: that line goes to the log: see horae_set_log. */
    void (*on_error)(void *context, const char *message) HORAE_ZERO_;
    void *context HORAE_ZERO_;
    uint64_t reserved[8] HORAE_ZERO_; /* must be zero */
} horae_store_options;

/* Only `kind` is required. Times are kept to the microsecond, rounded up. */
typedef struct horae_stored_job {
    const char *kind HORAE_ZERO_; /* names the handler */
    /* Optional, and unique within the kind. A recurring job needs one. */
    const char *key HORAE_ZERO_;
    const void *payload HORAE_ZERO_;
    size_t size HORAE_ZERO_;
    horae_duration delay HORAE_ZERO_;  /* when it runs: after this; or */
    horae_wall_time at HORAE_ZERO_;    /* at this time; or, recurring, */
    const char *cron HORAE_ZERO_;      /* at these times, */
    const char *zone HORAE_ZERO_;      /* in UTC if this is NULL; or */
    horae_duration period HORAE_ZERO_; /* now, and then at this fixed rate */
    uint64_t reserved[4] HORAE_ZERO_;  /* must be zero */
} horae_stored_job;

typedef enum {
    HORAE_STORED_WAITING = 0,
    HORAE_STORED_RUNNING,
    HORAE_STORED_DEAD,
} horae_stored_state;

typedef struct {
    uint64_t id;          /* never used again */
    horae_stored_job job; /* with no `delay` or `at`. A zero byte follows the payload */
    horae_stored_state state;
    horae_wall_time due; /* in a list, for a running job: when its lease ends */
    unsigned attempts;   /* that have failed; for a recurring job, at the slot in hand */
    int last_error;
    const char *reason; /* why it is dead; else NULL */
    uint64_t reserved[4];
} horae_stored_info;

typedef struct {
    const char *kind;
    uint64_t waiting, running, dead;
    horae_wall_time oldest_due; /* of those waiting, and so maybe in the future; 0 if none is */
    uint64_t reserved[4];
} horae_stored_count;

/* From now on, runs the jobs whose kind is `task.name`. Success deletes a one-off job. One that
 * gives up stays, dead; a recurring job goes on to its next slot. The scheduler's failure hook is
 * told of either once it is in the table. That is on a worker, or on the store's thread if the
 * store is closing or the scheduler refuses.
 *
 * `options` may be NULL, and may set only `retry`, `run_timeout`, `jitter`, `seed`, `late` and
 * `group`, which must outlive the store. A field of `retry` that is zero, like no `retry` at all,
 * takes the store's default: 25 attempts, from 1 s up to 1 h apart. Unless it states `max_attempts`
 * or catches up, a recurring job gives up a failing slot when the next one comes. A run that is
 * asked to stop, and gives up, uses no attempt unless it timed out.
 *
 * A run's result is discarded. For a cancel or a lost lease, its stop hook is called on the store's
 * thread, and must be brief. The store claims only what the scheduler and the group can start, and
 * a few more while its jobs are tiny.
 *
 * `finished` and `cleanup` are called once, when the store closes. HORAE_INVALID if the store has
 * no scheduler, or the kind has a handler. */
HORAE_MUST_CHECK horae_status horae_store_handle(horae_store *store, horae_task task,
                                                 const horae_job_options *options);

/* In such a run, its job, which is valid until the run ends. NULL in any other. */
const horae_stored_info *horae_run_stored(const horae_run *run);

/* In one of the scheduler's hooks, the stored job that it is being told of, which is valid until
 * the hook returns. NULL if it is told of any other task. The failure hook sees the job as it is
 * now: dead, with its `reason`, or waiting for its next slot. */
const horae_stored_info *horae_run_info_stored(const horae_run_info *run);

/* Stores the jobs, all or none. On HORAE_OK they are on disk.
 *
 * A key that is there already replaces the waiting or dead job, or runs after a running one, under
 * a new id. If both are due, the new job keeps the old one's time, and so its place in the queue,
 * behind any that are due at the same microsecond. A recurring job whose schedule is unchanged only
 * gets the new payload, so put it at every start. A changed schedule keeps a slot that is owed. A
 * one-off job on a recurring job's key is HORAE_INVALID. */
HORAE_MUST_CHECK horae_status horae_store_put(horae_store *store, const horae_stored_job jobs[],
                                              size_t count);

/* Deletes a job. A running one is asked to stop by the next renewal of its lease, and does not run
 * again. HORAE_TOO_LATE if there is no such job. */
horae_status horae_store_cancel(horae_store *store, const char *kind, const char *key);

/* Makes a dead or waiting job due now, with fresh attempts. HORAE_TOO_LATE if there is none. */
horae_status horae_store_retry(horae_store *store, uint64_t id);

/* Deletes any job. A running one loses its lease, and takes with it one that was put to run after
 * it. HORAE_TOO_LATE if there is none. */
horae_status horae_store_remove(horae_store *store, uint64_t id);

/* A row for each kind that has jobs, in order of name. `*counts` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_counts(horae_store *store, horae_stored_count **counts,
                                                 size_t *count);

/* Up to `limit` jobs with an id above `after`, in order of id, of one kind or (NULL) all. `*jobs`
 * is one block, payloads included: free() it. */
HORAE_MUST_CHECK horae_status horae_store_jobs(horae_store *store, const char *kind, uint64_t after,
                                               size_t limit, horae_stored_info **jobs,
                                               size_t *count);

/* Stops claiming, gives back the jobs that have yet to start, waits up to `grace` for the runs in
 * progress, asks the rest to stop, and gives them back once they return. Then it frees the store,
 * on which until then only its handlers may begin a call. A finished job whose row is locked is
 * waited for within the grace, for at most a lease. A database that does not answer can add about
 * thirty seconds; what is not written then runs again when its lease ends.
 *
 * From one of those it returns without waiting, and the rest happens later. NULL is ignored. */
void horae_store_close(horae_store *store, horae_duration grace);

HORAE_END_API

#endif
