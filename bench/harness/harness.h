/* What every native workload needs: parameters, clocks, random numbers and reporting. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define HOUR (3600 * SECOND)

/* A workload that can be named on the command line. A table of these ends with a zeroed entry. */
typedef struct {
    const char *name;
    void (*run)(void);
} program;

/* The tables that this binary offers, ending with NULL. Each contender defines it. */
extern const program *const contender_programs[];

/* The value of the last `name=value` argument. A missing one ends the process. */
const char *param_text(const char *name);
int64_t param(const char *name);

/* Prints one figure for the driver. */
void report(const char *metric, double value);

/* Ends the process unless `holds`, naming the expectation that failed. */
__attribute__((noreturn)) void check_failed(const char *expectation);

static inline void require(bool holds, const char *expectation)
{
    if (!holds)
        check_failed(expectation);
}

int64_t now_ns(void);
int64_t process_cpu_ns(void);
int64_t thread_cpu_ns(void);
int64_t resident_bytes(void);
void sleep_ns(int64_t duration);

/* Allocates zeroed memory and touches all of it, so that its page faults stay out of a
 * measurement. */
void *allocate_touched(int64_t count, int64_t size);

void sort_samples(int64_t samples[], int64_t count);

/* Nanoseconds per operation. */
typedef struct {
    double wall;
    double cpu;
} cost;

typedef void batch_fn(int64_t operations);

/* Runs small batches for `warmup_ms`, then times one batch of `count` operations. */
cost measure(batch_fn *batch);
void report_cost(cost measured);

/* Divides the operations among `threads` threads. If that is 1, the calling thread runs them. */
void run_on_threads(batch_fn *batch, int64_t operations);

#define RANDOM_SEED UINT64_C(0x9E3779B97F4A7C15)

/* xorshift64, as in the Java and Go harnesses. `bound` is at most 2^32. */
static inline int64_t random_below(uint64_t *state, int64_t bound)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return (int64_t)(((*state >> 32) * (uint64_t)bound) >> 32);
}

#ifdef __cplusplus
}
#endif

#endif
