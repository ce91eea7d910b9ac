#include "tests/store/rig.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_OF_EACH = 8, LONGEST_SQL = 2000 };

/* Not under TEST_TMPDIR: a socket's path must be short, and the server may be another user. */
static char folder[] = "/tmp/horae-store-XXXXXX";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for messages and logged runs */

static struct {
    connection *db;
    replica replicas[MOST_OF_EACH];
    run_log logs[MOST_OF_EACH];
    int replica_count, log_count;
} rig;

int rig_start(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(folder));
    database_start(folder);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int rig_stop(void **state)
{
    (void)state;
    database_stop();
    return nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

int rig_set_up(void **state)
{
    (void)state;
    memset(&rig, 0, sizeof rig);
    database_clear();
    return 0;
}

int rig_tear_down(void **state)
{
    (void)state;
    if (rig.db)
        database_disconnect(rig.db);
    for (int i = 0; i < rig.log_count; i++)
        rig.logs[i].let_go = INT_MAX;
    for (int i = 0; i < rig.replica_count; i++) {
        close_replica(&rig.replicas[i], NOW);
        horae_scheduler_destroy(rig.replicas[i].scheduler);
    }
    return 0;
}

const char *rig_folder(void)
{
    return folder;
}

/* ---- SQL ---- */

connection *rig_db(void)
{
    if (rig.db && database_is_postgres && !database_run(rig.db, "SELECT 1", NULL)) {
        database_disconnect(rig.db); /* the server has been restarted */
        rig.db = NULL;
    }
    if (!rig.db)
        rig.db = database_connect(database_name());
    assert_non_null(rig.db);
    return rig.db;
}

__attribute__((format(printf, 1, 0))) static const char *run_sql(const char *format,
                                                                 va_list arguments)
{
    static char value[LONGEST_VALUE];
    char text[LONGEST_SQL];
    (void)vsnprintf(text, sizeof text, format, arguments);
    if (!database_run(rig_db(), text, value))
        fail_msg("%s: %s", text, database_error(rig.db));
    return value;
}

void sql(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    run_sql(format, arguments);
    va_end(arguments);
}

int64_t sql_integer(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const value = run_sql(format, arguments);
    va_end(arguments);
    return strtoll(value, NULL, 10);
}

const char *sql_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const value = run_sql(format, arguments);
    va_end(arguments);
    return value;
}

void insert_jobs(int count, const char *columns, const char *values)
{
    sql("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "
        "INSERT INTO horae_jobs (%s) SELECT %s FROM n",
        count, columns, values);
}

int64_t now_us(void)
{
    return horae_clock_wall(NULL).unix_ns / 1000;
}

/* ---- replicas ---- */

static void note_error(void *context, const char *message)
{
    replica *const self = context;
    pthread_mutex_lock(&lock);
    (void)snprintf(self->message, sizeof self->message, "%s", message);
    pthread_mutex_unlock(&lock);
    self->errors++;
}

static void note_failure(void *context, const horae_run_info *info)
{
    replica *const self = context;
    self->last_failure = info->error;
    self->failures++;
}

const char *last_message(const replica *self)
{
    static char copy[sizeof self->message];
    pthread_mutex_lock(&lock);
    memcpy(copy, self->message, sizeof copy);
    pthread_mutex_unlock(&lock);
    return copy;
}

replica *start_replica(horae_store_options options, horae_scheduler_options scheduler)
{
    assert_between(rig.replica_count, 0, MOST_OF_EACH - 1);
    replica *const self = &rig.replicas[rig.replica_count++];
    scheduler.hooks.failed = note_failure;
    scheduler.hooks.context = self;
    options.scheduler = self->scheduler = new_scheduler(scheduler);
    options.on_error = note_error;
    options.context = self;
    if (database_open(database_name(), &options, &self->store) != HORAE_OK)
        fail_msg("%s", last_message(self));
    return self;
}

void close_replica(replica *self, horae_duration grace)
{
    horae_store_close(self->store, grace);
    self->store = NULL;
}

void nudge(const replica *self)
{
    assert_status(horae_store_retry(self->store, 0), HORAE_TOO_LATE); /* any change does it */
}

const char *refusal_to_open(const char *name, horae_store_options options, horae_status status)
{
    replica told = {0};
    options.on_error = note_error;
    options.context = &told;
    assert_status(database_open(name, &options, &told.store), status);
    assert_null(told.store);
    assert_int_equal(told.errors, 1);
    return last_message(&told);
}

/* ---- a handler ---- */

run_log *new_log(const char *errors, bool holds)
{
    assert_between(rig.log_count, 0, MOST_OF_EACH - 1);
    run_log *const log = &rig.logs[rig.log_count++];
    log->errors = errors;
    log->holds = holds;
    return log;
}

/* Returns the run's number, from 0. */
static int write_down(run_log *log, const horae_run *run)
{
    const horae_stored_info *const info = horae_run_stored(run);
    logged_run entry = {.id = info->id,
                        .missed = horae_run_missed(run),
                        .attempt = horae_run_attempt(run),
                        .slot = horae_run_slot(run).unix_ns / 1000};
    (void)snprintf(entry.kind, sizeof entry.kind, "%s", info->job.kind);
    (void)snprintf(entry.payload, sizeof entry.payload, "%s", (const char *)info->job.payload);
    pthread_mutex_lock(&lock);
    const int number = log->started;
    if (number < MOST_LOGGED)
        log->runs[number] = entry;
    log->started++;
    pthread_mutex_unlock(&lock);
    return number;
}

int logged(void *context, horae_run *run)
{
    run_log *const log = context;
    const int number = write_down(log, run);
    bool stopped = false;
    while (log->holds && log->let_go <= number && (!stopped || log->stubborn)) {
        log->stops += !stopped && (stopped = horae_run_should_stop(run));
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    log->ended++;
    if (stopped && !log->stubborn)
        return -1;
    const int last = log->errors ? (int)strlen(log->errors) - 1 : -1;
    return last < 0 ? 0 : log->errors[number < last ? number : last] - '0';
}

static void count_cleanup(void *log)
{
    ((run_log *)log)->cleanups++;
}

void handle(const replica *self, const char *kind, run_log *log, horae_job_options options)
{
    const horae_task task = {.fn = logged, .arg = log, .cleanup = count_cleanup, .name = kind};
    assert_ok(horae_store_handle(self->store, task, &options));
}

const char *payloads_of(const run_log *log)
{
    static char all[MOST_LOGGED * sizeof log->runs->payload];
    size_t length = 0;
    all[0] = '\0';
    pthread_mutex_lock(&lock);
    for (int i = 0; i < log->started && i < MOST_LOGGED; i++)
        length += (size_t)snprintf(all + length, sizeof all - length, "%s", log->runs[i].payload);
    pthread_mutex_unlock(&lock);
    return all;
}

/* Each replica has a kind of its own for the jobs that the rig puts. Valid until the next call. */
static const char *marker_kind(replica *self)
{
    static char kind[32];
    (void)snprintf(kind, sizeof kind, "marker %d", (int)(self - rig.replicas));
    if (!self->has_marker)
        assert_ok(horae_store_handle(self->store, (horae_task){.fn = succeed, .name = kind}, NULL));
    self->has_marker = true;
    return kind;
}

static void await_marker(replica *self)
{
    assert_eventually(
        sql_integer("SELECT count(*) FROM horae_jobs WHERE kind = '%s'", marker_kind(self)) == 0);
}

/* A job of the lowest priority is claimed only once no other can be. */
void let_it_claim(replica *self)
{
    PUT(self, .kind = marker_kind(self), .priority = -2);
    await_marker(self);
}

void ask_for_renewal(replica *self)
{
    sql("INSERT INTO horae_jobs (kind, crashes) VALUES ('%s', 1)", marker_kind(self));
    nudge(self);
}

void renew_leases(replica *self)
{
    ask_for_renewal(self);
    await_marker(self);
}
