/* Finding and making the tables in SQLite. */
#ifndef HORAE_STORE_SQLITE_SCHEMA_H
#define HORAE_STORE_SQLITE_SCHEMA_H

#include "store/sqlite/connection.h"

/* For an open: connects, makes the tables if they are missing and it may, migrates them if they are
 * behind, and fails unless they can then be used. It may move the call's deadline on. */
bool hr_sqlite_prepare_schema(hr_sqlite_connection *own, hr_call *call, bool may_create);

#endif
