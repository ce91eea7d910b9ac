#include "store/postgres/announcer.h"

enum { FIRST_PAUSE = 1, AFTER_NOTIFY = 10, LONGEST_PAUSE = 25 }; /* milliseconds */
enum { LONGEST_WATCH = 600 };                                    /* seconds */

/* clang-format off */
static const char find_ended[] =
    "SELECT id FROM unnest(:id) AS id WHERE txid_visible_in_snapshot(id, txid_current_snapshot())";
/* clang-format on */

typedef struct {
    hr_pg_announcer *announcer;
    bool any;
} ended;

static bool forget(void *context, const hr_value columns[])
{
    ended *const found = context;
    hr_pg_announcer *const self = found->announcer;
    found->any = true;
    pthread_mutex_lock(&self->lock);
    for (size_t i = self->count; i-- > 0;)
        if (self->watched[i].id == columns[0].integer)
            self->watched[i] = self->watched[--self->count];
    pthread_mutex_unlock(&self->lock);
    return true;
}

/* Gives the statement the transactions that are worth asking about. False if there are none. */
static bool list_watched(hr_pg_announcer *self, hr_pg_statement *statement)
{
    const int64_t too_old = horae_clock_now(NULL).ns - horae_seconds(LONGEST_WATCH).ns;
    hr_pg_parameter *const ids =
        hr_pg_add_arrays(statement, false, HR_WITH({":id", hr_integer(0)}));
    pthread_mutex_lock(&self->lock);
    for (size_t i = self->count; i-- > 0;) {
        if (self->watched[i].since < too_old)
            self->watched[i] = self->watched[--self->count];
        else
            hr_pg_append(ids, HR_WITH({":id", hr_integer(self->watched[i].id)}));
    }
    const bool any = self->awake = self->count > 0;
    pthread_mutex_unlock(&self->lock);
    return any;
}

static int64_t announce(void *announcer)
{
    hr_pg_announcer *const self = announcer;
    ended found = {.announcer = self};
    hr_pg_statement statement = {.sql = find_ended, .take = forget, .context = &found};
    hr_call call = {.deadline = horae_clock_now(NULL).ns + horae_seconds(2).ns};
    const bool watching = list_watched(self, &statement);
    hr_pg_session *const session = watching ? hr_pg_take(self->sessions, HR_PG_READ, &call) : NULL;
    if (!session) {
        hr_pg_clear(&statement);
        self->pause = 0;
        return watching ? horae_seconds(1).ns : HR_CHORE_IDLE;
    }
    if (hr_pg_exchange((hr_pg_route){.db = session->db}, &call, &statement, 1) && found.any)
        hr_pg_ask(session->db, &call, hr_pg_notify, NULL, 0);
    hr_pg_leave(session);
    self->pause = found.any ? AFTER_NOTIFY : self->pause == 0 ? FIRST_PAUSE : 2 * self->pause;
    self->pause = self->pause < LONGEST_PAUSE ? self->pause : LONGEST_PAUSE;
    return horae_ms(self->pause).ns;
}

void hr_pg_announcer_init(hr_pg_announcer *self, hr_pg_sessions *sessions)
{
    self->sessions = sessions;
    pthread_mutex_init(&self->lock, NULL);
    hr_chore_init(&self->chore, announce, self);
}

void hr_pg_announcer_destroy(hr_pg_announcer *self)
{
    hr_chore_destroy(&self->chore);
    announce(self);
    pthread_mutex_destroy(&self->lock);
}

void hr_pg_announce_after(hr_pg_announcer *self, int64_t transaction)
{
    pthread_mutex_lock(&self->lock);
    size_t index = 0;
    while (index < self->count && self->watched[index].id != transaction)
        index++;
    if (index < HR_PG_MOST_WATCHED) {
        self->count += index == self->count;
        self->watched[index].id = transaction;
        self->watched[index].since = horae_clock_now(NULL).ns;
    }
    if (!self->awake)
        self->awake = hr_chore_wake(&self->chore);
    pthread_mutex_unlock(&self->lock);
}
