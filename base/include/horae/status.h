/* Statuses: what every call that can fail returns. */
#ifndef HORAE_STATUS_H
#define HORAE_STATUS_H

#include <horae/linkage.h>

HORAE_BEGIN_API

typedef enum {
    HORAE_OK = 0,
    HORAE_INVALID,      /* a bad argument or contradictory options */
    HORAE_NO_MEMORY,    /* memory, or another system resource such as a descriptor, ran out */
    HORAE_NO_THREAD,    /* no worker exists and none could be started */
    HORAE_REJECTED,     /* the executor or the group has no room for the task */
    HORAE_SHUT_DOWN,    /* the executor is shut down, or the queue is closed */
    HORAE_TIMED_OUT,    /* this wait timed out; the task that it waited for is unaffected */
    HORAE_INTERRUPTED,  /* the task that called this wait was asked to stop */
    HORAE_DEADLOCK,     /* this wait could never end */
    HORAE_FAILED,       /* the task returned non-zero */
    HORAE_CANCELLED,    /* the task was cancelled, discarded, or dropped at shutdown */
    HORAE_TOO_LATE,     /* the task has started or is done, so nothing was changed */
    HORAE_STORE_FAILED, /* a job store's database is down, locked, full or unusable */
} horae_status;

/* Describes a status in a few lower-case words, such as "timed out". The string is static, and
 * never NULL. */
const char *horae_status_string(horae_status status);

HORAE_END_API

#endif
