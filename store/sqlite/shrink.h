/* Giving the file's free pages back to the system. */
#ifndef HORAE_STORE_SQLITE_SHRINK_H
#define HORAE_STORE_SQLITE_SHRINK_H

#include "store/engine.h"

/* The engine's `shrink`: see hr_engine_ops. */
bool hr_sqlite_shrink(hr_engine *engine, hr_call *call, bool *has_more);

#endif
