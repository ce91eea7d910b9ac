#include "base/random.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/system.h"

uint64_t hr_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint64_t hr_hash(uint64_t seed, const char *text)
{
    do {
        uint64_t state = seed ^ (unsigned char)*text;
        seed = hr_random(&state);
    } while (*text++);
    return seed;
}

uint64_t hr_program_seed(void)
{
    char machine[64] = "";
    const int fd = open("/etc/machine-id", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        if (read(fd, machine, sizeof machine - 1) < 0)
            machine[0] = '\0';
        close(fd);
    }
    /* Containers from one image share its machine-id, if it has one. */
    char host[_POSIX_HOST_NAME_MAX + 2] = "";
    gethostname(host, sizeof host - 1);
    return hr_hash(hr_hash(hr_hash(0, machine), host), hr_program_name());
}
