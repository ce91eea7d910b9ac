/* horae as a durable contender, through its public API and with its default options. trial.py says
 * what each program does. */
#ifndef BENCH_DURABLE_H
#define BENCH_DURABLE_H

#include <horae/store.h>

#include "../native/stored.h"

enum { MOST_KINDS = 1000 };

/* The start of every payload. */
typedef struct {
    int64_t number;
    int64_t put_at;
} label;

extern const program producer_programs[];
extern const program worker_programs[];
extern const program contract_programs[];
extern const program call_programs[];
extern const program flight_programs[];

void require_ok(horae_status status);

/* With the default options. */
horae_scheduler *new_scheduler(void);

/* Opens the store that `engine` and `database` name. Any error in it ends the process. */
horae_store *open_store(horae_scheduler *scheduler);
horae_store *open_store_for(horae_scheduler *scheduler, unsigned concurrency);

/* Returns the kind of the job with this number. Job numbers cycle through the `kinds` kinds. */
const char *kind_of(int64_t number);

int64_t jobs_in(horae_store *store);

/* The `payload` parameter, once a store is open. */
size_t payload_size(void);

/* Returns the calling thread's buffer for one payload. */
char *scratch_payload(void);

/* Returns a plain job, and writes its payload into the buffer `payload`. */
horae_stored_job new_job(int64_t number, char *payload);

/* Changes a plain job before it is put. */
typedef void shape_fn(horae_stored_job *job, int64_t number);

/* Gives the job a key that no other number has. The keys share BULK buffers, so this one is
 * overwritten by the key for `number + BULK`. */
void give_key(horae_stored_job *job, int64_t number);

/* Puts `count` jobs, numbered from `first`. `shape` may be NULL. */
void put_in_batches(horae_store *into, int64_t first, int64_t count, shape_fn *shape);

typedef struct {
    int64_t left;                  /* how many other jobs are stored, none of which may run */
    const char *other_kind;        /* a kind to handle as well, or NULL */
    void (*watch)(int64_t number); /* called in each job's run, or NULL */
} drain_options;

/* Runs the jobs numbered from 0 up to `count`, checks that each ran once, and reports the times. */
void drain(drain_options options);

/* Zeroed memory, which the replicas of a later drain share. */
void *allocate_shared(size_t size);

#endif
