/* The cost of a promise: it is made, fulfilled, read and released, all on one thread. */
#include "contender.h"
#include "programs.h"

static void promise_batch(int64_t operations)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < operations; i++) {
        horae_promise *promise;
        horae_future *future;
        void *result;
        require_ok(horae_promise_create(&promise, &future));
        require_ok(horae_promise_set(promise, &kept, NULL));
        horae_promise_release(promise);
        require_ok(horae_future_get(future, HORAE_FOREVER, &result));
        horae_future_release(future);
        kept += result == &kept;
    }
    require(kept == operations, "every result came back");
}

static void promise(void)
{
    /* Start a thread first. The C library takes shortcuts in a process that has never had a second
     * thread, and they would flatter the result. */
    pool_start(1);
    pool_round_trip(0);
    report_cost(measure(promise_batch));
}

const program promise_programs[] = {
    {"promise", promise},
    {NULL, NULL},
};
