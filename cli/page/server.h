/* HTTP, on libmicrohttpd: it holds each request to the limits and the guards, and routes it. */
#ifndef HORAE_CLI_PAGE_SERVER_H
#define HORAE_CLI_PAGE_SERVER_H

#include "cli/page/guards.h"

typedef struct MHD_Daemon server;

/* Takes a listening socket, and keeps `rules`. NULL if it cannot start. */
server *server_start(int socket, guards *rules);

/* Returns once the requests in progress have ended. */
void server_stop(server *self);

#endif
