/* One scheduler per test, and tasks that follow a script and log their runs. The rig owns them all,
 * so a failed assertion leaves nothing pointing into a dead stack frame. */
#ifndef HORAE_TESTS_SCHEDULED_RIG_H
#define HORAE_TESTS_SCHEDULED_RIG_H

#include "tests/support/support.h"

#define MS INT64_C(1000000)
#define SECOND (1000 * MS)

/* In seconds, like every bare time in these tests. */
#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define ORIGIN INT64_C(1893456000) /* where the wall clock starts: Tuesday 1 January 2030, UTC */

enum { MOST_LOGGED = 64, GAVE_UP = -1 };

typedef struct logbook logbook;

struct logbook {
    probe record;
    const char *name;
    /* What each run returns, as a digit; the last stands for all later runs. NULL: success. */
    const char *errors;
    int64_t takes;       /* each run sleeps this long, and returns GAVE_UP if that is cut short */
    int64_t first_takes; /* if set, the first run sleeps this long instead */
    void (*during)(logbook *self, horae_run *run); /* before the sleep */
    bool stubborn; /* a run that is cut short returns what it would have anyway */

    atomic_bool overlapped;
    int turn; /* how many runs of any task started before its latest */
    atomic_int inside, interruptions;
    horae_future *future;
    /* Per run. Times are in nanoseconds, and wall times count from ORIGIN. */
    int64_t start[MOST_LOGGED], end[MOST_LOGGED], wall[MOST_LOGGED], slot[MOST_LOGGED];
    int64_t missed[MOST_LOGGED], attempt[MOST_LOGGED];
};

typedef struct {
    horae_clock *clock; /* NULL: the system's */
    horae_scheduler *scheduler;
    horae_executor *executor;
    test_gate gate;
    atomic_int turns;
    atomic_int reports; /* calls of the failure hook, and what each was told */
    int64_t reported_error[MOST_LOGGED], reported_streak[MOST_LOGGED];
} test_rig;

extern test_rig rig;

/* Start the rig with these scheduler options, on a manual clock or on the system's. */
#define START(...) start_rig((horae_scheduler_options){.clock = new_clock(ORIGIN), __VA_ARGS__})
#define START_REAL(...) start_rig((horae_scheduler_options){__VA_ARGS__})
void start_rig(horae_scheduler_options options);
void destroy_scheduler(void);

/* Stops and frees everything. It fails unless every task that has a future was cleaned up once,
 * with no overlapping runs. */
int close_rig(void **state);
#define rig_test(test) cmocka_unit_test_teardown(test, close_rig)

#define LOG(...) new_logbook(&(logbook){__VA_ARGS__})
#define PLAIN LOG(.errors = NULL)
logbook *new_logbook(const logbook *script);
horae_task task_of(logbook *log);
horae_task body_of(logbook *log); /* with no `finished` and no cleanup */

/* These schedule the task, assert that it was accepted, and return `log`. */
#define JOB(log, ...) add_job(log, (horae_job_options){__VA_ARGS__})
#define RETRY(log, ...) JOB(log, .retry = POLICY(__VA_ARGS__))
logbook *add_job(logbook *log, horae_job_options options);
logbook *once(logbook *log, int64_t delay);
logbook *at_rate(logbook *log, int64_t initial_delay, int64_t period);
logbook *with_delay(logbook *log, int64_t initial_delay, int64_t delay);
logbook *on_cron(logbook *log, const char *expression);
logbook *at_wall(logbook *log, int64_t since_origin);

/* Parts of a JOB. */
#define EVERY(seconds) .trigger = HORAE_TRIGGER_FIXED_RATE, .period = horae_seconds(seconds)
#define CRON(expression) .trigger = HORAE_TRIGGER_CRON, .cron = utc_cron(expression)
#define POLICY(...) (&(horae_retry_policy){__VA_ARGS__})
#define STEADY(seconds) .first_backoff = horae_seconds(seconds), .multiplier = 1, .no_jitter = true
const horae_cron *utc_cron(const char *expression); /* valid until the next call */

horae_wall_time wall_time(int64_t since_origin);
void advance(int64_t seconds);
void advance_ns(int64_t ns);
void jump(int64_t seconds);
void set_wall(int64_t since_origin);
void suspend(int64_t seconds);
size_t run_due(size_t limit);
bool is_readable(int fd);
horae_job_info info_of(const logbook *log);

/* Assert how many values were logged, and each one. */
#define assert_values(values, count, unit, ...)                       \
    check_values(values, count, unit, (const int64_t[]){__VA_ARGS__}, \
                 (int)COUNT_OF(((const int64_t[]){__VA_ARGS__})), __FILE__, __LINE__)
#define assert_logged(log, field, unit, ...) \
    assert_values((log)->field, (log)->record.runs, unit, __VA_ARGS__)
#define assert_starts(log, ...) assert_logged(log, start, SECOND, __VA_ARGS__)
#define assert_ends(log, ...) assert_logged(log, end, SECOND, __VA_ARGS__)
#define assert_walls(log, ...) assert_logged(log, wall, SECOND, __VA_ARGS__)
#define assert_slots(log, ...) assert_logged(log, slot, SECOND, __VA_ARGS__)
#define assert_missed(log, ...) assert_logged(log, missed, 1, __VA_ARGS__)
#define assert_attempts(log, ...) assert_logged(log, attempt, 1, __VA_ARGS__)
#define assert_reported(...) assert_values(rig.reported_error, rig.reports, 1, __VA_ARGS__)
#define assert_streaks(...) assert_values(rig.reported_streak, rig.reports, 1, __VA_ARGS__)
void check_values(const int64_t *actual, int count, int64_t unit, const int64_t *expected,
                  int expected_count, const char *file, int line);

/* Assert what the future says now, and that the task's own record agrees. */
#define assert_done(log, runs, outcome)                                             \
    do {                                                                            \
        assert_status(horae_future_get((log)->future, horae_ns(0), NULL), outcome); \
        assert_ended(&(log)->record, runs, outcome);                                \
    } while (0)
#define assert_pending(log, count)                         \
    do {                                                   \
        assert_false(horae_future_is_done((log)->future)); \
        assert_int_equal((log)->record.runs, count);       \
    } while (0)
#define assert_due_in(log, seconds) \
    assert_int_equal(horae_future_delay((log)->future).ns, horae_seconds(seconds).ns)
#define await_done(log) assert_eventually(horae_future_is_done((log)->future))

/* The bytes that the process has allocated; 0 if the allocator does not say, as on musl. */
int64_t allocated_bytes(void);

/* The bytes that the process has allocated or mapped. */
int64_t footprint(void);

#endif
