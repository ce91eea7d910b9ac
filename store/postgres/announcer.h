/* Telling the listeners of jobs that were put in callers' transactions.
 *
 * A NOTIFY in such a transaction would make the whole server commit one transaction at a time. So a
 * thread watches for those transactions to end, and then sends one on the store's own connection.
 * It is only a hint: if it is lost, the next poll finds the jobs. */
#ifndef HORAE_STORE_POSTGRES_ANNOUNCER_H
#define HORAE_STORE_POSTGRES_ANNOUNCER_H

#include "store/chore.h"
#include "store/postgres/sessions.h"

enum { HR_PG_MOST_WATCHED = 1024 };

typedef struct {
    hr_chore chore;
    hr_pg_sessions *sessions;
    int64_t pause; /* the thread's own: how long it last waited */

    pthread_mutex_t lock; /* guards the rest */
    struct {
        int64_t id, since;
    } watched[HR_PG_MOST_WATCHED];
    size_t count;
    bool awake; /* the thread will look again without being woken */
} hr_pg_announcer;

void hr_pg_announcer_init(hr_pg_announcer *self, hr_pg_sessions *sessions);

/* Announces the transactions that have ended by now. */
void hr_pg_announcer_destroy(hr_pg_announcer *self);

/* `transaction` is as txid_current() gives it. The first call starts the thread. */
void hr_pg_announce_after(hr_pg_announcer *self, int64_t transaction);

#endif
