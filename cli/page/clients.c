#include "cli/page/clients.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

struct client {
    int socket;
    enum { WAITING, SERVED, DROPPED } state;
    TAILQ_ENTRY(client) link; /* while it is WAITING */
};

/* The lock guards these, and every client. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, client) waiting = TAILQ_HEAD_INITIALIZER(waiting); /* longest wait first */
static unsigned count;                                                 /* clients not DROPPED */

static void drop(client *self)
{
    if (self->state == WAITING)
        TAILQ_REMOVE(&waiting, self, link);
    count -= self->state != DROPPED;
    self->state = DROPPED;
}

client *client_arrived(int socket)
{
    client *const self = malloc(sizeof *self);
    if (!self) {
        (void)shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    *self = (client){.socket = socket, .state = WAITING};
    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&waiting, self, link);
    if (++count > MOST_CLIENTS) {
        client *const slowest = TAILQ_FIRST(&waiting);
        (void)shutdown(slowest->socket, SHUT_RDWR);
        drop(slowest);
    }
    pthread_mutex_unlock(&lock);
    return self;
}

void client_left(client *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&lock);
    drop(self);
    pthread_mutex_unlock(&lock);
    free(self);
}

void client_set_served(client *self, bool served)
{
    if (!self)
        return;
    pthread_mutex_lock(&lock);
    if (served && self->state == WAITING) {
        TAILQ_REMOVE(&waiting, self, link);
        self->state = SERVED;
    } else if (!served && self->state == SERVED) {
        TAILQ_INSERT_TAIL(&waiting, self, link);
        self->state = WAITING;
    }
    pthread_mutex_unlock(&lock);
}
