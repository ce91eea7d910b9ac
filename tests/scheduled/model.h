/* A scheduler with one worker, too simple to be wrong. Time is whole seconds and passes one second
 * at a time, and each job has a list of the ticks that have fallen due. A group is a line of
 * numbered tickets. It uses only the library's
 * enums. model_test.c holds the real one to it. */
#ifndef HORAE_TESTS_SCHEDULED_MODEL_H
#define HORAE_TESTS_SCHEDULED_MODEL_H

#include <horae/horae.h>

#define MODEL_NEVER INT64_MAX
#define MODEL_NONE INT64_MIN

enum { MODEL_JOBS = 24, MODEL_SCRIPT = 16, MODEL_TICKS = 1 << 13, MODEL_STARTS = 1 << 15 };
enum { MODEL_WEEK = 140 };

/* What one run does. */
typedef struct {
    int64_t takes;
    bool defers; /* instead of taking time, it ends with a promise: see DO_FINISH */
    int error;
    bool no_retry;
    int64_t retry_after; /* 0: it does not ask */
    bool snoozes;        /* it asks with horae_run_snooze */
} model_act;

typedef struct {
    const char *text; /* whose slots are the multiples of `every` */
    int64_t every;
    bool fixed_time;
} model_cron;

/* The host has the limit and the rate. The customers are ordered, and inside the host. */
typedef enum { NO_GROUP, HOST, CUSTOMER_A, CUSTOMER_B, MODEL_GROUPS } model_group;

typedef struct {
    unsigned limit, burst;
    int64_t interval;
} model_host;

typedef struct {
    horae_trigger trigger;
    horae_late late;
    horae_failure failure;
    int64_t first; /* the delay, or a run-at job's wall time */
    int64_t period;
    const model_cron *cron;
    int64_t max_runs, after, until; /* 0: none */
    int64_t closed;                 /* `skip` refuses this many seconds in each MODEL_WEEK */
    model_group group;
    unsigned max_attempts; /* 0: no retry policy */
    int64_t backoff;       /* doubles */
    int64_t total_timeout, run_timeout;
    model_act script[MODEL_SCRIPT]; /* its runs go round this */
} model_spec;

typedef enum {
    DO_ADD,
    DO_ADVANCE,
    DO_JUMP,
    DO_SUSPEND,
    DO_SET_WALL,   /* by `amount` */
    DO_RUN_DUE,    /* at most `amount` runs */
    DO_PAUSE_HOST, /* for `amount`, which may be MODEL_NEVER */
    DO_RESUME_HOST,
    DO_LIMIT_HOST, /* to `amount` runs at once */
    DO_PAUSE,
    DO_RESUME,
    DO_RUN_NOW,
    DO_SET_PERIOD,
    DO_SET_CRON,
    DO_RESCHEDULE,
    DO_FINISH, /* a deferred run's promise: as its act says or, if `amount` is 0, by dropping it */
    DO_END,
    DO_CANCEL,
    MODEL_VERBS,
} model_verb;

typedef struct {
    model_verb verb;
    int job;
    int64_t amount;
    const model_spec *spec; /* to add */
    const model_cron *cron; /* to set */
} model_command;

typedef struct {
    int64_t job, time, slot, missed, attempt;
} model_start;

/* What the seeds must reach between them. */
#define MODEL_CASES(X)              \
    X(RUN_BEHIND_ANOTHER_JOB)       \
    X(RUN_OUT_OF_TURN)              \
    X(RUN_WHILE_PAUSED)             \
    X(RUN_CUT_SHORT)                \
    X(RUN_OF_A_MOVED_SLOT)          \
    X(RUN_OF_A_KEPT_SLOT)           \
    X(TICK_TIED_WITH_RUN_NOW)       \
    X(TICKS_MERGED)                 \
    X(TICKS_CAUGHT_UP)              \
    X(TICKS_SKIPPED_FOR_THE_NEXT)   \
    X(TICKS_SKIPPED_FOR_AGE)        \
    X(TICKS_SKIPPED_AFTER_A_RUN)    \
    X(TICKS_DROPPED_BY_RESUME)      \
    X(DUE_TICK_MET_A_NEW_PERIOD)    \
    X(SENT_TO_THE_BACK)             \
    X(RETRY_BROUGHT_FORWARD)        \
    X(RETRY_MOVED)                  \
    X(RETRY_HELD_UP_TOO_LONG)       \
    X(RETRY_OUT_OF_TIME)            \
    X(RETRY_OUT_OF_ATTEMPTS)        \
    X(RETRY_ACROSS_A_CORRECTION)    \
    X(FAILURE_ENDED_A_SERIES)       \
    X(FAILURES_IN_A_STREAK)         \
    X(ENDED_DURING_A_RUN)           \
    X(CANCELLED_DURING_A_RUN)       \
    X(SLOTS_PASSED_IN_A_SUSPEND)    \
    X(SLOTS_PASSED_IN_A_SET)        \
    X(CORRECTED_FORWARD)            \
    X(CORRECTED_BACK)               \
    X(SECOND_BACKLOG_AT_A_SET)      \
    X(SECOND_BACKLOG_AT_A_NEW_CRON) \
    X(RUN_BETWEEN_TWO_BACKLOGS)     \
    X(FIXED_TIME_NOT_REPEATED)      \
    X(SLOT_NOT_RUN_TWICE)           \
    X(DUE_RUN_AT_PUT_OFF)           \
    X(ENDED_BY_MAX_RUNS)            \
    X(ENDED_BY_UNTIL)               \
    X(ENDED_WITHOUT_A_RUN)          \
    X(NO_SLOT_TO_ADD)               \
    X(SLOTS_OWED_FROM_THE_START)    \
    X(SLOT_NOT_AFTER_THE_START)     \
    X(SLOT_REFUSED)                 \
    X(SLOT_REFUSED_IN_A_BACKLOG)    \
    X(NEXT_RUN_PAST_A_REFUSED_SLOT) \
    X(MOVE_PAST_A_REFUSED_SLOT)     \
    X(CALLED_IN_THE_LAST_RUN)       \
    X(NO_RUN_IN_SIGHT)              \
    X(SAME_CRON_SET_AGAIN)          \
    X(NEW_CRON_REFUSED)             \
    X(NEW_CRON_MET_A_DUE_SLOT)      \
    X(NEW_CRON_MET_A_RETRY)         \
    X(RUN_BESIDE_A_DEFERRED_ONE)    \
    X(DEFERRED_RUN_RETRIED)         \
    X(DEFERRED_RUN_TIMED_OUT)       \
    X(DEFERRED_RUN_CANCELLED)       \
    X(PROMISE_DROPPED)              \
    X(WAITED_FOR_A_TURN)            \
    X(WAITED_BEHIND_A_RETRY)        \
    X(WAITED_FOR_A_PERMIT)          \
    X(WAITED_FOR_THE_RATE)          \
    X(STARTED_IN_A_BURST)           \
    X(WAITED_FOR_A_PAUSE)           \
    X(RECALLED_AT_THE_GATE)         \
    X(SNOOZED)                      \
    X(SNOOZED_WITH_NO_ATTEMPT_LEFT) \
    X(PUT_OFF_AT_THE_GATE)          \
    X(ENDED_AT_THE_GATE)

typedef enum {
#define X(name) name,
    MODEL_CASES(X)
#undef X
        MODEL_CASE_COUNT
} model_case;

extern int model_reached[MODEL_CASE_COUNT];

typedef struct {
    int64_t slot; /* on the wall clock, for a cron or run-at job */
    int64_t due;  /* monotonic */
    int kept;     /* the number of the change of clock or cron at which it was due; or 0 */
} model_tick;

typedef struct {
    const model_spec *spec;
    int64_t period;
    const model_cron *cron;

    model_tick *ticks; /* due and not yet served, oldest first */
    int tick_count;
    int changes;      /* of the clock or its cron, so far */
    int64_t next;     /* the first second of its own clock that may hold another tick */
    int64_t last;     /* the slot or tick last served, or when a fixed delay's run ended */
    int64_t highest;  /* the latest slot served or kept since the last correction */
    model_tick moved; /* a slot that was rescheduled; due MODEL_NEVER if there is none */
    int64_t asked;    /* when run_now was called */
    bool paused, ending, cancelled;
    bool in_last_run; /* nothing could follow the run in progress, and that is final */
    bool deferred;    /* a run is in progress, and has left the worker */
    bool at_gate;     /* the worker has seen that it is due, and it has yet to start */

    model_start run;  /* the latest */
    int64_t retry_at; /* MODEL_NONE unless it is between attempts */
    int64_t give_up;
    int64_t times_out; /* the latest run does */
    int64_t serial;    /* of that run, among all jobs' */

    /* Tickets, as in a shop: the lowest is served first. 0: it has none. */
    int64_t turn_ticket, host_ticket;
    int64_t gate_place; /* its `place` as it came to the gate */

    int64_t place;      /* the worker takes the lowest; of equals, the job that was added first */
    bool held_back;     /* until the next run_due */
    int64_t back, busy; /* when it last went to the back, and its runs' time since */

    horae_status outcome; /* HORAE_TIMED_OUT until it is done */
    int error, runs, failed_ticks, streak;
    int64_t ticks_run, missed, failures;
} model_job;

/* Starts zeroed but for the first three. */
typedef struct {
    bool caller_driven;
    int64_t wall;
    model_host host;

    int64_t now;
    model_job jobs[MODEL_JOBS];
    int job_count;
    model_job *running;
    int64_t run_ends, serials;
    int64_t tickets;      /* drawn so far */
    int64_t owing;        /* seconds that must pass to earn the host's starts so far */
    int64_t paused_until; /* of the host; 0 once it is resumed, or a run has started since */
    model_start *starts;  /* during the latest command */
    int start_count;
} model;

/* Returns what the library's call should. */
horae_status model_do(model *self, model_command command);

/* What horae_future_delay should say, in seconds, or MODEL_NEVER. */
int64_t model_delay(const model *self, const model_job *job);

bool model_is_running(const model *self, const model_job *job);

/* Whether the job has no tick left to run. */
bool model_is_spent(const model_job *job);

/* The calendar that `skip` follows. */
bool model_is_closed(const model_spec *spec, int64_t slot);

#endif
