/* What tells this process from others, and what rights it has. */
#include <errno.h>
#include <sys/auxv.h>
#include <sys/random.h>

#include "base/system.h"
#include "base/time.h"

uint64_t hr_random_seed(void)
{
    uint64_t seed = 0;
    /* Early in boot the kernel has no entropy yet, and a timer must not wait for it. */
    return getrandom(&seed, sizeof seed, GRND_NONBLOCK) > 0 ? seed : (uint64_t)hr_now();
}

const char *hr_program_name(void)
{
    return program_invocation_short_name;
}

bool hr_is_privileged(void)
{
    return getauxval(AT_SECURE) != 0;
}
