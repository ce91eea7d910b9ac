/* Random numbers for jitter. Not for secrets. */
#ifndef HORAE_BASE_RANDOM_H
#define HORAE_BASE_RANDOM_H

#include <stdint.h>

/* Advances `*state`, and returns the next number of its sequence (SplitMix64). */
uint64_t hr_random(uint64_t *state);

/* Mixes `text`, with its terminating zero, into `seed`. The result is the same on every machine. */
uint64_t hr_hash(uint64_t seed, const char *text);

/* Returns a seed that is the same whenever a program of this name runs on this machine, even after
 * a reboot. It differs between machines, and between containers that have host names of their own.
 * This reads a file. */
uint64_t hr_program_seed(void);

#endif
