/* Putting jobs in SQLite. */
#ifndef HORAE_STORE_SQLITE_PUT_H
#define HORAE_STORE_SQLITE_PUT_H

#include "store/engine.h"

/* The engine's `put`: see hr_engine_ops. */
bool hr_sqlite_put(hr_engine *engine, hr_call *call, const hr_put puts[], size_t count,
                   const char *whole_kind);

#endif
