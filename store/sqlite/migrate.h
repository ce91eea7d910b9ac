/* Bringing a file of stored format 1 to format 2. */
#ifndef HORAE_STORE_SQLITE_MIGRATE_H
#define HORAE_STORE_SQLITE_MIGRATE_H

#include "store/sqlite/connection.h"

/* Migrates in one transaction, unless another process has just done so. The call's deadline limits
 * only the waits for locks, and is moved on by the time that the work takes. */
bool hr_sqlite_migrate(hr_sqlite_connection *own, hr_call *call);

/* If another store is migrating the file, waits for that to end, and returns true. */
bool hr_sqlite_await_migration(const hr_sqlite_file *file);

#endif
