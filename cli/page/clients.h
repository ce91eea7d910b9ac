/* Tracks the open connections. Each has its own thread, so a slow one holds up no other. Once
 * MOST_CLIENTS are open, a new connection closes the one that has gone longest without an answer.
 * That way, slow clients cannot keep others out by using up the connections. These calls are safe
 * on any thread. */
#ifndef HORAE_CLI_PAGE_CLIENTS_H
#define HORAE_CLI_PAGE_CLIENTS_H

#include <stdbool.h>

enum { MOST_CLIENTS = 64 };

typedef struct client client;

/* Records a new connection. If memory runs out, it shuts the socket down and returns NULL. */
client *client_arrived(int socket);

/* Forgets a connection. Call it before the socket is closed. It ignores NULL, as does
 * client_set_served. */
void client_left(client *self);

/* Says whether the client's answer is being worked out. While it is, the client is not closed to
 * make room for another. */
void client_set_served(client *self, bool served);

#endif
