/* The open connections. Each has a thread, so a slow one holds up no other. Once there are
 * MOST_CLIENTS, each new one closes the one that has gone longest without an answer, so slow
 * clients cannot keep others out by their number either. Safe on any thread. */
#ifndef HORAE_CLI_PAGE_CLIENTS_H
#define HORAE_CLI_PAGE_CLIENTS_H

#include <stdbool.h>

enum { MOST_CLIENTS = 64 };

typedef struct client client;

/* NULL if there is no room, and then the socket has been shut down. */
client *client_arrived(int socket);

/* Call it before the socket is closed. Both of these ignore NULL. */
void client_left(client *self);

/* While its answer is being worked out, a client is not closed to make room. */
void client_set_served(client *self, bool served);

#endif
