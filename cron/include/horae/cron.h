/* Cron expressions: parse one, then ask when it next fires. There is no thread and no clock here.
 * The manual's "Cron syntax" describes the fields, the dialects and daylight saving. */
#ifndef HORAE_CRON_H
#define HORAE_CRON_H

#include <horae/duration.h>
#include <horae/linkage.h>
#include <horae/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

HORAE_BEGIN_API

/* The longest expression, in bytes, counting its zone prefix but not its terminator. */
#define HORAE_CRON_MAX_LENGTH 4096

/* An expression and the rules of its time zone. Immutable, so threads may share one. Those in one
 * zone share a copy of its rules. */
typedef struct horae_cron horae_cron;

typedef enum {
    HORAE_CRON_DEFAULT = 0, /* any of the three; refuses text on whose meaning they disagree */
    HORAE_CRON_UNIX,        /* as Debian's cron: 0 and 7 are Sunday; day fields combine with OR */
    HORAE_CRON_QUARTZ,      /* seconds first; 1 is Sunday; only one day field may be restricted */
    HORAE_CRON_SPRING,      /* seconds first; 1 is Monday; day fields combine with AND */
} horae_cron_dialect;

typedef struct horae_cron_options {
    /* An IANA name, such as "Europe/Paris". NULL: the machine's zone, from TZ or /etc/localtime.
     * A CRON_TZ= or TZ= prefix in the expression takes precedence. */
    const char *zone HORAE_ZERO_;
    horae_cron_dialect dialect HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_cron_options;

typedef struct {
    size_t offset;     /* in bytes, into the expression; 0 when the fault is in the options */
    char message[256]; /* one line of printable ASCII: the field, the fault and the fix */
} horae_cron_error;

/* Parses `expression` and reads its zone's rules as they are now. Later changes to TZ or to the
 * zone's file do not affect the result, though a job that is scheduled with it follows the file
 * within an hour. `options` and `error` may be NULL. No argument is kept.
 *
 * Returns HORAE_INVALID for bad text or options, a schedule that can never fire, or a zone that is
 * unknown or unreadable; HORAE_NO_MEMORY when memory or descriptors ran out. Then `*cron` is NULL
 * and `*error` says why.
 *
 * Reads the environment and a file; any thread. */
HORAE_MUST_CHECK horae_status horae_cron_parse(const char *expression,
                                               const horae_cron_options *options, horae_cron **cron,
                                               horae_cron_error *error);

/* Writes the first fire time strictly after `after`, always a whole second. Returns false, leaving
 * `*next` alone, when there is none that a horae_wall_time can hold (it ends in April 2262).
 *
 * Never blocks or allocates; any thread. */
bool horae_cron_next(const horae_cron *cron, horae_wall_time after, horae_wall_time *next);

/* Frees it; NULL is ignored. Jobs that were scheduled with `cron` go on. */
void horae_cron_destroy(horae_cron *cron);

HORAE_END_API

#endif
