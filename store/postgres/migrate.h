/* Bringing tables of stored format 1 to format 2. */
#ifndef HORAE_STORE_POSTGRES_MIGRATE_H
#define HORAE_STORE_POSTGRES_MIGRATE_H

#include "store/postgres/wire.h"

/* If the tables are of format 1, migrates them in one transaction, or waits for the process that is
 * doing so. It puts back horae_jobs' triggers and indexes in the same way, if a trigger is missing.
 * The call's deadline is moved on by the time that this takes. */
bool hr_pg_migrate(PGconn *db, hr_call *call);

#endif
