/* A batch in SQLite, and a completion in the caller's transaction. */
#ifndef HORAE_STORE_SQLITE_BATCH_H
#define HORAE_STORE_SQLITE_BATCH_H

#include "store/engine.h"

/* The engine's `batch` and `complete`: see hr_engine_ops. */
bool hr_sqlite_batch(hr_engine *engine, hr_call *call, hr_batch *batch);
bool hr_sqlite_complete(hr_engine *engine, hr_call *call, hr_write *write, int64_t lease);

#endif
