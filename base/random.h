/* Random numbers for jitter. Not for secrets. */
#ifndef HORAE_BASE_RANDOM_H
#define HORAE_BASE_RANDOM_H

#include <stdint.h>

/* The next number of the sequence that `*state` stands in (SplitMix64). */
uint64_t hr_random(uint64_t *state);

/* Mixes `text`, and where it ends, into `seed`. The same on every machine. */
uint64_t hr_hash(uint64_t seed, const char *text);

/* The same whenever a program of this name runs on this machine, also after a reboot. It differs
 * between machines, and between containers that have host names of their own. Reads a file. */
uint64_t hr_program_seed(void);

#endif
