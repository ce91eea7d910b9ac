/* Several replicas on one thread, over a real SQLite file and a manual clock.
 *
 * Each is the store's own replica and batcher. Only what would need a thread is played here: the
 * poller's loop, and a scheduler that starts and ends the attempts. A seed picks every step, so a
 * failure can be repeated. */
#ifndef HORAE_TESTS_STORE_SIMULATION_SIMULATION_H
#define HORAE_TESTS_STORE_SIMULATION_SIMULATION_H

#include <sqlite3.h>

#include "base/random.h"
#include "store/batch.h"
#include "tests/store/rig.h"

#define LEASE (6 * HR_SECOND)

enum { PROCESSES = 3, MOST_ATTEMPTS = 3, GROUP_LIMIT = 2, MOST_JOBS = 4000 };

/* ---- world.c: the clock, the database and the dice ---- */

typedef struct {
    uint64_t seed, dice;
    horae_clock *clock;
    horae_scheduler *scheduler; /* it only lends its clock to the store, and makes the group */
    horae_group *group;
    horae_store *store; /* every process reaches the file through this */
    sqlite3 *backup;
    bool polls;        /* if not, every hint arrives, and a wake-up that is lost strands a job */
    int live;          /* how many of the processes take part; the rest are frozen for good */
    bool calm;         /* no fault is being injected */
    int64_t last_jump; /* when the wall clock was last set, or the file restored */
} simulated_world;

extern simulated_world world;

void world_begin(uint64_t seed);
void world_end(void);

static inline int64_t world_now(void)
{
    return hr_clock_now(world.clock);
}

/* A number below `bound`. */
static inline int64_t roll(int64_t bound)
{
    return (int64_t)(hr_random(&world.dice) % (uint64_t)bound);
}

void world_advance_to(int64_t time);
void world_step_wall(int64_t by);
void world_back_up(void);
void world_restore(void);

/* The engine's next commit is rolled back, if it has anything to write. */
void world_spoil_commit(bool spoils);

/* Fails the test with the seed and the table, unless the condition holds. */
#define require(condition, ...) ((condition) ? (void)0 : world_fail(__VA_ARGS__))
__attribute__((format(printf, 1, 2))) void world_fail(const char *format, ...);

/* ---- model.c: what has been put, and what must become of it ---- */

typedef enum {
    SUCCEEDS,
    FAILS_ONCE,
    ALWAYS_FAILS,
    COMMITS_ITSELF, /* in a transaction of its own, which its first attempt rolls back */
    CRASHES,        /* its process, when it has run for its duration */
} behaviour;

/* A job's payload is its index in the model. */
typedef struct {
    const char *kind, *key;
    int64_t duration, delay;
    const char *cron;
    int64_t period;

    int64_t put_at, first_start;
    int64_t condemned_at; /* when it was reported dead for its crashes; or 0 */
    int64_t cancelled_at; /* HR_NEVER if it has not been */
    behaviour does;
    int starts, successes, crashes, reports;
    bool optional;    /* it was cancelled, replaced or lost in a restore, so it need not run */
    bool marked_dead; /* by a write that counted */
} model_job;

extern const char *const kinds[3]; /* the last two share the group */

void model_reset(void);
model_job *model_put(model_job job);
void model_cancel(const char *kind, const char *key);
void model_note_backup(void);
void model_note_restore(void);
model_job *model_job_of(const hr_claim *claim);

/* These check what they are told. */
void model_check_claim(const hr_claim *claim);
void model_note_start(const hr_claim *claim);
void model_note_write(const hr_claim *claim, const hr_write *write);
void model_note_failure(const hr_claim *claim);

/* Faults may have marked a healthy job dead. This retries those, and returns how many. */
int model_revive_healthy(void);

/* For a table with no one-off job left to run: every job has ended as it should. */
void model_audit(void);

/* ---- process.c: a replica's process ---- */

typedef struct {
    hr_replica replica;
    hr_batcher batcher;
    hr_batch_plan plan;
    enum { NO_BATCH, PLANNED, COMMITTED, FAILED } batch;
    int64_t offset, committed_at;
    int64_t check_at, try_again_at, frozen_until;
} process;

extern process processes[PROCESSES];

void process_start(process *self);
void process_end(process *self);

/* As a supervisor would, this starts another in its place. */
void process_kill(process *self);

/* One step of its poller, and of its scheduler. Each is false if there was nothing to do. */
bool process_poll(process *self);
bool process_work(process *self);

/* When it next has something to do, if it has nothing now. */
int64_t process_next_time(process *self);

/* Checks its counters against its lists, and its limits. */
void process_check(const process *self);

void hint_all(void);

#endif
