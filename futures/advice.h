/* What a run has said about the next one. Only a scheduler acts on it. */
#ifndef HORAE_FUTURES_ADVICE_H
#define HORAE_FUTURES_ADVICE_H

#include <stdbool.h>
#include <stdint.h>

/* Each run starts with this zeroed. */
typedef struct {
    bool no_retry;
    bool asks_for_wait;
    bool snoozes; /* it asks for a wait, and is not to count as an attempt; never with `no_retry` */
    int64_t wait;
} hr_advice;

#endif
