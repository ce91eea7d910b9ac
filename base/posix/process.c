/* What tells this process from others, and what rights it has. */
#include "base/posix/dialect.h"
#include "base/random.h"
#include "base/system.h"

uint64_t hr_random_seed(void)
{
    static _Atomic uint64_t calls;
    uint64_t state = (uint64_t)getpid() << 32 ^ calls++;
    state = hr_random(&state) ^ (uint64_t)hr_now();
    state = hr_random(&state) ^ (uint64_t)hr_system_time(CLOCK_REALTIME);
    return hr_random(&state);
}

const char *hr_program_name(void)
{
    const char *const name = hr_getprogname();
    return name ? name : "";
}

bool hr_is_privileged(void)
{
    return hr_issetugid() != 0;
}
