/* The ledger: a record of every task, kept by the task's own callbacks and by the threads that race
 * to change it, and checked against the library's promises.
 *
 * Its atomics are relaxed wherever they can be, and what the library must order is not atomic at
 * all, so that the ledger hides no race from ThreadSanitizer. */
#ifndef HORAE_TESTS_STRESS_LEDGER_H
#define HORAE_TESTS_STRESS_LEDGER_H

#include "tests/support/support.h"

#define PEEK(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define POKE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)
#define ADD(object, amount) atomic_fetch_add_explicit(&(object), amount, memory_order_relaxed)

/* Any thread. A broken promise prints the seed and the round, and ends the process. */
#define REQUIRE(condition) ((condition) ? (void)0 : violation(__FILE__, __LINE__, #condition))
_Noreturn void violation(const char *file, int line, const char *what);

/* ---- a round: one pool, from creation to destruction ---- */

typedef enum { CLOSE_NEVER, CLOSE_SHUTDOWN, CLOSE_SHUTDOWN_NOW, CLOSE_TAKE_BACK, CLOSINGS } closing;

typedef enum { DESTROY_OUTSIDE, DESTROY_IN_TASK, DESTROY_IN_CLEANUP, DESTRUCTIONS } destruction;

typedef struct {
    uint64_t submits; /* how many to attempt */
    horae_queue_kind queue;
    horae_rejection rejection;
    destruction destruction;
    bool timed, manual, driven, bounded;
    bool grows; /* a scheduler with no stated number of threads */
    bool brisk; /* mostly the cheap verbs */
} round_plan;

typedef struct {
    round_plan plan;
    unsigned core, max, capacity;
    bool blocks_for_ever; /* so tasks must not submit: all the workers could block */
    bool has_batches;     /* which hide what was accepted, so the stats have only bounds */
    bool has_run_hooks;   /* which alone show when a run started, for checking rates */
    closing closing;

    horae_clock *clock;
    horae_scheduler *scheduler;
    horae_executor *pool;
    horae_cron *cron;

    atomic_bool closing_began, terminated;
    _Atomic int64_t highest_wall; /* before any step back */
    atomic_uint_fast64_t attempts, accepted, refused, batches;
    atomic_uint_fast64_t completed, failed, cancelled, maybe_cancelled;
    atomic_uint_fast64_t runs, failed_runs, maybe_failed_runs;
    atomic_int entries, results; /* not yet freed */
} round_state;

extern round_state this_round;
extern atomic_uint_fast64_t submits_attempted; /* in all rounds: the watchdog's sign of life */

/* Plays a round, and returns how many tasks were accepted. */
uint64_t play_round(round_plan plan, uint64_t seed);
void describe_round(void);

/* No call on the pool may start once destroy has, so each is made between these two. */
bool borrow_pool(void);
void return_pool(void);
void close_pool(void);
void destroy_pool(void);

/* ---- chance, and time ---- */

void seed_thread(uint64_t seed);
uint64_t roll_seed(void);
unsigned roll(unsigned sides);
bool one_in(unsigned sides);
horae_duration soon(void);
int64_t now_ns(void);

/* ---- entries ---- */

typedef enum {
    ONE_SHOT,
    RUN_AT,
    CONTINUATION,
    RETRY,
    FIXED_RATE,
    FIXED_DELAY,
    CRON,
    PROMISE, /* from here on there is no task */
    ALL,
    ANY
} entry_kind;

typedef struct group_record group_record;

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): by who writes it */
    /* Fixed before the task is handed over. */
    entry_kind kind;
    uint64_t seed;
    bool off_pool;  /* an inline continuation or a future task */
    bool in_batch;  /* and so perhaps never accepted */
    bool forgotten; /* it has no future, so its cleanup frees it */
    bool lingers;   /* it may not end unless it is cancelled */
    bool has_limit; /* a run timeout */
    bool jams, skips;
    bool snoozes;  /* in its first run */
    bool is_plain; /* a RETRY with no policy, which runs again only by snoozing */
    int64_t created, period, until;
    unsigned max_runs;
    group_record *group;
    unsigned group_cancels; /* that had ended, in its group and those around it */
    uint64_t number;        /* its place in an ordered group's line; 0 if that is not known */
    destruction destroys;
    horae_future *future;
    horae_promise *promise;
    horae_future *parts[2];

    /* Written by the task's callbacks, which the library must order. */
    unsigned runs, errors, ticks, asks, finishes;
    int last_error;
    bool may_time_out, must_time_out; /* its latest run's future was cancelled: see is_last_error */
    bool refused_retry, has_turn;
    bool snoozed; /* its latest run did */
    horae_duration retry_after;
    horae_status outcome;
    bool handed_over, taken_back;
    int64_t started, next_tick, next_attempt, last_slot;
    unsigned runs_after_last;

    /* Guarded by `mover`. */
    pthread_mutex_t mover;
    int64_t not_before, too_late_at;

    atomic_int holders, cleanups, hook_calls, completions;
    atomic_uint runs_begun;
    atomic_bool running, asking;
    atomic_bool may_cancel, may_end, disturbed;             /* set before the call that may do so */
    atomic_bool prevented, stopping, ending, found_running; /* set after the call that said so */
} entry;

entry *new_entry(entry_kind kind);
horae_task task_of(entry *record);
bool is_series(const entry *record);
bool is_last_error(const entry *record, int error);

/* As the task returns or, for a deferred run, as its future ends. */
void end_run(entry *record, const horae_run *run, int error);

/* Books what a submit returned. The entry is no longer the caller's. */
void book(entry *record, bool forgotten, horae_status status);

/* Checks an entry whose future is done. */
void audit_done(entry *record);

/* Checks an entry that the library has finished with, and frees it. */
void close_entry(entry *record);

void *new_result(void);
void destroy_result(void *result);
bool take_entry_back(void *context, const horae_task *task);
horae_status handle_rejection(void *context, const horae_rejected_task *rejected);

/* ---- groups ---- */

void create_groups(void);
void give_up_a_group(void);
void close_groups(void); /* checks their rates, once every task has ended */

/* Submits the task, or with `options` schedules it, most likely in a group. Does not book it. */
horae_status submit_grouped(entry *record, const horae_job_options *options);

/* For the task's callbacks. They do nothing if it has no group. */
void enter_groups(entry *record);
void leave_groups(entry *record);
void take_turn(entry *record);
void give_up_turn(entry *record);
void finish_in_order(const entry *record, horae_status outcome);
void note_start(const entry *record, int64_t started);
void wait_for_own_group(const entry *record);
bool group_was_cancelled(const entry *record);
bool group_may_be_full(const entry *record);

/* ---- deferred runs ---- */

/* The task must then return 0, and leave its entry alone. */
void defer_run(entry *record, horae_run *run);

/* A thread's body, and how to make it return. */
void end_promises(void);
void stop_ending_promises(void);

/* ---- the bounds of a series ---- */

void bound_series(entry *record, horae_job_options *options);
void check_slot(entry *record, const horae_run *run);
void count_tick(entry *record);
void check_series_ran_out(const entry *record);
horae_status change_cron(const entry *record);

/* ---- horae_timers ---- */

void meddle_with_timer(void); /* needs the pool borrowed */
bool timers_are_owed_calls(void);
void free_timers(void); /* once the pool has terminated */

/* ---- growth ---- */

void start_jam(void);
bool is_jammed(void);
void sit_in_jam(horae_run *run);

/* ---- the board, where racers find one another's futures ---- */

void post(entry *record);
entry *pick(void); /* may be NULL */
void let_go(entry *record);
void evict_one(void);
void clear_board(void);

/* ---- moves ---- */

/* These need the pool borrowed. */
void submit_anything(void);
void submit_and_forget(void);
void fill_and_await_group(void);
void pause_and_resume_group(void);

void cancel_entry(entry *record);
void cancel_group(entry *record);
void wait_for_group(entry *record);
void throttle_group(const entry *record);
void meddle_with_future(void);
void meddle_with_pool(void);

#endif
