/* Durable jobs: jobs that are rows in a database, so that they survive a restart. Open a store with
 * <horae/sqlite.h> or <horae/postgres.h>. The manual's "Durable jobs" describes the table.
 *
 * Several processes, called replicas, may share the database, and only one of them runs each job. A
 * replica claims a job by taking a lease on it, and renews the lease while the job runs. A job has
 * one live lease at a time. If the lease runs out, as after a crash, the job runs again. So a job
 * runs at least once, and may run more than once.
 *
 * Every call is safe on any thread, including from a handler. Every call but horae_store_close may
 * block on the database. If that lasts about ten seconds, the call gives up and returns
 * HORAE_STORE_FAILED. If the connection was lost during a commit, the change may have been made
 * despite that status. When a call returns HORAE_STORE_FAILED or HORAE_INVALID, the store's
 * `on_error` is told why. A spell of trouble with the database is reported only once, however many
 * calls it fails.
 *
 * In a forked child, calls on an inherited store return HORAE_SHUT_DOWN and change nothing. */
#ifndef HORAE_STORE_H
#define HORAE_STORE_H

#include <horae/group.h>
#include <horae/job.h>

HORAE_BEGIN_API

/* The largest size, in bytes, of each part of a job. A kind, a key, an order and a group must be
 * UTF-8, and must not be empty. */
#define HORAE_STORE_MAX_KIND 200
#define HORAE_STORE_MAX_KEY 1000
#define HORAE_STORE_MAX_ORDER 500
#define HORAE_STORE_MAX_GROUP 500
#define HORAE_STORE_MAX_PAYLOAD 16777216
#define HORAE_STORE_MAX_SAVED 65536

typedef struct horae_store horae_store;

/* Options for opening a store. Zero is the default for every field. */
typedef struct horae_store_options {
    /* The scheduler on which handlers run. NULL: this store runs no jobs, but can still put, cancel
     * and list them. */
    horae_scheduler *scheduler HORAE_ZERO_;
    /* The most jobs that this store has in progress at once; 0: 16. */
    unsigned concurrency HORAE_ZERO_;
    /* How long a lease lasts, and so how soon the jobs of a process that has died run elsewhere;
     * 0: 30 s. It must be from 100 ms to a day. */
    horae_duration lease HORAE_ZERO_;
    /* If true, the open fails rather than create the database or horae's tables. */
    bool must_exist HORAE_ZERO_;
    /* Called with `context` and a one-line message that says why a call failed, or what went wrong
     * in the background. Each spell of trouble with the database is reported only once. The
     * function must be brief, because it may run on the thread that renews the leases. NULL: the
     * message goes to the log (see horae_set_log). */
    void (*on_error)(void *context, const char *message) HORAE_ZERO_;
    void *context HORAE_ZERO_;
    /* How long this store's runs stay in the history; 0: 7 days. If it is negative, runs are not
     * recorded. */
    horae_duration keep_history HORAE_ZERO_;
    /* If true, the history also records the successful runs of one-off jobs. */
    bool record_successes HORAE_ZERO_;
    /* If true, the open refuses tables of an older format instead of migrating them. Use it in a
     * tool that must not stop the replicas of an older version, as a migration would. */
    bool keep_format HORAE_ZERO_;
    char padding_[6] HORAE_ZERO_;
    uint64_t reserved[6] HORAE_ZERO_; /* must be zero */
} horae_store_options;

/* What a put does if a job of the same kind already has the new job's key. If that job is dead, it
 * is always replaced. */
typedef enum {
    /* If the old job is waiting, the new job replaces it. If the old job is running, the new job
     * runs after it. */
    HORAE_PUT_REPLACE = 0,
    /* The old job, waiting or running, stays as it is. The new job is not stored. */
    HORAE_PUT_KEEP,
    /* If the old job is waiting, it gets the new payload and nothing else. It keeps its id, its
     * time, its attempts and its place in the queue. If the old job is running, the new job runs
     * after it. A recurring job cannot be put this way. */
    HORAE_PUT_UPDATE,
} horae_if_present;

/* A job to put in a store. Only `kind` is required.
 *
 * At most one of `delay`, `at`, `cron` and `period` may be set. With none, the job is due now. A
 * job with a `cron` or a `period` is recurring, and each time at which it should run is called a
 * slot. Any other job is one-off. Times are rounded up to the microsecond. */
typedef struct horae_stored_job {
    const char *kind HORAE_ZERO_; /* selects the handler: see horae_store_handle */
    /* An optional name for the job, which is unique within its kind. A recurring job needs one. */
    const char *key HORAE_ZERO_;
    /* The bytes to store for the handler. `size` says how many there are. */
    const void *payload HORAE_ZERO_;
    size_t size HORAE_ZERO_;
    horae_duration delay HORAE_ZERO_;  /* run once, after this delay */
    horae_wall_time at HORAE_ZERO_;    /* run once, at this time */
    const char *cron HORAE_ZERO_;      /* run at each fire time of this cron expression */
    const char *zone HORAE_ZERO_;      /* the time zone of `cron`; NULL: UTC */
    horae_duration period HORAE_ZERO_; /* run now, and then at this fixed rate */
    horae_if_present if_present HORAE_ZERO_;
    /* From -2 to 2. Among the jobs that are due, one with a higher priority starts first. */
    short priority HORAE_ZERO_;
    /* If true, the job waits until every other job of its group is gone, not counting those that
     * are `last` too. A dead job still counts. In an empty group there is nothing to wait for, so
     * put this job together with the group's first job, or later. It needs a `group`, and cannot
     * recur or have an `order`. */
    bool last HORAE_ZERO_;
    /* Jobs that have the same text here run one at a time, in the order they were put, whatever
     * their kinds. The first job holds up the rest until it succeeds, dies or is cancelled. A
     * recurring job cannot have an order. */
    const char *order HORAE_ZERO_;
    /* Names a set of jobs, such as those of one host, tenant or import. A group can be limited,
     * paused, and waited for with `last`. It may have jobs of several kinds. */
    const char *group HORAE_ZERO_;
    /* If not NULL, the put writes the job's id here. It writes 0 if the put failed, or if
     * HORAE_PUT_KEEP kept another job. */
    uint64_t *id HORAE_ZERO_;
#if UINTPTR_MAX == UINT32_MAX
    uint32_t padding_[3] HORAE_ZERO_;
#endif
} horae_stored_job;

/* The state of a stored job. A dead job has given up, and stays until it is retried, removed or
 * replaced. */
typedef enum {
    HORAE_STORED_WAITING = 0,
    HORAE_STORED_RUNNING,
    HORAE_STORED_DEAD,
} horae_stored_state;

/* A job as the store has it. Handlers, hooks and the calls that list jobs get this. */
typedef struct {
    uint64_t id; /* no other job will ever have this id */
    /* The job as it was put, but `delay`, `at`, `if_present` and `id` are zero. The payload is
     * aligned for any type, and a zero byte follows it. */
    horae_stored_job job;
    horae_stored_state state;
    /* When the job is due. In a list, a running job has the end of its lease here instead. */
    horae_wall_time due;
    /* How many attempts have failed. For a recurring job, only those at the current slot count. */
    unsigned attempts;
    /* What the job's last attempt returned. */
    int last_error;
    const char *reason; /* why the job is dead; NULL if it is not */
    /* What the last failed attempt gave to horae_run_explain; may be NULL. */
    const char *explanation;
    /* What horae_run_save last stored before this attempt. It is aligned for any type, and a zero
     * byte follows it. NULL if there is nothing. */
    const void *saved;
    size_t saved_size;
#if UINTPTR_MAX == UINT32_MAX
    uint32_t padding_[3];
#endif
    /* How many slots in a row a recurring job has given up. It is filled in only in a list. */
    uint64_t streak;
} horae_stored_info;

/* How many jobs of one kind are in each state. */
typedef struct {
    const char *kind;
    uint64_t waiting, running, dead;
    /* The earliest due time of a waiting job, which may be in the future. 0 if no job is
     * waiting. */
    horae_wall_time oldest_due;
    uint64_t reserved[4];
} horae_stored_count;

/* Registers `task` as the handler for the jobs whose kind is `task.name`. From now on the store
 * claims those jobs when they are due, and calls `task.fn` for each on its scheduler. The function
 * gets its job from horae_run_stored.
 *
 * A one-off job that succeeds is deleted. A job that fails is retried until its retry policy gives
 * up. A one-off job then stays in the table as dead, and a recurring job goes on to its next slot.
 * In both cases the scheduler's failure hook is called once the failure is in the table. It is not
 * called for an attempt that will be retried. The hook runs on a worker, or on the store's thread
 * if the store is closing or the scheduler refuses the work.
 *
 * `options` may be NULL. It may set only `retry`, `run_timeout`, `jitter`, `seed`, `late` and
 * `group`. The group must outlive the store. If `retry` is NULL, or a field of it is zero, the
 * store's default applies: 25 attempts, with waits that grow from 1 s to 1 h. A recurring job stops
 * retrying a slot when its next slot comes, unless you set `max_attempts` or the late rule is
 * HORAE_LATE_CATCH_UP. A run that is asked to stop and returns non-zero uses no attempt, unless it
 * was stopped by a timeout.
 *
 * A result that a run sets is discarded. If a job is cancelled or loses its lease, the run's stop
 * hook (see horae_run_on_stop) is called on the store's thread, and so must be brief. The store
 * claims only as many jobs as the scheduler and the group can start, and prefetches a few more
 * while jobs end quickly.
 *
 * The task's `finished` and `cleanup` are called once, when the store closes, and not for each job.
 * Returns HORAE_INVALID if the store has no scheduler, the kind already has a handler, or the task
 * or the options are bad. */
HORAE_MUST_CHECK horae_status horae_store_handle(horae_store *store, horae_task task,
                                                 const horae_job_options *options);

/* Returns the stored job that a handler is running. It is valid until the run ends. Returns NULL if
 * `run` is not a run of a stored job. */
const horae_stored_info *horae_run_stored(const horae_run *run);

/* In one of the scheduler's hooks, returns the stored job that `run` describes. It is valid until
 * the hook returns. Returns NULL if `run` describes any other task. The failure hook sees the job
 * as it is after the failure: either dead, with its `reason`, or waiting for its next slot. */
const horae_stored_info *horae_run_info_stored(const horae_run_info *run);

/* Saves a handler's progress with its job: `size` bytes, at most 64 KiB, which replace any that
 * were saved before. A size of 0 clears them. Later attempts at this job find them in the `saved`
 * field of horae_run_stored, even after a crash or a horae_store_retry. A recurring job keeps them
 * only for the current slot. Saving uses no attempt.
 *
 * On HORAE_OK the bytes are on disk. HORAE_TOO_LATE means that the job's lease was lost, so the
 * handler should stop. Returns HORAE_INVALID if there are too many bytes, or `run` is not a run of
 * a stored job. The call uses the store's own connection, so make it outside your own
 * transactions. */
HORAE_MUST_CHECK horae_status horae_run_save(horae_run *run, const void *bytes, size_t size);

/* Stores `count` jobs, either all of them or none. The effect is that of putting them one by one.
 * On HORAE_OK they are on disk. The store keeps no pointer into `jobs`. Returns HORAE_INVALID if
 * any job breaks the rules of horae_stored_job.
 *
 * If another job of the kind already has a job's key, `if_present` says what happens. A job that
 * replaces another gets a new id, and goes to the back of its `order`. If both jobs are already
 * due, the new one keeps the old one's due time, and so its place in the queue. A job that is put
 * to run after a running job does not appear in lists until that run has ended.
 *
 * If you put a recurring job again with the same schedule, priority and group, only its payload is
 * updated. So a program can put its recurring jobs each time it starts. If any of the three has
 * changed, a slot that was already due still runs. Returns HORAE_INVALID if a one-off job would
 * replace or update a recurring one. */
HORAE_MUST_CHECK horae_status horae_store_put(horae_store *store, const horae_stored_job jobs[],
                                              size_t count);

/* Makes `jobs` the only recurring jobs of `kind`. In one commit, it puts them as horae_store_put
 * does, and cancels the kind's other recurring jobs. With a `count` of 0 it cancels them all.
 * Returns HORAE_INVALID if one of `jobs` is of another kind, or does not recur. */
HORAE_MUST_CHECK horae_status horae_store_set_schedules(horae_store *store, const char *kind,
                                                        const horae_stored_job jobs[],
                                                        size_t count);

/* horae_store_pause keeps the jobs of a kind or a group from starting for `duration`, which may be
 * HORAE_FOREVER. It never shortens a pause that is in force, and a duration of 0 or less does
 * nothing. horae_store_resume ends the pause. Pass either `kind` or `group`, and NULL for the
 * other; anything else is HORAE_INVALID.
 *
 * A pause is stored in the database, and holds for all replicas. Jobs that wait for it use no
 * attempt. It is checked when a job is claimed, so a job that a replica has already claimed can
 * still start. */
HORAE_MUST_CHECK horae_status horae_store_pause(horae_store *store, const char *kind,
                                                const char *group, horae_duration duration);
HORAE_MUST_CHECK horae_status horae_store_resume(horae_store *store, const char *kind,
                                                 const char *group);

/* Limits how many jobs of a kind or a group run at once, and how often they start. Pass either
 * `kind` or `group`, and NULL for the other. The fields of `limits` are as in horae_group_options,
 * except that a `burst` of 0 means as many starts as fit in 50 ms, and at least one. NULL removes
 * the limits. Setting the same limits again changes nothing, so every replica may set them each
 * time it starts.
 *
 * Limits are stored in the database, and hold across all replicas together. Jobs that wait for them
 * use no attempt. They are checked when a job is claimed, so a job that a replica has already
 * claimed still starts. The jobs of a process that has died count against a limit until their
 * leases end. */
HORAE_MUST_CHECK horae_status horae_store_set_limits(horae_store *store, const char *kind,
                                                     const char *group, const horae_limits *limits);

/* Deletes the job that has this kind and key, even a dead one, and any job that was put to run
 * after it. If the job is running, it is asked to stop no later than the next renewal of its lease,
 * and does not run again. Returns HORAE_TOO_LATE if there is no such job. */
horae_status horae_store_cancel(horae_store *store, const char *kind, const char *key);

/* Makes the dead or waiting job that has this id due now, and resets its count of attempts. Returns
 * HORAE_TOO_LATE if there is no such job, or it is running. */
horae_status horae_store_retry(horae_store *store, uint64_t id);

/* Deletes the job that has this id, whatever its state. If the job is running it loses its lease,
 * and a job that was put to run after it is deleted too. Returns HORAE_TOO_LATE if there is no such
 * job. */
horae_status horae_store_remove(horae_store *store, uint64_t id);

/* Counts the jobs of each kind by state. `*counts` gets an array of `*count` rows, one for each
 * kind that has jobs, in order of name. The array and its strings are one block, which the caller
 * frees with free(). */
HORAE_MUST_CHECK horae_status horae_store_counts(horae_store *store, horae_stored_count **counts,
                                                 size_t *count);

/* Lists up to `limit` jobs whose ids are above `after`, in order of id. A NULL `kind` selects all
 * kinds, and a `limit` of 0 lists nothing. `*jobs` gets an array of `*count` jobs. The array, its
 * strings and its payloads are one block, which the caller frees with free(). */
HORAE_MUST_CHECK horae_status horae_store_jobs(horae_store *store, const char *kind, uint64_t after,
                                               size_t limit, horae_stored_info **jobs,
                                               size_t *count);

/* A run that has ended, as the history records it. */
typedef struct {
    uint64_t id;    /* the job's id */
    uint64_t lease; /* a number that no other run of that job has */
    const char *kind, *key, *order, *group;
    /* The slot of a recurring job's run; for a cron job, what horae_run_slot gave. 0 for a one-off
     * job. */
    horae_wall_time slot;
    horae_wall_time due, started;
    horae_wall_time ended; /* if the lease was lost, when a replica noticed that */
    unsigned attempt;
    horae_status outcome; /* HORAE_OK, HORAE_FAILED, or HORAE_INTERRUPTED for a lost lease */
    int error;
    const char *explanation; /* may be NULL */
    uint64_t reserved[4];
} horae_stored_run;

/* Selects the jobs, or the runs, that match every field that is set. A field that is zero matches
 * everything, and so does a NULL filter. Setting a field that is only for jobs in a search for
 * runs, or the reverse, is HORAE_INVALID. */
typedef struct horae_store_filter {
    const char *kind HORAE_ZERO_;
    const char *key HORAE_ZERO_;
    const char *order HORAE_ZERO_;
    const char *group HORAE_ZERO_;
    uint64_t id HORAE_ZERO_;
    /* The states to select, as a mask of bits such as 1 << HORAE_STORED_DEAD. Only for jobs. */
    unsigned states HORAE_ZERO_;
    int error HORAE_ZERO_;    /* a job's `last_error`, or a run's `error` */
    size_t limit HORAE_ZERO_; /* select at most this many, from the start; 0: no limit */
    /* To get the next page of runs, point this at the last run of the page before. Only for
     * runs. */
    const horae_stored_run *after_run HORAE_ZERO_;
    /* To get the next page of jobs, set this to the last id of the page before. Only for jobs. */
    uint64_t after HORAE_ZERO_;
    /* If true, each job's `payload` and `saved` are not read, and are NULL. Their sizes are still
     * reported. */
    bool without_payloads HORAE_ZERO_;
    /* If true, selects only recurring jobs. Only for jobs. */
    bool recurring HORAE_ZERO_;
    /* If true, `error` must match even when it is 0. */
    bool exact_error HORAE_ZERO_;
    char padding_[5] HORAE_ZERO_;
    /* With `without_payloads`, still read up to this many bytes from the start of each payload into
     * `payload`. */
    size_t preview HORAE_ZERO_;
    /* horae_store_retry_all and horae_store_remove_all call this after each commit, with `context`
     * and the number of jobs that they have changed so far. */
    void (*progress)(void *context, size_t count) HORAE_ZERO_;
    void *context HORAE_ZERO_;
#if UINTPTR_MAX == UINT32_MAX
    uint32_t more_padding_[3] HORAE_ZERO_;
#endif
    uint64_t reserved[5] HORAE_ZERO_; /* must be zero */
} horae_store_filter;

/* Lists the jobs that match `filter`, in order of id. `*jobs` gets an array of `*count` jobs. The
 * array and all that it points to are one block, which the caller frees with free(). */
HORAE_MUST_CHECK horae_status horae_store_find(horae_store *store, const horae_store_filter *filter,
                                               horae_stored_info **jobs, size_t *count);

/* Lists the recorded runs that match `filter`, newest first. `*runs` gets an array of `*count`
 * runs. The array and its strings are one block, which the caller frees with free().
 *
 * The history records each failed attempt, each lost lease and each run of a recurring job. It
 * records other successes only if the store has `record_successes`. A run stays for `keep_history`,
 * but only about 10,000 runs are kept for each kind. */
HORAE_MUST_CHECK horae_status horae_store_history(horae_store *store,
                                                  const horae_store_filter *filter,
                                                  horae_stored_run **runs, size_t *count);

/* These do what horae_store_retry and horae_store_remove do, to each job that matches `filter`. If
 * the filter has no `states`, they change only dead jobs. A `limit` selects the jobs with the
 * lowest ids. They change no job twice. They leave alone the jobs that are put during the call,
 * with one exception: removing a running job also removes a job that was put to run after it.
 * Removal starts with the newest job. Otherwise, removing the first job of an `order` would let the
 * next one start before it was removed too.
 *
 * They commit the change a part at a time, so that they do not delay the renewal of any lease, and
 * they may take longer than other calls. If the call fails, the parts that it has committed stay.
 * If `count` is not NULL it gets the number of jobs that were changed, even after a failure. */
horae_status horae_store_retry_all(horae_store *store, const horae_store_filter *filter,
                                   size_t *count);
horae_status horae_store_remove_all(horae_store *store, const horae_store_filter *filter,
                                    size_t *count);

/* A summary of the jobs of one kind. Each job is in exactly one of the six counts, from `due` to
 * `dead`. */
typedef struct {
    const char *kind;
    uint64_t due;      /* jobs that need only a worker, or room under a limit or a rate */
    uint64_t future;   /* jobs whose time has not come, and that have not failed */
    uint64_t retrying; /* jobs that have failed, and whose next attempt is not yet due */
    /* Jobs that are behind another in their order. Also jobs that are due, but are paused, or are
     * `last` and wait for their group. */
    uint64_t blocked;
    uint64_t running; /* jobs with a live lease; once its lease ends, a job counts as due */
    uint64_t dead;
    /* The longest time for which any job has been due. Paused jobs count, but jobs that wait for
     * other jobs do not. */
    horae_duration oldest_wait;
    uint64_t replicas; /* how many live replicas handle this kind */
    uint64_t reserved[4];
} horae_stored_kind;

/* Summarises each kind. `*kinds` gets an array of `*count` rows, in order of name. The array and
 * its strings are one block, which the caller frees with free().
 *
 * A kind has a row if it has jobs, limits, a pause, a live replica, runs in the history, or runs in
 * the last day. So a kind whose jobs have all finished is listed too. The call reads indexes, and
 * is quicker than horae_store_counts. If there are more than 10,000 new orders that no replica has
 * looked at yet, the first job of each order beyond that number is counted as blocked. */
HORAE_MUST_CHECK horae_status horae_store_kinds(horae_store *store, horae_stored_kind **kinds,
                                                size_t *count);

/* A rule: the pause and the limits of one kind or one group. */
typedef struct {
    const char *kind, *group;     /* what the rule is for; the other is NULL */
    horae_wall_time paused_until; /* 0 if it is not paused; INT64_MAX if paused until resumed */
    horae_limits limits;
    uint64_t reserved[4];
} horae_stored_rule;

/* Lists the rules that are in force: first those of kinds and then those of groups, each in order
 * of name. `*rules` gets an array of `*count` rules. The array and its strings are one block, which
 * the caller frees with free(). */
HORAE_MUST_CHECK horae_status horae_store_rules(horae_store *store, horae_stored_rule **rules,
                                                size_t *count);

/* Why a job is waiting. `until`, `job` and `limit` are fields of horae_stored_wait. */
typedef enum {
    HORAE_WAITS_FOR_TIME = 0, /* the job is not due before `until` */
    HORAE_WAITS_FOR_ORDER,    /* the job is behind `job`, which is first in its order */
    /* The job is `last`, and its group has other jobs. `job` is one of them: a dead one, if there
     * is any. */
    HORAE_WAITS_FOR_MEMBERS,
    /* A pause holds the job, and ends at `until`. That is INT64_MAX if the pause lasts until it is
     * resumed. */
    HORAE_WAITS_FOR_PAUSE,
    HORAE_WAITS_FOR_LIMIT,   /* only `limit` jobs may run at once, and that many are running */
    HORAE_WAITS_FOR_RATE,    /* a rate allows no start before `until` */
    HORAE_WAITS_FOR_REPLICA, /* no live replica handles the job's kind */
} horae_wait_cause;

/* One reason why a job is waiting. */
typedef struct {
    horae_wait_cause cause;
    bool of_group; /* true if the pause, limit or rate is the group's, and not the kind's */
    horae_wall_time until;
    uint64_t job, limit;
    uint64_t reserved[4];
} horae_stored_wait;

/* Lists every reason why the job with this id is waiting now, in the order of horae_wait_cause. The
 * list is empty if the job needs only a free worker, or if no waiting job has that id. `*waits`
 * gets an array of `*count` reasons, which the caller frees with free(). */
HORAE_MUST_CHECK horae_status horae_store_waits(horae_store *store, uint64_t id,
                                                horae_stored_wait **waits, size_t *count);

/* A summary of the dead jobs that have the same kind and the same `last_error`. */
typedef struct {
    const char *kind;
    int error;
    uint64_t count;
    uint64_t id;                      /* the id of one of these jobs, as an example */
    const char *reason, *explanation; /* that job's; either may be NULL */
    uint64_t reserved[4];
} horae_stored_error;

/* Counts the dead jobs by kind and error. A NULL `kind` selects all kinds. `*errors` gets an array
 * of `*count` rows, with the largest count first. The array and its strings are one block, which
 * the caller frees with free().
 *
 * To select the jobs of one row in a horae_store_filter, set `kind`, `error` and `exact_error`. */
HORAE_MUST_CHECK horae_status horae_store_errors(horae_store *store, const char *kind,
                                                 horae_stored_error **errors, size_t *count);

/* Totals for the runs of one kind that ended within one `step` of horae_store_tallies. A run's wait
 * is the time from when its job was due until it started. */
typedef struct {
    const char *kind;
    horae_wall_time start; /* when the step begins; a multiple of its length */
    uint64_t runs, failures;
    horae_duration total_wait, longest_wait, total_run, longest_run;
    uint64_t reserved[4];
} horae_stored_tally;

/* Sums the runs that ended in each `step` of time, from the minute that contains `since` onwards. A
 * NULL `kind` selects all kinds, each with rows of its own. `step` must be one or more whole
 * minutes, or the call returns HORAE_INVALID.
 *
 * `*tallies` gets an array of `*count` rows, in order of time and then of kind. A step with no runs
 * has no row. The array and its strings are one block, which the caller frees with free(). Replicas
 * write their totals about once a minute, and those are kept for a day. */
HORAE_MUST_CHECK horae_status horae_store_tallies(horae_store *store, const char *kind,
                                                  horae_wall_time since, horae_duration step,
                                                  horae_stored_tally **tallies, size_t *count);

/* A replica, which is an open store with handlers, and one of the kinds that it handles. */
typedef struct {
    uint64_t id; /* identifies the replica, and is the same in each of its rows */
    const char *kind, *host;
    uint64_t pid;
    /* When the replica got its first handler, and when it last reported that it was alive. */
    horae_wall_time since, seen;
    uint64_t reserved[4];
} horae_stored_replica;

/* Lists the live replicas, oldest first, with a row for each kind that a replica handles. A replica
 * that was killed stays in the list for up to three minutes. `*replicas` gets an array of `*count`
 * rows. The array and its strings are one block, which the caller frees with free(). */
HORAE_MUST_CHECK horae_status horae_store_replicas(horae_store *store,
                                                   horae_stored_replica **replicas, size_t *count);

/* Closes and frees the store. It stops claiming jobs, and returns to the table those that it has
 * claimed but not started. It waits up to `grace` for the runs in progress. It then asks the
 * remaining runs to stop, waits for them to return, and returns their unfinished jobs to the table.
 * Once this call has begun, only the store's handlers may begin a call on the store. It is best to
 * close a store before you destroy its scheduler, but the other order is safe too.
 *
 * If a job has finished but its row is locked, the store waits for the row within `grace`, and for
 * at most one lease. A database that does not answer can add about thirty seconds. A job whose
 * outcome could not be written runs again when its lease ends.
 *
 * If one of the store's handlers calls this, it returns without waiting, and the close finishes
 * later. NULL is ignored. */
void horae_store_close(horae_store *store, horae_duration grace);

HORAE_END_API

#endif
