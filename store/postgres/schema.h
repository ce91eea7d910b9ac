/* Finding and making the tables in PostgreSQL. */
#ifndef HORAE_STORE_POSTGRES_SCHEMA_H
#define HORAE_STORE_POSTGRES_SCHEMA_H

#include "store/postgres/wire.h"

/* Fails unless the session finds tables of a format that can be used. */
bool hr_pg_check_schema(PGconn *db, hr_call *call);

/* For an open: makes the tables if they are missing and it may, migrates them if they are behind,
 * and fails unless this role can then use them. It may move the call's deadline on. */
bool hr_pg_prepare_schema(PGconn *db, hr_call *call, bool may_create);

#endif
