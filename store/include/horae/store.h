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

#include <horae/group.h>
#include <horae/job.h>

HORAE_BEGIN_API

/* The most bytes in each of these. A kind, a key, an order and a group are UTF-8, and not empty. */
#define HORAE_STORE_MAX_KIND 200
#define HORAE_STORE_MAX_KEY 1000
#define HORAE_STORE_MAX_ORDER 500
#define HORAE_STORE_MAX_GROUP 500
#define HORAE_STORE_MAX_PAYLOAD 16777216
#define HORAE_STORE_MAX_SAVED 65536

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
    /* How long this store's runs stay in the history; 0: 7 days. Negative: they are not recorded.
     */
    horae_duration keep_history HORAE_ZERO_;
    bool record_successes HORAE_ZERO_; /* of one-off jobs too */
    /* Refuse tables of an older format, and do not migrate them. For a tool that must not stop the
     * replicas of an older version. */
    bool keep_format HORAE_ZERO_;
    char padding_[6] HORAE_ZERO_;
    uint64_t reserved[6] HORAE_ZERO_; /* must be zero */
} horae_store_options;

/* What a put does if a job has its key already. A dead job is always replaced. */
typedef enum {
    /* It replaces a waiting job, or runs after a running one. */
    HORAE_PUT_REPLACE = 0,
    /* A waiting or running job stays as it is, and the new one is not put. */
    HORAE_PUT_KEEP,
    /* A waiting job takes the new payload and nothing else, so it keeps its id, time, attempts and
     * place. If the job is running, the new one runs after it. Not for a recurring job. */
    HORAE_PUT_UPDATE,
} horae_if_present;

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
    horae_if_present if_present HORAE_ZERO_;
    short priority HORAE_ZERO_; /* -2 to 2; of the jobs that are due, a higher one starts first */
    /* It waits until its group has no job, even a dead one, but those that are `last` too. So put
     * it with the first member, or later. It needs a group, and cannot recur or have an order. */
    bool last HORAE_ZERO_;
    /* Jobs with the same order run one at a time, as they were put, whatever their kinds. The first
     * keeps its turn until it succeeds, dies or is cancelled. Not for a recurring job. */
    const char *order HORAE_ZERO_;
    /* For limits, a pause and `last`: a host, a tenant, an import. It may span kinds. */
    const char *group HORAE_ZERO_;
    /* If not NULL, a put stores the job's id here. That is 0 if the put failed, or if
     * HORAE_PUT_KEEP kept another job. */
    uint64_t *id HORAE_ZERO_;
#if UINTPTR_MAX == UINT32_MAX
    uint32_t padding_[3] HORAE_ZERO_;
#endif
} horae_stored_job;

typedef enum {
    HORAE_STORED_WAITING = 0,
    HORAE_STORED_RUNNING,
    HORAE_STORED_DEAD,
} horae_stored_state;

typedef struct {
    uint64_t id; /* never used again */
    /* With no `delay`, `at`, `if_present` or `id`. A zero byte follows the payload. */
    horae_stored_job job;
    horae_stored_state state;
    horae_wall_time due; /* in a list, for a running job: when its lease ends */
    unsigned attempts;   /* that have failed; for a recurring job, at the slot in hand */
    int last_error;
    const char *reason;      /* why it is dead; else NULL */
    const char *explanation; /* of its last failure, from horae_run_explain; may be NULL */
    /* What horae_run_save last stored before this attempt, with a zero byte after it; or NULL. */
    const void *saved;
    size_t saved_size;
#if UINTPTR_MAX == UINT32_MAX
    uint32_t padding_[3];
#endif
    uint64_t streak; /* in a list: how many slots in a row a recurring job has given up */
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
 * a few more while its jobs end quickly.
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

/* In such a run, stores up to 64 KiB of progress in place of any before. Later attempts at this job
 * find it in `saved`, also after a crash or a horae_store_retry. A recurring job has it only for
 * the slot in hand. It uses no attempt, and a size of 0 clears it.
 *
 * On HORAE_OK it is on disk. HORAE_TOO_LATE: the lease was lost, so stop. HORAE_INVALID in any
 * other run. It uses the store's own connection, so call it outside your own transactions. */
HORAE_MUST_CHECK horae_status horae_run_save(horae_run *run, const void *bytes, size_t size);

/* Stores the jobs, all or none, as if one by one. On HORAE_OK they are on disk.
 *
 * `if_present` says what happens if a job has the key already. A job that replaces another has a
 * new id, and goes to the back of its `order`. If both are due, it keeps the old one's time, and so
 * its place in the queue. A job that is put to run after a running one is not listed until that run
 * has ended.
 *
 * A recurring job whose schedule, priority and group are unchanged only gets the new payload, so
 * put it at every start. A changed one keeps a slot that is owed. A one-off job that would replace
 * or update a recurring one is HORAE_INVALID. */
HORAE_MUST_CHECK horae_status horae_store_put(horae_store *store, const horae_stored_job jobs[],
                                              size_t count);

/* Puts these recurring jobs, which must all be of that kind, and cancels the kind's other recurring
 * jobs. That is one commit. With a count of 0 it cancels them all. */
HORAE_MUST_CHECK horae_status horae_store_set_schedules(horae_store *store, const char *kind,
                                                        const horae_stored_job jobs[],
                                                        size_t count);

/* These three are for a kind or a group: give one, and NULL for the other. They are stored, and
 * hold across all replicas. Jobs that wait for them use no attempt. They apply when a job is
 * claimed, so one that a replica has already claimed still starts.
 *
 * A pause lasts for `duration`, which may be HORAE_FOREVER, and never shortens one in force. */
HORAE_MUST_CHECK horae_status horae_store_pause(horae_store *store, const char *kind,
                                                const char *group, horae_duration duration);
HORAE_MUST_CHECK horae_status horae_store_resume(horae_store *store, const char *kind,
                                                 const char *group);

/* The fields are as in horae_group_options, but a `burst` of 0 is as many as fit in 50 ms, and at
 * least one. NULL removes the limits. To set them again as they are changes nothing, so every
 * replica may do so at every start. A dead process's jobs count against a limit until their leases
 * end. */
HORAE_MUST_CHECK horae_status horae_store_set_limits(horae_store *store, const char *kind,
                                                     const char *group, const horae_limits *limits);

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

/* A run that has ended, as the history has it. */
typedef struct {
    uint64_t id;    /* the job's */
    uint64_t lease; /* a number that no other run of that job has */
    const char *kind, *key, *order, *group;
    horae_wall_time slot; /* of a cron's run, as from horae_run_slot; 0 for a one-off job */
    horae_wall_time due, started;
    horae_wall_time ended; /* for a lost lease, when a replica noticed */
    unsigned attempt;
    horae_status outcome; /* HORAE_OK, HORAE_FAILED, or HORAE_INTERRUPTED for a lost lease */
    int error;
    const char *explanation; /* may be NULL */
    uint64_t reserved[4];
} horae_stored_run;

/* Selects the jobs, or the runs, that match every field. A field that is zero selects everything,
 * and so does a NULL filter. */
typedef struct horae_store_filter {
    const char *kind HORAE_ZERO_;
    const char *key HORAE_ZERO_;
    const char *order HORAE_ZERO_;
    const char *group HORAE_ZERO_;
    uint64_t id HORAE_ZERO_;
    unsigned states HORAE_ZERO_; /* 1 << HORAE_STORED_DEAD, and so on. Not for runs */
    int error HORAE_ZERO_;       /* a job's `last_error`, or a run's `error` */
    size_t limit HORAE_ZERO_;    /* only the first so many */
    /* For the next page, give the last run, or the last job's id, of the page before. */
    const horae_stored_run *after_run HORAE_ZERO_;
    uint64_t after HORAE_ZERO_;
    /* Leaves `payload` and `saved` unread, and NULL. Their sizes are still right. */
    bool without_payloads HORAE_ZERO_;
    bool recurring HORAE_ZERO_;   /* only recurring jobs. Not for runs */
    bool exact_error HORAE_ZERO_; /* `error` selects even if it is 0 */
    char padding_[5] HORAE_ZERO_;
    size_t preview HORAE_ZERO_; /* with `without_payloads`: `payload` has its first so many bytes */
    /* A bulk change calls this after each commit, with how many jobs it has changed so far. */
    void (*progress)(void *context, size_t count) HORAE_ZERO_;
    void *context HORAE_ZERO_;
#if UINTPTR_MAX == UINT32_MAX
    uint32_t more_padding_[3] HORAE_ZERO_;
#endif
    uint64_t reserved[5] HORAE_ZERO_; /* must be zero */
} horae_store_filter;

/* The jobs that match, in order of id. `*jobs` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_find(horae_store *store, const horae_store_filter *filter,
                                               horae_stored_info **jobs, size_t *count);

/* The recorded runs that match, newest first: each failed attempt and lost lease, each run of a
 * recurring job, and other successes under `record_successes`. A run stays for `keep_history`, but
 * a kind keeps only about 10,000. `*runs` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_history(horae_store *store,
                                                  const horae_store_filter *filter,
                                                  horae_stored_run **runs, size_t *count);

/* As horae_store_retry and horae_store_remove, for each job that matches. With no `states` they
 * touch only dead jobs. They change none twice. They leave the jobs that are put meanwhile, but a
 * running job that is removed takes with it one that was put to run after it. A removal takes the
 * newest first, so that it does not pass an order's turn on to a job that it has yet to reach.
 *
 * They commit a slice of the jobs at a time, so that they hold up no lease, and may take longer
 * than other calls. If one fails, what it has committed stays. `count` may be NULL, and gets how
 * many jobs were changed, even then. */
horae_status horae_store_retry_all(horae_store *store, const horae_store_filter *filter,
                                   size_t *count);
horae_status horae_store_remove_all(horae_store *store, const horae_store_filter *filter,
                                    size_t *count);

/* How the jobs of one kind stand. Each job is in one of the six counts. */
typedef struct {
    const char *kind;
    uint64_t due;      /* it needs only a worker, or room under a limit or a rate */
    uint64_t future;   /* its time has not come, and it has not failed */
    uint64_t retrying; /* it has failed, and the time of its next attempt has not come */
    /* It is behind another in its order; or it is due, but paused or waiting to be `last`. */
    uint64_t blocked;
    uint64_t running; /* under a lease that has yet to end; after that it is due */
    uint64_t dead;
    /* The longest that a job has been due. A paused job counts, but none that waits for others. */
    horae_duration oldest_wait;
    uint64_t replicas; /* live ones that handle it */
    uint64_t reserved[4];
} horae_stored_kind;

/* A row for each kind that has jobs, limits, a pause, a live replica, runs in the history or runs
 * in the last day, in order of name. So a kind that has drained is there too. It reads indexes, and
 * is quicker than horae_store_counts. While more than 10,000 orders have yet to be seen by a
 * replica, the first jobs of the rest count as blocked. `*kinds` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_kinds(horae_store *store, horae_stored_kind **kinds,
                                                size_t *count);

/* The pause and the limits of a kind or a group. */
typedef struct {
    const char *kind, *group;     /* one is NULL */
    horae_wall_time paused_until; /* 0 if it is not paused; INT64_MAX if it is until resumed */
    horae_limits limits;
    uint64_t reserved[4];
} horae_stored_rule;

/* The rules that are in force: those of kinds and then those of groups, each in order of name.
 * `*rules` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_rules(horae_store *store, horae_stored_rule **rules,
                                                size_t *count);

typedef enum {
    HORAE_WAITS_FOR_TIME = 0, /* which is `until` */
    HORAE_WAITS_FOR_ORDER,    /* `job` is first in it */
    HORAE_WAITS_FOR_MEMBERS,  /* it is `last`, and `job` is one of them: a dead one, if any is */
    HORAE_WAITS_FOR_PAUSE,    /* which ends at `until`; INT64_MAX if it lasts until resumed */
    HORAE_WAITS_FOR_LIMIT,    /* `limit` jobs may run at once, and so many do */
    HORAE_WAITS_FOR_RATE,     /* which allows the next start at `until` */
    HORAE_WAITS_FOR_REPLICA,  /* no live one handles its kind */
} horae_wait_cause;

typedef struct {
    horae_wait_cause cause;
    bool of_group; /* the pause, limit or rate is its group's, and not its kind's */
    horae_wall_time until;
    uint64_t job, limit;
    uint64_t reserved[4];
} horae_stored_wait;

/* All that holds up a waiting job now, in order of cause. There is nothing if it needs only a free
 * worker, or if no waiting job has that id. `*waits` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_waits(horae_store *store, uint64_t id,
                                                horae_stored_wait **waits, size_t *count);

/* The dead jobs that have the same kind and `last_error`. */
typedef struct {
    const char *kind;
    int error;
    uint64_t count;
    uint64_t id;                      /* one of them, as an example */
    const char *reason, *explanation; /* that job's; either may be NULL */
    uint64_t reserved[4];
} horae_stored_error;

/* Groups the dead jobs of one kind or (NULL) all, largest group first. A filter selects a group by
 * `kind`, `error` and `exact_error`. `*errors` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_errors(horae_store *store, const char *kind,
                                                 horae_stored_error **errors, size_t *count);

/* The runs of one kind that ended in one step of time. A run waits from when it is due. */
typedef struct {
    const char *kind;
    horae_wall_time start; /* a multiple of the step */
    uint64_t runs, failures;
    horae_duration total_wait, longest_wait, total_run, longest_run;
    uint64_t reserved[4];
} horae_stored_tally;

/* Sums the runs of one kind or (NULL) each, from the minute that has `since` on, in order of time
 * and then of kind. `step` is a whole number of minutes, and one without runs has no row. Replicas
 * add their runs about once a minute, and those stay for a day. `*tallies` is one block: free() it.
 */
HORAE_MUST_CHECK horae_status horae_store_tallies(horae_store *store, const char *kind,
                                                  horae_wall_time since, horae_duration step,
                                                  horae_stored_tally **tallies, size_t *count);

/* One kind that an open store handles. */
typedef struct {
    uint64_t id; /* the same for all of that store's kinds */
    const char *kind, *host;
    uint64_t pid;
    horae_wall_time since, seen; /* when it began, and when it last said that it was alive */
    uint64_t reserved[4];
} horae_stored_replica;

/* The live replicas, oldest first, with a row for each of their kinds. One that is killed stays for
 * up to three minutes. `*replicas` is one block: free() it. */
HORAE_MUST_CHECK horae_status horae_store_replicas(horae_store *store,
                                                   horae_stored_replica **replicas, size_t *count);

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
