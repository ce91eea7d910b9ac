#include "store/postgres/sessions.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "store/postgres/connect.h"
#include "store/postgres/schema.h"

/* clang-format off */

/* These settings replace the server's defaults. They last for the session, or through a pooler
 * until the commit.
 *
 * A queue's statistics are always out of date, so :by_index leaves the planner only the plan that
 * is right at every size. It also raises work_mem, to keep the claimed rows off the disk, which may
 * be full. A value of NULL restores the default. */
#define SET(name, value) "set_config('" name "', " value ", :pooled = 1)"
#define SET_IF_BY_INDEX(name, value) SET(name, "CASE WHEN :by_index = 1 THEN '" value "' END")
static const char change_settings[] =
    "SELECT " SET("lock_timeout", "'2s'") ", "
    SET("statement_timeout", "'10s'") ", "
    SET("idle_in_transaction_session_timeout", "'5s'") ", "
    SET_IF_BY_INDEX("enable_seqscan", "off") ", "
    SET_IF_BY_INDEX("enable_bitmapscan", "off") ", "
    SET_IF_BY_INDEX("enable_hashjoin", "off") ", "
    SET_IF_BY_INDEX("enable_mergejoin", "off") ", "
    SET_IF_BY_INDEX("enable_sort", "off") ", "
    SET_IF_BY_INDEX("enable_material", "off") ", "
    SET_IF_BY_INDEX("jit", "off") ", "
    SET_IF_BY_INDEX("plan_cache_mode", "force_generic_plan") ", "
    SET_IF_BY_INDEX("work_mem", "128MB") ", "
    "CASE WHEN current_setting('enable_memoize', true) IS NOT NULL" /* since version 14 */
    "     THEN " SET_IF_BY_INDEX("enable_memoize", "off") " END";

/* The format and `synchronous_commit` can change while a session lasts. */
static const char check_and_get_time[] =
    "SELECT :now, " HR_PG_CHECK_FORMAT ","
    "   CASE current_setting('synchronous_commit')"
    "     WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END";

static const char begin[] = "BEGIN ISOLATION LEVEL READ COMMITTED";
const char hr_pg_commit[] = "COMMIT";
const char hr_pg_notify[] = "NOTIFY horae_jobs";
static const char notify_of_put[] = "SELECT pg_notify('horae_jobs', 'put ' || :hint)";

enum { BACKEND, READ_ONLY, SYNCHRONOUS, FACTS };
static const char describe_session[] =
    "SELECT pg_backend_pid(),"
    "   (current_setting('transaction_read_only') = 'on')::integer,"
    "   (current_setting('synchronous_standby_names') <> ''"
    "    AND current_setting('synchronous_commit') NOT IN ('off', 'local'))::integer";

/* Whether a commit that has been given up is still waiting: this session's last, or any of this
 * role's that has waited for nearly as long as a call does. */
static const char count_stalled[] =
    "SELECT count(*) FROM pg_stat_activity"
    " WHERE wait_event = 'SyncRep'"
    "   AND (pid = :former_backend OR state_change < now() - interval '9 s')";

/* clang-format on */

/* ---- connecting ---- */

static void hang_up(hr_pg_session *self)
{
    PQfinish(self->db);
    self->db = NULL;
    self->names = (hr_pg_names){0};
    self->settings = HR_PG_UNKNOWN_SETTINGS;
}

/* A list of hosts may begin with a standby. If none is writable, that one still serves reads. */
static bool dial(hr_pg_session *self, const char *conninfo, hr_call *call, int stop)
{
    int64_t facts[FACTS] = {0};
    hang_up(self);
    self->db = hr_pg_connect(conninfo, call, stop);
    if (!self->db || !hr_pg_ask(self->db, call, describe_session, facts, FACTS))
        return false;
    const int64_t halfway = horae_clock_now(NULL).ns / 2 + call->deadline / 4 * 2;
    PGconn *const writable =
        facts[READ_ONLY] ? hr_pg_connect_writable(conninfo, self->db, halfway, stop) : NULL;
    if (writable) {
        hang_up(self);
        self->db = writable;
        if (!hr_pg_ask(self->db, call, describe_session, facts, FACTS))
            return false;
    }
    if (!self->may_stall) /* else the connection before this one never got to write */
        self->former_backend = self->backend;
    self->backend = facts[BACKEND];
    self->pooled = facts[BACKEND] != PQbackendPID(self->db); /* a pooler makes that up */
    self->read_only = facts[READ_ONLY];
    self->may_stall = facts[SYNCHRONOUS];
    return true;
}

/* The new connection may reach another server than before. So this reads :this_table again, and
 * callers' connections to the old server are then refused. */
static bool reconnect(hr_pg_sessions *self, hr_pg_session *session, hr_call *call)
{
    int64_t table = 0;
    if (dial(session, self->conninfo, call, -1) && hr_pg_check_schema(session->db, call) &&
        hr_pg_ask(session->db, call, "SELECT :this_table", &table, 1)) {
        self->table = table;
        return true;
    }
    hang_up(session);
    session->refused_until = horae_clock_now(NULL).ns + horae_seconds(1).ns;
    return false;
}

bool hr_pg_sessions_init(hr_pg_sessions *self, const char *conninfo)
{
    *self = (hr_pg_sessions){.conninfo = strdup(conninfo)};
    if (self->conninfo) {
        pthread_mutex_init(&self->calls.lock, NULL);
        pthread_mutex_init(&self->batches.lock, NULL);
    }
    return self->conninfo != NULL;
}

bool hr_pg_sessions_open(hr_pg_sessions *self, hr_call *call, bool may_create)
{
    hr_pg_session *const first = &self->calls;
    int64_t answers[2] = {0};
    if (!dial(first, self->conninfo, call, -1) ||
        !hr_pg_prepare_schema(first->db, call, may_create) ||
        !hr_pg_ask(first->db, call, "SELECT :now, :this_table", answers, 2))
        return false;
    call->now = answers[0];
    self->table = answers[1];
    self->database = strdup(PQdb(first->db));
    return self->database || hr_pg_refuse(call, "out of memory");
}

void hr_pg_sessions_destroy(hr_pg_sessions *self)
{
    hang_up(&self->calls);
    hang_up(&self->batches);
    hang_up(&self->listener);
    pthread_mutex_destroy(&self->calls.lock);
    pthread_mutex_destroy(&self->batches.lock);
    free(self->database);
    free(self->conninfo);
}

/* ---- taking a session ---- */

/* macOS has no timed lock. A thread that finds others waiting gives them the first try. */
static bool lock(hr_pg_session *self, int64_t deadline)
{
    if (self->waiting == 0 && pthread_mutex_trylock(&self->lock) == 0)
        return true;
    bool locked;
    self->waiting++;
    do
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    while (!(locked = pthread_mutex_trylock(&self->lock) == 0) &&
           horae_clock_now(NULL).ns < deadline);
    self->waiting--;
    return locked;
}

void hr_pg_leave(hr_pg_session *session)
{
    pthread_mutex_unlock(&session->lock);
}

/* Whether the session can be used as it is. A read-only session serves only reads: for a write it
 * is better to connect again, since a writable server may have come up. */
static bool will_do(const hr_pg_session *self, hr_pg_purpose purpose)
{
    return hr_pg_is_usable(self->db) && (purpose == HR_PG_READ || !self->read_only);
}

/* While a synchronous standby is down a commit waits for ever, even after its client has hung up.
 * So a new connection writes nothing while such a commit is there, or they would fill the server.
 * To cancel it instead would show the other sessions a change that the standby lacks. */
static bool check_standby(hr_pg_session *self, hr_call *call)
{
    int64_t stalled = 0;
    hr_pg_statement statement = {
        .sql = count_stalled, .take = hr_keep_integer, .context = &stalled};
    hr_pg_add(&statement, HR_WITH({":former_backend", hr_integer(self->former_backend)}));
    if (!hr_pg_exchange((hr_pg_route){.db = self->db}, call, &statement, 1))
        return false;
    self->may_stall = stalled > 0;
    return !self->may_stall || hr_pg_refuse(call, "commits are waiting for a synchronous standby");
}

typedef enum { AS_IT_IS, UNLESS_JUST_REFUSED, IN_ANY_CASE } when_to_connect;

/* Returns true with the session locked and connected. Sets `*dialled` if it tried to connect. */
static bool try_session(hr_pg_sessions *self, hr_pg_session *session, hr_pg_purpose purpose,
                        when_to_connect when, hr_call *call, bool *dialled)
{
    if (!lock(session, call->deadline))
        return false;
    if (will_do(session, purpose))
        return true;
    if (when == IN_ANY_CASE ||
        (when == UNLESS_JUST_REFUSED && horae_clock_now(NULL).ns >= session->refused_until)) {
        *dialled = true;
        if (reconnect(self, session, call))
            return true;
    }
    hr_pg_leave(session);
    return false;
}

hr_pg_session *hr_pg_take(hr_pg_sessions *self, hr_pg_purpose purpose, hr_call *call)
{
    hr_pg_session *const own = purpose == HR_PG_BATCH ? &self->batches : &self->calls;
    hr_pg_session *const other = purpose == HR_PG_BATCH ? &self->calls : &self->batches;
    hr_pg_session *taken = own;
    bool dialled = false;
    if (!try_session(self, own, purpose, UNLESS_JUST_REFUSED, call, &dialled)) {
        if (horae_clock_now(NULL).ns >= call->deadline)
            return NULL;
        if (try_session(self, other, purpose, AS_IT_IS, call, &dialled))
            taken = other;
        else if (dialled || !try_session(self, own, purpose, IN_ANY_CASE, call, &dialled))
            return NULL;
    }
    if (purpose == HR_PG_BATCH)
        self->may_listen = taken == own;
    if (purpose == HR_PG_READ || !taken->may_stall || check_standby(taken, call))
        return taken;
    hr_pg_leave(taken);
    return NULL;
}

/* ---- transactions ---- */

hr_pg_statement *hr_pg_begin(hr_pg_statement *next, const hr_pg_session *session,
                             hr_pg_settings settings, hr_call *call)
{
    *next++ = (hr_pg_statement){.sql = begin};
    if (session->pooled || session->settings != settings) {
        *next = (hr_pg_statement){.sql = change_settings};
        hr_pg_add(next++, HR_WITH({":pooled", hr_integer(session->pooled)},
                                  {":by_index", hr_integer(settings == HR_PG_BY_INDEX)}));
    }
    *next++ = (hr_pg_statement){
        .sql = check_and_get_time, .take = hr_keep_integer, .context = &call->now};
    return next;
}

hr_pg_statement *hr_pg_add_hint(hr_pg_statement *next, hr_hint hint)
{
    *next = (hr_pg_statement){.sql = notify_of_put, .is_hint = true};
    hr_pg_add(next, HR_WITH({":hint", hr_integer((int64_t)hint)}));
    return next + 1;
}

/* After a failure that was not the call's own doing, the next call gets a new connection. This one
 * may be to a server that a failover has left read-only. */
bool hr_pg_transact(hr_pg_session *session, hr_pg_settings settings, hr_pg_plans plans,
                    hr_call *call, hr_pg_statement *first, const hr_pg_statement *end)
{
    const bool keeps = plans == HR_PG_KEEP_PLANS && !session->pooled;
    const hr_pg_route route = {
        .db = session->db, .names = keeps ? &session->names : NULL, .has_begin = true};
    const bool well = hr_pg_exchange(route, call, first, (size_t)(end - first));
    session->settings = well ? settings : HR_PG_UNKNOWN_SETTINGS; /* a rollback undoes them */
    if (well)
        return true;
    const PGTransactionStatusType status = PQtransactionStatus(session->db);
    hr_call rollback = {.deadline = call->deadline};
    const bool goes_on =
        (call->busy || call->rejected) &&
        (status == PQTRANS_IDLE ||
         (status == PQTRANS_INERROR && hr_pg_ask(session->db, &rollback, "ROLLBACK", NULL, 0)));
    if (!goes_on)
        hang_up(session);
    return false;
}

/* ---- the caller's connection ---- */

bool hr_pg_has_same_name(const hr_pg_sessions *self, const PGconn *db)
{
    return PQdb(db) && strcmp(PQdb(db), self->database) == 0;
}

/* The store's own number changes when its server restarts, or fails over. */
bool hr_pg_check_table(hr_pg_sessions *self, hr_call *call, int64_t table)
{
    if (table == self->table)
        return true;
    hr_call own = {.deadline = horae_clock_now(NULL).ns + horae_seconds(10).ns,
                   .why = "it is busy with this process's other calls"};
    int64_t current = 0;
    hr_pg_session *const session = hr_pg_take(self, HR_PG_WRITE, &own);
    const bool known = session && hr_pg_ask(session->db, &own, "SELECT :this_table", &current, 1);
    if (session)
        hr_pg_leave(session);
    if (!known) {
        memcpy(call->why, own.why, sizeof call->why);
        return false;
    }
    if (current == 0)
        return hr_pg_refuse(call, "the table horae_jobs is gone");
    self->table = current;
    call->rejected = call->invalid = table != current;
    (void)snprintf(call->why, sizeof call->why,
                   "cannot use that connection: it is to another database than the store's, or its "
                   "search_path leads to another table");
    return table == current;
}

/* ---- listening ---- */

/* False if `stop` turned readable first. */
static bool pause_for(horae_duration pause, int stop)
{
    return !hr_pg_await(stop, POLLIN, horae_clock_now(NULL).ns + pause.ns, -1);
}

static bool await_leave_to_listen(hr_pg_sessions *self, int stop)
{
    for (int64_t ms = 2; !self->may_listen; ms = ms < 250 ? 2 * ms : ms)
        if (!pause_for(horae_ms(ms), stop))
            return false;
    return true;
}

/* Any other program's NOTIFY may mean anything. This store has already heard of its own puts. */
static hr_hint take_hints(hr_pg_sessions *self, PGconn *db)
{
    hr_hint hints = 0;
    for (PGnotify *notice; (notice = PQnotifies(db)); PQfreemem(notice)) {
        if (strncmp(notice->extra, "put ", 4) != 0)
            hints = HR_ANY_NEWS;
        else if (notice->be_pid != self->putter)
            hints |= (hr_hint)strtoll(notice->extra + 4, NULL, 10);
    }
    return hints;
}

/* Through a pooler, a LISTEN would stay in a session that others go on to use. */
hr_hint hr_pg_listen(hr_pg_sessions *self, int stop)
{
    hr_pg_session *const own = &self->listener;
    if (own->db) {
        if (hr_pg_await(PQsocket(own->db), POLLIN, INT64_MAX, stop) && PQconsumeInput(own->db))
            return take_hints(self, own->db);
    } else if (await_leave_to_listen(self, stop)) {
        hr_call call = {.deadline = horae_clock_now(NULL).ns + horae_seconds(10).ns};
        if (dial(own, self->conninfo, &call, stop) && !own->pooled &&
            hr_pg_ask(own->db, &call, "LISTEN horae_jobs", NULL, 0))
            return HR_ANY_NEWS;
    }
    hang_up(own);
    self->may_listen = false;
    if (own->pooled)
        hr_pg_await(-1, 0, INT64_MAX, stop);
    else
        pause_for(horae_ms(500), stop);
    return HR_ANY_NEWS;
}
