/* Keeping a password out of every message. */
#ifndef HORAE_STORE_POSTGRES_CONNINFO_H
#define HORAE_STORE_POSTGRES_CONNINFO_H

/* Returns NULL if the connection string can be used, or else a message that does not quote it. */
const char *hr_pg_check_conninfo(const char *conninfo);

#endif
