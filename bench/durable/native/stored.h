/* What the native contenders of the durable benchmark share, so that they are timed alike. */
#ifndef BENCH_STORED_H
#define BENCH_STORED_H

#include "harness.h"

/* How many jobs a bulk put has. */
enum { BULK = 5000 };

/* Asks trial.py to read the server's CPU time, and waits until it has. `done` is the number of
 * operations so far: trial.py divides the CPU time between two marks by the operations between
 * them. `session` is the process id of a PostgreSQL session whose own time is wanted too, or 0. */
void mark(int64_t done, int session);

typedef void call_fn(int64_t number);

/* Makes `count` calls, one after another. It calls mark() after the first `warmup`, and at the
 * end. */
void call_in_a_row(call_fn *call);

/* Like call_in_a_row, with about `gap_ms` before each call. The second mark comes before the last
 * call, because the process that runs the jobs closes its store after that one. */
void call_now_and_then(call_fn *call);

/* What this process has passed to write() and its like so far. */
int64_t bytes_written(void);

#endif
