/* Cron expressions: parse one, then ask when it next fires. These calls start no thread and read no
 * clock. The manual's "Cron syntax" describes the fields, the dialects and daylight saving. */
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

/* A parsed expression, with the rules of its time zone. It never changes, so threads may share it.
 * Expressions in the same zone share one copy of that zone's rules. */
typedef struct horae_cron horae_cron;

/* Which syntax an expression is written in. */
typedef enum {
    /* Accepts any of the three dialects below, but refuses text on whose meaning they disagree. */
    HORAE_CRON_DEFAULT = 0,
    HORAE_CRON_UNIX,   /* as Debian's cron: 0 and 7 are Sunday; day fields combine with OR */
    HORAE_CRON_QUARTZ, /* seconds first; 1 is Sunday; only one day field may be restricted */
    HORAE_CRON_SPRING, /* seconds first; 1 is Monday; day fields combine with AND */
} horae_cron_dialect;

typedef struct horae_cron_options {
    /* The time zone's IANA name, such as "Europe/Paris". NULL: the machine's zone, from TZ or
     * /etc/localtime. A CRON_TZ= or TZ= prefix in the expression takes precedence. */
    const char *zone HORAE_ZERO_;
    horae_cron_dialect dialect HORAE_ZERO_;
    uint64_t reserved[4] HORAE_ZERO_; /* must be zero */
} horae_cron_options;

/* Why horae_cron_parse failed. */
typedef struct {
    /* Where the fault is, in bytes from the start of the expression. 0 if it is in the options. */
    size_t offset;
    char message[256]; /* one line of printable ASCII: the field, the fault and the fix */
} horae_cron_error;

/* Parses `expression` into `*cron`, which the caller frees with horae_cron_destroy. `options` and
 * `error` may be NULL. The call keeps no pointer to any argument.
 *
 * It reads the time zone's rules as they are now, so later changes to TZ or to the zone's file do
 * not affect `*cron`. A job that is scheduled with `*cron` does follow changes to the file, within
 * an hour.
 *
 * Returns HORAE_INVALID for bad text or options, a schedule that can never fire, or a zone that is
 * unknown or unreadable. Returns HORAE_NO_MEMORY if memory or descriptors ran out. After either,
 * `*cron` is NULL and `*error` says why.
 *
 * Any thread may call this. It reads the environment and a file. */
HORAE_MUST_CHECK horae_status horae_cron_parse(const char *expression,
                                               const horae_cron_options *options, horae_cron **cron,
                                               horae_cron_error *error);

/* Writes to `*next` the first fire time that is strictly later than `after`, and returns true. A
 * fire time is always a whole second. If there is none that a horae_wall_time can hold (its range
 * ends in April 2262), it returns false and leaves `*next` alone.
 *
 * Any thread may call this. It never blocks or allocates. */
bool horae_cron_next(const horae_cron *cron, horae_wall_time after, horae_wall_time *next);

/* Frees the expression. Jobs that were scheduled with it go on, since they hold their own
 * references. NULL is ignored. */
void horae_cron_destroy(horae_cron *cron);

HORAE_END_API

#endif
