/* The HTTP server, built on libmicrohttpd. It checks each request against the size limits and the
 * guards in guards.h, and then passes it to `route`. */
#ifndef HORAE_CLI_PAGE_SERVER_H
#define HORAE_CLI_PAGE_SERVER_H

#include "cli/page/guards.h"

typedef struct MHD_Daemon server;

/* Starts serving on a listening socket, which it takes over. `rules` must outlive the server.
 * Returns NULL if it cannot start. */
server *server_start(int socket, guards *rules);

/* Returns once the requests in progress have ended. */
void server_stop(server *self);

#endif
