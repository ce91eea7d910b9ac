/* The addresses that a connection may try, from its string, the environment and any service file.
 */
#ifndef HORAE_STORE_POSTGRES_HOSTS_H
#define HORAE_STORE_POSTGRES_HOSTS_H

#include <libpq-fe.h>
#include <stdbool.h>
#include <stdint.h>

enum { HR_PG_NAMES, HR_PG_ADDRESSES, HR_PG_PORTS, HR_PG_LISTS };

/* libpq's host, hostaddr and port, each with `count` items between commas. Starts zeroed. */
typedef struct {
    char *lists[HR_PG_LISTS];
    size_t count;
} hr_pg_hosts;

/* Looks up the connection's hosts, and lists each address apart. False if memory ran out. */
bool hr_pg_list_addresses(hr_pg_hosts *self, PGconn *db);

/* Rotates the lists until they end with the address that the connection is waiting for. */
void hr_pg_put_last(hr_pg_hosts *self, PGconn *db);

void hr_pg_hosts_free(hr_pg_hosts *self);

/* How long to wait for each address, in nanoseconds. */
int64_t hr_pg_connect_timeout(PGconn *db);

/* Whether target_session_attrs is at its default. */
bool hr_pg_takes_any_server(PGconn *db);

#endif
