#include "scheduled/jitter.h"

#include <stdatomic.h>

#include "base/fork.h"
#include "base/random.h"
#include "cron/cron.h"

/* Among twins, the latest comes first. */
static int compare_twins(const hr_twin *a, const hr_twin *b)
{
    if (a->likeness != b->likeness)
        return a->likeness < b->likeness ? -1 : 1;
    return (a->number < b->number) - (a->number > b->number);
}

static RB_HEAD(hr_twins, hr_twin) twins; /* under hr_process_lock */
RB_GENERATE_INTERNAL(hr_twins, hr_twin, node, compare_twins, __attribute__((unused)) static)

/* hr_program_seed reads a file, so it is called only once in each process. */
static uint64_t program_seed(void)
{
    static _Atomic uint64_t seed;
    static atomic_uint known_in; /* one more than the generation that worked it out */
    if (atomic_load(&known_in) != hr_generation + 1) { /* pairs with the store below */
        atomic_store_explicit(&seed, hr_program_seed(), memory_order_relaxed);
        atomic_store(&known_in, hr_generation + 1);
    }
    return atomic_load_explicit(&seed, memory_order_relaxed);
}

static uint64_t lasting_seed(hr_twin *twin, const char *name, const horae_cron *cron)
{
    *twin =
        (hr_twin){.likeness = hr_hash(hr_cron_hash(cron), name ? name : ""), .number = UINT64_MAX};
    hr_lock(&hr_process_lock);
    const hr_twin *const latest = RB_NFIND(hr_twins, &twins, twin);
    twin->number = latest && latest->likeness == twin->likeness ? latest->number + 1 : 1;
    RB_INSERT(hr_twins, &twins, twin);
    hr_unlock(&hr_process_lock);
    uint64_t state = program_seed() ^ twin->likeness;
    return hr_random(&state) + twin->number;
}

uint64_t hr_fresh_seed(void)
{
    static _Thread_local uint64_t state;
    static _Thread_local unsigned seeded_in; /* one more than the generation that seeded it */
    if (seeded_in != hr_generation + 1) {    /* a forked child must not repeat its parent's seeds */
        state = hr_random_seed();
        seeded_in = hr_generation + 1;
    }
    return hr_random(&state);
}

int64_t hr_draw_shift(hr_twin *twin, const char *name, const horae_job_options *options)
{
    if (options->jitter.ns == 0)
        return 0;
    uint64_t state = options->seed;
    if (state == 0)
        state = options->cron ? lasting_seed(twin, name, options->cron) : hr_fresh_seed();
    return (int64_t)(hr_random(&state) % (uint64_t)options->jitter.ns);
}

void hr_twin_leave(hr_twin *twin)
{
    if (twin->number == 0)
        return;
    hr_lock(&hr_process_lock);
    RB_REMOVE(hr_twins, &twins, twin);
    hr_unlock(&hr_process_lock);
}
