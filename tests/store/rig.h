/* What the stores' tests share: an empty database, replicas on it, and a handler that keeps a log.
 * Time in the database is moved by changing rows, so that no test has to wait for it. */
#ifndef HORAE_TESTS_STORE_RIG_H
#define HORAE_TESTS_STORE_RIG_H

#include <inttypes.h>
#include <string.h>

#include "tests/store/database.h"

#define SECOND_US INT64_C(1000000)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)

/* Pass the first two to cmocka_run_group_tests. */
int rig_start(void **state);
int rig_stop(void **state);
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

/* The temporary folder, which lasts until rig_stop. */
const char *rig_folder(void);

/* ---- SQL, on the test's own connection. These assert that it succeeds. ---- */

connection *rig_db(void);
__attribute__((format(printf, 1, 2))) void sql(const char *format, ...);
__attribute__((format(printf, 1, 2))) int64_t sql_integer(const char *format, ...);
/* Valid until the next call. */
__attribute__((format(printf, 1, 2))) const char *sql_text(const char *format, ...);

#define count_jobs(condition) sql_integer("SELECT count(*) FROM horae_jobs WHERE " condition)
#define column(name) sql_integer("SELECT " name " FROM horae_jobs")

/* Inserts that many jobs. Each of `values` is SQL, in which `i` counts from 1. */
void insert_jobs(int count, const char *columns, const char *values);

/* The time as the table has it. */
int64_t now_us(void);

/* ---- replicas ---- */

/* A store, with a scheduler of its own. It is closed at the end of the test, if not before. */
typedef struct {
    horae_scheduler *scheduler;
    horae_store *store;
    atomic_int errors;   /* calls of `on_error` */
    atomic_int failures; /* calls of the failure hook */
    atomic_int last_failure;
    bool has_marker;    /* a handler for let_it_claim */
    char message[4096]; /* the last that `on_error` got: read it with last_message */
} replica;

/* Options for the store and the scheduler. The replica fills in their hooks and `scheduler`. */
replica *start_replica(horae_store_options options, horae_scheduler_options scheduler);
#define REPLICA(...) \
    start_replica((horae_store_options){__VA_ARGS__}, (horae_scheduler_options){.threads = 8})
#define DEFAULT_REPLICA REPLICA(.concurrency = 0)

void close_replica(replica *self, horae_duration grace);

/* Makes it look at the table now, and not at its next poll. */
void nudge(const replica *self);

/* Valid until the next call. */
const char *last_message(const replica *self);
#define assert_mentions(text, part)                                  \
    do {                                                             \
        const char *const text_ = (text);                            \
        if (!strstr(text_, part))                                    \
            fail_msg("\"%s\" does not mention \"%s\"", text_, part); \
    } while (0)

/* Asserts that opening is refused with `status` and one message, and returns that. */
const char *refusal_to_open(const char *name, horae_store_options options, horae_status status);

#define JOB(...) (&(const horae_stored_job){__VA_ARGS__})
#define PUT(replica, ...) assert_ok(horae_store_put((replica)->store, JOB(__VA_ARGS__), 1))
#define TEXT(text) .payload = (text), .size = sizeof(text) - 1

/* ---- a handler ---- */

enum { MOST_LOGGED = 64 };

typedef struct {
    uint64_t id, missed;
    unsigned attempt;
    int64_t slot; /* in microseconds */
    char kind[16], payload[32];
} logged_run;

/* Set the first three before it handles anything. */
typedef struct {
    const char *errors; /* a digit for each run to return; the last repeats. NULL: 0 */
    bool holds;         /* each run waits until it is let go, or is asked to stop and returns -1 */
    bool stubborn;      /* and ignores being asked to */

    atomic_int let_go; /* that many runs */
    atomic_int started, stops, ended, cleanups;
    logged_run runs[MOST_LOGGED]; /* the first `started` may be read */
} run_log;

/* One that lasts until the end of the test, when its runs are let go. */
run_log *new_log(const char *errors, bool holds);
int logged(void *context, horae_run *run);

void handle(const replica *self, const char *kind, run_log *log, horae_job_options options);
#define HANDLE(replica, kind, log, ...) handle(replica, kind, log, (horae_job_options){__VA_ARGS__})

/* The payloads of the runs that have started, one after another. Valid until the next call. */
const char *payloads_of(const run_log *log);

/* Returns once the replica has claimed all that it may. It needs room for one more run. */
void let_it_claim(replica *self);

/* A replica renews all its leases when it claims a job that has crashed. These put such a job, so
 * that a test can have a lease that no stall outlasts, and still need not wait for its renewal. The
 * replica needs room for one more run. The second returns once that job has run. */
void ask_for_renewal(replica *self);
void renew_leases(replica *self);

/* So long that a lease ends only when the test ends it. */
#define LONG_LEASE .lease = horae_hours(1)

#define PLAINLY .retry = NULL
#define POLICY(...) .retry = (&(const horae_retry_policy){.no_jitter = true, __VA_ARGS__})

#endif
