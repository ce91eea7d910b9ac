/* Why a job waits, in words. */
#ifndef HORAE_CLI_WAITS_H
#define HORAE_CLI_WAITS_H

#include <horae/store.h>
#include <stdio.h>

/* Writes one sentence, with no line ending. It has no stored text, and so needs no escaping. */
void write_wait(FILE *out, const horae_stored_wait *wait, horae_wall_time now);

/* The sentence for a waiting job that nothing holds up. */
#define WAITS_FOR_WORKER "It is due, and waits only for a free worker."

#endif
